"""Angles, axes and channel order, defined once.

Axes are right-handed: x to the front, y to the left, z up. Azimuth is in degrees,
counter-clockwise from the front, in [-180, 180). Elevation is in degrees, positive upwards.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

Format = Literal["foa", "mic"]

# A model that needs both formats takes their channels side by side, in this order.
FORMATS: tuple[Format, ...] = ("foa", "mic")
CHANNELS = 4
SPEED_OF_SOUND = 343.0

# FOA is in ACN order: W, Y, Z, X. These are the channels of the x, y and z axes.
FOA_XYZ = (3, 1, 2)
MIC_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))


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


def spread(count: int) -> np.ndarray:
    """Unit vectors `(count, 3)` that cover the sphere evenly, on a golden-angle spiral."""
    index = np.arange(count) + 0.5
    return to_vectors(index * 137.508, np.degrees(np.arcsin(1 - 2 * index / count)))


def from_fuma(samples: np.ndarray) -> np.ndarray:
    """FuMa B-format `(..., 4)` is W, X, Y, Z, with W 3 dB down. Gives ACN order with SN3D gains."""
    return samples[..., [0, 2, 3, 1]] * np.array([np.sqrt(2), 1, 1, 1], np.float32)


def foa_gains(vectors: np.ndarray) -> np.ndarray:
    """SN3D gains `(..., 4)` of plane waves that come from unit vectors `(..., 3)`."""
    gains = np.ones((*vectors.shape[:-1], CHANNELS))
    gains[..., FOA_XYZ] = vectors
    return gains


# TAU's four capsules, in metres. They sit on a rigid sphere.
TETRAHEDRON = 0.042 * to_vectors([45, -45, 135, -135], [35, -35, -35, 35])
