"""Microphone arrays: how they hear a plane wave, and which directions they cannot tell apart."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from seld_tf.geometry.angles import spread
from seld_tf.geometry.channels import SPEED_OF_SOUND, TETRAHEDRON, Format, foa_gains

# Maps unit vectors (n, 3) and frequencies (f,) to each channel's response (n, channels, f).
Response = Callable[[np.ndarray, np.ndarray], np.ndarray]

MAX_MICROPHONES = 16
MAX_RADIUS = 0.5  # metres; sources must be far beside it, and delays short beside a window
_FLAT = 0.05  # an extent below this share of the largest tells nothing
_MIRRORS = ("front-back", "left-right", "up-down")
_ANGLES = 361
_COHERENCE_POINTS = 513


@dataclass(frozen=True)
class Array:
    """
    Attributes:
        microphones: Each channel's x, y and z in metres.
        sphere: Whether they sit on a rigid sphere around the origin, instead of in the open.
    """

    microphones: tuple[tuple[float, float, float], ...]
    sphere: bool = False

    def __post_init__(self) -> None:
        if not 2 <= (count := len(self.microphones)) <= MAX_MICROPHONES:
            raise ValueError(f"expected 2 to {MAX_MICROPHONES} microphones, found {count}")
        radii = np.linalg.norm(self.positions, axis=1)
        if not radii.max() <= MAX_RADIUS:
            raise ValueError(
                f"expected positions in metres, within {MAX_RADIUS} of the array's centre; found "
                f"one at {radii.max():.3g}"
            )
        for (i, a), (j, b) in itertools.combinations(enumerate(self.positions, 1), 2):
            if np.linalg.norm(a - b) < 0.002:
                raise ValueError(f"expected microphones {i} and {j} at least 2 mm apart")
        if self.sphere and radii.min() < 0.95 * radii.max():
            raise ValueError("expected a sphere's microphones at one distance from the origin")

    @cached_property
    def positions(self) -> np.ndarray:
        """`(microphones, 3)`, from the array's centre."""
        positions = np.array(self.microphones, float)
        return positions if self.sphere else positions - positions.mean(axis=0)

    def response(self, vectors: np.ndarray, hz: np.ndarray) -> np.ndarray:
        """A `Response`, relative to the pressure at the centre without the array."""
        along = vectors @ self.positions.T
        if not self.sphere:
            return np.exp((2j * np.pi / SPEED_OF_SOUND) * along[..., None] * hz)
        radii = np.linalg.norm(self.positions, axis=1)
        table = _sphere(float(radii.mean()), np.asarray(hz, float).tobytes())
        row = np.arccos(np.clip(along / radii, -1, 1)) * ((_ANGLES - 1) / np.pi)
        below = np.minimum(row.astype(int), _ANGLES - 2)
        return table[below] + (row - below)[..., None] * (table[below + 1] - table[below])

    @cached_property
    def _blind(self) -> np.ndarray:
        """The axes `(n, 3)` along which the array has no extent: none, one or two."""
        _, extents, axes = np.linalg.svd(self.positions)
        return axes[np.sum(extents > _FLAT * extents[0]) :]

    @property
    def ambiguity(self) -> str:
        """What the array cannot tell, such as `up-down`; empty if it can tell every direction."""
        named = [m for m, n in zip(_MIRRORS, np.sum(self._blind**2, 0), strict=True) if n > 0.99]
        if len(named) == len(self._blind):
            return " ".join(named)
        return "mirror" if len(self._blind) == 1 else "cone"

    def mirror(self, vectors: Any, xp: Any = np) -> Any:
        """Of all the directions that sound like these `(..., 3)`, the one that stands for them:
        that furthest to the front or, where that does not decide, to the left, or up."""
        if not len(self._blind):
            return vectors
        onto = (self._blind.T @ self._blind).astype(np.float32)
        side = next(row / np.linalg.norm(row) for row in onto if np.linalg.norm(row) > 0.5)
        unknown = xp.matmul(vectors, onto)
        return vectors - unknown + xp.sqrt(xp.sum(unknown**2, axis=-1, keepdims=True)) * side


TAU_ARRAY = Array(tuple(map(tuple, TETRAHEDRON.tolist())), sphere=True)


@lru_cache(maxsize=8)
def _sphere(radius: float, frequencies: bytes) -> np.ndarray:
    """The pressure on a rigid sphere `(angles from the source, frequencies)`."""
    from scipy.special import eval_legendre, spherical_jn, spherical_yn

    u = np.maximum(2 * np.pi * np.frombuffer(frequencies) * radius / SPEED_OF_SOUND, 1e-6)
    n = np.arange(int(1.1 * u.max()) + 12)[:, None]
    with np.errstate(all="ignore"):  # orders far above u overflow, and add nothing
        slope = spherical_jn(n, u, True) - 1j * spherical_yn(n, u, True)
        modes = np.nan_to_num(1j ** (n - 1) * (2 * n + 1) / (u**2 * slope), posinf=0, neginf=0)
    return eval_legendre(n, np.cos(np.linspace(0, np.pi, _ANGLES))).T @ modes


def _foa(vectors: np.ndarray, hz: np.ndarray) -> np.ndarray:
    return foa_gains(vectors)[..., None] * np.ones(len(hz))


def response_of(format_: Format, array: Array | None = None) -> Response:
    """FOA is SN3D. MIC is the given array, or else TAU's."""
    return _foa if format_ == "foa" else (array or TAU_ARRAY).response


def diffuse_covariance(response: Response, hz: np.ndarray) -> np.ndarray:
    """`(f, channels, channels)` in a field of unit power that comes evenly from everywhere."""
    gains = response(spread(600), hz).transpose(2, 1, 0)
    return (gains @ gains.conj().swapaxes(1, 2)).real / gains.shape[2]


@lru_cache(maxsize=8)
def _diffuser(response: Response, rate: int) -> np.ndarray:
    hz = np.linspace(0, rate / 2, _COHERENCE_POINTS)
    values, axes = np.linalg.eigh(diffuse_covariance(response, hz))
    return (axes * np.sqrt(values.clip(0))[:, None] @ axes.swapaxes(1, 2)).astype(np.float32)


def diffuse(response: Response, rate: int, draw: Callable[[int], np.ndarray]) -> np.ndarray:
    """What the channels hear `(samples, channels)` of sound that comes from everywhere.

    Args:
        draw: Gives this many unrelated signals `(n, samples)` with that sound's spectrum.
    """
    from scipy import fft

    mixer = _diffuser(response, rate)
    signals = draw(mixer.shape[1])
    spectra = fft.rfft(signals).T.copy()
    edges = np.linspace(0, len(spectra), len(mixer) + 1).astype(int)
    for matrix, (low, high) in zip(mixer, itertools.pairwise(edges), strict=True):
        spectra[low:high] = spectra[low:high] @ matrix
    return fft.irfft(spectra, signals.shape[1], axis=0)
