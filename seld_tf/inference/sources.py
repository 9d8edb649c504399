"""Finds the sources in a frame. A model that is unsure what it hears shares one source's activity
among several classes, which all point the same way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from seld_tf.geometry import cartesian
from seld_tf.inference.chunker import Frames

Vector = tuple[float, float, float]

_FLOATS = SimpleNamespace(cos=math.cos, sin=math.sin, stack=lambda parts, axis: tuple(parts))
_TWO_SOUNDS = 1.9  # classes from one direction whose activities add up to this are both there


@dataclass(slots=True)
class Source:
    """`votes` has each class's activity, the highest (`label`) first. `level` is their sum, and
    `vector` the direction of the highest."""

    label: int
    level: float
    vector: Vector
    votes: list[tuple[int, float]]


def cosine(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def find_sources(frames: Frames, floor: float, near: float) -> Iterator[tuple[int, list[Source]]]:
    """The index and the sources of each frame that has a class above `floor`.

    Args:
        near: Classes are one source if the cosine between their directions is above this.
    """
    # Plain Python, as a live stream has only a few values at a time and NumPy is slow to start.
    where = np.nonzero(frames["activity"] > floor)
    if not len(where[0]):
        return
    columns = (*where, *(frames[key][where] for key in ("activity", "azimuth", "elevation")))
    entries = sorted(zip(*(c.tolist() for c in columns), strict=True), key=lambda e: (e[0], -e[2]))
    current, sources = entries[0][0], list[Source]()
    for row, label, level, azimuth, elevation in entries:
        vector = cartesian(math.radians(azimuth), math.radians(elevation), _FLOATS)
        if row != current:
            yield current, sources
            current, sources = row, []
        for source in sources:
            if source.level + level < _TWO_SOUNDS and cosine(source.vector, vector) > near:
                source.level += level
                source.votes.append((label, level))
                break
        else:
            sources.append(Source(label, level, vector, [(label, level)]))
    yield current, sources
