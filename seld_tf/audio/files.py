"""Reads audio files in blocks, so that memory does not depend on their length."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from seld_tf.audio import wav
from seld_tf.audio.samples import check_finite, check_rate, to_float
from seld_tf.audio.takes import MonoFiles, Take, files_of
from seld_tf.errors import SeldError
from seld_tf.geometry.channels import Ambisonics
from seld_tf.storage.paths import PathLike

SUFFIXES = {f".{name.lower()}" for name in soundfile.available_formats()} - {".raw", ".mat4"}
SUFFIXES |= {".aif", ".oga", ".opus", ".wave", ".amb", ".bwf", ".bw64"}
BLOCK = 1 << 16
_HEADER_BYTES = 1 << 16  # more than an empty file with ample metadata has
_SAMPLE_BYTES = {
    "PCM_S8": 1,
    "PCM_U8": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
_CUT_CHUNK = r"^\s*(?:data|SSND|riff)\s*: (\d+) \(should be (\d+)\)"  # in libsndfile's log


@dataclass(frozen=True)
class Header:
    """`ambisonics` is what the file says that its channels are, if anything."""

    rate: int
    samples: int
    channels: int
    ambisonics: Ambisonics | None = None

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


class _WavFile:
    """Plain samples in a WAV file, whose header has been read."""

    def __init__(self, path: Path, header: wav.WavHeader, offset: int) -> None:
        assert header.encoding and header.size is not None
        self._file, self._offset, self._encoding = path.open("rb"), offset, header.encoding
        self._frame = header.channels * wav.ENCODINGS[header.encoding][0]
        samples = header.size // self._frame
        self.header = Header(header.rate, samples, header.channels, header.ambisonics)

    def read(self, start: int, count: int) -> np.ndarray:
        self._file.seek(self._offset + start * self._frame)
        data = self._file.read(count * self._frame)
        whole = len(data) - len(data) % self._frame
        return wav.decode(data[:whole], self._encoding, self.header.channels)

    def close(self) -> None:
        self._file.close()


class _OtherFile:
    """Anything else that libsndfile reads."""

    def __init__(self, path: Path) -> None:
        size = path.stat().st_size
        try:
            # Windows takes any name only as text, and other systems only as bytes.
            name = str(path) if sys.platform == "win32" else os.fsencode(path)
            self._file = file = soundfile.SoundFile(name)
        except (soundfile.SoundFileError, TypeError) as error:
            reason = getattr(error, "error_string", error) if size else "0 bytes"
            raise SeldError(
                f"{path}: expected audio, found an unreadable file ({reason})"
            ) from None
        self._path, self._position = path, 0
        fuma = "(Ambisonic B)" in file.extra_info
        self.header = Header(file.samplerate, file.frames, file.channels, "fuma" if fuma else None)
        if fault := self._size_fault(size):
            file.close()
            raise SeldError(f"{path}: {fault}")

    def _size_fault(self, size: int) -> str | None:
        """libsndfile reads what is left of a cut file, and no more than a stale header counts."""
        file = self._file
        sizes = re.search(_CUT_CHUNK, file.extra_info, re.MULTILINE)
        declared, present = map(int, sizes.groups()) if sizes else (0, 0)
        if declared > present and not wav.is_unknown_size(declared):
            return f"expected {declared} bytes of audio, found {present}; it is truncated"
        counted = file.frames * file.channels * _SAMPLE_BYTES.get(file.subtype, size)
        if size - counted > _HEADER_BYTES + counted // 10:
            return (
                f"expected a header that counts all its samples, found one for {file.frames}, as "
                "if it was never finished; `sox --ignore-length` mends it"
            )
        return None

    def read(self, start: int, count: int) -> np.ndarray:
        dtype = "int16" if self._file.subtype == "PCM_16" else "float32"
        try:
            if start != self._position:
                self._file.seek(start)
            block = self._file.read(count, dtype=dtype, always_2d=True)
        except soundfile.SoundFileError as error:
            raise SeldError(
                f"{self._path}: damaged or truncated after {start} samples ({error})"
            ) from None
        self._position = start + len(block)
        return block

    def close(self) -> None:
        self._file.close()


def _open_file(path: Path) -> _WavFile | _OtherFile:
    if not path.is_file():
        found = "a folder or a pipe" if path.exists() else "no such file"
        raise SeldError(f"{path}: expected an audio file, found {found}")
    with path.open("rb") as file:
        if file.read(4) not in wav.SIGNATURES:
            return _OtherFile(path)
        stated, offset = wav.read_header(file, path), file.tell()
        header = wav.measure_file(file, stated, path)
    if header.encoding and header.channels:
        return _WavFile(path, header, offset)
    if stated.size not in (None, header.size):
        raise SeldError(f"{path}: expected a header that counts all its samples, found a stale one")
    return _OtherFile(path)


class Reader:
    """An open take that is whole. `open_take` makes one."""

    def __init__(self, take: Take, files: list[_WavFile | _OtherFile]) -> None:
        self._take, self._files, self.header = take, files, files[0].header
        check_rate(take, self.header.rate)
        if isinstance(take, MonoFiles):
            self.header = _joined_header(take, [file.header for file in files])
        elif take.suffix.lower() == ".amb":  # which is FuMa by definition
            self.header = replace(self.header, ambisonics="fuma")

    def read(self, start: int, count: int) -> np.ndarray:
        """`(samples, channels)` in the file's own type; fewer than `count` only at its end."""
        count = max(0, min(count, self.header.samples - start))
        blocks = [file.read(min(start, self.header.samples), count) for file in self._files]
        if (found := min(map(len, blocks))) < count:
            raise SeldError(
                f"{self._take}: expected {self.header.samples} samples, found {start + found}; it "
                "is truncated"
            )
        return blocks[0] if len(blocks) == 1 else np.hstack([to_float(b) for b in blocks])


def _joined_header(take: MonoFiles, headers: list[Header]) -> Header:
    first = headers[0]
    for path, header in zip(take.files, headers, strict=True):
        if (header.channels, header.rate, header.samples) != (1, first.rate, first.samples):
            raise SeldError(
                f"{path}: expected a mono track of the same take as {take.files[0].name}, with "
                f"{first.samples} samples at {first.rate} Hz; found {header.channels} channels of "
                f"{header.samples} at {header.rate} Hz"
            )
    return replace(first, channels=len(headers), ambisonics=take.ambisonics or first.ambisonics)


@contextmanager
def open_take(take: Take | PathLike) -> Iterator[Reader]:
    take = take if isinstance(take, MonoFiles) else Path(take)
    with ExitStack() as opened:
        files = [opened.enter_context(closing(_open_file(path))) for path in files_of(take)]
        yield Reader(take, files)


def read_header(take: Take | PathLike) -> Header:
    with open_take(take) as reader:
        return reader.header


def file_blocks(take: Take | PathLike, size: int = BLOCK) -> Iterator[np.ndarray]:
    """Blocks `(samples, channels)` of all the file's channels, at its own rate."""
    with open_take(take) as reader:
        for start in range(0, reader.header.samples, size):
            yield reader.read(start, size)


def read_excerpt(take: Take | PathLike, start: float, seconds: float, rate: int) -> np.ndarray:
    """Up to so many seconds `(samples, channels)` from `start` on, as float32 at `rate`."""
    with open_take(take) as reader:
        own_rate = reader.header.rate
        samples = to_float(reader.read(round(start * own_rate), round(seconds * own_rate)))
    check_finite(take, samples, start, own_rate)
    return samples if own_rate == rate else soxr.resample(samples, own_rate, rate)
