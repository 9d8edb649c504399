"""Reads live audio from a pipe, handing on each block as soon as it arrives."""

import struct
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from seld_tf.audio.files import FUMA_MARK, UNKNOWN_SIZES, check_layout
from seld_tf.errors import SeldError

_NAME = "audio stream"
_WIDTHS = {"s16": 2, "s24": 3, "s32": 4, "f32": 4}
_WAV_ENCODINGS = {(1, 16): "s16", (1, 24): "s24", (1, 32): "s32", (3, 32): "f32"}
_OTHER_CONTAINERS = (b"fLaC", b"OggS", b"FORM", b"RF64", b"riff", b"caff", b".snd", b"RIFX")
_READ_BYTES = 1 << 16
_MAX_CHUNK_BYTES = 1 << 24


def open_pipe(
    pipe: Any, channels: int, rate: int | None, encoding: str, found_channels: int | None = None
) -> tuple[int, bool, Iterator[np.ndarray]]:
    """The sample rate, whether the audio says it is FuMa, and blocks `(samples, channels)`. A part
    of a sample at the end is dropped.

    `arecord` and `sox` put a WAV header first unless told not to. If there is one, it overrules the
    arguments, which describe raw PCM.
    """
    start, size, fuma = pipe.read(4), sys.maxsize, False
    if start in _OTHER_CONTAINERS:
        raise SeldError(
            f"{_NAME}: expected raw PCM or WAV, found a file that starts with {start!r}"
        )
    if start == b"RIFF":
        rate, encoding, found_channels, size, fuma = _read_wav_header(pipe)
        start = b""
    elif not start and rate is None:
        raise SeldError(f"{_NAME}: expected audio, found that it ended before its first byte")
    if rate is None:
        raise SeldError(f"{_NAME}: expected --rate, because raw PCM does not state its sample rate")
    check_layout(_NAME, channels, channels if found_channels is None else found_channels, rate)
    return rate, fuma, _blocks(pipe, start, size, channels, encoding)


def _read_wav_header(pipe: Any) -> tuple[int, str, int, int, bool]:
    """libsndfile would wait for whole blocks, and stop at the header's made-up size."""
    pipe.read(8)
    fmt = b""
    while len(chunk := pipe.read(8)) == 8:
        tag, size = struct.unpack("<4sI", chunk)
        if tag == b"data" and len(fmt) >= 16:
            kind, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", fmt)
            kind = int.from_bytes(fmt[24:26], "little") if kind == 0xFFFE else kind
            if (kind, bits) not in _WAV_ENCODINGS:
                raise SeldError(
                    f"{_NAME}: expected {', '.join(_WIDTHS)} samples, found {bits} bits"
                )
            size = sys.maxsize if any(size in span for span in UNKNOWN_SIZES) else size
            return rate, _WAV_ENCODINGS[kind, bits], channels, size, fmt[28:32] == FUMA_MARK
        content = pipe.read(min(size + size % 2, _MAX_CHUNK_BYTES))
        fmt = content if tag == b"fmt " else fmt
    raise SeldError(f"{_NAME}: expected a whole WAV header, found the end of the stream")


def _blocks(
    pipe: Any, held: bytes, left: int, channels: int, encoding: str
) -> Iterator[np.ndarray]:
    frame = channels * _WIDTHS[encoding]
    while left and (fresh := pipe.read1(min(left, _READ_BYTES))):
        left -= len(fresh)
        held += fresh
        whole = len(held) - len(held) % frame
        data, held = held[:whole], held[whole:]
        if encoding == "s24":
            triples = np.frombuffer(data, np.uint8).reshape(-1, 3)
            data = np.pad(triples, [(0, 0), (1, 0)]).tobytes()
        yield np.frombuffer(data, {"s16": "<i2", "f32": "<f4"}.get(encoding, "<i4")).reshape(
            -1, channels
        )
