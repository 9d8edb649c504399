"""The kinds of network, a row for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras

from seld_tf.config import Config
from seld_tf.features.stft import Tensor
from seld_tf.models.accdoa import build_accdoa
from seld_tf.models.baseline import build_baseline
from seld_tf.models.compact import build_compact
from seld_tf.models.context import Context
from seld_tf.models.crnn import build_crnn
from seld_tf.models.locator import LIVE_DELAY, build_locator
from seld_tf.models.namer import build_namer, start_from_built_in_locator
from seld_tf.models.readouts import (
    Outputs,
    reach_of,
    read_classes,
    read_maps,
    read_names,
    read_tracks,
)


@dataclass(frozen=True)
class Kind:
    """
    Attributes:
        build: Maps features, the config, the number of classes and a context to the outputs.
        read: Maps the config, an ensemble's outputs and whether each localises to the frames.
        stream_delay: By how many of those frames a stream lags.
        start: Gives a new network the weights that it does not start at random.
    """

    build: Callable[[Tensor, Any, int, Context], Outputs]
    read: Callable[[Config, Sequence[Outputs], Sequence[bool]], Outputs] = read_classes
    stream_delay: Callable[[Config], int] = lambda config: config.delay_frames
    start: Callable[[keras.Model], None] = lambda network: None


KINDS = {
    "crnn": Kind(
        lambda x, config, classes, _: build_crnn(x, config.model, classes, config.train.seed)
    ),
    "baseline": Kind(lambda x, config, classes, _: build_baseline(x, config.model, classes)),
    "accdoa": Kind(
        lambda x, config, classes, _: build_accdoa(x, config.model, classes), read_tracks
    ),
    "compact": Kind(
        lambda x, config, classes, context: build_compact(
            x, config.model, config.features, classes, context
        )
    ),
    "namer": Kind(
        lambda x, config, classes, context: build_namer(
            x, config.model, config.features, classes, reach_of(config), context
        ),
        read=read_names,
        start=start_from_built_in_locator,
    ),
    "locator": Kind(
        lambda x, config, _, context: build_locator(
            x, config.model, config.features, reach_of(config), context
        ),
        read=lambda config, outputs, _: read_maps(outputs[0], reach_of(config)),
        stream_delay=lambda _: LIVE_DELAY,
    ),
}
