"""What a system is: a frozen, validated `Config`, read from a preset or a YAML file."""

from seld_tf.config.arrays import device_names, load_array
from seld_tf.config.features import Features
from seld_tf.config.files import (
    DEFAULT_PRESET,
    TAUGHT_PRESET,
    load_config,
    parse_config,
    parse_features,
    preset_names,
)
from seld_tf.config.networks import Accdoa, Baseline, Compact, Crnn, Locator, Namer, Temporal
from seld_tf.config.schema import Augment, Config, Decay, Decoding, Mixup, Stage

__all__ = [
    "DEFAULT_PRESET",
    "TAUGHT_PRESET",
    "Accdoa",
    "Augment",
    "Baseline",
    "Compact",
    "Config",
    "Crnn",
    "Decay",
    "Decoding",
    "Features",
    "Locator",
    "Mixup",
    "Namer",
    "Stage",
    "Temporal",
    "device_names",
    "load_array",
    "load_config",
    "parse_config",
    "parse_features",
    "preset_names",
]
