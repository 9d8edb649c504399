"""Builds records from a dataset, a recording to a core, carrying on where it stopped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seld_tf import audio, records, storage
from seld_tf.config import Config, Features
from seld_tf.console import note
from seld_tf.datasets import Dataset, Recording, folds
from seld_tf.datasets.dataset import check_times
from seld_tf.errors import SeldError
from seld_tf.events import Event
from seld_tf.geometry import Array, Format
from seld_tf.geometry.arrays import LOWEST_RATE
from seld_tf.inference.aiming import with_measured_directions
from seld_tf.parallel import in_parallel
from seld_tf.storage import Json
from seld_tf.storage.outputs import Output, claim
from seld_tf.storage.paths import PathLike, Place
from tfrecords_builder import folder
from tfrecords_builder.directions import Direction, Stretch
from tfrecords_builder.shards import ShardWriter


@dataclass(frozen=True)
class _Checked:
    """A recording as it was when the build began."""

    recording: Recording
    events: list[Event]
    seconds: dict[Format, float]
    digest: str


def build(
    config: Config,
    dataset: Dataset,
    out: PathLike,
    check_format: bool = True,
    check_directions: bool = True,
    part: tuple[int, int] | None = None,
) -> Place:
    """Writes the records of the splits that `out` does not hold yet, or of which a shard is lost.

    Every label file and audio header is checked before anything is written. A recording that fails
    later is named, and the same call picks up from the finished ones once it is mended.

    Args:
        check_directions: Whether to refuse labels that disagree with the directions in the audio.
        part: An index and a count, to write only that share of the recordings. A later call without
            it joins the shares.
    """
    if config.features.array and not dataset.array:
        dataset = replace(dataset, array=config.features.array)
    dataset = with_measured_directions(dataset)
    features = config.features.for_array(_with_rate(dataset, config.features), dataset.name)
    if not dataset.classes:
        raise SeldError(f"{dataset.name}: expected CSV files that label some events, found none")
    recordings = dataset.recordings[part[0] :: part[1]] if part else dataset.recordings
    checked = [_read(dataset, recording) for recording in recordings]
    job = {"features": features.model_dump(mode="json"), "classes": dataset.classes}
    share = "{}of{}.".format(*part) if part else ""
    with records.storage_errors(out), claim(out, records.KIND, job, share) as output:
        fingerprints = dataset.fingerprints()
        built, sums = _built(output, fingerprints)
        new = [s for s in checked if str(s.recording.split) not in built["fingerprints"]]
        if not (new or part):
            note(f"{out} is already built.")
            return output.folder
        if check_directions:  # of written shards too: a part may hold too few to show a fault
            _check_directions(new, features, check_format)
        writer = ShardWriter(features, dataset.classes, check_format)
        jobs = [_job(item, writer) for item in new]
        folder.write_missing(output, jobs)
        if part:
            note("When every part is done, join them by the same command without the shard flags.")
            return output.folder
        about = {
            "dataset": dataset.name,
            "terms": dataset.terms,
            "metric": dataset.year,
            "official": bool(dataset.edition),
            "folds": folds.to_json(dataset.folds),
            "fingerprints": fingerprints,
        }
        folder.finish(output, config, features, jobs, about, built["shards"], sums)
    return output.folder


def _job(item: _Checked, writer: ShardWriter) -> folder.Job:
    recording = item.recording
    write = partial(writer.write, recording, item.events)
    labelled = recording.labels is not None
    return folder.Job(
        recording.name, recording.split, item.digest, write, labelled, recording.fingerprints
    )


def _with_rate(dataset: Dataset, features: Features) -> Array | None:
    """The dataset's array. If it states no rate and the files are slow, it gets theirs."""
    array = dataset.array
    if not array or array.rate or array.ambisonics:
        return array
    rates = (dataset.header(recording, array.format).rate for recording in dataset.recordings)
    fastest = 0
    for rate in rates:
        if (fastest := max(fastest, rate)) >= features.sample_rate:
            return array
    return replace(array, rate=max(fastest, LOWEST_RATE))


def _read(dataset: Dataset, recording: Recording) -> _Checked:
    events = dataset.events(recording) or []
    seconds = dataset.seconds(recording)
    if not all(seconds.values()):
        raise SeldError(f"{recording.path}: expected audio, found no samples")
    check_times(recording, events, min(seconds.values()))
    return _Checked(recording, events, seconds, storage.digest(recording.digests()))


def _stretches(format_: Format, direction: Direction, item: _Checked) -> list[Stretch]:
    path = item.recording.audio[format_]
    return direction.stretches(path, item.seconds[format_], item.events)


def _check_directions(checked: Sequence[_Checked], features: Features, check_format: bool) -> None:
    for format_ in features.formats:
        direction = Direction(features.arrays[format_])
        found = in_parallel(partial(_stretches, format_, direction), checked)
        if faults := direction.faults(list(found)):
            # The wrong format spoils directions too, and is then the better explanation.
            for _ in audio.Blocks(checked[0].recording.audio, features.layout, None, check_format):
                pass
            raise SeldError(f"{faults[0]} (--nocheck_directions overrules this)")


def _built(output: Output, fingerprints: Json) -> tuple[Json, dict[str, np.ndarray]]:
    """The manifest and the statistics of the splits that are there already, and whole."""
    if not output.finished:
        return {"fingerprints": {}, "shards": []}, {}
    built = storage.read_manifest(output.folder, records.KIND)
    for split, fingerprint in built["fingerprints"].items():
        if fingerprints.get(split) != fingerprint:
            raise SeldError(
                f"{output.folder}: expected records of this data, found that split {split} came "
                "from other or since changed files; choose another folder"
            )
    shards = [records.Shard.from_json(entry) for entry in built["shards"]]
    damaged = {shard.split for shard in shards if shard.damage(output.folder)}
    built["shards"] = [shard.to_json() for shard in shards if shard.split not in damaged]
    for split in damaged:
        del built["fingerprints"][str(split)]
    with storage.open_arrays(output.folder / records.STATISTICS) as saved:
        return built, {k: saved[k] for k in saved if k.split("/")[0] in built["fingerprints"]}
