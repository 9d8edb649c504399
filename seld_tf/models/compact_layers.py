"""The fixed physics of the compact network. None of these layers has weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import layers, ops

from seld_tf.features.layers import SILENT_POWER, Field, register
from seld_tf.features.stft import Tensor
from seld_tf.models.context import Context

_FLOOR = 1e-8  # bins count as at most 80 dB below their frame's mean
_LOG_SCALE = 0.25  # brings the cues' spread near 1


@register
class BinStatistics(layers.Layer):
    """Maps `soundfield` features `(batch, frames, bins, 5)` to four tensors:

    - log power of W, and that of the dipoles, each `(batch, frames, bins)`;
    - intensity over the geometric mean of those powers, `(batch, frames, bins, 3)`, whose length is
      1 for a plane wave and near 0 in a diffuse field;
    - `(batch, frames, 1)`: 0 for a frame of digital silence, where the logs are 0 too, else 1.
    """

    def call(self, field: Tensor) -> tuple[Tensor, ...]:
        powers = field[..., 0], field[..., 1]
        means = [ops.mean(power, axis=2, keepdims=True) for power in powers]
        heard = ops.cast(Field.loudness(field)[..., 0] > 0, field.dtype)
        logs = [
            ops.log(power + (_FLOOR * mean + SILENT_POWER * _FLOOR))
            for power, mean in zip(powers, means, strict=True)
        ]
        vectors = field[..., 2:] * ops.expand_dims(ops.exp(-0.5 * (logs[0] + logs[1])), -1)
        return logs[0] * heard, logs[1] * heard, vectors, heard


@register
class Cues(layers.Layer):
    """What the network sees, `(batch, frames, bins, 5)`: both log powers above the recent level,
    the bin's power above its own recent mean, its coherence, and how steady its direction is.

    Takes the four `BinStatistics`, the running mean of the logs and of `heard` side by side, and
    the vectors of the frames before.
    """

    LEVELS = slice(0, 3, 2)  # the first log power and the bin's rise, which say nothing of a room

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        *now, vectors, heard, history, earlier = inputs
        bins = vectors.shape[2]
        means = history[..., :-1] / ops.maximum(history[..., -1:], 1e-6)
        recent = means[..., :bins], means[..., bins:]
        scale = heard * _LOG_SCALE
        cues = [
            (a - ops.mean(b, axis=2, keepdims=True)) * scale
            for a, b in zip(now, recent, strict=True)
        ]
        cues.append((now[0] - recent[0] + now[1] - recent[1]) * (0.5 * scale))
        lengths = [ops.sqrt(_dot(v, v) + 1e-8) for v in (vectors, earlier)]
        cues += [3 * lengths[0] - 1.5 * heard, _dot(vectors, earlier) / (lengths[0] * lengths[1])]
        return ops.stack(cues, axis=-1)


def bin_cues(field: Tensor, level_frames: int, context: Context) -> tuple[Tensor, Tensor]:
    """The `Cues` of `soundfield` features, and each bin's vector."""
    *logs, vectors, heard = BinStatistics(name="statistics")(field)
    level_frames = max(1, level_frames)
    history = ops.concatenate([*logs, heard], axis=-1)
    history = context.extend(history, level_frames - 1, past_only=True)
    history = layers.AveragePooling1D(level_frames, strides=1)(history)
    earlier = context.extend(vectors, 1)[:, :-1]
    return Cues(name="cues")([*logs, vectors, heard, history, earlier]), vectors


def _bounded_exp(x: Tensor) -> Tensor:
    return ops.exp(6 * ops.tanh(x / 6))


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(a * b, axis=-1)


def _unit(x: Tensor, small: float, axis: int = -1) -> Tensor:
    return x * ops.rsqrt(ops.sum(x * x, axis=axis, keepdims=True) + small**2)


