"""Chooses the recordings that a model may be scored on."""

from dataclasses import replace
from pathlib import Path

from seld_tf.config.arrays import stated_array
from seld_tf.console import note
from seld_tf.datasets import Dataset, Recording, get_fold, open_dataset
from seld_tf.datasets.layout import array_in, named_formats
from seld_tf.datasets.listing import walk_takes
from seld_tf.errors import SeldError
from seld_tf.events import name_key
from seld_tf.geometry import Array, arrays_of
from seld_tf.inference.aiming import with_measured_directions
from seld_tf.inference.card import Card
from seld_tf.storage.paths import PathLike

_PROBED_HEADERS = 20


def select(
    card: Card, data: PathLike, fold: int | None, split: str = "test", array: Array | None = None
) -> Dataset:
    """The recordings of a fold's `test` or `validation` split. The fold defaults to the model's.
    Where the data gives no splits, the test is every recording that the model has not met."""
    array = array or array_in(Path(data))
    if not array and not named_formats(data):  # a plain folder is taken to be the model's device's
        array = card.array
    dataset = with_measured_directions(open_dataset(data, card.formats, array=array))
    dataset = _for_model(card, dataset, data)
    own = card.trained_on["fold"]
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
    if number in card.trained_on["splits"] and card.trained_on.get("recordings", True):
        note(f"The model was trained on split {number} of {card.trained_on['dataset']}.")
    return dataset


def array_of(data: PathLike, array: Array | None) -> Array:
    """The microphones of a dataset, for a model that takes any."""
    if array := array or array_in(Path(data)):
        return array
    if formats := named_formats(data):
        return arrays_of(formats, None)[formats[0]]
    return stated_array(walk_takes(Path(data))[:_PROBED_HEADERS])


def _use(card: Card, recording: Recording) -> str | None:
    """Whether the model was `trained` or `validated` on it; the first, if both."""
    met = card.trained_on.get("recordings", {})
    return min((met[key] for key in recording.fingerprints if key in met), default=None)


def _for_model(card: Card, dataset: Dataset, data: PathLike) -> Dataset:
    """The dataset in the model's order of classes, if it has the model's classes and array."""
    card.check_array(arrays_of(card.formats, dataset.array).values(), data)
    if card.array and card.array.horizontal:
        dataset = replace(dataset, array=replace(dataset.array or card.array, horizontal=True))
    if not card.names_sources:
        return dataset
    known = {name_key(name) for name in card.classes}
    fits = all(name_key(name) in known for name in dataset.classes)
    labelled = any(recording.labels for recording in dataset.recordings)
    if labelled and not fits:
        wanted = f"the model's classes ({', '.join(card.classes)})"
        if card.configs[0]["model"].get("head") == "best_name":
            wanted = "AudioSet's names, or --classes with those of each class"
        raise SeldError(f"{data}: expected {wanted}, found {', '.join(dataset.classes)}")
    return replace(dataset, classes=card.classes, numbered=dataset.classes)
