"""Where a layer that spans time gets the frames beyond its input.

Every such layer of a compact network or a locator asks a `Context` to extend its input, then runs
unpadded. One definition of a network thus gives the centred, the causal and the streaming graph.
A centred network can stream too. Its results then lag by as far as it hears ahead.
"""

from typing import Literal

import keras
from keras import ops

from seld_tf.features.stft import Tensor


class Context:
    """`centred` pads both ends with zeros and `causal` the start. `stream` puts a state input in
    place of those zeros, and notes the state to pass to the next call.

    Args:
        live: Whether a stream's results are needed at once, so that it does without hindsight.

    Attributes:
        states, next_states: The stream's inputs and outputs.
        reach: An upper bound on the frames of history that an output depends on.
    """

    def __init__(self, mode: Literal["centred", "causal", "stream"], live: bool = False) -> None:
        self.mode, self.live = mode, live
        self.states: list[Tensor] = []
        self.next_states: list[Tensor] = []
        self.reach = 0

    def extend(self, x: Tensor, steps: int, stride: int = 1, past_only: bool = False) -> Tensor:
        """Adds `steps` to axis 1 of `x`, each of which stands for `stride` frames."""
        self.reach += steps * stride
        if self.mode == "stream":
            self.states.append(keras.Input((steps, *x.shape[2:]), batch_size=1))
            x = ops.concatenate([self.states[-1], x], axis=1)
            self.next_states.append(x[:, -steps:])
            return x
        after = steps // 2 if self.mode == "centred" and not past_only else 0
        return ops.pad(x, [[0, 0], [steps - after, after]] + [[0, 0]] * (len(x.shape) - 2))

    def delay(self, x: Tensor, steps: int, stride: int = 1) -> Tensor:
        """`x` as it was so many steps before, in a context that is not centred."""
        return self.extend(x, steps, stride)[:, :-steps] if steps > 0 else x

    def lag(self, x: Tensor, rows: int) -> Tensor:
        """Keeps `x` in time with a branch of a centred network that hears further ahead, by so many
        rows of axis 1. Only a stream has to wait for those."""
        return self.delay(x, rows) if self.mode == "stream" else x

    def zero_before_start(self, x: Tensor, lag: int) -> Tensor:
        """A stream that lags by so many steps first computes steps from before the signal's start.
        This puts the zeros of a centred context in their place."""
        return x * self.lag(ops.ones_like(x[:, :, :1, :1]), lag) if self.mode == "stream" else x
