"""Impulse responses of a shoebox room at a microphone array.

The direct sound and the early reflections are image sources. The late reverberation is a diffuse
field: decaying noise from many directions, with the energy that the room's volume and decay give.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from seld_tf.geometry import Format, foa_gains, to_vectors

SPEED_OF_SOUND = 343.0
TETRAHEDRON = 0.042 * to_vectors([45, -45, 135, -135], [35, -35, -35, 35])

# Maps unit vectors (n, 3) and frequencies (f,) to each channel's response (n, channels, f).
Array = Callable[[np.ndarray, np.ndarray], np.ndarray]

_LEAD_SECONDS = 0.001  # room for the capsules that hear a sound before the array's centre does
_EARLY_SECONDS = 0.08
_DIFFUSE_DIRECTIONS = 24


def _foa(vectors: np.ndarray, hz: np.ndarray) -> np.ndarray:
    return foa_gains(vectors)[..., None] * np.ones(len(hz))


def _open_tetrahedron(vectors: np.ndarray, hz: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * (vectors @ TETRAHEDRON.T / SPEED_OF_SOUND)[..., None] * hz)


ARRAYS: dict[Format, Array] = {"foa": _foa, "mic": _open_tetrahedron}


@dataclass(frozen=True)
class Room:
    """`size` and `listener` are in metres. `seed` fixes the fine structure of the reverberation."""

    size: tuple[float, float, float]
    listener: tuple[float, float, float]
    rt60: float
    seed: int = 0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Room":
        """A room with space for a source 1.5 m from the listener in any direction."""
        size = rng.uniform([5, 5, 3.4], [12, 10, 4.5])
        listener = rng.uniform(1.6, size - 1.6)
        return cls(tuple(size), tuple(listener), rng.uniform(0.3, 0.7), int(rng.integers(2**31)))

    @property
    def _absorption(self) -> float:
        """The walls' mean absorption, by Eyring's formula."""
        x, y, z = self.size
        return 1 - np.exp(-0.161 * x * y * z / (2 * (x * y + y * z + x * z) * self.rt60))

    def early(self, array: Array, source: np.ndarray, rate: int) -> np.ndarray:
        """Direct sound and reflections `(samples, channels)`, for a source at this offset from the
        listener. A source at 1 m has a direct gain of 1, and its delay is taken out."""
        cells = np.array(
            [c for c in itertools.product(range(-2, 3), repeat=3) if np.abs(c).sum() <= 2]
        )
        size, position = np.array(self.size), np.add(self.listener, source)
        images = cells * size + np.where(cells % 2, size - position, position) - self.listener
        distances = np.linalg.norm(images, axis=1)
        delays = (distances - np.linalg.norm(source)) / SPEED_OF_SOUND + _LEAD_SECONDS
        gains = (1 - self._absorption) ** (np.abs(cells).sum(axis=1) / 2) / distances
        gains[delays > _EARLY_SECONDS - 0.005] = 0
        samples = round(_EARLY_SECONDS * rate)
        hz = fft.rfftfreq(samples, 1 / rate)
        paths = gains[:, None] * np.exp(-2j * np.pi * delays[:, None] * hz)
        spectrum = np.einsum("ncf,nf->fc", array(images / distances[:, None], hz), paths)
        return fft.irfft(spectrum, samples, axis=0)

    def late(self, array: Array, rate: int) -> np.ndarray:
        """The diffuse tail `(samples, channels)`, which is the same for every source."""
        time = np.arange(round(self.rt60 * rate)) / rate
        # Image sources arrive at 4πc³t²/V a second, each with the energy 1/(ct)² before absorption.
        density = 4 * np.pi * SPEED_OF_SOUND / np.prod(self.size) / rate
        onset = np.clip((time - 0.01) / 0.04, 0, 1)  # takes over as the computed images thin out
        envelope = np.sqrt(density * onset) * 10 ** (-3 * time / self.rt60)
        return (
            diffuse_noise(array, len(time), rate, np.random.default_rng(self.seed))
            * envelope[:, None]
        )


def diffuse_noise(array: Array, samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """White noise `(samples, channels)` of unit pressure variance, from all directions."""
    index = np.arange(_DIFFUSE_DIRECTIONS) + 0.5
    vectors = to_vectors(index * 137.508, np.degrees(np.arcsin(1 - 2 * index / len(index))))
    hz = fft.rfftfreq(samples, 1 / rate)
    waves = fft.rfft(rng.standard_normal((len(index), samples), np.float32))
    spectrum = np.einsum("ncf,nf->fc", array(vectors, hz), waves) / np.sqrt(len(index))
    return fft.irfft(spectrum, samples, axis=0)
