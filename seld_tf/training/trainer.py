"""Trains a config on records into a run folder, carrying on where an earlier attempt stopped."""

import math
import time
from collections.abc import Collection
from dataclasses import asdict
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seld_tf import stages, storage
from seld_tf.config import Config, Crnn, parse_config
from seld_tf.console import note
from seld_tf.datasets import get_fold
from seld_tf.errors import SeldError
from seld_tf.models import Member, build_network
from seld_tf.pipeline import Pipeline
from seld_tf.records import Records, storage_errors
from seld_tf.stages import Progress
from seld_tf.storage import Json, paths
from seld_tf.storage.outputs import Output, claim, read_claimed
from seld_tf.storage.paths import PathLike, Place
from seld_tf.training import cards, checkpoint, runs
from seld_tf.training.batch_norm import fuse_batch_norms
from seld_tf.training.cluster import Cluster, mixed_precision, watching_workers
from seld_tf.training.devices import describe_devices
from seld_tf.training.finetune import BeforeAndAfter, Origin
from seld_tf.training.monitor import CARRY_ON, Monitor, StageLog
from seld_tf.training.replay import Replay

_SAVING_SECONDS = 4  # to save the run and exit
_TENSORBOARD = "tensorboard"


def train(
    config: Config,
    records: PathLike,
    out: PathLike,
    fold: int = 1,
    minutes: float | None = None,
    stage_cache: PathLike | None = None,
    started: float | None = None,
    origin: Origin | None = None,
    strategy: Any = None,
) -> Place:
    """Runs every stage and writes the run, unless `out` holds it already.

    Args:
        fold: Which of the data's folds gives the training splits; 0 trains for the evaluation set.
        minutes: Wall time for the whole schedule, shared among the stages as their steps are.
        stage_cache: A folder through which runs share the stages that they have in common.
        started: The `time.monotonic()` from which the minutes count; by default, now.
        origin: A run to fine-tune. Stages then make no transfers.
        strategy: A `tf.distribute` strategy; by default, `TF_CONFIG`'s workers or all GPUs.
    """
    started = time.monotonic() if started is None else started
    if minutes is not None and not 0 < minutes < math.inf:
        raise SeldError(f"expected minutes above 0, found {minutes}")
    cluster, source = Cluster(strategy), Records(records, config.features)
    if config.train.batch_size % cluster.replicas:
        raise SeldError(f"train.batch_size: expected a multiple of the {cluster.replicas} replicas")
    if config.train.xla and cluster.replicas > 1:
        raise SeldError(f"train.xla: expected one device, found {cluster.replicas}")
    splits = get_fold(fold, source.folds)
    if not splits.training_splits(config.train.validation):
        raise SeldError(f"{records}: expected recordings to train fold {fold} on, found none")
    used, lacking = splits.training_splits(config.train.validation), list[str]()
    if origin:
        source, lacking = origin.adapt(source, used)
    config = _fitted(config, source, used, origin, bool(lacking))
    job = {
        "config": config.model_dump(mode="json"),
        "stage order": list(config.stages),
        "fold": fold,
        "minutes": minutes,
        "records": source.fingerprints(splits.training_splits("merged")),
        "init": origin and origin.fingerprint,
    }
    if origin and origin.replace_classes:
        job["replace_classes"] = True

    def upgrade(job: Json) -> Json:
        return job | {"config": parse_config(job.get("config", {}), out).model_dump(mode="json")}

    if cluster.chief:
        owned = claim(out, runs.KIND, job, upgrade=upgrade)
    else:
        owned = read_claimed(out, runs.KIND, job, upgrade)
    with storage_errors(out), watching_workers(), owned as output:
        alike = "expected one command, one dataset and one --out folder for every worker"
        cluster.require_alike(storage.digest([job, output.finished]), alike)
        if output.finished:
            note(f"{out} is already trained.")
            return output.folder
        cache = paths.place(stage_cache) if stage_cache and minutes is None else None
        started += cluster.now() - time.monotonic()
        trainer = _Trainer(config, source, fold, output, cache, started, cluster)
        if origin:
            trainer.start_from(origin, lacking)
        note(describe_devices())
        saved = output.scratch / checkpoint.FILE
        try:
            trainer.run(minutes and 60 * minutes - _SAVING_SECONDS)
        except tf.errors.DataLossError, tf.errors.InvalidArgumentError, tf.errors.NotFoundError:
            source.verify(splits.training_splits("merged"))
            raise
        except stages.DivergedError as error:
            if not saved.is_file():
                raise
            remedy = f"and start from the last good weights with --init {out}"
            raise SeldError(f"{error}, {remedy}") from None
        finally:
            if cluster.chief and not output.finished and not saved.is_file():
                paths.remove_tree(output.folder / _TENSORBOARD)
    return output.folder


def _fitted(
    config: Config, source: Records, splits: Collection[int], origin: Origin | None, rehearses: bool
) -> Config:
    """The config with the records' array, and with distance only if there is any to learn or keep.
    Fine-tuning makes no transfers, and a weight that must stay as it is must not decay."""
    changes: Json = {"transfer": {}} if origin else {}
    learns = any(shard.distances for shard in source.shards(splits))
    if origin and rehearses:
        changes["weight_decay"], learns = 0.0, origin.config.model.gives_distance
    model = config.model
    if model.gives_distance and not learns:
        model = model.model_copy(update={"distance": False})
    own = {name: stage.model_copy(update=changes) for name, stage in config.stages.items()}
    return config.model_copy(update={"features": source.features, "model": model, "stages": own})


