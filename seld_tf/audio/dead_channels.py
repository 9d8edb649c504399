"""Notices a channel that has no sound while others do. Directions are wrong without it."""

from dataclasses import dataclass

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.geometry.channels import CHANNEL_NAMES

_BLOCK_SECONDS = 0.05
_PROBED = 256  # samples in a block that its levels are taken from
_BELOW_STRONGEST = 1e-5  # 50 dB
_BELOW_TYPICAL = 1e-3  # 30 dB, among microphones that all hear about the same
_LASTING_SECONDS = 1.0
_FALL = 0.1  # a live stream believes at once that a channel is dead if its power falls to this
_TAP_SECONDS = 0.2  # else only after so long, as a tap on another microphone looks the same
_CHANGING = 0.7  # the share of samples that differ from the one before, in more than rounding noise


@dataclass(frozen=True)
class Change:
    """From `time` on, these channels are dead."""

    time: float
    dead: tuple[str, ...]


class ChannelWatch:
    """Raises once a channel has been dead for a second, or in the whole of shorter audio. FOA
    without Z is no fault, as some recorders hear only horizontally.

    Args:
        channels: How many the audio has, to name them by.
        live: Whether to list `changes` instead of raising.

    Attributes:
        dead: The names of the channels that are dead now.
        lacks_z: Whether Z is.
        lacked_z: Whether Z has been, for as long as would refuse another channel.
    """

    def __init__(self, name: object, array: Array, rate: float, channels: int, live: bool) -> None:
        self._name, self._array, self._live = name, array, live
        self._names = [array.channel_name(index, channels) for index in range(array.count)]
        letters = CHANNEL_NAMES[array.ambisonics] if array.ambisonics else ()
        self._z = letters.index("Z") if "Z" in letters else None
        self._size = round(_BLOCK_SECONDS * rate)
        self._held: list[np.ndarray] = []
        self._count = self._blocks = self._judged = 0
        self._runs = np.zeros(array.count, int)  # for how many blocks each has been dead
        self._since = np.zeros(array.count)
        self._last_live_power = np.full(array.count, np.inf)
        self.changes: list[Change] = []
        self.dead: tuple[str, ...] = ()
        self.lacks_z = self.lacked_z = False

    def push(self, samples: np.ndarray, last: bool = False) -> None:
        self._held.append(samples)
        self._count += len(samples)
        if self._count >= self._size:
            audio = np.concatenate(self._held) if len(self._held) > 1 else samples
            whole = len(audio) - len(audio) % self._size
            self._held, self._count = [audio[whole:]], len(audio) - whole
            self._judge(audio[:whole].reshape(-1, self._size, audio.shape[1]))
        self._held[-1] = self._held[-1].copy()  # the caller may fill its buffer again
        if last and self._judged:
            self._conclude(self._runs == self._judged)

    def _judge(self, blocks: np.ndarray) -> None:
        probed = blocks[:, :: max(1, self._size // _PROBED)]
        powers = np.ascontiguousarray(probed.swapaxes(1, 2)).var(axis=2)
        dead = powers < _BELOW_STRONGEST * powers.max(axis=1, keepdims=True)
        if self._array.omnidirectional:
            typical = np.sort(powers, axis=1)[:, powers.shape[1] // 2, None]
            dead |= powers < _BELOW_TYPICAL * typical
        if not dead.any() and not self._runs.any():
            self._judged += int(powers.any(axis=1).sum())
            self._blocks += len(blocks)
            self._last_live_power = powers[-1]
            return
        for block, power, silent in zip(probed, powers, dead, strict=True):
            # In audio that is all but silent, a weaker channel rounds to nothing.
            if np.mean(np.diff(block[:, power.argmax()]) != 0) >= _CHANGING:
                self._note(silent, power)
            self._blocks += 1

    def _note(self, silent: np.ndarray, power: np.ndarray) -> None:
        time = self._blocks * _BLOCK_SECONDS
        self._judged += 1
        self._since[self._runs == 0] = time
        self._runs = np.where(silent, self._runs + 1, 0)
        self._last_live_power = np.where(silent, self._last_live_power, power)
        fell = power <= _FALL * self._last_live_power
        certain = silent & (fell | (self._runs * _BLOCK_SECONDS >= _TAP_SECONDS))
        self.lacks_z = self._z is not None and bool(certain[self._z])
        dead = self._named(certain)
        if self._live and dead != self.dead:
            self.changes.append(Change(time, dead))
        self.dead = dead
        self._conclude(self._runs * _BLOCK_SECONDS >= _LASTING_SECONDS)

    def _named(self, which: np.ndarray) -> tuple[str, ...]:
        return tuple(self._names[index] for index in np.flatnonzero(which) if index != self._z)

    def _conclude(self, lasting: np.ndarray) -> None:
        self.lacked_z |= self._z is not None and bool(lasting[self._z])
        if (names := self._named(lasting)) and not self._live:
            raise SeldError(
                f"{self._name}: expected sound on every channel, found that {describe(names)} from "
                f"{self._since[lasting].max():.1f} s on (--nocheck_format overrules this)"
            )


def describe(dead: tuple[str, ...]) -> str:
    return f"{' and '.join(dead)} {'is' if len(dead) == 1 else 'are'} dead"
