"""Fetches a dataset from Zenodo, and unpacks it."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

import requests
from stream_unzip import UnzipError, stream_unzip

from seld_tf import storage
from seld_tf.console import note, progress
from seld_tf.datasets.description import TERMS_FILE
from seld_tf.errors import SeldError
from seld_tf.storage import paths
from seld_tf.storage.fetch import TIMEOUT_SECONDS, fetch, open_session
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike
from tfrecords_builder.zenodo import DEPOSITS

_BLOCK = 1 << 16
_SPLIT_MARKERS = (b"PK\x07\x08", b"PK00")


def download(
    dataset: str, out: PathLike, formats: Collection[str], parts: Collection[str], server: str
) -> Path:
    """Adds to `out` the folders that it lacks. A folder appears only when it is whole."""
    deposit, home, server = DEPOSITS[dataset], paths.local(out), server.rstrip("/")
    if not deposit.records.keys() & set(parts):
        raise SeldError(f"--part: expected dev, which is all that {dataset} has")
    note(deposit.licence)
    with claim(home, "download", {"dataset": dataset}) as output, open_session() as session:
        for folder, files in deposit.archives.items():
            kind, part = folder.split("_")
            # Not in the scratch folder, which goes when any call on a finished folder ends.
            work = home / f".{folder}"
            if kind in (*formats, "metadata") and part in parts and not (home / folder).exists():
                work.mkdir(exist_ok=True)
                record = f"records/{deposit.records[part]}"
                for name in files:
                    md5 = deposit.sums[name] or _listed_sum(session, f"{server}/api/{record}", name)
                    url = f"{server}/{record}/files/{name}?download=1"
                    fetch(session, url, work / name, "md5", md5)
                _unpack([work / name for name in files], work / folder)
                storage.write_text(home / TERMS_FILE, deposit.licence)
                (work / folder).rename(home / folder)
            if (home / folder).exists() and work.exists():
                shutil.rmtree(work)
        output.finish({})
    return home


def _listed_sum(session: requests.Session, url: str, name: str) -> str:
    try:
        response = session.get(url, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        sums = {file["key"]: file["checksum"] for file in response.json()["files"]}
        return sums[name].removeprefix("md5:")
    except (requests.RequestException, KeyError, TypeError) as error:
        raise SeldError(f"{url}: expected the MD5 sum of {name}, found none ({error})") from None


def _joined(parts: Sequence[Path]) -> Iterator[bytes]:
    """A split zip, read part after part, is an ordinary zip stream behind a four-byte marker."""
    for part in parts:
        with part.open("rb") as file:
            if part != parts[0] or file.read(4) not in _SPLIT_MARKERS:
                file.seek(0)
            while block := file.read(_BLOCK):
                yield block


def _unpack(parts: Sequence[Path], folder: Path) -> None:
    """Keeps only each file's own name, so nothing lands outside the folder."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        members = stream_unzip(_joined(parts))
        for raw, _, blocks in progress(members, desc=f"unpack {folder.name}", unit="file"):
            member = raw.decode().replace("\\", "/")
            name = PurePosixPath(member).name
            if member.endswith("/") or name.startswith(".") or not name:
                for _ in blocks:
                    pass
                continue
            with (folder / name).open("xb") as file:
                file.writelines(blocks)
    except UnzipError as error:
        raise SeldError(f"{parts[-1]}: expected a whole zip archive, found {error!r}") from None
