"""AudioSet's names: which of them name a source, and a user's classes that are made of them."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf.config.reading import read_yaml
from seld_tf.errors import SeldError
from seld_tf.events import MAX_CLASSES, clean_name, name_key
from seld_tf.storage.paths import PathLike

# A file, or what it holds: each class's AudioSet names; or a list of such names alone.
Classes = PathLike | Mapping[str, Sequence[str]] | Sequence[str]

_OF_THE_PLACE = (
    "Silence",
    "Inside, small room",
    "Inside, large room or hall",
    "Inside, public space",
    "Outside, urban or manmade",
    "Outside, rural or natural",
    "Reverberation",
    "Echo",
    "Field recording",
)
# Each of these stands for a family, whose members have names of their own.
_BROAD = (
    "Hands",
    "Animal",
    "Domestic animals, pets",
    "Livestock, farm animals, working animals",
    "Fowl",
    "Wild animals",
    "Canidae, dogs, wolves",
    "Music",
    "Musical instrument",
    "Plucked string instrument",
    "Keyboard (musical)",
    "Percussion",
    "Mallet percussion",
    "Brass instrument",
    "Bowed string instrument",
    "Wind instrument, woodwind instrument",
    "Water",
    "Vehicle",
    "Motor vehicle (road)",
    "Emergency vehicle",
    "Rail transport",
    "Aircraft",
    "Engine",
    "Alarm",
    "Mechanisms",
    "Tools",
    "Power tool",
    "Explosion",
    "Wood",
    "Liquid",
    "Sound effect",
    "Noise",
    "Environmental noise",
)
_BROAD_WEIGHT = 0.35
EVERYDAY = ("Speech", "Music")  # YAMNet hears a little of these in most sounds
_EVERYDAY_EVIDENCE, _BROAD_EVIDENCE = 0.04, 0.15


def preferences(names: Sequence[str]) -> np.ndarray:
    """How much each name's chance counts: a family's less than a member's, and a place's not."""
    weights = dict.fromkeys(_BROAD, _BROAD_WEIGHT) | dict.fromkeys(_OF_THE_PLACE, 0.0)
    return np.array([weights.get(name, 1) for name in names], np.float32)


def evidence(names: Sequence[str]) -> np.ndarray:
    """How much each name's chance says for a class that lists it. A faint chance of a rare sound is
    telling, but that of a common one is not."""
    weights = dict.fromkeys(_BROAD, _BROAD_EVIDENCE) | dict.fromkeys(EVERYDAY, _EVERYDAY_EVIDENCE)
    return np.array([weights.get(name, 1) for name in names], np.float32)


def read_groups(classes: Classes, names: Sequence[str]) -> dict[str, list[str]]:
    """Each of a user's classes with its names, as AudioSet spells them."""
    where: object = "classes"
    tree: Any = classes
    if not isinstance(classes, Mapping | list | tuple):
        if not Path(str(classes)).is_file():
            raise SeldError(f"{classes}: expected a YAML file of classes, found no such file")
        where, tree = classes, read_yaml(Path(str(classes)))
    if isinstance(tree, list | tuple) and all(isinstance(name, str) for name in tree):
        tree = {name: name for name in tree}
    if not (isinstance(tree, Mapping) and 0 < len(tree) <= MAX_CLASSES):
        raise SeldError(
            f"{where}: expected 1 to {MAX_CLASSES} lines such as `dog: [Dog, Bark]`, found "
            f"{tree!r:.40}"
        )
    groups, spellings = dict[str, list[str]](), _spellings(names)
    for label, listed in tree.items():
        if isinstance(listed, str):  # one name, or several without their brackets
            listed = [listed] if name_key(listed) in spellings else listed.split(",")
        if not (listed and isinstance(listed, list | tuple)):
            raise SeldError(f"{where}: expected AudioSet names for {label}, found {listed!r:.40}")
        own = {_find(str(name), spellings, f"{where}: {label}"): None for name in listed}
        groups[clean_name(str(label))] = list(own)
    if len({name_key(label) for label in groups if label.isprintable()} - {""}) < len(tree):
        raise SeldError(f"{where}: expected printable class names that differ by more than case")
    homes: dict[str, str] = {}
    for label, name in ((label, name) for label, own in groups.items() for name in own):
        if homes.setdefault(name, label) != label:
            raise SeldError(
                f"{where}: expected {name} in one class, found it in {homes[name]} and {label}"
            )
    return groups


def _spellings(names: Sequence[str]) -> dict[str, list[str]]:
    """The names that each text may stand for. `Chicken, rooster` also answers to each half."""
    parts: dict[str, list[str]] = {}
    for name in names:
        for part in name.split(", "):
            parts.setdefault(name_key(part), []).append(name)
    return parts | {name_key(name): [name] for name in names}


def _find(text: str, spellings: Mapping[str, list[str]], where: str) -> str:
    key = name_key(text)
    if len(found := spellings.get(key, [])) == 1:
        return found[0]
    near = [*get_close_matches(key, spellings), *(own for own in spellings if key in own.split())]
    options = list(dict.fromkeys(found or [name for own in near for name in spellings[own]]))[:5]
    advice = "did you mean " + " or ".join(f'"{name}"' for name in options) + "?"
    raise SeldError(
        f"{where}: expected an AudioSet name, found {text!r:.60}; "
        + (advice if options else "docs/naming.md shows how to list them")
    )
