"""The tf.data pipeline: from records to endless, shuffled, augmented batches.

Every window is read straight from its byte offset, in an order that a keyed permutation gives. So
the shuffle is over the whole dataset yet needs no buffer, and a batch depends only on the seed, the
stage and the step.
"""

import zlib
from collections.abc import Collection
from typing import Any

import numpy as np
import tensorflow as tf

from seld_tf import augment, records
from seld_tf.config import Config
from seld_tf.features import Standardize
from seld_tf.parallel import cores
from seld_tf.records import Records
from seld_tf.storage.paths import Remote, local_copy
from seld_tf.targets import TARGETS
from seld_tf.training.finder import Sources, source_finder

_MOST_WORKERS = 16  # each holds a batch
_POOL = 12  # batches that are echoed together, so that as many steps lie between a batch's uses


class Pipeline:
    """Batches of windows from some splits of a records folder.

    Attributes:
        standardize: The scaling, from the statistics of those splits alone.
        steps_per_epoch: Windows over the batch size, times their echoes.
    """

    def __init__(self, source: Records, config: Config, splits: Collection[int]) -> None:
        config = config.model_copy(update={"features": source.features})
        self._config, self._decode = config, source.decode
        self._targets = TARGETS[config.model.head](config, len(source.classes))
        self.standardize = Standardize(config.features)
        self.standardize.set_statistics(source.moments(splits))
        shards = source.shards(splits)
        self._size = augment.source_frames(config.augment, config.window_frames)
        self._hop = max(1, config.features.frames(config.train.hop_seconds))
        frames = np.array([shard.frames for shard in shards])
        counts = -(-np.maximum(frames - self._size, 0) // self._hop) + 1
        self._windows = int(counts.sum())
        self.steps_per_epoch = self._windows * config.train.echoes / config.train.batch_size
        self._augment = augment.augmenter(config, self.standardize)
        self._find_sources = source_finder(config)
        self.batch_size = config.train.batch_size
        self._remote = isinstance(source.folder, Remote)
        self._files = tf.constant([str(source.folder / shard.file) for shard in shards])
        self._frames = tf.constant(frames, tf.int64)
        self._first_window = tf.constant(np.cumsum(counts) - counts, tf.int64)
        self._offsets = tf.ragged.constant([shard.offsets for shard in shards], tf.int64)

    def batches(
        self, stage: str | None = None, first_step: int = 0, part: tuple[int, int] = (0, 1)
    ) -> tf.data.Dataset:
        """Endless `(features, targets)`, as `seld_tf.losses` or `source_losses` describes them.

        Args:
            stage: The stage whose mixup applies; None for no mixup.
            first_step: How many batches to skip, at no cost.
            part: A worker's index and the number of workers, to read only its share of each batch.
        """
        config = self._config
        mixup = config.stages[stage].mixup if stage else None
        size = config.train.batch_size * (2 if mixup else 1)
        # Mixup pairs the two halves of what is read, so a worker takes its share of each.
        own = np.arange(size).reshape(2 if mixup else 1, part[1], -1)[:, part[0]].ravel()
        key = zlib.crc32(f"{config.train.seed} {stage}".encode()) >> 1

        def locate(step: Any) -> Any:
            position = step * size + own
            epoch = position // self._windows
            seeds = tf.stack([tf.zeros_like(epoch) + key, epoch, epoch], axis=1)
            last = tf.constant(self._windows - 1, tf.int64)
            window = tf.raw_ops.RandomIndexShuffle(
                index=position % self._windows, seed=seeds, max_index=last, rounds=8
            )
            shard = tf.searchsorted(self._first_window, window, "right", tf.int64) - 1
            start = (window - tf.gather(self._first_window, shard)) * self._hop
            frames = tf.gather(self._frames, shard)
            return shard, tf.minimum(start, tf.maximum(frames - self._size, 0)), frames

        def draw(step: Any) -> list[np.ndarray]:
            draws = augment.draw(size, mixup, (key, int(step))).values()
            return [values[own[own < len(values)]] for values in draws]

        def draws_of(step: Any) -> augment.Draws:
            like = augment.draw(len(own), mixup, (key, 0))
            drawn = tf.numpy_function(draw, [step], [tf.float32] * len(like), stateful=False)
            return {k: tf.ensure_shape(v, like[k].shape) for k, v in zip(like, drawn, strict=True)}

        def prepare(number: Any, window: dict[str, Any]) -> tuple[augment.Batch, Sources]:
            inputs, targets = self._augment.scene(
                window["parts"], window["targets"], draws_of(number)
            )
            return (inputs, self._targets.finish(targets)), self._find_sources(inputs)

        def finish(step: Any, prepared: tuple[augment.Batch, Sources]) -> augment.Batch:
            (batch, sources), draws = prepared, draws_of(step)
            inputs, targets = self._augment.colour(batch, draws)
            batch = (inputs, *sources) if sources else inputs, targets
            return augment.mixup(batch, mixup, draws) if mixup else batch

        echoes = config.train.echoes
        pool = _POOL if echoes > 1 else 1
        pools, skipped = divmod(first_step, pool * echoes)
        workers = min(max(2, cores()), _MOST_WORKERS)
        options = tf.data.Options()
        options.autotune.enabled = False  # it would fill memory with batches read ahead
        prepared = (
            tf.data.Dataset.counter(pools * pool)
            .map(locate)
            .unbatch()
            .map(self._read, num_parallel_calls=32 if self._remote else 2 * workers)
            .batch(len(own), drop_remainder=True)
            .enumerate(pools * pool)
            .map(prepare, num_parallel_calls=workers)
        )
        if echoes > 1:
            prepared = _echoed(prepared, echoes).skip(skipped)
        finished = prepared.enumerate(first_step).map(finish, num_parallel_calls=workers)
        return finished.prefetch(2).with_options(options)

    def _read(self, shard: Any, start: Any, frames: Any) -> dict[str, Any]:
        """One window's parts and targets. A shorter recording repeats."""
        features = self._config.features
        chunk = records.chunk_frames(features)
        first = start // chunk
        count = (tf.minimum(start + self._size, frames) - 1) // chunk - first + 1
        index = self._offsets.row_splits[shard] + first
        offset, end = self._offsets.values[index], self._offsets.values[index + count]
        read = _fetch_examples if self._remote else _read_examples
        decoded = self._decode(read(self._files[shard], offset, end, count))
        picks = (start + tf.range(self._size, dtype=tf.int64)) % frames - first * chunk
        window = {
            "parts": {str(part): decoded[part] for part in features.shapes},
            "targets": self._targets.read(decoded, first * chunk, count * chunk),
        }
        return tf.nest.map_structure(
            lambda x: tf.ensure_shape(tf.gather(x, picks), (self._size, *x.shape[1:])), window
        )


def _echoed(batches: tf.data.Dataset, echoes: int) -> tf.data.Dataset:
    """Each pool of batches, so many times over. The next is prepared meanwhile."""
    pools = batches.prefetch(_POOL).window(_POOL)
    return pools.flat_map(lambda *pool: tf.data.Dataset.zip(pool).cache().repeat(echoes))


def _read_examples(file: Any, offset: Any, end: Any, count: Any) -> Any:
    """The `count` examples that lie between two bytes of a local file."""
    reader = tf.raw_ops.TFRecordDatasetV2(
        filenames=file, compression_type="", buffer_size=0, byte_offsets=offset
    )
    examples = tf.data.experimental.from_variant(reader, tf.TensorSpec((), tf.string))
    return examples.take(count).batch(count).get_single_element()


def _fetch_examples(url: Any, offset: Any, end: Any, count: Any) -> Any:
    """The same from an object store, in one request. TensorFlow's reader checks their sums."""

    def fetch(url: Any, offset: Any, end: Any, count: Any) -> Any:
        with local_copy(Remote(url.numpy().decode()), int(offset), int(end)) as file:
            return _read_examples(str(file), 0, end - offset, count)

    return tf.ensure_shape(tf.py_function(fetch, [url, offset, end, count], tf.string), [None])
