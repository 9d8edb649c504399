"""Reads label files: a row for each event or, in a file of tracks, for each moment of one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seld_tf.errors import SeldError, suggest
from seld_tf.events import audacity, delimited
from seld_tf.events.event import Event, from_path, moving
from seld_tf.events.names import clean_name, name_key
from seld_tf.geometry import separation, to_vectors, wrap
from seld_tf.storage.paths import PathLike

MAX_SECONDS = 7 * 24 * 3600
MAX_CLASSES = 1000
MAX_SOURCES = 64  # at once
TRACK_SECONDS = 0.1  # a row of tracks stands for a frame so long

# Each column under our name, then under TAU 2019's and Raven's.
_COLUMNS = {
    "class": ("class", "soundeventrecording", "label"),
    "onset": ("onset", "starttime", "begintime"),
    "offset": ("offset", "endtime"),
    "azimuth": ("azimuth", "azi"),
    "elevation": ("elevation", "ele"),
    "distance": ("distance", "dist"),
    "confidence": ("confidence",),
    "recording": ("recording", "beginfile"),
    "end_azimuth": ("endazimuth",),
    "end_elevation": ("endelevation",),
}
_OTHER_CLASS_COLUMNS = ("species", "annotation")  # in Raven's tables, if there is none of those
# Punctuation, and our own units. With any other unit, such as ms or rad, a heading is not known.
_IGNORED = r"[(\[](?:s|sec|seconds|deg|degrees|m)[)\]]|[^a-z]"
_LIKE_AN_ELEVATION = "(el|ele)(rad|radians|deg)?$|elev"
_LIKE_A_DIRECTION = (
    f"az|angle|bearing|direction|doa|heading|theta|yaw|(pan|phi|x)$|{_LIKE_AN_ELEVATION}"
)
_LONGEST_MOVE = 150  # degrees; towards 180 the shortest way is ill-defined
_OF_EVENTS = ("class", "onset", "offset")
_ANGLES = ("azimuth", "elevation")
_OF_TRACKS = ("event", "class", "time", "azimuth")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?")
_TIMES = ("onset", "offset", "time")
_RANGES = {
    **dict.fromkeys(_TIMES, (0, MAX_SECONDS)),
    **dict.fromkeys(("azimuth", "end_azimuth"), (-360, 360)),
    **dict.fromkeys(("elevation", "end_elevation"), (-90, 90)),
    "confidence": (0, 1),
    "distance": (0, 10_000),
}


class _Row(dict[str, str]):
    """Cells by their column. `where` names the file and the line."""

    where: str

    @property
    def label(self) -> str:
        if label := clean_name(delimited.from_text(self.get("class", ""))):
            return label
        raise SeldError(f"{self.where}: expected a class, found an empty cell")

    def number(self, name: str, default: str = "") -> float:
        found, (low, high) = self.get(name) or default, _RANGES[name]
        value = delimited.seconds(found) if name in _TIMES else delimited.number(found)
        if value is None or not low <= value <= high:
            swapped = name == "elevation" and value is not None and abs(value) <= 360
            hint = "; are the azimuth and elevation columns swapped?" if swapped else ""
            raise SeldError(
                f"{self.where}: expected {name} from {low} to {high}, found {found!r}{hint}"
            )
        return value

    @property
    def distance(self) -> float | None:
        return self.number("distance", "0") or None


def read_events(
    path: PathLike,
    classes: Sequence[str] | None = None,
    needs_elevation: bool = True,
    needs_direction: bool = True,
) -> list[Event]:
    """Reads a TAU 2019 label file, a Raven table, an Audacity label track, or the events or tracks
    that `predict` writes. Columns are found by name.

    Args:
        classes: Labels take their spelling from these, and any other label is refused.
        needs_elevation: If not, an event without one has 0, and the `ambiguous` word `elevation`.
        needs_direction: If not, an event without either angle has NaN for both.
    """
    lines = delimited.read_lines(Path(path))
    if audacity.is_label_track(Path(path), lines):
        found = [(_event(row), row.where) for row in _label_track_rows(lines, path)]
    else:
        start, separator, header = _find_header(lines, path)
        if needs_elevation and "azimuth" in header and "elevation" not in header:
            raise SeldError(
                f"{path}: expected an elevation column, found none; only a flat array's labels may "
                "leave it out"
            )
        rows = _rows(lines, start, separator, header, path, needs_elevation)
        found = _listed_events(rows) if "onset" in header else _tracked_events(rows)
    events = [event for event, _ in found]
    for event, where in found:
        if needs_direction and not event.has_direction:
            raise SeldError(
                f"{where}: expected an azimuth, found none; only a command that has the audio can "
                "measure it"
            )
    _check_size(events, path)
    return events if classes is None else _respelt(events, [where for _, where in found], classes)


def _label_track_rows(lines: list[str], path: PathLike) -> Iterator[_Row]:
    for number, cells in audacity.label_rows(Path(path), lines):
        row = _Row(cells)
        row.where = f"{path}, line {number}"
        yield row


def _rows(
    lines: list[str],
    start: int,
    separator: str,
    header: list[str],
    path: PathLike,
    needs_elevation: bool,
) -> Iterator[_Row]:
    recordings, selections = set(), set()
    for index, line in enumerate(lines[start + 1 :], start + 2):
        cells = delimited.split(line, separator)
        comment = line.startswith("#") and len(cells) <= len(_OF_EVENTS)
        if not cells or comment or (len(cells) == len(header) and _column_names(cells) == header):
            continue
        row = _Row(zip(header, cells, strict=False))
        row.where = f"{path}, line {index}"
        if len(cells) > len(header):
            raise SeldError(f"{row.where}: expected {len(header)} columns, found {len(cells)}")
        recordings.add(row.get("recording"))
        if len(recordings) > 1:
            raise SeldError(f"{row.where}: expected the events of one recording, found a second")
        row["class"] = row.get("class") or row.get("annotation", "")
        if "view" in header and (selection := row.get("selection")):
            if selection in selections:  # Raven repeats one for each of its views and channels
                continue
            selections.add(selection)
        if not needs_elevation and row.get("azimuth") and not row.get("elevation"):
            row.update(elevation="0", ambiguous="elevation")
        yield row


def _listed_events(rows: Iterator[_Row]) -> list[tuple[Event, str]]:
    found: list[tuple[Event, str]] = []
    for row in rows:
        if not _is_total(row, found):
            found.append((_event(row), row.where))
    return found


def _tracked_events(rows: Iterator[_Row]) -> list[tuple[Event, str]]:
    """An event passes through its rows in order of time, however far apart they are."""
    tracks: dict[str, list[_Row]] = {}
    for row in rows:
        if not row.get("event"):
            raise SeldError(f"{row.where}: expected an event's number, found an empty cell")
        if not _TOTAL.fullmatch(row["event"].lower()):
            tracks.setdefault(row["event"], []).append(row)
    found = []
    for first, *others in tracks.values():
        for row in others:
            if name_key(row.label) != name_key(first.label):
                raise SeldError(f"{row.where}: expected one class for an event, found a second")
        own = [first, *others]
        path = np.array(
            sorted(
                [*map(row.number, ("time", "azimuth", "elevation")), row.distance or np.nan]
                for row in own
            )
        )
        if np.any(np.diff(path[:, 0]) == 0):
            raise SeldError(f"{first.where}: expected an event in one place at a time, found two")
        onset, offset = (
            (path[[0, -1], 0] + [-TRACK_SECONDS / 2, TRACK_SECONDS / 2]).round(6).tolist()
        )
        event = from_path(first.label, max(0.0, onset), offset, path[:, :3], path[:, 3])
        confidence = float(np.mean([row.number("confidence", "1") for row in own]))
        found.append(
            (
                replace(event, confidence=confidence, ambiguous=first.get("ambiguous", "")),
                first.where,
            )
        )
    return found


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


def _is_total(row: _Row, found: list[tuple[Event, str]]) -> bool:
    """Whether this is a spreadsheet's row of sums."""
    if not found or not _TOTAL.fullmatch(row.label.lower()):
        return False
    offset = delimited.seconds(row.get("offset", ""))
    return offset is None or abs(offset - sum(event.offset for event, _ in found)) < 0.01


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
    names = [next((k for k, own in _COLUMNS.items() if word in own), word) for word in words]
    if "class" not in names:
        spare = next((name for name in _OTHER_CLASS_COLUMNS if name in names), None)
        names = ["class" if name == spare else name for name in names]
    return names


