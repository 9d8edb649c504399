"""Output folders that are whole or plainly unfinished, and never someone else's.

A folder being written holds `unfinished/job.json`, which says what is being made, so that the same
job carries on and any other is refused. The manifest is written last; `unfinished/` then goes.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from seld_tf.errors import SeldError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
UNFINISHED = "unfinished"
_JOB = "job.json"

Json = dict[str, Any]
PathLike = str | os.PathLike[str]


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which becomes `path` if the block ends well."""
    temporary = path.with_name(f".partial-{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_new(path: Path, content: bytes) -> None:
    """Writes a file, unless one with other content has its name."""
    if path.exists() and not (path.is_file() and path.read_bytes() == content):
        raise SeldError(
            f"{path}: expected a free name, found another file; move it or change --out"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_json(path: Path, value: Json) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """An .npz file, on the disk before it takes the place of an older one."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def open_arrays(path: Path) -> Iterator[Any]:
    try:
        with np.load(path) as arrays:
            yield arrays
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise SeldError(f"{path}: expected whole arrays, found damage ({error})") from None


def read_json(path: Path) -> Json:
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise SeldError(f"{path}: expected JSON, found damaged text ({error})") from None
    return value if isinstance(value, dict) else {}


def stamp(kind: str, content: Json) -> Json:
    return {"kind": kind, "format_version": FORMAT_VERSION, **content}


def check_stamp(content: Json, kind: str, where: object) -> Json:
    if content.get("kind") != kind:
        raise SeldError(f"{where}: expected seld-tf {kind}, found {content.get('kind', 'other')}")
    if content.get("format_version") != FORMAT_VERSION:
        raise SeldError(
            f"{where}: expected format version {FORMAT_VERSION}, found "
            f"{content.get('format_version')}; upgrade seld-tf"
        )
    return content


def read_manifest(folder: Path, kind: str) -> Json:
    if (folder / MANIFEST).is_file():
        return check_stamp(read_json(folder / MANIFEST), kind, folder)
    if (folder / UNFINISHED).is_dir():
        found = "unfinished work; repeat the command that began it"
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


class Output:
    """A folder that one job owns. `claim` makes it."""

    def __init__(self, folder: Path, kind: str, job: Json) -> None:
        self.folder = folder
        self.scratch = folder / UNFINISHED
        self._stamp = stamp(kind, {"job": json.loads(json.dumps(job))})

    @property
    def finished(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    def finish(self, content: Json) -> None:
        write_json(self.folder / MANIFEST, {**self._stamp, **content})

    def _check_owner(self) -> None:
        kind = self._stamp["kind"]
        for marker in (self.folder / MANIFEST, self.scratch / _JOB):
            if marker.is_file():
                theirs = check_stamp(read_json(marker), kind, self.folder)
                if difference := first_difference(self._stamp["job"], theirs.get("job")):
                    key, wanted, found = difference
                    raise SeldError(
                        f"{self.folder}: expected {kind} with {key} = {wanted}, found {kind} made "
                        f"with {found}; choose another folder"
                    )
                return
        ours = {self.scratch, self.scratch / "lock", self.scratch / f".partial-{_JOB}"}
        if self.folder.is_file() or any(path not in ours for path in self.folder.rglob("*")):
            raise SeldError(f"{self.folder}: expected a new or empty folder, found other files")


@contextmanager
def claim(folder: PathLike, kind: str, job: Json) -> Iterator[Output]:
    """Locks a folder that is new, empty, or holds this same job. A failure that made nothing
    leaves nothing."""
    from filelock import FileLock, Timeout

    output = Output(Path(folder), kind, job)
    output._check_owner()
    existed = output.folder.exists()
    output.scratch.mkdir(parents=True, exist_ok=True)
    lock = FileLock(output.scratch / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise SeldError(f"{folder}: another seld-tf process is writing there") from None
    try:
        output._check_owner()
        write_json(output.scratch / _JOB, output._stamp)
        yield output
    finally:
        lock.release()
        markers = {output.scratch / "lock", output.scratch / _JOB}
        if output.finished:
            shutil.rmtree(output.scratch)
        elif not any(path.is_file() and path not in markers for path in output.folder.rglob("*")):
            for empty in list(output.folder.iterdir()) if existed else [output.folder]:
                shutil.rmtree(empty)
