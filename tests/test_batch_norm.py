import numpy as np
import pytest
import tensorflow as tf
from helpers import tiny_config

from seld_tf.models import build_network
from seld_tf.training.batch_norm import fuse_batch_norms


def after_a_step(fused, mixed_precision, frozen=False):
    """A convolution block's output, gradients and variables."""
    network = build_network(tiny_config("two_stage"), 2, mixed_precision)
    if fused:
        fuse_batch_norms(network)
    block = network.get_layer("sed_cnn")
    block.trainable = not frozen
    x = tf.constant(np.random.default_rng(0).normal(1, 2, (2, 32, 96, 10)), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.cast(block(x, training=True), tf.float32)
        loss = tf.reduce_mean(y**2)
    gradients = tape.gradient(loss, [x, *block.trainable_variables])
    return y, gradients, [variable.numpy() for variable in block.variables]


@pytest.mark.parametrize("frozen", [False, True])
def test_fused_batch_norms_give_what_those_of_keras_give(frozen):
    found, expected = (tf.nest.flatten(after_a_step(f, False, frozen)) for f in (True, False))
    for own, true in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, true, atol=1e-3 * np.abs(true).max())


def test_in_bfloat16_they_keep_their_statistics_in_float32():
    (_, _, found), (_, _, expected) = after_a_step(True, True), after_a_step(False, False)
    for own, true in zip(found, expected, strict=True):
        assert own.dtype == np.float32
        np.testing.assert_allclose(own, true, atol=0.02, rtol=0.02)
