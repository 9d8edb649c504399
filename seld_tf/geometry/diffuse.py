"""What an array hears of sound that comes evenly from everywhere."""

import itertools
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from seld_tf.geometry.angles import spread
from seld_tf.geometry.arrays import Array

_COHERENCE_POINTS = 513


def diffuse_covariance(array: Array, hz: np.ndarray) -> np.ndarray:
    """`(f, channels, channels)` in a field of unit power that comes evenly from everywhere."""
    gains = array.response(spread(600), hz).transpose(2, 1, 0)
    return (gains @ gains.conj().swapaxes(1, 2)).real / gains.shape[2]


@lru_cache(maxsize=8)
def _diffuser(array: Array, rate: int) -> np.ndarray:
    hz = np.linspace(0, rate / 2, _COHERENCE_POINTS)
    values, axes = np.linalg.eigh(diffuse_covariance(array, hz))
    return (axes * np.sqrt(values.clip(0))[:, None] @ axes.swapaxes(1, 2)).astype(np.float32)


def diffuse(array: Array, rate: int, draw: Callable[[int], np.ndarray]) -> np.ndarray:
    """What the channels hear `(samples, channels)` of sound that comes from everywhere.

    Args:
        draw: Gives this many unrelated signals `(n, samples)` with that sound's spectrum.
    """
    from scipy import fft

    mixer = _diffuser(array, rate)
    signals = draw(mixer.shape[1])
    spectra = fft.rfft(signals).T.copy()
    edges = np.linspace(0, len(spectra), len(mixer) + 1).astype(int)
    for matrix, (low, high) in zip(mixer, itertools.pairwise(edges), strict=True):
        spectra[low:high] = spectra[low:high] @ matrix
    return fft.irfft(spectra, signals.shape[1], axis=0)
