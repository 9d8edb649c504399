"""Starts a network from the weights of an earlier run, perhaps with other classes."""

from dataclasses import dataclass

import numpy as np

from seld_tf import storage
from seld_tf.config import Config, parse_config
from seld_tf.errors import SeldError
from seld_tf.models import Member
from seld_tf.storage import Json, paths
from seld_tf.storage.paths import PathLike
from seld_tf.training import cards, checkpoint, runs


@dataclass(frozen=True)
class Origin:
    """A finished run, or the last checkpoint of an unfinished one."""

    folder: PathLike
    config: Config
    classes: tuple[str, ...]
    trained_on: Json
    weights: dict[str, np.ndarray]

    @classmethod
    def open(cls, folder: PathLike) -> "Origin":
        saved = paths.place(folder) / storage.UNFINISHED / checkpoint.FILE
        if saved.is_file():
            state, arrays = checkpoint.load(saved)
            if about := state.get("about"):
                config = parse_config(about["config"], folder)
                weights = dict(zip(about["names"], arrays["network"], strict=True))
                return cls(folder, config, tuple(about["classes"]), about["trained_on"], weights)
        run = runs.load(folder)
        if len(run.members) > 1:
            raise SeldError(f"{folder}: expected one run to start from, found an ensemble")
        weights = {key: value.numpy() for key, value in runs.named_weights(run.members[0]).items()}
        return cls(folder, run.members[0].config, run.card.classes, run.card.trained_on, weights)

    @property
    def fingerprint(self) -> str:
        return cards.fingerprint(list(self.weights.values()))

    def start(self, member: Member, classes: tuple[str, ...]) -> None:
        """Copies the weights. With other classes, the heads start afresh."""
        any_array = self.config.model.any_array
        ours, theirs = (
            config.features.model_dump(exclude={"array", "parts"} if any_array else {"array"})
            for config in (member.config, self.config)
        )
        if difference := storage.first_difference(ours, theirs):
            key, expected, found = difference
            raise SeldError(f"{self.folder}: expected features.{key} = {expected}, found {found}")
        for key, variable in runs.named_weights(member).items():
            block = key.partition("/")[0]
            if block.endswith("_head") and classes != self.classes and not any_array:
                continue
            if key not in self.weights and block == "standardize":
                continue  # a checkpoint leaves it to the records
            if key not in self.weights or self.weights[key].shape != variable.shape:
                raise SeldError(
                    f"{self.folder}: expected the config's model, found another {block}"
                )
            variable.assign(self.weights[key])
