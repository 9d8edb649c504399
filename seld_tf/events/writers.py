"""Writes events as CSV text, or as a Raven table."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

import numpy as np

from seld_tf.events import delimited
from seld_tf.events.event import Event
from seld_tf.events.label_files import TRACK_SECONDS
from seld_tf.geometry import wrap

_EVENT_COLUMNS = ["class", "onset", "offset", "azimuth", "elevation"]
_TRACK_COLUMNS = ["event", "class", "time", "azimuth", "elevation", "confidence"]
_RAVEN_COLUMNS = [
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Azimuth", "Elevation", "Confidence"),
]


def extra_columns(
    events: Iterable[Event], ambiguous: bool = False, distance: bool = False
) -> list[str]:
    """The columns at the end that these events need, or that the model may give."""
    events = list(events)
    needed = {
        "ambiguous": ambiguous or any(event.ambiguous for event in events),
        "distance": distance or any(event.distance is not None for event in events),
        "sound_file": any(event.sound_file for event in events),
    }
    return [name for name, is_needed in needed.items() if is_needed]


def _table(names: list[str], rows: list[list[str]], recording: str | None, header: bool) -> str:
    if recording is not None:
        names, rows = ["recording", *names], [[delimited.as_text(recording), *row] for row in rows]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([names, *rows] if header else rows)
    return text.getvalue()


def _angles(azimuth: float, elevation: float) -> list[str]:
    return [f"{wrap(round(azimuth, 2)):.2f}", f"{elevation:.2f}"]


def _extras(event: Event, distance: float | None, names: Sequence[str]) -> list[str]:
    known = distance is not None and not math.isnan(distance)
    cells = {
        "ambiguous": event.ambiguous,
        "distance": f"{distance:.2f}" if known else "",
        "sound_file": delimited.as_text(event.sound_file),
    }
    return [cells[name] for name in names]


def _class_and_times(event: Event) -> list[str]:
    return [delimited.as_text(event.label), f"{event.onset:.3f}", f"{event.offset:.3f}"]


def format_events(
    events: Iterable[Event],
    recording: str | None = None,
    header: bool = True,
    extras: Sequence[str] | None = None,
) -> str:
    """A row for each event, with its mean direction.

    Args:
        recording: Adds a first column that names it.
        extras: The last columns. By default, the `extra_columns` of these events.
    """
    events = list(events)
    extras = extra_columns(events) if extras is None else extras
    rows = [
        [
            *_class_and_times(event),
            *_angles(event.azimuth, event.elevation),
            f"{event.confidence:.3f}",
            *_extras(event, event.distance, extras),
        ]
        for event in events
    ]
    return _table([*_EVENT_COLUMNS, "confidence", *extras], rows, recording, header)


def format_tracks(
    events: Iterable[Event],
    recording: str | None = None,
    header: bool = True,
    extras: Sequence[str] | None = None,
) -> str:
    """A row for each event at the centre of each 0.1 s frame in which it sounds. The arguments are
    those of `format_events`."""
    events, rows = list(events), []
    extras = extra_columns(events) if extras is None else extras
    for number, event in enumerate(events, 1):
        times = (np.array(event.frames(1 / TRACK_SECONDS)) + 0.5) * TRACK_SECONDS
        path = np.column_stack([times, event.directions(times), event.distances(times)])
        start, confidence = [str(number), delimited.as_text(event.label)], f"{event.confidence:.3f}"
        rows += [
            [*start, f"{time:.2f}", *_angles(*angles), confidence, *_extras(event, metres, extras)]
            for time, *angles, metres in path.tolist()
        ]
    return _table([*_TRACK_COLUMNS, *extras], rows, recording, header)


def format_raven(events: Sequence[Event], top_hz: float, extras: Sequence[str]) -> str:
    """A selection table, in which each event spans all frequencies up to `top_hz`."""
    rows = [[*_RAVEN_COLUMNS, *(name.replace("_", " ").title() for name in extras)]]
    for number, event in enumerate(events, 1):
        label, *times = _class_and_times(event)
        selection = [str(number), "Spectrogram 1", "1", *times, "0", f"{top_hz:g}"]
        values = [*_angles(event.azimuth, event.elevation), f"{event.confidence:.3f}"]
        rows.append([*selection, label, *values, *_extras(event, event.distance, extras)])
    return "".join("\t".join(row) + "\n" for row in rows)


def format_labels(events: Sequence[Event]) -> str:
    """The text of a label file, with where each event starts and ends."""
    extras, rows = extra_columns(events), []
    for event in events:
        start, end = event.directions(np.array([event.onset, event.offset])).tolist()
        cells = *_class_and_times(event), *_angles(*start), *_angles(*end)
        rows.append([*cells, *_extras(event, event.distance, extras)])
    return _table([*_EVENT_COLUMNS, "end_azimuth", "end_elevation", *extras], rows, None, True)
