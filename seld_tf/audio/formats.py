"""Tells apart the kinds of four-channel audio by their physics.

- Small omnidirectional microphones hear nearly the same pressure below 1 kHz, whatever the scene,
  and at 2 to 4 kHz they do not.
- The sum of A-format's cardioids has three quarters of their power, whatever the scene.
- B-format hears a plane wave with real gains. Its three dipoles then have once the power of W in
  SN3D, three times in N3D, and twice in FuMa.
"""

from typing import Literal

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.geometry.channels import FOA_CHANNELS, FROM_ACN

Found = Literal["foa", "mic", "a_format", "other"]

_BLOCK_SECONDS = 0.2
_SPAN_SECONDS = 3.0
_BANDS_HZ = ((100, 400), (400, 1000), (2000, 4000))
_ROUNDING = 4 / 32768  # in audio this faint, the weaker channels round to nothing
_SMALL_METRES = 0.12
_FRAME_SECONDS = 0.02
_CELL_BINS, _CELLS = 8, 5  # from 200 Hz up; real microphones keep their gains to about 2 kHz
_FUMA_RATIO = (1.65, 2.25)
_ACN_AS_FUMA_RATIO = (0.4, 0.6)
_NEAR_N3D = 2.5
_FEWEST_CELLS, _ENOUGH_CELLS = 20, 60
_PATIENCE_SECONDS = 60  # to wait for plane waves that could show FuMa
_FINDINGS = {
    "foa": "what is plainly FOA",
    "mic": "what is plainly MIC audio, from omnidirectional microphones",
    "a_format": "what is plainly A-format; give --array a_format",
    "fuma": "what is plainly FuMa B-format; give --array fuma",
    "acn": "what is plainly in ACN order, as AmbiX is; give --array foa",
    "other": "a first channel whose level cannot be that of W",
}


