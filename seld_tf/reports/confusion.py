"""Pairs predicted events with labelled ones, to show which classes are taken for which."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from seld_tf.events import Event
from seld_tf.geometry import separation, to_vectors

NEAR_DEGREES = 30

# How often a labelled class, or None, was predicted as a class, or as None.
Confusion = Counter[tuple[str | None, str | None]]


def _overlaps(reference: Sequence[Event], events: Sequence[Event]) -> Iterator[tuple[int, int]]:
    """The indices of the pairs that overlap, by one sweep through time."""
    sides = reference, events
    onsets = sorted((e.onset, s, i) for s in (0, 1) for i, e in enumerate(sides[s]))
    sounding: list[list[int]] = [[], []]
    for onset, side, index in onsets:
        sounding[1 - side] = [i for i in sounding[1 - side] if sides[1 - side][i].offset > onset]
        yield from ((i, index) if side else (index, i) for i in sounding[1 - side])
        sounding[side].append(index)


def confuse(reference: Sequence[Event], events: Sequence[Event]) -> tuple[Confusion, list[float]]:
    """The confusions, and each pair's angle in degrees. Two events can pair if they overlap and
    share a class or lie within `NEAR_DEGREES`; the longest overlaps pair first."""
    candidates = []
    for i, j in _overlaps(reference, events):
        a, b = reference[i], events[j]
        start, end = max(a.onset, b.onset), min(a.offset, b.offset)
        times = np.linspace(start, end, 7)[1:-1]
        angle = float(separation(*(to_vectors(*e.directions(times).T) for e in (a, b))).mean())
        if fit := (a.label == b.label) + (angle < NEAR_DEGREES):
            candidates.append((fit, end - start, angle, i, j))
    confusion: Confusion = Counter()
    angles, missed, false = [], set(range(len(reference))), set(range(len(events)))
    for _, _, angle, i, j in sorted(candidates, reverse=True):
        if i in missed and j in false:
            missed.remove(i)
            false.remove(j)
            confusion[reference[i].label, events[j].label] += 1
            angles.append(angle)
    confusion.update((reference[i].label, None) for i in missed)
    confusion.update((None, events[j].label) for j in false)
    return confusion, angles
