"""The 2019 challenge's baseline network, with the quirks that its published scores depend on."""

import math

from keras import layers, ops

from seld_tf.config import Baseline
from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor
from seld_tf.losses import IDLE_DEGREES


@register
def keras2_hard_sigmoid(x: Tensor) -> Tensor:
    """Keras 3's hard sigmoid has a slope of 1/6."""
    return ops.clip(0.2 * x + 0.5, 0.0, 1.0)


def build_baseline(features: Tensor, model: Baseline, classes: int) -> dict[str, Tensor]:
    x, units = features, model.scaled(model.units)
    for pool in model.frequency_pools:
        x = layers.Conv2D(model.scaled(model.filters), 3, padding="same")(x)
        # The original normalises each frequency, not each filter. That is quickest as the last axis.
        x = ops.swapaxes(layers.BatchNormalization()(ops.swapaxes(x, 2, 3)), 2, 3)
        x = layers.ReLU()(layers.MaxPooling2D((1, pool))(x))  # the two commute; this order is faster
    x = layers.Reshape((-1, math.prod(x.shape[2:])))(x)
    for _ in range(2):
        gru = layers.GRU(
            units, return_sequences=True, reset_after=False, recurrent_activation=keras2_hard_sigmoid
        )
        x = layers.Bidirectional(gru, merge_mode="mul")(x)
    logits = layers.Dense(classes)(layers.Dense(units)(x))
    angles = layers.Dense(2 * classes)(layers.Dense(units)(x))
    # The head's elevation is stretched, so that both idle angles come to π.
    elevation = angles[..., classes:] * (IDLE_DEGREES[1] / IDLE_DEGREES[0])
    return {"logits": logits, "doa": ops.stack([angles[..., :classes], elevation], axis=-1)}
