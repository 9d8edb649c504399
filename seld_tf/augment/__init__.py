"""Random changes to a batch. Each is a pure function of the batch and the numbers from `draw`.

A batch is `(features, targets)`, with features `(batch, frames, bins, channels)` and targets as in
`seld_tf.losses`; or, for `soundfield` features, as in `seld_tf.source_losses`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from keras import ops

from seld_tf.augment import colour, mixing, others, rotation, timing
from seld_tf.augment.backgrounds import backgrounds
from seld_tf.augment.batch import Batch, Draws, draw
from seld_tf.augment.mixing import mixup
from seld_tf.augment.others import other_sounds
from seld_tf.augment.timing import source_frames
from seld_tf.config import Augment, Config
from seld_tf.features import Standardize
from seld_tf.features.stft import Tensor

__all__ = [
    "Batch",
    "augment",
    "augment_parts",
    "augmenter",
    "backgrounds",
    "draw",
    "mixup",
    "other_sounds",
    "source_frames",
]


class Augmenter(NamedTuple):
    """The changes to a batch, in two parts.

    Attributes:
        scene: Takes the stored parts to the network's input, with every change that moves or adds
            a sound.
        colour: The rest, which is drawn anew for each of `train.echoes`.
    """

    scene: Callable[[Mapping[str, Tensor], dict[str, Tensor], Draws], Batch]
    colour: Callable[[Batch, Draws], Batch] = lambda batch, draws: batch


def augment(
    batch: Batch,
    config: Augment,
    frames: int,
    draws: Draws,
    noise: Tensor | None = None,
    sounds: Tensor | None = None,
) -> Batch:
    """Applies every change that the config turns on to `soundfield` features.

    Args:
        frames: How many to return; the batch needs `source_frames`.
        noise: What `backgrounds` gives; without it, none is added.
        sounds: What `other_sounds` gives; without it, none is added.
    """
    return _recolour(_change_scene(batch, config, frames, draws, noise, sounds), config, draws)


def _change_scene(
    batch: Batch,
    config: Augment,
    frames: int,
    draws: Draws,
    noise: Tensor | None,
    sounds: Tensor | None,
) -> Batch:
    if config.time_stretch or config.splice:
        batch = timing.retime(batch, config, frames, draws)
    unmixed = batch
    if config.scene_mix:
        batch = mixing.mix_scenes(batch, config.scene_mix, draws)
    if sounds is not None:
        batch = others.add_other_sounds(batch, unmixed, config.other_sounds, sounds, draws)
    if noise is not None:
        batch = mixing.add_noise(batch, config, noise, draws)
    if config.band_limit:
        batch = colour.limit_band(batch[0], config.band_limit, draws), batch[1]
    if config.silence:
        batch = timing.silence(batch, config.silence, draws)
    return batch


def _recolour(batch: Batch, config: Augment, draws: Draws) -> Batch:
    if config.mel_warp or config.mel_shift_bands or config.equaliser_db or config.mask_bands:
        batch = colour.recolour(batch[0], config, draws), batch[1]
    return batch


def augment_parts(
    parts: Mapping[str, Tensor],
    targets: dict[str, Tensor],
    standardize: Standardize,
    config: Augment,
    frames: int,
    draws: Draws,
) -> Batch:
    """The same for the papers' features, which it takes as stored and returns standardised."""
    parts = {name: ops.cast(part, "float32") for name, part in parts.items()}
    if config.rotate:
        parts, targets = rotation.rotate(parts, targets, standardize.features, draws)
    batch = standardize(colour.recolour_parts(parts, config, draws)), targets
    if config.time_stretch or config.splice:
        batch = timing.retime(batch, config, frames, draws)
    if config.mask_bands or config.mask_time:
        batch = colour.mask(batch[0], config, draws), batch[1]
    return batch


def augmenter(config: Config, standardize: Standardize) -> Augmenter:
    """What takes a batch of the config's stored parts to the network's input."""
    return _AUGMENTERS[config.features.family](config, standardize)


def _for_a_field(config: Config, standardize: Standardize) -> Augmenter:
    settings, noise, sounds = config.augment, None, None
    if settings.other_sounds:
        sounds = ops.convert_to_tensor(other_sounds(config.features))
    if settings.noise or settings.noise_alone:
        noise = ops.convert_to_tensor(backgrounds(config.features))
    return Augmenter(
        lambda parts, targets, draws: _change_scene(
            (standardize(parts), targets), settings, config.window_frames, draws, noise, sounds
        ),
        lambda batch, draws: _recolour(batch, settings, draws),
    )


def _for_maps(config: Config, standardize: Standardize) -> Augmenter:
    return Augmenter(
        lambda parts, targets, draws: augment_parts(
            parts, targets, standardize, config.augment, config.window_frames, draws
        )
    )


_AUGMENTERS = {"field": _for_a_field, "maps": _for_maps}
