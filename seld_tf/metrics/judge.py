"""Counts one recording's output against its labels, for `evaluate` and `score` alike."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from seld_tf.datasets import challenge
from seld_tf.events import Event
from seld_tf.geometry import Array, to_angles, to_vectors, wrap
from seld_tf.metrics.counts import count
from seld_tf.metrics.joint import Metric, count_joint
from seld_tf.metrics.summary import AnyCounts
from seld_tf.storage import Json

# Events, or the rows of a label file that lists frames. The order of those counts in some years.
Labels = Sequence[Event] | np.ndarray


@dataclass(frozen=True)
class Judge:
    """Directions are mirrored as the `array` mirrors them, so what it cannot tell is no error."""

    classes: Sequence[str]
    metric: Metric
    array: Array | None = None

    def count(
        self,
        labels: Labels,
        written: np.ndarray,
        unrounded: np.ndarray | None = None,
        seconds: float | None = None,
    ) -> AnyCounts:
        """The arguments are those of `counts.count`."""
        if not isinstance(labels, np.ndarray):
            labels = challenge.to_rows(labels, self.classes, self.metric.year)
        reference, written = self._mirrored(labels), self._mirrored(written)
        if self.metric.year != 2019:
            return count_joint(reference, written, len(self.classes), self.metric)
        unrounded = None if unrounded is None else self._mirrored(unrounded)
        return count(reference, written, len(self.classes), unrounded, seconds)

    def _mirrored(self, rows: np.ndarray) -> np.ndarray:
        if not (self.array and self.array.ambiguity):
            return rows[:, :4]
        azimuth, elevation = to_angles(self.array.mirror(to_vectors(rows[:, 2], rows[:, 3])))
        return np.column_stack([rows[:, :2], wrap(azimuth.round(3)), elevation.round(3)])

    def to_json(self) -> Json:
        return {"metric": asdict(self.metric), "array": self.array and self.array.to_json()}
