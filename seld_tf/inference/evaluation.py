"""Runs a model over one split of a dataset, and scores it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass

from seld_tf import audio, storage
from seld_tf.console import note, progress
from seld_tf.datasets import Dataset, challenge, get_fold, open_dataset
from seld_tf.errors import SeldError
from seld_tf.events import Event
from seld_tf.inference.card import Card
from seld_tf.inference.model import Model
from seld_tf.metrics import Counts, count, summarise
from seld_tf.metrics.counts import Scores
from seld_tf.storage import Json, PathLike

KIND = "evaluation"


def select(card: Card, data: PathLike, fold: int | None, split: str = "test") -> Dataset:
    """The recordings of a fold's `test` or `validation` split. The fold defaults to the model's."""
    fold = card.trained_on["fold"] if fold is None else fold
    number = getattr(get_fold(fold), split)
    dataset = open_dataset(data, card.formats).only([number])
    if not dataset.recordings:
        raise SeldError(f"{data}: expected recordings of split {number}, found none")
    use = card.trained_on["labels"].get(dataset.fingerprints()[str(number)]["labels"])
    if use == "trained" or (use and split == "test"):
        raise SeldError(
            f"{data}: expected unseen recordings, found that the model was {use} on split "
            f"{number}; its test split is that of fold {card.trained_on['fold']}"
        )
    if number in card.trained_on["splits"]:
        note(f"The model was trained on split {number} of {card.trained_on['dataset']}.")
    if dataset.classes != card.classes:
        raise SeldError(
            f"{data}: expected the model's classes ({', '.join(card.classes)}), found "
            + ", ".join(dataset.classes)
        )
    return dataset


@dataclass(frozen=True)
class Result:
    """One recording's challenge file, and its counts if it has labels."""

    name: str
    text: str
    counts: Counts | None


def pooled(results: Iterable[Result]) -> Scores:
    return sum((result.counts for result in results if result.counts), Counts()).scores()


def compare(
    name: str,
    events: Sequence[Event],
    reference: Sequence[Event] | None,
    classes: Sequence[str],
    seconds: float,
) -> Result:
    """Scores predicted events as they are written to a challenge file."""
    rows, counts = challenge.predicted_rows(events, classes), None
    if reference is not None:
        truth = challenge.to_rows(reference, classes)
        counts = count(truth, challenge.to_grid(rows), len(classes), rows, seconds)
    return Result(name, challenge.format_rows(rows), counts)


def run_dataset(model: Model, dataset: Dataset, check_format: bool = True) -> Iterator[Result]:
    """Predicts every recording from its audio, once all labels and headers have been checked."""
    references = [dataset.events(recording) for recording in dataset.recordings]
    headers = [audio.read_header(next(iter(r.audio.values()))) for r in dataset.recordings]
    jobs = list(zip(dataset.recordings, references, headers, strict=True))
    for recording, reference, header in progress(jobs, desc="evaluate", unit="file"):
        events = model.predict(recording.audio, check_format=check_format)
        seconds = header.samples / header.rate
        yield compare(recording.name, events, reference, dataset.classes, seconds)


def evaluate(
    model: Model, dataset: Dataset, out: PathLike, check_format: bool = True
) -> dict[str, Counts]:
    """Runs the model over the dataset into `out`, as `write_results` says."""
    job = {"model": model.card.fingerprint, "runtime": model.runtime_name}
    results = run_dataset(model, dataset, check_format)
    return write_results(results, out, job | {"data": dataset.fingerprints()})


def write_results(results: Iterable[Result], out: PathLike, job: Json) -> dict[str, Counts]:
    """Writes `outputs/*.csv` and, if there are labels, `scores.json`, and returns the counts. A
    folder that holds the same job is read back instead."""
    with storage.claim(out, KIND, job) as output:
        if not output.finished:
            done = list(results)
            (output.folder / "outputs").mkdir(exist_ok=True)
            for result in done:
                storage.write_text(output.folder / "outputs" / f"{result.name}.csv", result.text)
            counts = {result.name: result.counts for result in done if result.counts}
            if counts:
                storage.write_json(output.folder / "scores.json", summarise(counts))
            output.finish({"counts": {name: asdict(part) for name, part in counts.items()}})
    stored = storage.read_manifest(output.folder, KIND)["counts"]
    return {name: Counts(**values) for name, values in stored.items()}
