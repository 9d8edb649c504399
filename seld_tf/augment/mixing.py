"""Adds examples to each other, and noise to them."""

import numpy as np
from keras import ops

from seld_tf.augment.batch import Batch, Draws, curve, keep_targets, per_example, power, weighted
from seld_tf.config import Augment, Mixup
from seld_tf.features.stft import Tensor

_MOST_MIXED = 3
_NOISE_BELOW_DB = (10, 40)  # the example's mean power
_NOISE_COLOUR_DB = 10
_NOISE_TILT_DB = 35  # the most by which its top band lies below its lowest


def mixup(batch: Batch, config: Mixup, draws: Draws) -> Batch:
    """Blends the first half of a batch with the second, so the result is half as large."""
    features, targets = batch
    pairs = features.shape[0] // 2
    share = draws["lambda"]

    def blend(x: Tensor) -> Tensor:
        return x[pairs:] + per_example(share, x) * (x[:pairs] - x[pairs:])

    doa = targets["doa"]
    if config.mix == "targets":
        doa = blend(doa)
    else:
        halves = [weighted(doa[:pairs], share), weighted(doa[pairs:], 1 - share)]
        doa = ops.concatenate(halves, axis=2)
    return blend(features), {"logits": blend(targets["logits"]), "doa": doa}


def mix_scenes(batch: Batch, chance: float, draws: Draws) -> Batch:
    """Adds to an example, by this chance, the next one at about the same level, unless that would
    make too many sources at once. The targets keep the sources of both."""
    field, targets = batch
    if field.shape[0] == 1:
        chance = 0  # it would be added to itself

    def other(x: Tensor) -> Tensor:
        return ops.roll(x, 1, axis=0)

    counts = ops.sum(targets["present"], axis=2)
    possible = ops.max(counts + other(counts), axis=1) <= _MOST_MIXED
    chosen = ops.cast(possible & (draws["mix"][:, 0] < chance), "float32")
    level = ops.mean(field[..., 0], axis=(1, 2))
    gain = level / ops.maximum(other(level), 1e-20) * ops.exp(2 * draws["balance"][:, 0])
    sounding = (level > 0) & ops.any(counts > 0, axis=1)
    gain = ops.where(sounding & other(sounding), gain, 1.0)
    added = keep_targets({name: other(x) for name, x in targets.items()}, chosen)
    return field + per_example(chosen * gain, field) * other(field), {
        name: ops.concatenate([x, added[name]], axis=2) for name, x in targets.items()
    }


def _channel_scales(field: Tensor, white: Tensor) -> Tensor:
    """`(batch, 5)`: what brings features like those of `white` noise to each example's mean level.
    Each of the two powers keeps its own scale, which for FOA is N3D's or SN3D's."""
    scales = ops.mean(field, axis=(1, 2))[:, :2] / ops.mean(white, axis=(0, 1))[:2]
    joint = ops.sqrt(scales[:, :1]) * ops.sqrt(scales[:, 1:])
    return ops.concatenate([scales, joint, joint, joint], axis=1)


def add_noise(batch: Batch, config: Augment, noise: Tensor, draws: Draws) -> Batch:
    """Adds a background in a random colour to `soundfield` features, or puts it in their place.

    Args:
        noise: What `backgrounds` gives. A longer window repeats it.
    """
    field, targets = batch
    frames, bins = field.shape[1:3]
    whether, where, below, tilt = ops.split(draws["noise"], 4, axis=1)
    kinds, length = noise.shape[:2]
    start = ops.cast(where * (kinds * length - 1), "int32")
    picks = start // length * length + (start + np.arange(frames, dtype="int32")) % length
    slope = _NOISE_TILT_DB * tilt * np.linspace(0, 1, bins, dtype="float32")
    colour = power(curve(_NOISE_COLOUR_DB / 2 * draws["colour"], bins) - slope)
    low, high = _NOISE_BELOW_DB
    drawn = ops.take(ops.reshape(noise, (-1, bins, 5)), picks, axis=0)
    spectra = ops.take(ops.mean(noise[..., 0], axis=1), start[:, 0] // length, axis=0)
    level = ops.mean(colour * spectra, axis=1, keepdims=True) / ops.mean(noise[0, ..., 0])
    colour *= power(-low - (high - low) * below) / level
    colour *= ops.cast(whether < config.noise + config.noise_alone, "float32")
    gains = colour[:, :, None] * _channel_scales(field, noise[0])[:, None]
    stays = ops.cast(whether[:, 0] >= config.noise_alone, "float32")
    return field * per_example(stays, field) + drawn * gains[:, None], keep_targets(targets, stays)
