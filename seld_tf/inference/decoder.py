"""Turns frames of activity and direction into events, frame by frame, so that it also streams."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from seld_tf.events import Event
from seld_tf.geometry import to_angles, to_vectors, wrap
from seld_tf.inference.chunker import Frames


@dataclass(frozen=True)
class Thresholds:
    """An event starts above `start`, goes on above `release`, bridges up to `gap` frames below it,
    and counts once it is `shortest` frames long."""

    start: float
    release: float
    gap: int = 0
    shortest: int = 0


@dataclass(frozen=True)
class Update:
    """News of a live event. `time` is in seconds from the start of the audio.

    An `onset` or `direction` gives the present direction and activity; an `offset` gives the means
    over the event. Updates of one event share an `id`.
    """

    kind: Literal["onset", "direction", "offset"]
    id: int
    label: str
    time: float
    azimuth: float
    elevation: float
    confidence: float


@dataclass
class _Open:
    first: int
    last: int
    id: int | None = None
    reported: int = 0
    frames: int = 0
    activity: float = 0.0
    vector: tuple[float, float, float] = (0.0, 0.0, 0.0)
    path: array = field(default_factory=lambda: array("d"))


class Decoder:
    """Frame t stands for the half hop on either side of t × hop.

    Args:
        report_every: For live use, the frames between `direction` updates; no events are then kept.
            Without it, finished events gather in `events`, with their trajectories.
    """

    def __init__(
        self,
        classes: Sequence[str],
        hop_seconds: float,
        thresholds: Thresholds,
        report_every: int | None = None,
    ) -> None:
        self.events: list[Event] = []
        self._classes, self._hop, self._limits = classes, hop_seconds, thresholds
        self._every = report_every
        self._open: dict[int, _Open] = {}
        self._updates: list[Update] = []
        self._frame = self._count = 0

    def push(self, frames: Frames) -> list[Update]:
        """Takes `activity`, `azimuth` and `elevation`, each `(frames, classes)`."""
        activity, base = frames["activity"], self._frame
        self._frame += len(activity)
        where = np.nonzero(activity > self._limits.release)
        if len(where[0]):
            angles = [frames[key][where].astype(float) for key in ("azimuth", "elevation")]
            columns = (where[0] + base, where[1], activity[where], *angles, to_vectors(*angles))
            for frame, *rest in zip(*(column.tolist() for column in columns), strict=True):
                self._close_until(frame)
                self._extend(frame, *rest)
        self._close_until(self._frame)
        return self._take()

    def finish(self, seconds: float = math.inf) -> list[Update]:
        """Ends what is still sounding at the end of audio this long."""
        for label in list(self._open):
            self._close(label, seconds)
        self.events.sort(key=lambda event: event.onset)
        return self._take()

    def _take(self) -> list[Update]:
        updates, self._updates = self._updates, []
        return updates

    def _extend(
        self, frame: int, label: int, level: float, azimuth: float, elevation: float, xyz: list
    ) -> None:
        event = self._open.get(label)
        if event is None:
            if level <= self._limits.start:
                return
            event = self._open[label] = _Open(frame, frame)
        x, y, z = event.vector
        event.vector = x + level * xyz[0], y + level * xyz[1], z + level * xyz[2]
        event.last, event.frames, event.activity = frame, event.frames + 1, event.activity + level
        if self._every is None:
            event.path.extend((frame * self._hop, wrap(azimuth), elevation))
        kind: Literal["onset", "direction"]
        if event.id is None and frame - event.first + 1 >= self._limits.shortest:
            self._count += 1
            event.id, kind, time = self._count, "onset", self._onset(event)
        elif event.id and self._every and frame - event.reported >= self._every:
            kind, time = "direction", frame * self._hop
        else:
            return
        event.reported, name = frame, self._classes[label]
        self._updates.append(Update(kind, event.id, name, time, wrap(azimuth), elevation, level))

    def _onset(self, event: _Open) -> float:
        return max(0.0, (event.first - 0.5) * self._hop)

    def _close_until(self, frame: int) -> None:
        """Closes the events that nothing from this frame on can prolong."""
        ended = [
            (e.last, k) for k, e in self._open.items() if frame - e.last > self._limits.gap + 1
        ]
        for _, label in sorted(ended):
            self._close(label, math.inf)

    def _close(self, label: int, seconds: float) -> None:
        event = self._open.pop(label)
        if event.id is None:
            return
        azimuth, elevation = map(float, to_angles(np.array(event.vector)))
        name, offset = self._classes[label], min((event.last + 0.5) * self._hop, seconds)
        means = wrap(azimuth), elevation, event.activity / event.frames
        self._updates.append(Update("offset", event.id, name, offset, *means))
        if self._every is None:
            path = np.array(event.path).reshape(-1, 3)
            self.events.append(Event(name, self._onset(event), offset, *means, path))


def decode(
    frames: Iterable[Frames], classes: Sequence[str], hop_seconds: float, thresholds: Thresholds
) -> Decoder:
    """A decoder that has taken all these frames, and awaits `finish`."""
    decoder = Decoder(classes, hop_seconds, thresholds)
    for block in frames:
        decoder.push(block)
    return decoder
