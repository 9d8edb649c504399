"""What a system is: a frozen, validated `Config`, read from a preset or a YAML file."""

from seld_tf.config.files import (
    DEFAULT_PRESET,
    load_array,
    load_config,
    parse_config,
    parse_features,
    preset_names,
)
from seld_tf.config.schema import (
    Augment,
    Baseline,
    Compact,
    Config,
    Crnn,
    Decay,
    Decoding,
    Features,
    Mixup,
    Stage,
    Temporal,
)

__all__ = [
    "DEFAULT_PRESET",
    "Augment",
    "Baseline",
    "Compact",
    "Config",
    "Crnn",
    "Decay",
    "Decoding",
    "Features",
    "Mixup",
    "Stage",
    "Temporal",
    "load_array",
    "load_config",
    "parse_config",
    "parse_features",
    "preset_names",
]
