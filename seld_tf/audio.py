"""Reads audio in blocks, checked and resampled, so that memory does not depend on its length."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from seld_tf.errors import SeldError
from seld_tf.formats import FormatGuard
from seld_tf.geometry import CHANNELS, Format
from seld_tf.storage import PathLike

Audio = PathLike | np.ndarray
Source = Audio | Mapping[str, Audio]

SUFFIXES = {f".{name.lower()}" for name in soundfile.available_formats()} - {".raw", ".mat4"}
SUFFIXES |= {".aif", ".oga", ".opus", ".wave", ".amb"}
RATES = (4000, 768000)
_BLOCK = 1 << 16
_HEADER_BYTES = 1 << 16  # more than an empty file with ample metadata has
_CUT_CHUNK = (
    r"^\s*(?:data|SSND|riff|Riff size)\s*: (\d+) \(should be (\d+)\)"  # WAV, AIFF, W64, RF64
)
_INTEGER_STEPS = {
    np.dtype(order + code): np.float32(2.0 ** (1 - 8 * int(code[1])))
    for code in ("u1", "i1", "i2", "i4")
    for order in "<>"
}
PEAK_LIMIT = 1e10  # above integer samples saved as floats, below where powers overflow
# Programs that write to a pipe cannot know the length, and put 0, 2 or 4 GiB in its place.
UNKNOWN_SIZES = (range(1), range(0x7FFF0000, 0x80000100), range(0xFFFF0000, 0x100000000))


@dataclass(frozen=True)
class Header:
    rate: int
    samples: int


def open_file(path: PathLike, channels: int) -> soundfile.SoundFile:
    """Opens a sound file that is whole and has this many channels."""
    if not Path(path).is_file():
        found = "a folder or a pipe" if Path(path).exists() else "no such file"
        raise SeldError(f"{path}: expected an audio file, found {found}")
    try:
        file = soundfile.SoundFile(os.fsencode(path))
    except (soundfile.SoundFileError, TypeError) as error:
        reason = getattr(error, "error_string", error) if Path(path).stat().st_size else "0 bytes"
        raise SeldError(f"{path}: expected audio, found an unreadable file ({reason})") from None
    try:
        # libsndfile reads what is left of a cut file, and says so only in its log.
        sizes = re.search(_CUT_CHUNK, file.extra_info, re.MULTILINE)
        declared, present = map(int, sizes.groups()) if sizes else (0, 0)
        if declared > present and not any(declared in span for span in UNKNOWN_SIZES):
            raise SeldError(
                f"{path}: expected {declared} bytes of audio, found {present}; it is truncated"
            )
        if not file.frames and Path(path).stat().st_size > _HEADER_BYTES:
            raise SeldError(
                f"{path}: expected a header that counts its samples, found one that was never "
                "finished; `sox --ignore-length` mends it"
            )
        check_layout(path, channels, file.channels, file.samplerate)
    except SeldError:
        file.close()
        raise
    return file


def read_header(path: PathLike, channels: int = CHANNELS) -> Header:
    with open_file(path, channels) as file:
        return Header(file.samplerate, file.frames)


def check_layout(name: object, channels: int, found: int, rate: float) -> None:
    if found != channels:
        both = " (FOA then MIC, or one file of each)" if channels > CHANNELS else ""
        raise SeldError(f"{name}: expected {channels} channels{both}, found {found}")
    if not RATES[0] <= rate <= RATES[1]:
        raise SeldError(f"{name}: expected {RATES[0]} to {RATES[1]} Hz, found {rate} Hz")


def to_float(samples: np.ndarray) -> np.ndarray:
    """float32 samples, with each integer type's full scale at 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, order="C", copy=False)
    if samples.dtype not in _INTEGER_STEPS:
        raise SeldError(f"audio: expected floats or 8- to 32-bit integers, found {samples.dtype}")
    scaled = samples.astype(np.float32, order="C")
    scaled *= _INTEGER_STEPS[samples.dtype]
    return scaled - 1 if samples.dtype.kind == "u" else scaled


