"""Generated sounds. Each class is a family, and every call draws a new member of it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, sosfilt

Voice = Callable[[Generator, np.ndarray, int], np.ndarray]


def _harmonics(hz: np.ndarray, weights: np.ndarray, rate: int) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(hz) / rate
    orders = np.arange(1, len(weights) + 1)
    return (weights * (orders * hz.max() < 0.45 * rate)) @ np.sin(np.outer(orders, phase))


def _band_noise(rng: Generator, samples: int, low: float, high: float, rate: int) -> np.ndarray:
    sections = butter(
        2, [min(low, 0.35 * rate), min(high, 0.45 * rate)], "bandpass", fs=rate, output="sos"
    )
    return sosfilt(sections, rng.standard_normal(samples))


def _alarm(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    high = (time * rng.uniform(3, 6)) % 1 < 0.5
    hz = rng.uniform(700, 1100) * np.where(high, rng.uniform(1.2, 1.5), 1)
    return _harmonics(hz, np.array([1, 0, 0.4, 0, 0.25, 0, 0.15]), rate)


def _bird(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    cycle = (time * rng.uniform(7, 12)) % 1
    hz = rng.uniform(2300, 3400) + rng.uniform(800, 1800) * cycle
    return _harmonics(hz, np.array([1, 0.2]), rate) * np.sin(np.pi * cycle) ** 2


def _engine(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    hz = rng.uniform(55, 95) * (1 + rng.uniform(-0.1, 0.2) * time)
    drone = _harmonics(hz, rng.uniform(0.5, 1, 24) / np.sqrt(np.arange(1, 25)), rate)
    return drone + 2 * _band_noise(rng, len(time), 150, 1500, rate)


def _hiss(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    return _band_noise(rng, len(time), rng.uniform(3000, 4500), rng.uniform(7000, 10000), rate)


def _knock(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    since = time % (time[-1] / round(time[-1] * rng.uniform(5, 8)))
    modes = rng.uniform([150, 350, 700, 1400], [300, 600, 1200, 2500])
    ring = np.sin(2 * np.pi * np.outer(modes, since)).sum(axis=0) * np.exp(-since / 0.025)
    return ring + 2 * rng.standard_normal(len(time)) * np.exp(-since / 0.003)


def _voice(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    pitch = rng.uniform(140, 280)
    hz = pitch * (1 + 0.04 * np.sin(2 * np.pi * rng.uniform(4, 7) * time) - 0.05 * time)
    formants = rng.uniform([400, 1100, 2400], [800, 1900, 3100])
    weights = (1 / (1 + ((pitch * np.arange(1, 25)[:, None] - formants) / 130) ** 2)).sum(axis=1)
    return _harmonics(hz, weights, rate)


VOICES: dict[str, Voice] = {
    "alarm": _alarm,
    "bird": _bird,
    "engine": _engine,
    "hiss": _hiss,
    "knock": _knock,
    "voice": _voice,
}


def generate(label: str, seconds: float, rate: int, rng: Generator) -> np.ndarray:
    """A sound of unit RMS that fades in and out over 5 ms."""
    time = np.arange(round(seconds * rate)) / rate
    samples = VOICES[label](rng, time, rate) * np.minimum(1, np.minimum(time, time[::-1]) / 0.005)
    return samples / np.sqrt(np.mean(samples**2))
