"""Everything but the weights that is needed to use a model. Runs and exports all carry it."""

from dataclasses import asdict, dataclass

from seld_tf import storage
from seld_tf.geometry import CHANNELS, Format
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
        formats: The audio's formats, four channels each, in order.
        streams: Whether the model is causal, so that its TFLite file can run live.
        trained_on: The dataset's name and terms, the fold, the splits that training used, and
            under `labels` the fingerprint of each split that it `trained` or `validated` on.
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

    @property
    def channels(self) -> int:
        return CHANNELS * len(self.formats)

    @property
    def hop_seconds(self) -> float:
        return self.windowing.hop / self.sample_rate

    def to_json(self) -> Json:
        return storage.stamp("model", asdict(self))

    @classmethod
    def from_json(cls, content: Json, where: object) -> "Card":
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
