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


def pair(reference: Sequence[Event], events: Sequence[Event]) -> list[tuple[int, int, float]]:
    """The index in each, and the angle in degrees. Two events can pair if they overlap and
    share a class or lie within `NEAR_DEGREES`; the longest overlaps pair first."""
    candidates = []
    for i, j in _overlaps(reference, events):
        a, b = reference[i], events[j]
        angle, seconds = _angle(a, b), min(a.offset, b.offset) - max(a.onset, b.onset)
        if fit := (a.label == b.label) + (angle < NEAR_DEGREES):
            candidates.append((fit, seconds, angle, i, j))
    pairs, labelled, found = [], set(), set()
    for _, _, angle, i, j in sorted(candidates, reverse=True):
        if i not in labelled and j not in found:
            labelled.add(i)
            found.add(j)
            pairs.append((i, j, angle))
    return pairs


def confuse(reference: Sequence[Event], events: Sequence[Event]) -> tuple[Confusion, list[float]]:
    """The confusions, and each pair's angle."""
    pairs = pair(reference, events)
    confusion: Confusion = Counter((reference[i].label, events[j].label) for i, j, _ in pairs)
    missed = set(range(len(reference))) - {i for i, _, _ in pairs}
    false = set(range(len(events))) - {j for _, j, _ in pairs}
    confusion.update((reference[i].label, None) for i in missed)
    confusion.update((None, events[j].label) for j in false)
    return confusion, [angle for _, _, angle in pairs]


def are_right(reference: Sequence[Event], events: Sequence[Event]) -> np.ndarray:
    """For each event, whether a label of its class lies within `NEAR_DEGREES` at that time."""
    right = np.zeros(len(events), bool)
    for i, j in _overlaps(reference, events):
        a, b = reference[i], events[j]
        right[j] |= a.label == b.label and _angle(a, b) < NEAR_DEGREES
    return right


def _angle(a: Event, b: Event) -> float:
    """The mean, while both sound."""
    times = np.linspace(max(a.onset, b.onset), min(a.offset, b.offset), 7)[1:-1]
    return float(separation(*(to_vectors(*e.directions(times).T) for e in (a, b))).mean())
