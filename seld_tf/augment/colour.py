"""Changes of spectrum and level."""

from collections.abc import Mapping

import numpy as np
from keras import ops

from seld_tf.augment.batch import MASKS, Draws, curve, power
from seld_tf.config import Augment
from seld_tf.features.stft import Tensor

_LOWEST_LIMIT = 0.66  # of the mel axis: about 3.5 kHz, where audio at 8 kHz ends
_STOP_BAND = 1e-12
_NOTCH_DB = -20


def warp_matrix(bins: int, config: Augment, draws: Draws) -> Tensor:
    """`(batch, bins, bins)`: stretches and shifts the mel axis."""
    axis = np.arange(bins, dtype="float32")
    source = axis * (1 + config.mel_warp * draws["warp"])
    source = ops.clip(source + config.mel_shift_bands * draws["shift"], 0, bins - 1)
    return ops.relu(1 - ops.abs(source[:, None, :] - axis[:, None]))


def along_bins(features: Tensor, matrix: Tensor) -> Tensor:
    size, frames, bins, channels = features.shape
    rows = ops.reshape(ops.transpose(features, (0, 1, 3, 2)), (size, -1, bins))
    rows = ops.reshape(ops.matmul(rows, matrix), (size, frames, channels, bins))
    return ops.transpose(rows, (0, 1, 3, 2))


def equaliser(bins: int, config: Augment, draws: Draws) -> Tensor:
    """`(batch, bins)` in dB: a smooth curve, and the gain."""
    return curve(config.equaliser_db * draws["ripples"], bins) + config.gain_db * draws["gain"]


def stripes(points: int, widest: float, numbers: Tensor) -> Tensor:
    """`(batch, points)`: 0 in a few stretches, each up to this share of the axis, and else 1."""
    start, width = numbers[:, :MASKS, None], widest * numbers[:, MASKS:, None]
    axis = np.arange(points, dtype="float32") / points
    inside = ops.less_equal(start, axis) & ops.greater(start + width, axis)
    return 1 - ops.cast(ops.any(inside, axis=1), "float32")


def recolour(field: Tensor, config: Augment, draws: Draws) -> Tensor:
    """Warps and equalises `soundfield` features. A mask is a notch in the equaliser."""
    bins = field.shape[2]
    notches = 1 - stripes(bins, config.mask_bands, draws["masks"][:, : 2 * MASKS])
    gains = power(equaliser(bins, config, draws) + _NOTCH_DB * notches)
    return along_bins(field, warp_matrix(bins, config, draws) * gains[:, None, :])


def limit_band(field: Tensor, chance: float, draws: Draws) -> Tensor:
    """Takes away, by this chance, the top bands, as a lower sample rate does."""
    whether, where = ops.split(draws["band"], 2, axis=1)
    bins = field.shape[2]
    limit = bins * (_LOWEST_LIMIT + (1 - _LOWEST_LIMIT) * where)
    gains = ops.clip(limit - np.arange(bins, dtype="float32"), _STOP_BAND, 1)
    return field * ops.where(whether < chance, gains, 1.0)[:, None, :, None]


def recolour_parts(parts: Mapping[str, Tensor], config: Augment, draws: Draws) -> dict[str, Tensor]:
    """The same warp, equaliser and gain for the papers' features, before they are standardised.
    GCC and unit intensity do not depend on level, and GCC has no frequency axis."""
    changed = dict(parts)
    for name in ("logmel", "active", "reactive"):
        if name in parts and (config.mel_warp or config.mel_shift_bands):
            matrix = warp_matrix(parts[name].shape[2], config, draws)
            changed[name] = along_bins(parts[name], matrix)
    if "logmel" in parts and (config.equaliser_db or config.gain_db):
        decibels = equaliser(parts["logmel"].shape[2], config, draws)
        changed["logmel"] += decibels[:, None, :, None]
    return changed


def mask(features: Tensor, config: Augment, draws: Draws) -> Tensor:
    """Sets stripes of standardised features to their mean."""
    _, frames, bins, _ = features.shape
    bands, times = ops.split(draws["masks"], 2, axis=1)
    bands, times = stripes(bins, config.mask_bands, bands), stripes(frames, config.mask_time, times)
    return features * (times[:, :, None] * bands[:, None, :])[..., None]
