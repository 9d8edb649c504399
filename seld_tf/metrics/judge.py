"""Counts one recording's output against its labels, for `evaluate` and `score` alike."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from seld_tf.datasets import challenge
from seld_tf.events import ANY_CLASS, Event
from seld_tf.geometry import Array, to_angles, to_vectors, wrap
from seld_tf.geometry.angles import to_front
from seld_tf.metrics.counts import count
from seld_tf.metrics.joint import Metric, count_joint
from seld_tf.metrics.summary import AnyCounts
from seld_tf.storage import Json

LOCATOR_METRIC = Metric(2024, macro=True, official=False)
# Events, or the rows of a label file that lists frames. The order of those counts in some years.
Labels = Sequence[Event] | np.ndarray


@dataclass(frozen=True)
class Judge:
    """Directions are mirrored as the `array` mirrors them, so what it cannot tell is no error. With
    the one class `sound`, every label counts as that."""

    classes: Sequence[str]
    metric: Metric
    array: Array | None = None

    @property
    def pooled(self) -> bool:
        return tuple(self.classes) == (ANY_CLASS,)

    def with_scored_classes(self, events: Sequence[Event]) -> list[Event]:
        """The events with the classes that are scored."""
        return [replace(event, label=ANY_CLASS) if self.pooled else event for event in events]

    def count(
        self,
        labels: Labels,
        written: np.ndarray,
        unrounded: np.ndarray | None = None,
        seconds: float | None = None,
    ) -> AnyCounts:
        """The arguments are those of `counts.count`."""
        if not isinstance(labels, np.ndarray):
            labels = challenge.to_rows(
                self.with_scored_classes(labels), self.classes, self.metric.year
            )
        reference, written = self._mirrored(labels), self._mirrored(written)
        if self.pooled:
            reference[:, 1] = 0
        if self.metric.year != 2019:
            return count_joint(reference, written, len(self.classes), self.metric, seconds)
        unrounded = None if unrounded is None else self._mirrored(unrounded)
        return count(reference, written, len(self.classes), unrounded, seconds)

    def _mirrored(self, rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(float)
        if self.metric.year == 2025:  # the azimuth alone, mirrored to the front
            rows[:, 2], rows[:, 3] = to_front(rows[:, 2]), 0
        elif self.array and self.array.ambiguity:
            azimuth, elevation = to_angles(self.array.mirror(to_vectors(rows[:, 2], rows[:, 3])))
            rows[:, 2], rows[:, 3] = wrap(azimuth.round(3)), elevation.round(3)
        return rows

    def to_json(self) -> Json:
        return {"metric": asdict(self.metric), "array": self.array and self.array.to_json()}
