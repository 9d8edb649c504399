"""A tagger as a TensorFlow graph, for a SavedModel. It listens with the code that NumPy runs."""

import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seld_tf.geometry import cartesian
from seld_tf.inference.tagging import yamnet
from seld_tf.inference.tagging.listening import (
    BLOCK,
    FRAME_SAMPLES,
    LEAD_SAMPLES,
    MARGIN,
    WINDOW,
    WINDOW_SAMPLES,
)
from seld_tf.inference.tagging.tagger import Tagger
from seld_tf.inference.tagging.yamnet import Steps, Yamnet
from seld_tf.models import System
from seld_tf.models.readouts import source_frames
from seld_tf.training import runs

# TensorFlow's functions, under NumPy's names.
_TENSORS = SimpleNamespace(
    abs=tf.abs,
    argmax=lambda x, axis=0: tf.argmax(x, axis),
    ascontiguousarray=tf.identity,
    astype=tf.cast,
    concatenate=tf.concat,
    conj=tf.math.conj,
    count_nonzero=tf.math.count_nonzero,
    einsum=tf.einsum,
    exp=tf.exp,
    fft=SimpleNamespace(rfft=lambda x, size: tf.signal.rfft(x, [size])),
    linalg=tf.linalg,
    log=tf.math.log,
    max=tf.reduce_max,
    maximum=tf.maximum,
    mean=tf.reduce_mean,
    minimum=tf.minimum,
    pad=tf.pad,
    real=tf.math.real,
    reshape=tf.reshape,
    sign=tf.sign,
    sqrt=tf.sqrt,
    stack=tf.stack,
    std=tf.math.reduce_std,
    sum=tf.reduce_sum,
    take=lambda x, indices, axis: tf.gather(x, indices, axis=axis),
    tanh=tf.tanh,
    transpose=tf.transpose,
)


class TaggerSystem(keras.Model):
    """As `System`. The samples must be whole blocks."""

    def __init__(self, tagger: Tagger, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with tempfile.TemporaryDirectory() as folder:
            for name, content in tagger.locator.files.items():
                (Path(folder) / name).write_bytes(content)
            self.locator = System(runs.load(folder, array=tagger.card.layout.arrays[0]).members)
        self.built = True
        self._name = lambda *recording: _scores(tagger, *recording)  # untracked by Keras

    def call(self, waveform: Any) -> dict[str, Any]:
        found = self.locator(waveform)
        azimuth, elevation = (
            found[f"source_{a}"] * (np.pi / 180) for a in ("azimuth", "elevation")
        )
        presence, vectors = found["presence"], cartesian(azimuth, elevation, keras.ops)
        scores = tf.map_fn(
            lambda recording: self._name(*recording),
            (waveform, presence, vectors),
            fn_output_signature=tf.float32,
        )
        return source_frames(presence[:, :-MARGIN], vectors[:, :-MARGIN], scores)


def _scores(tagger: Tagger, samples: Any, presence: Any, vectors: Any) -> Any:
    """`(frames, sources, classes)` of one recording."""
    sources, channels, listener = presence.shape[1], samples.shape[1], tagger.listener
    blocks = (tf.shape(presence)[0] - MARGIN) // BLOCK
    samples = tf.pad(samples, [(MARGIN * FRAME_SAMPLES + LEAD_SAMPLES, 0), (0, 0)])
    presence = tf.pad(presence, [(MARGIN, 0), (0, 0)])
    vectors = tf.pad(vectors, [(MARGIN, 0), (0, 0), (0, 0)])

    def name(first: Any) -> Any:
        aim = listener.aim(
            tf.slice(presence, [first, 0], [WINDOW, sources]),
            tf.slice(vectors, [first, 0, 0], [WINDOW, sources, 3]),
            _TENSORS,
        ).used(_TENSORS, fewest=1)
        window = tf.slice(samples, [first * FRAME_SAMPLES, 0], [WINDOW_SAMPLES, channels])
        frames = tf.signal.frame(tf.transpose(window), yamnet.WINDOW, yamnet.HOP)
        taps = _convolve(tagger.yamnet, listener.patches(frames, aim, _TENSORS))
        scores = tagger.head.scores(tagger.yamnet.summarise(taps, _TENSORS), _TENSORS)
        return aim.owners[MARGIN:-MARGIN] @ scores

    scores = tf.map_fn(name, BLOCK * tf.range(blocks), fn_output_signature=tf.float32)
    return tf.reshape(scores, (-1, sources, len(tagger.card.classes)))


def _convolve(model: Yamnet, patches: Any) -> list[Any]:
    """YAMNet's `TAPS`, with the rounding of its 8-bit file."""
    x, outputs = _rounded(patches[..., None], model.patch_steps), {}
    for layer in model.convolutions():
        strides = [1, layer.stride, layer.stride, 1]
        convolve = tf.nn.depthwise_conv2d if layer.depthwise else tf.nn.conv2d
        x = convolve(x, layer.kernel.transpose(1, 2, 3, 0), strides, "SAME") + layer.bias
        outputs[layer.output] = x = _rounded(x, layer.steps)
    return [outputs[tap] for tap in yamnet.TAPS]


def _rounded(x: Any, steps: Steps) -> Any:
    counts = tf.clip_by_value(tf.round(x / steps.scale), -128 - steps.zero, 127 - steps.zero)
    return counts * steps.scale
