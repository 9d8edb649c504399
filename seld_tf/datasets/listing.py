"""Lists the files of a folder."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from seld_tf.errors import SeldError


def walk(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files with these endings in and below a folder. Hidden files are left out."""
    found, seen = [], set()
    for parent, below, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        below[:] = [n for n in below if n[0] != "." and Path(parent, n).resolve() not in seen]
        found += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def list_files(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """`walk`, by stem."""
    files: dict[str, Path] = {}
    for path in walk(folder, suffixes):
        if path.stem in files:
            raise SeldError(f"{path}: expected one file per name, found {files[path.stem]} too")
        files[path.stem] = path
    return files


def by_name(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """Files by their stem or, where that repeats, by their path."""
    found = walk(folder, suffixes)
    stems, files = Counter(path.stem.casefold() for path in found), dict[str, Path]()
    for path in found:
        parents = path.relative_to(folder).parts[:-1] if stems[path.stem.casefold()] > 1 else ()
        if (name := "_".join([*parents, path.stem])) in files:
            raise SeldError(f"{path}: expected one file per name, found {files[name]} too")
        files[name] = path
    return files
