"""Trains a config on records into a run folder, carrying on where an earlier attempt stopped."""

import math
import shutil
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

import keras
import tensorflow as tf

from seld_tf import stages, storage
from seld_tf.config import Config, Crnn
from seld_tf.console import note
from seld_tf.datasets import get_fold
from seld_tf.errors import SeldError
from seld_tf.models import Member, build_network
from seld_tf.pipeline import Pipeline
from seld_tf.records import Records
from seld_tf.stages import Progress
from seld_tf.storage import Json, PathLike
from seld_tf.training import cards, checkpoint, runs
from seld_tf.training.monitor import Monitor, StageLog
from seld_tf.training.replay import Replay

_SAVING_SECONDS = 4  # to save the run and exit
_CHECKPOINT = "checkpoint.npz"
_TENSORBOARD = "tensorboard"


def train(
    config: Config,
    records: PathLike,
    out: PathLike,
    fold: int = 1,
    minutes: float | None = None,
    stage_cache: PathLike | None = None,
    started: float | None = None,
) -> Path:
    """Runs every stage and writes the run, unless `out` holds it already.

    Args:
        fold: Which official fold gives the training splits; 0 trains for the evaluation set.
        minutes: Wall time for the whole schedule, shared among the stages as their steps are.
        stage_cache: A folder through which runs share the stages that they have in common.
        started: The `time.monotonic()` from which the minutes count; by default, now.
    """
    started = time.monotonic() if started is None else started
    if minutes is not None and not 0 < minutes < math.inf:
        raise SeldError(f"expected minutes above 0, found {minutes}")
    source = Records(records, config.features)
    splits = get_fold(fold)
    fingerprints = source.fingerprints([*splits.train, splits.validation])
    job = {
        "config": config.model_dump(mode="json"),
        "stage order": list(config.stages),
        "fold": fold,
        "minutes": minutes,
        "records": fingerprints,
    }
    with storage.claim(out, runs.KIND, job) as output:
        if output.finished:
            note(f"{out} is already trained.")
            return output.folder
        cache = Path(stage_cache) if stage_cache and minutes is None else None
        trainer = _Trainer(config, source, fold, output, cache, started)
        try:
            trainer.run(minutes and 60 * minutes - _SAVING_SECONDS)
        except tf.errors.DataLossError as error:
            reason = error.message[error.message.find("corrupted") :].splitlines()[0]
            raise SeldError(f"{records}: expected whole records, found a {reason}") from None
        finally:
            if not output.finished and not (output.scratch / _CHECKPOINT).is_file():
                shutil.rmtree(output.folder / _TENSORBOARD, ignore_errors=True)
    return output.folder


