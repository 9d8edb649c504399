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


def _principal(spectra: np.ndarray, low: int, high: int) -> tuple[np.ndarray, np.ndarray]:
    """For each block, the strongest component's share of a band and its gains on the channels."""
    band = spectra[:, round(low * _BLOCK_SECONDS) : round(high * _BLOCK_SECONDS)]
    band = band / (np.linalg.norm(band, axis=-1, keepdims=True) + 1e-30)  # so hum cannot decide
    values, vectors = np.linalg.eigh((band.conj().swapaxes(1, 2) @ band).real / band.shape[1])
    return values[:, -1], vectors[:, :, -1]


def detect_format(samples: np.ndarray, rate: int) -> Format | None:
    """The format that audio `(samples, 4)` plainly has, or None if it does not show."""
    size = round(_BLOCK_SECONDS * rate)
    blocks = samples[: len(samples) // size * size].reshape(-1, size, CHANNELS)
    blocks = blocks[blocks.any(axis=(1, 2))]
    if len(blocks) < 2:
        return None
    spectra = np.fft.rfft(blocks * np.hanning(size)[:, None], axis=1)
    share, gains = _principal(spectra, 100, 400)
    likeness = gains.sum(axis=1) ** 2 / CHANNELS
    same_pressure = (share > 0.75) & (likeness > 0.95)
    if same_pressure.mean() >= 0.8:
        # One dry FOA source at 45°, 35° also has four equal gains, but at every frequency.
        high_share, _ = _principal(spectra, 2000, 4000)
        return "mic" if np.mean(high_share < share - 0.2) >= 0.8 else None
    plane_wave = (share > 0.45) & (likeness < 0.8) & (np.abs(gains[:, 0] ** 2 - 0.38) < 0.27)
    # Two capsules alone can mimic a plane wave, so a dead channel decides nothing.
    alive = blocks.any(axis=(0, 1)).all()
    return "foa" if alive and plane_wave.sum() >= 2 and not same_pressure.any() else None


class FormatGuard:
    """Listens to audio until its format shows, and raises if that is not the expected one."""

    def __init__(self, name: object, expected: Format, rate: int) -> None:
        self._name, self._expected, self._rate = name, expected, rate
        self._held: list[np.ndarray] = []
        self._count = 0
        self._settled = False

    def push(self, samples: np.ndarray, last: bool = False) -> None:
        if self._settled:
            return
        self._held.append(samples.copy())
        self._count += len(samples)
        if self._count < _SPAN_SECONDS * self._rate and not last:
            return
        found = detect_format(np.concatenate(self._held), self._rate)
        self._held, self._count, self._settled = [], 0, found == self._expected
        if found and not self._settled:
            raise SeldError(
                f"{self._name}: expected {self._expected.upper()} audio, found what is plainly "
                f"{found.upper()} (--nocheck_format overrules this)"
            )
