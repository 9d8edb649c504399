"""Paths on this machine, and URLs such as gs:// and s3://, which go through fsspec."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seld_tf.errors import SeldError

PathLike = str | os.PathLike[str]

_SCHEMES = ("gs", "s3", "memory")


@dataclass(frozen=True)
class Remote:
    """The part of `pathlib.Path` that records and runs need, for a URL."""

    url: str

    def __str__(self) -> str:
        return self.url

    __fspath__ = __str__

    def __truediv__(self, name: str) -> Remote:
        return self if name == "." else Remote(f"{self.url}/{name}")

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def parent(self) -> Remote:
        return Remote(self.url.rpartition("/")[0])

    def ask(self, operation: str, *arguments: Any, **options: Any) -> Any:
        """Calls a method of fsspec's file system on this URL."""
        import fsspec

        scheme = self.url.partition("://")[0]
        if scheme not in _SCHEMES:
            raise SeldError(f"expected a folder, gs:// or s3://; found {scheme}://")
        settings = {"endpoint_url": os.environ.get("S3_ENDPOINT")} if scheme == "s3" else {}
        try:
            store = fsspec.filesystem(scheme, use_listings_cache=False, **settings)
            return getattr(store, operation)(self.url, *arguments, **options)
        except ImportError:
            raise SeldError(f"{scheme}:// needs the io extra: pip install '.[io]'") from None
        except FileNotFoundError:
            raise FileNotFoundError(f"{self}: expected a file, found none") from None
        except Exception as error:  # each store's client has kinds of its own
            raise SeldError(f"{self}: {error}") from None

    def exists(self) -> bool:
        return self.ask("exists")

    def is_dir(self) -> bool:
        return self.ask("isdir")

    def is_file(self) -> bool:
        return self.ask("isfile")

    def iterdir(self) -> Iterator[Remote]:
        entries = self.ask("ls", detail=False)
        # Some tools mark a folder with an empty object whose name ends in a slash.
        return (self / name for entry in entries if (name := entry.rpartition("/")[2]))

    def mkdir(self, parents: bool = True, exist_ok: bool = True) -> None:
        """A folder exists as soon as a file is in it."""

    def unlink(self, missing_ok: bool = True) -> None:
        if self.exists():
            self.ask("rm_file")

    def read_bytes(self) -> bytes:
        return self.ask("cat_file")

    def write_bytes(self, content: bytes) -> None:
        self.ask("pipe_file", content)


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
    return path.stat().st_size if isinstance(path, Path) else path.ask("size")


def children(folder: Place) -> list[Place]:
    return list(folder.iterdir()) if folder.is_dir() else []


def files(folder: Place) -> Iterator[Place]:
    """Every file in and below a folder."""
    for child in children(folder):
        yield from files(child) if child.is_dir() else [child]


def remove_tree(folder: Place) -> None:
    if isinstance(folder, Remote):
        for file in list(files(folder)):
            file.unlink()
    elif folder.exists():
        shutil.rmtree(folder)


@contextmanager
def local_copy(path: Place, start: int | None = None, end: int | None = None) -> Iterator[Path]:
    """A local file as it is, or a remote one's bytes from `start` to `end` in a temporary file."""
    if isinstance(path, Path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(path.ask("cat_file", start=start, end=end))
        yield copy
