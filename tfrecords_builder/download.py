"""Fetches TAU Spatial Sound Events 2019: checked, resumable, and unpacked."""

import hashlib
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

import requests
from stream_unzip import UnzipError, stream_unzip

from seld_tf import paths, storage
from seld_tf.console import note, progress
from seld_tf.datasets.layout import TERMS_FILE
from seld_tf.errors import SeldError
from seld_tf.outputs import claim
from seld_tf.paths import PathLike

LICENCE = """\
TAU Spatial Sound Events 2019 is by Sharath Adavanne, Archontis Politis and Tuomas Virtanen of the
Audio Research Group, Tampere University. Its licence covers audio and labels. It allows
experimental, non-commercial use only, and counts selling or distributing results as commercial.
Copies must carry the licence, and publications must credit the group. The binding text is at
https://zenodo.org/record/2599196 (development) and https://zenodo.org/record/3377088 (evaluation).
"""
RECORDS = {"dev": 2599196, "eval": 3377088}
# Each folder's archive, as its parts in order, with their MD5 sums.
ARCHIVES = {
    "metadata_dev": {"metadata_dev.zip": "c2e5c8b0ab430dfd76c497325171245d"},
    "foa_dev": {
        "foa_dev.z01": "bd5b18a47a3ed96e80069baa6b221a5a",
        "foa_dev.z02": "5194ebf43ae095190ed78691ec9889b1",
        "foa_dev.zip": "2154ad0d9e1e45bfc933b39591b49206",
    },
    "mic_dev": {
        "mic_dev.z01": "3234cf0bfa7b71465ae1d67c833f7c12",
        "mic_dev.zip": "6426da74fecb351dd5add56716499e40",
    },
    "metadata_eval": {"metadata_eval.zip": "a0ec7640284ade0744dfe299f7ba107b"},
    "foa_eval": {"foa_eval.zip": "4a8ca8bfb69d7c154a56a672e3b635d5"},
    "mic_eval": {"mic_eval.zip": "0ec2f743a61213480dae7d0b2f2e6c9d"},
}
_BLOCK = 1 << 16
_ATTEMPTS = 3  # in a row, that bring no new bytes
_SPLIT_MARKERS = (b"PK\x07\x08", b"PK00")


def download(out: PathLike, formats: Collection[str], parts: Collection[str], server: str) -> Path:
    """Adds to `out` the folders that it lacks. A folder appears only when it is whole."""
    note(LICENCE)
    home = paths.local(out)
    with claim(home, "download", {"dataset": "tau2019"}) as output:
        for folder, files in ARCHIVES.items():
            kind, part = folder.split("_")
            # Not in the scratch folder, which goes when any call on a finished folder ends.
            work = home / f".{folder}"
            if kind in (*formats, "metadata") and part in parts and not (home / folder).exists():
                work.mkdir(exist_ok=True)
                for name, md5 in files.items():
                    url = f"{server.rstrip('/')}/record/{RECORDS[part]}/files/{name}?download=1"
                    _fetch(url, work / name, md5)
                _unpack([work / name for name in files], work / folder)
                storage.write_text(home / TERMS_FILE, LICENCE)
                (work / folder).rename(home / folder)
            if (home / folder).exists() and work.exists():
                shutil.rmtree(work)
        output.finish({})
    return home


def _fetch(url: str, path: Path, md5: str) -> None:
    if path.exists():
        return
    partial, failures = path.with_name(f"{path.name}.part"), 0
    while True:
        before = _size(partial)
        try:
            _append(url, partial)
            break
        except requests.RequestException as error:
            failures = 0 if _size(partial) > before else failures + 1
            if failures == _ATTEMPTS:
                raise SeldError(f"{url}: {error}; the same command carries on from here") from None
    with partial.open("rb") as file:
        found = hashlib.file_digest(file, "md5").hexdigest()
    if found != md5:
        partial.unlink()
        raise SeldError(f"{url}: expected MD5 {md5}, found {found}; the copy was discarded")
    partial.rename(path)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _append(url: str, path: Path) -> None:
    have = _size(path)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=60) as response:
        if have and response.status_code == 416:  # nothing lies past what is here
            return
        response.raise_for_status()
        have = have if response.status_code == 206 else 0  # a server may ignore the range
        total = have + int(response.headers.get("Content-Length", 0))
        bar = progress(desc=path.stem, initial=have, total=total or None, unit="B", unit_scale=True)
        with bar, path.open("ab" if have else "wb") as file:
            for block in response.iter_content(_BLOCK):
                bar.update(file.write(block))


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
