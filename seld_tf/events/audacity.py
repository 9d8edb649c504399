"""Audacity's label tracks: lines of start, end and text, with tabs between them and no header."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from seld_tf.events import delimited
from seld_tf.events.event import Event

SUFFIX = ".txt"
_FREQUENCIES = "\\"  # starts the line that follows a label with a spectral selection


def label_rows(path: Path, lines: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each label's line number and cells. Where an editor has made spaces of the tabs, those do. A
    title above the first line with tabs is left out."""
    tabbed = (index for index, line in enumerate(lines[:50]) if "\t" in line.strip())
    first_tabbed = next(tabbed, 0) if path.suffix.lower() == SUFFIX else 0
    for index, line in enumerate(lines):
        cells = delimited.split(line, "\t") if "\t" in line else line.split(None, 2)
        if not cells or cells[0].startswith(_FREQUENCIES):
            continue
        if index >= first_tabbed or delimited.seconds(cells[0]) is not None:
            cells[2:] = [" ".join(cells[2:])]
            yield index + 1, dict(zip(("onset", "offset", "class"), cells, strict=False))


def is_label_track(path: Path, lines: Sequence[str]) -> bool:
    """A blank .txt file is one without labels. Rows of numbers alone are a frame file's."""
    number, first = next(label_rows(path, lines), (0, {}))
    is_text = path.suffix.lower() == SUFFIX
    if not first:
        return is_text and not "".join(lines).strip()
    words = first.get("class", "").replace(",", " ").replace(";", " ").split()
    if len(words) > 1 and all(delimited.number(word) is not None for word in words):
        return False
    onset, offset = (delimited.seconds(first.get(key, "")) for key in ("onset", "offset"))
    if is_text and "\t" in lines[number - 1]:  # as it was exported, so a fault in it is named
        return onset is not None or offset is not None
    return onset is not None and offset is not None and onset <= offset and bool(words)


def format_label_track(events: Iterable[Event]) -> str:
    return "".join(f"{e.onset:.6f}\t{e.offset:.6f}\t{e.label}\n" for e in events)
