"""Builds a records folder from a dataset, on every core, carrying on where a build stopped."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from seld_tf import audio, paths, records, storage
from seld_tf.config import Config, Features
from seld_tf.console import note
from seld_tf.datasets import Dataset, Recording, folds
from seld_tf.errors import SeldError
from seld_tf.outputs import Output, claim
from seld_tf.parallel import in_parallel
from seld_tf.paths import PathLike, Place
from seld_tf.storage import Json
from tfrecords_builder.directions import Direction, Stretch
from tfrecords_builder.shards import ShardWriter


def build(
    config: Config,
    dataset: Dataset,
    out: PathLike,
    check_format: bool = True,
    check_directions: bool = True,
    part: tuple[int, int] | None = None,
) -> Place:
    """Writes the records of the splits that `out` does not hold yet.

    Every label file and audio header is checked before anything is written. A recording that fails
    later is named, and the same call picks up from the finished ones once it is mended.

    Args:
        check_directions: Whether to refuse labels that disagree with the directions in the audio.
        part: An index and a count, to write only that share of the recordings. A later call without
            it joins the shares.
    """
    features = config.features.for_array(dataset.array, dataset.name)
    if not dataset.classes:
        raise SeldError(f"{dataset.name}: expected CSV files that label some events, found none")
    mine = dataset.recordings[part[0] :: part[1]] if part else dataset.recordings
    list(in_parallel(partial(_verify, dataset, features), mine))
    job = {"features": features.model_dump(mode="json"), "classes": dataset.classes}
    share = "{}of{}.".format(*part) if part else ""
    with records.explained(out), claim(out, records.KIND, job, share) as output:
        fingerprints = dataset.fingerprints()
        built, sums = _built(output, fingerprints)
        new = [r for r in mine if str(r.split) not in built["fingerprints"]]
        if not new:
            note(f"{out} is already built.")
            return output.folder
        if check_directions:
            _check_directions(dataset, new, features, check_format)
        shards = _write_shards(ShardWriter(features, dataset, check_format), new, output, sums)
        if part:
            note("When every part is done, join them by the same command without the shard flags.")
            return output.folder
        storage.write_arrays(output.folder / records.STATISTICS, sums)
        listed = built["shards"] + [asdict(shard) for shard in shards]
        _drop_strays(output, {entry["file"] for entry in listed})
        output.finish(
            {
                "config": {**config.model_dump(mode="json"), "features": job["features"]},
                "dataset": dataset.name,
                "terms": dataset.terms,
                "metric": dataset.year,
                "official": bool(dataset.edition),
                "folds": folds.to_json(dataset.folds),
                "fingerprints": fingerprints,
                "shards": listed,
            }
        )
    return output.folder


def _drop_strays(output: Output, files: set[str]) -> None:
    """Removes the shards, known by their receipts, of recordings that have since moved or gone."""
    for path in list(paths.files(output.folder)):
        file = f"{path.parent.name}/{path.name}"
        if file not in files and _receipt(output, file).is_file():
            path.unlink()


def _receipt(output: Output, file: str) -> Place:
    return output.scratch / f"{storage.digest(file)}.npz"


def _verify(dataset: Dataset, features: Features, recording: Recording) -> None:
    dataset.events(recording)
    for path in recording.audio.values():
        if not dataset.header(path, features.layout.file_channels).samples:
            raise SeldError(f"{path}: expected audio, found no samples")


def _stretches(
    dataset: Dataset, format_: str, direction: Direction, recording: Recording
) -> list[Stretch]:
    path = recording.audio[format_]
    seconds = audio.read_header(path, None).seconds
    return direction.stretches(path, seconds, dataset.events(recording) or [])


def _check_directions(
    dataset: Dataset, recordings: Sequence[Recording], features: Features, check_format: bool
) -> None:
    for format_ in features.formats:
        direction = Direction(format_, features.array)
        found = in_parallel(partial(_stretches, dataset, format_, direction), recordings)
        if faults := direction.faults(list(found)):
            # The wrong format spoils directions too, and is then the better explanation.
            for _ in audio.blocks(recordings[0].audio, features.layout, None, check_format):
                pass
            raise SeldError(f"{faults[0]} (--nocheck_directions overrules this)")


def _built(output: Output, fingerprints: Json) -> tuple[Json, dict[str, np.ndarray]]:
    """The manifest and the statistics of the splits that are there already."""
    if not output.finished:
        return {"fingerprints": {}, "shards": []}, {}
    built = storage.read_manifest(output.folder, records.KIND)
    for split, fingerprint in built["fingerprints"].items():
        if fingerprints.get(split) != fingerprint:
            raise SeldError(
                f"{output.folder}: expected records of this data, found that split {split} came "
                "from other or since changed files; choose another folder"
            )
    with storage.open_arrays(output.folder / records.STATISTICS) as saved:
        return built, {k: saved[k] for k in saved if k.split("/")[0] in built["fingerprints"]}


def _write_shards(
    writer: ShardWriter,
    recordings: Sequence[Recording],
    output: Output,
    sums: dict[str, np.ndarray],
) -> list[records.Shard]:
    """Writes the shards that have no receipt yet, and adds every shard's statistics to `sums`."""
    stop = threading.Event()

    def file_of(recording: Recording) -> str:
        return f"split{recording.split}/{recording.name}.tfrecord"

    def write(recording: Recording) -> Place:
        path, source = output.folder / file_of(recording), storage.digest(recording.fingerprint())
        receipt = _receipt(output, file_of(recording))
        if receipt.is_file() and path.is_file():
            try:
                with storage.open_arrays(receipt) as saved:
                    if saved["source"] == source and saved["offsets"][-1] == paths.size(path):
                        return receipt
            except SeldError:
                pass  # a power cut spoilt it, so the shard is made again
        receipt.unlink(missing_ok=True)
        path.parent.mkdir(exist_ok=True)
        with storage.replacing(path) as temporary:
            written = writer.write(recording, temporary, stop)
        storage.write_arrays(receipt, written | {"source": source}, durable=False)
        return receipt

    shards = []
    done = in_parallel(write, recordings, "build", stop)
    for recording, receipt in zip(recordings, done, strict=True):
        with storage.open_arrays(receipt) as saved:
            for part in writer.features.shapes:
                key = f"{recording.split}/{part}"
                sums[key] = sums.get(key, 0) + saved[part]
            sizes = int(saved["frames"]), recording.labels is not None, saved["offsets"].tolist()
        where = recording.name, recording.split, file_of(recording)
        shards.append(records.Shard(*where, *sizes, recording.marks))
    return shards
