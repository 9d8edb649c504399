"""What turns YAMNet's hearing of a beam into each class's score. The scores add up to at most 1."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from seld_tf.inference.tagging.audioset import evidence, preferences
from seld_tf.inference.tagging.yamnet import Heard

_RIVAL_WEIGHT, _FAINT = 0.04, 0.002


class BestName(NamedTuple):
    """The one name that is preferred most, with YAMNet's chance of it."""

    preferences: np.ndarray

    def scores(self, heard: Heard, xp: Any = np) -> Any:
        ranks = heard.chances * self.preferences
        return heard.chances * xp.astype(ranks >= xp.max(ranks, axis=1, keepdims=True), "float32")


class Groups(NamedTuple):
    """Classes that are lists of names. They share their score with the likeliest unlisted name,
    which counts for little, as YAMNet also hears water in rain and a vehicle in a helicopter.

    Attributes:
        members: `(classes, names)`: the `evidence` of each class's names, and 0 for the others.
        rivals: The preference for each name that is in no class.
    """

    members: np.ndarray
    rivals: np.ndarray

    @classmethod
    def of(cls, groups: Mapping[str, Sequence[str]], names: Sequence[str]) -> Groups:
        listed = np.array([np.isin(names, own) for own in groups.values()])
        return cls(listed * evidence(names), preferences(names) * ~listed.any(axis=0))

    def scores(self, heard: Heard, xp: Any = np) -> Any:
        own = xp.max(heard.chances[:, None] * self.members, axis=2)
        rival = xp.max(heard.chances * self.rivals, axis=1, keepdims=True)
        return own / (xp.sum(own, axis=1, keepdims=True) + _RIVAL_WEIGHT * rival + _FAINT)


class Taught(NamedTuple):
    """A last layer that was fitted to a user's sounds, and what AudioSet's names say against it.

    A class loses as much of its score as YAMNet is sure of a name that is foreign to it, unless
    YAMNet also hears a typical one. So a sound that it was never shown stays unnamed.

    Attributes:
        kernel, bias: Give each class's logit, against 0 for no class.
        foreign, typical: `(classes, names)`: how much each name's chance counts as that.
    """

    kernel: np.ndarray
    bias: np.ndarray
    foreign: np.ndarray
    typical: np.ndarray

    def scores(self, heard: Heard, xp: Any = np) -> Any:
        objection, support = (
            xp.minimum(xp.max(heard.chances[:, None] * weights, axis=2), 1)
            for weights in (self.foreign, self.typical)
        )
        chances = class_chances(heard.features @ self.kernel + self.bias, xp)
        return chances * (1 - objection * (1 - support))


def class_chances(logits: Any, xp: Any = np) -> Any:
    """A softmax in which no class has a logit of 0."""
    top = xp.maximum(xp.max(logits, axis=1, keepdims=True), 0)
    odds = xp.exp(logits - top)
    return odds / (xp.sum(odds, axis=1, keepdims=True) + xp.exp(-top))


Head = BestName | Groups | Taught
HEADS: dict[str, type[Head]] = {"best_name": BestName, "groups": Groups, "taught": Taught}
