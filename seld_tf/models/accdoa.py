"""The 2024 challenge's baseline network: a CRNN with self-attention, and multi-ACCDOA outputs."""

import math

from keras import layers

from seld_tf.config import Accdoa
from seld_tf.features.stft import Tensor

TRACKS = 3


def build_accdoa(features: Tensor, model: Accdoa, classes: int) -> dict[str, Tensor]:
    """Gives `vectors` `(batch, steps, classes, tracks, 3)`, whose length is a source's presence,
    and its `distances` in metres, with a last axis of 1."""
    x, units = features, model.scaled(model.units)
    for index, pool in enumerate(model.frequency_pools):
        x = layers.Conv2D(model.scaled(model.filters), 3, padding="same", name=f"conv_{index}")(x)
        x = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=f"conv_{index}_norm")(x)
        x = layers.MaxPooling2D((1 if index else model.step, pool))(layers.ReLU()(x))
        x = layers.SpatialDropout2D(model.dropout)(x)
    x = layers.Reshape((-1, math.prod(x.shape[2:])))(x)
    first, second = (layers.GRU(units, return_sequences=True) for _ in range(2))
    x = layers.Dropout(model.dropout)(layers.Bidirectional(first, name="gru_0")(x))
    x = layers.Bidirectional(second, name="gru_1")(x)
    x = layers.Activation("tanh")(x)
    x = x[..., :units] * x[..., units:]
    for index in range(model.attention_layers):
        attention = layers.MultiHeadAttention(
            model.heads,
            max(1, units // model.heads),
            dropout=model.dropout,
            name=f"attention_{index}",
        )
        x = layers.LayerNormalization(epsilon=1e-5, name=f"attention_{index}_norm")(
            x + attention(x, x)
        )
    x = layers.Dense(units, name="hidden")(x)

    def head(size: int, name: str) -> Tensor:
        values = layers.Dense(classes * TRACKS * size, name=f"{name}_head")(x)
        return layers.Reshape((-1, classes, TRACKS, size))(values)

    outputs = {"vectors": head(3, "direction")}
    return outputs | {"distances": head(1, "distance")} if model.distance else outputs
