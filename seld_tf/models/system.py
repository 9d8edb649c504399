"""A whole system, from waveform to activity and angles: one trained network, or an ensemble."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from seld_tf.audio import Layout
from seld_tf.config import Compact, Config
from seld_tf.features import FrontEnd, Standardize, heard
from seld_tf.features.stft import Portable, Tensor
from seld_tf.geometry import FORMATS, cartesian, to_angles
from seld_tf.models.compact import build_compact
from seld_tf.models.context import Context
from seld_tf.models.seeds import seeded


@dataclass(frozen=True)
class Member:
    """A network with its input scaling. `localises` says whether its directions count."""

    config: Config
    standardize: Standardize
    network: keras.Model
    localises: bool = True

    def run(self, parts: Mapping[Any, Tensor]) -> dict[str, Tensor]:
        """The network's outputs for these features, and whether each frame is `heard`."""
        outputs = self.network(self.standardize(parts), training=False)
        frames = ops.shape(outputs["logits"])[1]
        return {**outputs, "heard": heard(self.config.features, parts)[:, :frames]}


def layout_of(members: Sequence[Member]) -> Layout:
    """The audio that they take between them."""
    arrays = {f: a for member in members for f, a in member.config.features.arrays.items()}
    rate = members[0].config.features.sample_rate
    return Layout(tuple(arrays[format_] for format_ in FORMATS if format_ in arrays), rate)


def readout(outputs: Sequence[dict[str, Tensor]], localises: Sequence[bool]) -> dict[str, Tensor]:
    """The mean activity and the mean direction, in degrees, of one or more networks' outputs."""
    activity = sum(ops.sigmoid(output["logits"]) * output["heard"] for output in outputs) / len(
        outputs
    )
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
        self.front_ends = [FrontEnd(member.config.features, portable) for member in members]
        self.blocks = [block for m in members for block in (m.standardize, m.network)]
        self.localises = tuple(member.localises for member in members)
        self.built = True
        layout = layout_of(members)

        def run(index: int, waveform: Tensor) -> dict[str, Tensor]:
            member, formats = members[index], members[index].config.features.formats
            columns = slice(layout.columns(formats[0]).start, layout.columns(formats[-1]).stop)
            parts = self.front_ends[index](waveform[..., columns])
            return member.run({name: part[:, :-1] for name, part in parts.items()})

        self._run = run

    def call(self, waveform: Tensor) -> dict[str, Tensor]:
        outputs = [self._run(index, waveform) for index in range(len(self.front_ends))]
        return readout(outputs, self.localises)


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
    samples = keras.Input((model.stride * features.hop, features.layout.channels), batch_size=1)
    front_end = FrontEnd(features, portable, margin=1)
    parts = front_end(context.extend(samples, features.hop, stride=0))
    with seeded(0):
        outputs = build_compact(parts["soundfield"], model, features, classes, context)
    outputs["heard"] = heard(features, parts)
    if delay := member.config.delay_frames:
        outputs["heard"] = context.extend(outputs["heard"], delay)[:, :-delay]
    stream = keras.Model([samples, *context.states], [outputs, *context.next_states])
    for layer in member.network.layers:
        if layer.weights:
            stream.get_layer(layer.name).set_weights(layer.get_weights())
    return stream, context.reach + 1
