"""A user's measured impulse responses, in place of simulated rooms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.signal import oaconvolve

from seld_tf import audio, storage
from seld_tf.datasets.listing import walk_takes
from seld_tf.errors import SeldError
from seld_tf.events import Event
from seld_tf.geometry import FOA_XYZ, Array, separation, to_angles, to_vectors, wrap
from seld_tf.storage.paths import PathLike

_LONGEST_SECONDS = 3
_BEFORE_SECONDS, _DIRECT_SECONDS = 0.002, 0.002  # around the first arrival
_AZIMUTH, _ELEVATION = (
    re.compile(rf"(?<![a-z])(?:{names})[_ =]?([-+]?\d+(?:\.\d+)?)", re.IGNORECASE)
    for names in ("az|azi|azim|azimuth", "el|ele|elev|elevation")
)


@dataclass(frozen=True)
class Response:
    """`taps` `(samples, channels)` start at the direct sound, and have unit energy."""

    taps: np.ndarray
    azimuth: float
    elevation: float


@dataclass(frozen=True)
class MeasuredRoom:
    """FOA responses are turned to where a sound should be. For other arrays, the sound is moved to
    the nearest response."""

    name: str
    responses: Sequence[Response]
    turns: bool

    @property
    def fingerprint(self) -> str:
        return storage.digest(
            [[r.azimuth, r.elevation, r.taps[:99].round(4).tolist()] for r in self.responses]
        )

    def _nearest(self, event: Event) -> Response:
        measured = to_vectors(*np.transpose([(r.azimuth, r.elevation) for r in self.responses]))
        return self.responses[
            int(np.argmin(separation(measured, to_vectors(event.azimuth, event.elevation))))
        ]

    def placed(self, event: Event) -> Event:
        """Where the sound will be heard from. Its distance is not known."""
        if self.turns:
            return replace(event, distance=None)
        nearest = self._nearest(event)
        return Event(event.label, event.onset, event.offset, nearest.azimuth, nearest.elevation)

    def hear(self, event: Event, samples: np.ndarray, rate: int) -> np.ndarray:
        """`(samples, channels)` of a dry sound at a `placed` event."""
        response = self._nearest(event)
        wet = oaconvolve(samples[:, None].astype(np.float32), response.taps, axes=0)
        if self.turns:
            azimuth, elevation = event.directions(event.onset + np.arange(len(wet)) / rate).T
            x, y, z = wet[:, FOA_XYZ].T
            level = (x + 1j * y) * np.exp(-1j * np.radians(response.azimuth))
            upright = (level.real + 1j * z) * np.exp(
                1j * np.radians(elevation - response.elevation)
            )
            level = (upright.real + 1j * level.imag) * np.exp(1j * np.radians(azimuth))
            wet[:, FOA_XYZ] = np.column_stack([level.real, level.imag, upright.imag])
        return wet


def named_direction(name: str) -> tuple[float, float] | None:
    """The azimuth and elevation in a name such as `az-40_el10`."""
    azimuth, elevation = _AZIMUTH.search(name), _ELEVATION.search(name)
    if not azimuth:
        return None
    return float(azimuth[1]), float(elevation[1]) if elevation else 0.0


def read_rooms(folder: PathLike, array: Array, rate: int) -> list[MeasuredRoom]:
    """A subfolder is a room. So is each FOA file whose name gives no direction."""
    rooms: dict[str, list[Response]] = {}
    for take in walk_takes(Path(folder)):
        taps = audio.read_microphones(take, audio.Layout((array,), rate), 0, _LONGEST_SECONDS)
        if not taps.any():
            raise SeldError(f"{take}: expected an impulse response, found silence")
        size = np.abs(taps).max(axis=1)
        arrival = int(np.argmax(size > 0.3 * size.max()))
        taps = taps[max(0, arrival - round(_BEFORE_SECONDS * rate)) :]
        place = audio.path_of(take).relative_to(folder)
        if named := named_direction(take.stem):
            room, angles = place.parent, named
        elif array.ambisonics:
            direct = taps[: round((_BEFORE_SECONDS + _DIRECT_SECONDS) * rate)]
            room, angles = place, to_angles(direct[:, 0] @ direct[:, FOA_XYZ])
        else:
            raise SeldError(f"{take}: expected its direction in its name, as in az-40_el10.wav")
        if abs(angles[1]) > 90:
            raise SeldError(f"{take}: expected an elevation from -90 to 90, found {angles[1]:g}")
        response = Response(
            taps / np.linalg.norm(taps[:, 0]), wrap(float(angles[0])), float(angles[1])
        )
        rooms.setdefault(str(room), []).append(response)
    if not rooms:
        raise SeldError(f"{folder}: expected a folder with audio files, found none")
    return [MeasuredRoom(name, own, bool(array.ambisonics)) for name, own in rooms.items()]
