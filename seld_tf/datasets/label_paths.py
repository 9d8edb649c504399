"""Finds the label files in a folder, and the recording that each is for."""

import re
from contextlib import suppress
from pathlib import Path

from seld_tf.datasets.listing import walk
from seld_tf.errors import SeldError
from seld_tf.events import audacity, delimited

_RAVEN_ENDING = re.compile(r"(\.table\.\d+)?\.selections$", re.IGNORECASE)
_LABEL_HEADER = re.compile(r"onset.+offset|(begin|start).?time.+end.?time", re.IGNORECASE)


def walk_labels(folder: Path) -> list[Path]:
    """The CSV files, and the text files that hold labels. An empty one beside a CSV does not."""
    tables = walk(folder, {".csv"})
    named = {path.with_suffix("") for path in tables}
    texts = [
        path
        for path in walk(folder, {audacity.SUFFIX})
        if _holds_labels(path) and (path.stat().st_size or path.with_suffix("") not in named)
    ]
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


def _holds_labels(path: Path) -> bool:
    with suppress(SeldError):  # it is no text of ours
        lines = delimited.read_lines(path)
        return audacity.is_label_track(path, lines) or any(map(_LABEL_HEADER.search, lines[:50]))
    return False
