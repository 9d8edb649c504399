"""Turns a device's audio into what a model takes: its microphones, checked and resampled."""

from dataclasses import dataclass, replace

import numpy as np
import soxr

from seld_tf.audio.dead_channels import ChannelWatch
from seld_tf.audio.formats import FormatGuard
from seld_tf.audio.samples import check_finite, check_rate, to_float
from seld_tf.errors import SeldError
from seld_tf.geometry import Array, Format
from seld_tf.geometry.channels import TITLES, TO_ACN, Ambisonics


@dataclass(frozen=True)
class Layout:
    """What a model or a front end takes: these arrays' channels side by side, at this rate."""

    arrays: tuple[Array, ...]
    rate: int

    @property
    def channels(self) -> int:
        return sum(array.count for array in self.arrays)

    @property
    def formats(self) -> tuple[Format, ...]:
        return tuple(array.format for array in self.arrays)

    def only(self, format_: Format) -> Layout:
        return Layout((self.arrays[self.formats.index(format_)],), self.rate)

    def columns(self, format_: Format) -> slice:
        """Where a format lies among the channels."""
        index = self.formats.index(format_)
        first = sum(array.count for array in self.arrays[:index])
        return slice(first, first + self.arrays[index].count)

    def picks(self, name: object, found: int, hint: str = "") -> list[int]:
        """Which channels to take, of audio that has `found`."""
        if len(self.arrays) > 1:
            if found == self.channels:
                return list(range(found))
            expected = f"{self.channels} channels (FOA then MIC, or one file of each)"
        elif (picks := self.arrays[0].picks(found)) is not None:
            return picks
        else:
            expected = self.arrays[0].expected_channels
        if found == 1:
            hint = (
                "; a take's mono files need names that differ only in a last number or W, X, Y, Z"
            )
        raise SeldError(f"{name}: expected {expected}, found {found}{hint}")

    def as_stated(self, name: object, ambisonics: Ambisonics | None) -> Layout:
        """For audio that is said to hold FOA in this way."""
        first, *others = self.arrays
        if not ambisonics:
            return self
        if not first.ambisonics:
            if ambisonics == "a_format" and not first.omnidirectional:
                return self  # the array describes those very capsules
            found = TITLES[ambisonics]
            raise SeldError(f"{name}: expected the microphones' own channels, found {found}")
        return Layout((replace(first, ambisonics=ambisonics), *others), self.rate)

    def to_acn(self, samples: np.ndarray) -> np.ndarray:
        """Picked samples, with any FOA in ACN order."""
        ambisonics = self.arrays[0].ambisonics
        if ambisonics in (None, "acn"):
            return samples
        columns = self.columns("foa")
        return np.hstack([samples[:, columns] @ TO_ACN[ambisonics], samples[:, columns.stop :]])


class Conditioner:
    """Takes blocks `(samples, channels)` as they come; returns them as a model needs them.

    Args:
        channels: How many the audio has.
        check: Whether to refuse audio that is plainly of another format, and to watch its channels.
        stated: How the audio is said to hold FOA, by its metadata or by the user.
        live: Whether a dead channel is only noted in `watches`, instead of refused.
    """

    def __init__(
        self,
        name: object,
        layout: Layout,
        rate: float,
        channels: int,
        check: bool = True,
        stated: Ambisonics | None = None,
        live: bool = False,
    ) -> None:
        check_rate(name, rate)
        self._name, self._rate, self._channels, self._seen = name, rate, channels, 0
        self._layout = layout = layout.as_stated(name, stated)
        self._picks = layout.picks(name, channels)
        checked = layout.arrays if check else ()
        self.watches = [ChannelWatch(name, array, rate, channels, live) for array in checked]
        self._guards = [FormatGuard(name, array, layout.rate, bool(stated)) for array in checked]
        self._columns = [layout.columns(array.format) for array in checked]
        self._resampler = None
        if rate != layout.rate:
            self._resampler = soxr.ResampleStream(rate, layout.rate, layout.channels, "float32")

    def push(self, block: np.ndarray) -> np.ndarray:
        if block.ndim != 2 or block.shape[1] != self._channels:
            raise SeldError(
                f"{self._name}: expected shape (samples, {self._channels}), found {block.shape}"
            )
        if self._picks != list(range(self._channels)):
            block = block[:, self._picks]
        samples = to_float(block)
        if block.dtype.kind == "f":
            check_finite(self._name, samples, self._seen / self._rate, self._rate)
        self._seen += len(block)
        return self._convert(samples, last=False)

    def flush(self) -> np.ndarray:
        return self._convert(np.zeros((0, self._layout.channels), np.float32), last=True)

    def _convert(self, samples: np.ndarray, last: bool) -> np.ndarray:
        for watch, columns in zip(self.watches, self._columns, strict=True):
            watch.push(samples[:, columns], last)
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last=last)
        samples = self._layout.to_acn(samples)
        for guard, watch, columns in zip(self._guards, self.watches, self._columns, strict=True):
            if not guard.settled and not watch.dead:  # with one dead, formats pass for each other
                guard.push(samples[:, columns], last)
        return samples
