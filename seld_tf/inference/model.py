"""What `seld_tf.load` returns: the same chunker and decoder around any runtime."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from seld_tf import audio
from seld_tf.events import Event
from seld_tf.inference.card import OUTPUTS, Card
from seld_tf.inference.chunker import Frames, run_windows
from seld_tf.inference.decoder import decode

Runtime = Callable[[np.ndarray], Mapping[str, np.ndarray]]


class Model:
    """A trained system.

    Args:
        runtime: Maps one window `(1, samples, channels)` to the outputs `(1, frames, classes)`.
        runtime_name: Tells apart the forms of one model, whose results differ slightly.
    """

    def __init__(self, card: Card, runtime: Runtime, runtime_name: str) -> None:
        self.card, self.runtime_name = card, runtime_name
        self._runtime = runtime

    def predict(
        self,
        source: audio.AudioInput,
        sample_rate: float | None = None,
        check_format: bool = True,
        fuma: bool = False,
    ) -> list[Event]:
        """The events in a recording of any length and rate, in order of onset.

        Args:
            source: A file; an array `(samples, channels)`; or, for a model that needs both formats,
                `{"foa": ..., "mic": ...}`.
            sample_rate: The rate of an array.
            check_format: Whether to refuse audio that is plainly the other four-channel format.
            fuma: Whether FOA audio is FuMa B-format (W, X, Y, Z), as an .amb file always is.
        """
        card, samples = self.card, 0

        def counted() -> Iterator[np.ndarray]:
            nonlocal samples
            for block in self._blocks(source, sample_rate, check_format, fuma):
                samples += len(block)
                yield block

        decoder = decode(
            self._run(counted()), card.classes, card.hop_seconds, card.thresholds, card.ambiguous
        )
        decoder.finish(samples / card.sample_rate)
        return decoder.events

    def frames(
        self,
        source: audio.AudioInput,
        sample_rate: float | None = None,
        check_format: bool = True,
        fuma: bool = False,
    ) -> Frames:
        """`activity`, `azimuth` and `elevation` before decoding, each `(frames, classes)`. Frame t
        is centred on t × `card.hop_seconds`. The arguments are those of `predict`."""
        parts = list(self._run(self._blocks(source, sample_rate, check_format, fuma)))
        return join_frames(parts, len(self.card.classes))

    def _blocks(
        self, source: audio.AudioInput, rate: float | None, check: bool, fuma: bool
    ) -> Iterator[np.ndarray]:
        card = self.card
        blocks = audio.blocks(source, card.layout, rate, check, fuma)
        return _read_ahead(blocks, card.windowing.frames * card.windowing.hop)

    def _run(self, blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
        def window(samples: np.ndarray) -> Frames:
            outputs = self._runtime(samples[None])
            return {key: np.asarray(outputs[key])[0] for key in OUTPUTS}

        return run_windows(blocks, self.card.windowing, window)


def join_frames(parts: list[Frames], classes: int) -> Frames:
    none = np.zeros((0, classes), np.float32)
    return {key: np.concatenate([none, *(part[key] for part in parts)]) for key in OUTPUTS}


def _read_ahead(blocks: Iterator[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    """Reads and resamples the next window's audio in a thread while the model runs."""

    def gather() -> list[np.ndarray]:
        gathered, count = [], 0
        while count < samples and (block := next(blocks, None)) is not None:
            gathered.append(block)
            count += len(block)
        return gathered

    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(gather)
        while ready := upcoming.result():
            upcoming = reader.submit(gather)
            yield from ready
