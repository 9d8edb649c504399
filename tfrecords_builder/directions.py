"""Measures where labelled sounds come from, and names the cause if the labels say otherwise."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from seld_tf import audio
from seld_tf.audio import Take
from seld_tf.config import load_config
from seld_tf.events import Event
from seld_tf.features import FrontEnd
from seld_tf.geometry import TAU_ARRAY, separation, to_vectors
from seld_tf.geometry.arrays import Array

_SECONDS = 0.24
_EACH = 6  # stretches of a recording
_TOP_HZ = 7000
_CAP = 45  # degrees; a measurement further off is simply wrong
_HOPELESS = 50  # a median error that no room explains
_MOST_REREAD = 24

# Each maps a label's azimuth and elevation to the direction that it would stand for.
_SLIPS: dict[str, Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
    "the azimuth is mirrored (left is +90°)": lambda a, e: (-a, e),
    "the elevation is upside down (up is +90°)": lambda a, e: (a, -e),
    "the azimuth is mirrored and the elevation upside down": lambda a, e: (-a, -e),
    "the azimuth and elevation columns are swapped": lambda a, e: (e, a),
    "the angles are in radians": lambda a, e: (np.degrees(a), np.degrees(e)),
    "the elevation counts down from the top": lambda a, e: (a, 90 - e),
    "the azimuth is a compass bearing (x is 0°, y is +90°)": lambda a, e: (90 - a, e),
    "front and back are swapped": lambda a, e: (180 - a, e),
    "the azimuth counts from the left": lambda a, e: (a + 90, e),
    "the azimuth counts from the right": lambda a, e: (a - 90, e),
    "the azimuth counts from the back": lambda a, e: (a + 180, e),
}


@dataclass(frozen=True)
class Stretch:
    """A moment in which one source sounds alone, with its labelled and its measured direction."""

    path: Take
    start: float
    angles: tuple[float, float]
    measured: np.ndarray


def _alone(events: Sequence[Event], seconds: float) -> list[tuple[float, Event]]:
    """The starts of the events whose first moments nothing else overlaps."""
    ordered, found, busy = sorted(events, key=lambda event: event.onset), [], 0.0
    for event, following in itertools.zip_longest(ordered, ordered[1:]):
        start = max(event.onset, busy)
        if start + _SECONDS <= min(
            event.offset + 0.1, seconds, following.onset if following else seconds
        ):
            found.append((start, event))
        busy = max(busy, event.offset + 0.1)
    return found[:: max(1, len(found) // _EACH)][:_EACH]


class Direction:
    """Measures one format's audio with the compact models' front end. Threads may share it."""

    def __init__(self, array: Array) -> None:
        self._array = array
        settings = [f"features.mel_max_hz={_TOP_HZ}", "features.mel_bands=32"]
        features = load_config(f"compact_{array.format}", settings).features.for_array(array, "")
        self._layout, front_end = features.layout, FrontEnd(features)
        spec = tf.TensorSpec((None, round(_SECONDS * self._layout.rate), self._layout.channels))
        self._extract = tf.function(
            lambda x: front_end(x)["soundfield"], autograph=False
        ).get_concrete_function(spec)
        self._size = spec.shape[1]

    @property
    def _assumed(self) -> str:
        if self._array.ambisonics:
            return "is it FOA, in the order W, Y, Z, X?"
        if self._array != TAU_ARRAY:
            return "are the positions in array.yaml right, and in channel order?"
        return "with no array.yaml, the microphones are taken to be TAU's tetrahedron"

    def stretches(self, path: Take, seconds: float, events: Sequence[Event]) -> list[Stretch]:
        """Of a file this long that has these labels."""
        found = _alone(events, seconds)
        if not found:
            return []
        measured = self._measure(np.stack([self._read(path, start) for start, _ in found]))
        return [
            Stretch(
                path, start, tuple(event.directions(np.array([start + _SECONDS / 2]))[0]), vector
            )
            for (start, event), vector in zip(found, measured, strict=True)
            if vector.any()
        ]

    def _read(self, path: Take, start: float) -> np.ndarray:
        samples = audio.read_microphones(path, self._layout, start, _SECONDS)[: self._size]
        return np.pad(samples, [(0, self._size - len(samples)), (0, 0)])

    def _measure(self, waveforms: np.ndarray) -> np.ndarray:
        """Trusts the coherent bins whose power has just risen, ahead of the reflections."""
        field = self._extract(waveforms).numpy().astype(float)
        power = field[..., 0] + 1e-40
        vectors = field[:, 1:, :, 2:] / np.sqrt(power * field[..., 1] + 1e-60)[:, 1:, :, None]
        rise = np.maximum(0, 1 - np.maximum.accumulate(power, axis=1)[:, :-1] / power[:, 1:])
        loudness = (power[:, 1:] / power.max(axis=(1, 2), keepdims=True)) ** 0.2
        weights = (rise + 0.05) * loudness * np.sum(vectors**2, axis=-1)
        sums = np.einsum("ntb,ntbx->nx", weights, vectors)
        return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-30)

    def errors(self, angles: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """Degrees between labels `(2, n)` and measurements, as far as the array can tell."""
        labelled = to_vectors(*angles)
        if self._array.ambiguity in ("up-down", "elevation"):  # its elevation is too rough to use
            return separation(to_vectors(angles[0], 0), _flattened(measured))
        return separation(self._array.mirror(labelled), measured)

    def median_error(self, stretches: Sequence[Stretch]) -> float:
        return float(np.median(self.errors(*_columns(stretches))))

    def faults(self, recordings: Sequence[Sequence[Stretch]]) -> list[str]:
        """What is wrong with all the recordings or, failing that, with single ones."""
        every = [stretch for own in recordings for stretch in own]
        if len(every) < 4:
            return []
        error = self.median_error(every)
        cause = self._cause(every, 0.7)
        if cause or (error > _HOPELESS and len(every) >= 12):
            cause = cause or f"no simple cause fits; {self._assumed}"
            return [_message(audio.path_of(every[0].path).parent, error, cause)]
        # A wrong guess is likelier with the few stretches of one recording, so it takes more.
        suspects = [own for own in recordings if len(own) >= 4 and self.median_error(own) > 35]
        causes = [(own, self._cause(own, 0.3)) for own in suspects]
        return [_message(own[0].path, self.median_error(own), c) for own, c in causes if c]

    def _cause(self, stretches: Sequence[Stretch], ratio: float) -> str | None:
        """The slips that would bring the error below this share of itself, if any do so clearly."""
        angles, measured = _columns(stretches)
        as_given = np.minimum(self.errors(angles, measured), _CAP)
        if as_given.mean() < 8:
            return None
        options = {
            name: self.errors(np.array(slip(*angles)), measured) for name, slip in _SLIPS.items()
        }
        some = slice(None, None, -(-len(stretches) // _MOST_REREAD))
        if as_given.mean() > 20:
            waveforms = np.stack([self._read(s.path, s.start) for s in stretches[some]])
            for name, order in self._orders():
                options[name] = self.errors(angles[:, some], self._measure(waveforms[..., order]))
        fits = {}
        for name, errors in options.items():
            before = as_given if name in _SLIPS else as_given[some]
            gains = before - np.minimum(errors, _CAP)
            clear = gains.mean() > 3 * gains.std() / np.sqrt(len(gains))
            if clear and gains.mean() > (1 - ratio) * before.mean():
                fits[name] = np.median(errors)
        best = [name for name in fits if fits[name] < min(fits.values()) + 2]
        return "probably " + ", or ".join(best[:3]) if best else None

    def _orders(self) -> Iterator[tuple[str, list[int]]]:
        """Every other order of four channels; of more, swapped pairs and reversed ones."""
        count = self._layout.channels
        straight = list(range(count))
        orders = [list(order) for order in itertools.permutations(straight)] if count <= 4 else []
        if not orders:
            orders = [straight[::-1], [0, *straight[:0:-1]]] + [
                [{a: b, b: a}.get(n, n) for n in straight]
                for a, b in itertools.combinations(straight, 2)
            ]
        for order in orders:
            if self._array.ambisonics == "acn" and order == [0, 2, 3, 1]:
                yield "the channels are swapped: they are FuMa's W, X, Y, Z, not W, Y, Z, X", order
            elif order != straight:
                listed = ", ".join(str(channel + 1) for channel in order)
                yield f"the channels are swapped and belong in the order {listed}", order


def _flattened(vectors: np.ndarray) -> np.ndarray:
    flat = vectors * [1, 1, 0]
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-30)


def _columns(stretches: Sequence[Stretch]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([s.angles for s in stretches]).T, np.array([s.measured for s in stretches])


def _message(where: Take, error: float, cause: str) -> str:
    return f"{where}: expected sounds where their labels say, found them {error:.0f}° off; {cause}"
