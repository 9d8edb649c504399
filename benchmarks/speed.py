"""Times every step, beside its baseline where it has one. Run it on an idle machine.

    python benchmarks/speed.py DATA SCRATCH [--only STEP]... [MODEL]...

DATA has both formats in TAU 2019's layout. SCRATCH is a new folder with room for its records. Each
MODEL, for the `predict` step, is a run, SavedModel or .tflite file that takes one format.
"""

import argparse
import itertools
import os
import statistics
import time
from functools import cache
from pathlib import Path

import inference
import soundfile
from measure import command, median_seconds, show

import seld_tf
from seld_tf.config import load_config
from seld_tf.datasets import open_dataset
from seld_tf.events import Event, format_events

SHORT = ["--set=stages.joint.steps=100"]


class Bench:
    def __init__(self, data: Path, scratch: Path, models: list[str]) -> None:
        self.data, self.scratch, self.models = data, scratch, models
        self.recordings = open_dataset(data, ["foa", "mic"]).recordings
        self.share, self.built = cache(self._share), cache(self._built)

    def _share(self, every: int) -> tuple[Path, float]:
        """Links to every so-manyth recording, and their seconds."""
        root, chosen = self.scratch / f"every{every}", self.recordings[::every]
        for recording in chosen:
            for kind, path in {**recording.audio, "metadata": recording.labels}.items():
                (root / f"{kind}_dev").mkdir(parents=True, exist_ok=True)
                (root / f"{kind}_dev" / path.name).symlink_to(path.resolve())
        return root, sum(soundfile.info(r.audio["foa"]).duration for r in chosen)

    def _built(self, config: str, every: int) -> Path:
        (data, seconds), out = self.share(every), self.scratch / f"{config}{every}"
        kinds = load_config(config).features.formats
        for recording in self.recordings[::every]:  # into the page cache, to time the work alone
            for kind in kinds:
                recording.audio[kind].read_bytes()
        wall, peak = command("build", "--config", config, "--data", data, "--out", out)
        figure = f"{wall:.1f} s, {seconds / wall:.0f}×, {peak:.0f} MB"
        show(f"build {config}, {seconds / 60:.0f} minutes", figure)
        return out

    def start(self) -> None:
        for what, status in (("--help", 0), ("train", 2)):
            wall = statistics.median(command(what, status=status)[0] for _ in range(5))
            show(f"seld-tf {what}", f"{wall:.2f} s")

    def simulate(self) -> None:
        for format_, scenes in itertools.product(("foa", "mic"), (2, 15)):
            out = self.scratch / f"simulated_{format_}{scenes}"
            wall, peak = command("simulate", "--out", out, "--format", format_, "--scenes", scenes)
            figure = f"{240 * scenes / wall:.0f}×, {peak:.0f} MB"
            show(f"simulate {format_}, {4 * scenes} minutes", figure)

    def check(self) -> None:
        data, seconds = self.share(10)
        wall, peak = command("check", "--data", data, "--format=foa")
        show(f"check, {seconds / 60:.0f} minutes", f"{seconds / wall:.0f}×, {peak:.0f} MB")

    def build(self) -> None:
        from baseline import logmel_gcc

        path = self.recordings[0].audio["mic"]
        speed = soundfile.info(path).duration / median_seconds(lambda: logmel_gcc(path), 3)
        show("baseline: log-mel and GCC in librosa, one process", f"{speed:.0f}×")
        for config, every in (("two_stage", 3), ("compact_foa", 1), ("compact_mic", 3)):
            self.built(config, every)

    def pipeline(self) -> None:
        for name, overrides in (
            ("two_stage", []),
            ("two_stage_mixup", ["augment.rotate=true"]),
            ("compact_foa", []),
        ):
            config, _, batches = self._batches(name, overrides)
            wall = median_seconds(lambda own=batches: [next(own) for _ in range(20)], 3)
            figure = f"{20 * config.train.batch_size / wall:.0f} windows/s"
            show(f"pipeline {name} {' '.join(overrides)}", figure)

    def _batches(self, name: str, overrides: list[str]) -> tuple:
        from seld_tf.pipeline import Pipeline
        from seld_tf.records import Records

        config = load_config(name, overrides)
        folder = self.built(*(("compact_foa", 1) if "compact" in name else ("two_stage", 3)))
        pipeline = Pipeline(Records(folder, config.features), config, [2, 3, 4])
        batches = pipeline.batches(next(iter(config.stages)))
        return config, batches, iter(batches)

    def train(self) -> None:
        """The whole loop, beside the share of it in which the next batch is not yet there."""
        from seld_tf import stages
        from seld_tf.models import build_network

        for name, steps, overrides in (
            ("compact_foa", 100, []),
            ("two_stage", 10, ["train.batch_size=8"]),
            ("two_stage_mixup", 30, ["train.batch_size=8", "model.width=0.125"]),
        ):
            config, batches, iterator = self._batches(
                name, [*overrides, f"stages.*.steps={steps + 1}"]
            )
            progress = stages.plan(config, 1)[0]
            model = stages.compile_stage(build_network(config, 11), progress.stage)
            stages.fit_stage(model, progress, batches)
            waited, batch, began = 0.0, next(iterator), time.perf_counter()
            for _ in range(steps // 2):
                float(model.train_function([batch])["loss"])
                start = time.perf_counter()
                batch = next(iterator)
                waited += time.perf_counter() - start
            beside = f"{waited / (time.perf_counter() - began):.1%} waiting for input"
            show(
                f"train {name} {' '.join(overrides)}",
                f"{progress.elapsed / steps:.3f} s a step",
                beside,
            )

    def memory(self) -> None:
        for every in (10, 1):
            run, scores = self.scratch / f"run{every}", self.scratch / f"scores{every}"
            records, data = self.built("compact_foa", every), self.share(every)[0]
            peak = command("train", "--records", records, "--out", run, *SHORT)[1]
            show(f"train compact_foa on 1/{every} of the data", f"{peak:.0f} MB")
            wall, peak = command("evaluate", "--model", run, "--data", data, "--out", scores)
            show(f"evaluate on 1/{every} of the data", f"{wall:.1f} s, {peak:.0f} MB")
        folders = ["--labels", data / "metadata_dev", "--outputs", scores / "outputs"]
        show("score those outputs", f"{command('score', *folders)[0]:.1f} s")
        wall, peak = command("export", "--model", run, "--out", self.scratch / "export")
        show("export", f"{wall:.1f} s, {peak:.0f} MB")
        (hour := self.scratch / "hour").mkdir()
        inference.repeat(self.recordings[0].audio["foa"], hour / "a.wav", 60)
        (hour / "a.csv").write_text(format_events([Event("a", 0, 1, 0, 0)]))
        wall, peak = command("build", "--data", hour, "--out", self.scratch / "hour_records")
        show("build one recording of an hour", f"{wall:.1f} s, {peak:.0f} MB")

    def predict(self) -> None:
        for model in self.models:
            (format_,) = seld_tf.load(model).card.formats
            wav = self.recordings[0].audio[format_]
            inference.time_in_turn([model], wav)
            inference.time_commands(model, wav, self.scratch)


def main() -> None:
    steps = ["start", "simulate", "check", "build", "memory", "predict", "pipeline", "train"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--only", action="append", choices=steps)
    args = parser.parse_intermixed_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    args.scratch.mkdir(parents=True)
    bench = Bench(args.data, args.scratch, args.models)
    for step in args.only or steps:
        getattr(bench, step)()


if __name__ == "__main__":
    main()