def _spectra(samples: np.ndarray, size: int) -> np.ndarray:
    """`(blocks, bins, channels)`, without the blocks of digital silence."""
    blocks = samples[: len(samples) // size * size].reshape(-1, size, samples.shape[1])
    blocks = blocks[blocks.any(axis=(1, 2))]
    tapered = blocks * np.hanning(size).astype(blocks.dtype)[:, None]
    return np.fft.rfft(tapered, axis=1, norm="ortho")  # without a norm, NumPy works in float64


class _Band:
    """One frequency band of each block, and its strongest component with real gains.

    Attributes:
        level: The band's power in dB.
        common: The part of that power which the channels' sum has: 1 if they are the same.
        ratio: The power of the last three channels over that of the first.
        share: The component's part of the power.
        likeness: 1 if its four gains are equal.
        first: The first channel's part of its power.
        powers: Each channel's part of the band's power, over all blocks.
        phase: The size of the covariance's imaginary part, which delays between channels cause.
    """

    def __init__(self, spectra: np.ndarray, low_hz: int, high_hz: int) -> None:
        band = spectra[:, round(low_hz * _BLOCK_SECONDS) : round(high_hz * _BLOCK_SECONDS)]
        sizes = np.linalg.norm(band, axis=-1, keepdims=True) + 1e-30
        self.level = 20 * np.log10(sizes.mean(axis=(1, 2)))
        band = band / sizes  # so that hum cannot decide
        covariance = band.conj().swapaxes(1, 2) @ band / band.shape[1]
        powers = covariance.real.diagonal(axis1=1, axis2=2)
        self.common = covariance.real.sum(axis=(1, 2)) / FOA_CHANNELS
        self.ratio = powers[:, 1:].sum(axis=1) / (powers[:, 0] + 1e-30)
        values, vectors = np.linalg.eigh(covariance.real)
        self.share, self.first = values[:, -1], vectors[:, 0, -1] ** 2
        self.likeness = vectors[:, :, -1].sum(axis=1) ** 2 / FOA_CHANNELS
        self.powers = powers.mean(axis=0)
        self.phase = np.linalg.norm(covariance.imag, axis=(1, 2))

    @property
    def plane_waves(self) -> np.ndarray:
        w_fits = (self.first > 0.12) & (self.first < 0.75)
        return (self.share > 0.55) & (self.phase < 0.25) & (self.likeness < 0.8) & w_fits

    @property
    def same_pressure(self) -> np.ndarray:
        return (self.common > 0.5) & (self.likeness > 0.92)

    @property
    def quietest(self) -> np.ndarray:
        return self.level <= np.percentile(self.level, 20)


def detect_format(samples: np.ndarray, rate: int) -> Found | None:
    """What audio `(samples, 4)` plainly is, or None if it does not show. FuMa counts as `foa`."""
    spectra = _spectra(samples, round(_BLOCK_SECONDS * rate))
    if len(spectra) < 2:
        return None
    bands = low, middle, high = [_Band(spectra, *hz) for hz in _BANDS_HZ]
    audible = np.abs(samples).max() > _ROUNDING
    if audible and all(not 0.2 < np.median(band.ratio) < 10 for band in bands):
        return "other"
    # One dry FOA source at 45°, 35° also has four equal gains, but at every frequency.
    same_pressure = low.same_pressure | middle.same_pressure
    fading = 1 - high.common > 1.4 * (1 - np.maximum(low.common, middle.common)) + 0.02
    if same_pressure.mean() >= 0.85 and same_pressure[low.quietest].all() and fading.mean() >= 0.6:
        return "mic"
    if _is_a_format(middle, high):
        return "a_format"
    evidence = sum(band.plane_waves.sum() for band in bands)
    # In SN3D, W has half the power even where reverberation hides every plane wave.
    half = all(0.4 < b.powers[0] < 0.6 and b.powers[1:].max() < 0.33 for b in bands)
    doubtful = np.mean(same_pressure | (middle.common > 0.5)) > 0.8
    return "foa" if (evidence >= 2 or half) and not doubtful else None


def _is_a_format(*bands: _Band) -> bool:
    """A lasting FOA source can give the same sum. But it keeps to one ratio of powers, and in its
    pauses the sum is lost."""
    common = np.concatenate([band.common for band in bands])
    quiet = np.concatenate([band.common[band.quietest] for band in bands])
    if np.mean(common > 0.5) < 0.95 or not 0.6 < np.median(quiet) < 0.85:
        return False
    low, median, high = np.percentile(np.concatenate([band.ratio for band in bands]), [10, 50, 90])
    if low > 0.5 and high < 2:  # as SN3D has
        return False
    pauses = all(np.ptp(band.level) > 10 and band.share.min() < 0.9 for band in bands)
    return bool(pauses or high > 2 * low or not 0.6 < median < 4.5)


def plane_wave_cells(samples: np.ndarray, rate: int) -> np.ndarray:
    """For each cell of time and frequency in B-format audio that holds one plane wave, the power
    `(cells, 3)` of the last three channels over that of the first."""
    spectra = _spectra(samples, round(_FRAME_SECONDS * rate))[:, 4 : 4 + _CELL_BINS * _CELLS]
    cells = spectra.reshape(-1, _CELL_BINS, FOA_CHANNELS).astype(complex)
    powers = np.sum(np.abs(cells) ** 2, axis=1)
    intensity = np.sum(cells[..., 1:] * cells[..., :1].conj(), axis=1).real
    plane = np.sum(intensity**2, axis=1) > 0.85 * powers[:, 0] * powers[:, 1:].sum(axis=1)
    return powers[plane, 1:] / powers[plane, :1]


def is_fuma(cells: np.ndarray) -> bool:
    """Whether `plane_wave_cells` have FuMa's ratio, and lie no steeper when read in its order."""
    if len(cells) < _FEWEST_CELLS:
        return False
    lower, median = np.percentile(cells.sum(axis=1), [25, 50])
    _, z_in_acn, z_in_fuma = np.mean(cells / cells.sum(axis=1, keepdims=True), axis=0)
    steeper = z_in_fuma - z_in_acn
    if _FUMA_RATIO[1] <= median < _NEAR_N3D:
        return bool(steeper < -0.2)
    return bool(_FUMA_RATIO[0] < median < _FUMA_RATIO[1] and lower > 1.5 and steeper < 0.25)


def is_acn(cells: np.ndarray) -> bool:
    """Whether the `plane_wave_cells` of audio that was converted from FuMa were SN3D already. W
    has then been raised by 3 dB, and X has been taken for Z."""
    if len(cells) < _FEWEST_CELLS:
        return False
    z_in_acn, z_in_fuma, _ = np.mean(cells / cells.sum(axis=1, keepdims=True), axis=0)
    low, high = _ACN_AS_FUMA_RATIO
    return bool(low < np.median(cells.sum(axis=1)) < high and z_in_fuma > z_in_acn + 0.2)


class FormatGuard:
    """Raises once audio is plainly not this array's. It is `settled` when it needs no more.

    Args:
        stated: Whether the channels' order is given, by metadata or by the user.
    """

    def __init__(self, name: object, array: Array, rate: int, stated: bool) -> None:
        self._name, self._array, self._rate = name, array, rate
        self._held: list[np.ndarray] = []
        self._count, self._spans, self._confirmed = 0, 0, False
        doubted = array.ambisonics == "fuma" or (array.ambisonics == "acn" and not stated)
        self._order_known = not doubted
        self._cells = np.zeros((0, 3))
        small = array.omnidirectional and array.count == FOA_CHANNELS and array.span < _SMALL_METRES
        self.settled = not (array.ambisonics or small)

    def push(self, samples: np.ndarray, last: bool = False) -> None:
        self._held.append(samples.copy())
        self._count += len(samples)
        if self._count < _SPAN_SECONDS * self._rate and not last:
            return
        span, self._held, self._count = np.concatenate(self._held), [], 0
        self._spans += bool(span.any())
        if not self._confirmed:
            self._confirm(span)
        out_of_patience = self._spans * _SPAN_SECONDS >= _PATIENCE_SECONDS
        if not self._order_known:
            self._cells = np.concatenate([self._cells, plane_wave_cells(span, self._rate)])
            if len(self._cells) >= _ENOUGH_CELLS or last or out_of_patience:
                self._order_known = True
                if self._array.ambisonics == "acn" and is_fuma(self._cells):
                    self._refuse("fuma")
                if self._array.ambisonics == "fuma" and is_acn(self._cells):
                    self._refuse("acn")
        self.settled = (self._confirmed or out_of_patience) and self._order_known

    def _confirm(self, span: np.ndarray) -> None:
        if self._array.ambisonics == "a_format":  # judged as it was before its conversion
            found = detect_format(span @ FROM_ACN["a_format"].astype(np.float32), self._rate)
            wrong, self._confirmed = found in ("foa", "mic"), found == "a_format"
        else:
            found = detect_format(span, self._rate)
            wrong = (found == "foa") != (self._array.format == "foa")
            self._confirmed = found == self._array.format
        if found and wrong:
            self._refuse(found)

    def _refuse(self, found: str) -> None:
        expected, finding = self._array.format.upper(), _FINDINGS[found]
        if self._array.ambisonics == "a_format":
            expected = "A-format"
        if self._array.ambisonics == "fuma" and found == "acn":
            expected = "FuMa"
        raise SeldError(
            f"{self._name}: expected {expected} audio, found {finding} (--nocheck_format "
            "overrules this)"
        )
