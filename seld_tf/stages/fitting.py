"""Plans, compiles and fits a stage."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import keras

from seld_tf.config import Config, Decay, Stage
from seld_tf.errors import SeldError, suggest
from seld_tf.models.namer import fixed_blocks
from seld_tf.stages.objectives import StageModel, objective_for
from seld_tf.stages.optimizers import build_optimizer

_ENDLESS = 2**31 - 1


class DivergedError(SeldError):
    """The loss or a weight is not finite."""


@dataclass
class Progress:
    """Where a stage stands. It ends after `steps`, or after `seconds` if those are given."""

    name: str
    stage: Stage
    steps: int
    seconds: float | None = None
    step: int = 0
    elapsed: float = 0.0

    @property
    def share(self) -> float:
        """How much of the stage is done. Even the shortest budget allows one step."""
        if self.seconds is None or not self.step:
            return min(self.step / self.steps, 1.0)
        return self.elapsed / self.seconds if self.elapsed < self.seconds else 1.0

    @property
    def rate(self) -> float:
        return self.stage.rate * rate_factor(self.stage.decay, self.share)


def plan(config: Config, steps_per_epoch: float) -> list[Progress]:
    """The config's stages, none begun. `steps_per_epoch` matters only to those set in epochs."""
    return [
        Progress(name, stage, stage.steps or math.ceil(stage.epochs * steps_per_epoch))
        for name, stage in config.stages.items()
    ]


def rate_factor(decay: Decay, share: float) -> float:
    """What multiplies a stage's learning rate when this share of the stage is done."""
    factor = min(1.0, 0.05 + share / decay.warmup) if decay.warmup else 1.0
    if decay.kind == "none" or share < decay.start:
        return factor
    if decay.kind == "linear":
        return factor * (1 - share) / (1 - decay.start)
    return factor * decay.factor ** (1 + int((share - decay.start) / decay.every + 1e-9))


def check_blocks(network: keras.Model, config: Config) -> None:
    """Refuses, before any training, a stage that names a block which the network lacks."""
    shapes = {
        layer.name: [w.shape for w in layer.weights] for layer in network.layers if layer.weights
    }
    for name, stage in config.stages.items():
        for block in (*stage.freeze, *stage.transfer, *stage.transfer.values()):
            if block not in shapes:
                raise SeldError(f"stages.{name}: found no block {block}; {suggest(block, shapes)}")
        for target, source in stage.transfer.items():
            if shapes[target] != shapes[source]:
                raise SeldError(f"stages.{name}.transfer: {target} and {source} differ in shape")


def compile_stage(
    network: keras.Model,
    stage: Stage,
    across: Callable[[Any], Any] | None = None,
    xla: bool = False,
) -> keras.Model:
    """Makes the stage's transfers, and compiles the part of the network that feeds its losses.
    `across` is for `MaskedDoaLoss`, and `xla` is `train.xla`."""
    for target, source in stage.transfer.items():
        network.get_layer(target).set_weights(network.get_layer(source).get_weights())
    objective, optimizer = objective_for(network.output, stage, across), build_optimizer(stage)
    frozen = {*stage.freeze, *fixed_blocks(network)}
    for layer in network.layers:
        if layer.weights:
            layer.trainable = layer.name not in frozen
    model = StageModel(objective.inputs(network), dict(objective.outputs))
    # Not by default: XLA slows convolutions on a CPU, and on a GPU it displaces cuDNN's GRU.
    model.aim_at(objective, optimizer, xla or keras.backend.backend() == "jax")
    optimizer.build(model.trainable_variables)
    return model


class _Clock(keras.callbacks.Callback):
    """Advances the progress, sets the learning rate from it, and ends the fit."""

    def __init__(self, progress: Progress, now: Callable[[], float]) -> None:
        super().__init__()
        self._progress, self._now = progress, now
        self._last, self._warm = now(), False

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.model.optimizer.learning_rate = self._progress.rate

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress, now = self._progress, self._now()
        if self._warm:
            progress.elapsed += now - self._last
        elif progress.seconds is not None:
            # The first step builds the graph. That time comes off the budget, not the schedule.
            progress.seconds -= now - self._last
        self._last, self._warm = now, True
        if not math.isfinite(logs["loss"]):
            raise DivergedError(
                f"stage {progress.name}: expected a finite loss, found {logs['loss']} at step "
                f"{progress.step + 1}; lower stages.{progress.name}.rate"
            )
        progress.step += 1
        self.model.stop_training = progress.share >= 1


def fit_stage(
    model: keras.Model,
    progress: Progress,
    batches: Iterable[Any],
    callbacks: Sequence[keras.callbacks.Callback] = (),
    now: Callable[[], float] | None = None,
    fit: Callable[..., object] | None = None,
) -> None:
    """Fits a compiled stage from where `progress` stands to its end.

    Args:
        batches: An endless `tf.data.Dataset` or generator of `(features, targets)`.
        callbacks: They see `progress` already advanced when a batch ends.
        now: The clock; by default this process's.
        fit: Takes the model, the batches and the callbacks, in place of `model.fit`.
    """
    if progress.share < 1:
        (fit or _fit)(model, batches, [_Clock(progress, now or time.monotonic), *callbacks])


def _fit(model: keras.Model, batches: Any, callbacks: list[keras.callbacks.Callback]) -> None:
    model.fit(batches, steps_per_epoch=_ENDLESS, shuffle=False, verbose=0, callbacks=callbacks)
