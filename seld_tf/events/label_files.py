"""The CSV files that list events."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seld_tf.errors import SeldError, suggest
from seld_tf.events import delimited
from seld_tf.events.event import Event, moving
from seld_tf.events.names import clean_name, name_key
from seld_tf.geometry import separation, to_vectors, wrap
from seld_tf.storage.paths import PathLike

MAX_SECONDS = 7 * 24 * 3600
MAX_CLASSES = 1000
MAX_SOURCES = 64  # at once

# Each column under our name, then under TAU 2019's.
_COLUMNS = {
    "class": ("class", "soundeventrecording", "label"),
    "onset": ("onset", "starttime"),
    "offset": ("offset", "endtime"),
    "azimuth": ("azimuth", "azi"),
    "elevation": ("elevation", "ele"),
    "confidence": ("confidence",),
    "end_azimuth": ("endazimuth",),
    "end_elevation": ("endelevation",),
}
# Punctuation, and our own units. With any other unit, such as ms or rad, a heading is not known.
_IGNORED = r"[(\[](?:s|sec|seconds|deg|degrees)[)\]]|[^a-z]"
_LONGEST_MOVE = 150  # degrees; towards 180 the shortest way is ill-defined
_REQUIRED = tuple(_COLUMNS)[:5]
_NEEDED = _REQUIRED[:4]  # for a header
_RANGES = {
    "onset": (0, MAX_SECONDS),
    "offset": (0, MAX_SECONDS),
    "azimuth": (-360, 360),
    "elevation": (-90, 90),
    "confidence": (0, 1),
    "end_azimuth": (-360, 360),
    "end_elevation": (-90, 90),
}


def read_events(
    path: PathLike, classes: Sequence[str] | None = None, needs_elevation: bool = True
) -> list[Event]:
    """Reads a TAU 2019 label file, or what `predict` writes. Columns are found by name.

    Args:
        classes: Labels take their spelling from these, and any other label is refused.
        needs_elevation: If not, an event without one has 0, and the `ambiguous` word `elevation`.
    """
    lines = delimited.read_lines(Path(path))
    start, separator, header = _find_header(lines, path)
    if needs_elevation and "elevation" not in header:
        raise SeldError(
            f"{path}: expected an elevation column, found none; only a flat array's labels may "
            "leave it out"
        )
    events: list[Event] = []
    places = []
    recordings = set()
    for index, line in enumerate(lines[start + 1 :], start + 2):
        cells = delimited.split(line, separator)
        if (
            not cells
            or (line.startswith("#") and len(cells) < len(_NEEDED))
            or _column_names(cells) == header
        ):
            continue
        where = f"{path}, line {index}"
        if len(cells) > len(header):
            raise SeldError(f"{where}: expected {len(header)} columns, found {len(cells)}")
        row = dict(zip(header, cells, strict=False))
        recordings.add(row.get("recording"))
        if len(recordings) > 1:
            raise SeldError(f"{where}: expected the events of one recording, found a second")
        label = clean_name(delimited.from_text(row.get("class", "")))
        if not label:
            raise SeldError(f"{where}: expected a class, found an empty cell")
        if _is_total(label, row, events):
            continue
        if not needs_elevation and not row.get("elevation"):
            row |= {"elevation": "0", "ambiguous": "elevation"}
        events.append(_event(label, {"confidence": "1", **row}, where))
        places.append(where)
    _check_size(events, path)
    return events if classes is None else _respelt(events, places, classes)


def _respelt(events: list[Event], places: list[str], classes: Sequence[str]) -> list[Event]:
    spellings = {name_key(name): name for name in classes} | {name: name for name in classes}
    respelt = []
    for event, where in zip(events, places, strict=True):
        if not (name := spellings.get(event.label) or spellings.get(name_key(event.label))):
            raise SeldError(
                f"{where}: unknown class {event.label!r}; {suggest(event.label, classes)}"
            )
        respelt.append(event if name == event.label else replace(event, label=name))
    return respelt


def _is_total(label: str, row: dict[str, str], events: list[Event]) -> bool:
    """Whether this is a spreadsheet's row of sums."""
    if not events or not re.fullmatch(r"(grand |sub)?totals?:?|sum:?", label.lower()):
        return False
    offset = delimited.seconds(row.get("offset", ""))
    return offset is None or abs(offset - sum(event.offset for event in events)) < 0.01


