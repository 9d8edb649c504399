"""Fetches a file over HTTP: checked, resumable, and patient with a busy server."""

import hashlib
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from seld_tf import __version__
from seld_tf.console import progress
from seld_tf.errors import SeldError

TIMEOUT_SECONDS = 60
# A wait is what the server asks for in Retry-After, and else doubles, up to two minutes.
RETRY = Retry(total=7, backoff_factor=2, status_forcelist=(429, 500, 502, 503, 504))
_BLOCK = 1 << 16
_ATTEMPTS = 3  # transfers in a row that are cut before they bring a new byte


def open_session(patient: bool = True) -> requests.Session:
    """Zenodo turns away the default agent of `requests`, so this one gives its own name. Unless it
    is `patient`, it gives up at once on a server that it cannot reach."""
    session, retry = (
        requests.Session(),
        RETRY if patient else RETRY.new(total=3, connect=0, other=0),
    )
    session.headers.update({"User-Agent": f"seld-tf/{__version__}", "Accept-Encoding": "identity"})
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def fetch(session: requests.Session, url: str, path: Path, algorithm: str, checksum: str) -> None:
    """Writes `path` once all of it has come and its sum is right, unless it is there already."""
    if path.exists():
        return
    partial = path.with_name(f"{path.name}.part")
    try:
        _complete(session, url, partial)
    except requests.RequestException as error:
        raise SeldError(f"{url}: {error}; the same command carries on from here") from None
    with partial.open("rb") as file:
        found = hashlib.file_digest(file, algorithm).hexdigest()
    if found != checksum:
        partial.unlink()
        raise SeldError(
            f"{url}: expected {algorithm.upper()} {checksum}, found {found}; the copy was discarded"
        )
    partial.rename(path)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _complete(session: requests.Session, url: str, path: Path) -> None:
    """The session repeats a request that fails. This takes up a transfer that is cut."""
    failures, most = 0, _size(path)
    while True:
        have = _size(path)
        headers = {"Range": f"bytes={have}-"} if have else {}
        with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if have and response.status_code == 416:  # nothing lies past what is here
                return None
            response.raise_for_status()
            try:
                return _append(response, path)
            except requests.RequestException:
                failures = 0 if _size(path) > most else failures + 1
                most = max(most, _size(path))
                if failures == _ATTEMPTS:
                    raise


def _append(response: requests.Response, path: Path) -> None:
    have = _size(path) if response.status_code == 206 else 0  # a server may ignore the range
    total = have + int(response.headers.get("Content-Length", 0))
    bar = progress(desc=path.stem, initial=have, total=total or None, unit="B", unit_scale=True)
    with bar, path.open("ab" if have else "wb") as file:
        for block in response.iter_content(_BLOCK):
            bar.update(file.write(block))
