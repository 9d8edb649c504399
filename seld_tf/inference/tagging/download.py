"""Keeps one verified copy of YAMNet's file in the user's cache."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from seld_tf.console import note
from seld_tf.errors import SeldError
from seld_tf.inference.damage import checksum

URL = "https://tfhub.dev/google/lite-model/yamnet/classification/tflite/1?lite-format=tflite"
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
CREDIT = "YAMNet, by Manoj Plakal and Dan Ellis of Google, under the Apache License 2.0"


def yamnet_file() -> bytes:
    """Downloads it the first time."""
    path = Path(os.environ.get("SELD_TF_CACHE") or user_cache_path("seld-tf")) / "yamnet.tflite"
    if not path.exists():
        _download(path)
    content = path.read_bytes()
    if checksum(content) != SHA256:
        raise SeldError(
            f"{path}: expected YAMNet, with SHA-256 {SHA256}; found another file. Remove it, and "
            "YAMNet is downloaded again"
        )
    return content


def _download(path: Path) -> None:
    from filelock import FileLock

    from seld_tf.storage.fetch import fetch, open_session

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")), open_session(patient=False) as session:
            fetch(session, URL, path, "sha256", SHA256)
    except (SeldError, OSError) as error:
        raise SeldError(
            f"expected YAMNet at {path}, and could not download it. Save {URL} there, or set "
            f"SELD_TF_CACHE to a folder that has {path.name}. The cause: {error}"
        ) from None
    note(f"Downloaded {CREDIT}, to {path}.")
