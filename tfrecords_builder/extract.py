"""Runs the front end over a recording of any length, in windows that stay in the cache.

Unlike a network, the front end reaches only a few frames, and its padding is known. So the signal
is padded here and no frame is computed twice, where the inference chunker overlaps its windows.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from seld_tf.config import Features
from seld_tf.features import FrontEnd
from seld_tf.inference.chunker import Frames

_WINDOW_BYTES = 1 << 19  # of one channel's frames; four times as many run 1.5 times slower
_ALIGNED_FRAMES = 16  # TensorFlow slices a channel off a multiple of this without a copy
_CALL_SECONDS = 8  # the graph loops over the windows, so threads seldom wait for Python


class Extractor:
    """Holds the traced front end. Threads may share one."""

    def __init__(self, features: Features) -> None:
        gcc_window = features.gcc_window if "gcc" in features.parts else 0
        reach = max(features.fft, gcc_window)
        fitting = _WINDOW_BYTES // max(4 * features.fft, 8 * gcc_window)  # GCC is in float64
        frames = max(1, fitting // _ALIGNED_FRAMES) * _ALIGNED_FRAMES
        margin = math.ceil(reach / 2 / features.hop)
        front_end = FrontEnd(features, margin=margin)
        self._features = features
        self._step, self._context = frames * features.hop, margin * features.hop
        size = self._step + 2 * self._context - features.hop

        def extract(audio: Any) -> dict[str, Any]:
            def window(start: Any) -> dict[str, Any]:
                return front_end(
                    tf.slice(audio, [start, 0], [size, features.layout.channels])[None]
                )

            starts = tf.range(0, tf.shape(audio)[0] - size + 1, self._step)
            types = {str(part): tf.float32 for part in features.shapes}
            parts = tf.map_fn(window, starts, fn_output_signature=types, parallel_iterations=1)
            return {k: tf.reshape(parts[k], (-1, *shape)) for k, shape in features.shapes.items()}

        spec = tf.TensorSpec((None, features.layout.channels))
        self._extract = tf.function(extract, autograph=False).get_concrete_function(spec)

    def __call__(self, blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
        """The parts of all ceil(samples / hop) frames, as the whole signal at once gives them."""
        for audio, samples in self._spans(blocks):
            frames = -(-samples // self._features.hop)
            with tf.device("CPU"):  # a GPU's TF32 would give other features than an export does
                parts = self._extract(audio)
            yield {part: np.asarray(values)[:frames] for part, values in parts.items()}

    def _spans(self, blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, int]]:
        """Whole windows with their context, and how many samples of the signal they stand for."""
        features, step, context = self._features, self._step, self._context
        mode: Literal["reflect", "constant"] = "constant" if features.edge == "zeros" else "reflect"
        span = math.ceil(_CALL_SECONDS * features.sample_rate / step) * step
        held, count, front = [], 0, context
        for block in blocks:
            held.append(block)
            count += len(block)
            while count > span + 2 * context:
                audio = np.concatenate(held)
                audio = np.pad(audio, [(front, 0), (0, 0)], mode) if front else audio
                yield audio[: span + 2 * context], span
                held, count, front = [audio[span:]], len(audio) - span, 0
        if left := count + front - context:
            back = context + -left % step
            yield np.pad(np.concatenate(held), [(front, back), (0, 0)], mode), left
