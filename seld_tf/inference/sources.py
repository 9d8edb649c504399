"""Finds the sources in a frame. A model that is unsure what it hears shares one source's activity
among several classes, which all point the same way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seld_tf.geometry import to_vectors
from seld_tf.inference.chunker import Frames

Vector = tuple[float, float, float]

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
    rows, labels = np.nonzero(frames["activity"] > floor)
    if not len(rows):
        return
    levels = frames["activity"][rows, labels]
    vectors = to_vectors(*(frames[k][rows, labels].astype(float) for k in ("azimuth", "elevation")))
    order = np.lexsort((-levels, rows))
    current, sources = int(rows[0]), list[Source]()
    columns = (column[order].tolist() for column in (rows, labels, levels, vectors))
    for row, label, level, vector in zip(*columns, strict=True):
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
