"""Live inference: blocks of audio in, news of events out."""

import math
import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from seld_tf.audio import Conditioner
from seld_tf.audio.dead_channels import ChannelWatch, describe
from seld_tf.audio.samples import check_rate
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.geometry.channels import Ambisonics
from seld_tf.inference.chunker import Frames, real_frames
from seld_tf.inference.decoder import Decoder, Update
from seld_tf.inference.frames import completed, join_frames, no_frames
from seld_tf.inference.lite import LiteModel, check_classes, open_lite
from seld_tf.inference.model import Model, find_array
from seld_tf.storage.paths import PathLike

if TYPE_CHECKING:
    from seld_tf.inference.tagging.audioset import Classes

# A channel dies within a block, and a model's directions reach back in time.
_BEFORE_FAULT_SECONDS, _AFTER_FAULT_SECONDS = 0.06, 0.3
_SPARE_SECONDS = 0.5  # for what a resampler holds


class Stream:
    """Runs a model on audio as it arrives.

    Args:
        model: `locator`, `audioset`, or the `.tflite` file of a taught or causal model.
        sample_rate: The rate of the audio.
        report_seconds: The time between an event's `direction` updates.
        check_format: Whether to refuse audio of another format, and to watch for dead channels.
        fuma: Whether the audio is FuMa B-format (W, X, Y, Z).
        array: The device, by its name or its file. Only those two need it; for a file, it
            says that the audio is stored otherwise, as `a_format` does for a model of FOA.
        stated: How the audio's metadata says that it holds FOA.
        threshold: For an event, from 0 to 1, in place of the model's own.
        report_other: Whether a sound of no class is an event too, of the class `other`.
        classes: As for `seld_tf.load`.

    Attributes:
        frames: Those that the last call completed. For a causal model, one after another they
            equal the offline `Model.frames`. A locator's lack its hindsight.
    """

    def __init__(
        self,
        model: PathLike | LiteModel,
        sample_rate: float,
        report_seconds: float = 0.1,
        check_format: bool = True,
        fuma: bool = False,
        array: PathLike | Array | None = None,
        stated: Ambisonics | None = None,
        threshold: float | None = None,
        report_other: bool = False,
        classes: Classes | None = None,
    ) -> None:
        if isinstance(model, Model):
            raise SeldError("Stream: expected `locator` or a .tflite file, found a loaded model")
        check_classes(model, classes)
        device = find_array(array)
        file = (
            open_lite(model, device, (), classes) if isinstance(model, str | os.PathLike) else model
        )
        self.card = card = file.card.with_threshold(threshold).with_others(report_other)
        if not card.streams:
            raise SeldError(
                f"{file.path}: expected a causal model, such as compact_stream; found {card.name}"
            )
        stated = "fuma" if fuma else stated
        check_rate("audio", sample_rate)
        self.layout = card.layout_for(device).as_stated("audio", stated)
        self._open_audio = partial(
            Conditioner,
            "audio",
            self.layout,
            sample_rate,
            check=check_format,
            stated=stated,
            live=True,
        )
        self._audio: Conditioner | None = None  # the first block shows how many channels there are
        self._faults: list[list[float]] = []  # when each began and ended, in seconds
        every = max(1, round(report_seconds / card.hop_seconds))
        self._decoder = Decoder(card.classes, card.hop_seconds, card.thresholds, every, card.array)
        self._step = file.live()
        self._held = np.zeros((0, card.channels), np.float32)
        self._rate, self._channels = sample_rate, 0
        self._pushed = self._samples = 0  # at the audio's rate, and at the model's
        self._skipped = 0.0
        self._frame = -card.stream_delay  # the frame that the next result stands for
        self._closed = False
        self._no_frames = no_frames(len(card.classes))
        self.frames: Frames = self._no_frames

    def push(self, block: np.ndarray) -> list[Update]:
        """Takes any number of samples `(samples, channels)`, float or integer."""
        if self._closed:
            raise SeldError("audio: expected an open stream, found one that was closed")
        block = np.asarray(block)
        if self._audio is None:
            if block.ndim != 2:
                raise SeldError(f"audio: expected shape (samples, channels), found {block.shape}")
            self._audio, self._channels = self._open_audio(block.shape[1]), block.shape[1]
        samples = self._audio.push(block)
        self._pushed += len(block)
        return self._adjusted(self._notices() + self._advance(samples))

    def skip(self, seconds: float) -> list[Update]:
        """Says that so much audio is missing, so that later times stay true. It counts as silence,
        of which only enough is computed to end the events that were sounding."""
        card, updates, silent = self.card, [], 0
        if self._audio is not None:
            frames = card.stream_delay + card.windowing.stride + card.thresholds.gap
            silent = round(min(seconds, frames * card.hop_seconds + _SPARE_SECONDS) * self._rate)
            updates = self.push(np.zeros((silent, self._channels), np.float32))
        self._skipped += seconds - silent / self._rate
        return updates

    @property
    def seconds(self) -> float:
        """The time at the end of what has been pushed and skipped."""
        return self._pushed / self._rate + self._skipped

    def close(self) -> list[Update]:
        """Gives the results of the last frames, and ends the events that are still sounding."""
        if self._closed:
            return []
        self._closed, windowing = True, self.card.windowing
        if self._audio is None:
            return []
        updates = self._advance(self._audio.flush(), self.card.stream_delay + windowing.stride)
        return self._adjusted(updates + self._decoder.finish(self._samples / self.card.sample_rate))

    def _adjusted(self, updates: list[Update]) -> list[Update]:
        if self._skipped:
            updates = [replace(update, time=update.time + self._skipped) for update in updates]
        return self._without_elevation(updates)

    @property
    def _watches(self) -> list[ChannelWatch]:
        return self._audio.watches if self._audio else []

    def _notices(self) -> list[Update]:
        notices = []
        for watch in self._watches:
            for change in watch.changes:
                if self._faults and self._faults[-1][1] == math.inf:
                    self._faults[-1][1] = change.time
                if change.dead:
                    self._faults.append([change.time, math.inf])
                    notices.append(Update.notice("fault", change.time, describe(change.dead)))
                else:
                    notices.append(Update.notice("recovered", change.time, "every channel is live"))
            watch.changes.clear()
        return notices

    def _muted(self, frames: Frames, first: int) -> Frames:
        """Without activity in the frames that a dead channel spoils."""
        times = (first + np.arange(len(frames["activity"]))) * self.card.hop_seconds
        sound = np.ones(len(times), np.float32)
        for start, end in self._faults:
            sound[
                (times >= start - _BEFORE_FAULT_SECONDS) & (times < end + _AFTER_FAULT_SECONDS)
            ] = 0
        now = first * self.card.hop_seconds
        self._faults = [fault for fault in self._faults if now < fault[1] + _AFTER_FAULT_SECONDS]
        return frames | {name: frames[name] * sound[:, None] for name in ("activity", "presence")}

    def _without_elevation(self, updates: list[Update]) -> list[Update]:
        """Changes them only if the device does not record it."""
        (array,) = self.layout.arrays
        if not updates or not (array.horizontal or any(w.lacks_z for w in self._watches)):
            return updates
        ambiguous = replace(array, horizontal=True).ambiguity
        return [replace(u, elevation=0.0, ambiguous=ambiguous) if u.id else u for u in updates]

    def _advance(self, samples: np.ndarray, silent_frames: int = 0) -> list[Update]:
        self.frames = self._no_frames
        if not (len(samples) or silent_frames):  # a resampler gives its samples in bursts
            return []
        hop, stride = self.card.windowing.hop, self.card.windowing.stride
        self._samples += len(samples)
        held, step, results = np.concatenate([self._held, samples]), stride * hop, []
        if silent_frames:
            held = np.pad(held, [(0, silent_frames * hop), (0, 0)])
        first = max(0, self._frame)
        while len(held) >= step:
            outputs, held = self._step(held[:step]), held[step:]
            real = real_frames(self._frame, self._samples, hop)
            results.append({key: values[real] for key, values in completed(outputs).items()})
            self._frame += stride
        self._held = held
        if not results:
            return []
        self.frames = (
            results[0] if len(results) == 1 else join_frames(results, len(self.card.classes))
        )
        if self._faults:
            self.frames = self._muted(self.frames, first)
        return self._decoder.push(self.frames)
