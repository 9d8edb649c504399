"""Runs a model over one split of a dataset, and scores it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from seld_tf import metrics, storage
from seld_tf.console import progress
from seld_tf.datasets import Dataset, challenge
from seld_tf.datasets.dataset import check_times
from seld_tf.datasets.description import CLASSES_FILE
from seld_tf.errors import SeldError
from seld_tf.events import Event, mirrored
from seld_tf.inference import Card, Model
from seld_tf.metrics import AnyCounts, Judge, summary
from seld_tf.metrics.counts import Scores
from seld_tf.metrics.scoring import SCORING_FILE
from seld_tf.storage import Json
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike

KIND = "evaluation"
REPORT = "report.html"


@dataclass(frozen=True)
class Result:
    """One recording's events and challenge file; its reference and counts if it has labels.
    `sweep` has the counts at other thresholds."""

    name: str
    events: Sequence[Event]
    text: str
    reference: Sequence[Event] | None
    counts: AnyCounts | None
    sweep: Mapping[float, AnyCounts] = field(default_factory=dict)


def pooled(results: Iterable[Result]) -> Scores:
    return metrics.total(result.counts for result in results if result.counts).scores()


def compare(
    judge: Judge,
    name: str,
    events: Sequence[Event],
    reference: Sequence[Event] | None,
    seconds: float,
    frames: np.ndarray | None = None,
) -> Result:
    """Scores events as they are written to a challenge file. `frames` has the reference's rows,
    where the labels are frames."""
    year, counts = judge.metric.year, None
    rows = challenge.predicted_rows(events, judge.classes, year)
    if reference is not None:
        labels = reference if frames is None else frames
        counts = judge.count(labels, challenge.to_grid(rows, year), rows, seconds)
        reference = [mirrored(event, judge.array) for event in judge.with_scored_classes(reference)]
    return Result(name, events, challenge.format_rows(rows, year), reference, counts)


def judge_for(
    card: Card, dataset: Dataset, year: int | None = None, average: str | None = None
) -> Judge:
    """By default with the dataset's metric. A locator is scored frame by frame, on every label."""
    edition = dataset.edition
    if year == 2019 and dataset.framed:
        raise SeldError(f"--metric 2019: expected 2020 or later, as {dataset.name} labels frames")
    if not card.names_sources:
        edition, year = None, year or metrics.LOCATOR_METRIC.year
    return Judge(card.classes, metrics.choose_metric(edition, year, average), dataset.array)


def run_dataset(
    model: Model,
    dataset: Dataset,
    check_format: bool = True,
    judge: Judge | None = None,
    sweep: Sequence[float] = (),
) -> Iterator[Result]:
    """Predicts every recording from its audio, once all labels and headers have been checked.
    Those with labels are also scored at the thresholds of the `sweep`."""
    judge, model, jobs = judge or judge_for(model.card, dataset), model.for_array(dataset.array), []
    for recording in dataset.recordings:
        reference, seconds = dataset.events(recording), min(dataset.seconds(recording).values())
        if any(event.confidence < 1 for event in reference or ()):
            raise SeldError(
                f"{recording.labels}: expected labels, found a model's predictions; if they have "
                "been checked, remove their confidence column"
            )
        check_times(recording, reference or (), seconds)
        jobs.append((recording, reference, seconds))
    other_thresholds = [t for t in sweep if t != model.card.thresholds.start]
    for recording, reference, seconds in progress(jobs, desc="evaluate", unit="file"):
        thresholds = () if reference is None else other_thresholds
        labels = reference, seconds, dataset.frames(recording)
        result, *others = (
            compare(judge, recording.name, events, *labels)
            for events in model.sweep([None, *thresholds], recording.audio, None, check_format)
        )
        counts = {t: own.counts for t, own in zip(thresholds, others, strict=True) if own.counts}
        yield replace(result, sweep=counts)


def write_results(
    results: Iterable[Result],
    judge: Judge,
    out: PathLike,
    job: Json,
    report: Callable[[list[Result], Json], str] | None = None,
) -> dict[str, AnyCounts]:
    """Writes `outputs/*.csv` and, if there are labels, `scores.json`, and returns the counts. A
    folder that holds the same job is read back instead.

    Args:
        report: Makes `report.html` from the labelled results and their summary.
    """
    classes, metric = judge.classes, judge.metric
    if metric.year != 2019:  # the only one that version 1 knew, and so did not name
        job = job | {"metric": asdict(metric)}
    with claim(out, KIND, job) as output:
        if not output.finished:
            done, files = list(results), output.folder / "outputs"
            files.mkdir(exist_ok=True)
            storage.write_text(files / CLASSES_FILE, "\n".join(classes) + "\n")
            seconds = {result.name: result.counts.seconds for result in done if result.counts}
            storage.write_json(files / SCORING_FILE, judge.to_json() | {"seconds": seconds})
            for result in done:
                storage.write_text(files / f"{result.name}.csv", result.text)
            counts = {result.name: result.counts for result in done if result.counts}
            if counts:
                scores = metrics.summarise(counts, classes)
                storage.write_json(output.folder / "scores.json", scores)
                if report:
                    page = report([result for result in done if result.counts], scores)
                    storage.write_text(output.folder / REPORT, page)
            output.finish(
                {"counts": {name: summary.to_json(part) for name, part in counts.items()}}
            )
    stored = storage.read_manifest(output.folder, KIND)["counts"]
    return {name: summary.from_json(values) for name, values in stored.items()}
