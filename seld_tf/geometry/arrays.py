"""The one description of the microphones: their channels and rate, how they hear a plane wave, and
which directions they cannot tell apart. FOA, a ring, a stereo pair and a head are all arrays."""

import itertools
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from seld_tf.geometry.angles import to_vectors
from seld_tf.geometry.channels import (
    AMBISONIC_CHANNELS,
    CHANNEL_NAMES,
    FOA_CHANNELS,
    FROM_ACN,
    SPEED_OF_SOUND,
    TETRAHEDRON,
    Ambisonics,
    Format,
    foa_gains,
)
from seld_tf.geometry.measured import Measured

MAX_MICROPHONES = 32
MAX_RADIUS = 0.5  # metres; sources must be far beside it, and delays short beside a window
MOST_RECORDED = 256
LOWEST_RATE, _HIGHEST_RATE = 8000, 768000
_FLAT = 0.05  # an extent below this share of the largest tells nothing
_FLAT_IF_MEASURED = 0.2
_LOW_HZ = 400  # where even a head is small beside a wave
_MIRRORS = ("front-back", "left-right", "up-down")
_ANGLES = 361


class Reach(NamedTuple):
    """The directions among which an array tells sources apart, as arrays or tensors.

    Attributes:
        plane: `(3, 3)`: projects a vector onto them. It changes nothing if they fill a sphere.
        lift: For a flat array, its normal, along which a direction is only rough. Else zeros.
        front: For a line, the side on which they lie. Else zeros.
    """

    plane: Any
    lift: Any
    front: Any


