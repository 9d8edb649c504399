"""Steady sounds that are no event: diffuse noise, and machines that drone from one direction."""

from functools import lru_cache

import numpy as np
from keras import ops
from scipy import fft

from seld_tf.config import Features
from seld_tf.features import FrontEnd
from seld_tf.geometry import spread
from seld_tf.geometry.diffuse import diffuse

_FRAMES = 199
_DIFFUSE, _MACHINES = 6, 26
_MACHINE_DB = (-6, 20)  # above the diffuse noise
_DIRECT_DB = (-15, 15)  # above the machine's reverberation
_DIRECT_TAPS = 256
_DECAY_SECONDS = (0.005, 0.1)
_FUNDAMENTAL_HZ = (45, 3000)


@lru_cache(maxsize=4)
def backgrounds(features: Features) -> np.ndarray:
    """The `soundfield` features `(kinds, frames, bins, 5)` of such sounds. The first is white
    diffuse noise."""
    rng, rate = np.random.default_rng(0), features.sample_rate
    samples = (_FRAMES + 1) * features.hop
    (array,) = features.layout.arrays
    bed = diffuse(array, rate, lambda n: rng.standard_normal((n, 2 * samples), np.float32))
    gains = array.response(spread(_MACHINES), fft.rfftfreq(_DIRECT_TAPS, 1 / rate))
    arrivals = fft.fftshift(fft.irfft(gains), axes=-1)
    front_end, kinds = FrontEnd(features, margin=1), []
    for kind in range(_DIFFUSE + _MACHINES):
        sound, tail = (bed[start : start + samples] for start in rng.integers(samples, size=2))
        if kind >= _DIFFUSE:
            room = _room(arrivals[kind - _DIFFUSE], tail[: rate // 4].T, rate, rng)
            machine = fft.irfft(fft.rfft(room, samples) * _drone(samples, rate, rng)).T
            sound = sound + machine * (sound.std() / machine.std() * _gain(rng, _MACHINE_DB))
        kinds.append(ops.convert_to_numpy(front_end(sound[None])["soundfield"])[0])
    return np.stack(kinds)


def _gain(rng: np.random.Generator, decibels: tuple[float, float]) -> float:
    return 10 ** (rng.uniform(*decibels) / 20)


def _drone(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The spectrum of noise with resonances and, half of the time, a hum or a whine."""
    hz, knots = fft.rfftfreq(samples, 1 / rate), np.geomspace(50, rate / 2, rng.integers(4, 40))
    spectrum = rng.standard_normal(2 * len(hz), np.float32).view(np.complex64)
    spectrum *= 10 ** (np.interp(hz, knots, rng.normal(0, 6, len(knots))) / 20)
    if rng.random() < 0.5:
        fundamental = round(np.exp(rng.uniform(*np.log(_FUNDAMENTAL_HZ))) / hz[1])
        partials = spectrum[fundamental::fundamental][: rng.integers(1, 20)]
        partials *= np.linalg.norm(spectrum) / np.linalg.norm(partials) * _gain(rng, (-15, 5))
    return spectrum


def _room(direct: np.ndarray, noise: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Impulse responses `(channels, taps)`: the direct sound, and diffuse noise that dies away."""
    room = noise * np.exp(-np.arange(noise.shape[1]) / rate / rng.uniform(*_DECAY_SECONDS))
    room *= np.linalg.norm(direct) / np.linalg.norm(room) / _gain(rng, _DIRECT_DB)
    room[:, :_DIRECT_TAPS] += direct
    return room.astype(np.float32)
