"""Sums over some frames of an event."""

import math
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from seld_tf.inference.sources import NO_CLASS, Source, Vector


@dataclass(slots=True)
class Stretch:
    """A class is likely in a frame if its activity there is above the `threshold`. No class is
    likely if the source itself is.

    Attributes:
        votes: Each class's activity.
        likely_votes, likely_frames: That of the frames in which it is likely, and their number.
    """

    first: int
    threshold: float
    no_class_share: float
    last: int = 0
    frames: int = 0
    level: float = 0.0
    vector: Vector = (0.0, 0.0, 0.0)
    log_metres: float = 0.0
    votes: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    likely_votes: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    likely_frames: Counter[int] = field(default_factory=Counter)
    path: array = field(default_factory=lambda: array("d"))

    @property
    def label(self) -> int:
        """The class with the most activity, of those that have been likely if any has; or no class,
        if that has much of it."""
        unnamed = self.votes.get(NO_CLASS, 0) if NO_CLASS in self.likely_frames else 0
        if unnamed > self.no_class_share * self.level:
            return NO_CLASS
        likely = [label for label in self.likely_frames if label != NO_CLASS]
        return max(likely or self.votes, key=self.votes.__getitem__)

    def confidence(self, label: int) -> float:
        """The mean activity of a class while it is likely."""
        return self.likely_votes[label] / self.likely_frames[label]

    @property
    def metres(self) -> float | None:
        return None if math.isnan(self.log_metres) else math.exp(self.log_metres / self.level)

    @property
    def rows(self) -> np.ndarray:
        """Of frame, x, y, z, level and metres."""
        return np.array(self.path).reshape(-1, 6)

    def add(self, frame: int, source: Source, keep_path: bool) -> None:
        (x, y, z), (u, v, w), level = self.vector, source.vector, source.level
        self.vector = x + level * u, y + level * v, z + level * w
        self.last, self.frames, self.level = frame, self.frames + 1, self.level + level
        self.log_metres += level * math.log(source.metres)
        for label, vote in source.votes:
            self.votes[label] += vote
            activity = level if label == NO_CLASS else vote
            if activity > self.threshold:
                self.likely_votes[label] += min(activity, 1.0)
                self.likely_frames[label] += 1
        if keep_path:
            self.path.extend((frame, u, v, w, level, source.metres))

    def absorb(self, later: Stretch) -> None:
        (x, y, z), (u, v, w) = self.vector, later.vector
        self.vector, self.last = (x + u, y + v, z + w), later.last
        self.frames, self.level = self.frames + later.frames, self.level + later.level
        self.log_metres += later.log_metres
        for label, vote in later.votes.items():
            self.votes[label] += vote
        for label, vote in later.likely_votes.items():
            self.likely_votes[label] += vote
        self.likely_frames += later.likely_frames
        self.path.extend(later.path)
