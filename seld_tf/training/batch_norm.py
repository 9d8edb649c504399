"""Trains a CRNN's batch norms with TensorFlow's fused operation.

Keras makes them of a dozen operations, each of which passes over a whole feature map. On a CPU,
that is a quarter of a step or more.
"""

from functools import partial
from typing import Any

import keras
import tensorflow as tf

from seld_tf.models.crnn import convolution_layers


def fuse_batch_norms(network: keras.Model) -> None:
    """Changes only how they are computed in training, on one device."""
    for layer in convolution_layers(network):
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.call = partial(_call, layer)


def _call(layer: Any, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
    if not (training and layer.trainable):
        return keras.layers.BatchNormalization.call(layer, inputs, training, mask)
    outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(
        inputs, layer.gamma.value, layer.beta.value, epsilon=layer.epsilon
    )
    count = tf.cast(tf.size(inputs) // tf.size(mean), mean.dtype)
    variance = unbiased * (count - 1) / count
    for moving, own in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(moving.value * layer.momentum + own * (1 - layer.momentum))
    return outputs
