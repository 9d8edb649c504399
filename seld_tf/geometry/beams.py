"""Beams: mixtures of an array's channels that pass one direction and turn down the others."""

from typing import Any

import numpy as np

from seld_tf.geometry.arrays import Array
from seld_tf.geometry.diffuse import diffuse_covariance
from seld_tf.geometry.steering import mixdown

_POOLED_BINS = 4  # share one covariance
_SELF_NOISE = 0.03  # beside the mean channel's power; it allows for microphones that differ


class Beamformer:
    """Minimum-power distortionless beams, on spectra without their first bin.

    Args:
        fft: The size of the transform, a multiple of 8.
        diffuse: How much diffuse sound to assume, beside the power that is heard. Without any, a
            beam cancels its own source where that is a little off its axis, or has strong echoes.
    """

    def __init__(self, array: Array, rate: float, fft: int, diffuse: float) -> None:
        self._array, self._hz = array, np.fft.rfftfreq(fft, 1 / rate)[1:]
        self._mixer = mixdown(array)
        mixer = np.eye(array.count) if self._mixer is None else self._mixer
        centres = self._hz.reshape(-1, _POOLED_BINS).mean(axis=1)
        loading = diffuse * mixer.T @ diffuse_covariance(array, centres) @ mixer
        self._loading = (loading + _SELF_NOISE * np.eye(mixer.shape[1])).astype(np.complex64)

    def mixed(self, values: Any, xp: Any = np) -> Any:
        """`(channels, n, m)`, with the channels of a large array mixed down to fewer."""
        return values if self._mixer is None else xp.einsum("cd,cnm->dnm", self._mixer, values)

    def plane_waves(self, vectors: np.ndarray) -> np.ndarray:
        """How sound from these directions `(n, 3)` is heard, `(n, bins, channels)`."""
        responses = self.mixed(self._array.response(vectors, self._hz).swapaxes(0, 1))
        return np.ascontiguousarray(responses.transpose(1, 2, 0), np.complex64)

    def steer(self, spectra: Any, waves: Any, xp: Any = np) -> Any:
        """The beams' spectra, `(beams, frames, bins)`.

        Args:
            spectra: `(channels, frames, bins)`, of `mixed` audio.
            waves: `(beams, parts, bins, channels)`: the `plane_waves` that each beam follows, in
                each of some equal parts of the time.
            xp: `numpy`, or the same functions for tensors.
        """
        (channels, frames, bins), parts = spectra.shape, waves.shape[1]
        spectra = xp.ascontiguousarray(xp.transpose(spectra, (2, 0, 1)))
        inverse = xp.linalg.inv(self.covariance(spectra, xp) + self._loading)
        waves = xp.reshape(xp.transpose(waves, (2, 1, 0, 3)), (len(self._loading), -1, channels))
        filters = xp.conj(waves) @ inverse
        gains = xp.real(xp.einsum("bnc,bnc->bn", filters, waves))[..., None]
        filters *= xp.astype(1 / (gains + 1e-12), "complex64")
        by_part = xp.transpose(xp.reshape(spectra, (bins, channels, parts, -1)), (0, 2, 1, 3))
        beams = xp.reshape(filters, (bins, parts, -1, channels)) @ by_part
        return xp.reshape(xp.transpose(beams, (2, 1, 3, 0)), (-1, frames, bins))

    def covariance(self, spectra: Any, xp: Any = np) -> Any:
        """Of `(bins, channels, frames)`, for each few bins, with a mean power of 1. Every frame
        counts alike, so that the pauses of one source show where the others are."""
        _, channels, frames = spectra.shape
        conjugate = xp.conj(spectra)
        weights = 1 / (xp.sum(xp.real(spectra * conjugate), axis=1, keepdims=True) + 1e-20)
        weighted = spectra * xp.astype(weights * (channels / frames / _POOLED_BINS), "complex64")
        products = weighted @ xp.transpose(conjugate, (0, 2, 1))
        return xp.sum(xp.reshape(products, (-1, _POOLED_BINS, channels, channels)), axis=1)
