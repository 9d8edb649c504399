"""The detection loss and the masked direction loss.

For a network with one direction for each class, targets are a dict with the keys of its outputs:

- `logits`, `(batch, frames, classes)`: the activity, from 0 to 1;
- `doa`, `(batch, frames, tracks, classes, 3)`: weight, azimuth and elevation in radians, all 0
  where the class is silent. Mixing two examples can keep the directions of both, as two tracks.

For the other networks, see `seld_tf.source_losses`.

Targets may have more frames than outputs; the first ones are used.
"""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor
from seld_tf.geometry import cartesian

# Where the baseline's unmasked loss sends the azimuth and elevation of a silent class.
IDLE_DEGREES = (180, 50)


def crop(target: Tensor, output: Tensor) -> Tensor:
    return target[:, : ops.shape(output)[1]]


@register
class DetectionLoss(keras.losses.Loss):
    """Mean binary cross-entropy of logits."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return ops.mean(ops.binary_crossentropy(crop(y_true, y_pred), y_pred, from_logits=True))


@register
class MaskedDoaLoss(keras.losses.Loss):
    """The mean direction error where classes are active, over the whole batch; 0 if none is.

    For angles, the error is |Δazimuth| + |Δelevation| in radians, without wrap-around, as in the
    papers. For unit vectors, it is their distance.

    Args:
        estimated: Whether the last channel of the output is the mask, in place of the targets'
            weights; see `with_estimated_mask`. A false detection is then pulled to (0, 0).
        across: Gives a number's mean over the replicas, if each has only a share of the batch.
    """

    def __init__(
        self,
        estimated: bool = False,
        across: Callable[[Tensor], Tensor] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.estimated, self._across = estimated, across or (lambda value: value)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        y_true, y_pred = crop(y_true, y_pred), y_pred[:, :, None]
        weight, angles = y_true[..., 0], y_true[..., 1:]
        if self.estimated:
            total = ops.sum(weight, axis=2, keepdims=True)
            share = ops.where(total > 0, weight / ops.maximum(total, 1e-12), 1 / weight.shape[2])
            weight, y_pred = share * y_pred[..., -1], y_pred[..., :-1]
        if y_pred.shape[-1] == 2:
            error = ops.sum(ops.abs(y_pred - angles), axis=-1)
        else:
            offset = y_pred - cartesian(angles[..., 0], angles[..., 1], ops)
            error = ops.sqrt(ops.sum(ops.square(offset), axis=-1) + 1e-8)
        return ops.sum(weight * error) / ops.maximum(
            self._across(ops.stop_gradient(ops.sum(weight))), 1e-6
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "estimated": self.estimated}


@register
class UnmaskedDoaLoss(keras.losses.Loss):
    """The baseline's mean squared error. A silent class has the target (180°, 50°), and elevation
    is stretched so that both come to π."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        y_true = crop(y_true, y_pred)
        idle = ops.convert_to_tensor([math.radians(angle) for angle in IDLE_DEGREES], y_pred.dtype)

        def error(target: Tensor) -> Tensor:
            return ops.mean(ops.square((y_pred[:, :, None] - target) * (math.pi / idle)), axis=-1)

        weight = y_true[..., 0]
        active = ops.sum(weight * error(y_true[..., 1:]), axis=2)
        return ops.mean(active + (1 - ops.sum(weight, axis=2)) * error(idle)[:, :, 0])


def with_estimated_mask(outputs: dict[str, Tensor]) -> Tensor:
    """The `doa` output with one more channel: 1 where the activity is above 0.5. No gradient passes
    through it, or the DOA loss would suppress detections."""
    mask = ops.cast(outputs["logits"] > 0, outputs["doa"].dtype)
    return ops.concatenate([outputs["doa"], ops.expand_dims(mask, -1)], axis=-1)
