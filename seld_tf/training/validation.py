"""Scores a network on the held-out validation split, from its records."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from seld_tf.datasets import challenge
from seld_tf.inference.chunker import Frames, run_windows
from seld_tf.inference.decoder import decode
from seld_tf.inference.evaluation import compare
from seld_tf.metrics import Counts
from seld_tf.metrics.counts import Scores
from seld_tf.models import Member
from seld_tf.models.system import readout
from seld_tf.records import Records, Shard
from seld_tf.training import runs


class Validator:
    """Call it for the official scores of the network as it now is."""

    def __init__(self, member: Member, source: Records, split: int) -> None:
        self._member, self._source, self._shards = member, source, source.shards([split])
        self._windowing = replace(runs.windowing([member], len(source.classes)), hop=1)

        def run(features: Any) -> dict[str, Any]:
            outputs = readout([member.network(features[None], training=False)], [True])
            return {key: values[0] for key, values in outputs.items()}

        self._run = tf.function(run, autograph=False)

    def __call__(self) -> Scores:
        return sum(map(self._count, self._shards), Counts()).scores()

    def _window(self, features: np.ndarray) -> Frames:
        return {key: values.numpy() for key, values in self._run(features).items()}

    def _count(self, shard: Shard) -> Counts:
        config, classes, labels = self._member.config, self._source.classes, []

        def blocks() -> Iterator[np.ndarray]:
            for chunk in self._source.chunks(shard):
                labels.append({key: chunk.pop(key) for key in ("events", "directions")})
                yield self._member.standardize(chunk).numpy()

        hop = config.features.hop_seconds
        frames = run_windows(blocks(), self._windowing, self._window)
        decoder = decode(frames, classes, hop, runs.thresholds(config))
        decoder.finish()
        rows = challenge.to_rows(decoder.events, classes)
        return compare(self._source.events(labels), rows, classes, shard.frames * hop)
