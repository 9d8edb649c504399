"""Chooses a metric, and scores frames or folders of challenge files with it."""

from pathlib import Path

import numpy as np

from seld_tf.datasets import challenge, editions, frame_files
from seld_tf.datasets.dataset import OWN_YEAR
from seld_tf.datasets.editions import Edition
from seld_tf.datasets.layout import find_edition, listed_array, listed_classes, named_classes
from seld_tf.datasets.listing import list_files
from seld_tf.errors import SeldError
from seld_tf.events import mirrored, read_events
from seld_tf.metrics.counts import count
from seld_tf.metrics.joint import Metric, count_joint
from seld_tf.metrics.summary import AnyCounts
from seld_tf.storage.paths import PathLike


def choose_metric(
    edition: Edition | None, year: int | None = None, average: str | None = None
) -> Metric:
    """By default the data's own year's, which is a mean over classes only in 2022."""
    own = edition.year if edition else OWN_YEAR
    year = year or own
    if year == 2019 and average == "macro":
        raise SeldError("--average macro: expected the metric of 2020 or later, found that of 2019")
    if year == 2019 and edition and own != 2019:
        raise SeldError(f"--metric 2019: expected 2020 or later, as {edition.title} labels frames")
    macro = average == "macro" if average else year == 2022
    return Metric(year, macro, official=bool(edition) and (own == 2019) == (year == 2019))


def count_rows(
    reference: np.ndarray,
    written: np.ndarray,
    classes: int,
    metric: Metric,
    unrounded: np.ndarray | None = None,
    seconds: float | None = None,
) -> AnyCounts:
    """`count` or `count_joint`, as the metric asks."""
    if metric.year == 2019:
        return count(reference[:, :4], written[:, :4], classes, unrounded, seconds)
    return count_joint(reference, written, classes, metric)


def score_folders(
    labels: PathLike, outputs: PathLike, year: int | None = None, average: str | None = None
) -> tuple[dict[str, AnyCounts], tuple[str, ...], int]:
    """Counts for each challenge file in `outputs`, the classes, and how many label files have no
    output."""
    found = []
    for folder in (Path(labels), Path(outputs)):
        found.append(list_files(folder, {".csv"}))
        if not found[-1]:
            raise SeldError(f"{folder}: expected a folder of CSV files, found none")
    references, predictions = found
    for name, path in predictions.items():
        if name not in references:
            raise SeldError(f"{path}: expected its labels, {name}.csv, in {labels}; found none")
    used = [references[name] for name in predictions]
    homes = Path(labels), Path(labels).resolve().parent
    classes = listed_classes(*homes)
    edition = find_edition(labels, references.values(), used, classes, year)
    classes = listed_classes(Path(outputs)) or classes  # `evaluate` leaves the model's order there
    framed = edition and edition.year > 2019
    classes = classes or (edition.classes if edition and framed else _classes_of(used))
    array = listed_array(*homes)
    metric, counts = choose_metric(edition, year, average), {}
    for name, path in predictions.items():
        if framed:
            reference = frame_files.read_rows(references[name], len(classes), metric.year)
        else:
            events = [mirrored(event, array) for event in read_events(references[name], classes)]
            reference = challenge.to_rows(events, classes, metric.year)
        written = frame_files.read_rows(path, len(classes), metric.year)
        counts[name] = count_rows(reference, written, len(classes), metric)
    return counts, classes, len(references) - len(counts)


def _classes_of(labels: list[Path]) -> tuple[str, ...]:
    """TAU's, if the labels name no other. Any other order would be a guess."""
    known = {name.casefold() for name in editions.TAU_CLASSES}
    if other := [name for name in named_classes(labels[:20]) if name.casefold() not in known]:
        raise SeldError(
            f"{labels[0].parent}: expected a classes.txt that gives the order of the classes, as "
            f"{other[0]} is not one of TAU 2019's"
        )
    return editions.TAU_CLASSES
