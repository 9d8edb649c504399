"""The rotations and reflections that only permute channels and flip signs, and so are exact.

FOA and a square have 16 of them, and the tetrahedron 8. Compact models need none: they see only
what a rotation leaves unchanged.
"""

import itertools
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from keras import ops
from numpy.typing import ArrayLike

from seld_tf.augment.batch import Draws
from seld_tf.config import Features
from seld_tf.features.stft import Tensor
from seld_tf.geometry import Array, spread

_PROBES, _PROBE_HZ = spread(20), np.array([700.0, 3000.0])


class Symmetry(NamedTuple):
    """Azimuth becomes `mirror` × azimuth + `turns` × 90°, and elevation `flip` × elevation."""

    mirror: int
    turns: int
    flip: int

    @property
    def matrix(self) -> np.ndarray:
        """Maps a column (x, y, z) to its image."""
        cos, sin = (1, 0, -1, 0)[self.turns], (0, 1, 0, -1)[self.turns]
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) * [1, self.mirror, self.flip]

    def channels(self, array: Array) -> np.ndarray | None:
        """Maps a row of samples to its image. None if the array lacks this symmetry."""
        before, after = (
            array.response(vectors, _PROBE_HZ).swapaxes(0, 1).reshape(array.count, -1)
            for vectors in (_PROBES, _PROBES @ self.matrix.T)
        )
        mixer = sum(
            sign * np.isclose(sign * before[:, None], after, atol=1e-3).all(axis=-1)
            for sign in (1.0, -1.0)
        )
        return np.asarray(mixer) if np.all(np.abs(mixer).sum(axis=0) == 1) else None


def symmetries(arrays: Collection[Array]) -> list[Symmetry]:
    every = itertools.starmap(Symmetry, itertools.product((1, -1), range(4), (1, -1)))
    return [s for s in every if all(s.channels(array) is not None for array in arrays)]


def _pairs(mixer: np.ndarray) -> np.ndarray:
    """Maps the GCC channels, then the same with their lags reversed, to the new ones."""
    straight = list(itertools.combinations(range(len(mixer)), 2))
    old, pairs = np.abs(mixer).argmax(axis=0), [*straight, *(pair[::-1] for pair in straight)]
    matrix = np.zeros((len(pairs), len(straight)))
    for new, (a, b) in enumerate(straight):
        matrix[pairs.index((old[a], old[b])), new] = mixer[old[a], a] * mixer[old[b], b]
    return matrix


def rotate(
    parts: Mapping[str, Tensor], targets: dict[str, Tensor], features: Features, draws: Draws
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Gives each example the parts and the targets that its rotated audio would have."""
    group = symmetries(features.layout.arrays)
    chosen = ops.cast(draws["rotation"][:, 0] * len(group), "int32")

    def pick(table: ArrayLike) -> Tensor:
        return ops.take(np.array(table, "float32"), chosen, axis=0)

    def times(x: Tensor, table: ArrayLike) -> Tensor:
        rows = ops.reshape(x, (x.shape[0], -1, x.shape[-1]))
        return ops.reshape(ops.matmul(rows, pick(table)), (*x.shape[:-1], -1))

    rotated = {}
    for part, format_ in features.parts.items():
        x, mixers = parts[part], np.array([s.channels(features.arrays[format_]) for s in group])
        if part == "logmel":
            x = times(x, np.abs(mixers))
        elif part == "gcc":
            straight, reverse = np.split(np.array([_pairs(m) for m in mixers]), 2, axis=1)
            x = times(x, straight) + ops.flip(times(x, reverse), axis=2)
        elif part == "spectrum":
            x = times(x, [np.kron(np.eye(2), np.abs(mixer)) for mixer in mixers])
            negated = pick([np.pad(mixer.sum(axis=0) < 0, (len(mixer), 0)) for mixer in mixers])
            x += negated[:, None, None] * ops.where(x > 0.01, -np.pi, np.pi)
        else:
            x = times(x, [symmetry.matrix.T for symmetry in group])
        rotated[str(part)] = x
    if "direction" in targets:
        direction = times(targets["direction"], [symmetry.matrix.T for symmetry in group])
        return rotated, targets | {"direction": direction}
    mirror, turns, flip = (
        v[:, None, None, None] for v in ops.unstack(pick([np.array(s) for s in group]), axis=1)
    )
    weight, azimuth, elevation = ops.unstack(targets["doa"], axis=-1)
    azimuth = (mirror * azimuth + turns * (np.pi / 2) + (np.pi + 1e-5)) % (2 * np.pi)
    angles = [(azimuth - (np.pi + 1e-5)) * ops.sign(weight), flip * elevation]
    return rotated, targets | {"doa": ops.stack([weight, *angles], axis=-1)}
