"""Runs an exported `.tflite` file with LiteRT alone."""

import json
import os
import threading
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf.console import muted
from seld_tf.errors import SeldError
from seld_tf.inference import damage
from seld_tf.inference.card import CARD_FILE, Card
from seld_tf.inference.model import Model
from seld_tf.parallel import cores
from seld_tf.storage.paths import PathLike

WINDOW_SIGNATURE = "serving_default"
STREAM_SIGNATURE = "stream"


class TfliteFile:
    """A `.tflite` export that has been found whole. Its card is in a zip archive at the end of the
    file, where TFLite keeps associated files, and has the checksum of all that comes before."""

    def __init__(self, path: PathLike) -> None:
        if not (isinstance(path, str | os.PathLike) and Path(path).is_file()):
            raise SeldError(f"{path}: expected a .tflite file, such as an export's model.tflite")
        self.path = path
        try:
            with zipfile.ZipFile(path) as archive:
                tree = json.loads(archive.read(CARD_FILE))
                size = min(member.header_offset for member in archive.infolist())
        except (
            zipfile.BadZipFile,
            zlib.error,
            KeyError,
            ValueError,
            EOFError,
            NotImplementedError,
        ):
            raise SeldError(
                f"{path}: expected a whole .tflite file from `seld-tf export`, found no card in it"
            ) from None
        self.card, self._content = Card.from_json(tree, path), Path(path).read_bytes()
        if "checksum" in tree:
            damage.check_sum(self._content[:size], tree["checksum"], path)
        else:
            damage.check_zeros(self._content[:size], path)

    def signature(self, name: str, threads: int) -> "Signature":
        from ai_edge_litert.interpreter import Interpreter

        with muted():
            try:
                interpreter = Interpreter(model_content=self._content, num_threads=threads)
                interpreter.allocate_tensors()
                return Signature(interpreter.get_signature_runner(name), self.path)
            except (ValueError, RuntimeError) as error:
                raise damage.damaged(self.path, error) from None


class Signature:
    """Calls one signature of a file. Threads may share it."""

    def __init__(self, runner: Any, path: PathLike) -> None:
        self._runner, self._path = runner, path
        self._lock = threading.Lock()  # an interpreter has one set of buffers

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._runner.get_input_details()[name]["shape"])

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        with self._lock:
            try:
                return self._runner(**inputs)
            except (ValueError, RuntimeError) as error:
                raise damage.damaged(self._path, error) from None


def open_tflite(path: PathLike, threads: int | None = None) -> Model:
    file = TfliteFile(path)
    run = file.signature(WINDOW_SIGNATURE, threads or min(4, cores()))
    name = f"TFLite ({Path(path).stat().st_size} bytes)"
    return Model(file.card, lambda waveform: run(waveform=waveform), name)
