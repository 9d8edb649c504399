"""Turns one recording into one shard, a few seconds at a time."""

import math
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
import tensorflow as tf

from seld_tf import audio, records
from seld_tf.config import Features
from seld_tf.datasets import Dataset, Recording
from seld_tf.errors import SeldError
from seld_tf.features import FrontEnd
from seld_tf.inference.chunker import Frames, Windowing, run_windows
from seld_tf.paths import Place

_WINDOW_SECONDS = 4  # longer windows fall out of the cache and are slower


class ShardWriter:
    """Holds the traced front end. Threads may share one."""

    def __init__(self, features: Features, dataset: Dataset, check_format: bool) -> None:
        self.features, self._dataset, self._check_format = features, dataset, check_format
        margin = math.ceil(max(features.fft, features.gcc_window) / 2 / features.hop)
        frames = features.frames(_WINDOW_SECONDS) + 2 * margin
        self._windowing = Windowing(features.hop, frames, margin, margin, edge=features.edge)
        front_end = FrontEnd(features)

        def extract(waveform: Any) -> dict[str, Any]:
            return {part: values[0] for part, values in front_end(waveform[None]).items()}

        shape = (frames * features.hop, features.audio_channels)
        self._extract = tf.function(extract, autograph=False).get_concrete_function(
            tf.TensorSpec(shape)
        )

    def write(self, recording: Recording, path: Place, stop: threading.Event) -> dict[str, Any]:
        """Returns `frames`, `offsets`, and each part's sum and sum of squares over frames."""
        features, size = self.features, records.chunk_frames(self.features)
        events = self._dataset.events(recording) or []
        first_chunks = [int(event.onset / features.hop_seconds) // size for event in events]
        last_chunks = [int(event.offset / features.hop_seconds) // size for event in events]
        spans = np.array([first_chunks, last_chunks])
        blocks = audio.blocks(recording.audio, features.layout, None, self._check_format)
        windows = run_windows(blocks, self._windowing, self._window)
        sums = {str(part): np.zeros((2, *shape)) for part, shape in features.shapes.items()}
        offsets, frames = [0], 0
        with tf.io.TFRecordWriter(str(path)) as writer:
            for index, (parts, last) in enumerate(_chunks(windows, size)):
                if stop.is_set():
                    raise CancelledError
                stored = {}
                for part, values in parts.items():
                    exact = values.astype(np.float64)
                    sums[part] += exact.sum(axis=0), np.einsum("t...,t...->...", exact, exact)
                    stored[part] = self._stored(recording, part, values, size)
                # The last chunk also takes the labels that lie beyond the audio.
                touching = np.flatnonzero(((spans[0] <= index) | last) & (index <= spans[1]))
                own = {int(number): events[number] for number in touching}
                example = records.encode(
                    stored, frames, own, self._dataset.classes, features.hop_seconds
                )
                writer.write(example)
                offsets.append(offsets[-1] + len(example) + records.FRAMING_BYTES)
                frames += len(values)
        if not frames:
            raise SeldError(f"{recording.name}: expected audio, found no samples")
        return {"frames": frames, "offsets": offsets, **sums}

    def _window(self, samples: np.ndarray) -> Frames:
        return {part: values.numpy() for part, values in self._extract(samples).items()}

    def _stored(self, recording: Recording, part: str, values: np.ndarray, size: int) -> np.ndarray:
        stored = np.zeros((size, *values.shape[1:]), records.storage_type(self.features, part))
        if not np.abs(values).max() < np.finfo(stored.dtype).max:
            raise SeldError(
                f"{recording.path}: expected samples within about ±1, found "
                f"ones so large that their {part} features overflow"
            )
        stored[: len(values)] = values
        return stored


def _chunks(windows: Iterable[Frames], size: int) -> Iterator[tuple[Frames, bool]]:
    """Regroups frames into chunks of `size`, and says which is the last. That may be shorter."""
    held: Frames = {}
    for window in windows:
        held = {k: np.concatenate([held[k], v]) if held else v for k, v in window.items()}
        while len(next(iter(held.values()))) > size:
            yield {key: values[:size] for key, values in held.items()}, False
            held = {key: values[size:] for key, values in held.items()}
    if held:
        yield held, True
