"""A folder of records while it is being built. Each finished shard gets a receipt, by which a later
call carries on."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf import records, storage
from seld_tf.config import Config, Features
from seld_tf.errors import SeldError
from seld_tf.parallel import in_parallel
from seld_tf.storage import Json, paths
from seld_tf.storage.outputs import Output
from seld_tf.storage.paths import Place


@dataclass(frozen=True)
class Job:
    """One shard to be.

    Attributes:
        digest: Of all that it is made from.
        write: Writes it to a path, unless the event is set, and gives what `ShardWriter` does.
    """

    name: str
    split: int
    digest: str
    write: Callable[[Path, threading.Event], dict[str, Any]]
    labelled: bool = True
    fingerprints: Sequence[str] = ()

    @property
    def file(self) -> str:
        return f"split{self.split}/{self.name}.tfrecord"


def _receipt(output: Output, file: str) -> Place:
    return output.scratch / f"{storage.digest(file)}.npz"


def _is_written(output: Output, job: Job) -> bool:
    """Whether a receipt vouches for a whole shard of this very recording."""
    path, receipt = output.folder / job.file, _receipt(output, job.file)
    if not (receipt.is_file() and path.is_file()):
        return False
    try:
        with storage.open_arrays(receipt) as saved:
            return saved["source"] == job.digest and saved["offsets"][-1] == paths.size(path)
    except SeldError:
        return False  # a power cut spoilt it


def write_missing(output: Output, jobs: Sequence[Job]) -> None:
    stop = threading.Event()

    def write(job: Job) -> None:
        path, receipt = output.folder / job.file, _receipt(output, job.file)
        receipt.unlink(missing_ok=True)
        path.parent.mkdir(exist_ok=True)
        with storage.replacing(path) as temporary:
            written = job.write(temporary, stop)
        storage.write_arrays(receipt, written | {"source": job.digest}, durable=False)

    if missing := [job for job in jobs if not _is_written(output, job)]:
        list(in_parallel(write, missing, "build", stop))


def finish(
    output: Output,
    config: Config,
    features: Features,
    jobs: Sequence[Job],
    about: Json,
    earlier: Sequence[Json] = (),
    earlier_sums: dict[str, np.ndarray] | None = None,
) -> None:
    """Writes the statistics and the manifest, for these written jobs and the `earlier` shards."""
    sums, listed = dict(earlier_sums or {}), list(earlier)
    for job in jobs:
        with storage.open_arrays(_receipt(output, job.file)) as saved:
            for part in features.shapes:
                key = f"{job.split}/{part}"
                sums[key] = sums.get(key, 0) + saved[part]
            sizes = int(saved["frames"]), job.labelled, saved["offsets"].tolist()
            distances = "distances" in saved and bool(saved["distances"])
        shard = records.Shard(job.name, job.split, job.file, *sizes, job.fingerprints, distances)
        listed.append(shard.to_json())
    storage.write_arrays(output.folder / records.STATISTICS, sums)
    _drop_strays(output, {entry["file"] for entry in listed})
    tree = {**config.model_dump(mode="json"), "features": features.model_dump(mode="json")}
    output.finish({"config": tree, **about, "shards": listed})


def _drop_strays(output: Output, files: set[str]) -> None:
    """Removes the shards, known by their receipts, of recordings that have since moved or gone."""
    for path in list(paths.files(output.folder)):
        file = f"{path.parent.name}/{path.name}"
        if file not in files and _receipt(output, file).is_file():
            path.unlink()
