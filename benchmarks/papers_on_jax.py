"""Checks papers' systems at full width on a GPU that has JAX but no TensorFlow.

    KERAS_BACKEND=jax python benchmarks/papers_on_jax.py DATA PRESET OUT.json [KEY=VALUE]...

It keeps the features on the GPU, and feeds random windows of them to the same stages as `train`
does. It trains and tests on fold 1, split as `papers.py` splits it. OUT.json gets the validation
scores of each stage and the test scores. No run is saved.
"""

import argparse
import itertools
import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import keras
import numpy as np
from jax import numpy as jnp
from papers import link_data

from seld_tf import audio, augment, metrics, stages
from seld_tf.config import Config, Mixup, load_config
from seld_tf.datasets import Dataset, open_dataset
from seld_tf.evaluation.results import compare
from seld_tf.events import Event
from seld_tf.features import FrontEnd, Standardize
from seld_tf.inference.card import thresholds
from seld_tf.inference.chunker import Frames, run_windows
from seld_tf.inference.decoder import decode
from seld_tf.inference.frames import join_frames
from seld_tf.models import Member, build_network
from seld_tf.models.system import readout, windowing

LONGEST_SECONDS, VALIDATIONS, TAKES_AT_ONCE = 64, 8, 10
CURVE_SCORES = ("f", "doa_deg", "same_class_doa_deg")
TEST, VALIDATION, TRAINING = [1], [2], [3, 4]


class Take(NamedTuple):
    name: str
    rows: np.ndarray  # (frames, bins, channels), with the parts side by side
    events: list[Event]


