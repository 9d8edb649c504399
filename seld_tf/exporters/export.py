"""Exports a run, and publishes the result only once it has been reloaded and checked."""

import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from seld_tf import storage
from seld_tf.console import muted
from seld_tf.exporters import agreement, saved_model, tflite
from seld_tf.exporters.tagger import TaggerSystem
from seld_tf.geometry import Array
from seld_tf.inference import Card, Model, Stream
from seld_tf.inference.chunker import Frames
from seld_tf.inference.frames import completed, join_frames
from seld_tf.inference.lite import open_lite
from seld_tf.inference.tagging.file import to_bytes
from seld_tf.inference.tagging.tagger import Tagger
from seld_tf.inference.tflite import TFLITE_FILE, TfliteFile
from seld_tf.models import System
from seld_tf.records import storage_errors
from seld_tf.storage import paths
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike
from seld_tf.training.runs import Run

_PROBE_SECONDS, _QUANTIZED_PROBE_SECONDS = 6, 30

_Check = tuple[int, float, float, float]  # the fields of `Exported` after its path


@dataclass(frozen=True)
class Exported:
    """One exported file or folder, and how it did on a probe signal.

    Attributes:
        speed: Times real time, from samples at the model's rate to frames.
        activity_difference: The largest difference from Keras.
        direction_difference: The mean angle to Keras's directions, in degrees.
    """

    path: Path
    size: int
    speed: float
    activity_difference: float
    direction_difference: float


def export(
    run: Run, out: PathLike, quantize: bool = False, sound: np.ndarray | None = None
) -> list[Exported]:
    """Adds a version under `out/saved_model/`, and makes its TFLite file `out/model.tflite`. Each
    version keeps a copy of its own in `assets.extra/`.

    Args:
        sound: Audio as the model takes it, to check the exports on beside generated sounds.
    """
    for member in run.members:
        _avoid_cudnn(member.network)
    card = run.card
    probe = agreement.probe(card, _QUANTIZED_PROBE_SECONDS if quantize else _PROBE_SECONDS)
    if sound is not None:
        probe = np.concatenate([sound, probe])
    in_chunks = run.chunk_delay is not None
    expected = in_windows = _frames(run.model(), probe)
    if in_chunks and not card.streams:
        in_windows = _frames(run.in_windows(), probe)

    def make(served: Path, lite: Path) -> list[_Check]:
        with muted():
            saved_model.write(card, System(run.members), served)
            tflite.write(run, lite, quantize)
        exact = agreement.require_same_frames
        require = agreement.require_same_events if quantize else exact
        file = TfliteFile(lite)
        checks = [
            _check(saved_model.open_saved_model(served), served, probe, in_windows, exact),
            _check(file.model(), lite, probe, expected, require, in_chunks),
        ]
        if in_chunks:
            require("TFLite's windows", card, _frames(file.in_windows(), probe), in_windows)
        if card.streams:
            require("the stream", card, _streamed(lite, card, probe), _live_frames(run, probe))
        return checks

    return _publish(card, out, quantize, make)


def export_tagger(tagger: Tagger, out: PathLike) -> list[Exported]:
    """The same for a tagger. Its exports are compared with what LiteRT gives."""
    probe = agreement.probe(tagger.card, _PROBE_SECONDS)
    expected, require = _frames(tagger.model(), probe), agreement.require_same_names

    def make(served: Path, lite: Path) -> list[_Check]:
        with muted():
            saved_model.write(tagger.card, TaggerSystem(tagger), served)
        lite.write_bytes(to_bytes(tagger))
        return [
            _check(saved_model.open_saved_model(served), served, probe, expected, require),
            _check(open_lite(lite, None).model(), lite, probe, expected, require, in_chunks=True),
        ]

    return _publish(tagger.card, out, True, make)


def _publish(
    card: Card, out: PathLike, quantized: bool, make: Callable[[Path, Path], list[_Check]]
) -> list[Exported]:
    """`make` writes and checks the SavedModel and the TFLite file."""
    folder = paths.local(out)
    with (
        storage_errors(out),
        claim(folder, "export", {}) as output,
        tempfile.TemporaryDirectory(dir=folder / storage.UNFINISHED) as scratch,
    ):
        served, lite = Path(scratch) / "served", Path(scratch) / TFLITE_FILE
        checks = make(served, lite)
        shutil.copyfile(lite, served / saved_model.EXTRA / TFLITE_FILE)
        home = folder / saved_model.VERSIONS
        number = max((int(path.name) for path in saved_model.versions(home)), default=0) + 1
        home.mkdir(exist_ok=True)
        made = [served.rename(home / str(number)), lite.replace(folder / TFLITE_FILE)]
        output.finish({"version": number, "quantized": quantized, "card": card.to_json()})
    return [Exported(path, *check) for path, check in zip(made, checks, strict=True)]


def _avoid_cudnn(layer: Any) -> None:
    """On a GPU host, a GRU would otherwise be saved as an op that only a GPU runs."""
    if isinstance(layer, keras.layers.Bidirectional):
        layer.forward_layer.use_cudnn = layer.backward_layer.use_cudnn = False
    for child in getattr(layer, "layers", ()):
        _avoid_cudnn(child)


def _as_given(card: Card) -> Array | None:
    """The model's array, for audio that has its channels picked and in order already."""
    return card.array and card.array.as_read()


def _frames(model: Model, probe: np.ndarray) -> Frames:
    return model.for_array(_as_given(model.card)).frames(probe, model.card.sample_rate, False)


def _streamed(path: Path, card: Card, probe: np.ndarray) -> Frames:
    stream = Stream(path, card.sample_rate, check_format=False, array=_as_given(card))
    stream.push(probe)
    first = stream.frames
    stream.close()
    return join_frames([first, stream.frames], len(card.classes))


def _live_frames(run: Run, probe: np.ndarray) -> Frames:
    """What Keras gives without hindsight, for all the audio in one step."""
    card, windowing = run.card, run.card.windowing
    frames = -(-len(probe) // windowing.hop)
    steps = -(-(frames + card.stream_delay) // windowing.stride)
    samples = np.pad(probe, [(0, steps * windowing.stride * windowing.hop - len(probe)), (0, 0)])
    found = completed(run.stream(steps, live=True)()(samples))
    return {name: values[card.stream_delay :][:frames] for name, values in found.items()}


def _check(
    model: Model,
    path: Path,
    probe: np.ndarray,
    expected: Frames,
    require: Callable[[str, Card, Frames, Frames], None],
    in_chunks: bool = False,
) -> _Check:
    found = _frames(model, probe)
    require(model.runtime_name, model.card, found, expected)
    windowing, start = model.card.windowing, time.perf_counter()
    if in_chunks:
        _frames(model, probe)
        seconds = len(probe) / model.card.sample_rate
    else:
        _frames(model, probe[: (windowing.frames - windowing.delay) * windowing.hop])
        seconds = (windowing.frames - windowing.before - windowing.after) * model.card.hop_seconds
    size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    speed = seconds / (time.perf_counter() - start)
    return size, speed, *agreement.differences(model.card, found, expected)
