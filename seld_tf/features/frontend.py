"""A config's whole front end: from a waveform to stored parts, and from those to network input."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from keras import ops

from seld_tf.config import Features
from seld_tf.config.kinds import Part
from seld_tf.features import layers
from seld_tf.features.stft import Portable, Tensor


def _layer_of(features: Features, part: Part) -> type[layers.Spectral]:
    return getattr(layers, features.kinds[part].layers[features.parts[part]])


def heard(features: Features, parts: Mapping[Any, Tensor]) -> Tensor:
    """`(batch, frames, 1)`: 0 in digital silence, which holds no event, and else 1."""
    part = next(iter(features.kinds))
    loudness = _layer_of(features, part).loudness(ops.cast(parts[part], "float32"))
    return ops.cast(ops.expand_dims(ops.max(loudness, axis=(2, 3)), -1) > 0, "float32")


def _slice(x: Tensor, channels: slice) -> Tensor:
    """A slice of everything would cost a copy."""
    return x if channels == slice(0, x.shape[-1]) else x[..., channels]


@layers.register
class FrontEnd(layers.FeatureLayer):
    """Maps `(batch, samples, channels)` to a dict with each of the config's parts, unnormalised,
    as `(batch, frames, bins, channels)`. With both formats, the channels are FOA then MIC."""

    def __init__(
        self,
        features: Features | dict[str, Any],
        portable: Portable = False,
        margin: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(features, portable, margin, **kwargs)
        kinds = {_layer_of(self.features, part) for part in self.features.parts}
        self.extractors = {
            kind.__name__: kind(self.features, portable, margin)
            for kind in sorted(kinds, key=lambda kind: kind.__name__)
        }

    def call(self, waveform: Tensor) -> dict[str, Tensor]:
        features, results, parts = self.features, {}, {}
        for part, (_, channels) in features.shapes.items():
            name, first = _layer_of(features, part).__name__, features.kinds[part].first_channel
            if name not in results:
                columns = features.layout.columns(features.parts[part])
                results[name] = self.extractors[name](_slice(waveform, columns))
            parts[str(part)] = _slice(results[name], slice(first, first + channels))
        return parts

    def compute_output_shape(self, shape: tuple[Any, ...]) -> dict[str, tuple[Any, ...]]:
        frames = self.frames(shape[1])
        return {part: (shape[0], frames, *size) for part, size in self.features.shapes.items()}


@layers.register
class Standardize(layers.FeatureLayer):
    """Joins the parts into `(..., frames, bins, channels)`, with zero mean and unit variance in
    each bin and channel. `soundfield` passes unchanged: compact models adapt to level."""

    def __init__(self, features: Features | dict[str, Any], **kwargs: Any) -> None:
        super().__init__(features, **{**kwargs, "autocast": False})
        shape = (self.features.bins, self.features.channels)
        self.mean = self.add_weight(shape=shape, initializer="zeros", trainable=False)
        self.gain = self.add_weight(shape=shape, initializer="ones", trainable=False)
        self.built = True

    def join(self, parts: Mapping[Any, Tensor], xp: Any = ops) -> Tensor:
        cropped = [parts[part][..., : self.features.bins, :] for part in self.features.shapes]
        return xp.concatenate(cropped, axis=-1) if len(cropped) > 1 else cropped[0]

    def set_statistics(self, moments: Mapping[Any, np.ndarray]) -> None:
        """Takes each part's mean and mean square, `(2, bins, channels)`."""
        mean, square = self.join(moments, np)
        deviation = np.sqrt(np.maximum(square - mean**2, 0))
        varies = deviation > 1e-6 * np.abs(mean)
        self.mean.assign(mean)
        self.gain.assign(np.divide(1, deviation, out=np.zeros_like(mean), where=varies))

    def call(self, parts: Mapping[str, Tensor]) -> Tensor:
        joined = self.join({name: ops.cast(part, "float32") for name, part in parts.items()})
        if self.features.family == "field":
            return joined
        return (joined - self.mean) * self.gain
