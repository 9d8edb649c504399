"""Runs an exported `.tflite` file with LiteRT alone."""

import json
import os
import threading
import zipfile
from pathlib import Path
from typing import Any

from seld_tf.console import muted
from seld_tf.errors import SeldError
from seld_tf.inference.card import CARD_FILE, Card
from seld_tf.inference.model import Model
from seld_tf.parallel import cores
from seld_tf.storage.paths import PathLike

WINDOW_SIGNATURE = "serving_default"
STREAM_SIGNATURE = "stream"


def read_card(path: PathLike) -> Card:
    """The card is in a zip archive at the end of the file, where TFLite keeps associated files."""
    if not (isinstance(path, str | os.PathLike) and Path(path).is_file()):
        raise SeldError(f"{path}: expected a .tflite file, such as an export's model.tflite")
    try:
        with zipfile.ZipFile(path) as archive:
            return Card.from_json(json.loads(archive.read(CARD_FILE)), path)
    except (zipfile.BadZipFile, KeyError):
        raise SeldError(
            f"{path}: expected a whole .tflite file from `seld-tf export`, found no card in it"
        ) from None


def open_signature(path: PathLike, name: str, threads: int) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    with muted():
        try:
            interpreter = Interpreter(model_content=Path(path).read_bytes(), num_threads=threads)
            interpreter.allocate_tensors()
            return interpreter.get_signature_runner(name)
        except ValueError as error:
            raise SeldError(f"{path}: expected a TFLite model, found damage ({error})") from None


def open_tflite(path: PathLike, threads: int | None = None) -> Model:
    card = read_card(path)
    runner = open_signature(path, WINDOW_SIGNATURE, threads or min(4, cores()))
    lock = threading.Lock()  # an interpreter has one set of buffers

    def run(waveform: Any) -> Any:
        with lock:
            return runner(waveform=waveform)

    return Model(card, run, f"TFLite ({Path(path).stat().st_size} bytes)")
