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

    def _rows(self, decoded: dict[str, Any], first_frame: Any) -> Targets:
        """For each frame of each event's each chunk: that `frame`, counted from the first; the
        `label`; the `angles` in radians; and the `distance`. An event sounds in the frames whose
        centres lie in it, and the others are left out."""
        features = self._config.features
        _, label, onset, offset, first = tf.unstack(decoded["events"][:, :, None], axis=1)
        frame = first + tf.range(records.chunk_frames(features), dtype=tf.float64)
        time = frame * features.hop_seconds
        sounding = tf.where((onset <= time) & (time < offset))
        return {
            "frame": tf.cast(tf.gather_nd(frame, sounding), tf.int64) - first_frame,
            "label": tf.cast(tf.gather(label[:, 0], sounding[:, 0]), tf.int64),
            "angles": tf.gather_nd(decoded["directions"], sounding) * (math.pi / 180),
            "distance": tf.gather_nd(decoded["distances"], sounding),
        }

    def _mirrored(self, vectors: Any) -> Any:
        """With only as much of each direction as the array can tell."""
        return (
            self._array.mirror(vectors, ops) if self._array and self._array.ambiguity else vectors
        )


def _radians(vectors: Any) -> Any:
    return ops.stack(to_angles(vectors, ops), axis=-1) * (math.pi / 180)


class ClassTargets(_Targets):
    """`logits` and `doa`, as `seld_tf.losses` describes them."""

    def read(self, decoded: dict[str, Any], first_frame: Any, frames: Any) -> Targets:
        """Of one window. If a class has two events in a frame, the later label row counts."""
        rows = self._rows(decoded, first_frame)
        numbers = tf.range(tf.size(rows["frame"])) + 1
        cell = rows["frame"] * self._classes + rows["label"]
        winner = tf.math.unsorted_segment_max(numbers, cell, frames * self._classes)
        table = tf.pad(
            tf.pad(rows["angles"], [[0, 0], [1, 0]], constant_values=1), [[1, 0], [0, 0]]
        )
        doa = tf.reshape(tf.gather(table, tf.maximum(winner, 0)), (-1, self._classes, 3))
        return {"logits": doa[..., 0], "doa": doa[:, None]}

    def finish(self, targets: Targets) -> Targets:
        """Of an augmented batch."""
        if not (self._array and self._array.ambiguity):
            return targets
        doa = targets["doa"]
        angles = _radians(self._mirrored(cartesian(doa[..., 1], doa[..., 2], ops)))
        weight = doa[..., :1]
        return {**targets, "doa": ops.concatenate([weight, ops.sign(weight) * angles], axis=-1)}


class SourceTargets(_Targets):
    """Each frame's sources, as `seld_tf.source_losses` describes them."""

    def read(self, decoded: dict[str, Any], first_frame: Any, frames: Any) -> Targets:
        rows = self._rows(decoded, first_frame)
        order = tf.argsort(rows["frame"], stable=True)
        frame = tf.gather(rows["frame"], order)
        place = tf.range(tf.size(frame)) - tf.searchsorted(frame, frame)
        fits = place < sphere.MOST_SOURCES
        cells = tf.stack([frame, tf.cast(place, tf.int64)], axis=1)[fits]
        columns = {
            "present": tf.ones_like(rows["distance"]),
            "label": tf.cast(rows["label"], tf.int32),
            "direction": cartesian(rows["angles"][:, 0], rows["angles"][:, 1], ops),
            "distance": rows["distance"],
        }
        return {
            name: tf.scatter_nd(
                cells, tf.gather(x, order[fits]), [frames, sphere.MOST_SOURCES, *x.shape[1:]]
            )
            for name, x in columns.items()
        }

    def finish(self, targets: Targets) -> Targets:
        return targets | {"direction": self._mirrored(targets["direction"])}


class FlatSourceTargets(SourceTargets):
    """The same, laid into the plane of a flat array, where a locator looks for them."""

    def finish(self, targets: Targets) -> Targets:
        plane = self._config.features.layout.arrays[0].reach.plane
        directions = ops.matmul(self._mirrored(targets["direction"]), plane)
        return targets | {"direction": sphere.unit(directions)}


class MapTargets(FlatSourceTargets):
    """A locator's maps, of the sources of every class."""

    def finish(self, targets: Targets) -> Targets:
        sources = super().finish(targets)
        return locator_targets(sources["present"], sources["direction"], self._config.model.step)


class VectorTargets(SourceTargets):
    """`logits`, and a `doa` with a track for each source."""

    def finish(self, targets: Targets) -> Targets:
        weights = ops.one_hot(targets["label"], self._classes) * targets["present"][..., None]
        angles = _radians(self._mirrored(targets["direction"]))[..., None, :] * weights[..., None]
        doa = ops.concatenate([weights[..., None], angles], axis=-1)
        return {"logits": ops.max(weights, axis=2), "doa": doa}


TARGETS: dict[str, type[ClassTargets | SourceTargets]] = {
    "angles": ClassTargets,
    "vectors": VectorTargets,
    "tracks": SourceTargets,
    "map": MapTargets,
    "sources": FlatSourceTargets,
}
