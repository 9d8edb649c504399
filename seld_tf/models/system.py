"""A whole system, from waveform to activity and angles: one trained network, or an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from seld_tf.config import Compact, Config
from seld_tf.features import FrontEnd, Standardize
from seld_tf.features.stft import Portable, Tensor
from seld_tf.geometry import CHANNELS, FORMATS, Format, cartesian, to_angles
from seld_tf.models.compact import build_compact
from seld_tf.models.context import Context


@dataclass(frozen=True)
class Member:
    """A network with its input scaling. `localises` says whether its directions count."""

    config: Config
    standardize: Standardize
    network: keras.Model
    localises: bool = True


def formats_of(members: Sequence[Member]) -> tuple[Format, ...]:
    return tuple(f for f in FORMATS if any(f in m.config.features.formats for m in members))


def readout(outputs: Sequence[dict[str, Tensor]], localises: Sequence[bool]) -> dict[str, Tensor]:
    """The mean activity and the mean direction, in degrees, of one or more networks' outputs."""
    activity = sum(ops.sigmoid(output["logits"]) for output in outputs) / len(outputs)
    doas = [output["doa"] for output, counts in zip(outputs, localises, strict=True) if counts]
    vectors = sum(d if d.shape[-1] == 3 else cartesian(d[..., 0], d[..., 1], ops) for d in doas)
    azimuth, elevation = to_angles(vectors, ops)
    return {"activity": activity, "azimuth": azimuth, "elevation": elevation}


class System(keras.Model):
    """Maps `(batch, samples, channels)` to `activity`, `azimuth` and `elevation`, each
    `(batch, frames, classes)`. `samples` must be a whole number of the networks' steps; a causal
    network gives no result for the frames of its lookahead.

    Args:
        members: They share a sample rate and a hop.
        portable: As in the feature layers.
    """

    def __init__(
        self, members: Sequence[Member], portable: Portable = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        configs = [member.config.features for member in members]
        self.formats = formats_of(members)
        self.localises = tuple(member.localises for member in members)
        self.front_ends = [FrontEnd(config, portable) for config in configs]
        self.scalers = [member.standardize for member in members]
        self.networks = [member.network for member in members]
        self.built = True

    def call(self, waveform: Tensor) -> dict[str, Tensor]:
        outputs = []
        for front_end, scale, network in zip(
            self.front_ends, self.scalers, self.networks, strict=True
        ):
            formats = front_end.features.formats
            first = CHANNELS * self.formats.index(formats[0])
            parts = front_end(waveform[..., first : first + front_end.features.audio_channels])
            outputs.append(network(scale(parts)[:, :-1], training=False))
        result = readout(outputs, self.localises)
        if "soundfield" not in self.front_ends[0].features.parts:
            result["activity"] *= self._heard(waveform)
        return result

    def _heard(self, waveform: Tensor) -> Tensor:
        """0 in digital silence, which the papers' networks never meet in training."""
        size = self.front_ends[0].features.hop * waveform.shape[-1]
        hops = ops.reshape(ops.abs(waveform), (ops.shape(waveform)[0], -1, size))
        return ops.cast(ops.max(hops, axis=2, keepdims=True) > 0, "float32")


def build_stream(
    member: Member, classes: int, portable: Portable = True
) -> tuple[keras.Model, int]:
    """One step of a causal member, for LiteRT, and the frames of history that it depends on.

    The model maps `[samples, *states]` to `[outputs, *next states]`. It takes one step of audio,
    `(1, stride × hop, channels)`. States start as zeros, and outputs lag by the lookahead.
    """
    features, model = member.config.features, member.config.model
    assert isinstance(model, Compact)
    context = Context("stream")
    samples = keras.Input((model.stride * features.hop, features.audio_channels), batch_size=1)
    front_end = FrontEnd(features, portable, margin=1)
    parts = front_end(context.extend(samples, features.hop, stride=0))
    outputs = build_compact(parts["soundfield"], model, features, classes, context)
    stream = keras.Model([samples, *context.states], [outputs, *context.next_states])
    for layer in member.network.layers:
        if layer.weights:
            stream.get_layer(layer.name).set_weights(layer.get_weights())
    return stream, context.reach + 1
