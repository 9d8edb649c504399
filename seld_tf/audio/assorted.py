"""Generated sounds of every kind, which belong to no class: speech-like, noise-like, impulsive and
tonal. The locator learns from them, and a namer learns to leave them unnamed."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage
from scipy.signal import oaconvolve

STEP_SECONDS = 0.05
_AUDIBLE_DB = 25  # below its loudest moment, a sound counts as silent
_PAUSE_SECONDS = 0.5  # a shorter silence belongs to the sound


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _wander(rng: Generator, time: np.ndarray, hz: float) -> np.ndarray:
    """A random curve of about unit size, that turns about this often in a second."""
    knots = np.arange(-1, time[-1] * hz + 2) + rng.random()
    return np.interp(time * hz, knots, rng.standard_normal(len(knots)))


def colour(rng: Generator, samples: np.ndarray, rate: int, ripple_db: float = 6) -> np.ndarray:
    """Filters along the last axis with a random slope, resonances and, often, band limits."""
    size = fft.next_fast_len(samples.shape[-1] + rate // 20, real=True)
    octaves = np.log2(fft.rfftfreq(size, 1 / rate).clip(40) / 1000)
    knots = np.linspace(-4.5, 4, rng.integers(4, 30))
    decibels = np.interp(octaves, knots, rng.normal(0, rng.uniform(0.3, 1) * ripple_db, len(knots)))
    decibels += rng.uniform(-1, 0.3) * ripple_db * octaves
    if rng.random() < 0.5:
        decibels -= rng.uniform(6, 24) * (rng.uniform(-4, 1) - octaves).clip(0)
    if rng.random() < 0.4:
        decibels -= rng.uniform(6, 30) * (octaves - rng.uniform(-0.5, 3)).clip(0)
    gains = (10 ** (decibels / 20)).astype(np.float32)
    spectra = fft.rfft(samples.astype(np.float32), size)
    return fft.irfft(spectra * gains, size)[..., : samples.shape[-1]]


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / (np.sqrt(np.mean(samples**2)) + 1e-20)


def _noise(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    return _unit(colour(rng, rng.standard_normal(len(time), np.float32), rate))


def _buzz(hz: np.ndarray, rate: int) -> np.ndarray:
    """Every harmonic of a changing pitch, at one level."""
    half_phase = np.pi * np.cumsum(hz) / rate + 1e-4
    count = 2 * np.floor(0.48 * rate / hz.max()).clip(1) + 1
    return _unit(np.sin(count * half_phase) / np.sin(half_phase) - 1)


def _gate(rng: Generator, time: np.ndarray, on: float, off: float, edge: float) -> np.ndarray:
    """Bursts of about `on` seconds, about `off` apart, each at its own level."""
    count = int(3 * time[-1] / (on + off)) + 2
    regular = rng.choice([0.05, 0.5])
    lengths = np.tile([on, off], count) * np.exp(rng.normal(0, regular, 2 * count))
    levels = np.tile([1, 0], count) * np.exp(rng.normal(0, regular, 2 * count))
    steps = np.append(levels, 0)[np.searchsorted(np.cumsum(lengths), time)]
    return ndimage.uniform_filter1d(steps, max(1, round(edge / time[1])), mode="constant").clip(0)


def _vowels(rng: Generator, source: np.ndarray, rate: int, scale: float) -> np.ndarray:
    """Passes a source through formants that change several times a second."""
    step = round(rng.uniform(0.06, 0.2) * rate)
    padded = np.pad(source, (step, 2 * step - len(source) % step)).astype(np.float32)
    pieces = np.lib.stride_tricks.sliding_window_view(padded, 2 * step)[::step]
    hz = fft.rfftfreq(2 * step, 1 / rate)
    formants = scale * rng.uniform(
        [280, 850, 2200, 3200], [850, 2300, 3100, 4400], (len(pieces), 4)
    )
    heights = np.array([1, 0.5, 0.2, 0.1])[:, None]
    gains = np.sum(heights / np.hypot(1, (hz - formants[..., None]) / (70 * scale)), axis=1)
    voiced = fft.irfft(fft.rfft(pieces * np.hanning(2 * step)) * gains / np.hypot(1, hz / 3000))
    return _unit((voiced[:-1, step:] + voiced[1:, :step]).ravel()[: len(source)])


def _speech(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    pitch = log_uniform(rng, 85, 280) * np.exp(0.12 * _wander(rng, time, 4))
    source = _buzz(pitch, rate) + rng.uniform(0.02, 0.3) * rng.standard_normal(len(time))
    syllables = _gate(rng, time, 0.17, 0.05, 0.04)
    hiss = np.diff(_noise(rng, time, rate), prepend=0)
    consonants = _unit(hiss) * _gate(rng, time, 0.07, 0.35, 0.02) * rng.uniform(0.05, 0.3)
    phrases = _gate(rng, time, 1.6, rng.uniform(0.05, 0.4), 0.05)
    return (_vowels(rng, source, rate, rng.uniform(0.9, 1.2)) * syllables + consonants) * phrases


def _call(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Cries, barks, laughs and birds."""
    bursts = _gate(rng, time, log_uniform(rng, 0.08, 1.6), log_uniform(rng, 0.05, 0.7), 0.03)
    bend = rng.uniform(0.02, 0.25) * _wander(rng, time, log_uniform(rng, 1.5, 15))
    pitch = log_uniform(rng, 180, 2200) * np.exp(bend + 0.01 * _wander(rng, time, 150))
    source = _buzz(pitch, rate) + log_uniform(rng, 0.02, 1.2) * rng.standard_normal(len(time))
    if rng.random() < 0.5:
        return _vowels(rng, source, rate, rng.uniform(1, 1.9)) * bursts
    return colour(rng, source, rate) * bursts


