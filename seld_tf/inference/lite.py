"""Finds the models that LiteRT runs alone: the built-in ones, and `.tflite` files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from seld_tf import storage
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.inference.card import Card
from seld_tf.inference.model import Model, Step
from seld_tf.inference.tflite import TFLITE_FILE, TfliteFile
from seld_tf.storage.paths import PathLike

if TYPE_CHECKING:
    from seld_tf.inference.tagging.audioset import Classes

LOCATOR, AUDIOSET = "locator", "audioset"
GRAPHS = "graphs.tar.xz"  # in the folder of a locator that takes any array


class LiteModel(Protocol):
    @property
    def card(self) -> Card: ...

    @property
    def path(self) -> PathLike: ...

    def model(self) -> Model: ...

    def live(self) -> Step: ...


def takes_any_array(model: PathLike) -> bool:
    """Whether it is a built-in model, or a folder like the built-in locator's. A file or a folder
    that has a built-in model's name is reached as `./locator`."""
    return model in (LOCATOR, AUDIOSET) or os.path.isfile(os.path.join(model, GRAPHS))  # noqa: PTH113, PTH118


def is_taught_run(model: PathLike) -> bool:
    """Whether it is a folder that `teach` wrote. Its model is its `.tflite` file."""
    has_file = os.path.isfile(Path(model) / TFLITE_FILE)  # noqa: PTH113
    return has_file and "held_out" in storage.run_manifest(model)


def runs_without_tensorflow(model: PathLike) -> bool:
    is_file = "://" not in str(model) and not os.path.isdir(model)  # noqa: PTH112
    return is_file or takes_any_array(model) or is_taught_run(model)


def open_lite(
    model: PathLike,
    array: Array | None,
    overrides: Sequence[str] = (),
    classes: Classes | None = None,
) -> LiteModel:
    check_classes(model, classes)
    if not takes_any_array(model):
        return _open_file(model, overrides)
    if array is None:
        raise SeldError(f"{model}: expected an array, such as foa or a device's name; found none")
    if model == AUDIOSET:
        from seld_tf.inference.tagging.tagger import open_audioset

        return open_audioset(array, classes, overrides)
    from seld_tf.inference.locator import BUILT_IN, open_locator

    return open_locator(array, BUILT_IN if model == LOCATOR else Path(model), overrides)


def check_classes(model: object, classes: Classes | None) -> None:
    if classes is not None and model != AUDIOSET:
        raise SeldError(f"--classes: expected --model {AUDIOSET}, found {model}")


def refuse_overrides(model: PathLike, overrides: Sequence[str]) -> None:
    if overrides:
        raise SeldError(
            f"{model}: expected a run, since an export's settings are fixed; give --set to `export`"
        )


def _open_file(model: PathLike, overrides: Sequence[str]) -> LiteModel:
    if is_taught_run(model):
        model = Path(model) / TFLITE_FILE
    else:
        refuse_overrides(model, overrides)
    file = TfliteFile(model)
    if file.card.kind != "tagger":
        return file
    from seld_tf.inference.tagging.file import read_tagger

    return read_tagger(file, overrides)
