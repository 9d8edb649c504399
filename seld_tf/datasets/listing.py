"""Lists the files of a folder."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from seld_tf.audio import SUFFIXES, Take, group_takes, path_of
from seld_tf.errors import SeldError


def walk(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files with these endings in and below a folder. Hidden files are left out."""
    found, seen = [], set()
    for parent, below, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        below[:] = [n for n in below if n[0] != "." and Path(parent, n).resolve() not in seen]
        found += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def walk_takes(folder: Path) -> list[Take]:
    """The recordings in and below a folder."""
    return group_takes(walk(folder, SUFFIXES))


def by_stem[Found: Take](found: Iterable[Found]) -> dict[str, Found]:
    files: dict[str, Found] = {}
    for item in found:
        _add(files, item.stem, item)
    return files


def by_name(folder: Path, found: Sequence[Take]) -> dict[str, Take]:
    """A folder's recordings by their stem or, where that repeats, by their path."""
    stems, takes = Counter(take.stem.casefold() for take in found), dict[str, Take]()
    for take in found:
        parents = path_of(take).relative_to(folder).parts[:-1]
        repeats = stems[take.stem.casefold()] > 1
        _add(takes, "_".join([*parents, take.stem]) if repeats else take.stem, take)
    return takes


def _add[Found: Take](files: dict[str, Found], name: str, item: Found) -> None:
    if name in files:
        raise SeldError(f"{item}: expected one file per name, found {files[name]} too")
    files[name] = item
