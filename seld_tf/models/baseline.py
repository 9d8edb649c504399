"""The 2019 challenge's baseline network."""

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


def _original_layout(spectrum: Tensor) -> Tensor:
    """The original stores a frame's magnitudes, then its phases, and reshapes them as one."""
    bins, channels = spectrum.shape[2:]
    halves = ops.split(spectrum, 2, axis=-1)
    return layers.Reshape((-1, bins, channels))(ops.concatenate(halves, axis=2))


def build_baseline(features: Tensor, model: Baseline, classes: int) -> dict[str, Tensor]:
    x, units = features, model.scaled(model.units)
    if model.layout == "original":
        x = _original_layout(x)
    for index, pool in enumerate(model.frequency_pools):
        x = layers.Conv2D(model.scaled(model.filters), 3, padding="same", name=f"conv_{index}")(x)
        # The original normalises each frequency, not each filter. The last axis is quickest.
        x = layers.BatchNormalization(name=f"conv_{index}_norm")(ops.swapaxes(x, 2, 3))
        x = layers.ReLU()(layers.MaxPooling2D((1, pool))(ops.swapaxes(x, 2, 3)))
    x = layers.Reshape((-1, math.prod(x.shape[2:])))(x)
    for index in range(2):
        gru = layers.GRU(
            units,
            return_sequences=True,
            reset_after=False,
            recurrent_activation=keras2_hard_sigmoid,
        )
        x = layers.Bidirectional(gru, merge_mode="mul", name=f"gru_{index}")(x)
    logits = layers.Dense(classes, name="sed_head")(layers.Dense(units, name="sed_hidden")(x))
    angles = layers.Dense(2 * classes, name="doa_head")(layers.Dense(units, name="doa_hidden")(x))
    # The head's elevation is stretched, so that both idle angles come to π.
    elevation = angles[..., classes:] * (IDLE_DEGREES[1] / IDLE_DEGREES[0])
    return {"logits": logits, "doa": ops.stack([angles[..., :classes], elevation], axis=-1)}
