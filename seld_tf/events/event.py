"""A sound event and its path."""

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
        azimuth, elevation: The mean direction in degrees.
        confidence: The mean activity, from 0 to 1.
        trajectory: Rows of (seconds, azimuth, elevation), or None for a source that stands still.
        ambiguous: What the microphones cannot tell, such as `up-down`. The direction then stands
            for all those that sound the same.
    """

    label: str
    onset: float
    offset: float
    azimuth: float
    elevation: float
    confidence: float = 1.0
    trajectory: np.ndarray | None = field(default=None, repr=False, compare=False)
    ambiguous: str = ""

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


def moving(event: Event, azimuth: float, elevation: float) -> Event:
    """The event, moving along the shortest way from its direction to this one."""
    path = np.array(
        [[event.onset, event.azimuth, event.elevation], [event.offset, azimuth, elevation]]
    )
    middle = to_angles(to_vectors(path[:, 1], path[:, 2]).sum(axis=0))
    return replace(
        event, azimuth=float(wrap(middle[0])), elevation=float(middle[1]), trajectory=path
    )


def mirrored(event: Event, array: Array | None) -> Event:
    """The event with only as much of its direction as the array can tell."""
    if not (array and array.ambiguity):
        return event
    times = np.linspace(event.onset, event.offset, 2 + int(10 * (event.offset - event.onset)))
    if event.trajectory is not None and len(event.trajectory) > len(times):
        times = event.trajectory[:, 0]
    vectors = array.mirror(to_vectors(*event.directions(times).T))
    azimuth, elevation = map(float, to_angles(vectors.sum(axis=0)))
    path = None if event.trajectory is None else np.column_stack([times, *to_angles(vectors)])
    return replace(
        event,
        azimuth=wrap(azimuth),
        elevation=elevation,
        trajectory=path,
        ambiguous=array.ambiguity,
    )
