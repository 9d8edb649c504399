"""A whole system, from waveform to activity and angles: one trained network, or an ensemble."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from seld_tf.audio import Layout
from seld_tf.config import Config
from seld_tf.features import FrontEnd, Standardize, heard
from seld_tf.features.stft import Portable, Tensor
from seld_tf.geometry import FORMATS
from seld_tf.inference.chunker import Windowing
from seld_tf.models.context import Context
from seld_tf.models.kinds import KINDS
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
        frames = ops.shape(next(iter(outputs.values())))[1]
        return {**outputs, "heard": heard_steps(self.config, parts)[:, :frames]}


def heard_steps(config: Config, parts: Mapping[Any, Tensor]) -> Tensor:
    return heard(config.features, parts)[:, :: config.model.step]


def layout_of(members: Sequence[Member]) -> Layout:
    """The audio that they take between them."""
    arrays = {f: a for member in members for f, a in member.config.features.arrays.items()}
    rate = members[0].config.features.sample_rate
    return Layout(tuple(arrays[format_] for format_ in FORMATS if format_ in arrays), rate)


def readout(members: Sequence[Member], outputs: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    """The frames that `seld_tf.inference.frames` describes, from each member's `run`."""
    config = members[0].config
    return KINDS[config.model.kind].read(config, outputs, [member.localises for member in members])


class System(keras.Model):
    """Maps `(batch, samples, channels)` to what `seld_tf.inference.frames` describes, for each of
    the batch. `samples` must be a whole number of the networks' steps; a causal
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
        self.built = True
        layout = layout_of(members)

        def run(waveform: Tensor) -> dict[str, Tensor]:
            outputs = []
            for member, front_end in zip(members, self.front_ends, strict=True):
                first, last = (layout.columns(member.config.features.formats[n]) for n in (0, -1))
                parts = front_end(waveform[..., first.start : last.stop])
                outputs.append(member.run({name: part[:, :-1] for name, part in parts.items()}))
            return readout(members, outputs)

        self._run = run  # Keras would try to track the members themselves

    def call(self, waveform: Tensor) -> dict[str, Tensor]:
        return self._run(waveform)


def build_stream(
    member: Member, classes: int, portable: Portable = True, steps: int = 1, live: bool = True
) -> tuple[keras.Model, int]:
    """A member as a model with a state, and the frames of history that it depends on.

    The model maps `[samples, *states]` to `[outputs, *next states]`. It takes so many steps of
    audio, `(1, steps × stride × hop, channels)`. States start as zeros. Outputs lag by the card's
    `stream_delay` if `live`, and else by the config's `chunk_delay`.
    """
    config, features, context = member.config, member.config.features, Context("stream", live)
    shape = steps * config.model.stride * features.hop, features.layout.channels
    samples = keras.Input(shape, batch_size=1)
    parts = FrontEnd(features, portable, margin=1)(context.extend(samples, features.hop, stride=0))
    with seeded(0):
        outputs = KINDS[config.model.kind].build(parts["soundfield"], config, classes, context)
    outputs["heard"] = delayed_heard(config, parts, context)
    stream = keras.Model([samples, *context.states], [outputs, *context.next_states])
    copy_weights(member.network, stream)
    return stream, context.reach + 1


def delayed_heard(config: Config, parts: Mapping[Any, Tensor], context: Context) -> Tensor:
    """Whether the frames that a stream's results stand for were heard."""
    delay = config.chunk_delay or 0
    if context.live:
        delay = KINDS[config.model.kind].stream_delay(config)
    return context.delay(heard_steps(config, parts), delay, stride=0)


def copy_weights(trained: keras.Model, target: keras.Model) -> None:
    for layer in target.layers:
        if layer.weights:
            layer.set_weights(trained.get_layer(layer.name).get_weights())


def windowing(members: Sequence[Member], classes: int) -> Windowing:
    """The first member's windows, rounded up to whole steps of every member."""
    config = members[0].config
    features, settings, step = config.features, config.inference, config.model.step
    stride = math.lcm(*(member.config.model.stride for member in members))
    before = features.frames(settings.margin_before_seconds)
    after = features.frames(settings.margin_after_seconds)
    if config.causal:  # with all the history that it uses, windows give exactly the live results
        before = max(build_stream(member, classes, live=False)[1] for member in members)
        after = config.delay_frames
    before, after, frames = (
        stride * math.ceil(count / stride)
        for count in (before, after, features.frames(settings.window_seconds))
    )
    frames = max(frames, 2 * (before + after), stride)
    sizes = frames, before, after, stride, config.delay_frames
    frames, before, after, stride, delay = (size // step for size in sizes)
    return Windowing(features.hop * step, frames, before, after, stride, delay, features.edge)
