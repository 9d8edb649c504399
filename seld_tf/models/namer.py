"""The namer: the locator finds the sources, and one small network listens in each one's direction.

It sees only what rotation, gain and N3D or SN3D scaling leave unchanged. What names a source hears
levels alone: given the direction cues too, it would learn to tell rooms apart instead of sounds.
"""

import math
from collections.abc import Sequence

import keras
from keras import layers, ops

from seld_tf import storage
from seld_tf.config import Features, Namer
from seld_tf.errors import SeldError
from seld_tf.features.layers import Field
from seld_tf.features.stft import Tensor
from seld_tf.geometry.arrays import Reach
from seld_tf.inference.locator import BUILT_IN
from seld_tf.models.compact_layers import Cues, bin_cues
from seld_tf.models.context import Context
from seld_tf.models.locator import best_maps, build_locator, is_locator_block
from seld_tf.models.namer_layers import Beams, Names, Peaks, SameSource

NAMES, _PEAKS = "names_head", "peaks"
_DISTANCE_FILTERS, _DISTANCE_BANDS, _DISTANCE_UNITS = 12, 8, 48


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
    found, directions, bearings = _find(field, model, features, reach, context)
    # In a stream, the features wait for the locator. They come `early` by the frames that the first
    # layers hear beyond a step's end, so whatever reads only the step itself waits that much more.
    early = 0 if model.causal else step // 2
    field = context.lag(field, model.locator_lag * step - early)
    cues, vectors = bin_cues(field, features.frames(model.level_seconds), context)
    levels = cues[..., Cues.LEVELS]
    along, shares = Beams(step, name="beams")([context.extend(vectors, step), found, bearings])
    # In digital silence the maps are flat, and their peaks are rounding noise that must not spread.
    heard = ops.cast(context.lag(Field.loudness(field), early)[:, ::step] > 0, field.dtype)

    def over_time(x: Tensor, units: int, dilations: Sequence[int], name: str) -> Tensor:
        x = ops.concatenate([x, ops.expand_dims(4 * found, -1)], axis=-1)
        x = _activate(layers.Dense(model.scaled(units), use_bias=False, name=name)(x), name)
        places: Sequence[Tensor] = bearings * heard, found
        lag = model.locator_lag
        for index, dilation in enumerate(dilations):
            if not model.causal:
                x = context.zero_before_start(x, lag)
                lag += dilation
            x, places, y = _along_time(x, places, dilation, model, context)
            y = layers.Dense(x.shape[-1], use_bias=False, name=f"{name}_{index}")(y)
            x = x + layers.Dropout(model.dropout)(_activate(y, f"{name}_{index}"))
        return context.lag(x, model.lag - lag)

    x = _spectra(context.extend(levels, step), shares, model)
    x = over_time(x, model.units, model.dilations, "time")
    peaks = {"found": found, "direction": directions, "bearing": bearings}
    by_step = {name: context.lag(v, model.lag - model.locator_lag) for name, v in peaks.items()}
    by_step["names"] = Names(classes, name=NAMES)(x)
    if model.distance:
        y = _directness(context.lag(cues, early), along, model)
        y = over_time(y, _DISTANCE_UNITS, model.DISTANCE_DILATIONS, "distance")
        small = keras.initializers.VarianceScaling(0.1)
        head = layers.Dense(1, kernel_initializer=small, name="distance_head")
        by_step["log_distance"] = head(y)[..., 0]
    outputs = {name: _for_each_frame(values, step) for name, values in by_step.items()}
    timing = ops.swapaxes(layers.Dense(step, name="timing_head")(x), 2, 3)
    outputs["names"] += layers.Reshape((-1, sources, 1))(timing)
    return outputs


def build_finder(model: Namer, features: Features) -> keras.Model:
    """A namer's locator alone. It maps features to what `located` adds to them."""
    field = keras.Input((None, features.bins, features.channels))
    reach = features.layout.arrays[0].reach
    found, _, bearings = _find(field, model, features, reach, Context("causal"))
    finder = keras.Model(field, (found, bearings))
    start_from_built_in_locator(finder)
    return finder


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


def located(network: keras.Model) -> tuple[Tensor, ...]:
    """A namer's input, and the presence and bearings that its locator passes on. No stage trains
    the locator, so training starts from these."""
    found, _, bearings = network.get_layer(_PEAKS).output
    return network.input, found, bearings


