"""Audacity's label tracks: lines of start, end and text, with tabs between them and no header."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from seld_tf.events import delimited
from seld_tf.events.event import Event

SUFFIX = ".txt"
_FREQUENCIES = "\\"  # starts the line that follows a label with a spectral selection


def label_rows(lines: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each label's line number and cells. Where an editor has made spaces of the tabs, those do."""
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith(_FREQUENCIES):
            cells = [cell.strip() for cell in line.split(None, 2)]
            yield number, dict(zip(("onset", "offset", "class"), cells, strict=False))


def is_label_track(path: Path, lines: Sequence[str]) -> bool:
    """An empty .txt file is one without labels. Rows of numbers alone are a frame file's."""
    _, first = next(label_rows(lines), (0, {}))
    if not first:
        return path.suffix.lower() == SUFFIX
    timed = all(delimited.seconds(first.get(key, "")) is not None for key in ("onset", "offset"))
    words = first.get("class", "").replace(",", " ").replace(";", " ").split()
    numbers = len(words) > 1 and all(delimited.number(word) is not None for word in words)
    return timed and not numbers and (path.suffix.lower() == SUFFIX or bool(words))


def format_label_track(events: Iterable[Event]) -> str:
    return "".join(f"{e.onset:.6f}\t{e.offset:.6f}\t{e.label}\n" for e in events)
