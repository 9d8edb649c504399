"""Turns the outputs of one network, or of an ensemble's, into `seld_tf.inference.frames`."""

from collections.abc import Mapping, Sequence

import numpy as np
from keras import ops

from seld_tf.config import Config
from seld_tf.features.stft import Tensor
from seld_tf.geometry import cartesian, to_angles
from seld_tf.geometry.arrays import Reach
from seld_tf.inference.frames import class_sources
from seld_tf.models import sphere
from seld_tf.models.locator import best_maps
from seld_tf.source_losses import class_probabilities

Outputs = dict[str, Tensor]

_SAME_DEGREES = 15  # two tracks, or the sources of two networks, that lie nearer are one source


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


def source_frames(
    presence: Tensor, directions: Tensor, scores: Tensor, metres: Tensor | None = None
) -> Outputs:
    """Sources, and each class's strongest, as `seld_tf.inference.frames` describes them."""
    votes = ops.expand_dims(presence, -1) * scores
    activity = ops.max(votes, axis=2)
    by_class = ops.transpose(votes, (0, 1, 3, 2))
    _, strongest = ops.top_k(by_class, 1)  # LiteRT lacks an op of Keras's argmax
    chosen = ops.one_hot(strongest[..., 0], votes.shape[2])
    azimuth, elevation = to_angles(ops.matmul(chosen, directions), ops)
    source_azimuth, source_elevation = to_angles(directions, ops)
    frames = {
        "activity": activity,
        "azimuth": azimuth,
        "elevation": elevation,
        "presence": presence,
        "source_azimuth": source_azimuth,
        "source_elevation": source_elevation,
        "scores": scores,
    }
    if metres is None:
        return frames
    strongest_metres = ops.matmul(chosen, ops.expand_dims(metres, -1))[..., 0]
    return frames | {"distance": strongest_metres, "source_distance": metres}


def read_maps(maps: Mapping[str, Tensor], reach: Reach) -> Outputs:
    """A locator's sources, which all have its one class. A stream has only the live maps."""
    presence, directions = sphere.pick_sources(best_maps(maps), reach)
    scores = ops.expand_dims(0 * presence + 1, -1)
    return source_frames(presence * maps["heard"], directions, scores)


def read_names(config: Config, outputs: Sequence[Outputs], localises: Sequence[bool]) -> Outputs:
    """The sources of the first namer that localises, with the mean of what each namer calls them.
    A source's scores add up to less than 1 as far as it is of no class."""
    lead = outputs[list(localises).index(True)]
    chances = []
    for output in outputs:
        own = class_probabilities(output["names"]) * ops.expand_dims(output["heard"], -1)
        if output is not lead:
            cosines = ops.matmul(lead["bearing"], ops.swapaxes(output["bearing"], 2, 3))
            same = _is_same(cosines)
            own = ops.matmul(same / ops.maximum(ops.sum(same, axis=-1, keepdims=True), 1), own)
        chances.append(own)
    mean = sum(chances) / len(chances)
    presence = ops.maximum(lead["found"] * lead["heard"], ops.sum(mean, axis=-1))
    scores = mean / (ops.expand_dims(presence, -1) + 1e-12)
    metres = ops.exp(lead["log_distance"]) if "log_distance" in lead else None
    return source_frames(presence, lead["direction"], scores, metres)


def read_tracks(config: Config, outputs: Sequence[Outputs], localises: Sequence[bool]) -> Outputs:
    """Each track of each class is a source. Those that agree take their mean direction, and the
    tracker makes one event of them."""
    (output,) = outputs
    batch, (classes, tracks) = ops.shape(output["vectors"])[0], output["vectors"].shape[2:4]
    vectors = ops.reshape(output["vectors"], (-1, tracks, 3))
    lengths, units = ops.sqrt(ops.sum(vectors * vectors, axis=-1) + 1e-12), sphere.unit(vectors)
    weights = _is_same(ops.matmul(units, ops.swapaxes(units, 1, 2))) * lengths[:, None] + 1e-12
    weights /= ops.sum(weights, axis=-1, keepdims=True)
    shape = batch, -1, classes * tracks
    presence = ops.reshape(ops.minimum(lengths, 1), shape) * output["heard"]
    directions = ops.reshape(ops.matmul(weights, units), (*shape, 3))
    scores = ops.expand_dims(0 * presence, -1) + np.eye(classes, dtype="float32").repeat(tracks, 0)
    metres = None
    if "distances" in output:
        metres = ops.matmul(weights, ops.reshape(output["distances"], (-1, tracks, 1)))
        metres = ops.maximum(ops.reshape(metres, shape), 0.01)
    return source_frames(presence, directions, scores, metres)


def _is_same(cosines: Tensor) -> Tensor:
    return ops.cast(cosines > float(np.cos(np.radians(_SAME_DEGREES))), cosines.dtype)
