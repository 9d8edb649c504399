"""A stage's optimiser."""

import math
from typing import Any

import keras
from keras import ops

from seld_tf.config import Stage
from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor
from seld_tf.models import TrellisNet

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # each pass pushes singular values towards 1
_PASSES = 5
_ADAM_SIZE = 0.2  # the usual RMS of Adam's steps, so that one rate suits both


def orthogonalise(matrices: Tensor) -> Tensor:
    """Roughly U Vᵀ, for each matrix U S Vᵀ in the last two axes, by Newton-Schulz iteration."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return _transpose(orthogonalise(_transpose(matrices)))
    squares = ops.sum(ops.square(matrices), axis=(-2, -1), keepdims=True)
    x, (a, b, c) = matrices * ops.rsqrt(squares + 1e-20), _QUINTIC
    for _ in range(_PASSES):
        gram = ops.matmul(x, _transpose(x))
        x = a * x + ops.matmul(b * gram + c * ops.matmul(gram, gram), x)
    return x


def _transpose(matrices: Tensor) -> Tensor:
    return ops.swapaxes(matrices, -2, -1)


def _hidden(variable: Any) -> bool:
    """Biases and gains may have two axes too, so a kernel is known by its name."""
    is_kernel = variable.name.endswith("kernel")
    return is_kernel and "head" not in variable.path and variable.shape[-1] > 8


def _matrix_shape(variable: Any) -> tuple[int, ...]:
    if variable.name in TrellisNet.KERNELS:  # one matrix for each direction in time
        return tuple(variable.shape)
    return -1, variable.shape[-1]


@register
class Muon(keras.optimizers.Adam):
    """Adam, except that hidden kernels move along their orthogonalised momentum. Keras's own Muon
    leaves convolutions to Adam."""

    def build(self, variables: Any) -> None:
        if not self.built:
            super().build(variables)
            self.drifts = [
                self.add_variable_from_reference(v, "drift") if _hidden(v) else None
                for v in variables
            ]
            self._matrix_shapes = tuple(map(_matrix_shape, variables))

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        stored = self.drifts[index]
        if stored is None:
            return super().update_step(gradient, variable, learning_rate)
        drift = gradient + _MOMENTUM * stored
        self.assign(stored, drift)
        ahead = ops.reshape(gradient + _MOMENTUM * drift, self._matrix_shapes[index])
        size = learning_rate * _ADAM_SIZE * math.sqrt(max(ahead.shape[-2:]))
        return self.assign_sub(variable, ops.reshape(size * orthogonalise(ahead), variable.shape))


def build_optimizer(stage: Stage) -> keras.optimizers.Optimizer:
    optimizer = (Muon if stage.optimizer == "muon" else keras.optimizers.Adam)(
        stage.rate,
        epsilon=1e-8,
        amsgrad=stage.amsgrad,
        weight_decay=stage.weight_decay or None,
        global_clipnorm=stage.clip_norm,
    )
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta", "gain"])
    return optimizer
