"""Listens to labelled audio as a tagger does, and keeps what YAMNet made of each beam."""

import queue
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seld_tf import audio
from seld_tf.events import Event
from seld_tf.geometry import Array, separation, to_vectors
from seld_tf.inference.chunker import Frames
from seld_tf.inference.tagging.listening import BLOCK, LEAST_PRESENCE, levelled
from seld_tf.inference.tagging.tagger import Tagger, listening_model, open_audioset
from seld_tf.inference.tagging.yamnet import FRAMES, RATE
from seld_tf.parallel import cores, in_parallel

NO_EVENT = -1
_NEAR_DEGREES = 25
_EARLY_SECONDS, _LATE_SECONDS = 0.1, 0.4  # a sound still rings after its label ends
_RIPPLES, _RIPPLE_NEPERS, _SHIFT_BANDS = 4, 0.3, 2


class Examples(NamedTuple):
    """A row for each beam of each block.

    Attributes:
        chances, features: As in `Heard`, in 16 bits.
        events: The index of the labelled event that it listens to, or `NO_EVENT`.
        weights: How much of the block its source is heard for.
    """

    chances: np.ndarray
    features: np.ndarray
    events: np.ndarray
    weights: np.ndarray

    def of_events(self, values: np.ndarray, otherwise: int) -> np.ndarray:
        """Each row's event's value."""
        found, has_event = np.full(len(self.events), otherwise), self.events != NO_EVENT
        found[has_event] = values[self.events[has_event]]
        return found


class Scene(NamedTuple):
    """Audio, at YAMNet's rate if it is an array; its labels; how many recoloured copies of its
    beams to add; and whether to refuse a dead channel or another format."""

    audio: audio.AudioInput
    events: Sequence[Event]
    copies: int = 0
    check_format: bool = False


class Ears:
    """Listens to scenes on every core."""

    def __init__(self, array: Array) -> None:
        self.tagger = open_audioset(array)
        self._idle: queue.SimpleQueue[Tagger] = queue.SimpleQueue()
        self._idle.put(self.tagger)
        for _ in range(cores() - 1):  # each has its own interpreters
            self._idle.put(open_audioset(array))

    def listen(self, scenes: Sequence[Callable[[], Scene]]) -> tuple[Examples, list[list[Event]]]:
        """Makes each scene when its turn comes. The examples' `events` count through all theirs."""
        parts, events, count = [], [], 0
        for own, examples in in_parallel(self._listen, scenes, "listen"):
            numbers = np.where(examples.events == NO_EVENT, NO_EVENT, examples.events + count)
            parts.append(examples._replace(events=numbers))
            events.append(list(own))
            count += len(own)
        return Examples(*map(np.concatenate, zip(*parts, strict=True))), events

    def _listen(self, make: Callable[[], Scene]) -> tuple[Sequence[Event], Examples]:
        scene, tagger = make(), self._idle.get()
        try:
            return scene.events, _examples(tagger, scene)
        finally:
            self._idle.put(tagger)


def _examples(tagger: Tagger, scene: Scene) -> Examples:
    rng, yamnet = np.random.default_rng(len(scene.events)), tagger.yamnet
    rows: list[list[np.ndarray]] = []  # each beam's chances and features, for each copy

    def number(patches: np.ndarray) -> np.ndarray:
        """In place of scores, a beam's sources get its number, from 1."""
        for patch in patches:
            copies = [patch, *(_recoloured(patch, rng) for _ in range(scene.copies))]
            rows.append([x.astype(np.float16) for x in yamnet.hear(np.array(copies))])
        return np.arange(len(rows) - len(patches), len(rows), dtype=np.float32)[:, None] + 1

    card = replace(tagger.card, classes=("beam",))
    model = listening_model(card, tagger.locator, tagger.listener, number)
    if isinstance(scene.audio, np.ndarray):  # rendered for the microphones alone
        model = model.for_array(card.layout.arrays[0].as_read())
    frames = model.frames(scene.audio, RATE, check_format=scene.check_format)
    if not rows:  # a beam that no source has, to give the arrays their shapes
        number(np.zeros((1, FRAMES, yamnet.mel.shape[1]), np.float32))
    events, weights = _owners(
        frames, scene.events, card.layout.arrays[0], card.hop_seconds, len(rows)
    )
    chances, features = map(np.concatenate, zip(*rows, strict=True))
    count = 1 + scene.copies
    examples = chances, features, events.repeat(count), weights.repeat(count) / count
    return Examples(*(values[examples[-1] > 0] for values in examples))


def _owners(
    frames: Frames, events: Sequence[Event], array: Array, hop_seconds: float, beams: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each beam, the event that its sources lie nearest for longest, and for how long."""
    presence, times = frames["presence"], np.arange(len(frames["presence"])) * hop_seconds
    found = array.bearings(to_vectors(frames["source_azimuth"], frames["source_elevation"]))
    owners, least = np.full(presence.shape, NO_EVENT), np.full(presence.shape, float(_NEAR_DEGREES))
    for index, event in enumerate(events):
        span = slice(
            *np.searchsorted(times, [event.onset - _EARLY_SECONDS, event.offset + _LATE_SECONDS])
        )
        path = array.bearings(to_vectors(*event.directions(times[span]).T))
        degrees = separation(found[span], path[:, None])
        owners[span] = np.where(degrees < least[span], index, owners[span])
        least[span] = np.minimum(degrees, least[span])
    numbers = frames["scores"][..., 0].astype(int) - 1
    heard = (numbers >= 0) & (presence > LEAST_PRESENCE)
    pairs, places = np.unique([numbers[heard], owners[heard]], axis=1, return_inverse=True)
    totals = np.bincount(places, presence[heard] / BLOCK)
    owner, weight = np.full(beams, NO_EVENT), np.zeros(beams, np.float32)
    for (beam, event), total in zip(pairs.T, totals, strict=True):
        if total > weight[beam]:
            owner[beam], weight[beam] = event, total
    return owner, weight


def _recoloured(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A little higher or lower, and through a smooth equaliser."""
    bands = np.arange(patch.shape[1])
    source = np.clip(bands + rng.uniform(-_SHIFT_BANDS, _SHIFT_BANDS), 0, bands[-1])
    shift = np.maximum(0, 1 - np.abs(source - bands[:, None]))
    ripples = np.cos(np.pi * np.outer(1 + np.arange(_RIPPLES), bands / bands[-1]))
    gains = np.exp(rng.normal(0, _RIPPLE_NEPERS, _RIPPLES) @ ripples)
    return levelled((np.exp(patch) @ shift * gains)[None])[0].astype(np.float32)
