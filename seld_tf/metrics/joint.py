"""The joint metrics of 2020 to 2022: a detection counts if its class and direction are right.

Everything is counted in cells of one class and one second.
"""

from dataclasses import dataclass, replace

import numpy as np

from seld_tf.datasets.challenge import ranks
from seld_tf.metrics.counts import EPSILON, Scores
from seld_tf.metrics.matching import match

THRESHOLD_DEGREES = 20
_SEGMENT = 10
_FIXED_SEGMENTS = 60  # before 2022, the official metric takes every recording to be 60 s long
COLUMNS = ("references", "predictions", "hits", "far", "false", "missed", "matches", "degrees")


@dataclass(frozen=True)
class Metric:
    """
    Attributes:
        macro: Whether F, LE and LR are means over classes, instead of pooled.
        official: Whether the data is the challenge's. Otherwise the whole of a recording counts,
            and a mean leaves out the classes without references.
    """

    year: int
    macro: bool = False
    official: bool = True


@dataclass(frozen=True)
class JointCounts:
    """`table` has the `COLUMNS` for each class. Counts add up over recordings."""

    metric: Metric
    table: np.ndarray
    errors: int

    def __add__(self, other: "JointCounts") -> "JointCounts":
        return replace(self, table=self.table + other.table, errors=self.errors + other.errors)

    def __sub__(self, other: "JointCounts") -> "JointCounts":
        return replace(self, table=self.table - other.table, errors=self.errors - other.errors)

    def _rates(self, table: np.ndarray) -> dict[str, np.ndarray]:
        references, predictions, hits, far, false, missed, matches, degrees = table.T
        error = np.where(matches > 0, degrees / (matches + EPSILON), 180.0)
        if self.metric.year == 2020:
            mean = (references + predictions) / 2 + EPSILON
            return {"f": hits / mean, "le_deg": error, "lr": matches / mean}
        wrong = (far / 2 if self.metric.year == 2021 else far) + (false + missed) / 2
        recall = matches / (matches + missed + EPSILON)
        return {"f": hits / (hits + wrong + EPSILON), "le_deg": error, "lr": recall}

    def scores(self) -> Scores:
        """ER and SELD are None without references."""
        references, table = self.table[:, 0], self.table.sum(axis=0, keepdims=True)
        if self.metric.macro and references.any():
            table = self.table if self.metric.official else self.table[references > 0]
        rates = {key: float(values.mean()) for key, values in self._rates(table).items()}
        if not references.any():
            return {"er": None, **rates, "seld": None}
        er = float(self.errors / references.sum())
        seld = (er + 1 - rates["f"] + rates["le_deg"] / 180 + 1 - rates["lr"]) / 4
        return {"er": er, **rates, "seld": seld}

    def by_class(self) -> list[Scores]:
        """With `references`, the seconds in which the class sounds, counted for each source."""
        columns = {"references": self.table[:, 0], **self._rates(self.table)}
        rows = np.column_stack(list(columns.values())).tolist()
        return [dict(zip(columns, row, strict=True)) for row in rows]


def count_joint(
    reference: np.ndarray, written: np.ndarray, classes: int, metric: Metric
) -> JointCounts:
    """Compares rows of (frame, class, azimuth, elevation), 10 frames a second."""
    if metric.official:
        # The 2022 scorer takes the last labelled frame's number for the count of frames.
        last = int(reference[:, 0].max(initial=0))
        segments = -(-last // _SEGMENT) if metric.year == 2022 else _FIXED_SEGMENTS
        reference, written = (r[r[:, 0] < segments * _SEGMENT] for r in (reference, written))
    frames, labels = np.concatenate([reference[:, :2], written[:, :2]]).astype(np.int64).T
    cells, cell = np.unique(frames // _SEGMENT * classes + labels, return_inverse=True)
    keys, sides = frames * classes + labels, (slice(len(reference)), slice(len(reference), None))
    places = [ranks(keys[side]) for side in sides]
    true, found = np.zeros((2, len(cells)))  # the most sources in any one frame
    for most, side, place in zip((true, found), sides, places, strict=True):
        np.maximum.at(most, cell[side], 1 if metric.year == 2020 else place + 1)

    rows, degrees = match(keys[sides[0]], reference[:, 2:4], keys[sides[1]], written[:, 2:4])
    # A track is a place in the frame's list of references. 2020 sums over a frame's pairs instead.
    width = int(places[0].max(initial=0)) + 1
    place = np.zeros_like(rows) if metric.year == 2020 else places[0][rows]
    tracks, track = np.unique(cell[rows] * width + place, return_inverse=True)
    counted = ranks(keys[rows]) == 0 if metric.year == 2020 else None
    means = np.bincount(track, degrees, len(tracks)) / np.bincount(track, counted, len(tracks))
    matches, hits, total = (
        np.bincount(tracks // width, weights, len(cells))
        for weights in (np.ones(len(tracks)), means <= THRESHOLD_DEGREES, means)
    )
    far, apart = matches - hits, (true > 0) & (found > 0) & (matches == 0)
    false = np.where(apart, 0, np.maximum(found - true, 0))
    missed = np.where(apart, found, np.maximum(true - found, 0))

    wrong = (false, missed + far) if metric.year == 2020 else (false + far, missed)
    second = np.unique(cells // classes, return_inverse=True)[1]
    errors = np.maximum(*(np.bincount(second, weights) for weights in wrong)).sum()
    columns = (true, found, hits, far, false, missed, matches, total)
    table = np.column_stack([np.bincount(cells % classes, c, classes) for c in columns])
    return JointCounts(metric, table.astype(float), int(errors))
