"""What every model gives for each frame: its sources, and each class's strongest.

| Name | Shape | Meaning |
|---|---|---|
| `presence` | `(frames, sources)` | From 0 to 1: how likely it is that the source is there |
| `source_azimuth`, `source_elevation` | the same | Degrees |
| `scores` | `(frames, sources, classes)` | How likely each class is. The rest is no class. |
| `activity`, `azimuth`, `elevation` | `(frames, classes)` | Of each class's strongest source |
| `source_distance`, `distance` | as the azimuths | Metres, if the model has learnt distance |

A source's place in one frame says nothing about the next. The tracker joins them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seld_tf.inference.chunker import Frames

BY_CLASS = ("activity", "azimuth", "elevation")
BY_SOURCE = ("presence", "source_azimuth", "source_elevation", "scores")
DISTANCES = ("distance", "source_distance")
NAMES = (*BY_CLASS, *BY_SOURCE, *DISTANCES)
_MOST_CLASS_SOURCES = 16


def class_sources(by_class: Mapping[str, Any], xp: Any = np) -> dict[str, Any]:
    """Where a model has one direction for each class, each is a source whose class is fixed. Of
    many classes, only the most active count. `xp` is `numpy` or `keras.ops`."""
    values = [by_class[name] for name in BY_CLASS]
    labels = np.arange(values[0].shape[-1], dtype=np.int32)
    places = xp.zeros_like(values[0], "int32") + labels
    if len(labels) > _MOST_CLASS_SOURCES:
        places = xp.argsort(-values[0], axis=-1)[..., :_MOST_CLASS_SOURCES]
        values = [xp.take_along_axis(x, places, axis=-1) for x in values]
    scores = xp.where(xp.equal(xp.expand_dims(places, -1), labels), np.float32(1), np.float32(0))
    return dict(zip(BY_SOURCE, [*values, scores], strict=True))


def strongest_of_classes(by_source: Frames) -> Frames:
    """The frames by class, from those by source."""
    votes = by_source["presence"][..., None] * by_source["scores"]
    strongest = votes.argmax(axis=1)
    angles = [
        np.take_along_axis(by_source[f"source_{name}"], strongest, 1) for name in BY_CLASS[1:]
    ]
    return dict(zip(BY_CLASS, [votes.max(axis=1), *angles], strict=True))


def completed(outputs: Mapping[str, Any]) -> Frames:
    """The frames of a runtime's outputs for one recording. Exports of versions 1 and 2 give only
    those by class."""
    frames = {name: np.asarray(outputs[name])[0] for name in NAMES if name in outputs}
    return frames if "presence" in frames else frames | class_sources(frames)


def no_frames(classes: int) -> Frames:
    none = np.zeros((1, 0, classes), np.float32)
    return completed(dict.fromkeys(BY_CLASS, none))


def join_frames(parts: list[Frames], classes: int) -> Frames:
    parts = [part for part in parts if len(part["activity"])] or [no_frames(classes)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
