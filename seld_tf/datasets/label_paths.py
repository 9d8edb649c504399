"""Finds the label files in a folder, and the recording that each is for."""

import re
from contextlib import suppress
from pathlib import Path

from seld_tf.datasets.listing import walk
from seld_tf.errors import SeldError
from seld_tf.events import audacity, delimited
from seld_tf.events.label_files import lists_events

_RAVEN_ENDING = re.compile(r"(\.table\.\d+)?\.selections$", re.IGNORECASE)


def walk_labels(folder: Path) -> list[Path]:
    """The CSV files, and the text files that hold labels. A blank one is an Audacity track without
    labels, unless a CSV file has its name."""
    tables = walk(folder, {".csv"})
    stems = {path.stem.casefold() for path in tables}
    texts = []
    for path in walk(folder, {audacity.SUFFIX}):
        lines = _text_lines(path)
        if lines is None or (_is_blank(lines) and path.stem.casefold() in stems):
            continue
        if lists_events(path, lines):
            texts.append(path)
    return sorted([*tables, *texts])


def labels_by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in walk_labels(folder):
        if (first := found.setdefault(recording_stem(path), path)) != path:
            raise SeldError(f"{path}: expected one file per name, found {first} too")
    return found


def recording_stem(labels: Path) -> str:
    """Raven names the table of `take.wav` `take.Table.1.selections.txt`."""
    return _RAVEN_ENDING.sub("", labels.stem)


def is_blank_text(path: Path) -> bool:
    """Such a file says nothing of whether its folder is labelled."""
    lines = _text_lines(path) if path.suffix.lower() == audacity.SUFFIX else None
    return lines is not None and _is_blank(lines)


def _is_blank(lines: list[str]) -> bool:
    return not "".join(lines).strip()


def _text_lines(path: Path) -> list[str] | None:
    with suppress(SeldError):  # it is no text of ours
        return delimited.read_lines(path)
    return None
