"""Reads presets and YAML files: inheritance through `base`, overrides, one-line errors."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from seld_tf.config.effects import Key, idle_settings
from seld_tf.config.overrides import assign, expand, leaves, merge
from seld_tf.config.schema import Config, Features, Section
from seld_tf.errors import SeldError, suggest
from seld_tf.geometry.arrays import Array
from seld_tf.storage import MANIFEST, Json
from seld_tf.storage.paths import PathLike

DEFAULT_PRESET = "compact_foa"
_MAX_BYTES = 100_000
_MAX_ALIASES = 12  # each can double the size of the tree
_MAX_DEPTH = 32
_OTHER_KEYS = {"base", "microphones", "sphere"}
_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")

_Kind = TypeVar("_Kind", bound=Section)


def _presets() -> Path:
    return Path(str(files("seld_tf.presets")))


def preset_names() -> list[str]:
    return sorted(path.stem for path in _presets().glob("*.yaml"))


def load_config(
    source: PathLike = DEFAULT_PRESET, overrides: Iterable[str] = (), strict: bool = True
) -> Config:
    """Loads a preset by name, or a YAML file. `parse_config` describes the other arguments."""
    path = _find(str(source), Path())
    # In a preset or in a run's config.yaml, the user chose nothing.
    own = path.parent != _presets() and not path.with_name(MANIFEST).is_file()
    chosen = leaves(_read_tree(path)) if own else ()
    return parse_config({"name": path.stem, **_read(path, ())}, source, overrides, strict, chosen)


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
    choices = [[key] for key in chosen]  # each must have an effect at one of its keys
    for override in overrides:
        pattern, equals, text = override.partition("=")
        if not equals:
            raise SeldError(f"--set {override}: expected key=value")
        value = _yaml(text, f"--set {override}")
        keys = list(expand(tree, tuple(pattern.strip().split("."))))
        if strict and not keys:
            raise SeldError(f"--set {override}: the key matches nothing in {where}")
        for key in keys:
            tree = assign(tree, key, value)
        if strict:
            choices += [[key + tail for key in keys] for tail in leaves(value)]
    idle = idle_settings(_validate(Config, tree, where))
    for keys in choices:
        if all(key in idle for key in keys):
            raise SeldError(
                f"{where}: {'.'.join(keys[0])} has no effect {idle[keys[0]]}; remove it"
            )
    for key in idle:
        if key[0] != "features":  # which stay as they are, so that records can be shared
            tree = assign(tree, key, None)
    return _validate(Config, tree, where)


def load_array(path: PathLike) -> Array:
    """Reads a YAML file of `microphones` and, optionally, `sphere`."""
    tree = {str(key).lower(): value for key, value in _read_tree(Path(path)).items()}
    array = parse_features({"parts": {"soundfield": "mic"}, "array": tree}, path).array
    assert array
    return array


def parse_features(tree: Json, where: object) -> Features:
    return _validate(Features, tree, where)


def _validate(section: type[_Kind], tree: Json, where: object) -> _Kind:
    try:
        return section.model_validate(tree)
    except ValidationError as error:
        problems = error.errors()
    problem = next((p for p in problems if p["type"] in _UNKNOWN), problems[0])
    keys = [str(key) for key in problem["loc"] if key != "[key]"]
    if keys[:1] == ["model"]:
        del keys[1:2]  # pydantic lists the model's kind as if it were a key
    if problem["type"] in _UNKNOWN:
        message = f"unknown key; {suggest(keys[-1], _known_keys(Section) | _OTHER_KEYS)}"
        message = message if "did you mean" in message else "unknown key; see docs/configs.md"
    elif problem["type"] in ("value_error", "missing"):
        message = problem["msg"].removeprefix("Value error, ")
    else:
        message = f"{problem['msg']}, found {problem['input']!r:.60}"
    raise SeldError(": ".join(filter(None, [str(where), ".".join(keys), message])))


def _known_keys(section: type[Section]) -> set[str]:
    return set(section.model_fields).union(*map(_known_keys, section.__subclasses__()))


def _find(name: str, beside: Path) -> Path:
    if name.lower() in preset_names():
        return _presets() / f"{name.lower()}.yaml"
    if os.path.isfile(beside / name):  # noqa: PTH113  (Path raises on a name that is too long)
        return beside / name
    raise SeldError(f"{name}: found no such preset or file; {suggest(name, preset_names())}")


def _yaml(text: str | bytes, where: object) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = Counter(key.value for key, _ in node.value)
            if repeated := [key for key, count in keys.items() if count > 1]:
                raise SeldError(f"{where}: expected {repeated[0]} once, found it twice")
            return super().construct_mapping(node, deep)

    try:
        depth = aliases = 0
        for event in yaml.parse(text, Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > _MAX_DEPTH or aliases > _MAX_ALIASES:
                raise yaml.YAMLError(f"over {_MAX_DEPTH} levels or {_MAX_ALIASES} aliases")
        # The round trip refuses a tree that holds itself, and what is neither a number nor text.
        return json.loads(json.dumps(yaml.load(text, Loader)))
    except SeldError:
        raise
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, KeyError, IndexError) as error:
        raise SeldError(f"{where}: expected YAML: {' '.join(str(error).split())}") from None


def _read_tree(path: Path) -> Json:
    if (size := path.stat().st_size) > _MAX_BYTES:
        raise SeldError(f"{path}: expected YAML of at most {_MAX_BYTES} bytes, found {size}")
    tree = _yaml(path.read_bytes(), path)
    if not isinstance(tree, dict):
        raise SeldError(f"{path}: expected `key: value` lines, found {tree!r:.40}")
    return tree


def _read(path: Path, children: tuple[Path, ...]) -> Json:
    if path.resolve() in children or len(children) > _MAX_DEPTH:
        raise SeldError(f"{path}: its chain of `base` files leads back to itself")
    tree = _read_tree(path)
    base = tree.pop("base", None)
    inherited = _read(_find(str(base), path.parent), (*children, path.resolve())) if base else {}
    inherited.pop("name", None)
    return merge(inherited, tree)
