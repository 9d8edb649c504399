"""The network of compact runs up to format version 3. It learns what sounds and which bins to
trust, and measures one direction for each class.

It sees only what rotation, gain and N3D or SN3D scaling leave unchanged. A class's direction is a
weighted sum of the bins' intensity vectors, so it turns exactly with the sound field.
"""

import math

import numpy as np
from keras import initializers, layers, ops

from seld_tf.config import Compact, Features
from seld_tf.errors import SeldError
from seld_tf.features.stft import Tensor
from seld_tf.models.compact_layers import (
    Agreement,
    BandDirections,
    Bearing,
    ClassDirections,
    Smooth,
    bin_cues,
)
from seld_tf.models.context import Context


def build_compact(
    field: Tensor, model: Compact, features: Features, classes: int, context: Context
) -> dict[str, Tensor]:
    """Maps `soundfield` features to outputs that lag by the model's lookahead."""
    cues, vectors = bin_cues(field, features.frames(model.level_seconds), context)
    centres = np.array(features.band_centres)
    usable = int(np.sum(centres <= model.direction_max_hz))
    if not usable:
        raise SeldError(
            f"model.direction_max_hz: expected at least {centres[0]:.1f}, the lowest band's "
            f"centre, found {model.direction_max_hz:g}"
        )
    if model.compare_seconds:
        span = max(1, features.frames(model.compare_seconds))
        bearing = Bearing(usable, name="bearing")([vectors, cues])
        means = layers.AveragePooling1D(span + 1, strides=1)(context.extend(bearing, 2 * span))
        references = [means[:, :-span], means[:, span:], bearing]
        cues = Agreement(name="agreement")([cues, vectors, *references])

    padded = context.extend(cues, 2)
    x = _trunk(padded, model, context)
    rare = initializers.Constant(-3.0)
    logits = layers.Dense(model.stride * classes, bias_initializer=rare, name="sed_head")(x)
    logits = layers.Reshape((-1, classes))(logits)

    trust = _convolution(padded, model.scaled(8), (1, 2), "trust_hidden", activation="relu")
    trust = layers.Conv2D(2, 1, name="trust")(trust)
    weights = layers.Dense(classes * model.bands, name="doa_head")(x)
    bands = BandDirections(model.bands, usable, model.stride, name="bands")([vectors, trust])
    directions = ClassDirections(name="directions")([bands, weights])
    if model.focus:
        first = _pool_over_time(directions, model, features, context, False)
        directions = ClassDirections(model.focus, name="focused")([bands, weights, first])
    doa = _pool_over_time(directions, model, features, context, True)
    return {
        "logits": logits,
        "doa": layers.Reshape((-1, classes, 3))(layers.UpSampling1D(model.stride)(doa)),
    }


def _convolution(
    x: Tensor, filters: int, strides: tuple[int, int], name: str, **options: object
) -> Tensor:
    """3 × 3, halving frequency. Time must be extended already."""
    x = ops.pad(x, [[0, 0], [0, 0], [1, 0], [0, 0]])
    return layers.Conv2D(filters, 3, strides, name=name, **options)(x)


def _activate(x: Tensor, name: str) -> Tensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95, name=f"{name}_norm")(x))


def _trunk(x: Tensor, model: Compact, context: Context) -> Tensor:
    """Maps extended cues to `(batch, frames / 2, units)`."""
    for index, filters in enumerate(map(model.scaled, model.filters)):
        stride = model.stride if index == 1 else 1
        if index:
            x = context.extend(x, 3 - stride, 1 if index == 1 else model.stride)
        x = _convolution(x, filters, (stride, 2), f"conv_{index}", use_bias=False)
        x = _activate(x, f"conv_{index}")
    units = model.scaled(model.units)
    x = layers.Reshape((-1, math.prod(x.shape[2:])))(x)
    x = _activate(layers.Dense(units, use_bias=False, name="project")(x), "project")
    for index, dilation in enumerate(model.dilations):
        name = f"time_{index}"
        y = context.extend(x, 2 * dilation, model.stride)
        y = layers.Conv1D(units, 3, dilation_rate=dilation, use_bias=False, name=name)(y)
        y = _activate(y, name)
        x = x + layers.Dropout(model.dropout)(y)
    return x


def _pool_over_time(
    x: Tensor, model: Compact, features: Features, context: Context, ahead: bool
) -> Tensor:
    """An exponential window, three constants long, around the frame that the output stands for. In
    a causal model that is the present one, unless it looks `ahead`."""
    step = model.stride * features.hop_seconds
    before = math.ceil(3 * model.pool_seconds / step)
    after = before
    if model.causal:
        after = round(model.lookahead_seconds / step) if ahead else 0
    window = np.exp(-np.abs(np.arange(-before, after + 1)) * step / model.pool_seconds)
    return Smooth(window.tolist(), name="pool" if ahead else "rough")(
        context.extend(x, before + after, model.stride)
    )
