"""Opens any model, importing only the runtime that it needs."""

from pathlib import Path

from seld_tf.errors import SeldError
from seld_tf.inference import Model
from seld_tf.inference.tflite import open_tflite
from seld_tf.storage import PathLike


def load(model: PathLike) -> Model:
    """Opens a run folder, a `.tflite` file or a SavedModel. A folder of SavedModel versions, or the
    export folder above it, gives the newest version."""
    path = Path(model)
    if path.is_file():
        return open_tflite(path)
    if not path.is_dir():
        raise SeldError(f"{path}: expected a run, a SavedModel or a .tflite file; found nothing")
    try:
        from seld_tf.exporters import saved_model
        from seld_tf.training import runs
    except ModuleNotFoundError as error:
        raise SeldError(
            f"{path}: this model needs {error.name}, which is not installed; use its .tflite export"
        ) from None
    version = saved_model.find(path)
    return saved_model.open_saved_model(version) if version else runs.load(path).model()
