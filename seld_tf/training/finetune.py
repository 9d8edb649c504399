"""Starts a network from the weights of an earlier run, and keeps the classes that it knew."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from seld_tf import storage
from seld_tf.config import Config, parse_config
from seld_tf.console import note
from seld_tf.errors import SeldError
from seld_tf.events import name_key
from seld_tf.models import Member
from seld_tf.models.namer import NAMES
from seld_tf.records import Records
from seld_tf.reports import tables
from seld_tf.storage import Json, paths
from seld_tf.storage.paths import PathLike
from seld_tf.training import cards, checkpoint, runs
from seld_tf.training.replay import Replay

_SCORED_RECORDINGS = 20


@dataclass(frozen=True)
class Origin:
    """A finished run, or the last checkpoint of an unfinished one.

    Attributes:
        replace_classes: Whether the new data's classes take the place of its own.
    """

    folder: PathLike
    config: Config
    classes: tuple[str, ...]
    trained_on: Json
    weights: dict[str, np.ndarray]
    replace_classes: bool = False

    @classmethod
    def open(cls, folder: PathLike) -> Origin:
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

    def adapt(self, source: Records, splits: Collection[int]) -> tuple[Records, list[str]]:
        """The records with the run's classes and then their new ones, and those of the run's that
        these splits lack."""
        if self.replace_classes or self.config.model.any_array:
            return source, []
        known = set(map(name_key, self.classes))
        new = [name for name in source.classes if name_key(name) not in known]
        source = source.with_classes([*self.classes, *new])
        lacking = [name for name in source.unlabelled_classes(splits) if name in self.classes]
        if lacking and self.config.model.head != "sources":
            raise SeldError(
                f"{source.folder}: expected events of every class of {self.folder}, or it would "
                f"forget them; found none of {', '.join(lacking):.200}. Add some, or give "
                "--replace_classes"
            )
        return source, lacking

    def start(self, member: Member, classes: Sequence[str], lacking: Collection[str] = ()) -> None:
        """Copies the weights. With other classes, a namer's new ones start afresh, as do all those
        of other models.

        Args:
            lacking: The classes that the namer must keep, though its data has none of them.
        """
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
            if block == NAMES and key in self.weights:
                variable.assign(self._by_name(self.weights[key], variable.numpy(), classes))
                continue
            by_class = self.config.model.head not in ("map", "sources")
            if block.endswith("_head") and by_class and tuple(classes) != self.classes:
                continue
            if block.startswith("distance") and key not in self.weights:
                continue
            if key not in self.weights and block == "standardize":
                continue  # a checkpoint leaves it to the records
            if key not in self.weights or self.weights[key].shape != variable.shape:
                raise SeldError(
                    f"{self.folder}: expected the config's model, found another {block}"
                )
            variable.assign(self.weights[key])
        if lacking:
            member.network.get_layer(NAMES).rehearsed = np.isin(classes, list(lacking))

    def _by_name(self, stored: np.ndarray, fresh: np.ndarray, classes: Sequence[str]) -> np.ndarray:
        """Weights whose last axis is the classes: the stored ones, where there are any."""
        places = {name_key(name): index for index, name in enumerate(self.classes)}
        for index, name in enumerate(map(name_key, classes)):
            if name in places:
                fresh[..., index] = stored[..., places[name]]
        return fresh


class BeforeAndAfter:
    """Scores a network as its fine-tuning begins, and again when it is over, on a few recordings
    that it is not trained on. Data without any gives no scores."""

    def __init__(self, member: Member, source: Records, splits: Sequence[int | None]) -> None:
        self._replay, self._split = Replay([member], source), None
        for split in splits:
            if split is not None and (shards := source.labelled_shards(split)):
                self._split, self._shards = split, shards[:_SCORED_RECORDINGS]
                self._before = self._replay.scores(self._shards)
                break

    def report(self) -> None:
        if self._split is not None:
            scores = {"before": self._before, "after": self._replay.scores(self._shards)}
            title = f"Split {self._split}, {len(self._shards)} recordings"
            note(tables.markdown(tables.score_rows(scores, title)).rstrip())