def lists_events(path: Path, lines: list[str]) -> bool:
    """Whether a text file is Audacity's or Raven's, and not a note that mentions labels."""
    tabbed = (separator == "\t" for _, separator, _ in _headers(lines))
    return audacity.is_label_track(path, lines) or any(tabbed)


def _headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """The index, separator and column names of each early line that could be the header."""
    for index, line in enumerate(lines[:50]):
        for separator in delimited.SEPARATORS + " ":
            header = _column_names(delimited.split(line, separator))
            needed: tuple[str, ...] = _OF_EVENTS if "onset" in header else _OF_TRACKS
            if separator == " ":  # a title may have those words too
                needed = (*needed, "azimuth")
            once = all(header.count(name) == 1 for name in needed)
            if once and all(header.count(name) < 2 for name in _ANGLES):
                yield index, separator, header


def _find_header(lines: list[str], path: PathLike) -> tuple[int, str, list[str]]:
    if first := next(_headers(lines), None):
        _check_angle_headings(first[2], path)
        return first
    found = next((line for line in lines if line.strip()), "an empty file")
    raise SeldError(
        f"{path}: expected a header with {', '.join(_OF_EVENTS + _ANGLES)}; found {found:.70}"
    )


def _check_angle_headings(header: list[str], path: PathLike) -> None:
    """A heading with another unit or name must not pass for a file without that angle."""
    if "elevation" not in header and any(re.match(_LIKE_AN_ELEVATION, name) for name in header):
        raise SeldError(f"{path}: expected a header with elevation in degrees, found another")
    if "azimuth" not in header and any(re.match(_LIKE_A_DIRECTION, name) for name in header):
        raise SeldError(f"{path}: expected a header with azimuth in degrees, found another")


def _event(row: _Row) -> Event:
    onset, offset = row.number("onset"), row.number("offset")
    if offset < onset:
        raise SeldError(f"{row.where}: expected the offset after the onset, found it before")
    confidence = row.number("confidence", "1")
    event = Event(row.label, onset, offset, np.nan, np.nan, confidence, distance=row.distance)
    if not any(row.get(name) for name in _ANGLES):
        return event
    azimuth, elevation = map(row.number, _ANGLES)
    end = [row.number(f"end_{name}", row[name]) for name in _ANGLES]
    event = replace(
        event, azimuth=wrap(azimuth), elevation=elevation, ambiguous=row.get("ambiguous", "")
    )
    if end == [azimuth, elevation]:
        return event
    if separation(to_vectors(azimuth, elevation), to_vectors(*end)) > _LONGEST_MOVE:
        raise SeldError(
            f"{row.where}: expected a move of at most {_LONGEST_MOVE}°; split the event"
        )
    return moving(event, *end)
