"""Finds the settings that have no effect, given the rest of a config."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from seld_tf.config.features import Features
from seld_tf.config.networks import Crnn, Temporal
from seld_tf.config.schema import Config, Stage

Key = tuple[str, ...]
# A section, some of its fields, and why they do nothing.
_Finding = tuple[Key, tuple[str, ...], str]


def idle_settings(config: Config) -> dict[Key, str]:
    """Each field that differs from its default and yet changes nothing, with the reason."""
    idle = {}
    for path, names, reason in _findings(config):
        section: Any = reduce(_child, path, config)
        for name in names:
            if getattr(section, name) != type(section).model_fields[name].default:
                idle[*path, name] = reason
    return idle


def _child(section: Any, name: str) -> Any:
    return section[name] if isinstance(section, dict) else getattr(section, name)


def _findings(config: Config) -> Iterator[_Finding]:
    yield from _in_features(config.features)
    if isinstance(config.model, Crnn):
        yield from _in_temporal(("model", "sed"), config.model.sed)
        yield from _in_temporal(("model", "doa"), config.model.doa)
        if config.model.shared:
            yield ("model", "doa"), tuple(Temporal.model_fields), "in a shared network"
    else:
        yield ("train",), ("mixed_precision",), "on this kind of model"
    for name, stage in config.stages.items():
        yield from _in_stage(("stages", name), stage)
    if config.causal:
        margins = "margin_before_seconds", "margin_after_seconds"
        yield ("inference",), margins, "on a causal model, which works out its own margins"
    if not config.decode.merge_degrees:
        yield ("decode",), ("settle_seconds",), "without merge_degrees"


def _in_features(features: Features) -> Iterator[_Finding]:
    path = ("features",)
    if "gcc" not in features.parts:
        yield path, ("gcc_window_seconds",), "without gcc features"
    if not {"active", "reactive"} & set(features.parts):
        yield path, ("unit_intensity",), "without intensity features"
    if "spectrum" in features.parts:
        yield path, ("mel_bands", "mel_min_hz"), "on spectrum features"


def _in_temporal(path: Key, temporal: Temporal) -> Iterator[_Finding]:
    if temporal.kind == "trellis":
        yield path, ("layers",), "on a TrellisNet, whose depth is its dilations"
    else:
        yield path, ("dilations", "dropout"), "on a GRU"


def _in_stage(path: Key, stage: Stage) -> Iterator[_Finding]:
    if stage.steps:
        yield path, ("epochs",), "beside steps"
    if not stage.doa_weight:
        yield path, ("mask",), "without a doa_weight"
        if stage.mixup:
            yield (*path, "mixup"), ("mix",), "without a doa_weight"
    if stage.decay.kind != "steps":
        yield (*path, "decay"), ("every", "factor"), "unless the decay's kind is steps"
    if stage.decay.kind == "none":
        yield (*path, "decay"), ("start",), "without a kind of decay"
