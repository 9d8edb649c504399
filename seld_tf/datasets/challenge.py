"""Turns events into the challenge's frames, rows of (frame, class, azimuth, elevation), and back.

2019 has 50 frames a second and a grid of directions. Later years have 10, and any whole degree.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from seld_tf.events import Event
from seld_tf.geometry import to_angles, to_vectors, wrap

GRID_DEGREES = 10
MAX_ELEVATION = 40


def frame_rate(year: int) -> float:
    return 50.0 if year == 2019 else 10.0


def _frames(event: Event, year: int) -> range:
    """In 2019, as in the official reference: from floor(50 onset) to ceil(50 offset), inclusive.
    Later: the frames whose centres lie in the event, or else the one that its middle does."""
    first, last = event.onset * frame_rate(year), event.offset * frame_rate(year)
    if year == 2019:
        return range(math.floor(first), math.ceil(last) + 1)
    middle = int((first + last) / 2)
    inside = range(math.ceil(first - 0.5 - 1e-6), math.ceil(last - 0.5 - 1e-6))
    return inside or range(middle, middle + 1)


def to_rows(
    events: Iterable[Event], classes: Sequence[str], year: int = 2019, apart: bool = False
) -> np.ndarray:
    """Rows `(n, 4)` with unrounded angles.

    Args:
        apart: Whether two events of a class that follow each other are kept from rounding into the
            same frame, where they would count as two sources.
    """
    parts, before = [np.zeros((0, 4))], dict[str, tuple[float, int]]()
    for event in sorted(events, key=lambda e: e.onset) if apart else events:
        span = _frames(event, year)
        offset, taken = before.get(event.label, (0.0, 0))
        start = max(span.start, taken) if apart and offset <= event.onset else span.start
        before[event.label] = max((offset, taken), (event.offset, span.stop))
        frames = np.arange(start, span.stop)
        times = (frames if year == 2019 else frames + 0.5) / frame_rate(year)
        labels = np.full(len(frames), classes.index(event.label))
        parts.append(np.column_stack([frames, labels, event.directions(times)]))
    rows = np.concatenate(parts)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def predicted_rows(events: Iterable[Event], classes: Sequence[str], year: int = 2019) -> np.ndarray:
    """`to_rows` for a model's events."""
    rows = to_rows(events, classes, year, apart=True)
    return rows[np.lexsort((rows[:, 1], rows[:, 0]))]


def to_grid(rows: np.ndarray, year: int = 2019) -> np.ndarray:
    """Integer rows on the nearest grid point. The 2019 scorer would round down instead, and take
    +180° for +170°."""
    step, top = (GRID_DEGREES, MAX_ELEVATION) if year == 2019 else (1, 90)
    azimuth, elevation = np.round(rows[:, 2:] / step).T * step
    columns = [rows[:, :2], wrap(azimuth), np.clip(elevation, -top, top)]
    return np.column_stack(columns).astype(np.int64)


def ranks(*keys: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have the same keys."""
    order = np.lexsort(keys)
    starts = np.ones(len(order), bool)
    starts[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    position = np.arange(len(order))
    result = np.empty_like(position)
    result[order] = position - np.maximum.accumulate(position * starts)
    return result


def format_rows(rows: np.ndarray, year: int = 2019) -> str:
    """The text of a challenge file. From 2020 on, a third column numbers a class's sources."""
    grid = to_grid(rows, year)
    if year != 2019:
        grid = np.insert(grid, 2, ranks(grid[:, 0], grid[:, 1]), axis=1)
    return "".join(map((",".join(["{}"] * grid.shape[1]) + "\n").format, *grid.T.tolist()))


def to_events(rows: np.ndarray, classes: Sequence[str]) -> list[Event]:
    """Joins rows of (frame, class, azimuth, elevation, source) from 2020 on. An event is an
    unbroken run of one source. Sources that share a number, as in STARSS, go by row order."""
    frame, label, _, _, source = rows.T
    twin = ranks(frame, label, source)
    order = np.lexsort((frame, twin, source, label))
    steps = np.diff(
        np.column_stack([frame - np.argsort(order), twin, source, label])[order], axis=0
    )
    events, rate = [], frame_rate(2020)
    for run in np.split(rows[order], np.flatnonzero(steps.any(axis=1)) + 1) if len(rows) else ():
        azimuth, elevation = to_angles(to_vectors(run[:, 2], run[:, 3]).sum(axis=0))
        path = np.column_stack([(run[:, 0] + 0.5) / rate, run[:, 2:4]])
        times = float(run[0, 0] / rate), float((run[-1, 0] + 1) / rate)
        moves = np.ptp(run[:, 2:4], axis=0).any()
        angles = (azimuth, elevation) if moves else run[0, 2:4]
        name, where = classes[int(run[0, 1])], (float(wrap(angles[0])), float(angles[1]))
        events.append(Event(name, *times, *where, trajectory=path if moves else None))
    return sorted(events, key=lambda event: event.onset)