@dataclass(frozen=True)
class Array:
    """One of `microphones`, `ambisonics` and `measured` says how it hears.

    Attributes:
        microphones: Each one's x, y and z in metres.
        sphere: Whether they sit on a rigid sphere around the origin, instead of in the open.
        facing: The azimuth and elevation of each one's axis, if they are directional.
        pattern: How much of each one's gain is the same all round: 0.5 for a cardioid.
        ambisonics: How the device's files hold FOA. They are turned into ACN order on reading.
        channels: Which of a recording's channels are the microphones, counted from 1.
        recorded_channels: How many the device records in all.
        rate: The device's sample rate.
        horizontal: Whether elevation is unknown, so that every direction is put on the horizon.
    """

    microphones: tuple[tuple[float, float, float], ...] = ()
    sphere: bool = False
    facing: tuple[tuple[float, float], ...] = ()
    pattern: tuple[float, ...] = ()
    ambisonics: Ambisonics | None = None
    measured: Measured | None = field(default=None, repr=False)
    channels: tuple[int, ...] = ()
    recorded_channels: int | None = None
    rate: int | None = None
    horizontal: bool = False
    name: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.microphones, self.ambisonics, self.measured))) != 1:
            raise ValueError("expected either microphones, or ambisonics, or a device")
        if not 2 <= self.count <= MAX_MICROPHONES:
            raise ValueError(f"expected 2 to {MAX_MICROPHONES} microphones, found {self.count}")
        if (self.facing or self.pattern) and not (
            len(self.facing) == len(self.pattern) == len(self.microphones)
        ):
            raise ValueError("expected a facing and a pattern for each microphone")
        if not all(0 <= share <= 1 for share in self.pattern):
            raise ValueError("expected a pattern's name, or a number from 0 (figure8) to 1 (omni)")
        if self.rate is not None and not LOWEST_RATE <= self.rate <= _HIGHEST_RATE:
            raise ValueError(
                f"expected a rate of {LOWEST_RATE} to {_HIGHEST_RATE} Hz, found {self.rate}"
            )
        self._check_channels()
        if self.microphones:
            self._check_positions()

    def _check_channels(self) -> None:
        most, listed = self.recorded_channels or MOST_RECORDED, self.channels
        if self.recorded_channels is not None and not listed:
            raise ValueError("expected channels beside recorded_channels")
        if listed and not len(listed) == len(set(listed)) == self.count:
            raise ValueError(f"expected {self.count} different channels, found {list(listed)}")
        if not all(1 <= channel <= most <= MOST_RECORDED for channel in listed):
            raise ValueError(
                f"expected channels counted from 1, up to {most}; found {list(listed)}"
            )

    def _check_positions(self) -> None:
        radii = np.linalg.norm(self.positions, axis=1)
        if not radii.max() <= MAX_RADIUS:
            raise ValueError(
                f"expected positions in metres, within {MAX_RADIUS} of the array's centre; found "
                f"one at {radii.max():.3g}"
            )
        for i, j in itertools.combinations(range(self.count), 2):
            alike = np.allclose(self._lobes[i], self._lobes[j], atol=0.02)
            if alike and np.linalg.norm(self.positions[i] - self.positions[j]) < 0.002:
                raise ValueError(f"expected microphones {i + 1} and {j + 1} at least 2 mm apart")
        if self.sphere and (self.facing or radii.min() < 0.95 * radii.max()):
            raise ValueError(
                "expected a sphere's microphones at one distance from the origin, with no facing"
            )

    def to_json(self) -> dict[str, Any]:
        """Only what differs from the defaults."""
        defaults = {f.name: f.default for f in fields(self) if f.default is not MISSING}
        tree = {key: value for key, value in asdict(self).items() if value != defaults[key]}
        if self.microphones:
            tree["sphere"] = self.sphere
        return {key: _nested(list, value) for key, value in tree.items()}

    @classmethod
    def from_json(cls, tree: dict[str, Any]) -> Array:
        values = {key: _nested(tuple, value) for key, value in tree.items()}
        if values.get("measured"):
            values["measured"] = Measured(**values["measured"])
        return cls(**values)

    # Its channels

    @property
    def format(self) -> Format:
        return "foa" if self.ambisonics else "mic"

    @property
    def count(self) -> int:
        """How many channels it hears with."""
        if self.ambisonics:
            return FOA_CHANNELS
        return self.measured.channels if self.measured else len(self.microphones)

    @property
    def title(self) -> str:
        return self.name or ("FOA" if self.ambisonics else f"an array of {self.count}")

    def picks(self, found: int) -> list[int] | None:
        """Its channels, from 0, in audio that has `found`. None if that audio cannot be its own."""
        if self.channels and found >= max(self.channels):
            alone = self._in_order and found == self.count
            fits = alone or found == (self.recorded_channels or found)
            return [channel - 1 for channel in self.channels] if fits else None
        higher_order = self.ambisonics in ("acn", "fuma") and found in AMBISONIC_CHANNELS
        return list(range(self.count)) if found == self.count or higher_order else None

    @property
    def _in_order(self) -> bool:
        return self.channels == tuple(range(1, self.count + 1))

    @property
    def usual_channels(self) -> int | None:
        """How many the device records, if that is known."""
        return self.recorded_channels if self.channels else self.count

    @property
    def expected_channels(self) -> str:
        """What `picks` accepts, in words."""
        if self.channels and max(self.channels) <= self.count and not self._in_order:
            return f"{self.recorded_channels or f'at least {self.count}'} channels"
        if self.channels:
            whole = self.recorded_channels or f"at least {max(self.channels)}"
            return f"{whole} channels, or the {self.count} microphones alone"
        return f"{self.count} channels"

    def channel_name(self, index: int, found: int) -> str:
        """What a user calls one of its channels in audio that has `found`."""
        number = (self.picks(found) or range(self.count))[index] + 1
        letter = f" ({CHANNEL_NAMES[self.ambisonics][index]})" if self.ambisonics else ""
        return f"channel {number}{letter}"

    def as_recorded(self, samples: np.ndarray) -> np.ndarray:
        """What its `response` gives `(samples, count)`, as the device would write it."""
        if self.ambisonics:
            if self.horizontal:
                samples = samples * [name != "Z" for name in CHANNEL_NAMES["acn"]]
            samples = samples @ FROM_ACN[self.ambisonics]
        if not self.channels or max(self.channels) > self.count:
            return samples  # the microphones alone
        recorded = np.zeros((len(samples), self.recorded_channels or self.count), samples.dtype)
        recorded[:, np.array(self.channels) - 1] = samples
        return recorded

    def as_read(self) -> Array:
        """The array of audio whose channels have been picked, and turned into ACN order."""
        ambisonics: Ambisonics | None = "acn" if self.ambisonics else None
        return replace(self, channels=(), recorded_channels=None, ambisonics=ambisonics)

    def hears_like(self, other: Array) -> bool:
        """Whether the two differ at most in how their audio is stored."""
        ours, theirs = (replace(a.as_read(), rate=None, horizontal=False) for a in (self, other))
        return ours == theirs

    # How it hears

    @cached_property
    def positions(self) -> np.ndarray:
        """`(count, 3)`, from the array's centre. Measured responses give those that their delays
        suggest."""
        if self.measured:
            return self.measured.gradients(_LOW_HZ).imag * SPEED_OF_SOUND / (2 * np.pi * _LOW_HZ)
        positions = np.array(self.microphones or [(0, 0, 0)] * self.count, float)
        return positions if self.sphere else positions - positions.mean(axis=0)

    @cached_property
    def span(self) -> float:
        """The longest distance between two microphones."""
        return float(np.linalg.norm(self.positions[:, None] - self.positions, axis=-1).max())

    @property
    def omnidirectional(self) -> bool:
        return bool(self.microphones) and not self._lobes[:, 1:].any()

    @cached_property
    def _lobes(self) -> np.ndarray:
        """`(count, 4)`: a microphone's gain is the first, plus the rest times the direction."""
        if not self.facing:
            return np.tile([1.0, 0, 0, 0], (self.count, 1))
        omni = np.array(self.pattern)[:, None]
        return np.hstack([omni, (1 - omni) * to_vectors(*np.transpose(self.facing))])

    def response(self, vectors: np.ndarray, hz: np.ndarray) -> np.ndarray:
        """Each channel's response `(n, count, f)` to plane waves from unit vectors `(n, 3)`, beside
        the pressure at the centre without the array. FOA is in ACN order, with SN3D gains."""
        if self.ambisonics:
            return foa_gains(vectors)[..., None] * np.ones(len(hz))
        if self.measured:
            return self.measured.response(vectors, hz)
        along = vectors @ self.positions.T
        if not self.sphere:
            gains = self._lobes[:, 0] + vectors @ self._lobes[:, 1:].T
            return gains[..., None] * np.exp((2j * np.pi / SPEED_OF_SOUND) * along[..., None] * hz)
        radii = np.linalg.norm(self.positions, axis=1)
        table = _sphere(float(radii.mean()), np.asarray(hz, float).tobytes())
        row = np.arccos(np.clip(along / radii, -1, 1)) * ((_ANGLES - 1) / np.pi)
        below = np.minimum(row.astype(int), _ANGLES - 2)
        return table[below] + (row - below)[..., None] * (table[below + 1] - table[below])

    def known_directions(self, vectors: np.ndarray) -> np.ndarray:
        """The nearest directions for which its response is known."""
        return self.measured.vectors[self.measured.nearest(vectors)] if self.measured else vectors

    # What it cannot tell

    @cached_property
    def _blind(self) -> np.ndarray:
        """The axes `(n, 3)` along which nothing sets its channels apart: none, one or two."""
        if self.ambisonics:
            return np.zeros((0, 3))
        if self.measured:
            gradients = self.measured.gradients(_LOW_HZ)
            rows, flat = np.vstack([gradients.real, gradients.imag]), _FLAT_IF_MEASURED
        else:
            rows, flat = self.positions / max(self.span, 0.002), _FLAT
            if np.ptp(self._lobes, axis=0).max() > 0.02:
                rows = np.vstack([rows, self._lobes[:, 1:]])
        _, extents, axes = np.linalg.svd(rows)
        return axes[np.sum(extents > flat * extents[0]) :]

    @property
    def _is_crossed_pair(self) -> bool:
        """Two microphones at one point give a single number, the ratio of their levels."""
        return self.count == 2 and bool(self.facing) and self.span < 0.002 and len(self._blind) == 1

    @cached_property
    def ambiguity(self) -> str:
        """What the array cannot tell, such as `up-down`; empty if it can tell every direction."""
        shares = np.sum(self._blind**2, axis=0)
        words = [word for word, share in zip(_MIRRORS, shares, strict=True) if share > 0.99]
        if self._is_crossed_pair:
            words = ["front-back", "up-down"] if words == ["up-down"] else ["cone"]
        elif len(words) < len(self._blind):
            words = ["mirror" if len(self._blind) == 1 else "cone"]
        if self.horizontal:
            words = [word for word in words if word != "up-down"] + ["elevation"]
        return " ".join(words)

    def mirror(self, vectors: Any, xp: Any = np) -> Any:
        """Of all the directions that sound like these `(..., 3)`, the one that stands for them:
        that furthest to the front or, where that does not decide, to the left, or up."""
        if self._is_crossed_pair:
            vectors = self._front_of_circle(vectors, xp)
        elif len(self._blind):
            onto = (self._blind.T @ self._blind).astype(np.float32)
            unknown = xp.matmul(vectors, onto)
            vectors = vectors - unknown + _length(unknown, xp) * self._side.astype(np.float32)
        if self.horizontal:
            level = vectors * np.array([1, 1, 0], np.float32) + np.array([1e-6, 0, 0], np.float32)
            vectors = level / _length(level, xp)
        return vectors

    def bearings(self, vectors: np.ndarray) -> np.ndarray:
        """The part of these directions `(..., 3)` that it tells well, as unit vectors."""
        within = self.mirror(vectors) @ self.reach.plane
        return within / (_length(within, np) + 1e-12)

    @cached_property
    def reach(self) -> Reach:
        plane, lift, front = np.eye(3), np.zeros(3), np.zeros(3)
        if self._is_crossed_pair or len(self._blind) == 1:
            plane -= self._blind.T @ self._blind
            lift = np.zeros(3) if self._is_crossed_pair else self._side
        elif len(self._blind):
            front = self._side
            plane += np.outer(front, front) - self._blind.T @ self._blind
        if self.horizontal:
            plane, lift = np.diag([1.0, 1, 0]), np.zeros(3)
        return Reach(*(values.astype(np.float32) for values in (plane, lift, front)))

    @property
    def _side(self) -> np.ndarray:
        """The blind direction that mirrored ones lean to."""
        onto = self._blind.T @ self._blind
        return next(row / np.linalg.norm(row) for row in onto if np.linalg.norm(row) > 0.5)

    def _front_of_circle(self, vectors: Any, xp: Any) -> Any:
        """The directions with one ratio of levels lie in a plane, which cuts a circle."""
        first, second = self._lobes.astype(np.float32)
        gains = [xp.sum(vectors * m[1:], axis=-1, keepdims=True) + m[0] for m in (first, second)]
        normal = gains[1] * first[1:] - gains[0] * second[1:]
        normal = normal / (_length(normal, xp) + 1e-12)
        height = xp.sum(normal * vectors, axis=-1, keepdims=True)
        forwards = np.array([1, 1e-4, 0], np.float32) - normal * normal[..., :1]
        radius = xp.sqrt(xp.maximum(1 - height**2, 0))
        return height * normal + radius * forwards / (_length(forwards, xp) + 1e-12)


