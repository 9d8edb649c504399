"""A config's whole front end: from a waveform to stored parts, and from those to network input."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from keras import ops

from seld_tf.config import Features
from seld_tf.features import layers
from seld_tf.features.stft import Portable, Tensor

_LAYERS: dict[str, type[layers.Spectral]] = {
    "logmel": layers.LogMel,
    "gcc": layers.GccPhat,
    "active": layers.Intensity,
    "reactive": layers.Intensity,
    "spectrum": layers.MagnitudePhase,
    "soundfield": layers.SoundField,
}
_SLICES = {"active": slice(0, 3), "reactive": slice(3, 6)}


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
        self.extractors = {
            k.__name__: k(self.features, portable, margin) for k in self._kinds().values()
        }

    def _kinds(self) -> dict[str, type[layers.Spectral]]:
        if self.features.parts.get("soundfield") == "mic":
            return {"soundfield": layers.ArrayField}
        return {part: _LAYERS[part] for part in self.features.shapes}

    def call(self, waveform: Tensor) -> dict[str, Tensor]:
        results, parts = {}, {}
        formats = self.features.formats
        format_of = {str(part): format_ for part, format_ in self.features.parts.items()}
        sounds = ops.split(waveform, len(formats), axis=-1) if formats[1:] else [waveform]
        for part, kind in self._kinds().items():
            if kind not in results:
                sound = sounds[formats.index(format_of[part])]
                results[kind] = self.extractors[kind.__name__](sound)
            parts[str(part)] = (
                results[kind][..., _SLICES[part]] if part in _SLICES else results[kind]
            )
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
        if "soundfield" in self.features.parts:
            return joined
        return (joined - self.mean) * self.gain
