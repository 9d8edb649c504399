"""The kinds of network, a row for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keras import ops

from seld_tf.config import Config
from seld_tf.features.stft import Tensor
from seld_tf.geometry import cartesian, to_angles
from seld_tf.geometry.arrays import Reach
from seld_tf.inference.frames import class_sources
from seld_tf.models import sphere
from seld_tf.models.baseline import build_baseline
from seld_tf.models.compact import build_compact
from seld_tf.models.context import Context
from seld_tf.models.crnn import build_crnn
from seld_tf.models.locator import LIVE_DELAY, MAPS, build_locator

Outputs = dict[str, Tensor]


def reach_of(config: Config) -> Reach:
    return config.features.layout.arrays[0].reach


def read_classes(config: Config, outputs: Sequence[Outputs], localises: Sequence[bool]) -> Outputs:
    """The mean activity and the mean direction of one or more networks' classes."""
    activity = sum(ops.sigmoid(output["logits"]) * output["heard"] for output in outputs)
    doas = [output["doa"] for output, counts in zip(outputs, localises, strict=True) if counts]
    vectors = sum(d if d.shape[-1] == 3 else cartesian(d[..., 0], d[..., 1], ops) for d in doas)
    azimuth, elevation = to_angles(vectors, ops)
    by_class = {"activity": activity / len(outputs), "azimuth": azimuth, "elevation": elevation}
    return by_class | class_sources(by_class, ops)


def source_frames(presence: Tensor, directions: Tensor, scores: Tensor) -> Outputs:
    """Sources, and each class's strongest, as `seld_tf.inference.frames` describes them."""
    votes = ops.expand_dims(presence, -1) * scores
    activity = ops.max(votes, axis=2)
    by_class = ops.transpose(votes, (0, 1, 3, 2))
    _, strongest = ops.top_k(by_class, 1)  # LiteRT lacks an op of Keras's argmax
    chosen = ops.one_hot(strongest[..., 0], votes.shape[2])
    azimuth, elevation = to_angles(ops.matmul(chosen, directions), ops)
    source_azimuth, source_elevation = to_angles(directions, ops)
    return {
        "activity": activity,
        "azimuth": azimuth,
        "elevation": elevation,
        "presence": presence,
        "source_azimuth": source_azimuth,
        "source_elevation": source_elevation,
        "scores": scores,
    }


def read_maps(maps: Mapping[str, Tensor], reach: Reach) -> Outputs:
    """A locator's sources, which all have its one class. A stream has only the live maps."""
    best = {name: maps[name if name in maps else f"live_{name}"] for name in MAPS}
    presence, directions = sphere.pick_sources({**maps, **best}, reach)
    scores = ops.expand_dims(0 * presence + 1, -1)
    return source_frames(presence * maps["heard"], directions, scores)


@dataclass(frozen=True)
class Kind:
    """
    Attributes:
        build: Maps features, the config, the number of classes and a context to the outputs.
        read: Maps the config, an ensemble's outputs and whether each localises to the frames.
        stream_delay: By how many of those frames a stream lags.
    """

    build: Callable[[Tensor, Any, int, Context], Outputs]
    read: Callable[[Config, Sequence[Outputs], Sequence[bool]], Outputs] = read_classes
    stream_delay: Callable[[Config], int] = lambda config: config.delay_frames


KINDS = {
    "crnn": Kind(
        lambda x, config, classes, _: build_crnn(x, config.model, classes, config.train.seed)
    ),
    "baseline": Kind(lambda x, config, classes, _: build_baseline(x, config.model, classes)),
    "compact": Kind(
        lambda x, config, classes, context: build_compact(
            x, config.model, config.features, classes, context
        )
    ),
    "locator": Kind(
        lambda x, config, _, context: build_locator(
            x, config.model, config.features, reach_of(config), context
        ),
        read=lambda config, outputs, _: read_maps(outputs[0], reach_of(config)),
        stream_delay=lambda _: LIVE_DELAY,
    ),
}
