"""Chooses a metric, and scores frames or folders of challenge files with it."""

from dataclasses import replace
from pathlib import Path

from seld_tf import storage
from seld_tf.datasets import description, editions, frame_files
from seld_tf.datasets.dataset import OWN_YEAR, needs_elevation
from seld_tf.datasets.description import CLASSES_FILE
from seld_tf.datasets.editions import Edition
from seld_tf.datasets.label_paths import labels_by_stem
from seld_tf.datasets.listing import by_stem, walk
from seld_tf.errors import SeldError
from seld_tf.events import ANY_CLASS, MAX_CLASSES, name_key, read_events
from seld_tf.geometry import Array
from seld_tf.metrics.joint import Metric
from seld_tf.metrics.judge import LOCATOR_METRIC, Judge, Labels
from seld_tf.metrics.summary import AnyCounts
from seld_tf.storage.paths import PathLike

SCORING_FILE = "scoring.json"  # beside challenge files: how `evaluate` scored them


def choose_metric(
    edition: Edition | None, year: int | None = None, average: str | None = None
) -> Metric:
    """By default the data's own year's, which is a mean over classes from 2022 on."""
    own = edition.year if edition else OWN_YEAR
    year = year or own
    if year == 2019 and average == "macro":
        raise SeldError("--average macro: expected the metric of 2020 or later, found that of 2019")
    if year == 2019 and edition and own != 2019:
        raise SeldError(f"--metric 2019: expected 2020 or later, as {edition.title} labels frames")
    macro = average == "macro" if average else year >= 2022
    return Metric(year, macro, official=bool(edition) and (own == 2019) == (year == 2019))


def score_folders(
    labels: PathLike,
    outputs: PathLike,
    year: int | None = None,
    average: str | None = None,
    array: Array | None = None,
) -> tuple[dict[str, AnyCounts], tuple[str, ...], int]:
    """Counts for each challenge file in `outputs`, the classes, and how many label files have no
    output."""
    references, predictions = labels_by_stem(Path(labels)), by_stem(walk(Path(outputs), {".csv"}))
    for folder, found in ((labels, references), (outputs, predictions)):
        if not found:
            raise SeldError(f"{folder}: expected a folder of CSV files, found none")
    for name, path in predictions.items():
        if name not in references:
            raise SeldError(f"{path}: expected its labels, {name}.csv, in {labels}; found none")
    used = [references[name] for name in predictions]
    framed = description.are_frames(used)
    stored = storage.read_json(note) if (note := Path(outputs) / SCORING_FILE).is_file() else {}
    judge = _judge(
        Path(labels), Path(outputs), stored, used, list(predictions.values()), year, average
    )
    judge, counts = replace(judge, array=array) if array else judge, {}
    if not framed:
        judge = replace(judge, array=description.without_labelled_elevation(judge.array, used))
    classes, year = len(judge.classes), judge.metric.year
    for name, path in predictions.items():
        reference: Labels
        if framed:
            reference = frame_files.read_labels(
                references[name], MAX_CLASSES if judge.pooled else classes, year
            )
        else:
            reference = read_events(
                references[name],
                None if judge.pooled else judge.classes,
                needs_elevation(judge.array),
            )
        written = frame_files.read_rows(path, classes, year)
        counts[name] = judge.count(reference, written, seconds=stored.get("seconds", {}).get(name))
    return counts, tuple(judge.classes), len(references) - len(counts)


def _judge(
    labels: Path,
    outputs: Path,
    stored: storage.Json,
    label_files: list[Path],
    output_files: list[Path],
    year: int | None,
    average: str | None,
) -> Judge:
    """What `evaluate` or `predict` left beside the outputs counts before what the labels say."""
    homes = labels, labels.resolve().parent
    listed, written = description.listed_classes(*homes), description.listed_classes(outputs)
    framed = description.are_frames(label_files)
    edition = description.find_edition(label_files, label_files, listed or written)
    if framed and not (edition or listed or written) and year in editions.BY_YEAR:
        edition = editions.BY_YEAR[year]
    early = frame_files.has_2019_columns(max(output_files, key=lambda path: path.stat().st_size))
    if edition == editions.TAU_2019 and not (early or listed or editions.recognise(label_files)):
        edition = edition if year == 2019 else None  # a user's labels may have TAU's header
    if not (classes := written or listed or (edition and edition.classes)):
        if framed:
            raise description.unnumbered(labels)
        raise SeldError(
            f"{outputs}: expected a {CLASSES_FILE} that lists the classes in the model's order, "
            "found none; `predict --out` and `evaluate` write one"
        )
    numbered = listed or (edition and edition.classes) or classes
    same = [*map(name_key, numbered)] == [*map(name_key, classes)]
    if framed and not same and classes != (ANY_CLASS,):
        raise SeldError(
            f"{outputs}: expected the labels' classes in their order ({', '.join(numbered)}), "
            f"found {', '.join(classes)}"
        )
    if stored:
        with storage.reading(outputs / SCORING_FILE):
            metric = Metric(**stored["metric"])
            array = stored["array"] and Array.from_json(stored["array"])
        if (year or metric.year) != metric.year or average:
            metric = choose_metric(
                edition if metric.official else None, year or metric.year, average
            )
        return Judge(classes, metric, array)
    if classes == (ANY_CLASS,):
        edition, year = None, year or LOCATOR_METRIC.year
    if early and not framed:
        year = year or 2019
    metric = choose_metric(edition, year, average)
    return Judge(classes, metric, description.listed_array(*homes))
