"""Angles and axes, defined once.

Axes are right-handed: x to the front, y to the left, z up. Azimuth is in degrees,
counter-clockwise from the front, in [-180, 180). Elevation is in degrees, positive upwards.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def cartesian(azimuth: Any, elevation: Any, xp: Any = np) -> Any:
    """Unit vectors `(..., 3)` from radians. `xp` is `numpy` or `keras.ops`."""
    flat = xp.cos(elevation)
    return xp.stack([flat * xp.cos(azimuth), flat * xp.sin(azimuth), xp.sin(elevation)], axis=-1)


def to_vectors(azimuth: ArrayLike, elevation: ArrayLike) -> np.ndarray:
    """Unit vectors `(..., 3)` from degrees."""
    return cartesian(*np.broadcast_arrays(np.radians(azimuth), np.radians(elevation)))


def to_angles(vectors: Any, xp: Any = np) -> tuple[Any, Any]:
    """Azimuth and elevation in degrees of vectors `(..., 3)` of any length."""
    return angles_of(vectors[..., 0], vectors[..., 1], vectors[..., 2], xp)


def angles_of(x: Any, y: Any, z: Any, xp: Any = np) -> tuple[Any, Any]:
    degrees = 180 / np.pi
    return xp.arctan2(y, x) * degrees, xp.arctan2(z, xp.sqrt(x * x + y * y)) * degrees


def wrap(azimuth: Any) -> Any:
    """Brings an azimuth in degrees into [-180, 180)."""
    return (azimuth + 180) % 360 - 180


def separation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle in degrees between unit vectors `(..., 3)`."""
    return np.degrees(np.arccos(np.clip(np.einsum("...i,...i", a, b), -1.0, 1.0)))


def between(a: np.ndarray, b: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The directions `(n, 3)` that lie this share of the angle from unit vectors `a` to `b`."""
    turns, share = separation(a, b)[:, None] / 180, share[:, None]
    return (1 - share) * np.sinc((1 - share) * turns) * a + share * np.sinc(share * turns) * b


def spread(count: int) -> np.ndarray:
    """Unit vectors `(count, 3)` that cover the sphere evenly, on a golden-angle spiral."""
    index = np.arange(count) + 0.5
    return to_vectors(index * 137.508, np.degrees(np.arcsin(1 - 2 * index / count)))


def to_front(azimuth: np.ndarray) -> np.ndarray:
    """Each azimuth or, if it lies behind, its mirror image in front."""
    return np.degrees(np.arcsin(np.sin(np.radians(azimuth))))
