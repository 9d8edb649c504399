"""A namer's locator as a step of the input pipeline."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import tensorflow as tf

from seld_tf.config import Config, Features, Namer
from seld_tf.models.namer import build_finder

Sources = tuple[Any, ...]


def source_finder(config: Config) -> Callable[[Any], Sources]:
    """What gives the sources that a namer's locator finds in a batch; or none, for other models.
    It is most of the work of a step, so the pipeline does it once for all of a batch's echoes."""
    if not isinstance(config.model, Namer):
        return lambda field: ()
    model = config.model
    bare = Namer(kind="namer", locator=model.locator, sources=model.sources, causal=model.causal)
    return _source_finder(config.features, bare)


@lru_cache(maxsize=4)
def _source_finder(features: Features, model: Namer) -> Callable[[Any], Sources]:
    return tf.function(build_finder(model, features), autograph=False)
