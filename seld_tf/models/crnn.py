"""The convolutional recurrent networks of both papers.

The blocks are `sed_cnn`, `sed_temporal`, `sed_head`, `doa_cnn`, `doa_temporal` and `doa_head`. A
shared network has only the SED branch's convolutions and temporal part.
"""

import zlib
from collections.abc import Callable

import keras
from keras import layers, ops

from seld_tf.config import Crnn, Temporal
from seld_tf.features.stft import Tensor
from seld_tf.models.seeds import seeded
from seld_tf.models.trellis import TrellisNet


def build_crnn(features: Tensor, model: Crnn, classes: int, seed: int) -> dict[str, Tensor]:
    def block(name: str, x: Tensor, body: Callable[[Tensor], Tensor]) -> Tensor:
        # A block's initial weights do not depend on the others, so variants compare like for like.
        with seeded(zlib.crc32(f"{seed} {name}".encode())):
            inputs = keras.Input(x.shape[1:])
            return keras.Model(inputs, body(inputs), name=name)(x)

    def trunk(branch: str, temporal: Temporal) -> Tensor:
        x = block(f"{branch}_cnn", features, lambda x: _cnn(x, model))
        return block(f"{branch}_temporal", x, lambda x: _temporal(x, temporal, model))

    def head(x: Tensor, name: str) -> Tensor:
        x = layers.Dense(classes, kernel_initializer="he_uniform", name=f"{name}_head")(x)
        return layers.UpSampling1D(model.stride)(x) if model.stride > 1 else x

    def angles(x: Tensor) -> Tensor:
        return ops.stack([head(x, "azimuth"), head(x, "elevation")], axis=-1)

    sed = trunk("sed", model.sed)
    doa = sed if model.shared else trunk("doa", model.doa)
    return {
        "logits": block("sed_head", sed, lambda x: head(x, "activity")),
        "doa": block("doa_head", doa, angles),
    }


def convolution_layers(network: keras.Model) -> list[keras.Layer]:
    """All the layers in a CRNN's convolution blocks. Other networks have none."""
    blocks = [block for block in network.layers if block.name.endswith("cnn")]
    return [layer for block in blocks for layer in block.layers]


def _convolution(x: Tensor, filters: int) -> Tensor:
    x = layers.Conv2D(filters, 3, padding="same", use_bias=False, kernel_initializer="he_uniform")(
        x
    )
    scale = keras.initializers.RandomNormal(1, 0.02)
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5, gamma_initializer=scale)(x)


def _cnn(x: Tensor, model: Crnn) -> Tensor:
    for filters in map(model.scaled, model.filters):
        for _ in range(model.convolutions):
            if model.block == "glu":
                x = _convolution(x, filters) * ops.sigmoid(_convolution(x, filters))
            else:
                x = layers.ReLU()(_convolution(x, filters))
        x = layers.AveragePooling2D((model.time_pool, 2))(x)
    return ops.mean(x, axis=2)


def _temporal(x: Tensor, temporal: Temporal, model: Crnn) -> Tensor:
    units = model.scaled(temporal.units)
    if temporal.kind == "trellis":
        return TrellisNet(units, temporal.dilations, temporal.dropout, bidirectional=True)(x)
    for _ in range(temporal.layers):
        x = layers.Bidirectional(
            layers.GRU(units, return_sequences=True, kernel_initializer="lecun_uniform")
        )(x)
    return x
