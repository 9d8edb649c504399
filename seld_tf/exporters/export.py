"""Exports a run, and publishes the result only once it has been reloaded and checked."""

import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from seld_tf import storage
from seld_tf.console import muted
from seld_tf.errors import SeldError
from seld_tf.exporters import saved_model, tflite
from seld_tf.geometry import separation, to_vectors
from seld_tf.inference import Card, Model, Stream
from seld_tf.inference.chunker import Frames
from seld_tf.inference.model import join_frames
from seld_tf.inference.tflite import open_tflite, read_card
from seld_tf.records import storage_errors
from seld_tf.storage import paths
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike
from seld_tf.training.runs import Run

TFLITE_FILE = "model.tflite"
# The most that activity and direction (in degrees) may differ from Keras.
_FLOAT_LIMITS = (1e-3, 0.5)
_QUANTIZED_LIMITS = (0.5, 30.0)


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


def export(run: Run, out: PathLike, quantize: bool = False) -> list[Exported]:
    """Adds a version under `out/saved_model/`, and makes its TFLite file `out/model.tflite`. Each
    version keeps a copy of its own in `assets.extra/`."""
    for member in run.members:
        _avoid_cudnn(member.network)
    probe = _probe(run.card)
    expected = run.model().frames(probe, run.card.sample_rate, check_format=False)
    folder = paths.local(out)
    with (
        storage_errors(out),
        claim(folder, "export", {}) as output,
        tempfile.TemporaryDirectory(dir=folder / storage.UNFINISHED) as scratch,
    ):
        served, lite = Path(scratch) / "served", Path(scratch) / TFLITE_FILE
        with muted():
            saved_model.write(run, served)
            tflite.write(run, lite, quantize, Path(scratch) / "static")
        limits = _QUANTIZED_LIMITS if quantize else _FLOAT_LIMITS
        checks = [
            _check(saved_model.open_saved_model(served), served, probe, expected, _FLOAT_LIMITS),
            _check(open_tflite(lite), lite, probe, expected, limits),
        ]
        if run.card.streams:
            _compare("the stream", run.card, _streamed(lite, probe), expected, limits)
        shutil.copyfile(lite, served / saved_model.EXTRA / TFLITE_FILE)
        home = folder / saved_model.VERSIONS
        number = max((int(path.name) for path in saved_model.versions(home)), default=0) + 1
        home.mkdir(exist_ok=True)
        made = [served.rename(home / str(number)), lite.replace(folder / TFLITE_FILE)]
        output.finish({"version": number, "quantized": quantize, "card": run.card.to_json()})
    return [Exported(path, *check) for path, check in zip(made, checks, strict=True)]


def _avoid_cudnn(layer: Any) -> None:
    """On a GPU host, a GRU would otherwise be saved as an op that only a GPU runs."""
    if isinstance(layer, keras.layers.Bidirectional):
        layer.forward_layer.use_cudnn = layer.backward_layer.use_cudnn = False
    for child in getattr(layer, "layers", ()):
        _avoid_cudnn(child)


def _probe(card: Card) -> np.ndarray:
    """One window of noise, with a burst from another direction in each second."""
    rng = np.random.default_rng(0)
    samples = (card.windowing.frames - card.windowing.delay) * card.windowing.hop
    second, phase = np.divmod(np.arange(samples), card.sample_rate)
    tone = np.sin(phase * rng.uniform(0.05, 0.5, second[-1] + 1)[second])
    burst = (tone + rng.normal(size=samples)) * (phase < 0.6 * card.sample_rate)
    gains = rng.uniform(-1, 1, (second[-1] + 1, card.channels))[second]
    noise = rng.normal(size=(samples, card.channels))
    return (3e-3 * burst[:, None] * gains + 3e-4 * noise).astype(np.float32)


def _streamed(path: Path, probe: np.ndarray) -> Frames:
    stream = Stream(path, read_card(path).sample_rate, check_format=False)
    stream.push(probe)
    first = stream.frames
    stream.close()
    return join_frames([first, stream.frames], len(stream.card.classes))


def _check(
    model: Model, path: Path, probe: np.ndarray, expected: Frames, limits: tuple[float, float]
) -> tuple[int, float, float, float]:
    rate = model.card.sample_rate
    differences = _compare(
        model.runtime_name, model.card, model.frames(probe, rate, False), expected, limits
    )
    start = time.perf_counter()
    model.frames(probe, rate, check_format=False)
    windowing = model.card.windowing
    seconds = (windowing.frames - windowing.before - windowing.after) * model.card.hop_seconds
    size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    return size, seconds / (time.perf_counter() - start), *differences


def _compare(
    name: str, card: Card, found: Frames, expected: Frames, limits: tuple[float, float]
) -> tuple[float, float]:
    activity = np.abs(found["activity"] - expected["activity"])
    vectors = [
        to_vectors(f["azimuth"].astype(float), f["elevation"].astype(float))
        for f in (found, expected)
    ]
    angles = separation(*vectors)
    # Raw phase jumps by 2π at its seam, and a silent class's direction is ill-defined.
    phase = any("spectrum" in config["features"]["parts"] for config in card.configs)
    worst = (
        np.percentile(activity, 90 if phase else 100),
        np.percentile(angles, 90 if phase else 99),
    )
    if not (worst[0] <= limits[0] and worst[1] <= limits[1]):
        raise SeldError(
            f"{name}: expected results within {limits[0]} and {limits[1]}° of Keras, found "
            f"{worst[0]:.2g} and {worst[1]:.2g}°; nothing was exported"
        )
    return float(activity.max()), float(angles.mean())
