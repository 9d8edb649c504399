"""Describes a dataset, and finds what would spoil training on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from seld_tf import audio
from seld_tf.audio.formats import detect_format
from seld_tf.datasets import Dataset, Recording, layout, open_dataset
from seld_tf.datasets.layout import array_in
from seld_tf.datasets.listing import walk_takes
from seld_tf.errors import SeldError
from seld_tf.events import Event
from seld_tf.geometry import TAU_ARRAY, Array, Format, arrays_of
from seld_tf.inference.aiming import with_measured_directions
from seld_tf.parallel import in_parallel
from seld_tf.storage.paths import PathLike
from tfrecords_builder.channels import channel_faults, check_array
from tfrecords_builder.directions import Direction, Stretch

_SLACK_SECONDS = 0.15  # labels from 2020 on end with a whole frame


@dataclass
class _Findings:
    """Of one recording in one format."""

    header: audio.Header | None = None
    events: list[Event] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    """
    Attributes:
        facts: What the dataset is, by topic.
        classes: For each class, its events in each split.
        notes: What is worth knowing but spoils nothing.
    """

    facts: dict[str, str]
    classes: dict[str, Counter[int]]
    faults: list[str]
    notes: list[str]


def check(root: PathLike, formats: Sequence[Format] = (), array: Array | None = None) -> Report:
    """Reads every file whole. By default it takes the formats that it finds."""
    faults: list[str] = []
    array = array or array_in(Path(root))
    formats = formats or layout.named_formats(root)
    formats = formats or (array.format if array else _plain_format(Path(root)),)
    dataset = with_measured_directions(
        open_dataset(root, formats, report=faults.append, array=array)
    )
    for path in layout.unpaired_labels(root, dataset):
        faults.append(f"{path}: expected a recording of the same name, found none")
    splits = Counter(recording.split for recording in dataset.recordings)
    facts = {
        "Dataset": dataset.edition.title if dataset.edition else dataset.name,
        "Recordings": ", ".join(f"{splits[n]} in split {n}" for n in sorted(splits))
        + (" (drawn at random)" if dataset.drawn else ""),
        "Metric": str(dataset.year),
    }
    for format_ in formats:
        own_array = arrays_of((format_,), dataset.array)[format_]
        direction = Direction(own_array)
        inspect = partial(_inspect, dataset, own_array, direction)
        found = list(in_parallel(inspect, dataset.recordings, f"check {format_}"))
        faults += [fault for own in found for fault in own.faults]
        faults += _mixed_rates(dataset.recordings, format_, found)
        faults += direction.faults([own.stretches for own in found])
        facts |= _describe(format_, found, direction)
        if not any(own.stretches for own in found):  # labels tell more, where there are some
            sound = [
                r.audio[format_]
                for r, own in zip(dataset.recordings, found, strict=True)
                if not own.faults
            ]
            facts[f"{format_.upper()} fit to plane waves"], wrong = check_array(
                sound[:5], own_array
            )
            faults += wrong
    if dataset.array and dataset.array.ambiguity:
        facts["The array cannot tell"] = dataset.array.ambiguity
    classes = {name: Counter[int]() for name in dataset.classes}
    for recording, own in zip(dataset.recordings, found, strict=True):
        for event in own.events:
            classes[event.label][recording.split] += 1
    training = dataset.folds[1].training_splits("merged")
    untrained = [name for name, own in classes.items() if not any(own[s] for s in training)]
    notes = [f"Fold 1 has nothing to train on for: {', '.join(untrained)}"] if untrained else []
    if not any(recording.labels for recording in dataset.recordings):
        notes = ["There are no labels, so this can be predicted but not trained on."]
    return Report(facts, classes, list(dict.fromkeys(faults)), notes)


def _plain_format(root: Path) -> Format:
    """What the first files plainly are; FOA if they do not show."""
    votes: Counter[Format] = Counter({"foa": 0})
    for path in walk_takes(root)[:5]:
        try:
            samples = audio.read_excerpt(path, 0, 10, 24000)
        except SeldError:
            continue  # it is reported with the rest
        if samples.shape[1] == TAU_ARRAY.count:
            votes["mic" if detect_format(samples, 24000) == "mic" else "foa"] += 1
    return votes.most_common(1)[0][0]


def _inspect(
    dataset: Dataset, array: Array, direction: Direction, recording: Recording
) -> _Findings:
    found, path = _Findings(), recording.audio[array.format]
    try:
        found.events = dataset.events(recording) or []
    except SeldError as error:
        found.faults.append(str(error))
    try:
        found.header = header = dataset.header(recording, array.format)
        found.faults += channel_faults(path, header, array)
        if not found.faults:
            found.stretches = direction.stretches(path, header.seconds, found.events)
    except SeldError as error:
        found.faults.append(str(error))
        return found
    try:
        dataset.seconds(recording)
    except SeldError as error:
        found.faults.append(str(error))
    # A copy of TAU 2019 may be cut at 60 s, as its baseline and its metric cut it.
    cut = dataset.year == 2019 and header.seconds >= 60
    last = max((event.onset if cut else event.offset for event in found.events), default=0)
    if last > header.seconds + _SLACK_SECONDS:
        found.faults.append(
            f"{recording.labels}: expected labels within the {header.seconds:.2f} s of audio, "
            f"found one beyond it, at {last:.2f} s"
        )
    return found


def _mixed_rates(
    recordings: Sequence[Recording], format_: Format, found: list[_Findings]
) -> list[str]:
    rates = Counter(own.header.rate for own in found if own.header)
    usual = max(rates, key=rates.__getitem__, default=None)
    return [
        f"{recording.audio[format_]}: expected the sample rate of the others, "
        f"{usual} Hz, found {own.header.rate} Hz"
        for recording, own in zip(recordings, found, strict=True)
        if own.header and own.header.rate != usual
    ]


def _describe(format_: Format, found: list[_Findings], direction: Direction) -> dict[str, str]:
    headers, name = [own.header for own in found if own.header], format_.upper()
    if not headers:
        return {}
    seconds = [header.seconds for header in headers]
    rates = " and ".join(map(str, sorted({header.rate for header in headers})))
    stretches = [stretch for own in found for stretch in own.stretches]
    return {
        f"{name} audio": f"{headers[0].channels} channels at {rates} Hz; {sum(seconds) / 60:.1f} "
        f"minutes, in files of {min(seconds):.1f} to {max(seconds):.1f} s",
        f"{name} directions": f"a median {direction.median_error(stretches):.1f}° from their "
        f"labels, over {len(stretches)} of the sounds that are heard alone"
        if stretches
        else "not checked, as no labelled sound is heard alone",
    }
