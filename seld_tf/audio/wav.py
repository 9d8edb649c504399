"""What a WAV header means. Files, pipes and the serving graph all follow these rules.

libsndfile believes a size that is too small, knows neither BW64 nor arecord's S24_LE, and in a pipe
would wait for whole blocks. So the header is read here.
"""

import re
import struct
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.geometry.channels import CHANNEL_NAMES, Ambisonics

SIGNATURES = (b"RIFF", b"RF64", b"BW64")
PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
FUMA_MARK = bytes.fromhex("2107d311")
# The offset and the size of each field of the `fmt ` chunk.
FORMAT_FIELDS = {
    "kind": (0, 2),
    "channels": (2, 2),
    "rate": (4, 4),
    "frame_bytes": (12, 2),
    "bits": (14, 2),
    "extended_kind": (24, 2),
    "family": (28, 4),
}
CHUNK_NAME = "[A-Za-z_][A-Za-z0-9_ ]{3}"
ID3_START = r"ID3[\x02-\x04]\x00"
MAX_CHUNK_BYTES = 1 << 24
TRAILING_BYTES = 256  # so little after the audio is padding or a tag
# Each encoding's bytes and NumPy type. `s24in32` has 24 bits in the low three of four bytes.
ENCODINGS = {
    "u8": (1, "u1"),
    "s16": (2, "<i2"),
    "s24": (3, "<i4"),
    "s24in32": (4, "<i4"),
    "s32": (4, "<i4"),
    "f32": (4, "<f4"),
    "f64": (8, "<f8"),
}
_BY_KIND_AND_BYTES = {
    (PCM, 1): "u8",
    (PCM, 2): "s16",
    (PCM, 3): "s24",
    (PCM, 4): "s32",
    (FLOAT, 4): "f32",
    (FLOAT, 8): "f64",
}
_WRAP = 1 << 32
_MOST_CHUNKS = 1000
_MODES = {"acn": "AmbiX", "fuma": "FuMa", "a_format": "Ambisonics A"}
# Field recorders name their tracks in the `bext` or `iXML` chunk, and Zoom's also their mode.
STATED_AMBISONICS = {
    ambisonics: "|".join(
        [
            f"Rec Mode={_MODES[ambisonics]}",
            r"\W+".join(rf"[a-z]?TRK\d+={name}" for name in names) + r"\b",
            r"(?:[^>]|>[^WXYZFB]){0,200}?".join(f">{name}</NAME" for name in names),
        ]
    )
    for ambisonics, names in CHANNEL_NAMES.items()
}


def is_unknown_size(size: Any) -> Any:
    """A program that writes to a pipe cannot know the length, and puts 2 or 4 GiB in its place. The
    size may be a number or a tensor."""
    near_2_gib = (size >= 0x7FFF0000) & (size < 0x80000100)
    return near_2_gib | ((size >= 0xFFFF0000) & (size < _WRAP))


@dataclass(frozen=True)
class WavHeader:
    """
    Attributes:
        encoding: None for a compressed one.
        size: The bytes of audio, or None if the writer did not know them.
        ambisonics: What the recorder's metadata says that the channels are, if anything.
    """

    rate: int
    channels: int
    encoding: str | None
    size: int | None
    ambisonics: Ambisonics | None


def read_header(stream: BinaryIO, name: object) -> WavHeader:
    """Reads from just after the signature to the first sample."""
    stream.read(8)
    chunks: dict[bytes, bytes] = {}
    while len(start := stream.read(8)) == 8 and len(chunks) < _MOST_CHUNKS:
        tag, size = struct.unpack("<4sI", start)
        if tag == b"data" and len(chunks.get(b"fmt ", b"")) >= 16:
            return _header(chunks, size)
        if size > MAX_CHUNK_BYTES or not is_chunk(start):
            break
        chunks[tag] = stream.read(size + size % 2)
    raise SeldError(f"{name}: expected a whole WAV header, found a damaged or truncated one")


def _header(chunks: dict[bytes, bytes], size: int) -> WavHeader:
    fields = {
        name: int.from_bytes(chunks[b"fmt "][offset : offset + length], "little")
        for name, (offset, length) in FORMAT_FIELDS.items()
    }
    extended, width = (
        fields["kind"] == EXTENSIBLE,
        fields["frame_bytes"] / (fields["channels"] or 1),
    )
    kind = fields["extended_kind"] if extended else fields["kind"]
    encoding = _BY_KIND_AND_BYTES.get((kind, int(width))) if width.is_integer() else None
    if encoding == "s32" and fields["bits"] == 24 and not extended:
        encoding = "s24in32"
    known: int | None = None if is_unknown_size(size) else size
    if size == _WRAP - 1 and b"ds64" in chunks:
        known = int.from_bytes(chunks[b"ds64"][8:16], "little", signed=True)
        known = known if known >= 0 else None
    fuma = extended and fields["family"] == int.from_bytes(FUMA_MARK, "little")
    ambisonics = "fuma" if fuma else _stated_ambisonics(chunks)
    return WavHeader(fields["rate"], fields["channels"], encoding, known, ambisonics)


def _stated_ambisonics(chunks: dict[bytes, bytes]) -> Ambisonics | None:
    text = (chunks.get(b"bext", b"") + chunks.get(b"iXML", b"")).decode("latin-1")
    return next((name for name, form in STATED_AMBISONICS.items() if re.search(form, text)), None)


def is_chunk(start: bytes) -> bool:
    """Whether these eight bytes begin a chunk or an ID3 tag, and are not samples."""
    if re.match(ID3_START.encode(), start):
        return True
    named = re.fullmatch(CHUNK_NAME.encode(), start[:4])
    return bool(named) and int.from_bytes(start[4:8], "little") <= MAX_CHUNK_BYTES


def measure_file(file: BinaryIO, header: WavHeader, name: object) -> WavHeader:
    """The header with the true size, and with the metadata that follows the audio. A recorder that
    loses power leaves too small a size, and past 4 GiB a size wraps round. The file must stand at
    its first sample."""
    start = file.tell()
    present = file.seek(0, 2) - start
    if header.size is None:
        return replace(header, size=present)
    if header.size > present:
        raise SeldError(
            f"{name}: expected {header.size} bytes of audio, found {present}; it is truncated"
        )
    for size in range(header.size, present + 1, _WRAP):
        file.seek(start + size + size % 2)
        chunks = _trailing_chunks(file)
        if chunks or (present - size <= TRAILING_BYTES and size):
            return replace(
                header, size=size, ambisonics=header.ambisonics or _stated_ambisonics(chunks)
            )
    return replace(header, size=present)


def _trailing_chunks(file: BinaryIO) -> dict[bytes, bytes]:
    chunks: dict[bytes, bytes] = {}
    while is_chunk(start := file.read(8)) and len(chunks) < _MOST_CHUNKS:
        size = min(int.from_bytes(start[4:], "little"), MAX_CHUNK_BYTES)
        chunks[start[:4]] = file.read(size + size % 2)
    return chunks


def decode(data: bytes, encoding: str, channels: int) -> np.ndarray:
    """`(samples, channels)` of whole frames. 24 bits come at the top of 32."""
    if encoding == "s24":
        data = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), [(0, 0), (1, 0)]).tobytes()
    samples = np.frombuffer(data, ENCODINGS[encoding][1]).reshape(-1, channels)
    # Some programs write arecord's header over samples that already lie at the top.
    if encoding == "s24in32" and (samples & 0xFF).any():
        return samples << 8
    return samples
