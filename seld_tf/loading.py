"""Opens any model, importing only the runtime that it needs."""

import os
from collections.abc import Sequence
from pathlib import Path

from seld_tf import storage
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.inference import Model
from seld_tf.inference.lite import open_lite, takes_any_array
from seld_tf.inference.model import find_array
from seld_tf.inference.tflite import open_tflite
from seld_tf.storage import Json
from seld_tf.storage.paths import PathLike, local, place


def load(
    model: PathLike,
    overrides: Sequence[str] = (),
    array: PathLike | Array | None = None,
    threshold: float | None = None,
    report_other: bool = False,
) -> Model:
    """Opens the built-in `locator`, a run folder, a `.tflite` file or a SavedModel. A folder of
    SavedModel versions, or the export folder above it, gives the newest version.

    Args:
        overrides: For a run, changes to its decoding, such as `decode.threshold=0.4`.
        array: The device, by its name or its file. Only a locator needs it; for another model, it
            says that the audio is stored otherwise, as `a_format` does for a model of FOA.
        threshold: For an event, from 0 to 1, in place of the model's own.
        report_other: Whether a sound of no class is an event too, of the class `other`.
    """
    device = find_array(array)
    if not isinstance(model, str | os.PathLike):
        raise SeldError(f"expected a model's name or path, found {model!r:.40}")
    if takes_any_array(model):
        opened = open_lite(model, device, overrides).model()
    else:
        opened = _open(model, overrides, device).for_array(device)
    return opened.with_threshold(threshold).with_others(report_other)


def _open(model: PathLike, overrides: Sequence[str], array: Array | None) -> Model:
    path = place(model)
    if not path.exists():
        raise SeldError(f"{path}: expected a run, a SavedModel or a .tflite file; found nothing")
    version = None
    if path.is_dir():
        from seld_tf.exporters import saved_model
        from seld_tf.training import runs

        # A SavedModel is a program and a run is not, so what calls itself a run is opened as one.
        if (
            not isinstance(path, Path)
            or run_manifest(path)
            or not (version := saved_model.find(path))
        ):
            return runs.load(path, overrides, array).model()
    if overrides:
        raise SeldError(
            f"{path}: expected a run, since an export's settings are fixed; give --set to `export`"
        )
    return saved_model.open_saved_model(version) if version else open_tflite(local(path))


def run_manifest(model: PathLike) -> Json:
    """A run's manifest, which has its training history. Any other model gives an empty one."""
    path = place(model) / storage.MANIFEST
    manifest = storage.read_json(path) if path.is_file() else {}
    return manifest if manifest.get("kind") == "run" else {}
