"""Files that are never half written."""

import hashlib
import io
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.storage.paths import Place

PARTIAL = ".partial-"

Json = dict[str, Any]


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@contextmanager
def replacing(path: Place) -> Iterator[Path]:
    """Yields a local file to write, so that `path` is never half written."""
    if not isinstance(path, Path):
        with tempfile.TemporaryDirectory() as folder:
            yield (temporary := Path(folder, path.name))
            path.write_bytes(temporary.read_bytes())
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
    if not isinstance(path, Path):
        path.write_bytes(content)  # an object store publishes a file whole by itself
        return
    with replacing(path) as temporary:
        temporary.write_bytes(content)
        if durable:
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
