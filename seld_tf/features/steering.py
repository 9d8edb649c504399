"""What turns an array's cross-spectra into directions, from its geometry alone.

A band's cross-spectra are compared with those that a plane wave from each of many directions would
give. Both are first whitened against a diffuse field, which at low frequencies would otherwise
look like a source everywhere. Unlike solving for the phase differences, this also works where
they wrap around.
"""

from functools import lru_cache

import numpy as np

from seld_tf.geometry import Array, spread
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


def sharpness(array: Array) -> float:
    """How much more the best direction weighs than an average one, as a logarithm."""
    return _SHARPNESS * min(_width(array), 4)


@lru_cache(maxsize=4)
def mixdown(array: Array) -> np.ndarray | None:
    """For a large array, `(microphones, 16)`: the mixtures that carry most of a diffuse field. On a
    sphere they are the spherical harmonics up to the third order."""
    if array.count <= _MOST_CHANNELS:
        return None
    covariance = diffuse_covariance(array, np.geomspace(500, 4000, 8)).mean(axis=0)
    return np.linalg.eigh(covariance)[1][:, : -_MOST_CHANNELS - 1 : -1].astype(np.float32)


@lru_cache(maxsize=4)
def steering(array: Array, hz: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For bands with these centres:

    - `(bands, m², 2)`: gives the mean power, and the whitened power;
    - `(bands, m², directions)`: gives the whitened power from each direction, less its mean;
    - `(bands, directions, 3)`: those directions. Each band has others, so no grid shows in a sum.
    """
    from scipy.spatial.transform import Rotation

    mixer = mixdown(array)
    mixer = np.eye(array.count) if mixer is None else mixer
    count = mixer.shape[1]
    diffuse = mixer.T @ diffuse_covariance(array, np.array(hz)) @ mixer
    whiten = np.linalg.inv(diffuse + _SELF_NOISE * diffuse[:, :1, :1] * np.eye(count))
    powers = [np.broadcast_to(np.eye(count), whiten.shape), whiten]
    turns = np.outer(np.arange(len(hz)), [0.7549, 0.5698, 0.618]) * 2 * np.pi
    grids = spread(int(_DIRECTIONS * min(_width(array), 2) ** 2))
    grids = array.known_directions(grids @ Rotation.from_euler("zxz", turns).as_matrix())
    waves = np.array(
        [array.response(grid, np.array([f]))[..., 0] for grid, f in zip(grids, hz, strict=True)]
    )
    waves = waves @ mixer
    beams = waves @ whiten
    beams /= np.sqrt(np.sum(beams * waves.conj(), axis=-1, keepdims=True).real + 1e-12)
    steered = _flat(beams[..., :, None] * beams[..., None, :].conj()).swapaxes(1, 2)
    steered -= steered.mean(axis=2, keepdims=True)
    return np.stack([_flat(p) for p in powers], -1) / count, steered / count, array.mirror(grids)
