"""Tells FOA from MIC, which both have four channels, by their physics.

Below 400 Hz the capsules of a small array hear nearly the same pressure, whatever the scene, and at
2 to 4 kHz they do not. FOA channels hear a source with real gains that depend on its direction
alone, and W has a quarter (N3D) to a half (SN3D) of the power.
"""

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.geometry import CHANNELS, Format

_BLOCK_SECONDS = 0.2
_SPAN_SECONDS = 3.0


class _Band:
    """The strongest component with real gains in one frequency band, for each block.

    Attributes:
        share: Its part of the band's power.
        likeness: 1 if its four gains are equal.
        first: The first channel's part of its power.
        powers: Each channel's part of the band's power, over all blocks.
        phase: The size of the covariance's imaginary part, which delays between channels cause.
    """

    def __init__(self, spectra: np.ndarray, low_hz: int, high_hz: int) -> None:
        band = spectra[:, round(low_hz * _BLOCK_SECONDS) : round(high_hz * _BLOCK_SECONDS)]
        band = band / (np.linalg.norm(band, axis=-1, keepdims=True) + 1e-30)  # so hum cannot decide
        covariance = band.conj().swapaxes(1, 2) @ band / band.shape[1]
        values, vectors = np.linalg.eigh(covariance.real)
        self.share, self.first = values[:, -1], vectors[:, 0, -1] ** 2
        self.likeness = vectors[:, :, -1].sum(axis=1) ** 2 / CHANNELS
        self.powers = covariance.real.diagonal(axis1=1, axis2=2).mean(axis=0)
        self.phase = np.linalg.norm(covariance.imag, axis=(1, 2))

    @property
    def plane_waves(self) -> np.ndarray:
        w_fits = (self.first > 0.12) & (self.first < 0.75)
        return (self.share > 0.55) & (self.phase < 0.25) & (self.likeness < 0.8) & w_fits


def detect_format(samples: np.ndarray, rate: int) -> Format | None:
    """The format that audio `(samples, 4)` plainly has, or None if it does not show."""
    size = round(_BLOCK_SECONDS * rate)
    blocks = samples[: len(samples) // size * size].reshape(-1, size, CHANNELS)
    blocks = blocks[blocks.any(axis=(1, 2))]
    # With a dead channel, either format can pass for the other.
    if len(blocks) < 2 or not blocks.any(axis=(0, 1)).all():
        return None
    spectra = np.fft.rfft(blocks * np.hanning(size).astype(blocks.dtype)[:, None], axis=1)
    low, middle, high = (_Band(spectra, *hz) for hz in ((100, 400), (400, 1000), (2000, 4000)))
    same_pressure = (low.share > 0.75) & (low.likeness > 0.95)
    if same_pressure.mean() >= 0.8:
        # One dry FOA source at 45°, 35° also has four equal gains, but at every frequency.
        return "mic" if np.mean(high.share < low.share - 0.2) >= 0.6 else None
    evidence = sum(band.plane_waves.sum() for band in (low, middle, high))
    # In SN3D, W has half the power even where reverberation hides every plane wave.
    half = all(0.4 < b.powers[0] < 0.6 and b.powers[1:].max() < 0.33 for b in (low, middle, high))
    return "foa" if (evidence >= 2 or half) and not same_pressure.any() else None


class FormatGuard:
    """Raises once audio shows another format than the expected one. It is `settled` once it shows
    that one, and needs no more."""

    def __init__(self, name: object, expected: Format, rate: int) -> None:
        self._name, self._expected, self._rate = name, expected, rate
        self._held: list[np.ndarray] = []
        self._count = 0
        self.settled = False

    def push(self, samples: np.ndarray, last: bool = False) -> None:
        self._held.append(samples.copy())
        self._count += len(samples)
        if self._count < _SPAN_SECONDS * self._rate and not last:
            return
        found = detect_format(np.concatenate(self._held), self._rate)
        self._held, self._count, self.settled = [], 0, found == self._expected
        if found and not self.settled:
            raise SeldError(
                f"{self._name}: expected {self._expected.upper()} audio, found what is plainly "
                f"{found.upper()} (--nocheck_format overrules this)"
            )
