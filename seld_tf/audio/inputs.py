"""Whatever a caller gives as audio, as the blocks that a model takes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf.audio.conditioner import Conditioner, Layout
from seld_tf.audio.files import BLOCK, file_blocks, read_excerpt, read_header
from seld_tf.audio.takes import MonoFiles, Take, as_fuma
from seld_tf.audio.track_files import group_takes
from seld_tf.errors import SeldError
from seld_tf.geometry.arrays import MOST_RECORDED
from seld_tf.geometry.channels import Ambisonics
from seld_tf.storage.paths import PathLike

Audio = PathLike | MonoFiles | Sequence[PathLike] | np.ndarray
AudioInput = Audio | Mapping[Any, Audio]


class Blocks:
    """float32 blocks `(samples, channels)` at the layout's rate. They can be read once.

    Args:
        audio: A file; a list of the mono files of one take; an array `(samples, channels)`; or a
            mapping from format to one of those.
        sample_rate: The rate of an array.
        check_format: Whether to refuse audio that has a dead channel or is of another format.
        fuma: Whether the FOA audio is FuMa B-format.

    Attributes:
        samples: How many have been given so far.
    """

    def __init__(
        self,
        audio: AudioInput,
        layout: Layout,
        sample_rate: float | None = None,
        check_format: bool = True,
        fuma: bool = False,
    ) -> None:
        self.samples, self._layout = 0, layout
        inputs = [(audio, layout)]
        if isinstance(audio, Mapping):
            if missing := [name for name in layout.formats if name not in audio]:
                raise SeldError(f"audio: expected {missing[0]}, found only {', '.join(audio)}")
            inputs = [(audio[name], layout.only(name)) for name in layout.formats]
        self._parts = [
            _Part(*given, sample_rate, check_format, fuma and index == 0)
            for index, given in enumerate(inputs)
        ]

    @property
    def recorded_rate(self) -> float:
        return self._parts[0].rate

    @property
    def lacks_elevation(self) -> bool:
        """Whether what has been read is FOA without its Z."""
        return any(watch.lacked_z for part in self._parts for watch in part.conditioner.watches)

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._parts[0] if len(self._parts) == 1 else self._side_by_side():
            self.samples += len(block)
            yield block

    def _side_by_side(self) -> Iterator[np.ndarray]:
        """Joins two formats of one recording."""
        streams = [iter(part) for part in self._parts]
        held = [np.zeros((0, array.count), np.float32) for array in self._layout.arrays]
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
        check_lengths(" and ".join(part.name for part in self._parts), extra / self._layout.rate)


class _Part:
    """One take or array."""

    def __init__(
        self, audio: AudioInput, layout: Layout, rate: float | None, check: bool, fuma: bool
    ) -> None:
        self._raw: Iterable[np.ndarray]
        stated: Ambisonics | None = "fuma" if fuma else None
        if take := _as_take(audio):
            if fuma or layout.arrays[0].ambisonics == "fuma":
                take = as_fuma(take)
            header = read_header(take)
            self.name, self._raw = str(take), file_blocks(take)
            rate, channels, stated = header.rate, header.channels, stated or header.ambisonics
        else:
            samples = np.atleast_1d(np.asarray(audio))
            if samples.dtype.kind not in "fiu":
                raise SeldError(
                    f"audio: expected a path or an array of samples, found {audio!r:.40}"
                )
            if not isinstance(rate, int | float | np.number):
                raise SeldError(f"audio array: expected its sample_rate, found {rate!r:.40}")
            if samples.ndim != 2 or samples.shape[1] > max(len(samples), MOST_RECORDED):
                expected = f"(samples, {layout.channels})"
                hint = "; transpose it" if samples.ndim == 2 else ""
                raise SeldError(f"audio array: expected {expected}, found {samples.shape}{hint}")
            self.name, channels = "audio array", samples.shape[1]
            self._raw = (samples[start : start + BLOCK] for start in range(0, len(samples), BLOCK))
        self.rate = rate
        self.conditioner = Conditioner(self.name, layout, rate, channels, check, stated)

    def __iter__(self) -> Iterator[np.ndarray]:
        yield from map(self.conditioner.push, self._raw)
        yield self.conditioner.flush()


def _as_take(audio: AudioInput) -> Take | None:
    if isinstance(audio, MonoFiles):
        return audio
    if isinstance(audio, str | os.PathLike):
        return Path(audio)
    if isinstance(audio, list | tuple) and audio and isinstance(audio[0], str | os.PathLike):
        paths = tuple(map(Path, audio))
        takes = group_takes(paths)  # their names give the order, if they can
        return takes[0] if len(takes) == 1 else MonoFiles(paths, paths[0].stem)
    return None


def read_microphones(take: Take, layout: Layout, start: float, seconds: float) -> np.ndarray:
    """An excerpt as `Blocks` would give it, but unchecked."""
    if layout.arrays[0].ambisonics == "fuma":
        take = as_fuma(take)
    header = read_header(take)
    layout = layout.as_stated(take, header.ambisonics)
    samples = read_excerpt(take, start, seconds, layout.rate)
    return layout.to_acn(samples[:, layout.picks(take, header.channels)])


def check_lengths(names: str, difference: float) -> None:
    """Two formats of one recording may differ by a tenth of a second."""
    if difference > 0.1:
        raise SeldError(f"{names}: expected one length, found {difference:.2f} s between them")
