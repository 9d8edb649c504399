"""Sounds of no class, which a namer must hear and leave unnamed."""

from functools import lru_cache

import numpy as np
from keras import ops
from scipy import signal

from seld_tf.audio import assorted
from seld_tf.audio.mel import filterbank
from seld_tf.augment.batch import Batch, Draws, keep_targets, power
from seld_tf.augment.colour import along_bins
from seld_tf.augment.mixing import channel_scales
from seld_tf.config import Features
from seld_tf.features.stft import Tensor
from seld_tf.geometry import cartesian

_SOUNDS, _LONGEST_SECONDS = 200, 2.5
_LEVEL_DB = (-10, 8)  # above the example's mean power
_DIRECT_DB = (-6, 12)  # above the reverberation
_RT60_SECONDS = (0.2, 1.1)
_DISGUISE = (0.12, 0.3)  # of the mel axis


@lru_cache(maxsize=4)
def other_sounds(features: Features) -> np.ndarray:
    """The mel powers `(2, frames, bins)` of generated sounds one after another, with pauses: dry,
    and as their reverberation. Each sound has a mean of 1."""
    rng, rate, hop = np.random.default_rng(0), features.sample_rate, features.hop
    bank = filterbank(
        rate, features.fft, features.mel_bands, features.mel_min_hz, features.mel_max_hz
    )
    window, parts = signal.get_window("hann", features.window), []
    for _ in range(_SOUNDS):
        samples = np.pad(assorted.draw(rate, rng, _LONGEST_SECONDS), len(window))
        frames = np.lib.stride_tricks.sliding_window_view(samples, len(window))[::hop]
        dry = np.abs(np.fft.rfft(frames * window, features.fft)) ** 2 @ bank
        dry = np.pad(dry / dry.mean(), [(0, features.frames(rng.uniform(0.8, 2))), (0, 0)])
        decay = 10 ** (-6 * features.hop_seconds / rng.uniform(*_RT60_SECONDS))
        parts.append([dry, signal.lfilter([(1 - decay) / 2] * 2, [1, -decay], dry, axis=0)])
    return np.concatenate(parts, axis=1).astype(np.float32)


def add_other_sounds(
    batch: Batch, chance: float, sounds: Tensor, white: Tensor, draws: Draws
) -> Batch:
    """Adds, by this chance, a stretch of `other_sounds` from a random direction.

    Args:
        white: The features of diffuse white noise.
    """
    field, targets = batch
    whether, where, level, direct, azimuth, elevation, offset = ops.split(draws["other"], 7, 1)

    def stretch(rows: Tensor, start: Tensor) -> Tensor:
        count = rows.shape[0]
        picks = ops.cast(start * count, "int32") + np.arange(field.shape[1], dtype="int32")
        return ops.take(rows, picks % count, axis=0)

    dry, wet = (stretch(sounds[index], where)[..., None] for index in range(2))
    direction = cartesian(2 * np.pi * azimuth[:, 0], 1.6 * elevation[:, 0] - 0.8, ops)
    powers = ops.mean(white[..., :2], axis=0)
    joint = ops.sqrt(powers[:, :1]) * ops.sqrt(powers[:, 1:])
    plane_wave = ops.concatenate([powers, joint, joint, joint], axis=1)
    plane_wave *= ops.pad(direction, [[0, 0], [2, 0]], constant_values=1)[:, None, None]
    reverberation = 1 / (1 + power(_between(_DIRECT_DB, direct)))[..., None, None]
    sound = (1 - reverberation) * dry * plane_wave + reverberation * wet * stretch(white, offset)
    gains = power(_between(_LEVEL_DB, level)) * ops.cast(whether < chance, "float32")
    return field + sound * (gains * channel_scales(field, white))[:, None, None], targets


def disguise(batch: Batch, chance: float, draws: Draws) -> Batch:
    """Moves, by this chance, an example's spectrum so far up or down that its sounds are of no
    class any more."""
    field, targets = batch
    bins, (whether, amount) = field.shape[2], ops.split(draws["disguise"], 2, axis=1)
    chosen, amount = ops.cast(whether < chance, "float32"), 2 * amount - 1
    shift = ops.round(bins * ops.sign(amount) * _between(_DISGUISE, ops.abs(amount))) * chosen
    axis = np.arange(bins, dtype="float32")
    source = (bins - 1) - ops.abs((bins - 1) - ops.abs(axis + shift))  # reflected at both ends
    matrix = ops.relu(1 - ops.abs(source[:, None, :] - axis[:, None]))
    return along_bins(field, matrix), keep_targets(targets, 1 - chosen[:, 0])


def _between(limits: tuple[float, float], share: Tensor) -> Tensor:
    return limits[0] + (limits[1] - limits[0]) * share
