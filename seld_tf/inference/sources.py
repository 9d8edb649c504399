"""Finds the sources in a frame. A model that is unsure what it hears shares one source's activity
among several classes, which all point the same way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from types import SimpleNamespace

from seld_tf.geometry import angles_of, cartesian, wrap
from seld_tf.inference.chunker import Frames

Vector = tuple[float, float, float]

# Plain Python, as a live stream has only a few values at a time and NumPy is slow to start.
_FLOATS = SimpleNamespace(**vars(math), arctan2=math.atan2, stack=lambda parts, axis: tuple(parts))
_TWO_SOUNDS = 1.9  # two classes from one direction that are both nearly certain remain two events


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


def angles(vector: Vector) -> tuple[float, float]:
    azimuth, elevation = angles_of(*vector, _FLOATS)
    return wrap(azimuth), elevation


def find_sources(frames: Frames, floor: float, near: float) -> Iterator[tuple[int, list[Source]]]:
    """The index and the sources of each frame that has a class above `floor`.

    Args:
        near: Classes are one source if the cosine between their directions is above this.
    """
    azimuths, elevations = frames["azimuth"], frames["elevation"]
    for row, levels in enumerate(frames["activity"].tolist()):
        if max(levels) <= floor:
            continue
        heard = [vote for vote in enumerate(levels) if vote[1] > floor]
        sources: list[Source] = []
        for label, level in sorted(heard, key=itemgetter(1), reverse=True):
            azimuth, elevation = azimuths.item(row, label), elevations.item(row, label)
            vector = cartesian(math.radians(azimuth), math.radians(elevation), _FLOATS)
            for source in sources:
                if source.level + level < _TWO_SOUNDS and cosine(source.vector, vector) > near:
                    source.level += level
                    source.votes.append((label, level))
                    break
            else:
                sources.append(Source(label, level, vector, [(label, level)]))
        yield row, sources
