"""Random changes to a batch. Each is a pure function of the batch and the numbers from `draw`.

A batch is `(features, targets)`, with features `(batch, frames, bins, channels)` and targets as in
`seld_tf.losses`.
"""

import math
from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import ops

from seld_tf.config import Augment, Mixup
from seld_tf.features.stft import Tensor

Batch = tuple[Tensor, dict[str, Tensor]]
Draws = Mapping[str, Tensor]

_RIPPLES = 4


def draw(size: int, mixup: Mixup | None, seed: Sequence[int]) -> dict[str, np.ndarray]:
    """All the random numbers for a batch of `size` examples: mixup's λ from its Beta distribution,
    chances and positions in [0, 1), and the others in [-1, 1)."""
    rng = np.random.default_rng(seed)
    draws = {name: rng.uniform(-1, 1, (size, 1)) for name in ("speed", "warp", "shift")}
    draws |= {"ripples": rng.uniform(-1, 1, (size, _RIPPLES)), "gain": rng.uniform(-1, 1, size)}
    draws |= {"mix": rng.random(size), "silence": rng.random((3, size, 1))}
    if mixup:
        draws["lambda"] = rng.beta(mixup.alpha, mixup.beta, size // 2)
    return {name: values.astype(np.float32) for name, values in draws.items()}


def _each(values: Tensor, like: Tensor) -> Tensor:
    """Shapes `(batch,)` or `(batch, frames)` values to multiply `like`."""
    return ops.reshape(values, (*values.shape, *[1] * (len(like.shape) - len(values.shape))))


def mixup(batch: Batch, config: Mixup, draws: Draws) -> Batch:
    """Blends the first half of a batch with the second, so the result is half as large."""
    features, targets = batch
    pairs = features.shape[0] // 2
    share = draws["lambda"]

    def blend(x: Tensor) -> Tensor:
        return x[pairs:] + _each(share, x) * (x[:pairs] - x[pairs:])

    doa = targets["doa"]
    if config.mix == "targets":
        doa = blend(doa)
    else:
        halves = [_weighted(doa[:pairs], share), _weighted(doa[pairs:], 1 - share)]
        doa = ops.concatenate(halves, axis=2)
    return blend(features), {"logits": blend(targets["logits"]), "doa": doa}


def _weighted(doa: Tensor, factor: Tensor) -> Tensor:
    return ops.concatenate([doa[..., :1] * _each(factor, doa), doa[..., 1:]], axis=-1)


def source_frames(config: Augment, frames: int) -> int:
    """How many frames `augment` needs to return `frames`."""
    return math.ceil(frames * (1 + config.time_stretch))


def augment(batch: Batch, config: Augment, frames: int, draws: Draws) -> Batch:
    """Applies every change that the config turns on to `soundfield` features."""
    if config.time_stretch:
        batch = stretch(batch, config.time_stretch, frames, draws)
    if config.mel_warp or config.mel_shift_bands or config.equaliser_db:
        batch = recolour(batch[0], config, draws), batch[1]
    if config.scene_mix:
        batch = mix_scenes(batch, config.scene_mix, draws)
    if config.silence:
        batch = silence(batch, config.silence, draws)
    return batch


def stretch(batch: Batch, amount: float, frames: int, draws: Draws) -> Batch:
    """Plays each example up to `amount` faster or slower, by dropping or repeating frames."""
    size, available = batch[0].shape[:2]
    speed = 1 + amount * draws["speed"]
    picks = ops.cast(speed * np.arange(frames, dtype="float32"), "int32")
    picks += available * np.arange(size, dtype="int32")[:, None]
    return keras.tree.map_structure(
        lambda x: ops.take(ops.reshape(x, (-1, *x.shape[2:])), picks, axis=0), batch
    )


def recolour(field: Tensor, config: Augment, draws: Draws) -> Tensor:
    """Warps and shifts the mel axis, and applies a random smooth equaliser."""
    size, frames, bins, channels = field.shape
    axis = np.arange(bins, dtype="float32")
    source = axis * (1 + config.mel_warp * draws["warp"])
    source = ops.clip(source + config.mel_shift_bands * draws["shift"], 0, bins - 1)
    matrix = ops.relu(1 - ops.abs(source[:, None, :] - axis[:, None]))
    ripples = np.cos(np.pi * np.outer(1 + np.arange(_RIPPLES), axis / (bins - 1))).astype("float32")
    decibels = ops.matmul(config.equaliser_db * draws["ripples"], ripples)
    matrix *= ops.power(10.0, decibels / 10)[:, None, :]
    rows = ops.reshape(ops.transpose(field, (0, 1, 3, 2)), (size, -1, bins))
    rows = ops.reshape(ops.matmul(rows, matrix), (size, frames, channels, bins))
    return ops.transpose(rows, (0, 1, 3, 2))


def mix_scenes(batch: Batch, chance: float, draws: Draws) -> Batch:
    """Adds to an example without overlap, by this chance, another such at about the same level."""
    field, targets = batch
    size, activity, doa = field.shape[0], targets["logits"], targets["doa"]
    single = ops.max(ops.sum(activity, axis=2), axis=1) <= 1
    ahead = (np.arange(size)[None, :] - np.arange(size)[:, None] - 1) % size
    partner = ops.argmin(ops.where(single[None, :], ahead.astype("int32"), size), axis=1)
    possible = single & ops.not_equal(partner, np.arange(size, dtype="int32"))
    chosen = ops.cast(possible & (draws["mix"] < chance), "float32")

    def other(x: Tensor) -> Tensor:
        return ops.take(x, partner, axis=0)

    level = ops.mean(field[..., 0], axis=(1, 2))
    gain = level / ops.maximum(other(level), 1e-20) * ops.exp(2 * draws["gain"])
    gain = ops.where((level > 0) & ops.any(activity > 0, axis=(1, 2)), gain, 1.0)
    return field + _each(chosen * gain, field) * other(field), {
        "logits": ops.maximum(activity, _each(chosen, activity) * other(activity)),
        "doa": ops.concatenate([doa, _weighted(other(doa), chosen)], axis=2),
    }


def silence(batch: Batch, chance: float, draws: Draws) -> Batch:
    """Turns, by this chance, an example's start or end into digital silence, as at a file's end."""
    field, targets = batch
    whether, where, side = ops.unstack(draws["silence"])
    late = ops.less(where, np.linspace(0, 1, field.shape[1], dtype="float32"))
    kept = ops.cast((whether >= chance) | ops.equal(late, side < 0.3), "float32")
    return field * _each(kept, field), {
        "logits": targets["logits"] * kept[..., None],
        "doa": _weighted(targets["doa"], kept),
    }
