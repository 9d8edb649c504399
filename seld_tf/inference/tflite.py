"""Runs an exported `.tflite` file with LiteRT alone."""

import io
import json
import os
import threading
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf.console import muted
from seld_tf.errors import SeldError
from seld_tf.inference import damage
from seld_tf.inference.card import CARD_FILE, Card
from seld_tf.inference.model import Model, Step
from seld_tf.parallel import cores
from seld_tf.storage.paths import PathLike

TFLITE_FILE = "model.tflite"
WINDOW_SIGNATURE = "serving_default"
STREAM_SIGNATURE = "stream"
CHUNK_SIGNATURE = "chunks"
CHUNK_FRAMES = 48  # of features: so few that the work on them stays in the processor's cache
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    ValueError,
    EOFError,
    NotImplementedError,
)


def chunk_threads() -> int:
    """A chunk's operations are too small to share among many cores."""
    return min(2, cores())


def flatbuffer_of(content: bytes) -> bytes:
    """The model in a `.tflite` file, without the archive at its end."""
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    return content[: min(member.header_offset for member in members)]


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
        except ARCHIVE_ERRORS:
            raise SeldError(
                f"{path}: expected a whole .tflite file from `seld-tf export`, found no card in it"
            ) from None
        self.card, self.content = Card.from_json(tree, path), Path(path).read_bytes()
        self._name = f"TFLite ({len(self.content)} bytes)"
        self._has_chunks = "chunk_delay" in tree or "chunk_samples" in tree
        self._chunk_delay = tree.get("chunk_delay", self.card.windowing.delay)
        if "checksum" in tree:
            damage.check_sum(flatbuffer_of(self.content), tree["checksum"], path)
        else:
            damage.check_zeros(flatbuffer_of(self.content), path)

    def model(self) -> Model:
        if not self._has_chunks:
            return self.in_windows()
        graph = Graph(self.content, self.path, chunk_threads(), name=CHUNK_SIGNATURE)
        size, start = int(graph.shapes["waveform"][1]), partial(_start, graph)
        return Model.of_chunks(self.card, start, size, self._chunk_delay, self._name)

    def in_windows(self) -> Model:
        graph = Graph(self.content, self.path, min(4, cores()), name=WINDOW_SIGNATURE)
        return Model.of_windows(self.card, lambda waveform: graph(waveform=waveform), self._name)

    def live(self) -> Step:
        """A fresh stream, which maps the samples of one step after another to their outputs."""
        return _start(Graph(self.content, self.path, 1, name=STREAM_SIGNATURE))


def _start(graph: Graph) -> Step:
    stream = graph.stream()
    return lambda samples: stream(waveform=samples[None])


class Graph:
    """One signature of a TFLite model. Threads may share it.

    Args:
        constants: Inputs that are the same in every call.
        name: The signature's, if the model has several.
    """

    def __init__(
        self,
        content: bytes,
        path: PathLike,
        threads: int,
        constants: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._path, self._lock = path, threading.Lock()  # an interpreter has one set of buffers
        self._constants = {
            k: np.array(v, np.float32, ndmin=1) for k, v in (constants or {}).items()
        }
        with muted():
            try:
                interpreter = Interpreter(model_content=content, num_threads=threads)
                interpreter.allocate_tensors()
                self._runner = interpreter.get_signature_runner(name)
                self.shapes = {k: v["shape"] for k, v in self._runner.get_input_details().items()}
            except (ValueError, RuntimeError) as error:
                raise damage.damaged(path, error) from None

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        with self._lock:
            try:
                return self._runner(**inputs, **self._constants)
            except (ValueError, RuntimeError) as error:
                raise damage.damaged(self._path, error) from None

    def stream(self) -> Callable[..., dict[str, np.ndarray]]:
        """A function that calls a signature with a state, and keeps the state for its next call."""
        state = np.zeros(self.shapes["state"], np.float32)

        def step(**inputs: np.ndarray) -> dict[str, np.ndarray]:
            nonlocal state
            outputs = self(**inputs, state=state)
            state = outputs.pop("next_state")
            return outputs

        return step
