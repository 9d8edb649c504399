"""A batch, and the random numbers that decide every change to it."""

from collections.abc import Mapping, Sequence

import numpy as np
from keras import ops

from seld_tf.config import Mixup
from seld_tf.features.stft import Tensor

Batch = tuple[Tensor, dict[str, Tensor]]
Draws = Mapping[str, Tensor]

RIPPLES = 4
SPLICES = 4
MASKS = 2

# How many of each an example needs: sizes in [-1, 1), then chances and positions in [0, 1).
_SIZES = {
    "speed": 1,
    "warp": 1,
    "shift": 1,
    "ripples": RIPPLES,
    "jumps": SPLICES,
    "gain": 1,
    "balance": 1,
    "colour": RIPPLES,
}
_CHANCES = {
    "mix": 1,
    "silence": 3,
    "splices": SPLICES,
    "noise": 4,
    "band": 2,
    "masks": 4 * MASKS,
    "rotation": 1,
    "other": 4,
}


def draw(size: int, mixup: Mixup | None, seed: Sequence[int]) -> dict[str, np.ndarray]:
    """All the random numbers for a batch of `size` examples, each `(size, n)`, and mixup's λ
    `(size / 2,)` from its Beta distribution."""
    rng = np.random.default_rng(seed)
    draws: dict[str, np.ndarray]
    draws = {name: rng.uniform(-1, 1, (size, count)) for name, count in _SIZES.items()}
    draws |= {name: rng.random((size, count), np.float32) for name, count in _CHANCES.items()}
    if mixup:
        draws["lambda"] = rng.beta(mixup.alpha, mixup.beta, size // 2)
    return {name: values.astype(np.float32) for name, values in draws.items()}


def per_example(values: Tensor, like: Tensor) -> Tensor:
    """Shapes `(batch,)` or `(batch, frames)` values to multiply `like`."""
    return ops.reshape(values, (*values.shape, *[1] * (len(like.shape) - len(values.shape))))


def take_frames(values: Tensor, picks: Tensor) -> Tensor:
    """Of `(batch, frames, ...)`, each example's own frames `(batch, n)`."""
    size, frames = values.shape[:2]
    rows = picks + frames * np.arange(size, dtype="int32")[:, None]
    return ops.take(ops.reshape(values, (-1, *values.shape[2:])), rows, axis=0)


def weighted(doa: Tensor, factor: Tensor) -> Tensor:
    """A `doa` target with its weights multiplied."""
    return ops.concatenate([doa[..., :1] * per_example(factor, doa), doa[..., 1:]], axis=-1)


def keep_targets(targets: dict[str, Tensor], factor: Tensor) -> dict[str, Tensor]:
    """The targets where `factor` is 1, and none where it is 0."""
    return {**targets, "present": targets["present"] * per_example(factor, targets["present"])}


def curve(amplitudes: Tensor, points: int) -> Tensor:
    """A smooth curve `(batch, points)`: cosines of 1, 2, ... half periods."""
    orders = 1 + np.arange(amplitudes.shape[1])
    cosines = np.cos(np.pi * np.outer(orders, np.linspace(0, 1, points)))
    return ops.matmul(amplitudes, cosines.astype("float32"))


def power(decibels: Tensor) -> Tensor:
    return ops.exp(decibels * float(np.log(10) / 10))
