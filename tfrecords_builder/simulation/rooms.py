"""Impulse responses of a shoebox room at a microphone array.

The direct sound and the early reflections are image sources. The late reverberation is a diffuse
field: decaying noise from all directions, with the energy that the room's volume and decay give.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from seld_tf.geometry import SPEED_OF_SOUND
from seld_tf.geometry.arrays import MAX_RADIUS, Array
from seld_tf.geometry.diffuse import diffuse

# Room for the microphones that hear a sound before the array's centre does.
LEAD_SECONDS = 0.0005 + MAX_RADIUS / SPEED_OF_SOUND
CLEARANCE = 1.6  # metres from the listener to the floor and the ceiling, at least
_WALL_GAP = 0.1
_EARLY_SECONDS = 0.08
_CELLS = np.array(
    [c for c in itertools.product(range(-2, 3), repeat=3) if 0 < np.abs(c).sum() <= 2]
)


def direct(array: Array, sources: np.ndarray, rate: int) -> np.ndarray:
    """The direct sound `(n, samples, channels)` of sources at these offsets `(n, 3)` from the
    listener. A source at 1 m has a gain of 1, and its delay is taken out."""
    samples = fft.next_fast_len(round(2.5 * LEAD_SECONDS * rate), real=True)
    hz, distances = fft.rfftfreq(samples, 1 / rate), np.linalg.norm(sources, axis=1, keepdims=True)
    lead = round(LEAD_SECONDS * rate) / rate
    spectra = array.response(sources / distances, hz) * np.exp(-2j * np.pi * lead * hz)
    return (fft.irfft(spectra, samples) / distances[..., None]).swapaxes(1, 2).astype(np.float32)


def reach_within(
    size: ArrayLike, listener: ArrayLike, vectors: np.ndarray, gap: float = 0
) -> float:
    """By how much these vectors from the listener may be multiplied, to end `gap` from a wall."""
    space = np.where(vectors > 0, np.subtract(size, listener), listener)
    return float(1 / np.max(np.abs(vectors) / (space - gap)))


def image_sources(
    cells: np.ndarray, size: np.ndarray, listener: np.ndarray, source: np.ndarray
) -> np.ndarray:
    """Offsets `(n, 3)` from the listener of a source's images in these cells of mirrored rooms."""
    position = listener + source
    return cells * size + np.where(cells % 2, size - position, position) - listener


def add_arrivals(
    array: Array,
    sources: np.ndarray,
    delays: np.ndarray,
    gains: np.ndarray,
    seconds: float,
    rate: int,
) -> np.ndarray:
    """The sum `(samples, channels)` of the `direct` sounds of these sources, up to so long."""
    pulses = direct(array, sources, rate) * gains[:, None, None]
    result = np.zeros((round(seconds * rate), pulses.shape[2]), np.float32)
    for start, pulse in zip(np.rint(delays * rate).astype(int), pulses, strict=True):
        if 0 <= start <= len(result) - len(pulse):
            result[start : start + len(pulse)] += pulse
    return result


@dataclass(frozen=True)
class Room:
    """`size` and `listener` are in metres. `seed` fixes the fine structure of the reverberation."""

    size: tuple[float, float, float]
    listener: tuple[float, float, float]
    rt60: float
    seed: int = 0

    @classmethod
    def random(cls, rng: np.random.Generator) -> Room:
        """A room with space for a source 2 m from the listener, up to 50° above or below."""
        size, margin = rng.uniform([5, 5, 3.4], [14, 12, 5]), np.array([2.1, 2.1, CLEARANCE])
        listener = rng.uniform(margin, size - margin)
        return cls(tuple(size), tuple(listener), rng.uniform(0.25, 0.9), int(rng.integers(2**31)))

    def reach(self, directions: np.ndarray) -> float:
        """How far a source may be, to stay clear of the walls in all these directions `(n, 3)`."""
        return reach_within(self.size, self.listener, directions, _WALL_GAP)

    @property
    def _absorption(self) -> float:
        """The walls' mean absorption, by Eyring's formula."""
        x, y, z = self.size
        return 1 - np.exp(-0.161 * x * y * z / (2 * (x * y + y * z + x * z) * self.rt60))

    def reflections(self, array: Array, source: np.ndarray, rate: int) -> np.ndarray:
        """Those of the first two orders `(samples, channels)`, timed as the `direct` sound is."""
        images = image_sources(_CELLS, np.array(self.size), np.array(self.listener), source)
        delays = (np.linalg.norm(images, axis=1) - np.linalg.norm(source)) / SPEED_OF_SOUND
        gains = (1 - self._absorption) ** (np.abs(_CELLS).sum(axis=1) / 2)
        return add_arrivals(array, images, delays, gains, _EARLY_SECONDS, rate)

    def late(self, array: Array, rate: int) -> np.ndarray:
        """The diffuse tail `(samples, channels)`, which is the same for every source."""
        time = np.arange(fft.next_fast_len(round(self.rt60 * rate), real=True)) / rate
        # Image sources arrive at 4πc³t²/V a second, each with the energy 1/(ct)² before absorption.
        density = 4 * np.pi * SPEED_OF_SOUND / np.prod(self.size) / rate
        onset = np.clip((time - 0.01) / 0.04, 0, 1)  # takes over as the computed images thin out
        envelope = np.sqrt(density * onset) * 10 ** (-3 * time / self.rt60)
        rng = np.random.default_rng(self.seed)
        noise = diffuse(array, rate, lambda n: rng.standard_normal((n, len(time)), np.float32))
        return noise * envelope[:, None].astype(np.float32)
