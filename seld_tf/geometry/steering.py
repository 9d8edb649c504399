"""What turns an array's cross-spectra into directions, from its geometry alone.

A band's cross-spectra are compared with those that a plane wave from each of many directions would
give. Both are first whitened against a diffuse field, which at low frequencies would otherwise
look like a source everywhere. Unlike solving for the phase differences, this also works where
they wrap around.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from seld_tf.geometry.angles import spread
from seld_tf.geometry.arrays import Array
from seld_tf.geometry.diffuse import diffuse_covariance

_DIRECTIONS = 96
_MOST_CHANNELS = 16  # the work grows with the square of their number
_SHARPNESS = 10  # averages the directions within about 13° of a broad peak
_SELF_NOISE = 0.01  # real microphones differ by about this much in power, so whitening stops there


def _flat(matrices: np.ndarray) -> np.ndarray:
    """Hermitian A `(..., m, m)` as the weights that give trace(A R) from R's powers, then the real
    and then the imaginary parts of R[j, i] for each pair i < j."""
    i, j = np.triu_indices(matrices.shape[-1], 1)
    pairs = 2 * matrices[..., j, i]
    return np.concatenate([np.einsum("...ii->...i", matrices).real, pairs.real, pairs.imag], -1)


def _width(array: Array) -> float:
    """Beside TAU's 7 cm. A wider array has narrower beams and more side lobes."""
    return max(1.0, array.span / 0.07)


class Steering(NamedTuple):
    """Arrays or tensors, for m channels.

    Attributes:
        totals: `(bands, m², 2)`: gives the mean power, and the whitened power.
        beams: `(bands, m², directions)`: gives the whitened power from each direction, less its
            mean.
        grids: `(bands, directions, 3)`: those directions. Each band has others, so that no grid
            shows in a sum.
        sharpness: How much more the best direction weighs than an average one, as a logarithm.
        gain: Brings a plane wave's peak to about 1.
    """

    totals: Any
    beams: Any
    grids: Any
    sharpness: Any
    gain: Any


def _turn(axis: int, radians: np.ndarray) -> np.ndarray:
    """Rotations `(n, 3, 3)` about x (0) or z (2)."""
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.tile(np.eye(3), (len(radians), 1, 1))
    matrices[:, a, a] = matrices[:, b, b] = np.cos(radians)
    matrices[:, b, a], matrices[:, a, b] = np.sin(radians), -np.sin(radians)
    return matrices


@lru_cache(maxsize=4)
def mixdown(array: Array) -> np.ndarray | None:
    """For a large array, `(microphones, 16)`: the mixtures that carry most of a diffuse field. On a
    sphere they are the spherical harmonics up to the third order."""
    if array.count <= _MOST_CHANNELS:
        return None
    covariance = diffuse_covariance(array, np.geomspace(500, 4000, 8)).mean(axis=0)
    return np.linalg.eigh(covariance)[1][:, : -_MOST_CHANNELS - 1 : -1].astype(np.float32)


@lru_cache(maxsize=4)
def steering(array: Array, hz: tuple[float, ...], channels: int | None = None) -> Steering:
    """For bands with these centres. With `channels`, for audio padded with zeros to so many."""
    mixer = mixdown(array)
    mixer = np.eye(array.count) if mixer is None else mixer
    count = mixer.shape[1]
    diffuse = mixer.T @ diffuse_covariance(array, np.array(hz)) @ mixer
    levels = diffuse[:, :1, :1].real
    levels = np.maximum(levels, 1e-6 * levels.max())  # measured responses may end below a band
    whiten = np.linalg.inv(diffuse + _SELF_NOISE * levels * np.eye(count))
    powers = [np.broadcast_to(np.eye(count), whiten.shape), whiten]
    turns = np.outer(np.arange(len(hz)), [0.7549, 0.5698, 0.618]) * 2 * np.pi
    grids = spread(int(_DIRECTIONS * min(_width(array), 2) ** 2))
    grids = array.known_directions(
        grids @ _turn(2, turns[:, 2]) @ _turn(0, turns[:, 1]) @ _turn(2, turns[:, 0])
    )
    waves = np.array(
        [array.response(grid, np.array([f]))[..., 0] for grid, f in zip(grids, hz, strict=True)]
    )
    waves = waves @ mixer
    beams = waves @ whiten
    beams /= np.sqrt(np.sum(beams * waves.conj(), axis=-1, keepdims=True).real + 1e-12)
    spare = (0, (channels or count) - count)
    beams = np.pad(beams, [(0, 0), (0, 0), spare])
    steered = np.stack([_flat(band[:, :, None] * band[:, None].conj()).T for band in beams])
    steered -= steered.mean(axis=2, keepdims=True)
    totals = np.stack([_flat(np.pad(power, [(0, 0), spare, spare])) for power in powers], -1)
    sharpness = _SHARPNESS * min(_width(array), 4)
    return Steering(
        totals / count, steered / count, array.mirror(grids), sharpness, count / (count - 1)
    )
