"""Everything but the weights that is needed to use a model. Runs and exports all carry it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from seld_tf import storage
from seld_tf.audio import Layout
from seld_tf.errors import SeldError
from seld_tf.geometry import Format, arrays_of
from seld_tf.geometry.arrays import Array
from seld_tf.inference.chunker import Windowing
from seld_tf.inference.decoder import Thresholds
from seld_tf.storage import Json

if TYPE_CHECKING:  # an export runs without the readers of configs
    from seld_tf.config import Config, Decoding
    from seld_tf.config.taggers import TaggerDecoding

CARD_FILE = "seld_tf.json"


@dataclass(frozen=True)
class Card:
    """
    Attributes:
        fingerprint: Identifies the weights; a run and its exports share it.
        formats: The audio's formats, in order.
        streams: Whether the model is causal, so that its TFLite file can run live.
        stream_delay: By how many frames its live results then lag.
        trained_on: The dataset's name, terms and `metric`, the fold, and the splits that training
            used. `labels` has the fingerprint of each split that it `trained` or `validated` on,
            and `recordings` the `fingerprints` of each such recording.
        configs: The effective config of each network.
    """

    name: str
    fingerprint: str
    classes: tuple[str, ...]
    formats: tuple[Format, ...]
    sample_rate: int
    windowing: Windowing
    thresholds: Thresholds
    streams: bool
    trained_on: Json
    configs: tuple[Json, ...]
    stream_delay: int = 0

    @property
    def kind(self) -> str:
        """That of its first network, such as `locator`, `namer` or `tagger`."""
        return self.configs[0]["model"]["kind"]

    @property
    def names_sources(self) -> bool:
        """A locator does not: its one class stands for any sound."""
        return self.kind != "locator"

    @property
    def finds_others(self) -> bool:
        """Whether it also finds the sources that are of none of its classes."""
        return self.thresholds.follow_other

    @property
    def gives_distance(self) -> bool:
        return all(config["model"].get("distance", False) for config in self.configs)

    @cached_property
    def array(self) -> Array | None:
        """The microphones that the model is for, unless they are plain FOA or TAU's."""
        trees = [config["features"].get("array") for config in self.configs]
        return next((Array.from_json(tree) for tree in trees if tree), None)

    @property
    def ambiguous(self) -> str:
        """What those microphones cannot tell, such as `up-down`."""
        return self.array.ambiguity if self.array else ""

    @property
    def layout(self) -> Layout:
        return Layout(tuple(arrays_of(self.formats, self.array).values()), self.sample_rate)

    def heard_by(self, array: Array) -> Card:
        """A locator's card, for these microphones."""
        config = self.configs[0]
        parts = dict.fromkeys(config["features"]["parts"], array.format)
        features = config["features"] | {"parts": parts, "array": array.to_json()}
        return replace(self, formats=(array.format,), configs=(config | {"features": features},))

    def with_threshold(self, threshold: float | None) -> Card:
        """The card with this threshold for an event. Its release keeps in proportion."""
        if threshold is None:
            return self
        if not 0 < threshold < 1:
            raise SeldError(f"expected a threshold between 0 and 1, found {threshold}")
        old = self.thresholds
        release = old.release if old.presence else threshold * old.release / old.start
        return replace(self, thresholds=replace(old, start=threshold, release=release))

    def with_others(self, wanted: bool) -> Card:
        """The card of a model that reports the sounds of no class too, as `other`."""
        if not wanted:
            return self
        if not self.finds_others:
            raise SeldError(
                "--report_other: expected a model that names the locator's sources, such as a new "
                f"compact_foa; found {self.name}, which finds nothing else"
            )
        return replace(self, thresholds=replace(self.thresholds, report_other=True))

    def check_array(self, arrays: Iterable[Array], where: object, remedy: str = "") -> None:
        """Refuses microphones that hear otherwise than the model's."""
        for array in arrays:
            if not any(array.hears_like(own) for own in self.layout.arrays):
                own = self.layout.arrays[0].title
                problem = f"expected the model's microphones ({own}), found another array"
                raise SeldError(f"{where}: {problem}{remedy}")

    def layout_for(self, array: Array | None) -> Layout:
        """For a device whose microphones are the model's, though its files may differ."""
        if array is None:
            return self.layout
        self.check_array([array], f"--array ({array.title})", "; a trained model needs no --array")
        arrays = [array if own.format == array.format else own for own in self.layout.arrays]
        return Layout(tuple(arrays), self.sample_rate)

    @property
    def channels(self) -> int:
        return self.layout.channels

    @property
    def year(self) -> int:
        """That of the training data's metric and frame format."""
        return self.trained_on.get("metric", 2019)

    @property
    def hop_seconds(self) -> float:
        return self.windowing.hop / self.sample_rate

    def to_json(self) -> Json:
        return storage.stamp("model", asdict(self))

    @classmethod
    def from_json(cls, content: Json, where: object) -> Card:
        with storage.reading(where):
            storage.check_stamp(content, "model", where)
            return cls(
                name=content["name"],
                fingerprint=content["fingerprint"],
                classes=tuple(content["classes"]),
                formats=tuple(content["formats"]),
                sample_rate=content["sample_rate"],
                windowing=Windowing(**content["windowing"]),
                thresholds=Thresholds(**content["thresholds"]),
                streams=content["streams"],
                trained_on=content["trained_on"],
                configs=tuple(content["configs"]),
                stream_delay=content.get("stream_delay", content["windowing"]["delay"]),
            )


def thresholds(config: Config) -> Thresholds:
    decode = config.decode
    limits = _in_frames(decode, config.features.hop_seconds * config.model.step)
    release = min(decode.release or 1, decode.threshold)
    return replace(limits, release=release, follow_other=config.model.head == "sources")


def tagger_thresholds(decode: TaggerDecoding, hop_seconds: float) -> Thresholds:
    return replace(
        _in_frames(decode, hop_seconds),
        release=min(decode.release or 1, decode.presence),
        presence=decode.presence,
        no_class_share=decode.no_class_share,
        follow_other=True,
    )


def _in_frames(decode: Decoding, hop_seconds: float) -> Thresholds:
    def frames(seconds: float) -> int:
        return round(seconds / hop_seconds)

    return Thresholds(
        decode.threshold,
        decode.threshold,
        frames(decode.gap_seconds),
        frames(decode.shortest_seconds),
        decode.merge_degrees,
        frames(decode.settle_seconds),
        decode.jump_degrees,
        frames(decode.follow_seconds),
        frames(decode.smooth_seconds),
    )