def read_takes(dataset: Dataset, config: Config) -> list[Take]:
    features = config.features
    front_end, standardize = FrontEnd(features), Standardize(features)
    extract = jax.jit(lambda samples: standardize.join(front_end(samples)))
    one_at_a_time = threading.Lock()  # on a CPU, several calls at once can wait for each other

    def read(recording: Any) -> Take:
        blocks = audio.Blocks(recording.audio, features.layout, check_format=False)
        samples = np.concatenate(list(blocks))
        missing = LONGEST_SECONDS * features.sample_rate - len(samples)  # one length compiles once
        with one_at_a_time, jax.enable_x64(True), jax.default_matmul_precision("highest"):
            rows = np.asarray(extract(np.pad(samples, [(0, missing), (0, 0)])[None]))[0]
        rows = rows[: len(samples) // features.hop].astype(np.float16)
        return Take(recording.name, rows, dataset.events(recording) or [])

    with ThreadPoolExecutor() as pool:
        return list(pool.map(read, dataset.recordings))


def parts_of(rows: Any, config: Config) -> dict[str, Any]:
    ends = np.cumsum([channels for _, channels in config.features.shapes.values()])
    return dict(zip(config.features.shapes, jnp.split(rows, ends[:-1], axis=-1), strict=True))


def doa_target(take: Take, classes: tuple[str, ...], hop_seconds: float) -> np.ndarray:
    """`(frames, 1, classes, 3)`, as `seld_tf.losses` describes it."""
    times = np.arange(len(take.rows)) * hop_seconds
    doa = np.zeros((len(times), 1, len(classes), 3), np.float32)
    for event in take.events:
        sounding = (event.onset <= times) & (times < event.offset)
        angles = np.radians([event.azimuth, event.elevation])
        doa[sounding, 0, classes.index(event.label)] = [1, *angles]
    return doa


def batches(member: Member, rows: Any, doa: Any, mixup: Mixup | None) -> Iterator[Any]:
    """From recordings laid end to end."""
    config, rng = member.config, np.random.default_rng(member.config.train.seed)
    size = config.train.batch_size * (2 if mixup else 1)

    @jax.jit
    def batch(rows: Any, doa: Any, starts: Any, draws: Any) -> Any:
        frames = starts[:, None] + np.arange(config.window_frames)
        inputs = member.standardize(parts_of(rows[frames], config))
        pair = inputs, {"logits": doa[frames][:, :, 0, :, 0], "doa": doa[frames]}
        return augment.mixup(pair, mixup, draws) if mixup else pair

    for step in itertools.count():
        starts = rng.integers(len(rows) - config.window_frames, size=size)
        draws = {"lambda": augment.draw(size, mixup, (0, step))["lambda"]} if mixup else {}
        yield batch(rows, doa, starts, draws)


class Scorer:
    def __init__(self, member: Member, dataset: Dataset) -> None:
        self._member, self._classes = member, dataset.classes
        self._judge = metrics.Judge(dataset.classes, metrics.choose_metric(dataset.edition))
        self._windowing = replace(windowing([member], len(dataset.classes)), hop=1)

        def run(values: Any, rows: Any) -> Any:
            with keras.StatelessScope(zip(member.network.variables, values, strict=True)):
                parts = parts_of(rows.swapaxes(0, 1), member.config)
                return readout([member], [member.run(parts)])

        self._run = jax.jit(run)

    def __call__(self, takes: list[Take]) -> dict[str, Any]:
        config, counts = self._member.config, {}
        hop = config.features.hop_seconds
        for first in range(0, len(takes), TAKES_AT_ONCE):
            group = takes[first : first + TAKES_AT_ONCE]
            frames = self._frames(group)
            for index, take in enumerate(group):
                own = {name: x[: len(take.rows), index] for name, x in frames.items()}
                seconds = len(take.rows) * hop
                decoder = decode([own], self._classes, hop, thresholds(config))
                decoder.finish(seconds)
                result = compare(self._judge, take.name, decoder.events, take.events, seconds)
                counts[take.name] = result.counts
        return metrics.summarise(counts)

    def _frames(self, takes: list[Take]) -> Frames:
        """`(frames, takes, ...)`. The shorter takes start over, to fill the longest's time."""
        values = [variable.value for variable in self._member.network.variables]

        def window(rows: np.ndarray) -> Frames:
            return {
                name: np.swapaxes(x, 0, 1)
                for name, x in jax.device_get(self._run(values, rows)).items()
            }

        shape = max(len(take.rows) for take in takes), *takes[0].rows.shape[1:]
        rows = np.stack([np.resize(take.rows, shape) for take in takes], axis=1)
        return join_frames(list(run_windows([rows], self._windowing, window)), len(self._classes))


class Curve(keras.callbacks.Callback):
    """Scores the validation recordings at even steps of a stage."""

    def __init__(self, progress: stages.Progress, score: Callable[[], dict[str, Any]]) -> None:
        super().__init__()
        self._progress, self._score = progress, score
        self.points: list[dict[str, Any]] = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress = self._progress
        if progress.share >= (len(self.points) + 1) / VALIDATIONS:
            self.model.jax_state_sync()
            scores = self._score()
            point = {"step": progress.step} | {key: scores[key] for key in CURVE_SCORES}
            self.points.append(point)
            print(progress.name, f"{progress.elapsed:.0f} s", point, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("preset")
    parser.add_argument("out", type=Path)
    parser.add_argument("settings", nargs="*")
    args = parser.parse_args()
    config = load_config(args.preset, args.settings)
    data = link_data(args.data, args.out.with_suffix(".data"))
    dataset = open_dataset(data, config.features.formats)
    test, validation, training = (
        read_takes(dataset.only(splits), config) for splits in (TEST, VALIDATION, TRAINING)
    )
    hop = config.features.hop_seconds
    rows = jnp.asarray(np.concatenate([take.rows for take in training]))
    doa = jnp.asarray(np.concatenate([doa_target(take, dataset.classes, hop) for take in training]))
    exact, standardize = rows[::37].astype("float32"), Standardize(config.features)
    moments = parts_of(jnp.stack([exact.mean(axis=0), (exact**2).mean(axis=0)]), config)
    standardize.set_statistics(jax.device_get(moments))
    network = build_network(config, len(dataset.classes), mixed_precision=True)
    member = Member(config, standardize, network)
    score = Scorer(member, dataset)
    report: dict[str, Any] = {"preset": args.preset, "settings": args.settings, "stages": {}}
    hop_frames = config.features.frames(config.train.hop_seconds)
    for progress in stages.plan(config, len(rows) / hop_frames / config.train.batch_size):
        curve = Curve(progress, lambda: score(validation))
        source = batches(member, rows, doa, progress.stage.mixup)
        stages.fit_stage(stages.compile_stage(network, progress.stage), progress, source, [curve])
        report["stages"][progress.name] = {"seconds": progress.elapsed, "validation": curve.points}
    report["test"] = score(test)
    args.out.write_text(json.dumps(report))
    print({key: report["test"][key] for key in CURVE_SCORES})


if __name__ == "__main__":
    main()
