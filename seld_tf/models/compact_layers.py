"""The fixed physics of the compact network. None of these layers has weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import layers, ops

from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor

_SILENCE = 1e-24  # in power; one step of 24-bit audio is about 1e-14
_FLOOR = 1e-8  # bins count as at most 80 dB below their frame's mean
_LOG_SCALE = 0.25  # brings the cues' spread near 1


@register
class BinStatistics(layers.Layer):
    """Maps `soundfield` features `(batch, frames, bins, 5)` to three tensors:

    - log power of W and of the dipoles, `(batch, frames, bins, 2)`;
    - intensity over the geometric mean of those powers, `(batch, frames, bins, 3)`, whose length is
      1 for a plane wave and near 0 in a diffuse field;
    - `(batch, frames, 1)`: 0 for a frame of digital silence, where the logs are 0 too, else 1.
    """

    def call(self, field: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pressure, dipoles = field[..., 0], field[..., 1]
        heard = ops.cast(ops.mean(pressure, axis=2, keepdims=True) > _SILENCE, field.dtype)
        logs = [
            ops.log(power + (_FLOOR * ops.mean(power, axis=2, keepdims=True) + _SILENCE * _FLOOR))
            for power in (pressure, dipoles)
        ]
        vectors = field[..., 2:] * ops.exp(-0.5 * (logs[0] + logs[1]))[..., None]
        return ops.stack([log * heard for log in logs], axis=-1), vectors, heard


@register
class Cues(layers.Layer):
    """What the network sees, `(batch, frames, bins, 5)`: both log powers above the recent level,
    the bin's power above its own recent mean, its coherence, and how steady its direction is.

    Takes the three `BinStatistics`, the running mean of the logs and of `heard` side by side, and
    the vectors of the frames before.
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        logs, vectors, heard, history, earlier = inputs
        bins = logs.shape[2]
        means = history[..., :-1] / ops.maximum(history[..., -1:], 1e-6)
        recent = means[..., :bins], means[..., bins:]
        now = logs[..., 0], logs[..., 1]
        scale = heard * _LOG_SCALE
        cues = [
            (a - ops.mean(b, axis=2, keepdims=True)) * scale
            for a, b in zip(now, recent, strict=True)
        ]
        cues.append((now[0] - recent[0] + now[1] - recent[1]) * (0.5 * scale))
        lengths = [ops.sqrt(_dot(v, v) + 1e-8) for v in (vectors, earlier)]
        cues += [3 * lengths[0] - 1.5 * heard, _dot(vectors, earlier) / (lengths[0] * lengths[1])]
        return ops.stack(cues, axis=-1)


def _bounded_exp(x: Tensor) -> Tensor:
    return ops.exp(6 * ops.tanh(x / 6))


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(a * b, axis=-1)


@register
class WeightedDirections(layers.Layer):
    """Sums the bins' vectors for each class and step, into `(batch, steps, classes × 3)`.

    Takes the vectors `(batch, frames, bins, 3)`, the log trust of each bin in any shape of
    `bins` values a frame, and the log band weights `(batch, steps, classes × bands)`.

    Args:
        bands: How many groups of bins a class can weigh.
        usable: How many bins, from the lowest, carry a direction.
        stride: Frames in a step.
    """

    def __init__(self, bands: int, usable: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bands, self.usable, self.stride = bands, usable, stride

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        vectors, trust, weights = inputs
        batch, bins = ops.shape(vectors)[0], vectors.shape[2]
        classes = weights.shape[-1] // self.bands
        usable = (np.arange(bins) < self.usable).astype("float32")
        trust = _bounded_exp(ops.reshape(trust, (-1, 1, bins))) * usable
        trusted = ops.transpose(ops.reshape(vectors, (-1, bins, 3)), (0, 2, 1)) * trust
        sums = ops.sum(ops.reshape(trusted, (-1, 3 * self.bands, bins // self.bands)), axis=2)
        sums = ops.sum(ops.reshape(sums, (-1, self.stride, 3 * self.bands)), axis=1)
        sums = ops.transpose(ops.reshape(sums, (-1, 3, self.bands)), (0, 2, 1))
        weights = ops.reshape(_bounded_exp(weights), (-1, classes, self.bands))
        return ops.reshape(ops.matmul(weights, sums), (batch, -1, classes * 3))

    def compute_output_shape(self, shapes: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        return (*shapes[2][:2], shapes[2][2] // self.bands * 3)

    def get_config(self) -> dict[str, Any]:
        own = {"bands": self.bands, "usable": self.usable, "stride": self.stride}
        return {**super().get_config(), **own}


@register
class Smooth(layers.Layer):
    """Filters `(batch, steps, classes × 3)` along time, unpadded, then makes each vector unit."""

    def __init__(self, window: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.window = tuple(window)

    def call(self, x: Tensor) -> Tensor:
        batch, width = ops.shape(x)[0], x.shape[-1]
        # One small kernel for all columns. The TFLite converter would quantise a large one, and
        # with it these sums, whose sizes span many orders of magnitude.
        kernel = np.array(self.window, "float32").reshape(-1, 1, 1, 1)
        x = ops.reshape(ops.conv(x[..., None], kernel, padding="valid"), (-1, 3))
        return ops.reshape(x * ops.rsqrt(_dot(x, x) + 1e-12)[:, None], (batch, -1, width))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape[0], shape[1] and shape[1] - len(self.window) + 1, shape[2]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "window": self.window}
