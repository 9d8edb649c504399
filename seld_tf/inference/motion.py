"""How a source moves: where it should be next, and its path without the jitter."""

import math

import numpy as np

from seld_tf.inference.sources import Vector, normalised

_STILL = 0.25  # of the memory; a speed counts only once the sightings span about this much time


class Motion:
    """A straight line through a source's recent directions, of which the older count less.

    Args:
        memory: In frames. With 0, the source is expected where it was last.
    """

    __slots__ = ("_frame", "_memory", "_moment", "_sum", "_time", "_time2", "_weight")

    def __init__(self, memory: int) -> None:
        self._memory, self._frame = memory, 0
        # Weighted sums, with time counted from the last sighting.
        self._weight = self._time = self._time2 = 0.0
        self._sum = self._moment = (0.0, 0.0, 0.0)

    def add(self, frame: int, direction: Vector) -> None:
        shift, self._frame = frame - self._frame, frame
        keep = math.exp(-shift / self._memory) if self._memory else 0.0
        weight, time = self._weight, self._time
        (x, y, z), (a, b, c), (u, v, w) = self._sum, self._moment, direction
        self._time2 = keep * (self._time2 - 2 * shift * time + shift * shift * weight)
        self._time, self._weight = keep * (time - shift * weight), keep * weight + 1
        self._moment = keep * (a - shift * x), keep * (b - shift * y), keep * (c - shift * z)
        self._sum = keep * x + u, keep * y + v, keep * z + w

    @property
    def velocity(self) -> Vector:
        """In radians a frame."""
        mean = self._time / self._weight
        spread = self._time2 - mean * self._time + (_STILL * self._memory) ** 2 * 2 + 1e-9
        (x, y, z), (a, b, c) = self._sum, self._moment
        return (a - mean * x) / spread, (b - mean * y) / spread, (c - mean * z) / spread

    def at(self, frame: int) -> Vector:
        if not self._memory:
            return self._sum
        ahead = (frame - self._frame) * self._weight - self._time
        (x, y, z), (u, v, w) = self._sum, self.velocity
        return normalised((x + ahead * u, y + ahead * v, z + ahead * w))


def smoothed(
    frames: np.ndarray, vectors: np.ndarray, weights: np.ndarray, spread: int
) -> np.ndarray:
    """Each row of `vectors` as a straight line through those around it gives it. `spread` is the
    standard deviation of that window, in frames."""
    places = (frames - frames[0]).astype(int)
    filled = np.zeros((places[-1] + 1, 1 + vectors.shape[1]))
    filled[places] = np.column_stack([np.ones(len(places)), vectors]) * weights[:, None]
    offsets = np.arange(-3 * spread, 3 * spread + 1)
    window = np.exp(-0.5 * (offsets / spread) ** 2)
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(filled, [(3 * spread, 3 * spread), (0, 0)]), len(offsets), axis=0
    )
    sums, moments, squares = (around @ (window * offsets**power) for power in range(3))
    weight, mean = sums[:, :1] + 1e-12, moments[:, :1] / (sums[:, :1] + 1e-12)
    variance = squares[:, :1] - mean * moments[:, :1] + 0.1 * weight * spread**2
    slope = (moments[:, 1:] - mean * sums[:, 1:]) / variance
    return (sums[:, 1:] / weight - slope * mean)[places]
