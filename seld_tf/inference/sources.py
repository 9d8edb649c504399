"""Finds the sources in a frame. A model that is unsure what it hears shares one source's activity
among several classes, which all point the same way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from types import SimpleNamespace

import numpy as np

from seld_tf.geometry import angles_of, cartesian, wrap
from seld_tf.inference.chunker import Frames
from seld_tf.inference.frames import BY_SOURCE

Vector = tuple[float, float, float]

# Plain Python, as a live stream has only a few values at a time and NumPy is slow to start.
_FLOATS = SimpleNamespace(**vars(math), arctan2=math.atan2, stack=lambda parts, axis: tuple(parts))
NO_CLASS = -1  # the label of what a source's scores leave
_LEAST_SCORE = 0.01
_TWO_SOUNDS = 1.9  # two classes from one direction that are both nearly certain remain two events


@dataclass(slots=True)
class Source:
    """`level` is the chance that it is there and of a class. `votes` shares that among the classes,
    and `label` has the most. `bearing` is the part of its direction that the array tells well
    enough to follow it by."""

    label: int
    level: float
    vector: Vector
    bearing: Vector
    votes: list[tuple[int, float]]
    metres: float = math.nan


def cosine(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def normalised(vector: Sequence[float]) -> Vector:
    x, y, z = vector
    length = math.hypot(x, y, z) or 1.0
    return x / length, y / length, z / length


def angles(vector: Vector) -> tuple[float, float]:
    azimuth, elevation = angles_of(*vector, _FLOATS)
    return wrap(azimuth), elevation


def find_sources(
    frames: Frames,
    floor: float,
    near: float,
    plane: Sequence[Vector] | None = None,
    other: bool = False,
) -> Iterator[tuple[int, list[Source]]]:
    """The index and the sources of each frame that has one whose level is above `floor`.

    Args:
        near: Two are one source if the cosine between their directions is above this.
        plane: The rows of a flat array's `Reach.plane`.
        other: Whether what the scores leave is one more class, `NO_CLASS`.
    """
    azimuths, elevations, scores = (frames[name] for name in BY_SOURCE[1:])
    presence, metres = frames["presence"], frames.get("source_distance")
    if other:
        scores = np.concatenate([1 - scores.sum(axis=-1, keepdims=True), scores], axis=-1)
    totals = presence * scores.sum(axis=-1)
    scored = np.flatnonzero(scores.max(axis=(0, 1), initial=0) > _LEAST_SCORE)  # few, of hundreds
    labels, scores = (scored + (NO_CLASS if other else 0)).tolist(), scores[..., scored]
    for row, levels in enumerate(totals.tolist()):
        if max(levels) <= floor:
            continue
        heard = [(place, level) for place, level in enumerate(levels) if level > floor]
        sources: list[Source] = []
        for place, level in sorted(heard, key=itemgetter(1), reverse=True):
            azimuth, elevation = azimuths.item(row, place), elevations.item(row, place)
            vector = cartesian(math.radians(azimuth), math.radians(elevation), _FLOATS)
            bearing = normalised([cosine(axis, vector) for axis in plane]) if plane else vector
            shares = zip(labels, scores[row, place].tolist(), strict=True)
            there = presence.item(row, place)
            votes = [(label, there * share) for label, share in shares if share > _LEAST_SCORE]
            if not votes:
                continue
            found = Source(max(votes, key=itemgetter(1))[0], level, vector, bearing, votes)
            if metres is not None:
                found.metres = metres.item(row, place)
            if not any(_merge(source, found, near) for source in sources):
                sources.append(found)
        yield row, sources


def _merge(source: Source, weaker: Source, near: float) -> bool:
    """Whether the weaker one is part of the other. A second peak of one class adds nothing."""
    if cosine(source.bearing, weaker.bearing) <= near:
        return False
    if weaker.label == source.label:
        return True
    if source.level + weaker.level >= _TWO_SOUNDS:
        return False
    source.level += weaker.level
    source.votes += weaker.votes
    return True
