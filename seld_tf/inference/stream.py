"""Live inference: blocks of audio in, news of events out."""

import numpy as np

from seld_tf.audio import Conditioner
from seld_tf.errors import SeldError
from seld_tf.inference.card import OUTPUTS
from seld_tf.inference.chunker import Frames
from seld_tf.inference.decoder import Decoder, Update
from seld_tf.inference.model import join_frames
from seld_tf.inference.tflite import STREAM_SIGNATURE, open_signature, read_card
from seld_tf.storage.paths import PathLike


class Stream:
    """Runs the `.tflite` export of a causal model on audio as it arrives.

    Args:
        model: The `.tflite` file.
        sample_rate: The rate of the audio.
        report_seconds: The time between an event's `direction` updates.
        check_format: Whether to refuse audio that is plainly the other four-channel format.
        fuma: Whether the audio is FuMa B-format (W, X, Y, Z).

    Attributes:
        frames: The `activity`, `azimuth` and `elevation`, each `(frames, classes)`, that the last
            call completed. One after another, they equal the offline `Model.frames`.
    """

    def __init__(
        self,
        model: PathLike,
        sample_rate: float,
        report_seconds: float = 0.1,
        check_format: bool = True,
        fuma: bool = False,
    ) -> None:
        self.card = card = read_card(model)
        if not card.streams:
            raise SeldError(
                f"{model}: expected a causal model, such as compact_stream; found {card.name}"
            )
        self._audio = Conditioner("audio", card.layout, sample_rate, check_format, fuma)
        every = max(1, round(report_seconds / card.hop_seconds))
        self._decoder = Decoder(
            card.classes, card.hop_seconds, card.thresholds, every, card.ambiguous
        )
        self._runner = open_signature(model, STREAM_SIGNATURE, threads=1)
        self._state = np.zeros(self._runner.get_input_details()["state"]["shape"], np.float32)
        self._held = np.zeros((0, card.channels), np.float32)
        self._samples = 0
        self._frame = -card.windowing.delay  # the frame that the next result stands for
        self._closed = False
        self._no_frames = join_frames([], len(card.classes))
        self.frames: Frames = self._no_frames

    def push(self, block: np.ndarray) -> list[Update]:
        """Takes any number of samples `(samples, channels)`, float or integer."""
        if self._closed:
            raise SeldError("audio: expected an open stream, found one that was closed")
        return self._advance(self._audio.push(np.asarray(block)))

    def close(self) -> list[Update]:
        """Gives the results of the last frames, and ends the events that are still sounding."""
        if self._closed:
            return []
        self._closed, windowing = True, self.card.windowing
        updates = self._advance(self._audio.flush(), windowing.delay + windowing.stride)
        return updates + self._decoder.finish(self._samples / self.card.sample_rate)

    def _advance(self, samples: np.ndarray, silent_frames: int = 0) -> list[Update]:
        self.frames = self._no_frames
        if not (len(samples) or silent_frames):  # a resampler gives its samples in bursts
            return []
        hop, stride = self.card.windowing.hop, self.card.windowing.stride
        self._samples += len(samples)
        held, step, results = np.concatenate([self._held, samples]), stride * hop, []
        if silent_frames:
            held = np.pad(held, [(0, silent_frames * hop), (0, 0)])
        while len(held) >= step:
            outputs = self._runner(waveform=held[None, :step], state=self._state)
            self._state, held = outputs["next_state"], held[step:]
            real = slice(max(0, -self._frame), max(0, -(-self._samples // hop) - self._frame))
            results.append({key: outputs[key][0, real] for key in OUTPUTS})
            self._frame += stride
        self._held = held
        if not results:
            return []
        self.frames = (
            results[0] if len(results) == 1 else join_frames(results, len(self.card.classes))
        )
        return self._decoder.push(self.frames)
