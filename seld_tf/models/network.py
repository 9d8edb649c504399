"""Builds the network that a config describes."""

import keras

from seld_tf.config import Config
from seld_tf.models.context import Context
from seld_tf.models.crnn import convolution_layers
from seld_tf.models.kinds import KINDS
from seld_tf.models.seeds import seeded


def build_network(
    config: Config, classes: int, mixed_precision: bool = False, start: bool = True
) -> keras.Model:
    """A network with initial weights that depend on `train.seed` alone.

    It maps standardised features `(batch, frames, bins, channels)` to the outputs that
    `seld_tf.models` describes. A causal one gives no result for the frames of its lookahead.

    Args:
        mixed_precision: Whether a CRNN's convolutions, which are most of its work, use bfloat16.
        start: Whether a namer gets the built-in locator's weights. A stored one has its own.
    """
    features = keras.Input((None, config.features.bins, config.features.channels), name="features")
    kind = KINDS[config.model.kind]
    with seeded(config.train.seed):
        context = Context("causal" if config.causal else "centred")
        outputs = kind.build(features, config, classes, context)
    if delay := config.delay_frames // config.model.step:
        for name, x in outputs.items():  # each is moved to the frame that it stands for
            lag = kind.stream_delay(config) if name.startswith("live_") else delay
            outputs[name] = x[:, lag : lag - delay or None]
    network = keras.Model(features, outputs, name="network")
    if start:
        kind.start(network)
    if mixed_precision:
        for layer in convolution_layers(network):
            layer.dtype_policy = "mixed_bfloat16"
    return network
