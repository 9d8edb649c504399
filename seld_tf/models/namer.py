"""The namer: the locator finds the sources, and one small network listens in each one's direction.

It sees only what rotation, gain and N3D or SN3D scaling leave unchanged.
"""

import math

import keras
from keras import layers, ops

from seld_tf import storage
from seld_tf.config import Features, Namer
from seld_tf.errors import SeldError
from seld_tf.features.layers import Field
from seld_tf.features.stft import Tensor
from seld_tf.geometry.arrays import Reach
from seld_tf.inference.locator import BUILT_IN
from seld_tf.models.compact_layers import bin_cues
from seld_tf.models.context import Context
from seld_tf.models.locator import best_maps, build_locator, is_locator_block
from seld_tf.models.namer_layers import Beams, Names, Peaks, SameSource

NAMES = "names_head"


def build_namer(
    field: Tensor, model: Namer, features: Features, classes: int, reach: Reach, context: Context
) -> dict[str, Tensor]:
    """Maps `soundfield` features to these, for each of `(batch, frames, sources)`:

    - `found`: the locator's presence;
    - `direction`, a unit vector; and `bearing`, the same within the plane of a flat array, or
      zeros in a column that holds no source;
    - `names`: each class's logit, against 0 for no class;
    - `log_distance`, of metres, if the model learns it.
    """
    step, sources = model.stride, model.sources
    maps = _locate(field, model, features, reach, context)
    found, directions, bearings = Peaks(reach, sources, name="peaks")(maps)

    cues, vectors = bin_cues(field, features.frames(model.level_seconds), context)
    beams = Beams(step, name="beams")([context.extend(vectors, step), found, bearings])
    x = _spectra(context.extend(cues, step), beams, model)
    x = ops.concatenate([x, ops.expand_dims(4 * found, -1)], axis=-1)
    x = _activate(
        layers.Dense(model.scaled(model.units), use_bias=False, name="project")(x), "project"
    )
    # In digital silence the maps are flat, and their peaks are rounding noise that must not spread.
    heard = ops.cast(Field.loudness(field)[:, ::step] > 0, field.dtype)
    for index, dilation in enumerate(model.dilations):
        y = _along_time(x, bearings * heard, found, dilation, model, context)
        y = layers.Dense(x.shape[-1], use_bias=False, name=f"time_{index}")(y)
        x = x + layers.Dropout(model.dropout)(_activate(y, f"time_{index}"))

    by_step = {
        "found": found,
        "direction": directions,
        "bearing": bearings,
        "names": Names(classes, name=NAMES)(x),
    }
    if model.distance:
        by_step["log_distance"] = layers.Dense(1, kernel_initializer="zeros", name="distance_head")(
            x
        )[..., 0]
    outputs = {name: _for_each_frame(values, step) for name, values in by_step.items()}
    timing = ops.swapaxes(layers.Dense(step, name="timing_head")(x), 2, 3)
    outputs["names"] += layers.Reshape((-1, sources, 1))(timing)
    return outputs


def start_from_built_in_locator(network: keras.Model) -> None:
    with storage.open_arrays(BUILT_IN / "weights.npz") as file:
        stored = dict(file)
    for layer in network.layers:
        for index, variable in enumerate(layer.weights if is_locator_block(layer.name) else ()):
            values = stored.get(f"{layer.name}/{index}")
            if values is None or values.shape != variable.shape:
                raise SeldError(
                    f"model.locator: expected the built-in one, found another {layer.name}"
                )
            variable.assign(values.astype(variable.dtype))


def fixed_blocks(network: keras.Model) -> set[str]:
    """Those that no stage trains: a namer's locator and, while it rehearses classes, all that the
    memory of them depends on."""
    blocks = {layer.name: layer for layer in network.layers}
    if NAMES not in blocks:
        return set()
    if blocks[NAMES].rehearsed.any():
        return set(blocks) - {NAMES}
    return set(filter(is_locator_block, blocks))


def _locate(
    field: Tensor, model: Namer, features: Features, reach: Reach, context: Context
) -> dict[str, Tensor]:
    """The live maps, which lag by a step as the namer does; or else those with hindsight."""
    locator = model.locator
    if model.causal:
        return best_maps(build_locator(field, locator, features, reach, context, live=True))
    field = ops.pad(field, [[0, 0], [0, locator.delay_frames(features)], [0, 0], [0, 0]])
    maps = best_maps(build_locator(field, locator, features, reach, Context("causal")))
    return {name: values[:, locator.delay :] for name, values in maps.items()}


def _spectra(cues: Tensor, beams: Tensor, model: Namer) -> Tensor:
    """What each source sounds like in each step, `(batch, steps, sources, n)`. The first layer's
    view of the whole sound is the same for all sources."""

    def halve_bands(x: Tensor, filters: int, name: str, frames: int = 1, stride: int = 1) -> Tensor:
        x = ops.pad(x, [[0, 0], [0, 0], [1, 0], [0, 0]])
        return layers.Conv2D(filters, (frames, 3), (stride, 2), use_bias=False, name=name)(x)

    first, *later = map(model.scaled, model.filters)
    whole = halve_bands(cues, first, "conv_whole", 2 * model.stride, model.stride)
    x = halve_bands(beams, first, "conv_0")
    shape = x.shape[2:]
    x = layers.Reshape((-1, model.sources, math.prod(shape)))(x)
    x += layers.Reshape((-1, 1, math.prod(shape)))(whole)
    x = _activate(layers.Reshape((-1, *shape))(x), "conv_0")
    for index, filters in enumerate(later, 1):
        x = _activate(halve_bands(x, filters, f"conv_{index}"), f"conv_{index}")
    return layers.Reshape((-1, model.sources, math.prod(x.shape[2:])))(x)


def _along_time(
    x: Tensor, bearings: Tensor, found: Tensor, dilation: int, model: Namer, context: Context
) -> Tensor:
    """Each source's values beside those that it has at two other times: before and after or, in a
    causal model, both before."""
    extended = [context.extend(v, 2 * dilation, model.stride) for v in (x, bearings, found)]
    other = slice(dilation, -dilation) if model.causal else slice(2 * dilation, None)
    taps = [
        SameSource()([bearings, *(values[:, time] for values in extended)])
        for time in (slice(None, -2 * dilation), other)
    ]
    return ops.concatenate([x, *taps], axis=-1)


def _activate(x: Tensor, name: str) -> Tensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95, name=f"{name}_norm")(x))


def _for_each_frame(x: Tensor, step: int) -> Tensor:
    rows = layers.Reshape((-1, math.prod(x.shape[2:])))(x)
    return layers.Reshape((-1, *x.shape[2:]))(ops.concatenate([rows] * step, axis=-1))
