"""Renders dry sounds, still or moving, into a room."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.signal import lfilter

from seld_tf.events import Event
from seld_tf.geometry import to_vectors
from seld_tf.geometry.arrays import Array
from seld_tf.geometry.diffuse import diffuse
from tfrecords_builder.simulation.places import Place
from tfrecords_builder.simulation.responses import MeasuredRoom
from tfrecords_builder.simulation.rooms import Room, direct

# How long a moving source is taken to stand still, for its direct sound and for its reflections.
_DIRECT_SECONDS = 0.05
_REFLECTION_SECONDS = 0.4
_AMBIENCE_SECONDS = 4

# Draws so many unrelated stretches `(n, samples)` of a background sound, of any one length.
Background = Callable[[np.random.Generator, int, int], np.ndarray]


def room_tone(rng: np.random.Generator, count: int, rate: int) -> np.ndarray:
    """A `Background`: noise that falls with frequency, as a room's does."""
    white = rng.standard_normal((count, (_AMBIENCE_SECONDS + 1) * rate), np.float32)
    return lfilter([1, -0.5], [1, -rng.uniform(0.9, 0.99)], white)[:, rate:].astype(np.float32)


@dataclass(frozen=True)
class PlacedSound:
    """A dry sound that starts at its event's onset and follows its path, `distance` m away."""

    event: Event
    samples: np.ndarray
    distance: float = 1.0


@dataclass(frozen=True)
class Scene:
    """`ambience` is the RMS pressure of the diffuse `background`, and `seed` fixes its samples."""

    room: Room | Place | MeasuredRoom
    sources: Sequence[PlacedSound]
    seconds: float
    ambience: float = 0.0
    seed: int = 0
    background: Background = room_tone


def render(scene: Scene, array: Array, rate: int) -> np.ndarray:
    """What the array hears, float32 `(samples, channels)`."""
    length, room = round(scene.seconds * rate), scene.room
    rng = np.random.default_rng(scene.seed)
    noise = diffuse(array, rate, lambda count: scene.background(rng, count, rate))
    noise *= scene.ambience / (noise[:, 0].std() + 1e-20)
    mix = np.ascontiguousarray(np.resize(noise, (length, noise.shape[1])).T)

    if isinstance(room, MeasuredRoom):
        for source in scene.sources:
            start = round(source.event.onset * rate)
            wet = room.hear(source.event, source.samples, rate)[: length - start]
            mix[:, start : start + len(wet)] += wet.T
        return np.ascontiguousarray(mix.T)
    late = room.late(array, rate)

    def add(start: int, dry: np.ndarray, impulse: np.ndarray) -> None:
        samples = len(dry) + len(impulse) - 1
        size = fft.next_fast_len(samples, real=True)
        wet = fft.irfft(fft.rfft(impulse.T, size) * fft.rfft(dry.astype(np.float32), size), size)
        mix[:, start : start + samples] += wet[:, : max(0, min(samples, length - start))]

    for source in scene.sources:
        tail = late.copy()
        if source.event.trajectory is None:
            ((start, dry, position),) = _pieces(source, rate)
            for part in (
                direct(array, position[None], rate)[0],
                room.reflections(array, position, rate),
            ):
                tail = np.pad(tail, [(0, max(0, len(part) - len(tail))), (0, 0)])
                tail[: len(part)] += part
        else:
            starts, dries, positions = zip(*_pieces(source, rate, _DIRECT_SECONDS), strict=True)
            for piece in zip(starts, dries, direct(array, np.array(positions), rate), strict=True):
                add(*piece)
            for start, dry, position in _pieces(source, rate, _REFLECTION_SECONDS):
                add(start, dry, room.reflections(array, position, rate))
        add(round(source.event.onset * rate), source.samples, tail)
    return np.ascontiguousarray(mix.T)


def _pieces(
    source: PlacedSound, rate: int, seconds: float | None = None
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The start, samples and position of cross-faded pieces this far apart, or of the whole."""
    start, samples = round(source.event.onset * rate), source.samples
    step = round(seconds * rate) if seconds else 0
    centres = np.arange(0, len(samples) + step - 1, step) if step else np.zeros(1, int)
    positions = source.distance * to_vectors(*source.event.directions((start + centres) / rate).T)
    if not step:
        yield start, samples, positions[0]
        return
    for centre, position in zip(centres, positions, strict=True):
        span = np.arange(max(0, centre - step), min(len(samples), centre + step))
        yield start + int(span[0]), samples[span] * (1 - np.abs(span - centre) / step), position
