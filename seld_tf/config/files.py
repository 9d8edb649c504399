"""Reads presets and YAML files: inheritance through `base`, overrides, one-line errors."""

from collections.abc import Iterable
from fnmatch import filter as matching
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from seld_tf.config.schema import Config, Section
from seld_tf.errors import SeldError, suggest
from seld_tf.storage import Json, PathLike

DEFAULT_PRESET = "compact_foa"


def _presets() -> Path:
    return Path(str(files("seld_tf.presets")))


def preset_names() -> list[str]:
    return sorted(path.stem for path in _presets().glob("*.yaml"))


def load_config(
    source: PathLike = DEFAULT_PRESET, overrides: Iterable[str] = (), strict: bool = True
) -> Config:
    """Loads a preset by name, or a YAML file. `override_tree` describes the other arguments."""
    path = _find(str(source), Path())
    tree = override_tree(_read(path, ()), overrides, strict)
    return parse_config({"name": path.stem, **tree}, source)


def override_tree(tree: Json, overrides: Iterable[str], strict: bool = True) -> Json:
    """
    Args:
        overrides: `key=value` texts. The key is dotted, and `*` in it matches existing names, as in
            `stages.*.rate`. The value is YAML; `null` removes a stage or a feature.
        strict: Whether a `*` that matches nothing is a mistake.
    """
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise SeldError(f"--set {override}: expected key=value")
        tree = _assign(tree, key.strip().split("."), _yaml(value, f"--set {override}"), strict)
    return tree


def parse_config(tree: Json, where: object) -> Config:
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        problems = error.errors()
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    keys = [str(key) for key in problem["loc"] if key != "[key]"]
    if keys[:1] == ["model"]:
        del keys[1:2]  # pydantic lists the model's kind as if it were a key
    if problem["type"] == "extra_forbidden":
        message = f"unknown key; {suggest(keys[-1], _known_keys(Section) | {'base'})}"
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
    if (beside / name).is_file():
        return beside / name
    raise SeldError(f"{name}: found no such preset or file; {suggest(name, preset_names())}")


def _yaml(text: str | bytes, where: object) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = [key.value for key, _ in node.value]
            if repeated := [key for key in keys if keys.count(key) > 1]:
                raise SeldError(f"{where}: expected {repeated[0]} once, found it twice")
            return super().construct_mapping(node, deep)

    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise SeldError(f"{where}: expected YAML: {' '.join(str(error).split())}") from None


def _read(path: Path, children: tuple[Path, ...]) -> Json:
    if path.resolve() in children:
        raise SeldError(f"{path}: its chain of `base` files leads back to itself")
    tree = _yaml(path.read_bytes(), path)
    if not isinstance(tree, dict):
        raise SeldError(f"{path}: expected `key: value` lines, found {tree!r:.40}")
    base = tree.pop("base", None)
    inherited = _read(_find(str(base), path.parent), (*children, path.resolve())) if base else {}
    inherited.pop("name", None)
    return _merge(inherited, tree)


def _merge(old: Any, new: Any) -> Any:
    """Mappings merge key by key. A null removes the key, so that its default holds again."""
    if not isinstance(new, dict):
        return new
    merged = dict(old) if isinstance(old, dict) else {}
    if new.get("epochs") and "steps" not in new:
        merged.pop("steps", None)  # an inherited length in steps would overrule it
    for key, value in new.items():
        if value is None and key in merged:
            del merged[key]
        else:
            merged[key] = _merge(merged.get(key), value)
    return merged


def _assign(tree: Any, keys: list[str], value: Any, strict: bool) -> Any:
    tree = tree if isinstance(tree, dict) else {}
    key, *rest = keys
    names = matching(tree, key) if "*" in key else [key]
    if strict and not names:
        raise SeldError(f"--set: {key} matches nothing; {suggest(key, tree)}")
    for name in names:
        if rest:
            tree = {**tree, name: _assign(tree.get(name), rest, value, strict)}
        else:
            tree = _merge(tree, {name: value})
    return tree
