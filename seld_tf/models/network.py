"""Builds the network that a config describes."""

import keras

from seld_tf.config import Baseline, Config, Crnn
from seld_tf.models.baseline import build_baseline
from seld_tf.models.compact import build_compact
from seld_tf.models.context import Context
from seld_tf.models.crnn import build_crnn


def build_network(config: Config, classes: int, mixed_precision: bool = False) -> keras.Model:
    """A network with initial weights that depend on `train.seed` alone.

    It maps standardised features `(batch, frames, bins, channels)` to `logits` `(batch, frames,
    classes)` and `doa` `(batch, frames, classes, n)`: a unit vector from a compact model, and else
    azimuth and elevation in radians. A causal one gives no result for the frames of its lookahead.

    Args:
        mixed_precision: Whether a CRNN's convolutions, which are most of its work, use bfloat16.
    """
    keras.utils.set_random_seed(config.train.seed)
    features = keras.Input((None, config.features.bins, config.features.channels), name="features")
    if isinstance(config.model, Crnn):
        outputs = build_crnn(features, config.model, classes, config.train.seed)
    elif isinstance(config.model, Baseline):
        outputs = build_baseline(features, config.model, classes)
    else:
        context = Context("causal" if config.causal else "centred")
        outputs = build_compact(features, config.model, config.features, classes, context)
        outputs = {name: x[:, config.delay_frames :] for name, x in outputs.items()}
    network = keras.Model(features, outputs, name="network")
    for block in network.layers:
        if mixed_precision and isinstance(config.model, Crnn) and block.name.endswith("cnn"):
            for layer in block.layers:
                layer.dtype_policy = "mixed_bfloat16"
    return network
