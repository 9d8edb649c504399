"""Slaney's mel scale: linear below 1 kHz, logarithmic above, triangles of equal area."""

import numpy as np

_HZ_PER_MEL = 200 / 3
_KNEE_MEL = 15.0
_LOG_STEP = np.log(6.4) / 27


def band_edges(bands: int, min_hz: float, max_hz: float) -> np.ndarray:
    """`bands + 2` frequencies. Band b rises from edge b, peaks at b + 1 and ends at b + 2."""
    low, high = (
        hz / _HZ_PER_MEL if hz < 1000 else _KNEE_MEL + np.log(hz / 1000) / _LOG_STEP
        for hz in (min_hz, max_hz)
    )
    mels = np.linspace(low, high, bands + 2)
    return np.where(
        mels < _KNEE_MEL, mels * _HZ_PER_MEL, 1000 * np.exp((mels - _KNEE_MEL) * _LOG_STEP)
    )


def band_centres(bands: int, min_hz: float, max_hz: float) -> tuple[float, ...]:
    return tuple(band_edges(bands, min_hz, max_hz)[1:-1].tolist())


def filterbank(sample_rate: int, fft: int, bands: int, min_hz: float, max_hz: float) -> np.ndarray:
    """Weights `(fft / 2 + 1, bands)`."""
    edges = band_edges(bands, min_hz, max_hz)
    hz = np.fft.rfftfreq(fft, 1 / sample_rate)
    triangles = [np.interp(hz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.stack(triangles, axis=1) * 2 / (edges[2:] - edges[:-2])
