"""The 2019 metric's counts for one recording. They add up over recordings, and are divided last."""

from dataclasses import dataclass

import numpy as np

from seld_tf.datasets.challenge import GRID_DEGREES, MAX_ELEVATION, frame_rate
from seld_tf.metrics.matching import match

FRAMES = 3000  # the official metric takes every recording to be 60 s long
_SEGMENT = 50
EPSILON = float(np.finfo(float).eps)

Scores = dict[str, float | None]


def badness(scores: Scores) -> float:
    """The SELD score or, for the metric of 2025 which has none, 1 − F. Without references, 0."""
    if scores["seld"] is None:
        return 0.0 if scores["er"] is None else 1 - (scores["f"] or 0)
    return scores["seld"]


@dataclass(frozen=True)
class Counts:
    recordings: int = 0
    hits: int = 0
    references: int = 0
    predictions: int = 0
    errors: int = 0
    doa_degrees: float = 0
    doa_rows: int = 0
    right_frames: int = 0
    same_class_degrees: float = 0
    same_class_pairs: int = 0
    false_alarms: int = 0
    seconds: float = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(**{key: value + vars(other)[key] for key, value in vars(self).items()})

    def __sub__(self, other: Counts) -> Counts:
        return Counts(**{key: value - vars(other)[key] for key, value in vars(self).items()})

    def scores(self) -> Scores:
        """ER and SELD are None without references; DOA error is 180° without predictions. The
        official code divides by zero in both cases."""
        precision = self.hits / (self.predictions + EPSILON)
        recall = self.hits / (self.references + EPSILON)
        f = 2 * precision * recall / (precision + recall + EPSILON)
        er = self.errors / self.references if self.references else None
        doa = self.doa_degrees / self.doa_rows if self.doa_rows else 180.0
        frame_recall = self.right_frames / (self.recordings * FRAMES)
        pairs = self.same_class_pairs
        return {
            "er": er,
            "f": f,
            "doa_deg": doa,
            "frame_recall": frame_recall,
            "seld": None if er is None else (er + 1 - f + doa / 180 + 1 - frame_recall) / 4,
            "same_class_doa_deg": self.same_class_degrees / pairs if pairs else None,
            "false_alarms_per_hour": 3600 * self.false_alarms / (self.seconds + EPSILON),
        }


def count(
    reference: np.ndarray,
    written: np.ndarray,
    classes: int,
    unrounded: np.ndarray | None = None,
    seconds: float | None = None,
) -> Counts:
    """Compares rows of (frame, class, azimuth, elevation).

    Args:
        reference: The labels' rows.
        written: The rows of the output file, which the official metric scores.
        unrounded: The same rows before they were put on the grid, if known.
        seconds: The recording's length, if known; otherwise it ends with its last row, or at 60 s.
    """
    truth, guess = _official(reference, classes), _official(written, classes)
    active, detected = _segments(truth, classes), _segments(guess, classes)
    sizes = [np.bincount(rows[:, 0], minlength=FRAMES) for rows in (truth, guess)]
    exact = written if unrounded is None else unrounded
    true_keys, keys = _class_frames(reference), _class_frames(exact)
    same_class = match(true_keys, reference[:, 2:4], keys, exact[:, 2:4])[1]
    last = max(reference[:, 0].max(initial=FRAMES), written[:, 0].max(initial=FRAMES))
    return Counts(
        recordings=1,
        hits=int((active & detected).sum()),
        references=int(active.sum()),
        predictions=int(detected.sum()),
        errors=int(np.maximum((active & ~detected).sum(1), (detected & ~active).sum(1)).sum()),
        doa_degrees=float(match(truth[:, 0], truth[:, 2:], guess[:, 0], guess[:, 2:])[1].sum()),
        doa_rows=len(guess),
        right_frames=int((sizes[0] == sizes[1]).sum()),
        same_class_degrees=float(same_class.sum()),
        same_class_pairs=len(same_class),
        false_alarms=false_alarms(reference, exact),
        seconds=float(last / frame_rate(2019) if seconds is None else seconds),
    )


def _official(rows: np.ndarray, classes: int) -> np.ndarray:
    """Rows as the official scorer sees them: cut at 60 s, clipped, rounded down, each once."""
    rows = rows[rows[:, 0] < FRAMES]
    low, high = np.array([-180, -MAX_ELEVATION]), np.array([180 - GRID_DEGREES, MAX_ELEVATION])
    cells = (np.clip(rows[:, 2:4], low, high) - low) // GRID_DEGREES
    shape = (FRAMES, classes, *((high - low) // GRID_DEGREES + 1))
    indices = tuple(np.column_stack([rows[:, :2], cells]).astype(np.int64).T)
    unique = np.column_stack(
        np.unravel_index(_distinct(np.ravel_multi_index(indices, shape)), shape)
    )
    return np.column_stack([unique[:, :2], unique[:, 2:] * GRID_DEGREES + low])


def _distinct(values: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]


def _segments(rows: np.ndarray, classes: int) -> np.ndarray:
    """Activity `(seconds, classes)`. The official code leaves out each second's last frame."""
    active = np.zeros((FRAMES // _SEGMENT, classes), bool)
    seen = rows[rows[:, 0] % _SEGMENT < _SEGMENT - 1]
    active[seen[:, 0] // _SEGMENT, seen[:, 1]] = True
    return active


def _class_frames(rows: np.ndarray) -> np.ndarray:
    """One integer for each (class, frame), consecutive along time."""
    return (rows[:, 1].astype(np.int64) << 32) + rows[:, 0].astype(np.int64)


def false_alarms(reference: np.ndarray, written: np.ndarray) -> int:
    """Unbroken runs of a predicted class that touch no reference frame of that class."""
    true_keys, keys = _class_frames(reference), _distinct(_class_frames(written))
    starts = np.diff(keys, prepend=-2) > 1
    confirmed = np.cumsum(starts)[np.isin(keys, true_keys, kind="sort")]
    return int(starts.sum()) - len(_distinct(confirmed))
