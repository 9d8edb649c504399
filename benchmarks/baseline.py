"""Log-mel and GCC-PHAT in plain librosa and NumPy, as the tests' oracle computes them."""

import itertools
from pathlib import Path

import librosa
import numpy as np


def logmel_gcc(path: Path) -> np.ndarray:
    samples, rate = librosa.load(path, sr=32000, mono=False)
    short, long = (
        librosa.stft(samples, n_fft=size, hop_length=320, pad_mode="reflect")
        for size in (1024, 2048)
    )
    bank = librosa.filters.mel(sr=rate, n_fft=1024, n_mels=96, fmin=50, fmax=16000)
    planes = list(librosa.power_to_db(bank @ np.abs(short) ** 2, top_db=None))
    for a, b in itertools.combinations(long, 2):
        lags = np.fft.irfft(np.exp(1j * np.angle(b * a.conj())), axis=0)
        planes.append(np.concatenate([lags[-48:], lags[:49]])[:96])
    return np.stack(planes)
