"""Measures the direction of labels that have only times, with the built-in locator."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from seld_tf.console import note
from seld_tf.datasets import Dataset, Recording
from seld_tf.errors import SeldError
from seld_tf.events import Event, from_path, mirrored
from seld_tf.geometry import Array, arrays_of, separation, to_angles, to_vectors
from seld_tf.inference.chunker import Frames
from seld_tf.inference.decoder import decode
from seld_tf.inference.model import Model

_THRESHOLD = 0.6  # a label says that something sounds, so less presence will do
_SAME_DEGREES = 20
_LEAST_SECONDS = 0.3  # a shorter label is looked for over this long
_LEAST_SHARE = 0.2  # of the shorter of a label and an event, that must lie within the other


def with_measured_directions(dataset: Dataset) -> Dataset:
    """The dataset, whose labels get a direction from the audio when they are read without one."""
    lock, models = threading.Lock(), list[Model]()

    def measure(recording: Recording, labels: Sequence[Event]) -> list[Event]:
        format_ = next(iter(recording.audio))
        array = arrays_of((format_,), dataset.array)[format_]
        with lock:
            if not models:
                from seld_tf.inference.locator import open_locator

                models.append(open_locator(array).model().with_threshold(_THRESHOLD))
                note(
                    f"Labels without a direction, as in {recording.labels}, get the one that the "
                    "locator measures in the audio. Those directions are model-labelled."
                )
        return measure_directions(labels, models[0], recording)

    return replace(dataset, measure=measure)


def measure_directions(
    labels: Sequence[Event], locator: Model, recording: Recording
) -> list[Event]:
    """Each label without a direction takes the path of the source whose times fit it best. Labels
    that overlap take different sources, if there are enough."""
    card, array = locator.card, locator.layout.arrays[0]
    frames = locator.frames(recording.take, check_format=False)  # which is for the command itself
    decoder = decode([frames], card.classes, card.hop_seconds, card.thresholds, card.array)
    decoder.finish()
    sources, aimed = decoder.events, list(labels)
    takers: list[list[Event]] = [[] for _ in sources]
    pairs = list(_overlapping(labels, sources))
    for _, i, j in pairs:
        if labels[i].has_direction and _agree(labels[i], sources[j], array):
            takers[j].append(labels[i])
    for _, i, j in sorted(pairs, reverse=True):
        if not aimed[i].has_direction and not any(_shared(labels[i], e) > 0 for e in takers[j]):
            aimed[i] = _along(labels[i], sources[j])
            takers[j].append(labels[i])
    for i, label in enumerate(aimed):
        if not label.has_direction:
            aimed[i] = _towards_strongest(label, frames, card.hop_seconds, recording)
    return [
        old if old.has_direction else mirrored(new, array)
        for old, new in zip(labels, aimed, strict=True)
    ]


def _span(event: Event) -> tuple[float, float]:
    spare = max(0, _LEAST_SECONDS - (event.offset - event.onset)) / 2
    return event.onset - spare, event.offset + spare


def _shared(a: Event, b: Event) -> float:
    return min(a.offset, b.offset) - max(a.onset, b.onset)


def _overlapping(
    labels: Sequence[Event], sources: Sequence[Event]
) -> Iterator[tuple[float, int, int]]:
    """How well the times of a label and a source agree, from 0 to 1, and their indices."""
    onsets, offsets = np.reshape([_span(source) for source in sources], (-1, 2)).T
    for i, (onset, offset) in enumerate(map(_span, labels)):
        shared = np.minimum(offset, offsets) - np.maximum(onset, onsets)
        either = np.maximum(offset, offsets) - np.minimum(onset, onsets)
        enough = shared > _LEAST_SHARE * np.minimum(offset - onset, offsets - onsets)
        for j in np.flatnonzero(enough).tolist():
            yield shared[j] / either[j], i, j


def _agree(label: Event, source: Event, array: Array) -> bool:
    middle = np.array([max(label.onset, source.onset) + _shared(label, source) / 2])
    a, b = (array.bearings(to_vectors(*event.directions(middle).T)) for event in (label, source))
    return bool(separation(a, b)[0] < _SAME_DEGREES)


def _along(label: Event, source: Event) -> Event:
    times = np.linspace(label.onset, label.offset, 1 + int(10 * (label.offset - label.onset)))
    path = np.column_stack([times, source.directions(times)])
    found = from_path(label.label, label.onset, label.offset, path, label.distances(times))
    return replace(found, confidence=label.confidence)


def _towards_strongest(
    label: Event, frames: Frames, hop_seconds: float, recording: Recording
) -> Event:
    """For a sound that is too faint or too close to another to be an event of its own."""
    first, last = (max(0, round(seconds / hop_seconds)) for seconds in _span(label))
    presence = frames["presence"][first : last + 1]
    if not presence.any():
        raise SeldError(
            f"{recording.labels}: expected a sound at {label.onset:.2f} s, to measure its "
            "direction; found silence or the end of the audio"
        )
    vectors = to_vectors(
        *(frames[f"source_{a}"][first : last + 1] for a in ("azimuth", "elevation"))
    )
    near = separation(vectors, vectors.reshape(-1, 3)[presence.argmax()]) < _SAME_DEGREES
    azimuth, elevation = map(float, to_angles(presence[near] @ vectors[near]))
    return replace(label, azimuth=azimuth, elevation=elevation)
