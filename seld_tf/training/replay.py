"""Predicts from records instead of audio, which spares (cross-)validation the front end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from seld_tf.console import progress
from seld_tf.evaluation.results import Result, compare, pooled
from seld_tf.events import ANY_CLASS
from seld_tf.inference.card import thresholds
from seld_tf.inference.chunker import Frames, run_windows
from seld_tf.inference.decoder import decode
from seld_tf.inference.frames import completed
from seld_tf.metrics import LOCATOR_METRIC, Judge
from seld_tf.metrics.counts import Scores
from seld_tf.models import Member
from seld_tf.models.system import readout, windowing
from seld_tf.records import LABELS, Records, Shard


class Replay:
    """Runs networks, as they are at the time, over records that hold the features of them all."""

    def __init__(self, members: Sequence[Member], source: Records) -> None:
        self._config, self._source = members[0].config, source
        self._windowing = replace(
            windowing(members, len(source.classes)), hop=self._config.model.step
        )
        self.judge = source.judge
        if self._config.model.head == "map":
            self.judge = Judge((ANY_CLASS,), LOCATOR_METRIC, source.features.array)
        shapes = source.features.shapes
        sizes = [bins * channels for bins, channels in shapes.values()]

        def run(rows: Any) -> dict[str, Any]:
            columns = zip(shapes.items(), tf.split(rows, sizes, axis=1), strict=True)
            parts = {part: tf.reshape(values, (1, -1, *shape)) for (part, shape), values in columns}
            outputs = [member.run(parts) for member in members]
            return readout(members, outputs)

        self._run = tf.function(run, autograph=False)

    def scores(self, shards: Sequence[Shard]) -> Scores:
        return pooled(self.results(shards))

    def results(self, shards: Sequence[Shard]) -> Iterator[Result]:
        yield from map(self._result, progress(shards, desc="evaluate", unit="file", leave=False))

    def _result(self, shard: Shard) -> Result:
        classes, hop, labels = self.judge.classes, self._config.features.hop_seconds, []

        def blocks() -> Iterator[np.ndarray]:
            for chunk in self._source.chunks(shard):
                labels.append({key: chunk.pop(key) for key in LABELS})
                yield np.concatenate(
                    [part.reshape(len(part), -1) for part in chunk.values()], axis=1
                )

        array = self._source.features.array
        frames = run_windows(blocks(), self._windowing, self._window)
        decoder = decode(
            frames, classes, hop * self._windowing.hop, thresholds(self._config), array
        )
        decoder.finish(shard.frames * hop)
        reference = self._source.events(labels) if shard.labelled else None
        return compare(self.judge, shard.name, decoder.events, reference, shard.frames * hop)

    def _window(self, rows: np.ndarray) -> Frames:
        return completed(self._run(rows))
