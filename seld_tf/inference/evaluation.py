"""Runs a model over one split of a dataset, and scores it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from seld_tf import audio, storage
from seld_tf.console import note, progress
from seld_tf.datasets import Dataset, challenge, get_fold, open_dataset
from seld_tf.errors import SeldError
from seld_tf.events import Event
from seld_tf.inference.card import Card
from seld_tf.inference.model import Model
from seld_tf.metrics import Counts, count, summarise
from seld_tf.storage import Json, PathLike


def select(card: Card, data: PathLike, fold: int | None, split: str = "test") -> Dataset:
    """The recordings of a fold's `test` or `validation` split. The fold defaults to the model's."""
    fold = card.trained_on["fold"] if fold is None else fold
    number = getattr(get_fold(fold), split)
    dataset = open_dataset(data, card.formats).only([number])
    if not dataset.recordings:
        raise SeldError(f"{data}: expected recordings of split {number}, found none")
    if number in card.trained_on["splits"]:
        if dataset.name == card.trained_on["dataset"]:
            raise SeldError(
                f"{data}: expected unseen recordings, found that the model was trained on split "
                f"{number}; its test split is that of fold {card.trained_on['fold']}"
            )
        note(f"The model was trained on split {number} of {card.trained_on['dataset']}.")
    if dataset.classes != card.classes:
        raise SeldError(
            f"{data}: expected the model's classes ({', '.join(card.classes)}), found "
            + ", ".join(dataset.classes)
        )
    return dataset


def compare(
    reference: Sequence[Event], rows: np.ndarray, classes: Sequence[str], seconds: float
) -> Counts:
    """Scores unrounded rows as they would be written to a challenge file."""
    truth = challenge.to_rows(reference, classes)
    return count(truth, challenge.to_grid(rows), len(classes), rows, seconds)


def run_dataset(
    model: Model, dataset: Dataset, check_format: bool = True
) -> Iterator[tuple[str, np.ndarray, Counts | None]]:
    """Yields each recording's name, its challenge rows, and its counts if it has labels."""
    references = [dataset.events(recording) for recording in dataset.recordings]
    headers = [audio.read_header(next(iter(r.audio.values()))) for r in dataset.recordings]
    jobs = list(zip(dataset.recordings, references, headers, strict=True))
    for recording, reference, header in progress(jobs, desc="evaluate", unit="file"):
        events = model.predict(recording.audio, check_format=check_format)
        rows, counts = challenge.to_rows(events, dataset.classes), None
        if reference is not None:
            counts = compare(reference, rows, dataset.classes, header.samples / header.rate)
        yield recording.name, rows, counts


def evaluate(model: Model, dataset: Dataset, out: PathLike, check_format: bool = True) -> dict[str, Counts]:
    """Writes `outputs/*.csv` and, if there are labels, `scores.json`. Returns the counts. A folder
    that holds this same evaluation is read back instead."""
    job: Json = {
        "model": model.card.fingerprint,
        "runtime": model.runtime_name,
        "data": storage.digest([recording.fingerprint() for recording in dataset.recordings]),
    }
    with storage.claim(out, "evaluation", job) as output:
        if not output.finished:
            results = run_dataset(model, dataset, check_format)
            texts = [(name, challenge.format_rows(rows), counts) for name, rows, counts in results]
            counts = {name: part for name, _, part in texts if part}
            (output.folder / "outputs").mkdir(exist_ok=True)
            for name, text, _ in texts:
                storage.write_text(output.folder / "outputs" / f"{name}.csv", text)
            if counts:
                storage.write_json(output.folder / "scores.json", summarise(counts))
            output.finish({"counts": {name: asdict(part) for name, part in counts.items()}})
    stored = storage.read_manifest(output.folder, "evaluation")["counts"]
    return {name: Counts(**values) for name, values in stored.items()}
