"""Turns events into the challenge's frames, and back.

A row is the frame, class, azimuth, elevation, source number, and distance in metres or NaN.
2019 has 50 frames a second and a grid of directions. Later years have 10, and any whole degree.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from seld_tf.events import Event, from_path
from seld_tf.geometry import separation, to_vectors, wrap
from seld_tf.geometry.angles import to_front

GRID_DEGREES = 10
MAX_ELEVATION = 40
SOURCE, DISTANCE = 4, 5
_JUMP_DEGREES = 45  # from one frame to the next, which no single source makes
_HEADER_2025 = "frame,class,source,azimuth,distance,onscreen\n"


def frame_rate(year: int) -> float:
    return 50.0 if year == 2019 else 10.0


def _frames(event: Event, year: int) -> range:
    """In 2019, as in the official reference: from floor(50 onset) to ceil(50 offset), inclusive."""
    rate = frame_rate(year)
    if year == 2019:
        return range(math.floor(event.onset * rate), math.ceil(event.offset * rate) + 1)
    return event.frames(rate)


def to_rows(
    events: Iterable[Event], classes: Sequence[str], year: int = 2019, apart: bool = False
) -> np.ndarray:
    """Rows with unrounded angles.

    Args:
        apart: Whether two events of a class that follow each other are kept from rounding into the
            same frame, where they would count as two sources.
    """
    parts, before = [np.zeros((0, 6))], dict[str, tuple[float, int]]()
    for number, event in enumerate(sorted(events, key=lambda e: e.onset) if apart else events):
        span = _frames(event, year)
        offset, taken = before.get(event.label, (0.0, 0))
        start = max(span.start, taken) if apart and offset <= event.onset else span.start
        before[event.label] = max((offset, taken), (event.offset, span.stop))
        frames = np.arange(start, span.stop)
        times = (frames if year == 2019 else frames + 0.5) / frame_rate(year)
        labels = np.full(len(frames), classes.index(event.label))
        parts.append(
            np.column_stack(
                [
                    frames,
                    labels,
                    event.directions(times),
                    0 * frames + number,
                    event.distances(times),
                ]
            )
        )
    rows = np.concatenate(parts)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def predicted_rows(events: Iterable[Event], classes: Sequence[str], year: int = 2019) -> np.ndarray:
    """`to_rows` for a model's events."""
    rows = to_rows(events, classes, year, apart=True)
    return rows[np.lexsort((rows[:, 1], rows[:, 0]))]


def to_grid(rows: np.ndarray, year: int = 2019) -> np.ndarray:
    """Rows on the nearest grid point. The 2019 scorer would round down instead, and take
    +180° for +170°."""
    step, top = (GRID_DEGREES, MAX_ELEVATION) if year == 2019 else (1, 90)
    azimuth, elevation = np.round(rows[:, 2:4] / step).T * step
    columns = [rows[:, :2], wrap(azimuth), np.clip(elevation, -top, top)]
    return np.column_stack([*columns, rows[:, SOURCE:].round(2)])


def ranks(*keys: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have the same keys."""
    order = np.lexsort(keys)
    starts = np.ones(len(order), bool)
    starts[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    position = np.arange(len(order))
    result = np.empty_like(position)
    result[order] = position - np.maximum.accumulate(position * starts)
    return result


def _track_numbers(rows: np.ndarray) -> np.ndarray:
    """Each source keeps the lowest number that is free in its class as it starts, and was free in
    the frame before."""
    sources, of_row = np.unique(rows[:, [1, SOURCE]], axis=0, return_inverse=True)
    of_row = of_row.ravel()
    first, last = np.full(len(sources), np.inf), np.zeros(len(sources))
    np.minimum.at(first, of_row, rows[:, 0])
    np.maximum.at(last, of_row, rows[:, 0])
    numbers = np.zeros(len(sources), np.int64)
    last_frames: dict[float, dict[int, float]] = {}  # of each class's tracks
    for source in np.argsort(first, kind="stable"):
        tracks = last_frames.setdefault(sources[source, 0], {})
        free = (number for number, frame in tracks.items() if frame + 1 < first[source])
        numbers[source] = number = next(free, len(tracks))
        tracks[number] = last[source]
    return numbers[of_row]


def format_rows(rows: np.ndarray, year: int = 2019) -> str:
    """The text of a challenge file. From 2020 on, a third column numbers a class's sources. 2024
    adds the distance in metres, if it is known. 2025 has it in centimetres, and no elevation."""
    grid = to_grid(rows, year)
    frame, label, azimuth, elevation = grid[:, :4].astype(np.int64).T
    columns = [frame, label, azimuth, elevation]
    if year != 2019:
        columns.insert(2, _track_numbers(grid))
    if year == 2025:
        centimetres = np.nan_to_num(100 * grid[:, DISTANCE]).round().astype(np.int64)
        front = to_front(azimuth).round().astype(np.int64)
        columns[3:] = front, centimetres, 0 * frame
    elif year == 2024 and np.isfinite(grid[:, DISTANCE]).all():
        columns.append(grid[:, DISTANCE])
    line = ",".join(["{}"] * len(columns)) + "\n"
    text = "".join(map(line.format, *(column.tolist() for column in columns), strict=True))
    return _HEADER_2025 + text if year == 2025 else text


def to_events(rows: np.ndarray, classes: Sequence[str], year: int = 2020) -> list[Event]:
    """Joins rows. An event is a run of one source, without a gap or a jump. Sources that share a
    number, as in STARSS, go by row order."""
    if not len(rows):
        return []
    frame, label, source = rows[:, [0, 1, SOURCE]].T
    twin = ranks(frame, label, source)
    order = np.lexsort((frame, twin, source, label))
    steps = np.diff(
        np.column_stack([frame - np.argsort(order), twin, source, label])[order], axis=0
    )
    vectors = to_vectors(rows[order, 2], rows[order, 3])
    breaks = steps.any(axis=1) | (separation(vectors[1:], vectors[:-1]) > _JUMP_DEGREES)
    events, rate = [], frame_rate(year)
    for run in np.split(rows[order], np.flatnonzero(breaks) + 1):
        path = np.column_stack([(run[:, 0] + 0.5) / rate, run[:, 2:4]])
        times = float(run[0, 0] / rate), float((run[-1, 0] + 1) / rate)
        events.append(from_path(classes[int(run[0, 1])], *times, path, run[:, DISTANCE]))
    return sorted(events, key=lambda event: event.onset)
