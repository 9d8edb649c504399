"""The 2019 challenge's frame format: rows of (frame, class, azimuth, elevation), 50 a second."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from seld_tf import delimited
from seld_tf.errors import SeldError
from seld_tf.events import MAX_SECONDS, Event
from seld_tf.geometry import wrap

FRAME_RATE = 50.0
GRID_DEGREES = 10
MAX_ELEVATION = 40
_ROW = r'\d"?(?:[\s,;|]+"?[-+]?[\d.]+"?){2}|^[\s"]*\d+"?[,;\t|]'  # even with a cell spoilt
_HEADER = ("frame", "class", "azi", "ele")


def to_rows(events: Iterable[Event], classes: Sequence[str]) -> np.ndarray:
    """Rows `(n, 4)` with unrounded angles. As in the official reference, an event covers the frames
    from floor(50 onset) to ceil(50 offset), both included."""
    parts = [np.zeros((0, 4))]
    for event in events:
        frames = np.arange(
            math.floor(event.onset * FRAME_RATE), math.ceil(event.offset * FRAME_RATE) + 1
        )
        labels = np.full(len(frames), classes.index(event.label))
        parts.append(np.column_stack([frames, labels, event.directions(frames / FRAME_RATE)]))
    rows = np.concatenate(parts)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def predicted_rows(events: Iterable[Event], classes: Sequence[str]) -> np.ndarray:
    """`to_rows` for a model's events. Those of one class never overlap, but close ones can round
    into the same frame, where they must not count as two sources."""
    rows = to_rows(events, classes)
    return rows[np.unique(rows[:, 0] * len(classes) + rows[:, 1], return_index=True)[1]]


def to_grid(rows: np.ndarray) -> np.ndarray:
    """Integer rows on the nearest grid point. The official scorer would round down instead, and
    take +180° for +170°."""
    azimuth, elevation = np.round(rows[:, 2:] / GRID_DEGREES).T * GRID_DEGREES
    elevation = np.clip(elevation, -MAX_ELEVATION, MAX_ELEVATION)
    return np.column_stack([rows[:, :2], wrap(azimuth), elevation]).astype(np.int64)


def format_rows(rows: np.ndarray) -> str:
    """The text of a challenge file."""
    return "".join("{},{},{},{}\n".format(*row) for row in to_grid(rows).tolist())


def read_rows(path: Path, classes: int) -> np.ndarray:
    """Reads a challenge file into rows `(n, 4)`, with the angles as written."""
    lines = delimited.read_lines(path)
    data = [line for line in lines if line.strip(' ",;\t|') and not line.startswith("# ")]
    start = next((i for i, line in enumerate(data) if re.search(_ROW, line)), None)
    if start is None and not data:
        return np.zeros((0, 4))
    expected = f"{path}: expected rows of frame, class, azimuth, elevation"
    for line in data[:start]:
        # Lines above the data are a title or a header, and a header must agree with the format.
        named = re.findall("|".join(_HEADER), line.lower())
        if (len(named) > 2 or start is None) and tuple(named) != _HEADER:
            raise SeldError(f"{expected}, found {line:.70}")
    if start is None:
        return np.zeros((0, 4))
    data = data[start:]
    separator = next((s for s in ";\t|," if s in data[0]), None)
    text = "\n".join(data).replace('"', "")
    if separator != ",":
        text = text.replace(",", ".")
    try:
        cells = [line.strip(separator) for line in text.split("\n")]
        rows = np.loadtxt(cells, delimiter=separator, comments=None, ndmin=2)
    except ValueError as error:
        raise SeldError(f"{expected}; {str(error).split(';')[0]}") from None
    if rows.shape[1] != 4:
        raise SeldError(f"{expected}, found {rows.shape[1]} columns")
    frame, label = rows[:, 0], rows[:, 1]
    for good, wanted in (
        (np.isfinite(rows).all(axis=1), "finite numbers"),
        ((frame == np.floor(frame)) & (frame >= 0), "a whole frame number from 0"),
        (frame <= MAX_SECONDS * FRAME_RATE, "a frame within a week"),
        (np.isin(label, np.arange(classes)), f"a class from 0 to {classes - 1}"),
    ):
        if not good.all():
            line = data[int(np.argmin(good))]
            raise SeldError(
                f"{path}, line {lines.index(line) + 1}: expected {wanted}, found {line}"
            )
    return rows
