"""Reads audio in blocks, checked and resampled, so that memory does not depend on its length."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from seld_tf.audio.formats import FormatGuard
from seld_tf.errors import SeldError
from seld_tf.geometry import CHANNELS, Format, from_fuma
from seld_tf.geometry.arrays import Array
from seld_tf.storage.paths import PathLike

Audio = PathLike | np.ndarray
AudioInput = Audio | Mapping[str, Audio]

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
FUMA_MARK = bytes.fromhex("2107d311")  # bytes 28 to 31 of the `fmt ` chunk of an .amb file
PEAK_LIMIT = 1e10  # above integer samples saved as floats, below where powers overflow
# Programs that write to a pipe cannot know the length, and put 0, 2 or 4 GiB in its place.
UNKNOWN_SIZES = (range(1), range(0x7FFF0000, 0x80000100), range(0xFFFF0000, 0x100000000))


@dataclass(frozen=True)
class Header:
    rate: int
    samples: int
    channels: int

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


@dataclass(frozen=True)
class Layout:
    """What a model or a front end takes.

    Attributes:
        formats: Four channels each, in order.
        microphones: How many a user's own array has. Its format is `mic`, and is not checked.
    """

    formats: tuple[Format, ...]
    rate: int
    microphones: int | None = None

    @classmethod
    def of(cls, formats: tuple[Format, ...], rate: int, array: Array | None) -> "Layout":
        return cls(formats, rate, len(array.microphones) if array and "mic" in formats else None)

    @property
    def channels(self) -> int:
        return self.microphones or CHANNELS * len(self.formats)

    @property
    def file_channels(self) -> int:
        """Of a file that holds one format."""
        return self.microphones or CHANNELS


def is_fuma(path: PathLike) -> bool:
    """An .amb file is FuMa by definition, and so is one with its header under another name."""
    if Path(path).suffix.lower() == ".amb":
        return True
    with open_file(path, None) as file:
        return "(Ambisonic B)" in file.extra_info


def open_file(path: PathLike, channels: int | None) -> soundfile.SoundFile:
    """Opens a sound file that is whole and has this many channels, or any number."""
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
        check_layout(path, channels or file.channels, file.channels, file.samplerate)
    except SeldError:
        file.close()
        raise
    return file


def read_header(path: PathLike, channels: int | None = CHANNELS) -> Header:
    with open_file(path, channels) as file:
        return Header(file.samplerate, file.frames, file.channels)


def check_layout(name: object, channels: int, found: int, rate: float) -> None:
    if found != channels:
        both = (
            " (FOA then MIC, or one file of each)" if channels == 2 * found == 2 * CHANNELS else ""
        )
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
        self, name: object, layout: Layout, rate: float, check: bool, fuma: bool = False
    ) -> None:
        self._name, self._rate, self._seen, self._fuma = name, rate, 0, fuma
        self._channels = layout.channels
        check_layout(name, self._channels, self._channels, rate)
        if fuma and layout.formats[0] != "foa":
            raise SeldError(f"{name}: expected the microphones' own channels, found FuMa B-format")
        checked = layout.formats if check and not layout.microphones else ()
        self._guards = [FormatGuard(name, format_, layout.rate) for format_ in checked]
        self._resampler = None
        if rate != layout.rate:
            self._resampler = soxr.ResampleStream(rate, layout.rate, self._channels, "float32")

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
        if self._fuma:
            samples = np.hstack([from_fuma(samples[:, :CHANNELS]), samples[:, CHANNELS:]])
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


def file_blocks(path: PathLike, channels: int | None, size: int = _BLOCK) -> Iterator[np.ndarray]:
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


def read_excerpt(path: PathLike, start: float, seconds: float, rate: int) -> np.ndarray:
    """Up to so many seconds `(samples, channels)` from `start` on, as float32 at `rate`."""
    with open_file(path, None) as file:
        try:
            file.seek(min(round(start * file.samplerate), file.frames))
            samples = file.read(round(seconds * file.samplerate), "float32", always_2d=True)
        except soundfile.SoundFileError as error:
            raise SeldError(f"{path}: damaged or truncated after {start:.1f} s ({error})") from None
        if not np.abs(samples).max(initial=0) < PEAK_LIMIT:
            raise SeldError(f"{path}: expected finite samples below {PEAK_LIMIT:g}, found others")
        return soxr.resample(samples, file.samplerate, rate) if file.samplerate != rate else samples


def blocks(
    source: AudioInput,
    layout: Layout,
    sample_rate: float | None = None,
    check_format: bool = True,
    fuma: bool = False,
) -> Iterator[np.ndarray]:
    """float32 blocks `(samples, channels)` at the layout's rate.

    Args:
        source: A file; an array `(samples, channels)`; or a mapping from format to one of those.
        sample_rate: The rate of an array.
        check_format: Whether to refuse audio that is plainly the other four-channel format.
        fuma: Whether the FOA audio is FuMa B-format.
    """
    if isinstance(source, Mapping):
        formats = layout.formats
        if missing := [name for name in formats if name not in source]:
            raise SeldError(f"audio: expected {missing[0]}, found only {', '.join(source)}")
        streams = [
            blocks(
                source[name],
                replace(layout, formats=(name,)),
                sample_rate,
                check_format,
                fuma and name == formats[0],
            )
            for name in formats
        ]
        names = " and ".join(_name(source[name]) for name in formats)
        yield from streams[0] if len(streams) == 1 else _side_by_side(streams, names, layout.rate)
        return
    channels = layout.channels
    raw: Iterable[np.ndarray]
    if isinstance(source, str | os.PathLike):
        sample_rate = read_header(source, channels).rate
        raw, fuma = file_blocks(source, channels), fuma or is_fuma(source)
    else:
        array = np.atleast_1d(source)
        if array.dtype.kind not in "fiu":
            raise SeldError(f"audio: expected a path or an array of samples, found {source!r:.40}")
        if not isinstance(sample_rate, int | float | np.number):
            raise SeldError(f"audio array: expected its sample_rate, found {sample_rate!r:.40}")
        if array.shape[1:] != (channels,):
            raise SeldError(f"audio array: expected (samples, {channels}), found {array.shape}")
        raw = (array[start : start + _BLOCK] for start in range(0, len(array), _BLOCK))
    conditioner = Conditioner(_name(source), layout, sample_rate, check_format, fuma)
    yield from map(conditioner.push, raw)
    yield conditioner.flush()


def _name(audio: Audio) -> str:
    return str(audio) if isinstance(audio, str | os.PathLike) else "audio array"


def _side_by_side(
    streams: list[Iterator[np.ndarray]], names: str, rate: int
) -> Iterator[np.ndarray]:
    """Joins two formats of one recording."""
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
    check_lengths(names, extra / rate)


def check_lengths(names: str, difference: float) -> None:
    """Two formats of one recording may differ by a tenth of a second."""
    if difference > 0.1:
        raise SeldError(f"{names}: expected one length, found {difference:.2f} s between them")