def _check_size(events: list[Event], path: PathLike) -> None:
    """Scoring turns events into frames, so a short file must not stand for endless ones."""
    onsets, offsets = np.sort([[e.onset for e in events], [e.offset for e in events]])
    if (offsets - onsets).sum() > MAX_SECONDS:
        raise SeldError(f"{path}: expected events that add up to at most a week, found more")
    sounding = np.arange(len(events)) - np.searchsorted(offsets, onsets - 0.1)
    if sounding.max(initial=0) >= MAX_SOURCES:
        raise SeldError(f"{path}: expected at most {MAX_SOURCES} events at once, found more")


def _column_names(cells: list[str]) -> list[str]:
    words = [re.sub(_IGNORED, "", cell.lower()) for cell in cells]
    return [next((k for k, names in _COLUMNS.items() if word in names), word) for word in words]


def _find_header(lines: list[str], path: PathLike) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:50]):
        for separator in delimited.SEPARATORS + " ":
            header = _column_names(delimited.split(line, separator))
            if all(header.count(name) == 1 for name in _NEEDED) and header.count("elevation") < 2:
                _check_elevation_heading(header, path)
                return index, separator, header
    found = next((line for line in lines if line.strip()), "an empty file")
    raise SeldError(f"{path}: expected a header with {', '.join(_REQUIRED)}; found {found:.70}")


def _check_elevation_heading(header: list[str], path: PathLike) -> None:
    """A heading with another unit must not pass for a file without elevations."""
    if "elevation" not in header and any(name.startswith("el") for name in header):
        raise SeldError(f"{path}: expected a header with elevation in degrees, found another")


def _event(label: str, row: dict[str, str], where: str) -> Event:
    values = {}
    for name, (low, high) in _RANGES.items():
        found = row.get(name) or row.get(name.removeprefix("end_"), "")
        value = delimited.seconds(found) if name in ("onset", "offset") else delimited.number(found)
        if value is None or not low <= value <= high:
            swapped = name == "elevation" and value is not None and abs(value) <= 360
            hint = "; are the azimuth and elevation columns swapped?" if swapped else ""
            raise SeldError(f"{where}: expected {name} from {low} to {high}, found {found!r}{hint}")
        values[name] = value
    onset, offset, azimuth, elevation, confidence, *end = values.values()
    if offset < onset:
        raise SeldError(f"{where}: expected the offset after the onset, found it before")
    ambiguous = row.get("ambiguous", "")
    event = Event(label, onset, offset, wrap(azimuth), elevation, confidence, None, ambiguous)
    if end == [azimuth, elevation]:
        return event
    if separation(to_vectors(azimuth, elevation), to_vectors(*end)) > _LONGEST_MOVE:
        raise SeldError(f"{where}: expected a move of at most {_LONGEST_MOVE}°; split the event")
    return moving(event, *end)


def _csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cells(event: Event, *angles: float) -> list[str]:
    """The class, the times, and these pairs of azimuth and elevation."""
    degrees = [value if n % 2 else wrap(round(value, 2)) for n, value in enumerate(angles)]
    times = f"{event.onset:.3f}", f"{event.offset:.3f}"
    return [delimited.as_text(event.label), *times, *(f"{value:.2f}" for value in degrees)]


def format_events(
    events: Iterable[Event],
    recording: str | None = None,
    header: bool = True,
    ambiguous: bool = False,
) -> str:
    """CSV text with a row for each event. `recording` adds a first column that names it, and
    `ambiguous` a last one that says what the microphones cannot tell."""
    first = [] if recording is None else [delimited.as_text(recording)]
    names = [*_REQUIRED, "confidence"]
    if recording is not None:
        names.insert(0, "recording")
    if ambiguous:
        names.append("ambiguous")
    rows = []
    for event in events:
        row = [*first, *_cells(event, event.azimuth, event.elevation), f"{event.confidence:.3f}"]
        rows.append([*row, event.ambiguous] if ambiguous else row)
    return _csv([names, *rows] if header else rows)


def format_labels(events: Iterable[Event]) -> str:
    """The text of a label file, with where each event starts and ends."""
    rows = [_cells(e, *e.directions(np.array([e.onset, e.offset])).ravel()) for e in events]
    return _csv([[*_REQUIRED, "end_azimuth", "end_elevation"], *rows])
