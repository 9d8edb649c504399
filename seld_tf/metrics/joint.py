"""The joint metrics of 2020 on: a detection counts if its class and direction are right.

Everything is counted in cells of one class and one second or, from 2024 on, one frame.
"""

from dataclasses import dataclass, replace

import numpy as np

from seld_tf.datasets.challenge import DISTANCE, ranks
from seld_tf.metrics.counts import EPSILON, Scores, false_alarms
from seld_tf.metrics.matching import match

THRESHOLD_DEGREES = 20
_SEGMENT = 10
_SUMMED = ("table", "errors", "false_alarms", "seconds")
_FIXED_SEGMENTS = 60  # before 2022, the official metric takes every recording to be 60 s long
COLUMNS: tuple[str, ...] = (
    "references",
    "predictions",
    "hits",
    "far",
    "false",
    "missed",
    "matches",
    "degrees",
)
COLUMNS += ("ranged", "distance_errors")  # the matches with distances, and their relative errors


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

    @property
    def by_frame(self) -> bool:
        return self.year >= 2024


@dataclass(frozen=True)
class JointCounts:
    """`table` has the `COLUMNS` for each class. Counts add up over recordings."""

    metric: Metric
    table: np.ndarray
    errors: int
    false_alarms: int = 0
    seconds: float = 0

    def __add__(self, other: JointCounts) -> JointCounts:
        return replace(self, **{name: vars(self)[name] + vars(other)[name] for name in _SUMMED})

    def __sub__(self, other: JointCounts) -> JointCounts:
        return replace(self, **{name: vars(self)[name] - vars(other)[name] for name in _SUMMED})

    def _rates(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """From 2024 on, an error is NaN where there is no match."""
        (
            references,
            predictions,
            hits,
            far,
            false,
            missed,
            matches,
            degrees,
            ranged,
            distance_errors,
        ) = table.T
        unmatched = np.nan if self.metric.by_frame else 180.0
        error = np.where(matches > 0, degrees / (matches + EPSILON), unmatched)
        if self.metric.year == 2020:
            mean = (references + predictions) / 2 + EPSILON
            return {"f": hits / mean, "le_deg": error, "lr": matches / mean}
        wrong = (far / 2 if self.metric.year == 2021 else far) + (false + missed) / 2
        recall = matches / (matches + missed + EPSILON)
        rates = {"f": hits / (hits + wrong + EPSILON), "le_deg": error, "lr": recall}
        if self.metric.by_frame:
            rates["rde"] = np.where(ranged > 0, distance_errors / (ranged + EPSILON), np.nan)
        return rates

    def scores(self) -> Scores:
        """ER and SELD are None without references, and 2025 has no SELD."""
        references, table = self.table[:, 0], self.table.sum(axis=0, keepdims=True)
        if self.metric.macro and references.any():
            table = self.table if self.metric.official else self.table[references > 0]
        rates = self._rates(table)
        er = float(self.errors / references.sum()) if references.any() else None
        f, angle = rates["f"], rates["le_deg"] / 180
        seld = None
        if er is not None and self.metric.year == 2024:
            seld = float(np.nanmean([1 - f, angle, rates["rde"]], axis=0).mean())
        elif er is not None and not self.metric.by_frame:
            seld = float(er + 1 - f.mean() + angle.mean() + 1 - rates["lr"].mean()) / 4
        alarms = 3600 * self.false_alarms / self.seconds if self.seconds > 0 else None
        means = {key: _mean(values) for key, values in rates.items()}
        return {"er": er, **means, "seld": seld, "false_alarms_per_hour": alarms}

    def by_class(self) -> list[Scores]:
        """With `references`, the seconds in which the class sounds, counted for each source."""
        seconds = self.table[:, 0] / (_SEGMENT if self.metric.by_frame else 1)
        columns = {"references": seconds, **self._rates(self.table)}
        rows = np.column_stack(list(columns.values()))
        return [dict(zip(columns, map(_mean, row[:, None]), strict=True)) for row in rows]


def _mean(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def count_joint(
    reference: np.ndarray,
    written: np.ndarray,
    classes: int,
    metric: Metric,
    seconds: float | None = None,
) -> JointCounts:
    """Compares rows as `challenge` describes them, 10 frames a second. Distances count from 2024
    on, where both sides have them. Without `seconds`, the recording ends with its last row."""
    alarms, segment = false_alarms(reference, written), 1 if metric.by_frame else _SEGMENT
    if seconds is None:
        seconds = (max(rows[:, 0].max(initial=-1) for rows in (reference, written)) + 1) / _SEGMENT
    if metric.official:
        # From 2022 on, the scorer takes the last labelled frame's number for the count of frames.
        last = int(reference[:, 0].max(initial=0))
        segments = -(-last // segment) if metric.year >= 2022 else _FIXED_SEGMENTS
        reference, written = (r[r[:, 0] < segments * segment] for r in (reference, written))
    frames, labels = np.concatenate([reference[:, :2], written[:, :2]]).astype(np.int64).T
    cells, cell = np.unique(frames // segment * classes + labels, return_inverse=True)
    keys, sides = frames * classes + labels, (slice(len(reference)), slice(len(reference), None))
    places = [ranks(keys[side]) for side in sides]
    true, found = np.zeros((2, len(cells)))  # the most sources in any one frame
    for most, side, place in zip((true, found), sides, places, strict=True):
        np.maximum.at(most, cell[side], 1 if metric.year == 2020 else place + 1)

    rows, degrees, partners = match(
        keys[sides[0]], reference[:, 2:4], keys[sides[1]], written[:, 2:4]
    )
    # A track is a place in the frame's list of references. 2020 sums over a frame's pairs instead.
    width = int(places[0].max(initial=0)) + 1
    place = np.zeros_like(rows) if metric.year == 2020 else places[0][rows]
    tracks, track = np.unique(cell[rows] * width + place, return_inverse=True)
    counted = ranks(keys[rows]) == 0 if metric.year == 2020 else None
    means = np.bincount(track, degrees, len(tracks)) / np.bincount(track, counted, len(tracks))
    if metric.year == 2025:  # its scorer subtracts azimuths, so that 20° is exactly that
        means = means.round(5)
    distance_errors = np.full(len(tracks), np.nan)
    if metric.by_frame and min(reference.shape[1], written.shape[1]) > DISTANCE:
        distance_errors[track] = np.abs(written[partners, DISTANCE] / reference[rows, DISTANCE] - 1)
    close, ranged = (
        (means <= THRESHOLD_DEGREES) & ~(distance_errors > 1),
        np.isfinite(distance_errors),
    )
    matches, hits, total, *distances = (
        np.bincount(tracks // width, weights, len(cells))
        for weights in (
            np.ones(len(tracks)),
            close,
            means,
            ranged,
            np.where(ranged, distance_errors, 0),
        )
    )
    far, apart = matches - hits, (true > 0) & (found > 0) & (matches == 0)
    false = np.where(apart, 0, np.maximum(found - true, 0))
    missed = np.where(apart, found, np.maximum(true - found, 0))

    wrong = (false, missed + far) if metric.year == 2020 else (false + far, missed)
    second = np.unique(cells // classes, return_inverse=True)[1]
    errors = np.maximum(*(np.bincount(second, weights) for weights in wrong)).sum()
    columns = (true, found, hits, far, false, missed, matches, total, *distances)
    table = np.column_stack([np.bincount(cells % classes, c, classes) for c in columns])
    return JointCounts(metric, table.astype(float), int(errors), alarms, float(seconds))
