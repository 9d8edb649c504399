"""Lays one tree of settings over another: a file over its base, or `--set` over a config."""

from collections.abc import Iterator
from fnmatch import filter as matching
from typing import Any

from seld_tf.config.effects import Key
from seld_tf.config.reading import parse_yaml
from seld_tf.config.schema import Stage
from seld_tf.errors import SeldError
from seld_tf.storage import Json

# Sections that turn something on by being there.
_SWITCHES = {name for name, field in Stage.model_fields.items() if field.default is None}


def parse_override(override: str) -> tuple[Key, Any]:
    """The dotted key and the YAML value of `key=value`."""
    key, equals, text = override.partition("=")
    if not equals:
        raise SeldError(f"--set {override}: expected key=value")
    return tuple(key.strip().split(".")), parse_yaml(text, f"--set {override}")


def merge(old: Any, new: Any) -> Any:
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
            merged[key] = merge(merged.get(key), value)
    return merged


def assign(tree: Json, key: Key, value: Any) -> Json:
    for name in reversed(key):
        value = {name: value}
    return merge(tree, value)


def expand(tree: Any, pattern: Key, wildcard: bool = False) -> Iterator[Key]:
    """The keys that a pattern stands for. A `*` matches existing names, and what follows it turns
    nothing on: `stages.*.mixup.mix` leaves out the stages that have no mixup."""
    if not pattern:
        yield ()
        return
    tree = tree if isinstance(tree, dict) else {}
    first, rest = pattern[0], pattern[1:]
    if wildcard and rest and first in _SWITCHES and tree.get(first) is None:
        return
    for name in matching(tree, first) if "*" in first else [first]:
        for tail in expand(tree.get(name), rest, wildcard or "*" in first):
            yield name, *tail


def leaves(value: Any) -> Iterator[Key]:
    """The key of each plain value in a tree. A plain value itself has the empty key."""
    if not isinstance(value, dict):
        yield ()
        return
    for name, child in value.items():
        for tail in leaves(child):
            yield name, *tail
