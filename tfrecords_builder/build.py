"""Builds a records folder from a dataset, on every core, carrying on where a build stopped."""

import os
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np

from seld_tf import audio, records, storage
from seld_tf.config import Config
from seld_tf.console import note, progress
from seld_tf.datasets import Dataset, Recording
from seld_tf.errors import SeldError
from seld_tf.storage import PathLike
from tfrecords_builder.shards import ShardWriter


def build(config: Config, dataset: Dataset, out: PathLike, check_format: bool = True) -> Path:
    """Writes the records, unless `out` holds them already.

    Every label file and audio header is checked before anything is written. A recording that fails
    later is named, and the same call picks up from the finished ones once it is mended.
    """
    for recording in dataset.recordings:
        dataset.events(recording)
        for path in recording.audio.values():
            if not audio.read_header(path).samples:
                raise SeldError(f"{path}: expected audio, found no samples")
    fingerprint = dataset.fingerprint()
    job = {"features": config.features.model_dump(mode="json"), "classes": dataset.classes}
    with storage.claim(out, records.KIND, job) as output:
        if not output.finished:
            writer = ShardWriter(config.features, dataset, check_format)
            shards = _write_shards(writer, dataset, output)
            output.finish(
                {
                    "config": config.model_dump(mode="json"),
                    "dataset": dataset.name,
                    "terms": dataset.terms,
                    "fingerprint": fingerprint,
                    "shards": [asdict(shard) for shard in shards],
                }
            )
        elif storage.read_manifest(output.folder, records.KIND)["fingerprint"] == fingerprint:
            note(f"{out} is already built.")
        else:
            raise SeldError(
                f"{out}: expected records of this data, found records of other or since changed "
                "files; choose another folder"
            )
    return output.folder


def _write_shards(
    writer: ShardWriter, dataset: Dataset, output: storage.Output
) -> list[records.Shard]:
    stop = threading.Event()

    def write(recording: Recording) -> tuple[records.Shard, Path]:
        file = f"split{recording.split}/{recording.name}.tfrecord"
        receipt, path = output.scratch / f"{recording.fingerprint()}.npz", output.folder / file
        if not (receipt.is_file() and path.is_file()):
            path.parent.mkdir(exist_ok=True)
            with storage.replacing(path) as temporary:
                written = writer.write(recording, temporary, stop)
            with storage.replacing(receipt) as temporary:
                np.savez(temporary, allow_pickle=False, **written)
        with np.load(receipt) as saved:
            frames, offsets = int(saved["frames"]), saved["offsets"].tolist()
        labelled = recording.labels is not None
        return records.Shard(
            recording.name, recording.split, file, frames, labelled, offsets
        ), receipt

    shards = []
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(()))
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        results, total = pool.map(write, dataset.recordings), len(dataset.recordings)
        for shard, receipt in progress(results, total=total, desc="build", unit="file"):
            shards.append(shard)
            with np.load(receipt) as saved:
                for part in writer.features.shapes:
                    sums[f"{shard.split}/{part}"] = sums[f"{shard.split}/{part}"] + saved[part]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    with storage.replacing(output.folder / records.STATISTICS) as temporary:
        np.savez(temporary, allow_pickle=False, **sums)
    return shards
