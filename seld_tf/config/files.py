"""Reads presets and YAML files: inheritance through `base`, and overrides."""

import os
from collections.abc import Iterable
from pathlib import Path

from seld_tf.config.effects import Key, idle_settings
from seld_tf.config.features import Features
from seld_tf.config.overrides import assign, expand, leaves, merge, parse_override
from seld_tf.config.reading import presets_folder, read_tree, validate
from seld_tf.config.schema import Config
from seld_tf.errors import SeldError, suggest
from seld_tf.storage import MANIFEST, Json
from seld_tf.storage.paths import PathLike

DEFAULT_PRESET = "compact_foa"
TAUGHT_PRESET = "yamnet"  # which is a `TaggerConfig`
_MOST_BASES = 32


def preset_names() -> list[str]:
    return sorted(path.stem for path in presets_folder().glob("*.yaml"))


def load_config(
    source: PathLike = DEFAULT_PRESET, overrides: Iterable[str] = (), strict: bool = True
) -> Config:
    """Loads a preset by name, or a YAML file. `parse_config` describes the other arguments."""
    path = _find(str(source), Path())
    # In a preset or in a run's config.yaml, the user chose nothing.
    own = path.parent != presets_folder() and not path.with_name(MANIFEST).is_file()
    chosen = leaves(read_tree(path)) if own else ()
    return parse_config(
        {"name": path.stem, **read_with_bases(path)}, source, overrides, strict, chosen
    )


def parse_config(
    tree: Json,
    where: object,
    overrides: Iterable[str] = (),
    strict: bool = True,
    chosen: Iterable[Key] = (),
) -> Config:
    """A setting that has no effect is refused if the user chose it, and else gets its default.

    Args:
        overrides: `key=value` texts. The key is dotted, and `*` in it matches existing names, as in
            `stages.*.rate`. The value is YAML; `null` removes a stage or restores a default.
        strict: Whether an override that has no effect is a mistake.
        chosen: The keys of the tree that the user wrote.
    """
    written, choices = tree, []  # each choice must have an effect at one of its keys
    for override in overrides:
        pattern, value = parse_override(override)
        keys = list(expand(tree, pattern))
        if strict and not keys:
            raise SeldError(f"--set {override}: the key matches nothing in {where}")
        for key in keys:
            tree = assign(tree, key, value)
        if strict:
            choices += [[key + tail for key in keys] for tail in leaves(value)]
    idle = idle_settings(validate(Config, tree, where))
    if suspects := [key for key in chosen if key in idle]:
        # A setting that an override has merely put out of use is no mistake.
        idle_as_written = idle_settings(validate(Config, written, where))
        choices += [[key] for key in suspects if key in idle_as_written]
    for keys in choices:
        if all(key in idle for key in keys):
            raise SeldError(
                f"{where}: {'.'.join(keys[0])} has no effect {idle[keys[0]]}; remove it"
            )
    for key in idle:
        if key[0] != "features":  # which stay as they are, so that records can be shared
            tree = assign(tree, key, None)
    return validate(Config, tree, where)


def parse_features(tree: Json, where: object) -> Features:
    return validate(Features, tree, where)


def _find(name: str, beside: Path) -> Path:
    if name.lower() in preset_names():
        return presets_folder() / f"{name.lower()}.yaml"
    if os.path.isfile(beside / name):  # noqa: PTH113  (Path raises on a name that is too long)
        return beside / name
    if name.lower() == TAUGHT_PRESET:
        raise SeldError(
            f"{name}: expected a preset that trains on records; this one listens to the audio "
            f"itself: seld-tf train --config {TAUGHT_PRESET} --data DATA --out RUN"
        )
    known = [*preset_names(), TAUGHT_PRESET]
    raise SeldError(f"{name}: found no such preset or file; {suggest(name, known)}")


def read_with_bases(path: Path, children: tuple[Path, ...] = ()) -> Json:
    if path.resolve() in children or len(children) > _MOST_BASES:
        raise SeldError(f"{path}: its chain of `base` files leads back to itself")
    tree = read_tree(path)
    base = tree.pop("base", None)
    inherited = (
        read_with_bases(_find(str(base), path.parent), (*children, path.resolve())) if base else {}
    )
    inherited.pop("name", None)
    return merge(inherited, tree)
