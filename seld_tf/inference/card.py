"""Everything but the weights that is needed to use a model. Runs and exports all carry it."""

from dataclasses import asdict, dataclass
from functools import cached_property

from seld_tf import storage
from seld_tf.audio import Layout
from seld_tf.geometry import Format
from seld_tf.geometry.arrays import Array
from seld_tf.inference.chunker import Windowing
from seld_tf.inference.decoder import Thresholds
from seld_tf.storage import Json

CARD_FILE = "seld_tf.json"
OUTPUTS = ("activity", "azimuth", "elevation")


@dataclass(frozen=True)
class Card:
    """
    Attributes:
        fingerprint: Identifies the weights; a run and its exports share it.
        formats: The audio's formats, in order. Each has four channels, unless there is an `array`.
        streams: Whether the model is causal, so that its TFLite file can run live.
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

    @cached_property
    def array(self) -> Array | None:
        """The microphones that the model is for, unless they are FOA or TAU's."""
        tree = self.configs[0]["features"].get("array")
        return tree and Array(tuple(map(tuple, tree["microphones"])), tree["sphere"])

    @property
    def ambiguous(self) -> str:
        """What those microphones cannot tell, such as `up-down`."""
        return self.array.ambiguity if self.array else ""

    @property
    def layout(self) -> Layout:
        return Layout.of(self.formats, self.sample_rate, self.array)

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
    def from_json(cls, content: Json, where: object) -> "Card":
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
            )