@register
class Bearing(layers.Layer):
    """Where a frame's fresh, coherent sound comes from, `(batch, frames, 3)`. Takes the bins'
    vectors and the `Cues`.

    Args:
        usable: How many bins, from the lowest, carry a direction.
    """

    def __init__(self, usable: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.usable = usable

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        vectors, cues = inputs
        share = (np.arange(vectors.shape[2]) < self.usable).astype("float32") / self.usable
        weights = ops.clip(cues[..., 2], 0, 1) * ops.square(cues[..., 3] / 3 + 0.5) * share
        return ops.squeeze(ops.matmul(ops.expand_dims(weights, 2), vectors), 2)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "usable": self.usable}


@register
class Agreement(layers.Layer):
    """Adds to the cues each bin's component along some directions, which tells one source's bins
    from another's. Takes the cues, the bins' vectors, and directions `(batch, frames, 3)`."""

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        cues, vectors, *references = inputs
        axes = 2 * _unit(ops.stack(references, axis=-1), 0.005, axis=-2)
        return ops.concatenate([cues, ops.matmul(vectors, axes)], axis=-1)


@register
class BandDirections(layers.Layer):
    """Sums the bins' vectors over each step and band, into `(batch, steps, bands, 3)`.

    Takes the vectors `(batch, frames, bins, 3)`, and the log trust of each bin in any shape of
    `bins` values a frame.

    Args:
        bands: How many groups of bins a class can weigh.
        usable: How many bins, from the lowest, carry a direction.
        stride: Frames in a step.
    """

    def __init__(self, bands: int, usable: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bands, self.usable, self.stride = bands, usable, stride

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        vectors, trust = inputs
        batch, bins = ops.shape(vectors)[0], vectors.shape[2]
        usable = (np.arange(bins) < self.usable).astype("float32")
        trust = _bounded_exp(ops.reshape(trust, (-1, 1, bins))) * usable
        trusted = ops.transpose(ops.reshape(vectors, (-1, bins, 3)), (0, 2, 1)) * trust
        sums = ops.sum(ops.reshape(trusted, (-1, 3 * self.bands, bins // self.bands)), axis=2)
        sums = ops.sum(ops.reshape(sums, (-1, self.stride, 3 * self.bands)), axis=1)
        sums = ops.transpose(ops.reshape(sums, (-1, 3, self.bands)), (0, 2, 1))
        return ops.reshape(sums, (batch, -1, self.bands, 3))

    def compute_output_shape(self, shapes: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        batch, frames = shapes[0][:2]
        return batch, frames and frames // self.stride, self.bands, 3

    def get_config(self) -> dict[str, Any]:
        own = {"bands": self.bands, "usable": self.usable, "stride": self.stride}
        return {**super().get_config(), **own}


@register
class ClassDirections(layers.Layer):
    """Weighs the `BandDirections` for each class, into `(batch, steps, classes × 3)`.

    Takes them, the log weights `(batch, steps, classes × bands)` and, with `focus`, a first
    estimate in the shape of the result.

    Args:
        focus: How fast a band's weight falls as it points away from that estimate.
    """

    def __init__(self, focus: float = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.focus = focus

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        batch, bands = ops.shape(inputs[0])[0], inputs[0].shape[2]
        classes = inputs[1].shape[-1] // bands
        sums = ops.reshape(inputs[0], (-1, bands, 3))
        weights = ops.reshape(_bounded_exp(inputs[1]), (-1, classes, bands))
        if self.focus:
            axes = ops.transpose(_unit(sums, 1e-6), (0, 2, 1))
            cosines = ops.matmul(ops.reshape(inputs[2], (-1, classes, 3)), axes)
            weights *= ops.exp(self.focus * (cosines - 1))
        return ops.reshape(ops.matmul(weights, sums), (batch, -1, classes * 3))

    def compute_output_shape(self, shapes: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        return (*shapes[1][:2], shapes[1][2] // shapes[0][2] * 3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "focus": self.focus}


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
        x = ops.reshape(ops.conv(ops.expand_dims(x, -1), kernel, padding="valid"), (-1, 3))
        return ops.reshape(_unit(x, 1e-6), (batch, -1, width))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape[0], shape[1] and shape[1] - len(self.window) + 1, shape[2]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "window": self.window}
