"""Watches a stage: its progress bar, TensorBoard, loss history, validation and checkpoints."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import current_thread, main_thread
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seld_tf import console
from seld_tf.metrics.counts import Scores, badness
from seld_tf.stages import Progress
from seld_tf.storage import Json
from seld_tf.storage.paths import Place, Remote
from seld_tf.training.cluster import Cluster

_REPORTS = 50
_CHECKPOINT_SECONDS = 60
_DEFAULT_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}
CARRY_ON = "the same command carries on from the last checkpoint"


@dataclass
class StageLog:
    """
    Attributes:
        losses: Mean losses over each fiftieth of the stage, with the step that ends it.
        validation: Scores on the held-out split, with their step.
    """

    losses: list[Json] = field(default_factory=list)
    validation: list[Json] = field(default_factory=list)


class _Board:
    """A TensorBoard log. One for an object store is written here, and then uploaded."""

    def __init__(self, folder: Place | None) -> None:
        self._remote = folder if isinstance(folder, Remote) else None
        self._scratch = TemporaryDirectory()
        self.writer = tf.summary.create_noop_writer()
        if folder:
            local = self._scratch.name if self._remote else folder
            self.writer = tf.summary.create_file_writer(str(local))

    def upload(self) -> None:
        if self._remote:
            self.writer.flush()
            for file in Path(self._scratch.name).iterdir():
                (self._remote / file.name).write_bytes(file.read_bytes())

    def close(self) -> None:
        with self._scratch:
            self.upload()
            self.writer.close()


class Monitor(keras.callbacks.Callback):
    """
    Args:
        tensorboard: The folder for its log; None on a worker that writes nothing.
        validate: Scores the held-out split, if there is one.
        validate_steps: Steps between validations. With them, the stage ends on its best weights.
        save: Writes a checkpoint.

    Attributes:
        best: The weights with the lowest validation score so far.
        interrupted: Whether Ctrl-C or SIGTERM came. If the stage ends anyway, its caller stops.
    """

    def __init__(
        self,
        progress: Progress,
        log: StageLog,
        tensorboard: Place | None,
        validate: Callable[[], Scores] | None,
        validate_steps: int | None,
        save: Callable[[], None],
        cluster: Cluster,
    ) -> None:
        super().__init__()
        self._progress, self._log, self._save = progress, log, save
        self._validate, self._validate_steps = validate, validate_steps
        self._board = _Board(tensorboard)
        self._saved, self._cluster = progress.elapsed, cluster
        self._reported = int(progress.share * _REPORTS)
        self._bar: Any = None
        self.interrupted = False
        self.best: list[np.ndarray] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Holds a first Ctrl-C or SIGTERM back until the step is done and saved."""
        ours = {
            number: handler
            for number, handler in _DEFAULT_HANDLERS.items()
            if current_thread() is main_thread() and signal.getsignal(number) is handler
        }

        def defer(number: int, _: Any) -> None:
            self.interrupted = True
            signal.signal(number, ours[number])

        for number in ours:
            signal.signal(number, defer)
        try:
            yield
        finally:
            for number, handler in ours.items():
                signal.signal(number, handler)
            if self._bar is not None:
                self._bar.close()
            self._board.close()

    def on_train_begin(self, logs: Any = None) -> None:
        self._bar = console.progress(
            total=100,
            initial=100 * self._progress.share,
            desc=f"stage {self._progress.name}",
            bar_format="{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]",
        )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress = self._progress
        self._bar.set_postfix_str(f"step {progress.step}, loss {logs['loss']:.4f}", refresh=False)
        self._bar.update(100 * progress.share - self._bar.n)
        if int(progress.share * _REPORTS) > self._reported:
            self._reported = int(progress.share * _REPORTS)
            losses = {name: float(value) for name, value in logs.items()}
            self._record(self._log.losses, "train", losses | {"rate": progress.rate})
            self.model.reset_metrics()
        due = self._validate_steps and progress.step % self._validate_steps == 0
        if self._validate and (due or progress.share >= 1):
            self._select(self._validate())
        interrupted = any(self._cluster.everyone(self.interrupted))
        if interrupted or progress.elapsed - self._saved > _CHECKPOINT_SECONDS:
            if not self.model.stop_training:
                self._save()
                self._board.upload()
            self._saved = progress.elapsed
        if interrupted and not self.model.stop_training:
            raise KeyboardInterrupt(CARRY_ON)
        self.interrupted |= interrupted

    def on_train_end(self, logs: Any = None) -> None:
        if self.best:
            self.model.set_weights(self.best)

    def _select(self, scores: Scores) -> None:
        self._record(self._log.validation, "validation", scores)
        if not self._validate_steps:
            return
        # Without reference events there is no score, and the latest weights count as the best.
        history = [badness(entry) for entry in reversed(self._log.validation)]
        rounds_since_best = int(np.argmin(history))
        if not rounds_since_best:
            self.best = self.model.get_weights()
        elif rounds_since_best == self._progress.stage.patience:
            self.model.stop_training = True

    def _record(self, history: list[Json], prefix: str, values: Json) -> None:
        history.append({"step": self._progress.step, **values})
        with self._board.writer.as_default(self._progress.step):
            for name, value in values.items():
                if value is not None:
                    tf.summary.scalar(f"{prefix}/{name}", value)
