"""Scenes that differ in everything: up to four generated sounds at once, near and far, in any
place, over any background, on any array. The built-in locator is trained on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import oaconvolve

from seld_tf.audio import assorted
from seld_tf.audio.assorted import log_uniform
from seld_tf.events import ANY_CLASS, Event
from seld_tf.geometry import Array, wrap
from tfrecords_builder.simulation import devices
from tfrecords_builder.simulation.places import Place
from tfrecords_builder.simulation.scenes import PlacedSound, Scene, render

_DIRECT_DB = (-9, 14)  # above the reverberation
_BACKGROUND_DB = (-38, -5)
_LEVEL_DB = 7
_MOVING_SHARE, _SPEEDS = 0.33, (5, 50)  # degrees a second
_BESIDE_SHARE, _BESIDE_DEGREES = 0.15, (20, 55)
_LONGEST_SECONDS = 9
_NOISE_SECONDS = 11


@dataclass(frozen=True)
class VariedScene:
    array: Array
    samples: np.ndarray
    events: list[Event]


def _generated(
    rng: np.random.Generator, longest: float, rate: int, talker: bool
) -> tuple[str, np.ndarray]:
    return ANY_CLASS, assorted.draw(rate, rng, longest, "speech" if talker else None)


@dataclass(frozen=True)
class Cast:
    """What sounds in a scene.

    Attributes:
        draw: Gives a label and a dry sound of unit RMS, from the most seconds that it may last, the
            rate, and whether it is for a talker.
        at_once: The shares of scenes with up to 0, 1, 2, ... sounds at once.
        pauses: The range of a scene's longest pause, in seconds.
    """

    draw: Callable[[np.random.Generator, float, int, bool], tuple[str, np.ndarray]] = _generated
    at_once: tuple[float, ...] = (0.05, 0.13, 0.25, 0.35, 0.22)
    pauses: tuple[float, float] = (1.5, 9)


GENERATED = Cast()


def varied_scene(
    rng: np.random.Generator, array: Array, seconds: float, rate: int, cast: Cast = GENERATED
) -> VariedScene:
    place, direct_db = Place.random(rng), rng.uniform(*_DIRECT_DB)
    steepest = 90 if not array.ambiguity else 60
    pause = log_uniform(rng, *cast.pauses)
    sounds: list[PlacedSound] = []
    for _ in range(rng.choice(len(cast.at_once), p=cast.at_once)):
        onset = max(0.0, rng.uniform(-0.3, 1) * pause)
        talker = rng.random() < 0.15  # who goes on from the same place
        while onset < seconds - 0.5:
            longest = min(_LONGEST_SECONDS, seconds - onset)
            label, dry = cast.draw(rng, longest, rate, talker)
            direction = _random_direction(rng, onset, sounds, steepest)
            event = _random_path(rng, onset, onset + len(dry) / rate, direction, steepest)
            if talker and sounds and sounds[-1].event.offset < onset:
                azimuth, elevation = sounds[-1].event.directions(np.array([onset]))[0]
                event = Event(ANY_CLASS, event.onset, event.offset, azimuth, elevation)
            distance = place.distance_for(direct_db + rng.normal(0, 2.5))
            gain = 10 ** (rng.uniform(-_LEVEL_DB, _LEVEL_DB) / 20) / place.loudness(distance)
            sounds.append(PlacedSound(replace(event, label=label), dry * gain, distance))
            onset = event.offset + rng.uniform(0.1, 0.3 if talker else 1) * pause
    events = [event for sound in sounds for event in _audible(sound, rate)]
    ambience = 10 ** (rng.uniform(*_BACKGROUND_DB) / 20)
    if rng.random() < 0.3:
        sounds.append(_distant_machine(rng, place, ambience, seconds, rate))
    built = devices.as_built(array, rng)
    scene = Scene(place, sounds, seconds, ambience, int(rng.integers(2**31)), _background)
    samples = render(scene, built, rate)
    samples += ambience * _electronics(rng, samples.shape, rate)
    samples = devices.as_recorded(samples, built, array, rate, rng)
    return VariedScene(array, samples * np.float32(0.01), events)


def _random_direction(
    rng: np.random.Generator, time: float, sounds: list[PlacedSound], steepest: float
) -> tuple[float, float]:
    """At times close beside another source, since such pairs are the hardest to tell apart."""
    sounding = [s.event for s in sounds if s.event.onset <= time < s.event.offset]
    if sounding and rng.random() < _BESIDE_SHARE:
        azimuth, elevation = sounding[0].directions(np.array([time]))[0]
        azimuth += rng.choice([-1, 1]) * rng.uniform(*_BESIDE_DEGREES)
        return wrap(azimuth), np.clip(elevation + rng.normal(0, 10), -steepest, steepest)
    limit = 45 if rng.random() < 0.8 else steepest
    return rng.uniform(-180, 180), rng.uniform(-limit, limit)


def _random_path(
    rng: np.random.Generator,
    onset: float,
    offset: float,
    start: tuple[float, float],
    steepest: float,
) -> Event:
    azimuth, elevation = start
    event = Event(ANY_CLASS, onset, offset, azimuth, elevation)
    if rng.random() > _MOVING_SHARE:
        return event
    times = np.linspace(onset, offset, 2 + int(4 * (offset - onset)))
    turn = rng.choice([-1, 1]) * rng.uniform(*_SPEEDS) * (times - onset)
    rise = np.clip(elevation + turn * rng.normal(0, 0.15), -steepest, steepest)
    return replace(event, trajectory=np.column_stack([times, wrap(azimuth + turn), rise]))


def _audible(sound: PlacedSound, rate: int) -> list[Event]:
    """A long silence within a sound makes two events of it."""
    event, spans = sound.event, assorted.audible_spans(sound.samples, rate)
    return [replace(event, onset=event.onset + a, offset=event.onset + b) for a, b in spans]


def _background(rng: np.random.Generator, count: int, rate: int) -> np.ndarray:
    """A `Background` of any colour, that sometimes swells or murmurs."""
    noise = rng.standard_normal((count, _NOISE_SECONDS * rate), np.float32)
    noise = assorted.colour(rng, noise, rate, 4) + log_uniform(rng, 0.01, 0.3) * noise
    if rng.random() < 0.3:
        cycles = rng.integers(1, 30, (3, 1))
        phases = 2 * np.pi * (cycles * np.linspace(0, 1, noise.shape[1]) + rng.random((3, 1)))
        noise *= np.exp(rng.uniform(0, 0.25) * np.sin(phases).sum(axis=0), dtype=np.float32)
    return noise


def _distant_machine(
    rng: np.random.Generator, place: Place, ambience: float, seconds: float, rate: int
) -> PlacedSound:
    """A fan or traffic, which goes on throughout and is part of the background."""
    dry = assorted.colour(rng, rng.standard_normal(round(seconds * rate), np.float32), rate)
    distance = place.distance_for(rng.uniform(-14, -2))
    gain = ambience * log_uniform(rng, 0.3, 2) / (dry.std() * place.loudness(distance))
    event = Event("", 0, seconds, rng.uniform(-180, 180), rng.uniform(-50, 50))
    return PlacedSound(event, gain * dry, distance)


def _electronics(rng: np.random.Generator, shape: tuple[int, ...], rate: int) -> np.ndarray:
    """Each channel's own hiss and, at times, wind or a hum that all share; beside the ambience."""
    noise = rng.standard_normal(shape, np.float32) * log_uniform(rng, 0.01, 0.7)
    if rng.random() < 0.15:
        gusts = np.repeat(np.exp(rng.normal(0, 0.7, (1 + shape[0] // 4000, 1))), 4000, axis=0)
        rumble = rng.standard_normal(shape, np.float32) * gusts[: shape[0]]
        noise += oaconvolve(rumble, np.hanning(rate // 150)[:, None], "same", axes=0) * rng.uniform(
            0.02, 0.4
        )
    if rng.random() < 0.15:
        hz = rng.choice([50, 60, 1000]) * rng.integers(1, 7, (4, 1))
        hum = np.sin(2 * np.pi * hz * np.arange(shape[0]) / rate).sum(axis=0)
        noise += np.outer(hum, rng.normal(1, 0.3, shape[1])) * log_uniform(rng, 0.02, 0.4)
    return noise
