"""The locator: it weighs each band of each frame, maps where the bands point, and reads the map
with one small network for all directions.

Its weights see only what rotation and gain leave unchanged, so they serve any array. It gives each
map twice: `live` for the step before the present one, and with hindsight for an earlier one.
"""

from collections.abc import Mapping

import numpy as np
from keras import initializers, layers, ops

from seld_tf.config import Features, Locator
from seld_tf.features.stft import Tensor
from seld_tf.geometry.arrays import Reach
from seld_tf.models import sphere
from seld_tf.models.compact_layers import BinStatistics
from seld_tf.models.context import Context
from seld_tf.models.locator_layers import BandCues, Histograms, Surroundings

LIVE_DELAY = 1  # in steps
MAPS = ("peak", "near")
_TOP_HZ = 7600
_LOG_CEILING = 100.0  # above any log power, so that a padding of zeros is never the lowest
_SETTLING_STEPS, _SLOPE_STEPS = 4, 12


def build_locator(
    field: Tensor,
    model: Locator,
    features: Features,
    reach: Reach,
    context: Context,
    live: bool = False,
) -> dict[str, Tensor]:
    """Maps `soundfield` features to what `sphere.pick_sources` takes, each `(batch, steps,
    directions)`. The `live_` maps lag by `LIVE_DELAY` steps, and the others by `model.delay`.
    If `live`, or in a live context, there are only the first, and `rise` and `run` go with them."""
    centres = np.array([hz for hz in features.band_centres if hz < _TOP_HZ])
    if len(centres) < field.shape[2]:
        field = field[:, :, : len(centres)]
    log, other_log, whole, heard = BinStatistics(name="locator_statistics")(field)
    vectors = ops.matmul(whole, reach.plane)

    floor_steps = max(1, features.frames(model.floor_seconds) // model.step)
    depths = layers.AveragePooling1D(model.step)((_LOG_CEILING - log) * heard)
    depths = context.extend(depths, floor_steps - 1, model.step)
    floor = _LOG_CEILING - layers.MaxPooling1D(floor_steps, strides=1)(depths)
    floor = layers.UpSampling1D(model.step)(floor)
    now = ops.concatenate([ops.stack([log, other_log], axis=-1), vectors], axis=-1)
    x = BandCues(np.log2(centres / 1000).tolist(), name="locator_cues")(
        [context.extend(now, BandCues.EARLIER), floor, heard]
    )
    for index, filters in enumerate(map(model.scaled, model.filters)):
        x = ops.pad(context.extend(x, 2), [[0, 0], [0, 0], [1, 1], [0, 0]])
        x = layers.Conv2D(filters, 3, activation="relu", name=f"locator_conv_{index}")(x)
    weights = layers.Dense(model.maps, name="locator_weights")(x)
    # With exact zeros, the TFLite converter would store this as a constant of a window's size.
    lift = ops.sum(whole * (reach.lift + 1e-9), axis=-1)
    maps = Histograms(model.step, name="locator_maps")([weights, vectors, lift, heard])

    slope = _recent_mean(maps[..., -2:], _SLOPE_STEPS, model, context)
    maps = maps[..., :-2]
    maps = ops.concatenate([maps, _recent_mean(maps, _SETTLING_STEPS, model, context)], axis=-1)
    x = layers.Dense(model.scaled(model.units), name="locator_input")(ops.log(1 + maps))
    for index, dilation in enumerate(model.dilations):
        x = _block(x, f"locator_past_{index}", dilation, 0, model, context)
    outputs = {f"live_{name}": values for name, values in _head(x, "locator_live").items()}
    if not (live or context.live):
        for index, dilation in enumerate(model.hindsight):
            x = _block(x, f"locator_hindsight_{index}", dilation, dilation, model, context)
        outputs |= _head(x, "locator")
        slope = context.delay(slope, model.delay - _SLOPE_STEPS // 2, model.step)
    return outputs | {"rise": slope[..., 0], "run": slope[..., 1]}


def is_locator_block(name: str) -> bool:
    return name.startswith("locator_")


def best_maps(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """What `sphere.pick_sources` takes: with hindsight, unless there are only the live maps."""
    maps = {name: outputs[name if name in outputs else f"live_{name}"] for name in MAPS}
    return maps | {name: outputs[name] for name in ("rise", "run")}


def _recent_mean(x: Tensor, steps: int, model: Locator, context: Context) -> Tensor:
    return layers.AveragePooling2D((steps, 1), strides=1)(context.extend(x, steps - 1, model.step))


def _block(
    x: Tensor, name: str, dilation: int, delay: int, model: Locator, context: Context
) -> Tensor:
    """Each direction looks along time, at its surroundings, and at the whole sphere. The result
    stands for `delay` steps ago."""
    width, small = x.shape[-1], initializers.VarianceScaling(0.1)
    y = layers.Dense(model.scaled(model.bottleneck), "relu", name=f"{name}_in")(x)
    extended = context.extend(y, 2 * dilation, model.step)
    if delay:
        x, y = context.delay(x, delay, model.step), extended[:, 2 * dilation - delay : -delay]
    around, overall = Surroundings(name=f"{name}_surroundings")(y)
    along = layers.Conv2D(
        width, (3, 1), dilation_rate=(dilation, 1), kernel_initializer=small, name=f"{name}_time"
    )
    near, whole = (
        layers.Dense(width, use_bias=False, kernel_initializer=small, name=f"{name}_{part}")
        for part in ("near", "whole")
    )
    return x + along(extended) + near(around) + whole(overall)


def _head(x: Tensor, name: str) -> dict[str, Tensor]:
    rare = initializers.Constant(-3.5)
    hidden = layers.Dense(x.shape[-1] // 2, "relu", name=f"{name}_hidden")(x)
    logits = layers.Dense(len(MAPS), bias_initializer=rare, name=f"{name}_head")(hidden)
    return {key: logits[..., index] for index, key in enumerate(MAPS)}


def locator_targets(present: Tensor, directions: Tensor, step: int) -> dict[str, Tensor]:
    """The maps for the sources `(batch, frames, sources)` of each frame."""
    maps = sphere.target_maps(present[:, ::step], directions[:, ::step])
    return maps | {f"live_{name}": values for name, values in maps.items()}
