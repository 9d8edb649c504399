"""Renders dry sounds, still or moving, into a room."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter, oaconvolve

from seld_tf.events import Event
from seld_tf.geometry import to_vectors
from tfrecords_builder.rooms import Array, Room, diffuse_noise

_MOTION_SECONDS = 0.05
_AMBIENCE_SECONDS = 3.7


@dataclass(frozen=True)
class Source:
    """A dry sound that starts at its event's onset and follows its path, `distance` m away."""

    event: Event
    samples: np.ndarray
    distance: float = 1.0


@dataclass(frozen=True)
class Scene:
    """`ambience` is the RMS pressure of the diffuse background, and `seed` fixes its samples."""

    room: Room
    sources: Sequence[Source]
    seconds: float
    ambience: float = 0.0
    seed: int = 0


def render(scene: Scene, array: Array, rate: int) -> np.ndarray:
    """What the array hears, float32 `(samples, channels)`."""
    length, late = round(scene.seconds * rate), scene.room.late(array, rate).astype(np.float32)
    mix = _ambience(scene, array, length, rate)

    def add(start: int, dry: np.ndarray, response: np.ndarray) -> None:
        wet = oaconvolve(dry.astype(np.float32)[:, None], response.astype(np.float32), axes=0)
        mix[start : start + len(wet)] += wet[: max(0, length - start)]

    for source in scene.sources:
        start = round(source.event.onset * rate)
        add(start, source.samples, late)
        for offset, piece in _pieces(source, rate):
            middle = (start + offset + len(piece) / 2) / rate
            direction = to_vectors(*source.event.directions(np.array([middle]))[0])
            add(start + offset, piece, scene.room.early(array, direction * source.distance, rate))
    return mix


def _pieces(source: Source, rate: int) -> list[tuple[int, np.ndarray]]:
    """A moving source as short, cross-faded pieces that each stand still; with their offsets."""
    if source.event.trajectory is None:
        return [(0, source.samples)]
    step, pieces = round(_MOTION_SECONDS * rate), []
    for centre in range(0, len(source.samples) + step - 1, step):
        span = np.arange(max(0, centre - step), min(len(source.samples), centre + step))
        pieces.append((int(span[0]), source.samples[span] * (1 - np.abs(span - centre) / step)))
    return pieces


def _ambience(scene: Scene, array: Array, length: int, rate: int) -> np.ndarray:
    """A loop of diffuse noise that falls with frequency, as a room's does."""
    rng = np.random.default_rng(scene.seed)
    white = diffuse_noise(array, round(_AMBIENCE_SECONDS * rate), rate, rng)
    noise = lfilter([1, -0.5], [1, -0.95], np.tile(white, (2, 1)), axis=0)[len(white) :]
    noise *= scene.ambience / noise[:, 0].std()
    return np.resize(noise.astype(np.float32), (length, noise.shape[1]))
