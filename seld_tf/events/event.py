"""A sound event and its path."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from seld_tf.geometry import between, to_angles, to_vectors, wrap
from seld_tf.geometry.arrays import Array


@dataclass(frozen=True)
class Event:
    """What sounded, when, and from where.

    Attributes:
        label: The class name.
        onset, offset: Seconds from the start of the recording.
        azimuth, elevation: The mean direction in degrees; NaN in a label that gives none.
        confidence: From 0 to 1: its class's mean activity while that is above the threshold.
        trajectory: Rows of (seconds, azimuth, elevation), or None for a source that stands still.
        ambiguous: What the microphones cannot tell, such as `up-down`. The direction then stands
            for all those that sound the same.
        distance: The mean distance in metres, if it is known.
        ranges: Rows of (seconds, metres), or None for a source that keeps its distance.
        sound_file: Where `predict --sounds_out` wrote its sound.
    """

    label: str
    onset: float
    offset: float
    azimuth: float
    elevation: float
    confidence: float = 1.0
    trajectory: np.ndarray | None = field(default=None, repr=False, compare=False)
    ambiguous: str = ""
    distance: float | None = None
    ranges: np.ndarray | None = field(default=None, repr=False, compare=False)
    sound_file: str = field(default="", repr=False)

    @property
    def has_direction(self) -> bool:
        return not math.isnan(self.azimuth)

    def frames(self, rate: float) -> range:
        """Of frames at this rate: those whose centres lie in it, or else the one at its middle."""
        first, last = self.onset * rate, self.offset * rate
        middle = int((first + last) / 2)
        inside = range(math.ceil(first - 0.5 - 1e-6), math.ceil(last - 0.5 - 1e-6))
        return inside or range(middle, middle + 1)

    def distances(self, seconds: np.ndarray) -> np.ndarray:
        """In metres at the given times; NaN if the distance is not known."""
        if self.ranges is None:
            return np.full(len(seconds), np.nan if self.distance is None else self.distance)
        return np.interp(seconds, *self.ranges.T)

    def directions(self, seconds: np.ndarray) -> np.ndarray:
        """Azimuth and elevation `(times, 2)` at the given times. Between two rows of its
        trajectory, it takes the shortest way at a steady speed."""
        if self.trajectory is None:
            return np.tile([float(self.azimuth), self.elevation], (len(seconds), 1))
        times, azimuth, elevation = self.trajectory.T
        vectors = to_vectors(azimuth, elevation)
        place = np.interp(seconds, times, np.arange(len(times)))
        before = place.astype(int)
        after = np.minimum(before + 1, len(times) - 1)
        return np.stack(
            to_angles(between(vectors[before], vectors[after], place - before)), axis=-1
        )


def from_path(
    label: str, onset: float, offset: float, path: np.ndarray, metres: np.ndarray
) -> Event:
    """The event that passes through rows of (seconds, azimuth, elevation), at these distances."""
    moves = np.ptp(path[:, 1:], axis=0).any()
    mean = to_angles(to_vectors(path[:, 1], path[:, 2]).sum(axis=0)) if moves else path[0, 1:]
    event = Event(label, onset, offset, float(wrap(mean[0])), float(mean[1]))
    return with_distances(replace(event, trajectory=path if moves else None), path[:, 0], metres)


def with_distances(event: Event, seconds: np.ndarray, metres: np.ndarray) -> Event:
    """The event with those of these distances that are not NaN."""
    ranges = np.column_stack([seconds, metres])[np.isfinite(metres)]
    if not len(ranges):
        return event
    changes = np.ptp(ranges[:, 1]) > 0
    return replace(event, distance=float(ranges[:, 1].mean()), ranges=ranges if changes else None)


def moving(event: Event, azimuth: float, elevation: float) -> Event:
    """The event, moving along the shortest way from its direction to this one."""
    path = np.array(
        [[event.onset, event.azimuth, event.elevation], [event.offset, azimuth, elevation]]
    )
    middle = to_angles(to_vectors(path[:, 1], path[:, 2]).sum(axis=0))
    return replace(
        event, azimuth=float(wrap(middle[0])), elevation=float(middle[1]), trajectory=path
    )


def flattened(event: Event, array: Array) -> Event:
    """The event with its path `mirrored`, and laid into the plane of a flat array."""
    return _remapped(event, lambda vectors: array.mirror(vectors) @ array.reach.plane)


def mirrored(event: Event, array: Array | None) -> Event:
    """The event with only as much of its direction as the array can tell."""
    if not (array and array.ambiguity):
        return event
    return replace(_remapped(event, array.mirror), ambiguous=array.ambiguity)


def _remapped(event: Event, change: Callable[[np.ndarray], np.ndarray]) -> Event:
    times = np.linspace(event.onset, event.offset, 2 + int(10 * (event.offset - event.onset)))
    if event.trajectory is not None and len(event.trajectory) > len(times):
        times = event.trajectory[:, 0]
    vectors = change(to_vectors(*event.directions(times).T))
    azimuth, elevation = map(float, to_angles(vectors.sum(axis=0)))
    path = None if event.trajectory is None else np.column_stack([times, *to_angles(vectors)])
    return replace(
        event,
        azimuth=wrap(azimuth),
        elevation=elevation,
        trajectory=path,
    )
