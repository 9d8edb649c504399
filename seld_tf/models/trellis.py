"""TrellisNet (Bai, Kolter and Koltun, 2019) as a Keras layer."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor


@register
class TrellisNet(keras.layers.Layer):
    """Levels of gated, dilated, causal convolution that all share one set of weights.

    A level with dilation d computes, from the input x and the level below,

        i, o, g, f = U [x(t - d), x(t)] + V [h(t - d), h(t)] + b
        c'(t) = σ(f) c(t - d) + σ(i) tanh(g)
        h'(t) = σ(o) tanh(c'(t))

    with zeros below the first level and before the first step. An output depends on the last
    1 + sum(dilations) inputs.

    Maps `(batch, frames, features)` to `(batch, frames, units)`, or `2 × units` if bidirectional.

    Args:
        units: The width of h and c.
        dilations: One for each level.
        dropout: The share of h's channels that V does not see in training. An example has one mask
            for all steps and levels.
        bidirectional: Whether to append a second, independent net that runs backwards in time.
        weight_norm: Whether each column of U and V is a learned gain times a unit vector.
        seed: For the dropout masks.
    """

    KERNELS = ("input_kernel", "hidden_kernel")

    def __init__(
        self,
        units: int,
        dilations: Sequence[int] = (1, 2, 4, 8, 16, 32),
        dropout: float = 0.0,
        bidirectional: bool = False,
        weight_norm: bool = True,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if units < 1 or min(dilations, default=0) < 1 or not 0 <= dropout < 1:
            raise ValueError("TrellisNet needs positive units and dilations, and dropout in [0, 1)")
        self.units, self.dilations, self.dropout = units, tuple(dilations), dropout
        self.bidirectional, self.weight_norm, self.seed = bidirectional, weight_norm, seed
        self.seed_generator = keras.random.SeedGenerator(seed)
        self.input_spec = keras.InputSpec(ndim=3)

    @property
    def receptive_field(self) -> int:
        """Frames that one direction sees, the present one included."""
        return 1 + sum(self.dilations)

    def build(self, input_shape: tuple[Any, ...]) -> None:
        """Each weight's first axis is the direction. A kernel's rows are the past tap's inputs,
        then the present tap's."""

        def normal(name: str, *shape: int) -> keras.Variable:
            shape = (1 + self.bidirectional, *shape, 4 * self.units)
            return self.add_weight(shape, keras.initializers.RandomNormal(stddev=0.01), name=name)

        self.input_kernel = normal("input_kernel", 2 * input_shape[-1])
        self.hidden_kernel = normal("hidden_kernel", 2 * self.units)
        self.bias = normal("bias")
        if self.weight_norm:
            self.input_gain, self.hidden_gain = normal("input_gain", 1), normal("hidden_gain", 1)
            self.input_gain.assign(_norm(self.input_kernel))
            self.hidden_gain.assign(_norm(self.hidden_kernel))

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        u, v = self.input_kernel, self.hidden_kernel
        if self.weight_norm:
            u, v = u * (self.input_gain / _norm(u)), v * (self.hidden_gain / _norm(v))
        forward = self._run(inputs, u[0], v[0], self.bias[0], training)
        if not self.bidirectional:
            return forward
        backward = self._run(ops.flip(inputs, 1), u[1], v[1], self.bias[1], training)
        return ops.concatenate([forward, ops.flip(backward, 1)], axis=-1)

    def _run(self, x: Tensor, u: Tensor, v: Tensor, bias: Tensor, training: bool) -> Tensor:
        # Delaying a product equals the product of the delayed input, so U is applied only once.
        past, present = (ops.matmul(x, tap) for tap in ops.split(u, 2))
        present = present + bias
        mask = None
        if training and self.dropout:
            ones = ops.ones((ops.shape(x)[0], 1, self.units), dtype=self.compute_dtype)
            mask = keras.random.dropout(ones, self.dropout, seed=self.seed_generator)
        h = c = None
        for dilation in self.dilations:
            gates = _delay(past, dilation) + present
            if h is not None:
                h = h if mask is None else h * mask
                gates += ops.matmul(ops.concatenate([_delay(h, dilation), h], axis=-1), v)
            i, o, g, f = ops.split(gates, 4, axis=-1)
            remembered = 0.0 if c is None else ops.sigmoid(f) * _delay(c, dilation)
            c = remembered + ops.sigmoid(i) * ops.tanh(g)
            h = ops.sigmoid(o) * ops.tanh(c)
        return h

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*input_shape[:2], self.units * (1 + self.bidirectional))

    def get_config(self) -> dict[str, Any]:
        names = ("units", "dilations", "dropout", "bidirectional", "weight_norm", "seed")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def _norm(kernel: Tensor) -> Tensor:
    return ops.sqrt(ops.sum(ops.square(kernel), axis=1, keepdims=True))


def _delay(x: Tensor, steps: int) -> Tensor:
    return ops.pad(x, [[0, 0], [steps, 0], [0, 0]])[:, :-steps]
