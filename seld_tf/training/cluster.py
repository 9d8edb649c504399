"""Spreads training over a machine's GPUs, or over the workers that `TF_CONFIG` names."""

import itertools
import os
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from seld_tf.config import Config
from seld_tf.errors import SeldError, WorkerLostError
from seld_tf.pipeline import Pipeline

_LOST = r"(?i)collective ops is aborted|coordination ?service|heartbeat|grpc error|incarnation"


@contextmanager
def watching_workers() -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        if os.environ.get("TF_CONFIG") and re.search(_LOST, error.message):
            raise WorkerLostError("another worker has stopped") from None
        raise


@cache
def default_strategy() -> Any:
    """With `TF_CONFIG`, this must come before TensorFlow's first operation."""
    if os.environ.get("TF_CONFIG"):
        try:
            with watching_workers():
                return tf.distribute.MultiWorkerMirroredStrategy()
        except WorkerLostError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, tf.errors.OpError) as error:
            raise SeldError(f"TF_CONFIG: expected a cluster and a task in it ({error})") from None
    many = len(tf.config.list_logical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if many else tf.distribute.get_strategy()


def mixed_precision(config: Config) -> bool:
    """By default, where a GPU has bfloat16 units. It slows a CPU down."""
    if config.train.mixed_precision is not None:
        return config.train.mixed_precision
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return min((d.get("compute_capability", (0,)) for d in details), default=(0,)) >= (8,)


class Cluster:
    """The replicas of a strategy. Each takes an equal share of every batch, and together they make
    the step that one replica would make with all of it, but for dropout and scene mixing.

    Attributes:
        chief: Whether this process is the one that writes.
    """

    def __init__(self, strategy: Any = None) -> None:
        self.strategy = strategy or default_strategy()
        self.replicas = self.strategy.num_replicas_in_sync
        own = len(self.strategy.extended.worker_devices) if self.replicas > 1 else 1
        self.workers = self.replicas // own
        self.chief = self.workers == 1 or self.strategy.extended.should_checkpoint
        self._batch_spec: Any = None
        self._gather = tf.function(self._gathered, autograph=False)

    def _gathered(self, value: Any) -> Any:
        return self.strategy.gather(self.strategy.run(lambda: tf.identity(value)[None]), axis=0)

    def everyone(self, value: float) -> list[float]:
        """Each worker's value. Every worker must ask at the same point."""
        if self.workers == 1:
            return [value]
        return self._gather(tf.constant(value, tf.float64)).numpy().tolist()

    def now(self) -> float:
        """One clock for all, so that they stop, decay and save in the same step."""
        return self.everyone(time.monotonic())[0]

    def require_alike(self, text: str, message: str) -> None:
        if len(set(self.everyone(zlib.crc32(text.encode())))) > 1:
            raise SeldError(message)

    def prepare(self, network: keras.Model) -> None:
        """Makes batch normalisation look at the whole batch."""
        for layer in network.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.synchronized = self.replicas > 1
            elif isinstance(layer, keras.Model):
                self.prepare(layer)

    def mean(self, value: Any) -> Any:
        """Within a step, the mean over the replicas."""
        context = tf.distribute.get_replica_context()
        return context.all_reduce("MEAN", value) if self.replicas > 1 and context else value

    def batches(self, pipeline: Pipeline, stage: str, first_step: int) -> Any:
        if self.replicas == 1:
            return pipeline.batches(stage, first_step)

        def share(context: Any) -> Any:
            part = context.input_pipeline_id, context.num_input_pipelines
            size = context.get_per_replica_batch_size(pipeline.batch_size)
            own = pipeline.batches(stage, first_step, part).rebatch(size, drop_remainder=True)
            self._batch_spec = own.element_spec
            return own

        return self.strategy.distribute_datasets_from_function(share)

    def fit(
        self, model: keras.Model, batches: Any, callbacks: Sequence[keras.callbacks.Callback]
    ) -> None:
        """Steps until a callback stops it. `model.fit` fails with several workers."""

        @tf.function(autograph=False)
        def step(iterator: Any) -> dict[str, Any]:
            logs = self.strategy.run(model.train_step, (next(iterator),))
            return {key: self.strategy.reduce("MEAN", value, None) for key, value in logs.items()}

        listeners, iterator = keras.callbacks.CallbackList(callbacks, model=model), iter(batches)
        with self.strategy.scope():
            # The losses make their variables on first use, which a step across replicas cannot do.
            specs = keras.tree.map_structure(
                lambda spec: keras.KerasTensor(spec.shape, spec.dtype), self._batch_spec
            )
            model._symbolic_build(data_batch=specs)
        model.stop_training = False
        listeners.on_train_begin()
        for number in itertools.takewhile(lambda _: not model.stop_training, itertools.count()):
            listeners.on_train_batch_begin(number)
            listeners.on_train_batch_end(number, step(iterator))
        listeners.on_train_end()
