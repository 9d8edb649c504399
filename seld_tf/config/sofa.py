"""Reads an array's measured impulse responses from a SOFA file."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.geometry import Array, to_vectors
from seld_tf.geometry.measured import Measured

_MAX_BYTES = 1_000_000_000
_FEWEST_DIRECTIONS = 12
_LONGEST_DELAY_SECONDS = 0.1


def read_sofa(path: Path) -> Array:
    import sofar

    if (size := path.stat().st_size) > _MAX_BYTES:
        raise SeldError(f"{path}: expected a SOFA file of at most 1 GB, found {size / 1e9:.1f}")
    try:
        with warnings.catch_warnings(action="ignore"):  # about conventions that are out of date
            sofa = sofar.read_sofa(str(path), verify=False, verbose=False)
        measured = _measured(sofa)
        return Array(measured=measured, rate=measured.rate, name=path.stem)
    except (OSError, ValueError, AttributeError, KeyError, RuntimeError) as error:
        raise SeldError(f"{path}: expected a SOFA file of impulse responses ({error})") from None


def _measured(sofa: Any) -> Measured:
    responses, rate = np.asarray(sofa.Data_IR, float), float(np.ravel(sofa.Data_SamplingRate)[0])
    vectors = _vectors(sofa.SourcePosition, sofa.SourcePosition_Type)
    if responses.ndim != 3 or len(vectors) != len(responses) or len(vectors) < _FEWEST_DIRECTIONS:
        raise ValueError(f"it needs a source position for each of {_FEWEST_DIRECTIONS} or more")
    view = _vectors(
        getattr(sofa, "ListenerView", [1, 0, 0]), getattr(sofa, "ListenerView_Type", "")
    )
    if not np.allclose(view, [1, 0, 0], atol=1e-3) or np.any(sofa.ListenerPosition):
        raise ValueError("its listener must stand at the origin and face along x")
    delays = np.broadcast_to(sofa.Data_Delay, responses.shape[:2])
    if np.abs(delays).max() > _LONGEST_DELAY_SECONDS * rate:
        raise ValueError("its delays are too long for one array")
    if np.ptp(delays):
        delays = delays - delays.min()
        size = responses.shape[2] + int(delays.max()) + 1
        shifts = np.exp(-2j * np.pi * delays[..., None] * np.fft.rfftfreq(size))
        responses = np.fft.irfft(np.fft.rfft(responses, size) * shifts, size)
    return Measured.cut(vectors, responses, rate)


def _vectors(positions: Any, kind: str) -> np.ndarray:
    """SOFA's axes and angles are the toolkit's."""
    rows = np.atleast_2d(np.asarray(positions, float))
    if kind.lower() == "spherical":
        return to_vectors(rows[:, 0], rows[:, 1])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
