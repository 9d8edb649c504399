"""Turns one recording into one shard, a few seconds at a time."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from seld_tf import audio, records
from seld_tf.config import Features
from seld_tf.datasets import Recording
from seld_tf.errors import SeldError
from seld_tf.events import Event
from seld_tf.inference.chunker import Frames
from tfrecords_builder.extract import Extractor


class ShardWriter:
    """Threads may share one."""

    def __init__(self, features: Features, classes: Sequence[str], check_format: bool) -> None:
        self.features, self._classes, self._check_format = features, classes, check_format
        self._extract = Extractor(features)

    def write(
        self, recording: Recording, events: Sequence[Event], path: Path, stop: threading.Event
    ) -> dict[str, Any]:
        """As `write_parts`, from a recording's audio."""
        blocks = audio.Blocks(recording.audio, self.features.layout, None, self._check_format)
        written = self.write_parts(recording.take, self._extract(blocks), events, path, stop)
        if blocks.lacks_elevation and not self.features.arrays["foa"].horizontal:
            raise SeldError(
                f"{recording.take}: expected sound on every channel, as in the other recordings; "
                "found that Z is dead (--nocheck_format overrules this)"
            )
        return written

    def write_parts(
        self,
        name: object,
        spans_of_parts: Iterable[Frames],
        events: Sequence[Event],
        path: Path,
        stop: threading.Event,
    ) -> dict[str, Any]:
        """Returns `frames`, `offsets`, whether there are `distances`, and each part's sum and sum
        of squares over frames."""
        features, size = self.features, records.chunk_frames(self.features)
        first_chunks = [int(event.onset / features.hop_seconds) // size for event in events]
        last_chunks = [int(event.offset / features.hop_seconds) // size for event in events]
        spans = np.array([first_chunks, last_chunks])
        sums = {str(part): np.zeros((2, *shape)) for part, shape in features.shapes.items()}
        stored = (self._stored(name, parts, sums) for parts in spans_of_parts)
        offsets, frames = [0], 0
        with tf.io.TFRecordWriter(str(path)) as writer:
            for index, (parts, count, last) in enumerate(_chunks(stored, size)):
                if stop.is_set():
                    raise CancelledError
                # The last chunk also takes the labels that lie beyond the audio.
                touching = np.flatnonzero(((spans[0] <= index) | last) & (index <= spans[1]))
                own = {number: events[number] for number in touching.tolist()}
                example = records.encode(parts, frames, own, self._classes, features.hop_seconds)
                writer.write(example)
                offsets.append(offsets[-1] + len(example) + records.FRAMING_BYTES)
                frames += count
        if not frames:
            raise SeldError(f"{name}: expected audio, found no samples")
        distances = any(event.distance is not None for event in events)
        return {"frames": frames, "offsets": offsets, "distances": distances, **sums}

    def _stored(self, name: object, parts: Frames, sums: Frames) -> Frames:
        """The parts in their storage types. Adds to their sums."""
        stored = {}
        for part, values in parts.items():
            dtype = records.storage_type(self.features, part)
            if not max(values.max(), -values.min()) < np.finfo(dtype).max:
                raise SeldError(
                    f"{name}: expected samples within about ±1, found "
                    f"ones so large that their {part} features overflow"
                )
            exact = values.astype(np.float64)
            sums[part] += exact.sum(axis=0), np.einsum("t...,t...->...", exact, exact)
            stored[part] = values.astype(dtype, copy=False)
        return stored


def _chunks(spans: Iterable[Frames], size: int) -> Iterator[tuple[Frames, int, bool]]:
    """Regroups frames into chunks of `size`, with how many are real, and whether it is the last."""
    held: Frames = {}
    count = 0
    for span in spans:
        held = {k: np.concatenate([held[k], v]) if held else v for k, v in span.items()}
        while (count := len(next(iter(held.values())))) > size:
            yield {key: values[:size] for key, values in held.items()}, size, False
            held = {key: values[size:] for key, values in held.items()}
    if count:
        padding = [(0, size - count), (0, 0), (0, 0)]
        yield {key: np.pad(values, padding) for key, values in held.items()}, count, True