def fixed_blocks(network: keras.Model) -> set[str]:
    """While a namer rehearses classes, all the blocks that its memory of them depends on."""
    blocks = {layer.name: layer for layer in network.layers}
    if NAMES in blocks and blocks[NAMES].rehearsed.any():
        return set(blocks) - {NAMES}
    return set()


def _find(
    field: Tensor, model: Namer, features: Features, reach: Reach, context: Context
) -> tuple[Tensor, ...]:
    """The `Peaks` of the live maps, which lag by a step as a causal namer does; or else of those
    with hindsight."""
    locator = model.locator
    if model.causal or context.mode == "stream":
        maps = best_maps(build_locator(field, locator, features, reach, context, model.causal))
    else:
        field = ops.pad(field, [[0, 0], [0, locator.delay_frames(features)], [0, 0], [0, 0]])
        maps = best_maps(build_locator(field, locator, features, reach, Context("causal")))
        maps = {name: values[:, locator.delay :] for name, values in maps.items()}
    return Peaks(reach, model.sources, name=_PEAKS)(maps)


def _spectra(levels: Tensor, shares: Tensor, model: Namer) -> Tensor:
    """What each source sounds like in each step, `(batch, steps, sources, n)`. The first layer's
    view of the whole sound is the same for all sources."""

    def halve_bands(x: Tensor, filters: int, name: str, frames: int = 1, stride: int = 1) -> Tensor:
        x = ops.pad(x, [[0, 0], [0, 0], [1, 0], [0, 0]])
        return layers.Conv2D(filters, (frames, 3), (stride, 2), use_bias=False, name=name)(x)

    first, *later = map(model.scaled, model.filters)
    whole = halve_bands(levels, first, "conv_whole", 2 * model.stride, model.stride)
    x = _add_to_each_source(halve_bands(shares, first, "conv_0"), whole, model.sources)
    x = _activate(x, "conv_0")
    for index, filters in enumerate(later, 1):
        x = _activate(halve_bands(x, filters, f"conv_{index}"), f"conv_{index}")
    return layers.Reshape((-1, model.sources, math.prod(x.shape[2:])))(x)


def _directness(cues: Tensor, along: Tensor, model: Namer) -> Tensor:
    """How far the loud and the rising bands point at each source, `(batch, steps, sources, n)`.
    That tells its direct sound from its reverberation, and so its distance."""
    bins, filters, step = cues.shape[2], _DISTANCE_FILTERS, (model.stride, 1)
    whole = layers.Conv2D(filters, step, step, name="distance_cues")(cues)
    x = layers.Dense(filters, use_bias=False, name="distance_along")(along)
    x = _add_to_each_source(x, whole, model.sources)
    x = layers.AveragePooling2D((1, max(1, bins // _DISTANCE_BANDS)))(layers.ReLU()(x))
    return layers.Reshape((-1, model.sources, math.prod(x.shape[2:])))(x)


def _add_to_each_source(x: Tensor, whole: Tensor, sources: int) -> Tensor:
    """`(batch, steps × sources, bins, n)` and `(batch, steps, bins, n)`."""
    shape = x.shape[2:]
    x = layers.Reshape((-1, sources, math.prod(shape)))(x)
    x += layers.Reshape((-1, 1, math.prod(shape)))(whole)
    return layers.Reshape((-1, *shape))(x)


def _along_time(
    x: Tensor, places: Sequence[Tensor], dilation: int, model: Namer, context: Context
) -> tuple[Tensor, Sequence[Tensor], Tensor]:
    """Each source's values beside those that it has at two other times: before and after or, in a
    causal model, both before. `places` are the sources' bearings and presence. They and `x` are
    given back first, in time with the result."""
    extended = [context.extend(v, 2 * dilation, model.stride) for v in (x, *places)]

    def at(time: slice) -> list[Tensor]:
        return [values[:, time] for values in extended]

    first, middle = slice(None, -2 * dilation), slice(dilation, -dilation)
    if context.mode == "stream" and not model.causal:
        x, *places = at(middle)
    other = middle if model.causal else slice(2 * dilation, None)
    taps = [SameSource()([places[0], *at(time)]) for time in (first, other)]
    return x, places, ops.concatenate([x, *taps], axis=-1)


def _activate(x: Tensor, name: str) -> Tensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95, name=f"{name}_norm")(x))


def _for_each_frame(x: Tensor, step: int) -> Tensor:
    rows = layers.Reshape((-1, math.prod(x.shape[2:])))(x)
    return layers.Reshape((-1, *x.shape[2:]))(ops.concatenate([rows] * step, axis=-1))
