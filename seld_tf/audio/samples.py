"""Samples of any type, as checked floats."""

import numpy as np

from seld_tf.errors import SeldError

PEAK_LIMIT = 1e10  # above integer samples saved as floats, below where powers overflow
RATES = (4000, 768000)
_INTEGER_STEPS = {
    np.dtype(order + code): np.float32(2.0 ** (1 - 8 * int(code[1])))
    for code in ("u1", "i1", "i2", "i4")
    for order in "<>"
}


def to_float(samples: np.ndarray) -> np.ndarray:
    """float32 samples, with each integer type's full scale at 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, order="C", copy=False)
    if samples.dtype not in _INTEGER_STEPS:
        raise SeldError(f"audio: expected floats or 8- to 32-bit integers, found {samples.dtype}")
    scaled = samples.astype(np.float32, order="C")
    scaled *= _INTEGER_STEPS[samples.dtype]
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def check_rate(name: object, rate: float) -> None:
    if not RATES[0] <= rate <= RATES[1]:
        raise SeldError(f"{name}: expected {RATES[0]} to {RATES[1]} Hz, found {rate} Hz")


def check_finite(name: object, samples: np.ndarray, start: float, rate: float) -> None:
    """`start` is the time of the first sample."""
    if samples.size and not np.abs(samples).max() < PEAK_LIMIT:
        row, channel = np.argwhere(~(np.abs(samples) < PEAK_LIMIT))[0]
        raise SeldError(
            f"{name}: expected finite samples below {PEAK_LIMIT:g}, found "
            f"{samples[row, channel]} at {start + row / rate:.3f} s"
        )