class _Trainer:
    def __init__(
        self,
        config: Config,
        source: Records,
        number: int,
        output: Output,
        cache: Place | None,
        started: float,
        cluster: Cluster,
    ) -> None:
        self._config, self._source, self._output, self._cache = config, source, output, cache
        self._cluster, fold = cluster, get_fold(number, source.folds)
        self._data = source.fingerprints(fold.training_splits("merged"))
        self._trained_on = cards.trained_on(config, source, number)
        self._pipeline = Pipeline(source, config, self._trained_on["splits"])
        with cluster.strategy.scope():
            self._network = build_network(config, len(source.classes), mixed_precision(config))
        cluster.prepare(self._network)
        if cluster.replicas == 1:
            fuse_batch_norms(self._network)
        stages.check_blocks(self._network, config)
        self._member = Member(config, self._pipeline.standardize, self._network)
        self._fold = fold
        self._comparison: BeforeAndAfter | None = None
        self._validator = None
        if config.train.validation == "held_out" and fold.validation is not None:
            held_out = source.shards([fold.validation])
            self._validator = partial(Replay([self._member], source).scores, held_out)
        # A fixed order: freezing a block changes the order in which Keras lists variables.
        self._variables = list(self._network.variables)
        names = {id(variable): key for key, variable in runs.named_weights(self._member).items()}
        self._about = {  # lets a checkpoint be an `Origin`
            "config": config.model_dump(mode="json"),
            "classes": source.classes,
            "trained_on": self._trained_on,
            "names": [names.get(id(variable), "") for variable in self._variables],
        }
        self._checkpoint = output.scratch / checkpoint.FILE
        self._started = started
        self._finished: dict[str, Json] = {}
        self._interrupted = False

    def start_from(self, origin: Origin, lacking: Collection[str]) -> None:
        origin.start(self._member, self._source.classes, lacking)
        self._trained_on = cards.provenance([self._trained_on, origin.trained_on])
        self._about["trained_on"] = self._trained_on
        if lacking:
            kept = f"{', '.join(lacking):.200}"
            note(f"The data has no event of {kept}. To keep them, only the last layer is trained.")
        held_out = self._fold.validation if self._validator else None
        self._comparison = BeforeAndAfter(self._member, self._source, [held_out, self._fold.test])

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
        self._cluster.require_alike(
            storage.digest(state), f"{self._output.folder}: expected one folder for every worker"
        )
        for index in range(len(self._finished), len(plan)):
            progress = plan[index]
            if seconds is not None:
                left = seconds - (self._cluster.now() - self._started)
                progress.seconds = left * progress.steps / sum(p.steps for p in plan[index:])
            self._run_stage(progress, state.pop("current", None), arrays)
            self._save(None, {})
            if self._interrupted:
                raise KeyboardInterrupt(CARRY_ON)
        card = cards.describe([self._member], self._source.classes, self._trained_on)
        if self._cluster.chief:
            runs.save(self._output, runs.Run(card, [self._member], self._finished))
        if self._comparison and self._cluster.chief:
            self._comparison.report()
        self._cluster.now()  # no worker leaves before the run is saved

    def _run_stage(
        self, progress: Progress, resumed: Json | None, arrays: checkpoint.Arrays
    ) -> None:
        began = self._cluster.now()
        with self._cluster.strategy.scope():
            model = stages.compile_stage(
                self._network, progress.stage, self._cluster.mean, self._config.train.xla
            )
        if progress.seconds is not None:
            progress.seconds -= self._cluster.now() - began
        own = [v for layer in model.layers for v in layer.variables]
        cached = self._cache and self._cache / f"{self._key(progress, own)}.npz"
        if cached and cached.is_file() and not resumed:
            self._finished[progress.name], saved = checkpoint.load(cached)
            checkpoint.assign(own, saved["stage"])
            note(f"stage {progress.name}: taken from an earlier run that trained it alike")
            return
        self._fit(model, progress, resumed, arrays)
        if cached and not resumed and self._cluster.chief:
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
        cluster = self._cluster
        tensorboard = self._output.folder / _TENSORBOARD / progress.name if cluster.chief else None
        monitor = Monitor(progress, log, tensorboard, self._validator, every, save, cluster)
        monitor.best = arrays["best"] if resumed else []
        with monitor.watching():
            batches = cluster.batches(self._pipeline, progress.name, progress.step)
            fit = cluster.fit if cluster.replicas > 1 else None
            stages.fit_stage(model, progress, batches, [monitor], cluster.now, fit)
        self._interrupted = monitor.interrupted
        summary = {"steps": progress.step, "seconds": round(progress.elapsed, 1)}
        self._finished[progress.name] = summary | asdict(log)

    def _save(self, current: Json | None, arrays: checkpoint.Arrays) -> None:
        spent = self._cluster.now() - self._started
        state = {"finished": self._finished, "current": current, "spent": spent}
        network = checkpoint.values_of(self._variables)
        if not all(np.isfinite(values).all() for values in network):
            raise stages.DivergedError("expected finite weights, found others; lower the rate")
        if self._cluster.chief:
            state["about"] = self._about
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
