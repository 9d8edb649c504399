"""Sound events, and the CSV files that list them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seld_tf import delimited
from seld_tf.errors import SeldError, suggest
from seld_tf.geometry import to_angles, to_vectors, wrap
from seld_tf.storage import PathLike

MAX_SECONDS = 7 * 24 * 3600

# Each column under our name, then under TAU 2019's.
_COLUMNS = {
    "class": ("class", "soundeventrecording", "label"),
    "onset": ("onset", "starttime"),
    "offset": ("offset", "endtime"),
    "azimuth": ("azimuth", "azi"),
    "elevation": ("elevation", "ele"),
    "confidence": ("confidence",),
}
# Punctuation, and our own units. With any other unit, such as ms or rad, a heading is not known.
_IGNORED = r"[(\[](?:s|sec|seconds|deg|degrees)[)\]]|[^a-z]"
_REQUIRED = tuple(_COLUMNS)[:5]
_RANGES = {
    "onset": (0, MAX_SECONDS),
    "offset": (0, MAX_SECONDS),
    "azimuth": (-360, 360),
    "elevation": (-90, 90),
    "confidence": (0, 1),
}


@dataclass(frozen=True)
class Event:
    """What sounded, when, and from where.

    Attributes:
        label: The class name.
        onset, offset: Seconds from the start of the recording.
        azimuth, elevation: The mean direction in degrees.
        confidence: The mean activity, from 0 to 1.
        trajectory: Rows of (seconds, azimuth, elevation), or None for a source that stands still.
    """

    label: str
    onset: float
    offset: float
    azimuth: float
    elevation: float
    confidence: float = 1.0
    trajectory: np.ndarray | None = field(default=None, repr=False, compare=False)

    def directions(self, seconds: np.ndarray) -> np.ndarray:
        """Azimuth and elevation `(times, 2)` at the given times."""
        if self.trajectory is None:
            return np.tile([float(self.azimuth), self.elevation], (len(seconds), 1))
        times, azimuth, elevation = self.trajectory.T
        axes = [np.interp(seconds, times, axis) for axis in to_vectors(azimuth, elevation).T]
        return np.stack(to_angles(np.stack(axes, axis=-1)), axis=-1)


def read_events(path: PathLike, classes: Sequence[str] | None = None) -> list[Event]:
    """Reads a TAU 2019 label file, or what `predict` writes. Columns are found by name.

    With `classes`, labels take their spelling from it and any other label is refused.
    """
    lines = delimited.read_lines(Path(path))
    start, separator, header = _find_header(lines, path)
    spellings = {name.casefold(): name for name in classes or ()} | {n: n for n in classes or ()}
    events, recordings = [], set()
    for index, line in enumerate(lines[start + 1 :], start + 2):
        cells = delimited.split(line, separator)
        if (
            not cells
            or (line.startswith("#") and len(cells) < len(_REQUIRED))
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
        label = delimited.from_text(row.get("class", ""))
        if not label:
            raise SeldError(f"{where}: expected a class, found an empty cell")
        if classes is not None:
            if label.casefold() not in spellings:
                raise SeldError(f"{where}: unknown class {label!r}; {suggest(label, classes)}")
            label = spellings.get(label) or spellings[label.casefold()]
        events.append(_event(label, {"confidence": "1", **row}, where))
    return events


def _column_names(cells: list[str]) -> list[str]:
    words = [re.sub(_IGNORED, "", cell.lower()) for cell in cells]
    return [next((k for k, names in _COLUMNS.items() if word in names), word) for word in words]


def _find_header(lines: list[str], path: PathLike) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:50]):
        for separator in delimited.SEPARATORS + " ":
            header = _column_names(delimited.split(line, separator))
            if all(header.count(name) == 1 for name in _REQUIRED):
                return index, separator, header
    found = next((line for line in lines if line.strip()), "an empty file")
    raise SeldError(f"{path}: expected a header with {', '.join(_REQUIRED)}; found {found:.70}")


def _event(label: str, row: dict[str, str], where: str) -> Event:
    values = {}
    for name, (low, high) in _RANGES.items():
        value = delimited.number(row.get(name, ""))
        if value is None or not low <= value <= high:
            found = row.get(name, "")
            raise SeldError(f"{where}: expected {name} from {low} to {high}, found {found!r}")
        values[name] = value
    if values["offset"] < values["onset"]:
        raise SeldError(f"{where}: expected the offset after the onset, found it before")
    return Event(label, **{**values, "azimuth": wrap(values["azimuth"])}, trajectory=None)


def format_events(
    events: Iterable[Event], recording: str | None = None, header: bool = True
) -> str:
    """CSV text with a row for each event. `recording` adds a first column that names it."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    first = [] if recording is None else [delimited.as_text(recording)]
    if header:
        writer.writerow(["recording"] * len(first) + list(_COLUMNS))
    for e in events:
        azimuth = wrap(round(e.azimuth, 2))
        numbers = f"{e.onset:.3f} {e.offset:.3f} {azimuth:.2f} {e.elevation:.2f} {e.confidence:.3f}"
        writer.writerow([*first, delimited.as_text(e.label), *numbers.split()])
    return text.getvalue()
