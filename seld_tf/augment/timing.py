"""Changes along time, which suit every kind of feature."""

import math

import keras
import numpy as np
from keras import ops

from seld_tf.augment.batch import Batch, Draws, keep_targets, per_example, take_frames
from seld_tf.config import Augment


def source_frames(config: Augment, frames: int) -> int:
    """How many frames `augment` needs to return `frames`."""
    return math.ceil(frames * (1 + config.time_stretch))


def retime(batch: Batch, config: Augment, frames: int, draws: Draws) -> Batch:
    """Plays each example faster or slower by dropping or repeating frames, and jumps a little back
    or ahead at a few places, so that no clip keeps its length and rhythm."""
    available = batch[0].shape[1]
    time = np.arange(frames, dtype="float32")
    position = (1 + config.time_stretch * draws["speed"]) * time
    if config.splice:
        passed = ops.cast(ops.less(frames * draws["splices"][..., None], time), "float32")
        position += config.splice * frames * ops.sum(draws["jumps"][..., None] * passed, axis=1)
    picks = ops.cast(ops.floor(position), "int32") % available
    return keras.tree.map_structure(lambda x: take_frames(x, picks), batch)


def silence(batch: Batch, chance: float, draws: Draws) -> Batch:
    """Turns, by this chance, an example's start or end into digital silence, as at a file's end."""
    field, targets = batch
    whether, where, side = ops.split(draws["silence"], 3, axis=1)
    late = ops.less(where, np.linspace(0, 1, field.shape[1], dtype="float32"))
    heard = ops.cast((whether >= chance) | ops.equal(late, side < 0.3), "float32")
    return field * per_example(heard, field), keep_targets(targets, heard)