class Conditioner:
    """Takes blocks `(samples, channels)` as they come; returns them as a model needs them."""

    def __init__(
        self, name: object, formats: tuple[Format, ...], rate: float, target: int, check: bool
    ) -> None:
        self._name, self._rate, self._seen = name, rate, 0
        self._channels = CHANNELS * len(formats)
        check_layout(name, self._channels, self._channels, rate)
        self._guards = [FormatGuard(name, format_, target) for format_ in formats if check]
        self._resampler = None
        if rate != target:
            self._resampler = soxr.ResampleStream(rate, target, self._channels, dtype="float32")

    def push(self, block: np.ndarray) -> np.ndarray:
        if block.ndim != 2 or block.shape[1] != self._channels:
            raise SeldError(
                f"{self._name}: expected shape (samples, {self._channels}), found {block.shape}"
            )
        samples = to_float(block)
        if block.dtype.kind == "f" and block.size and not np.abs(samples).max() < PEAK_LIMIT:
            row, channel = np.argwhere(~(np.abs(samples) < PEAK_LIMIT))[0]
            raise SeldError(
                f"{self._name}: expected finite samples below {PEAK_LIMIT:g}, found "
                f"{samples[row, channel]} at {(self._seen + row) / self._rate:.3f} s"
            )
        self._seen += len(block)
        return self._convert(samples, last=False)

    def flush(self) -> np.ndarray:
        return self._convert(np.zeros((0, self._channels), np.float32), last=True)

    def _convert(self, samples: np.ndarray, last: bool) -> np.ndarray:
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last=last)
        for index, guard in enumerate(self._guards):
            if not guard.settled:
                guard.push(samples[:, index * CHANNELS : (index + 1) * CHANNELS], last)
        return samples


def file_blocks(path: PathLike, channels: int, size: int = _BLOCK) -> Iterator[np.ndarray]:
    """Blocks `(samples, channels)` at the file's own rate."""
    with open_file(path, channels) as file:
        dtype = "int16" if file.subtype == "PCM_16" else "float32"
        seen = 0
        try:
            while len(block := file.read(size, dtype=dtype, always_2d=True)):
                seen += len(block)
                yield block
        except soundfile.SoundFileError as error:
            raise SeldError(
                f"{path}: damaged or truncated after {seen} samples ({error})"
            ) from None
        if seen < file.frames:
            raise SeldError(
                f"{path}: expected {file.frames} samples, found {seen}; it is truncated"
            )


def blocks(
    source: Source,
    formats: tuple[Format, ...],
    target_rate: int,
    sample_rate: float | None = None,
    check_format: bool = True,
) -> Iterator[np.ndarray]:
    """float32 blocks `(samples, channels)` at `target_rate`.

    Args:
        source: A file; an array `(samples, channels)`; or a mapping from format to one of those.
        sample_rate: The rate of an array.
        check_format: Whether to refuse audio that is plainly the other four-channel format.
    """
    if isinstance(source, Mapping):
        if missing := [name for name in formats if name not in source]:
            raise SeldError(f"audio: expected {missing[0]}, found only {', '.join(source)}")
        streams = [
            blocks(source[name], (name,), target_rate, sample_rate, check_format)
            for name in formats
        ]
        names = " and ".join(_name(source[name]) for name in formats)
        yield from streams[0] if len(streams) == 1 else _side_by_side(streams, names, target_rate)
        return
    channels = CHANNELS * len(formats)
    raw: Iterable[np.ndarray]
    if isinstance(source, str | os.PathLike):
        sample_rate = read_header(source, channels).rate
        raw = file_blocks(source, channels)
    else:
        array = np.atleast_1d(source)
        if array.dtype.kind not in "fiu":
            raise SeldError(f"audio: expected a path or an array of samples, found {source!r:.40}")
        if sample_rate is None:
            raise SeldError("audio array: expected its sample_rate, found none")
        if array.shape[1:] != (channels,):
            raise SeldError(f"audio array: expected (samples, {channels}), found {array.shape}")
        raw = (array[start : start + _BLOCK] for start in range(0, len(array), _BLOCK))
    conditioner = Conditioner(_name(source), formats, sample_rate, target_rate, check_format)
    yield from map(conditioner.push, raw)
    yield conditioner.flush()


def _name(audio: Audio) -> str:
    return str(audio) if isinstance(audio, str | os.PathLike) else "audio array"


def _side_by_side(
    streams: list[Iterator[np.ndarray]], names: str, rate: int
) -> Iterator[np.ndarray]:
    """Joins two formats of one recording. Their lengths may differ by a tenth of a second."""
    held = [np.zeros((0, CHANNELS), np.float32) for _ in streams]
    while True:
        behind = min(range(len(held)), key=lambda index: len(held[index]))
        block = next(streams[behind], None)
        if block is None:
            break
        held[behind] = np.concatenate([held[behind], block])
        common = min(map(len, held))
        yield np.concatenate([part[:common] for part in held], axis=1)
        held = [part[common:] for part in held]
    extra = sum(map(len, held)) + sum(len(block) for stream in streams for block in stream)
    if extra > 0.1 * rate:
        raise SeldError(f"{names}: expected one length, found {extra / rate:.2f} s between them")
