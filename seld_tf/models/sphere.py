"""The grid of directions on which a locator looks, and maps on it: from sources, and back."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from keras import ops

from seld_tf.features.stft import Tensor
from seld_tf.geometry import spread
from seld_tf.geometry.arrays import Reach

GRID = spread(200).astype(np.float32)  # about 14° apart
MOST_SOURCES = 6
_BLOB = 30.0  # as in `kernel`; a source's peak has a standard deviation of about 10°
_NEAR_DEGREES = 19  # a map's `near` is the chance of a source within this
_SMOOTHING, _NEIGHBOURS, _GATHERING = 14.0, 5, 22.0


def kernel(cosines: Tensor, sharpness: float) -> Tensor:
    """1 where two directions agree, and falling with the angle between them."""
    return ops.exp(sharpness * (cosines - 1))


@cache
def smoothing() -> np.ndarray:
    """`(directions, directions)`: a row is a mean over one direction's surroundings."""
    weights = np.exp(_SMOOTHING * (GRID @ GRID.T - 1))
    weights[(weights < 0.02) | np.eye(len(GRID), dtype=bool)] = 0
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float16).astype(np.float32)


def unit(vectors: Tensor) -> Tensor:
    return vectors * ops.rsqrt(ops.sum(vectors * vectors, axis=-1, keepdims=True) + 1e-20)


def target_maps(present: Tensor, directions: Tensor) -> dict[str, Tensor]:
    """What a locator should give, each `(batch, steps, directions)`.

    Args:
        present: `(batch, steps, sources)`, 1 or 0.
        directions: Unit vectors `(batch, steps, sources, 3)`.
    """
    cosines = ops.matmul(directions, GRID.T)
    nearest = ops.max(ops.where(present[..., None] > 0, cosines, -1.0), axis=2)
    edge = float(np.cos(np.radians(_NEAR_DEGREES)))
    return {"peak": kernel(nearest, _BLOB), "near": ops.sigmoid(150 * (nearest - edge))}


def pick_sources(
    maps: Mapping[str, Tensor], reach: Reach, count: int = MOST_SOURCES
) -> tuple[Tensor, Tensor]:
    """The presence `(batch, steps, sources)` and the directions of the maps' highest peaks.

    Args:
        maps: The logits `peak` and `near`, and the `rise` and `run` whose ratio is the tangent of
            the angle to a flat array's plane.
    """
    heights = ops.sigmoid(maps["peak"])
    others = np.argsort(-GRID @ GRID.T, axis=1)[:, 1 : 1 + _NEIGHBOURS].astype(np.int32)
    around = ops.reshape(ops.take(heights, others.T.ravel(), axis=2), (-1, _NEIGHBOURS, len(GRID)))
    is_peak = heights > ops.reshape(ops.max(around, axis=1), ops.shape(heights))
    tops, indices = ops.top_k(heights * ops.cast(is_peak, heights.dtype), count)
    directions = ops.take(GRID, indices, axis=0)
    for _ in range(2):  # each moves to the centre of what lies around it
        weights = (
            kernel(ops.matmul(directions, GRID.T), _GATHERING) * ops.square(heights)[:, :, None]
        )
        directions = unit(ops.matmul(weights, GRID))
    read = ops.stack([ops.sigmoid(maps["near"]), maps["rise"], maps["run"]], axis=-1)
    means = ops.matmul(weights, read) / (ops.sum(weights, axis=-1, keepdims=True) + 1e-20)
    presence = means[..., 0] * ops.cast(tops > 0, heights.dtype)

    directions = unit(ops.matmul(directions, reach.plane))
    forwards = ops.sum(directions * reach.front, axis=-1, keepdims=True)
    directions += (ops.abs(forwards) - forwards) * reach.front
    return presence, unit(directions + reach.lift * (means[..., 1:2] / (means[..., 2:] + 1e-9)))
