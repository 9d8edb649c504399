"""Finds the mono files that belong to one take, by their names."""

import re
from collections.abc import Iterable
from pathlib import Path

from seld_tf.audio.files import read_header
from seld_tf.audio.takes import MonoFiles, Take, files_of
from seld_tf.errors import SeldError
from seld_tf.geometry.channels import CHANNEL_NAMES, Ambisonics

# What ends the name of a track's file, and stands before that.
_LETTERS: dict[Ambisonics | None, tuple[str, ...]] = {
    "acn": CHANNEL_NAMES["acn"],
    "a_format": CHANNEL_NAMES["a_format"],
    None: ("L", "R"),
}
_TRACK = re.compile(
    r"(.*?)(?:[-_. ]*(?:tr|track|ch|channel|mic)?[-_. ]*(\d+)"
    r"|(?:^|[-_. ]+)([WXYZLR]|[FB][LR][UD]))",
    re.IGNORECASE,
)


def group_takes(paths: Iterable[Path]) -> list[Take]:
    """Joins the mono files of a folder whose names differ only in a last number or channel name,
    as `take_Tr1.wav` and `take_Tr2.wav` or `take.W.wav` and `take.X.wav` do."""
    paths = list(paths)
    groups: dict[tuple[Path, str], dict[str, Path]] = {}
    for path in paths:
        if match := _TRACK.fullmatch(path.stem):
            track = match[2].lstrip("0") or "0" if match[2] else match[3].upper()
            groups.setdefault((path.parent, match[1]), {}).setdefault(track, path)
    takes: dict[Path, MonoFiles] = {}
    for (folder, stem), tracks in groups.items():
        take = _in_order(tracks, stem or folder.resolve().name) if len(tracks) > 1 else None
        if take and all(map(_is_mono, take.files)):
            takes |= dict.fromkeys(take.files, take)
    return [takes.get(path, path) for path in paths if path == files_of(takes.get(path, path))[0]]


def _in_order(tracks: dict[str, Path], stem: str) -> MonoFiles | None:
    if all(track.isdecimal() for track in tracks):
        return MonoFiles(tuple(tracks[track] for track in sorted(tracks, key=int)), stem)
    for ambisonics, names in _LETTERS.items():
        if set(tracks) == set(names):
            return MonoFiles(tuple(tracks[name] for name in names), stem, ambisonics)
    return None


def _is_mono(path: Path) -> bool:
    try:
        return read_header(path).channels == 1
    except SeldError:
        return False  # it is named when it is read
