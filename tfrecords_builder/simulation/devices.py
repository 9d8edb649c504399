"""Random arrays, and the ways in which a real one differs from its description."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import fft

from seld_tf.audio.assorted import log_uniform
from seld_tf.config import load_array
from seld_tf.geometry import FOA, TAU_ARRAY, Array, to_vectors
from seld_tf.geometry.channels import TO_ACN

_SHARES = {"foa": 0.42, "flat": 0.34, "solid": 0.12, "line": 0.07, "stereo": 0.03, "level": 0.02}
_A_FORMAT_FACING = ((45, 35.26), (-45, -35.26), (135, -35.26), (-135, 35.26))


def random_array(rng: np.random.Generator) -> Array:
    kind = str(rng.choice(list(_SHARES), p=list(_SHARES.values())))
    if kind == "foa":
        return FOA
    if kind == "level":
        return replace(FOA, horizontal=True)
    if kind == "stereo":
        return load_array(str(rng.choice(["stereo_xy", "stereo_ms"])))
    if kind == "solid" and rng.random() < 0.3:
        return TAU_ARRAY
    while True:
        with suppress(ValueError):  # two microphones fell on one spot
            return _random_microphones(kind, rng)


def _random_microphones(kind: str, rng: np.random.Generator) -> Array:
    radius, count = log_uniform(rng, 0.025, 0.09), int(rng.choice([4, 4, 4, 6, 6, 7, 8, 5]))
    if kind == "line":
        count = int(rng.choice([2, 2, 4, 4, 6]))
        positions = np.outer(np.linspace(-1, 1, count), [0, 1.3 * radius, 0])
        return _array(positions, sphere=count == 2 and rng.random() < 0.4)
    if kind == "solid":
        positions = radius * to_vectors(rng.uniform(-180, 180, count), np.resize([35, -35], count))
        return _array(positions, sphere=bool(rng.random() < 0.5))
    count = 3 if rng.random() < 0.06 else count
    azimuths = np.arange(count) * 360 / count + rng.uniform(0, 360)
    positions = radius * to_vectors(azimuths, 0)
    if rng.random() < 0.25:
        positions[:, :2] += rng.normal(0, 0.3 * radius, (count, 2))
    return _array(positions)


def _array(positions: np.ndarray, sphere: bool = False) -> Array:
    return Array(tuple(map(tuple, positions.tolist())), bool(sphere))


def as_built(array: Array, rng: np.random.Generator) -> Array:
    """The microphones that really hear: a little out of place or, for FOA, often four cardioids
    that are not quite at one point."""
    if array.ambisonics:
        if rng.random() < 0.5:
            return FOA
        corners = rng.uniform(0.008, 0.02) * to_vectors(*np.transpose(_A_FORMAT_FACING))
        pattern = (rng.uniform(0.42, 0.58),) * len(corners)
        return replace(_array(corners), facing=_A_FORMAT_FACING, pattern=pattern)
    positions = array.positions * rng.uniform(0.93, 1.15)  # a board or a case lengthens the paths
    if array.facing or array.measured:
        return array
    if not array.sphere:
        positions += rng.normal(0, 0.0007, positions.shape)
    with suppress(ValueError):  # two microphones have moved onto one spot
        return _array(positions, array.sphere)
    return array


def as_recorded(
    samples: np.ndarray, built: Array, array: Array, rate: int, rng: np.random.Generator
) -> np.ndarray:
    """What `built` heard, as the channels of `array`, each with errors of gain and phase."""
    size = fft.next_fast_len(len(samples) + rate // 50, real=True)
    hz, knots = fft.rfftfreq(size, 1 / rate), np.geomspace(100, rate / 2, 9)
    nepers = log_uniform(rng, 0.015, 0.13)
    errors = rng.normal(0, nepers, (samples.shape[1], len(knots), 2)) @ [1, 1j]
    errors = errors * np.geomspace(0.3, 1.6, len(knots)) + rng.normal(0, nepers, (len(errors), 1))
    gains = np.array([np.interp(hz, knots, np.exp(own)) for own in errors], np.complex64).T
    spectra = fft.rfft(samples, size, axis=0) * gains
    if array.ambisonics:
        if not built.ambisonics:
            spectra = spectra @ TO_ACN["a_format"]
        dipoles = np.exp(
            rng.normal(0, 0.15, len(knots)) + 1j * rng.normal(0, 0.4) * knots / knots[-1]
        )
        spectra[:, 1:] *= np.interp(hz, knots, dipoles).astype(np.complex64)[:, None]
    recorded = fft.irfft(spectra, size, axis=0)[: len(samples)]
    return array.as_read().as_recorded(recorded).astype(np.float32)
