"""What `seld_tf.load` returns: the same chunker and decoder around any runtime."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from seld_tf import audio
from seld_tf.errors import SeldError
from seld_tf.events import Event, mirrored
from seld_tf.geometry import Array
from seld_tf.inference.card import Card
from seld_tf.inference.chunker import Frames, run_chunks, run_windows
from seld_tf.inference.decoder import Decoder
from seld_tf.inference.frames import completed, join_frames
from seld_tf.inference.separation import event_sounds
from seld_tf.storage.paths import PathLike

# Maps blocks of audio, as `audio.Blocks` gives them, to all their frames.
Runtime = Callable[[Iterable[np.ndarray]], Iterator[Frames]]
# Maps the next samples of a stream to a batch of their outputs.
Step = Callable[[np.ndarray], dict[str, np.ndarray]]

_AHEAD_SECONDS = 10


class Model:
    """A trained system.

    Args:
        runtime_name: Tells apart the forms of one model, whose results differ slightly.
        array: The device that the audio comes from, if it is not the card's.
    """

    def __init__(
        self, card: Card, runtime: Runtime, runtime_name: str, array: Array | None = None
    ) -> None:
        self.card, self.runtime_name = card, runtime_name
        self.layout = card.layout_for(array)
        self._runtime = runtime

    @classmethod
    def of_windows(
        cls, card: Card, function: Callable[[np.ndarray], Mapping[str, Any]], runtime_name: str
    ) -> Model:
        """From a function of a batch of one window, `(1, samples, channels)`."""
        windowing = card.windowing

        def run(blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
            ahead = read_ahead(iter(blocks), windowing.frames * windowing.hop)
            return run_windows(ahead, windowing, lambda samples: completed(function(samples[None])))

        return cls(card, run, runtime_name)

    @classmethod
    def of_chunks(
        cls, card: Card, start: Callable[[], Step], size: int, delay: int, name: str
    ) -> Model:
        """From what starts a stream that takes chunks of `size` samples, and whose results lag by
        `delay` frames."""
        windowing = replace(card.windowing, delay=delay)

        def run(blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
            step, ahead = start(), read_ahead(iter(blocks), _AHEAD_SECONDS * card.sample_rate)
            return run_chunks(ahead, windowing, size, lambda chunk: completed(step(chunk)))

        return cls(card, run, name)

    def with_threshold(self, threshold: float | None) -> Model:
        """The model with this threshold for an event, from 0 to 1."""
        model = copy(self)
        model.card = self.card.with_threshold(threshold)
        return model

    def with_others(self, wanted: bool = True) -> Model:
        """The model that reports the sounds of no class too, as `other`."""
        model = copy(self)
        model.card = self.card.with_others(wanted)
        return model

    def for_array(self, array: Array | None) -> Model:
        """The model for files of this device, whose microphones must hear as its own do."""
        return Model(self.card, self._runtime, self.runtime_name, array) if array else self

    def predict(
        self,
        source: audio.AudioInput,
        sample_rate: float | None = None,
        check_format: bool = True,
        fuma: bool = False,
    ) -> list[Event]:
        """The events in a recording of any length and rate, in order of onset.

        Args:
            source: A file; a list of the mono files of one take; an array `(samples, channels)`;
                or, for a model that needs both formats, `{"foa": ..., "mic": ...}`.
            sample_rate: The rate of an array.
            check_format: Whether to refuse audio with a dead channel, or of another format.
            fuma: Whether FOA audio is FuMa B-format (W, X, Y, Z), as an .amb file always is.
        """
        return self.sweep([None], source, sample_rate, check_format, fuma)[0]

    def sweep(
        self,
        thresholds: Sequence[float | None],
        source: audio.AudioInput,
        sample_rate: float | None = None,
        check_format: bool = True,
        fuma: bool = False,
    ) -> list[list[Event]]:
        """What `predict` gives at each of these thresholds, from one pass over the audio. None
        stands for the model's own."""
        card, blocks = self.card, audio.Blocks(source, self.layout, sample_rate, check_format, fuma)
        decoders = [
            Decoder(
                card.classes, card.hop_seconds, card.with_threshold(t).thresholds, array=card.array
            )
            for t in thresholds
        ]
        for frames in self._runtime(blocks):
            for decoder in decoders:
                decoder.push(frames)
        for decoder in decoders:
            decoder.finish(blocks.samples / card.sample_rate)
        array = self.layout.arrays[0]
        if len(self.layout.arrays) == 1 and (array.horizontal or blocks.lacks_elevation):
            level = replace(array, horizontal=True)
            return [[mirrored(event, level) for event in decoder.events] for decoder in decoders]
        return [decoder.events for decoder in decoders]

    def sounds(
        self,
        source: audio.AudioInput,
        events: Sequence[Event],
        sample_rate: float | None = None,
        fuma: bool = False,
    ) -> list[np.ndarray]:
        """What a beam hears of each event from its onset to its offset, as mono float32 samples at
        the recording's own rate. The other arguments are those of `predict`."""
        found = dict(self.sounds_as_they_end(source, events, sample_rate, fuma))
        return [found[index] for index in range(len(events))]

    def sounds_as_they_end(
        self,
        source: audio.AudioInput,
        events: Sequence[Event],
        sample_rate: float | None = None,
        fuma: bool = False,
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each event's index and its sound. Only those that are under way are held in memory."""
        if isinstance(events, Event):
            raise SeldError("events: expected a list of events, found one event")
        rate = audio.Blocks(source, self.layout, sample_rate, False, fuma).recorded_rate
        array, layout = self.layout.arrays[0], replace(self.layout, rate=round(rate))
        blocks = audio.Blocks(source, layout, sample_rate, False, fuma)
        return event_sounds(
            (block[:, : array.count] for block in blocks), array, layout.rate, events
        )

    def frames(
        self,
        source: audio.AudioInput,
        sample_rate: float | None = None,
        check_format: bool = True,
        fuma: bool = False,
    ) -> Frames:
        """The results before tracking, as `seld_tf.inference.frames` describes them. Frame t is
        centred on t × `card.hop_seconds`. The arguments are those of `predict`."""
        parts = list(
            self._runtime(audio.Blocks(source, self.layout, sample_rate, check_format, fuma))
        )
        return join_frames(parts, len(self.card.classes))


def find_array(array: PathLike | Array | None) -> Array | None:
    """Imports the readers of array files only if there is one to read."""
    if array is None or isinstance(array, Array):
        return array
    from seld_tf.config import load_array

    return load_array(array)


def read_ahead(blocks: Iterator[np.ndarray], samples: int) -> Iterator[np.ndarray]:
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
