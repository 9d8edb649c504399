"""The fixed physics of the locator. None of these layers has weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import layers, ops

from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor
from seld_tf.models import sphere

_SHARPNESS = 22.0  # of a band's blob on a map: a standard deviation of 12°
_MAP_SCALE = 20.0  # brings a map of diffuse sound near 1


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(a * b, axis=-1)


@register
class BandCues(layers.Layer):
    """What the locator sees of each band, `(batch, frames, bands, cues)`.

    Takes the two log powers and the vectors side by side, with `EARLIER` frames before them; the
    floor of the first log power; and whether each frame is heard.

    Args:
        octaves: Each band's distance from 1 kHz.
    """

    EARLIER = 3

    def __init__(self, octaves: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.octaves = tuple(octaves)

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        history, floor, heard = inputs
        now, *before = (history[:, 3:], history[:, 2:-1], history[:, 1:-2], history[:, :-3])
        log, vectors = now[..., 0], now[..., 2:]
        known = ops.cast(ops.not_equal(before[-1][..., 0], 0), log.dtype)  # silence has a log of 0
        loudest = ops.maximum(ops.maximum(before[0][..., 0], before[1][..., 0]), before[2][..., 0])
        earlier = (before[0][..., 2:] + before[1][..., 2:] + before[2][..., 2:]) / 3
        padded = ops.pad(vectors, [[0, 0], [0, 0], [2, 2], [0, 0]])
        beside = (padded[:, :, :-4] + padded[:, :, 4:]) / 2
        overall = ops.mean(vectors, axis=2, keepdims=True)
        ratio = now[..., 1] - log
        cues = [
            0.25 * ops.clip(log - ops.mean(log, axis=2, keepdims=True), -10, 10),
            0.25 * ops.clip(log - floor, -4, 14),
            0.4 * ops.clip(log - before[0][..., 0], -6, 6) * known,
            0.4 * ops.clip(log - loudest, -6, 6) * known,
            ops.clip(ratio - ops.mean(ratio, axis=2, keepdims=True), -3, 3),
            3 * ops.sqrt(_dot(vectors, vectors) + 1e-8) - 1.5,
            3 * _dot(vectors, earlier),
            3 * _dot(vectors, beside),
            4 * _dot(vectors, overall),
            heard * (0.5 * np.array(self.octaves, "float32")),
        ]
        return ops.stack(cues, axis=-1) * ops.expand_dims(heard, -1)

    def compute_output_shape(self, shapes: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        return (*shapes[1], 10)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "octaves": self.octaves}


@register
class Histograms(layers.Layer):
    """Where the bands of each step point, `(batch, steps, directions, maps + 2)`.

    Takes the bands' log weights `(batch, frames, bands, maps)`, their vectors, how far each rises
    out of a flat array's plane, and whether each frame is heard. The last two maps are that rise,
    and the length within the plane.
    """

    def __init__(self, step: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.step = step

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        logs, vectors, rise, heard = inputs
        batch, cells = ops.shape(logs)[0], self.step * logs.shape[2]
        lengths = ops.sqrt(ops.sum(vectors * vectors, axis=-1, keepdims=True) + 1e-12)
        weights = ops.exp(5 * ops.tanh(logs / 5)) * (
            ops.expand_dims(heard, -1) * (_MAP_SCALE / cells)
        )
        trust = ops.stop_gradient(ops.mean(weights, axis=-1, keepdims=True)) * ops.square(lengths)
        weights = ops.concatenate([weights, trust * ops.expand_dims(rise, -1), trust * lengths], -1)
        # A fourth coordinate makes one product give sharpness × (cosine − 1).
        units = ops.pad(vectors / lengths, [[0, 0], [0, 0], [0, 0], [0, 1]], constant_values=-1)
        grid = _SHARPNESS * np.pad(sphere.GRID, [(0, 0), (0, 1)], constant_values=1).T
        blobs = ops.exp(ops.matmul(ops.reshape(units, (-1, 4)), grid))
        blobs = ops.reshape(blobs, (-1, cells, len(sphere.GRID)))
        weights = ops.transpose(ops.reshape(weights, (-1, cells, weights.shape[-1])), (0, 2, 1))
        maps = ops.transpose(ops.matmul(weights, blobs), (0, 2, 1))
        return ops.reshape(maps, (batch, -1, *maps.shape[1:]))

    def compute_output_shape(self, shapes: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        batch, frames, _, maps = shapes[0]
        return batch, frames and frames // self.step, len(sphere.GRID), maps + 2

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "step": self.step}


@register
class Surroundings(layers.Layer):
    """From `(batch, steps, directions, n)`: the mean of the first n / 2 around each direction; and
    the mean and the maximum over the sphere, `(batch, steps, 1, 2 n)`."""

    def call(self, x: Tensor) -> tuple[Tensor, Tensor]:
        rows = ops.transpose(x, (0, 1, 3, 2))
        half = rows[:, :, : -(-x.shape[3] // 2)]
        around = ops.matmul(ops.reshape(half, (-1, len(sphere.GRID))), sphere.smoothing().T)
        around = ops.transpose(ops.reshape(around, ops.shape(half)), (0, 1, 3, 2))
        overall = ops.concatenate([ops.mean(rows, axis=3), ops.max(rows, axis=3)], axis=-1)
        return around, ops.expand_dims(overall, 2)

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*shape[:3], -(-shape[3] // 2)), (*shape[:2], 1, 2 * shape[3])
