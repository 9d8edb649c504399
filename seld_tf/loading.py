"""Opens any model, importing only the runtime that it needs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from seld_tf import storage
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.inference import Model
from seld_tf.inference.lite import (
    check_classes,
    is_taught_run,
    open_lite,
    refuse_overrides,
    takes_any_array,
)
from seld_tf.inference.model import find_array
from seld_tf.storage.paths import PathLike, local, place

if TYPE_CHECKING:
    from seld_tf.inference.tagging.audioset import Classes


def load(
    model: PathLike,
    overrides: Sequence[str] = (),
    array: PathLike | Array | None = None,
    threshold: float | None = None,
    report_other: bool = False,
    classes: Classes | None = None,
) -> Model:
    """Opens the built-in `locator` or `audioset`, a run folder, a `.tflite` file or a SavedModel.
    A folder of SavedModel versions, or the export folder above it, gives the newest version.

    Args:
        overrides: For a run, changes to its decoding, such as `decode.threshold=0.4`.
        array: The device, by its name or its file. Only a built-in model needs it; for another, it
            says that the audio is stored otherwise, as `a_format` does for a model of FOA.
        threshold: For an event, from 0 to 1, in place of the model's own.
        report_other: Whether a sound of no class is an event too, of the class `other`.
        classes: For `audioset`: the classes to keep, each with its AudioSet names; or their file.
    """
    device = find_array(array)
    if not isinstance(model, str | os.PathLike):
        raise SeldError(f"expected a model's name or path, found {model!r:.40}")
    if takes_any_array(model):
        opened = open_lite(model, device, overrides, classes).model()
    else:
        check_classes(model, classes)
        opened = _open(model, overrides, device).for_array(device)
    return opened.with_threshold(threshold).with_others(report_other)


def _open(model: PathLike, overrides: Sequence[str], array: Array | None) -> Model:
    path = place(model)
    if not path.exists():
        raise SeldError(
            f"{path}: expected locator, audioset, a run, a SavedModel or a .tflite file; found "
            "nothing"
        )
    if not path.is_dir() or is_taught_run(model):
        return open_lite(local(path), None, overrides).model()
    from seld_tf.exporters import saved_model
    from seld_tf.training import runs

    # A SavedModel is a program and a run is not, so what calls itself a run is opened as one.
    if (
        not isinstance(path, Path)
        or storage.run_manifest(path)
        or not (version := saved_model.find(path))
    ):
        return runs.load(path, overrides, array).model()
    refuse_overrides(path, overrides)
    return saved_model.open_saved_model(version)
