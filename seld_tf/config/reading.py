"""Reads YAML into a section of settings, and says in one line what is wrong with it."""

import json
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from seld_tf.config.section import Section
from seld_tf.errors import SeldError, suggest
from seld_tf.storage import Json

_MAX_BYTES = 16_000_000  # measured responses are one long text
_MAX_VALUES = 20_000
_MAX_ALIASES = 12  # each can double the size of the tree
_MAX_DEPTH = 32
_OTHER_KEYS = {"base"}
_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


def presets_folder() -> Path:
    return Path(str(files("seld_tf.presets")))


def validate[Kind: Section](section: type[Kind], tree: Json, where: object) -> Kind:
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
        message = message if "did you mean" in message else f"unknown key; see {section.manual}"
    elif problem["type"] in ("value_error", "missing"):
        message = problem["msg"].removeprefix("Value error, ")
    else:
        message = f"{problem['msg']}, found {problem['input']!r:.60}"
    raise SeldError(": ".join(filter(None, [str(where), ".".join(keys), message])))


def _known_keys(section: type[Section]) -> set[str]:
    return set(section.model_fields).union(*map(_known_keys, section.__subclasses__()))


def parse_yaml(text: str | bytes, where: object) -> Any:
    import yaml

    class Loader(yaml.CSafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = Counter(key.value for key, _ in node.value)
            if repeated := [key for key, count in keys.items() if count > 1]:
                raise SeldError(f"{where}: expected {repeated[0]} once, found it twice")
            return super().construct_mapping(node, deep)

    try:
        depth = aliases = 0
        for count, event in enumerate(yaml.parse(text, Loader)):
            if count > _MAX_VALUES:
                raise yaml.YAMLError(f"over {_MAX_VALUES:,} values")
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


def read_yaml(path: Path) -> Any:
    if (size := path.stat().st_size) > _MAX_BYTES:
        raise SeldError(f"{path}: expected YAML of at most {_MAX_BYTES} bytes, found {size}")
    return parse_yaml(path.read_bytes(), path)


def read_tree(path: Path) -> Json:
    tree = read_yaml(path)
    if not isinstance(tree, dict):
        raise SeldError(f"{path}: expected `key: value` lines, found {tree!r:.40}")
    return tree
