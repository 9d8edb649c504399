"""The layers that are particular to the namer."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import initializers, layers, ops

from seld_tf.features.layers import register
from seld_tf.features.stft import Tensor
from seld_tf.geometry.arrays import Reach
from seld_tf.models import sphere
from seld_tf.source_losses import class_probabilities, naming_error

_TWIN_COSINE = float(np.cos(np.radians(16)))
_CLAIM = 8.0  # how sharply a bin goes to the source that it points at most
_DIFFUSE = 0.3  # a bin that points at no source this much is taken for diffuse sound
_SAME_SOURCE = 8.0  # as in `sphere.kernel`; a standard deviation of 20°
_LEARNING_SHARE = 0.02  # of a class's memory, that one batch replaces
_REHEARSALS, _REHEARSAL_SPREAD = 16, 1.5


@register
class Peaks(layers.Layer):
    """`sphere.pick_sources`, through which no gradient passes, and each source's bearing: its
    direction within the plane of a flat array.

    Faint peaks often slide onto a strong one. Such a twin has no presence and a bearing of zeros,
    or the twins would share one class's probability.
    """

    def __init__(self, reach: Sequence[Any], count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reach, self.count = [np.asarray(part).tolist() for part in reach], count

    def call(self, maps: Mapping[str, Tensor]) -> tuple[Tensor, ...]:
        reach = Reach(*(np.array(part, "float32") for part in self.reach))
        presence, directions = sphere.pick_sources(maps, reach, self.count)
        bearings = sphere.unit(ops.matmul(directions, reach.plane))
        stronger = np.tri(self.count, k=-1, dtype="float32")
        nearest = ops.max(ops.matmul(bearings, ops.swapaxes(bearings, 2, 3)) * stronger, axis=-1)
        own = ops.cast(nearest < _TWIN_COSINE, presence.dtype)
        found = presence * own, directions, bearings * ops.expand_dims(own, -1)
        return tuple(map(ops.stop_gradient, found))

    def compute_output_shape(self, maps_shape: Mapping[str, Any]) -> tuple[Any, ...]:
        sources = *maps_shape["rise"][:2], self.count
        return sources, (*sources, 3), (*sources, 3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "reach": self.reach, "count": self.count}


@register
class Beams(layers.Layer):
    """What each source adds to each bin, as two tensors `(batch, steps × sources, bins, 2 × step)`:
    how far the bin points at it, and the log of its share of the bin, for each frame of two steps.

    Takes the bins' vectors, extended by one step, and the sources' presence and directions.
    """

    def __init__(self, step: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.step = step

    def call(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        vectors, presence, directions = inputs
        batch, bins, sources = ops.shape(vectors)[0], vectors.shape[2], presence.shape[2]
        steps = ops.reshape(vectors, (batch, -1, self.step, bins * 3))
        patches = ops.concatenate([steps[:, :-1], steps[:, 1:]], axis=2)
        patches = ops.transpose(ops.reshape(patches, (-1, 2 * self.step, bins, 3)), (0, 3, 2, 1))
        along = ops.matmul(
            ops.reshape(directions, (-1, sources, 3)),
            ops.reshape(patches, (-1, 3, bins * 2 * self.step)),
        )
        claims = ops.exp(_CLAIM * (along - _DIFFUSE))
        # A source is taken to be there, and each of its rivals as far as it is present.
        own = np.eye(sources, dtype="float32")
        counted = own + (1 - own) * ops.reshape(presence, (-1, 1, sources))
        shares = ops.log(claims / (1 + ops.matmul(counted, claims)) + 0.02)
        return tuple(
            ops.reshape(x, (batch, -1, bins, 2 * self.step)) for x in (2 * along, shares / 2 + 1)
        )

    def compute_output_shape(self, shapes: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        batch, steps, sources = shapes[1]
        return ((batch, steps and steps * sources, shapes[0][2], 2 * self.step),) * 2

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "step": self.step}


@register
class SameSource(layers.Layer):
    """Gives each source the values `(batch, steps, sources, n)` that it had at another time. As a
    source's column changes from step to step, it is known again by its direction.

    Takes the present directions; and the values, directions and presence of that other time.
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        now, values, directions, presence = inputs
        weights = sphere.kernel(ops.matmul(now, ops.swapaxes(directions, 2, 3)), _SAME_SOURCE)
        weights *= ops.expand_dims(presence + 0.1, 2)
        return ops.matmul(weights / (ops.sum(weights, axis=-1, keepdims=True) + 0.02), values)

    def compute_output_shape(self, shapes: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        return shapes[1]


@register
class Names(layers.Layer):
    """Maps embeddings to each class's logit, against 0 for no class.

    It remembers the mean and the mean square of each class's embeddings. When it is fine-tuned on
    data that lacks some classes, their weights stay as they are, and random draws of that memory
    keep the other classes from taking their sounds.

    Attributes:
        rehearsed: For each class, whether the data lacks it.
    """

    def __init__(self, classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes, self.rehearsed = classes, np.zeros(classes, bool)
        self.seeds = keras.random.SeedGenerator(0)

    def build(self, shape: tuple[Any, ...]) -> None:
        rare = initializers.Constant(-2 - np.log(self.classes))
        self.kernel = self.add_weight((shape[-1], self.classes), name="kernel")
        self.bias = self.add_weight((self.classes,), rare, name="bias")
        # Sums of 1, of each value and of its square. Unlike means, those of replicas add up.
        self.memory = self.add_weight(
            (3, shape[-1], self.classes), "zeros", trainable=False, aggregation="mean"
        )

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        logits = self._logits(x)
        if training:
            self._remember(*(ops.reshape(v, (-1, v.shape[-1])) for v in (x, logits)))
        if training and self.rehearsed.any():
            self.add_loss(self._rehearsal())
        return logits

    def _logits(self, x: Tensor) -> Tensor:
        logits = ops.matmul(x, self.kernel) + self.bias
        if self.rehearsed.any():
            logits = ops.where(self.rehearsed, ops.stop_gradient(logits), logits)
        return logits

    def _remember(self, x: Tensor, logits: Tensor) -> None:
        heard = ops.cast(class_probabilities(logits) > 0.5, x.dtype)
        powers = ops.swapaxes(ops.stack([ops.ones_like(x), x, x * x]), 1, 2)
        sums = ops.matmul(powers, heard) / ops.cast(ops.shape(x)[0], x.dtype)
        shares = np.where(self.rehearsed, 0, _LEARNING_SHARE).astype("float32")
        self.memory.assign_add(ops.stop_gradient(sums - self.memory) * shares)

    def _rehearsal(self) -> Tensor:
        labels = np.flatnonzero(self.rehearsed)
        count, *sums = ops.unstack(ops.swapaxes(ops.take(self.memory, labels, axis=2), 1, 2))
        mean, square = (total / (count + 1e-30) for total in sums)
        noise = keras.random.normal((_REHEARSALS, *mean.shape), seed=self.seeds)
        drawn = mean + _REHEARSAL_SPREAD * ops.sqrt(ops.relu(square - mean**2)) * noise
        truth = np.eye(self.classes, dtype="float32")[labels]
        return ops.mean(naming_error(truth, self._logits(drawn)))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*shape[:-1], self.classes)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "classes": self.classes}
