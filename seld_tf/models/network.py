"""Builds the network that a config describes."""

from collections.abc import Callable
from typing import Any

import keras

from seld_tf.config import Compact, Config
from seld_tf.features.stft import Tensor
from seld_tf.models.baseline import build_baseline
from seld_tf.models.compact import build_compact
from seld_tf.models.context import Context
from seld_tf.models.crnn import build_crnn
from seld_tf.models.seeds import seeded


def _compact(features: Tensor, config: Config, classes: int) -> dict[str, Tensor]:
    assert isinstance(config.model, Compact)
    context = Context("causal" if config.causal else "centred")
    outputs = build_compact(features, config.model, config.features, classes, context)
    return {name: x[:, config.delay_frames :] for name, x in outputs.items()}


# Each maps features, the config and the number of classes to the outputs.
_BUILDERS: dict[str, Callable[[Tensor, Any, int], dict[str, Tensor]]] = {
    "crnn": lambda x, config, classes: build_crnn(x, config.model, classes, config.train.seed),
    "baseline": lambda x, config, classes: build_baseline(x, config.model, classes),
    "compact": _compact,
}


def build_network(config: Config, classes: int, mixed_precision: bool = False) -> keras.Model:
    """A network with initial weights that depend on `train.seed` alone.

    It maps standardised features `(batch, frames, bins, channels)` to `logits` `(batch, frames,
    classes)` and `doa` `(batch, frames, classes, n)`: a unit vector from a compact model, and else
    azimuth and elevation in radians. A causal one gives no result for the frames of its lookahead.

    Args:
        mixed_precision: Whether a CRNN's convolutions, which are most of its work, use bfloat16.
    """
    features = keras.Input((None, config.features.bins, config.features.channels), name="features")
    with seeded(config.train.seed):
        outputs = _BUILDERS[config.model.kind](features, config, classes)
    network = keras.Model(features, outputs, name="network")
    for block in network.layers:
        if mixed_precision and block.name.endswith("cnn"):
            for layer in block.layers:
                layer.dtype_policy = "mixed_bfloat16"
    return network
