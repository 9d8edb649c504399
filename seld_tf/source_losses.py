"""The losses of networks that give several sources of one class.

Their targets list the sources of each frame, in no order. Each is `(batch, frames, sources)`:

- `present`: 1 or 0;
- `label`: the class's number;
- `direction`: a unit vector, in a fourth axis;
- `distance`: in metres, or 0 if it is not known.

These are matched to what the network gave, before a loss is taken.
"""

import itertools
import math
from collections.abc import Mapping

import keras
import numpy as np
from keras import ops

from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor
from seld_tf.losses import crop

_MATCH_DEGREES = 28
_SMOOTHING = 0.05


def _with_no_class(logits: Tensor) -> Tensor:
    return ops.concatenate([logits, 0 * logits[..., :1]], axis=-1)


def class_probabilities(logits: Tensor) -> Tensor:
    """From a namer's logits. What they leave of 1 is the chance of no class."""
    return ops.softmax(_with_no_class(logits))[..., :-1]


def naming_error(truth: Tensor, logits: Tensor) -> Tensor:
    """The cross-entropy of each source, whose `truth` is all zeros if it is of no class. A class
    shares a little with the others, or a network with few clips would be sure of everything."""
    known = ops.sum(truth, axis=-1, keepdims=True)
    truth = (1 - _SMOOTHING) * truth + _SMOOTHING * known / truth.shape[-1]
    logs = ops.log_softmax(_with_no_class(logits))
    return -ops.sum(ops.concatenate([truth, 1 - known], axis=-1) * logs, axis=-1)


@register
class NamingLoss(keras.losses.Loss):
    """The mean `naming_error`."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return ops.mean(naming_error(y_true, y_pred))


@register
class DistanceLoss(keras.losses.Loss):
    """The mean relative error of distances that are given as logs. A target of 0 metres counts as
    no error."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        ratio = ops.exp(y_pred) / ops.where(y_true > 0, y_true, 1.0)
        return ops.mean(ops.where(y_true > 0, ops.abs(ratio - 1), 0.0))


def match_sources(
    labelled: Mapping[str, Tensor], outputs: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """A namer's targets. Each labelled source goes to the nearest that the locator found, if one
    is near enough. The others that it found are of no class."""
    labelled = {name: crop(values, outputs["bearing"]) for name, values in labelled.items()}
    cosines = ops.matmul(outputs["bearing"], ops.swapaxes(labelled["direction"], 2, 3))
    nearest = ops.one_hot(ops.argmax(cosines, axis=2), cosines.shape[2], axis=2)
    near = ops.cast(cosines > math.cos(math.radians(_MATCH_DEGREES)), "float32")
    shares = nearest * near * ops.expand_dims(labelled["present"], 2)
    shares /= ops.maximum(ops.sum(shares, axis=-1, keepdims=True), 1)
    classes = ops.one_hot(labelled["label"], outputs["names"].shape[-1])
    distances = ops.max(ops.sign(shares) * ops.expand_dims(labelled["distance"], 2), axis=-1)
    return {"names": ops.matmul(shares, classes), "log_distance": distances}


def match_tracks(
    labelled: Mapping[str, Tensor], outputs: Mapping[str, Tensor], step: int
) -> dict[str, Tensor]:
    """Multi-ACCDOA's targets, by ADPIT (Shimada et al., 2022): a class's sources fill all its
    tracks, some twice if need be, in the way that has the least error.

    Args:
        outputs: `vectors` `(batch, steps, classes, tracks, 3)`, and perhaps `distances`.
        step: Frames of the labels in a step. The middle one counts.
    """
    vectors = outputs["vectors"]
    classes, tracks = vectors.shape[2:4]
    labelled = {name: crop(x[:, step // 2 :: step], vectors) for name, x in labelled.items()}
    own = ops.one_hot(labelled["label"], classes, axis=2) * labelled["present"][:, :, None]
    ranks = ops.one_hot(ops.cast(ops.cumsum(own, axis=-1), "int32") - 1, tracks, axis=3)
    ranks *= own[:, :, :, None]  # (batch, steps, classes, rank within the class, source)
    sources = {
        "vectors": ops.einsum("btcrs,btsx->btcrx", ranks, labelled["direction"]),
        "distances": ops.einsum("btcrs,bts->btcr", ranks, labelled["distance"])[..., None],
    }
    errors = sum(
        ops.sum(ops.square(outputs[name][..., None, :] - sources[name][:, :, :, None]), axis=-1)
        for name in sources
        if name in outputs
    )
    ways = list(itertools.product(range(tracks), repeat=tracks))
    allowed = [[set(way) == set(range(max(1, n))) for way in ways] for n in range(tracks + 1)]
    counts = ops.cast(ops.sum(ranks, axis=(3, 4)), "int32")
    choices = np.eye(tracks, dtype="float32")[ways]  # (way, track, rank)
    totals = ops.einsum("btckr,wkr->btcw", errors, choices)
    best = ops.argmin(ops.where(ops.take(np.array(allowed), counts, axis=0), totals, np.inf), -1)
    chosen = ops.take(choices, best, axis=0)
    return {name: ops.matmul(chosen, values) for name, values in sources.items()}
