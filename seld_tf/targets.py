"""What a network should give, from the events that records hold. Each head has its own targets."""

import math
from typing import Any

import tensorflow as tf
from keras import ops

from seld_tf import records
from seld_tf.config import Config
from seld_tf.geometry import cartesian, to_angles
from seld_tf.models import sphere
from seld_tf.models.locator import locator_targets

Targets = dict[str, Any]


class _Targets:
    def __init__(self, config: Config, classes: int) -> None:
        self._config, self._classes = config, classes
        self._array = config.features.array

    def _rows(self, decoded: dict[str, Any], first_frame: Any) -> tuple[Any, Any, Any]:
        """For each frame of each event's each chunk: that frame, counted from the first; the class;
        and the azimuth and elevation in radians. An event sounds in the frames whose centres lie in
        it, and the others are left out."""
        features = self._config.features
        _, label, onset, offset, first = tf.unstack(decoded["events"][:, :, None], axis=1)
        frame = first + tf.range(records.chunk_frames(features), dtype=tf.float64)
        time = frame * features.hop_seconds
        sounding = tf.where((onset <= time) & (time < offset))
        return (
            tf.cast(tf.gather_nd(frame, sounding), tf.int64) - first_frame,
            tf.cast(tf.gather(label[:, 0], sounding[:, 0]), tf.int64),
            tf.gather_nd(decoded["directions"], sounding) * (math.pi / 180),
        )


class ClassTargets(_Targets):
    """`logits` and `doa`, as `seld_tf.losses` describes them."""

    def read(self, decoded: dict[str, Any], first_frame: Any, frames: Any) -> Targets:
        """Of one window. If a class has two events in a frame, the later label row counts."""
        frame, label, angles = self._rows(decoded, first_frame)
        numbers = tf.range(tf.size(frame)) + 1
        cell = frame * self._classes + label
        winner = tf.math.unsorted_segment_max(numbers, cell, frames * self._classes)
        table = tf.pad(tf.pad(angles, [[0, 0], [1, 0]], constant_values=1), [[1, 0], [0, 0]])
        doa = tf.reshape(tf.gather(table, tf.maximum(winner, 0)), (-1, self._classes, 3))
        return {"logits": doa[..., 0], "doa": doa[:, None]}

    def finish(self, targets: Targets) -> Targets:
        """Of an augmented batch: with only as much of each direction as the array can tell."""
        if not (self._array and self._array.ambiguity):
            return targets
        doa = targets["doa"]
        vectors = self._array.mirror(cartesian(doa[..., 1], doa[..., 2], ops), ops)
        angles = ops.stack(to_angles(vectors, ops), axis=-1) * (math.pi / 180)
        weight = doa[..., :1]
        return {**targets, "doa": ops.concatenate([weight, ops.sign(weight) * angles], axis=-1)}


class MapTargets(_Targets):
    """A locator's maps, of the sources of every class."""

    def read(self, decoded: dict[str, Any], first_frame: Any, frames: Any) -> Targets:
        """Of one window: `present` `(frames, sources)`, and each source's `direction`."""
        frame, _, angles = self._rows(decoded, first_frame)
        order = tf.argsort(frame, stable=True)
        frame, angles = tf.gather(frame, order), tf.gather(angles, order)
        place = tf.range(tf.size(frame)) - tf.searchsorted(frame, frame)
        fits = place < sphere.MOST_SOURCES
        cells = tf.stack([frame, tf.cast(place, tf.int64)], axis=1)[fits]
        vectors = cartesian(angles[:, 0], angles[:, 1], ops)[fits]
        shape = [frames, sphere.MOST_SOURCES]
        return {
            "present": tf.scatter_nd(cells, tf.ones_like(vectors[:, 0]), shape),
            "direction": tf.scatter_nd(cells, vectors, [*shape, 3]),
        }

    def finish(self, targets: Targets) -> Targets:
        directions = targets["direction"]
        if self._array and self._array.ambiguity:
            mirrored = self._array.mirror(directions, ops)
            directions = sphere.unit(ops.matmul(mirrored, self._array.reach.plane))
        return locator_targets(targets["present"], directions, self._config.model.step)


TARGETS: dict[str, type[ClassTargets | MapTargets]] = {
    "angles": ClassTargets,
    "vectors": ClassTargets,
    "map": MapTargets,
}
