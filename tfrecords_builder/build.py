"""Builds a records folder from a dataset, on every core, carrying on where a build stopped."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np

from seld_tf import audio, records, storage
from seld_tf.config import Config
from seld_tf.console import note, progress
from seld_tf.datasets import Dataset, Recording
from seld_tf.errors import SeldError
from seld_tf.storage import Json, PathLike
from tfrecords_builder.shards import ShardWriter


def build(config: Config, dataset: Dataset, out: PathLike, check_format: bool = True) -> Path:
    """Writes the records of the splits that `out` does not hold yet.

    Every label file and audio header is checked before anything is written. A recording that fails
    later is named, and the same call picks up from the finished ones once it is mended.
    """
    for recording in dataset.recordings:
        dataset.events(recording)
        for path in recording.audio.values():
            if not audio.read_header(path).samples:
                raise SeldError(f"{path}: expected audio, found no samples")
    fingerprints = dataset.fingerprints()
    job = {"features": config.features.model_dump(mode="json"), "classes": dataset.classes}
    with storage.claim(out, records.KIND, job) as output:
        built: Json = {"fingerprints": {}, "shards": []}
        sums: dict[str, np.ndarray] = {}
        if output.finished:
            built = storage.read_manifest(output.folder, records.KIND)
            with storage.open_arrays(output.folder / records.STATISTICS) as saved:
                sums = {
                    key: saved[key] for key in saved if key.split("/")[0] in built["fingerprints"]
                }
        for split, fingerprint in built["fingerprints"].items():
            if fingerprints.get(split) != fingerprint:
                raise SeldError(
                    f"{out}: expected records of this data, found that split {split} came from "
                    "other or since changed files; choose another folder"
                )
        new = dataset.only([int(s) for s in fingerprints if s not in built["fingerprints"]])
        if not new.recordings:
            note(f"{out} is already built.")
            return output.folder
        shards = _write_shards(ShardWriter(config.features, new, check_format), new, output, sums)
        storage.write_arrays(output.folder / records.STATISTICS, sums)
        output.finish(
            {
                "config": config.model_dump(mode="json"),
                "dataset": dataset.name,
                "terms": dataset.terms,
                "fingerprints": fingerprints,
                "shards": built["shards"] + [asdict(shard) for shard in shards],
            }
        )
    return output.folder


def _write_shards(
    writer: ShardWriter, dataset: Dataset, output: storage.Output, sums: dict[str, np.ndarray]
) -> list[records.Shard]:
    """Writes the shards that have no receipt yet, and adds every shard's statistics to `sums`."""
    stop = threading.Event()

    def file_of(recording: Recording) -> str:
        return f"split{recording.split}/{recording.name}.tfrecord"

    def write(recording: Recording) -> Path:
        path = output.folder / file_of(recording)
        receipt = output.scratch / f"{storage.digest(recording.fingerprint())}.npz"
        if not (receipt.is_file() and path.is_file()):
            path.parent.mkdir(exist_ok=True)
            with storage.replacing(path) as temporary:
                written = writer.write(recording, temporary, stop)
            storage.write_arrays(receipt, written)
        return receipt

    shards = []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        done = zip(dataset.recordings, pool.map(write, dataset.recordings), strict=True)
        for recording, receipt in progress(
            done, total=len(dataset.recordings), desc="build", unit="file"
        ):
            with storage.open_arrays(receipt) as saved:
                for part in writer.features.shapes:
                    key = f"{recording.split}/{part}"
                    sums[key] = sums.get(key, 0) + saved[part]
                frames, offsets = int(saved["frames"]), saved["offsets"].tolist()
            name, labelled = recording.name, recording.labels is not None
            shards.append(
                records.Shard(name, recording.split, file_of(recording), frames, labelled, offsets)
            )
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    return shards
