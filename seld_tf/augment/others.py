"""Sounds of no class, which a namer must hear and leave unnamed."""

from functools import lru_cache

import numpy as np
from keras import ops
from scipy import signal

from seld_tf.audio import assorted
from seld_tf.audio.mel import filterbank
from seld_tf.augment.batch import Batch, Draws, per_example, power, take_frames
from seld_tf.config import Features
from seld_tf.features.stft import Tensor

_SOUNDS, _LONGEST_SECONDS = 200, 5
_LEVEL_DB = (-10, 8)  # above the example's mean power
_DRY_DB = (0, 15)  # above the late reverberation
_LATE_CUES = np.array([1, 1, 0.3, 0.3, 0.3], np.float32)  # it has less of a direction
_BORROWED = 20
_RT60_SECONDS = (0.2, 1.1)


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


def borrow_place(batch: Batch) -> tuple[Tensor, Tensor]:
    """Each example's direction cues, at a power of 1, from its loudest `_BORROWED` frames that have
    one source alone, over and over; and 1 or 0 for whether it has such frames."""
    field, targets = batch
    frames, span = field.shape[1], min(_BORROWED, field.shape[1])
    alone = ops.cast(ops.equal(ops.sum(targets["present"], axis=2), 1), "float32")
    loudness = ops.mean(ops.power(field[..., 0], 0.3), axis=2)
    means = ops.average_pool(ops.stack([alone, loudness], axis=-1), span, strides=1)
    scores = ops.where(means[..., 0] > 0.999, means[..., 1], 0.0)
    picks = ops.argmax(scores, axis=1)[:, None] + np.arange(frames, dtype="int32") % span
    borrowed = take_frames(field, picks)
    cues = borrowed / ops.maximum(borrowed[..., :1], 1e-30)
    return cues, ops.sign(ops.max(scores, axis=1))


def add_other_sounds(
    batch: Batch, donors: Batch, chance: float, sounds: Tensor, draws: Draws
) -> Batch:
    """Adds, by this chance, a stretch of `other_sounds` in the place of another example's source.
    In a simulated place, a namer would tell it from the recorded sounds by its direction cues, and
    then name whatever sounds in a real room.

    Args:
        donors: The examples before any were mixed.
    """
    field, targets = batch
    whether, where, level, dryness = ops.split(draws["other"], 4, axis=1)
    start = ops.cast(where * sounds.shape[1], "int32")
    picks = (start + np.arange(field.shape[1], dtype="int32")) % sounds.shape[1]
    dry, wet = (ops.take(powers, picks, axis=0)[..., None] for powers in ops.unstack(sounds))
    cues, usable = (ops.roll(x, -1, axis=0) for x in borrow_place(donors))
    late = 1 / (1 + power(_between(_DRY_DB, dryness)))[..., None, None]
    sound = cues * ((1 - late) * dry + late * wet * _LATE_CUES)
    gains = power(_between(_LEVEL_DB, level)) * ops.cast(whether < chance, "float32")
    gains = gains[:, 0] * usable * ops.mean(field[..., 0], axis=(1, 2))
    return field + sound * per_example(gains, field), targets


def _between(limits: tuple[float, float], share: Tensor) -> Tensor:
    return limits[0] + (limits[1] - limits[0]) * share
