"""Chooses the recordings that a model may be scored on."""

from dataclasses import replace

from seld_tf.console import note
from seld_tf.datasets import Dataset, Recording, get_fold, open_dataset
from seld_tf.errors import SeldError
from seld_tf.inference.card import Card
from seld_tf.storage.paths import PathLike


def select(card: Card, data: PathLike, fold: int | None, split: str = "test") -> Dataset:
    """The recordings of a fold's `test` or `validation` split. The fold defaults to the model's.
    Where the data gives no splits, the test is every recording that the model has not met."""
    dataset, own = _for_model(card, open_dataset(data, card.formats), data), card.trained_on["fold"]
    if dataset.drawn:
        if fold not in (None, own):
            raise SeldError(f"{data}: expected given splits for --fold {fold}, found none")
        wanted = "validated" if split == "validation" else None
        chosen = tuple(r for r in dataset.recordings if _use(card, r) == wanted)
        if not chosen:
            raise SeldError(f"{data}: expected {split} recordings not trained on, found none")
        if left_out := len(dataset.recordings) - len(chosen):
            note(f"Scoring {len(chosen)} {split} recordings, and leaving out {left_out}.")
        return replace(dataset, recordings=chosen)
    number = getattr(get_fold(own if fold is None else fold, dataset.folds), split)
    dataset = dataset.only([number])
    if not dataset.recordings:
        which = f"split {number}" if number is not None else f"a {split} split"
        raise SeldError(f"{data}: expected recordings of {which}, found none")
    whole = card.trained_on["labels"].get(dataset.fingerprints()[str(number)]["labels"])
    for use in {whole, *(_use(card, recording) for recording in dataset.recordings)}:
        if use == "trained" or (use and split == "test"):
            raise SeldError(
                f"{data}: expected unseen recordings, found that the model was {use} on split "
                f"{number}; its test split is that of fold {own}"
            )
    if number in card.trained_on["splits"]:
        note(f"The model was trained on split {number} of {card.trained_on['dataset']}.")
    return dataset


def _use(card: Card, recording: Recording) -> str | None:
    """Whether the model was `trained` or `validated` on it; the first, if both."""
    met = card.trained_on.get("recordings", {})
    return min((met[key] for key in recording.fingerprints if key in met), default=None)


def _for_model(card: Card, dataset: Dataset, data: PathLike) -> Dataset:
    """The dataset in the model's order of classes, if it has the model's classes and array."""
    if dataset.array != card.array and (dataset.array or not dataset.plain):
        raise SeldError(f"{data}: expected the model's microphone array, found another")
    known = {name.casefold() for name in card.classes}
    by_number = dataset.edition and dataset.year > 2019
    fits = not by_number and all(name.casefold() in known for name in dataset.classes)
    labelled = any(recording.labels for recording in dataset.recordings)
    if labelled and dataset.classes != card.classes and not fits:
        raise SeldError(
            f"{data}: expected the model's classes ({', '.join(card.classes)}), found "
            + ", ".join(dataset.classes)
        )
    return replace(dataset, classes=card.classes)
