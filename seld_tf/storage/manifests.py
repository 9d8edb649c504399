"""Manifests, which say what a folder holds and in which format version."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seld_tf.errors import SeldError
from seld_tf.storage.files import Json, read_json
from seld_tf.storage.paths import PathLike, Place, place

FORMAT_VERSION = 5  # earlier ones lack some fields, whose defaults give their behaviour
MANIFEST = "manifest.json"
UNFINISHED = "unfinished"


def stamp(kind: str, content: Json) -> Json:
    return {"kind": kind, "format_version": FORMAT_VERSION, **content}


def check_stamp(content: Json, kind: str, where: object) -> Json:
    if content.get("kind") != kind:
        raise SeldError(f"{where}: expected seld-tf {kind}, found {content.get('kind', 'other')}")
    if content.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise SeldError(
            f"{where}: expected format version 1 to {FORMAT_VERSION}, found "
            f"{content.get('format_version')}; upgrade seld-tf"
        )
    return content


@contextmanager
def reading(where: object) -> Iterator[None]:
    """Turns a field that a manifest or a card lacks, or has in another form, into one line."""
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:
        raise SeldError(f"{where}: expected a whole manifest, found damage ({error!r})") from None


def read_manifest(folder: Place, kind: str) -> Json:
    if (folder / MANIFEST).is_file():
        return check_stamp(read_json(folder / MANIFEST), kind, folder)
    if (folder / UNFINISHED).is_dir():
        found = "unfinished work; repeat the command that began it"
        if kind == "records":
            found += ", without any shard flags"
    else:
        found = "a file" if folder.is_file() else f"no {MANIFEST}"
        found = found if folder.exists() else "no such folder"
    raise SeldError(f"{folder}: expected seld-tf {kind}, found {found}")


def run_manifest(model: PathLike) -> Json:
    """A run's manifest, which has its training history. Any other model gives an empty one."""
    path = place(model) / MANIFEST
    manifest = read_json(path) if path.is_file() else {}
    return manifest if manifest.get("kind") == "run" else {}


def first_difference(ours: Any, theirs: Any, key: str = "") -> tuple[str, Any, Any] | None:
    """The first dotted key at which two JSON values differ, and its two values."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in {**ours, **theirs}:
            found = first_difference(ours.get(name), theirs.get(name), f"{key}.{name}".lstrip("."))
            if found:
                return found
        return None
    return None if ours == theirs else (key, ours, theirs)
