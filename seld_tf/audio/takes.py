"""A take is one recording: a file, or the mono files that a recorder writes for its tracks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import soundfile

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


@dataclass(frozen=True)
class MonoFiles:
    """
    Attributes:
        files: In channel order.
        stem: The take's name.
        ambisonics: What the files' names say that they are, if anything.
    """

    files: tuple[Path, ...]
    stem: str = ""
    ambisonics: Ambisonics | None = None

    def __str__(self) -> str:
        return f"{self.files[0]} to {self.files[-1].name}"


Take = Path | MonoFiles


def files_of(take: Take) -> tuple[Path, ...]:
    return take.files if isinstance(take, MonoFiles) else (take,)


def path_of(take: Take) -> Path:
    """Where the take would be if it were one file."""
    if isinstance(take, Path):
        return take
    return take.files[0].with_name(take.stem + take.files[0].suffix)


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
        return soundfile.info(path).channels == 1
    except soundfile.SoundFileError:
        return False  # it is named when it is read
