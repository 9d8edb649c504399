"""Adds examples to each other, and noise to them."""

import numpy as np
from keras import ops

from seld_tf.augment.batch import Batch, Draws, curve, keep_targets, per_example, power, weighted
from seld_tf.config import Augment, Mixup
from seld_tf.features.stft import Tensor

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
    """Adds to an example without overlap, by this chance, another such at about the same level."""
    field, targets = batch
    size, activity, doa = field.shape[0], targets["logits"], targets["doa"]
    single = ops.max(ops.sum(activity, axis=2), axis=1) <= 1
    ahead = (np.arange(size)[None, :] - np.arange(size)[:, None] - 1) % size
    partner = ops.argmin(ops.where(single[None, :], ahead.astype("int32"), size), axis=1)
    possible = single & ops.not_equal(partner, np.arange(size, dtype="int32"))
    chosen = ops.cast(possible & (draws["mix"][:, 0] < chance), "float32")

    def other(x: Tensor) -> Tensor:
        return ops.take(x, partner, axis=0)

    level = ops.mean(field[..., 0], axis=(1, 2))
    gain = level / ops.maximum(other(level), 1e-20) * ops.exp(2 * draws["balance"][:, 0])
    sounding = (level > 0) & ops.any(activity > 0, axis=(1, 2))
    gain = ops.where(sounding & other(sounding), gain, 1.0)
    return field + per_example(chosen * gain, field) * other(field), {
        "logits": ops.maximum(activity, per_example(chosen, activity) * other(activity)),
        "doa": ops.concatenate([doa, weighted(other(doa), chosen)], axis=2),
    }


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
    white = ops.mean(noise[0], axis=(0, 1))[:2]
    level = ops.mean(colour * spectra, axis=1, keepdims=True) / white[0]
    colour *= power(-low - (high - low) * below) / level
    colour *= ops.cast(whether < config.noise + config.noise_alone, "float32")
    # Each of the two powers keeps its own scale, which for FOA is N3D's or SN3D's.
    scales = ops.mean(field, axis=(1, 2))[:, :2] / white
    joint = ops.sqrt(scales[:, :1]) * ops.sqrt(scales[:, 1:])
    gains = colour[:, :, None] * ops.concatenate([scales, joint, joint, joint], axis=1)[:, None]
    stays = ops.cast(whether[:, 0] >= config.noise_alone, "float32")
    return field * per_example(stays, field) + drawn * gains[:, None], keep_targets(targets, stays)
