"""Finds the models that LiteRT runs alone: the built-in ones, and `.tflite` files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.inference.card import Card
from seld_tf.inference.model import Model, Step
from seld_tf.inference.tflite import TfliteFile
from seld_tf.storage.paths import PathLike

LOCATOR = "locator"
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
    return model == LOCATOR or os.path.isfile(os.path.join(model, GRAPHS))  # noqa: PTH113, PTH118


def open_lite(model: PathLike, array: Array | None, overrides: Sequence[str] = ()) -> LiteModel:
    if not takes_any_array(model):
        return TfliteFile(model)
    if array is None:
        raise SeldError(f"{model}: expected an array, such as foa or a device's name; found none")
    from seld_tf.inference.locator import BUILT_IN, open_locator

    return open_locator(array, BUILT_IN if model == LOCATOR else Path(model), overrides)
