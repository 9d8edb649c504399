"""Paths on this machine, and URLs such as gs:// and s3://, which go through `tf.io.gfile`."""

import atexit
import ctypes
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from seld_tf.errors import SeldError

PathLike = str | os.PathLike[str]


def _skip_destructors() -> None:
    """tensorflow-io aborts the process in its C++ destructors. This has the C library end it before
    them, with the same status, once Python has finished."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)


@cache
def _gfile(scheme: str) -> Any:
    import tensorflow as tf

    if scheme == "s3":
        # Windows are many small reads at once, which its download in parts does not suit.
        os.environ.setdefault("S3_DISABLE_MULTI_PART_DOWNLOAD", "1")
        try:
            import tensorflow_io  # noqa: F401  (it registers the scheme)
        except ImportError:
            raise SeldError(
                "s3:// needs the io extra, in an environment of its own: pip install '.[io]'"
            ) from None
        atexit.register(_skip_destructors)
    if scheme not in tf.io.gfile.get_registered_schemes():
        raise SeldError(f"expected a folder, gs:// or s3://; found {scheme}://")
    return tf.io.gfile


@dataclass(frozen=True)
class Remote:
    """The part of `pathlib.Path` that records and runs need, for a URL."""

    url: str

    def __str__(self) -> str:
        return self.url

    __fspath__ = __str__

    def __truediv__(self, name: str) -> "Remote":
        return self if name == "." else Remote(f"{self.url}/{name}")

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def parent(self) -> "Remote":
        return Remote(self.url.rpartition("/")[0])

    @property
    def gfile(self) -> Any:
        return _gfile(self.url.partition("://")[0])

    def exists(self) -> bool:
        return self.gfile.exists(self.url)

    def is_dir(self) -> bool:
        return self.gfile.isdir(self.url)

    def is_file(self) -> bool:
        return self.exists() and not self.is_dir()

    def iterdir(self) -> Iterator["Remote"]:
        return (self / name.rstrip("/") for name in self.gfile.listdir(self.url))

    def mkdir(self, parents: bool = True, exist_ok: bool = True) -> None:
        self.gfile.makedirs(self.url)

    def unlink(self, missing_ok: bool = True) -> None:
        if self.exists():
            self.gfile.remove(self.url)

    def read_bytes(self) -> bytes:
        with self.gfile.GFile(self.url, "rb") as file:
            return file.read()

    def write_bytes(self, content: bytes) -> None:
        with self.gfile.GFile(self.url, "wb") as file:
            file.write(content)


Place = Path | Remote


def place(path: PathLike) -> Place:
    text = os.fspath(path)
    return Remote(text.rstrip("/")) if re.match(r"[a-z][a-z0-9]+://", text) else Path(text)


def local(path: PathLike) -> Path:
    """A path that must be on this machine."""
    if isinstance(found := place(path), Remote):
        raise SeldError(f"{path}: expected a path on this machine; only records and runs take URLs")
    return found


def size(path: Place) -> int:
    return path.stat().st_size if isinstance(path, Path) else path.gfile.stat(path.url).length


def children(folder: Place) -> list[Place]:
    return list(folder.iterdir()) if folder.is_dir() else []


def files(folder: Place) -> Iterator[Place]:
    """Every file in and below a folder."""
    for child in children(folder):
        yield from files(child) if child.is_dir() else [child]


def remove_tree(folder: Place) -> None:
    if folder.exists():
        shutil.rmtree(folder) if isinstance(folder, Path) else folder.gfile.rmtree(folder.url)