def _rush(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Water, wind and air: noise that is steady, or swells."""
    samples = np.zeros(len(time))
    for _ in range(2):
        swell = log_uniform(rng, 0.02, 0.9) * _wander(rng, time, log_uniform(rng, 0.3, 5))
        samples += _noise(rng, time, rate) * np.exp(swell)
    return samples


def _breath(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Coughs, sneezes, scrapes and sprays: noise in bursts."""
    edge = log_uniform(rng, 0.005, 0.15)
    bursts = _gate(rng, time, log_uniform(rng, 0.08, 0.7), log_uniform(rng, 0.08, 0.9), edge)
    return _rush(rng, time, rate) * bursts ** rng.uniform(1, 2)


def _strike(rng: Generator, rate: int, seconds: float) -> np.ndarray:
    """One blow: a click, and modes that ring for about so long."""
    time = np.arange(round(min(5 * seconds, 2) * rate) + 2) / rate
    modes = log_uniform(rng, 90, 2500) * np.exp(rng.uniform(0, 2, rng.integers(2, 12)))
    modes = modes[modes < rate / 2, None]
    decays = seconds * rng.uniform(0.3, 1, modes.shape)
    ring = np.sum(np.sin(2 * np.pi * modes * time) * np.exp(-time / decays), axis=0)
    click = _noise(rng, time, rate) * np.exp(-time / (seconds * log_uniform(rng, 0.05, 1)))
    return ring * log_uniform(rng, 0.02, 1) + click


def _struck(rng: Generator, time: np.ndarray, rate: int, at: np.ndarray, ring: float) -> np.ndarray:
    """A few different blows, at these times."""
    samples, spread = np.zeros(len(time)), rng.uniform(0.1, 1.1)
    starts, kinds = (at[at < time[-1]] * rate).astype(int), rng.integers(1, 4)
    for kind in range(kinds):
        pulses, own = np.zeros(len(time)), starts[kind::kinds]
        pulses[own] = np.exp(rng.normal(0, spread, len(own))) * rng.choice([-1, 1], len(own))
        samples += oaconvolve(pulses, _strike(rng, rate, ring))[: len(time)]
    return samples


def _blows(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Knocks, steps, ticks and slams."""
    gaps = log_uniform(rng, 0.1, 1.1) * np.exp(rng.normal(0, rng.choice([0.01, 0.5]), 60))
    blows = _struck(rng, time, rate, np.cumsum(gaps) - gaps[0], log_uniform(rng, 0.003, 0.15))
    return _unit(blows) + log_uniform(rng, 0.005, 0.4) * _noise(rng, time, rate)


def _crackle(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Fire, rain, keys and paper: many small clicks over noise."""
    at = rng.uniform(0, time[-1], 2 + int(log_uniform(rng, 4, 400) * time[-1]))
    clicks = _unit(_struck(rng, time, rate, at, log_uniform(rng, 0.001, 0.015)))
    clicks *= np.exp(rng.uniform(0, 0.8) * _wander(rng, time, 5))
    return clicks + log_uniform(rng, 0.03, 1.5) * _noise(rng, time, rate)


def _machine(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Engines, saws and rotors."""
    bend = log_uniform(rng, 0.003, 0.25) * _wander(rng, time, log_uniform(rng, 0.4, 3))
    hz = log_uniform(rng, 10, 260) * np.exp(bend)
    beat = 1 + rng.uniform(0, 1) * np.sin(2 * np.pi * np.cumsum(hz) / rate)
    drone = _unit(colour(rng, _buzz(hz, rate), rate))
    return (drone + log_uniform(rng, 0.1, 3) * _noise(rng, time, rate) * beat) * np.exp(2 * bend)


def _notes(rng: Generator, time: np.ndarray, rate: int) -> np.ndarray:
    """Music, bells, phones and alarms."""
    length, samples = log_uniform(rng, 0.06, 1.2), np.zeros(len(time))
    note, since = np.divmod(time, length)
    for _ in range(rng.integers(1, 4)):
        scale = 2 ** (rng.integers(-6, 7, rng.integers(1, 9)) / 12)
        hz = log_uniform(rng, 120, 2200) * scale[note.astype(int) % len(scale)]
        samples += _buzz(hz * np.exp(log_uniform(rng, 1e-4, 0.02) * _wander(rng, time, 10)), rate)
    envelope = np.exp(-since * rng.uniform(0, 4) / length) * (
        since < length * rng.uniform(0.5, 1.3)
    )
    envelope = ndimage.uniform_filter1d(envelope, round(0.004 * rate))
    return colour(rng, samples, rate, ripple_db=10) * envelope


# Each kind, and the range of its length in seconds.
KINDS: dict[str, tuple[Callable[[Generator, np.ndarray, int], np.ndarray], float, float]] = {
    "speech": (_speech, 1, 9),
    "call": (_call, 0.4, 6),
    "rush": (_rush, 1.5, 8),
    "breath": (_breath, 0.3, 4),
    "blows": (_blows, 0.3, 6),
    "crackle": (_crackle, 0.6, 8),
    "machine": (_machine, 1.5, 8),
    "notes": (_notes, 0.5, 6),
}


def draw(rate: int, rng: Generator, longest: float, kind: str | None = None) -> np.ndarray:
    """A sound of any kind, at unit RMS where it is audible, and without silent ends."""
    make, shortest, most = KINDS[kind or list(KINDS)[rng.integers(len(KINDS))]]
    time = np.arange(round(min(longest, rng.uniform(shortest, most)) * rate)) / rate
    samples = make(rng, time, rate)
    spans = audible_spans(samples, rate)
    if not spans:
        return draw(rate, rng, longest, kind)
    samples = samples[round(spans[0][0] * rate) : round(spans[-1][1] * rate)]
    time = time[: len(samples)]
    samples = samples * np.minimum(
        1, np.minimum(time / 0.002, time[::-1] / log_uniform(rng, 0.003, 0.1))
    )
    audible = sum(end - start for start, end in spans) * rate
    return (samples / np.sqrt(np.sum(samples**2) / audible + 1e-30)).astype(np.float32)


def audible_spans(samples: np.ndarray, rate: int) -> list[tuple[float, float]]:
    """When a dry sound counts as sounding, in seconds from its start."""
    step = round(STEP_SECONDS * rate)
    power = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step).var(axis=1)
    loud = np.flatnonzero(power > power.max() * 10 ** (-_AUDIBLE_DB / 10))
    runs = np.split(loud, np.flatnonzero((np.diff(loud) - 1) * STEP_SECONDS > _PAUSE_SECONDS) + 1)
    return [(run[0] * step / rate, (run[-1] + 1) * step / rate) for run in runs if len(run)]