class _Trainer:
    def __init__(
        self,
        config: Config,
        source: Records,
        fold: int,
        output: storage.Output,
        cache: Path | None,
        started: float,
    ) -> None:
        self._config, self._source, self._output, self._cache = config, source, output, cache
        splits = get_fold(fold).training_splits(config.train.validation)
        self._data = source.fingerprints([*splits, get_fold(fold).validation])
        self._trained_on = {
            "dataset": source.dataset,
            "terms": source.terms,
            "fold": fold,
            "splits": splits,
            "labels": {
                prints["labels"]: "trained" if int(split) in splits else "validated"
                for split, prints in self._data.items()
            },
        }
        self._pipeline = Pipeline(source, config, splits)
        self._network = build_network(config, len(source.classes))
        stages.check_blocks(self._network, config)
        self._member = Member(config, self._pipeline.standardize, self._network)
        self._validator = None
        if config.train.validation == "held_out":
            held_out = source.shards([get_fold(fold).validation])
            self._validator = partial(Replay([self._member], source).scores, held_out)
        # A fixed order: freezing a block changes the order in which Keras lists variables.
        self._variables = list(self._network.variables)
        self._checkpoint = output.scratch / _CHECKPOINT
        self._started = started
        self._finished: dict[str, Json] = {}

    def run(self, seconds: float | None) -> None:
        plan = stages.plan(self._config, self._pipeline.steps_per_epoch)
        state: Json = {}
        arrays: checkpoint.Arrays = {}
        if self._checkpoint.is_file():
            state, arrays = checkpoint.load(self._checkpoint)
            self._finished = state["finished"]
            self._started -= state["spent"]
            checkpoint.assign(self._variables, arrays["network"])
            note(f"Carrying on after {state['spent']:.0f} s of training.")
        for index in range(len(self._finished), len(plan)):
            progress = plan[index]
            if seconds is not None:
                left = seconds - (time.monotonic() - self._started)
                progress.seconds = left * progress.steps / sum(p.steps for p in plan[index:])
            self._run_stage(progress, state.pop("current", None), arrays)
            self._save(None, {})
        card = cards.describe([self._member], self._source.classes, self._trained_on)
        runs.save(self._output, runs.Run(card, [self._member]), {"stages": self._finished})

    def _run_stage(
        self, progress: Progress, resumed: Json | None, arrays: checkpoint.Arrays
    ) -> None:
        began = time.monotonic()
        model = stages.compile_stage(self._network, progress.stage)
        if progress.seconds is not None:
            progress.seconds -= time.monotonic() - began
        own = [v for layer in model.layers for v in layer.variables]
        cached = self._cache and self._cache / f"{self._key(progress, own)}.npz"
        if cached and cached.is_file() and not resumed:
            self._finished[progress.name], saved = checkpoint.load(cached)
            checkpoint.assign(own, saved["stage"])
            note(f"stage {progress.name}: taken from an earlier run that trained it alike")
            return
        self._fit(model, progress, resumed, arrays)
        if cached and not resumed:
            cached.parent.mkdir(parents=True, exist_ok=True)
            checkpoint.save(
                cached, self._finished[progress.name], {"stage": checkpoint.values_of(own)}
            )

    def _fit(
        self,
        model: keras.Model,
        progress: Progress,
        resumed: Json | None,
        arrays: checkpoint.Arrays,
    ) -> None:
        log = StageLog(**resumed["log"]) if resumed else StageLog()
        if resumed:
            progress.step, progress.elapsed = resumed["step"], resumed["elapsed"]
            progress.seconds = resumed["seconds"]
            checkpoint.assign(self._variables, arrays["network"])  # undoes the stage's transfer
            checkpoint.assign(model.optimizer.variables, arrays["optimizer"])

        def save() -> None:
            clock = {key: getattr(progress, key) for key in ("step", "elapsed", "seconds")}
            optimizer = checkpoint.values_of(model.optimizer.variables)
            self._save(
                {**clock, "log": asdict(log)}, {"optimizer": optimizer, "best": monitor.best}
            )

        epochs = progress.stage.validate_epochs
        every = math.ceil(epochs * self._pipeline.steps_per_epoch) if epochs else None
        tensorboard = self._output.folder / _TENSORBOARD / progress.name
        monitor = Monitor(progress, log, tensorboard, self._validator, every, save)
        monitor.best = arrays["best"] if resumed else []
        with monitor.watching():
            batches = self._pipeline.batches(progress.name, progress.step)
            stages.fit_stage(model, progress, batches, [monitor])
        summary = {"steps": progress.step, "seconds": round(progress.elapsed, 1)}
        self._finished[progress.name] = summary | asdict(log)

    def _save(self, current: Json | None, arrays: checkpoint.Arrays) -> None:
        spent = time.monotonic() - self._started
        state = {"finished": self._finished, "current": current, "spent": spent}
        network = checkpoint.values_of(self._variables)
        checkpoint.save(self._checkpoint, state, {"network": network, **arrays})

    def _key(self, progress: Progress, variables: list[keras.Variable]) -> str:
        """Names all that decides a stage's result: data, settings, blocks and starting weights."""
        # Decoding and windows matter only where validation scores pick the weights.
        unused = set() if self._validator else {"decode", "inference"}
        tree = self._config.model_dump(mode="json", exclude={"name", "stages", *unused})
        if isinstance(self._config.model, Crnn) and not progress.stage.doa_weight:
            del tree["model"]["doa"]
        start = cards.fingerprint(checkpoint.values_of(variables))
        stage = progress.name, progress.stage.model_dump(mode="json")
        return storage.digest([tree, stage, self._data, self._trained_on["splits"], start])
