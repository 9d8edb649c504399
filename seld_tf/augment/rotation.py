"""The rotations and reflections that only permute channels and flip signs, and so are exact.

FOA has 16 of them and the tetrahedron 8. Compact models need none: they see only what a rotation
leaves unchanged.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops
from numpy.typing import ArrayLike

from seld_tf.augment.batch import Draws
from seld_tf.config import Features
from seld_tf.features.stft import Tensor
from seld_tf.geometry import FOA_XYZ, MIC_PAIRS, TETRAHEDRON, Format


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

    def channels(self, format_: Format) -> np.ndarray:
        """Maps a row of samples to its image. It is all zeros if the array lacks this symmetry."""
        if format_ == "mic":
            moved = TETRAHEDRON @ self.matrix.T
            return np.isclose(moved[:, None], TETRAHEDRON).all(axis=-1).astype(float)
        mixer = np.eye(4)
        mixer[np.ix_(FOA_XYZ, FOA_XYZ)] = self.matrix.T
        return mixer


def symmetries(formats: Sequence[Format]) -> list[Symmetry]:
    every = itertools.starmap(Symmetry, itertools.product((1, -1), range(4), (1, -1)))
    return [s for s in every if all(s.channels(format_).any() for format_ in formats)]


def _pairs(mixer: np.ndarray) -> np.ndarray:
    """Maps the six GCC channels, then the same with their lags reversed, to the new six."""
    old, pairs = np.abs(mixer).argmax(axis=0), [*MIC_PAIRS, *(pair[::-1] for pair in MIC_PAIRS)]
    matrix = np.zeros((len(pairs), len(MIC_PAIRS)))
    for new, (a, b) in enumerate(MIC_PAIRS):
        matrix[pairs.index((old[a], old[b])), new] = mixer[old[a], a] * mixer[old[b], b]
    return matrix


def rotate(
    parts: Mapping[str, Tensor], doa: Tensor, features: Features, draws: Draws
) -> tuple[dict[str, Tensor], Tensor]:
    """Gives each example the parts and the `doa` target that its rotated audio would have."""
    group = symmetries(features.formats)
    chosen = ops.cast(draws["rotation"][:, 0] * len(group), "int32")

    def pick(table: ArrayLike) -> Tensor:
        return ops.take(np.array(table, "float32"), chosen, axis=0)

    def times(x: Tensor, table: ArrayLike) -> Tensor:
        rows = ops.reshape(x, (x.shape[0], -1, x.shape[-1]))
        return ops.reshape(ops.matmul(rows, pick(table)), (*x.shape[:-1], -1))

    rotated = {}
    for part, format_ in features.parts.items():
        x, mixers = parts[part], [symmetry.channels(format_) for symmetry in group]
        if part == "logmel":
            x = times(x, np.abs(mixers))
        elif part == "gcc":
            straight, reverse = np.split(np.array([_pairs(m) for m in mixers]), 2, axis=1)
            x = times(x, straight) + ops.flip(times(x, reverse), axis=2)
        elif part == "spectrum":
            x = times(x, [np.kron(np.eye(2), np.abs(mixer)) for mixer in mixers])
            negated = pick([np.pad(mixer.sum(axis=0) < 0, (4, 0)) for mixer in mixers])
            x += negated[:, None, None] * ops.where(x > 0.01, -np.pi, np.pi)
        else:
            x = times(x, [symmetry.matrix.T for symmetry in group])
        rotated[str(part)] = x
    mirror, turns, flip = (
        v[:, None, None, None] for v in ops.unstack(pick([np.array(s) for s in group]), axis=1)
    )
    weight, azimuth, elevation = ops.unstack(doa, axis=-1)
    azimuth = (mirror * azimuth + turns * (np.pi / 2) + (np.pi + 1e-5)) % (2 * np.pi)
    angles = [(azimuth - (np.pi + 1e-5)) * ops.sign(weight), flip * elevation]
    return rotated, ops.stack([weight, *angles], axis=-1)
