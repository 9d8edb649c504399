"""The kinds of feature, a row for each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from seld_tf.geometry import FORMATS, Format

Part = Literal["logmel", "gcc", "active", "reactive", "spectrum", "soundfield"]
# `maps` are standardised, and stacked like an image's planes. A `field` is linear in power, so
# scenes add up in it. Each family has its own networks and its own augmenter.
Family = Literal["maps", "field"]

_IN_TIME_AND_BANDS = frozenset({"time_stretch", "splice", "mask_bands"})
_OF_MAPS = _IN_TIME_AND_BANDS | {"rotate", "mask_time"}
_OF_MEL_LEVELS = frozenset({"mel_warp", "mel_shift_bands", "equaliser_db"})
_OF_A_FIELD = frozenset(
    {"scene_mix", "other_sounds", "noise", "noise_alone", "band_limit", "silence"}
)


@dataclass(frozen=True)
class FeatureKind:
    """
    Attributes:
        layers: For each format that it can come from, the name of its layer in `seld_tf.features`.
        channels: How many it has, given the number of microphones.
        first_channel: Where those start among the layer's.
        augments: The fields of `augment` that change it.
        alone: Whether it must be a config's only part.
    """

    layers: Mapping[Format, str]
    channels: Callable[[int], int]
    augments: frozenset[str] = _OF_MAPS
    family: Family = "maps"
    first_channel: int = 0
    alone: bool = False


# In the order in which a network sees them.
FEATURE_KINDS: dict[Part, FeatureKind] = {
    "logmel": FeatureKind(
        dict.fromkeys(FORMATS, "LogMel"),
        channels=lambda microphones: microphones,
        augments=_OF_MAPS | _OF_MEL_LEVELS | {"gain_db"},
    ),
    "gcc": FeatureKind(
        dict.fromkeys(FORMATS, "GccPhat"),
        channels=lambda microphones: microphones * (microphones - 1) // 2,
    ),
    "active": FeatureKind({"foa": "Intensity"}, channels=lambda _: 3),
    "reactive": FeatureKind({"foa": "Intensity"}, channels=lambda _: 3, first_channel=3),
    "spectrum": FeatureKind(
        dict.fromkeys(FORMATS, "MagnitudePhase"),
        channels=lambda microphones: 2 * microphones,
        alone=True,
    ),
    "soundfield": FeatureKind(
        {"foa": "SoundField", "mic": "ArrayField"},
        channels=lambda _: 5,
        augments=_IN_TIME_AND_BANDS | _OF_MEL_LEVELS | _OF_A_FIELD,
        family="field",
        alone=True,
    ),
}
