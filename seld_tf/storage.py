"""Files that are never half written, and manifests that say what a folder holds."""

import hashlib
import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.paths import Place

FORMAT_VERSION = 2  # version 1 lacks some fields, whose defaults give its behaviour
MANIFEST = "manifest.json"
UNFINISHED = "unfinished"
PARTIAL = ".partial-"

Json = dict[str, Any]


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@contextmanager
def replacing(path: Place) -> Iterator[Place]:
    """Yields where to write, so that `path` is never half written. An object store publishes a file
    whole by itself."""
    if not isinstance(path, Path):
        yield path
        return
    temporary = path.with_name(PARTIAL + digest(path.name))
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise SeldError(f"{path}: could not be written ({error.strerror})") from None
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Place, content: bytes, durable: bool = False) -> None:
    """With `durable`, the file is on the disk before it takes the place of an older one."""
    with replacing(path) as temporary:
        temporary.write_bytes(content)
        if durable and isinstance(temporary, Path):
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())


def write_text(path: Place, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_new(path: Path, content: bytes) -> None:
    """Writes a file, unless one with other content has its name."""
    if path.exists() and not (path.is_file() and path.read_bytes() == content):
        raise SeldError(
            f"{path}: expected a free name, found another file; move it or change --out"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, content)


def write_json(path: Place, value: Json) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def write_arrays(path: Place, arrays: Mapping[str, Any], durable: bool = True) -> None:
    """An .npz file."""
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_bytes(path, content.getvalue(), durable)


@contextmanager
def open_arrays(path: Place) -> Iterator[Any]:
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as arrays:
            yield arrays
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise SeldError(f"{path}: expected whole arrays, found damage ({error})") from None


def read_json(path: Place) -> Json:
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SeldError(f"{path}: expected JSON, found damaged text ({error})") from None
    return value if isinstance(value, dict) else {}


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
        found += ", without any shard flags" * (kind == "records")
    else:
        found = "a file" if folder.is_file() else f"no {MANIFEST}"
        found = found if folder.exists() else "no such folder"
    raise SeldError(f"{folder}: expected seld-tf {kind}, found {found}")


def first_difference(ours: Any, theirs: Any, key: str = "") -> tuple[str, Any, Any] | None:
    """The first dotted key at which two JSON values differ, and its two values."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in {**ours, **theirs}:
            found = first_difference(ours.get(name), theirs.get(name), f"{key}.{name}".lstrip("."))
            if found:
                return found
        return None
    return None if ours == theirs else (key, ours, theirs)