def _length(vectors: Any, xp: Any) -> Any:
    return xp.sqrt(xp.sum(vectors**2, axis=-1, keepdims=True))


def _nested(kind: type, value: Any) -> Any:
    """Lists as tuples, or tuples as lists, at every depth."""
    return kind(_nested(kind, item) for item in value) if isinstance(value, list | tuple) else value


@lru_cache(maxsize=8)
def _sphere(radius: float, frequencies: bytes) -> np.ndarray:
    """The pressure on a rigid sphere `(angles from the source, frequencies)`."""
    from scipy.special import eval_legendre, spherical_jn, spherical_yn

    u = np.maximum(2 * np.pi * np.frombuffer(frequencies) * radius / SPEED_OF_SOUND, 1e-6)
    n = np.arange(int(1.1 * u.max()) + 12)[:, None]
    with np.errstate(all="ignore"):  # orders far above u overflow, and add nothing
        slope = spherical_jn(n, u, True) - 1j * spherical_yn(n, u, True)
        modes = np.nan_to_num(1j ** (n - 1) * (2 * n + 1) / (u**2 * slope), posinf=0, neginf=0)
    return eval_legendre(n, np.cos(np.linspace(0, np.pi, _ANGLES))).T @ modes


FOA = Array(ambisonics="acn")
TAU_ARRAY = Array(_nested(tuple, TETRAHEDRON.tolist()), sphere=True)


def arrays_of(formats: tuple[Format, ...], array: Array | None) -> dict[Format, Array]:
    """What hears each of these formats: this array, or else plain FOA and TAU's capsules."""
    known: dict[Format, Array] = {"foa": FOA, "mic": TAU_ARRAY}
    if array:
        known[array.format] = array
    return {format_: known[format_] for format_ in formats}
