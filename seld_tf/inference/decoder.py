"""The tracker: it joins the sources of one frame after another into events, offline and live."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from seld_tf.events import OTHER_CLASS, Event, with_distances
from seld_tf.geometry import Array, to_angles, wrap
from seld_tf.inference.chunker import Frames
from seld_tf.inference.motion import Motion, smoothed
from seld_tf.inference.sources import NO_CLASS, Source, angles, cosine, find_sources
from seld_tf.inference.stretch import Stretch

Notice = Literal["fault", "recovered", "overrun", "disconnected", "reconnected"]

_FLOOR = 0.05  # the least activity that counts towards a source
_CROSSING_SPEED = 12  # degrees a second
_SURE, _SURE_FRAMES = 0.95, 10  # a mean activity, and over how long at least


@dataclass(frozen=True)
class Thresholds:
    """An event starts above `start`, goes on above `release`, and bridges up to `gap` frames below
    it. It counts once it is `shortest` frames long, and one class alone has been above `start`.
    With `follow_other`, what a source's scores leave is one more class, `other`, so that a sound of
    no class is not named for a moment in which it resembles one. With `report_other`, those events
    are given too. An event is of no class if that has over `no_class_share` of its activity.

    With `presence`, an event starts where a source's presence is above that, and `start` is only
    for its class. So a tagger has the locator's events, however unsure it is of their names.

    With `merge_degrees`, an event is what comes from one direction, and has the class with the most
    activity. It ends early if that class has had `settle` frames' worth, and another then leads
    by as much; or sooner, if the model is sure of both.

    A source further than `jump_degrees` from where an event should be starts another. With
    `follow`, that place lies on a line through the event's last frames, about so many, and the
    event may pass behind another, and come out up to twice as far from that line. Its
    finished path is smoothed over `smooth` frames.
    """

    start: float
    release: float
    gap: int = 0
    shortest: int = 0
    merge_degrees: float = 0
    settle: int = 0
    jump_degrees: float = 0
    follow: int = 0
    smooth: int = 0
    follow_other: bool = False
    report_other: bool = False
    presence: float = 0
    no_class_share: float = 0.3


@dataclass(frozen=True)
class Update:
    """News of a live event. `time` is in seconds from the start of the audio.

    An `onset` or `direction` gives the present direction and distance, and the confidence so far.
    An `offset` gives them as in `Event`. Updates of one event share an `id`. The `label` is the
    best so far, and final in the `offset`. `ambiguous` is as in `Event`.

    A `fault` says in its `message` that a channel is dead. No event is reported until the update
    `recovered`. A sound card adds the kinds of `Interruption`. These notices belong to no event:
    their `id` is 0, and their angles are NaN.
    """

    kind: Literal["onset", "direction", "offset"] | Notice
    id: int
    label: str
    time: float
    azimuth: float
    elevation: float
    confidence: float
    ambiguous: str = ""
    message: str = ""
    distance: float | None = None

    @classmethod
    def notice(cls, kind: Notice, time: float, message: str) -> Update:
        return cls(kind, 0, "", time, math.nan, math.nan, math.nan, message=message)


@dataclass(slots=True)
class _Open:
    """`rival` holds the latest frames while another class than the settled one leads in them.
    `alive` is the last frame in which it was heard, or was passing behind another."""

    body: Stretch
    label: int
    motion: Motion
    last: int
    alive: int = 0
    rival: Stretch | None = None
    id: int | None = None
    reported: int = 0
    crossing: bool = False  # it shares a peak with another, so its place is only a guess


def _least_cosine(degrees: float) -> float:
    """Between two directions that are within this angle. 0 sets no limit."""
    return math.cos(math.radians(degrees)) if 0 < degrees <= 180 else -math.inf


class Decoder:
    """Frame t stands for the half hop on either side of t × hop.

    Args:
        report_every: For live use, the frames between `direction` updates; no events are then kept.
            Without it, finished events gather in `events`, with their trajectories.
        array: The microphones, if there are directions that they cannot tell.
    """

    def __init__(
        self,
        classes: Sequence[str],
        hop_seconds: float,
        thresholds: Thresholds,
        report_every: int | None = None,
        array: Array | None = None,
    ) -> None:
        self.events: list[Event] = []
        self._unwanted = None if thresholds.report_other else NO_CLASS
        self._names = {**dict(enumerate(classes)), NO_CLASS: OTHER_CLASS}
        self._hop, self._limits = hop_seconds, thresholds
        self._every, self._ambiguous = report_every, array.ambiguity if array else ""
        rough = array and thresholds.follow and array.reach.lift.any()
        self._plane = array.reach.plane.tolist() if array and rough else None
        merge = thresholds.merge_degrees
        jump = thresholds.jump_degrees or 2 * merge
        self._near = math.cos(math.radians(merge)) if merge else math.inf
        self._far, self._far_after_crossing = _least_cosine(jump), _least_cosine(2 * jump)
        self._floor = thresholds.release
        unsure_classes_add_up = merge and (len(classes) > 1 or thresholds.follow_other)
        if unsure_classes_add_up and not thresholds.presence:
            self._floor = min(_FLOOR, self._floor)
        self._open: list[_Open] = []
        self._updates: list[Update] = []
        self._frame = self._count = 0

    def push(self, frames: Frames) -> list[Update]:
        """Takes what `seld_tf.inference.frames` describes."""
        base = self._frame
        self._frame += len(frames["activity"])
        other = self._limits.follow_other
        for row, sources in find_sources(frames, self._floor, self._near, self._plane, other):
            self._close_until(base + row)
            self._assign(base + row, [s for s in sources if s.level > self._limits.release])
        self._close_until(self._frame)
        return self._take()

    def finish(self, seconds: float = math.inf) -> list[Update]:
        """Ends what is still sounding at the end of audio this long."""
        self._close_until(math.inf, seconds)
        self.events.sort(key=lambda event: event.onset)
        return self._take()

    def _take(self) -> list[Update]:
        updates, self._updates = self._updates, []
        return updates

    def _assign(self, frame: int, sources: list[Source]) -> None:
        """Each source prolongs an open event, or starts one. It may lie twice as far from an
        event of its own class as from another."""
        pairs, expected = [], [event.motion.at(frame) for event in self._open]
        for i, source in enumerate(sources):
            for event, place in zip(self._open, expected, strict=True):
                closeness = cosine(source.bearing, place)
                far = self._far_after_crossing if event.crossing else self._far
                fit = 1.0 if source.label == event.label and closeness > far else 0.0
                if closeness > self._near:
                    fit += 1.5
                if fit:
                    pairs.append((fit + closeness / 8, i, event))
        pairs.sort(key=lambda pair: -pair[0])
        takers: dict[int, _Open] = {}
        for _, i, event in pairs:
            if i not in takers and event.last < frame:
                takers[i], event.crossing = event, False
                self._extend(event, frame, sources[i])
        shared = set()
        for _, i, event in pairs:
            if event.last < frame and i in takers and self._crosses(event, takers[i], frame):
                event.alive, event.crossing, takers[i].crossing = frame, True, True
                shared.add(i)
        for i, source in enumerate(sources):
            if i not in takers and source.level > (self._limits.presence or self._limits.start):
                motion = Motion(self._limits.follow)
                takers[i] = _Open(self._stretch(frame), source.label, motion, frame)
                self._open.append(takers[i])
                self._extend(takers[i], frame, source)
            if i in takers and i not in shared:  # two that cross give one peak, which is neither's
                takers[i].motion.add(frame, source.bearing)

    def _stretch(self, frame: int) -> Stretch:
        return Stretch(frame, self._limits.start, self._limits.no_class_share)

    def _crosses(self, hidden: _Open, other: _Open, frame: int) -> bool:
        """Whether two events that are well under way are moving past each other."""
        follow = self._limits.follow
        if not follow:
            return False
        youngest = min(hidden.body.frames, other.body.frames)
        if youngest < follow / 2 or frame - hidden.last > 5 * follow:
            return False
        speed = math.dist(hidden.motion.velocity, other.motion.velocity) / self._hop
        return speed > math.radians(_CROSSING_SPEED)

    def _extend(self, event: _Open, frame: int, source: Source) -> None:
        event.last = event.alive = frame
        challenged = source.label != event.label
        if (
            challenged
            and (event.id or event.label == self._unwanted)
            and not event.rival
            and self._convinces(event.body, event.body.votes[event.label])
        ):
            event.rival = self._stretch(frame)
        (event.rival or event.body).add(frame, source, self._every is None)
        if rival := event.rival:
            lead = rival.votes[rival.label] - rival.votes[event.label]
            if lead <= 0:
                event.body.absorb(rival)
                event.rival = None
            elif rival.label in rival.likely_frames and self._convinces(rival, lead):
                self._emit(event.body, event.id, math.inf)
                event.body, event.label, event.rival, event.id = rival, rival.label, None, None
        elif challenged or not event.id:
            event.label = event.body.label
        self._report(event, frame, source)

    def _convinces(self, stretch: Stretch, votes: float) -> bool:
        """Whether a class has so much activity, or is so sure, that these frames are its own."""
        sure = (
            stretch.frames >= max(self._limits.shortest, _SURE_FRAMES)
            and votes >= _SURE * stretch.frames
        )
        return sure or votes >= self._limits.settle

    def _report(self, event: _Open, frame: int, source: Source) -> None:
        kind: Literal["onset", "direction"]
        if event.label not in event.body.likely_frames:
            return
        if event.label == self._unwanted and event.id is None:
            return
        if event.id is None and frame - event.body.first + 1 >= self._limits.shortest:
            self._count += 1
            event.id, kind, time = self._count, "onset", self._onset(event.body)
        elif event.id and self._every and frame - event.reported >= self._every:
            kind, time = "direction", frame * self._hop
        else:
            return
        event.reported, name = frame, self._names[event.label]
        values = *angles(source.vector), event.body.confidence(event.label), self._ambiguous
        metres = None if math.isnan(source.metres) else source.metres
        self._updates.append(Update(kind, event.id, name, time, *values, distance=metres))

    def _onset(self, stretch: Stretch) -> float:
        return max(0.0, (stretch.first - 0.5) * self._hop)

    def _close_until(self, frame: float, seconds: float = math.inf) -> None:
        """Closes the events that nothing from this frame on can prolong."""
        ended = [event for event in self._open if frame - event.alive > self._limits.gap + 1]
        for event in sorted(ended, key=lambda event: event.last):
            self._open.remove(event)
            if event.rival:
                event.body.absorb(event.rival)
            self._emit(event.body, event.id, seconds)

    def _emit(self, stretch: Stretch, id_: int | None, seconds: float) -> None:
        if id_ is None:
            return
        # One that was announced as `other` stays so, unless a class has since been likely.
        label = stretch.label if stretch.label in stretch.likely_frames else NO_CLASS
        name, offset = self._names[label], min((stretch.last + 0.5) * self._hop, seconds)
        means = *angles(stretch.vector), stretch.confidence(label)
        self._updates.append(
            Update("offset", id_, name, offset, *means, self._ambiguous, distance=stretch.metres)
        )
        if self._every is None and label != self._unwanted:
            rows = stretch.rows
            times, values = (
                rows[:, 0] * self._hop,
                np.column_stack([rows[:, 1:4], np.log(rows[:, 5])]),
            )
            if self._limits.smooth:
                values = smoothed(rows[:, 0], values, rows[:, 4] ** 2, self._limits.smooth)
            azimuth, elevation = to_angles(values[:, :3])
            path = np.column_stack([times, wrap(azimuth), elevation])
            event = Event(name, self._onset(stretch), offset, *means, path, self._ambiguous)
            event = with_distances(event, times, np.exp(values[:, 3]))
            self.events.append(replace(event, distance=stretch.metres))


def decode(
    frames: Iterable[Frames],
    classes: Sequence[str],
    hop_seconds: float,
    thresholds: Thresholds,
    array: Array | None = None,
) -> Decoder:
    """A decoder that has taken all these frames, and awaits `finish`."""
    decoder = Decoder(classes, hop_seconds, thresholds, array=array)
    for block in frames:
        decoder.push(block)
    return decoder
