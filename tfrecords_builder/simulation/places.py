"""Rooms and open places of every kind, from a booth to a church, a tunnel or a field."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import fft

from seld_tf.audio.assorted import log_uniform
from seld_tf.geometry import SPEED_OF_SOUND, Array, to_angles, to_vectors
from seld_tf.geometry.diffuse import diffuse
from tfrecords_builder.simulation.rooms import add_arrivals, image_sources, reach_within

_CELLS = np.array(
    [c for c in itertools.product(range(-3, 4), repeat=3) if 0 < np.abs(c).sum() <= 3]
)
_EARLY_SECONDS, _LATE_SECONDS = 0.25, 1.6
_OPEN_SHARE, _TUNNEL_SHARE = 0.15, 0.1


@dataclass(frozen=True)
class Place:
    """A shoebox whose walls differ, with things in it that scatter sound.

    Attributes:
        walls: The pressure that each reflects, `(3 axes, near and far side)`.
        scattered: Rows of delay, azimuth and elevation beside the source's own, and gain.
        late_energy: Of the reverberation, beside the direct sound at 1 m.
        treble: The reverberation time at 8 kHz, as a share of `rt60`.
        lopsided: The share of the reverberation that comes from a few directions.
    """

    size: np.ndarray
    listener: np.ndarray
    walls: np.ndarray
    scattered: np.ndarray
    rt60: float
    late_energy: float
    treble: float
    lopsided: float
    seed: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> Place:
        width = log_uniform(rng, 3, 24)
        size = np.array([width * rng.uniform(1, 1.8), width, 2.4 + rng.uniform(0, 0.5) * width])
        rt60, kind = log_uniform(rng, 0.15, 0.5 + 0.15 * width), rng.random()
        if kind < _TUNNEL_SHARE:
            size, rt60 = rng.uniform([20, 1.6, 2], [60, 5, 4.5]), log_uniform(rng, 0.5, 3)
        volume, area = np.prod(size), 2 * np.sum(size * np.roll(size, 1))
        absorbed = 0.161 * volume / (area * rt60)  # Eyring's exponent
        walls = np.exp(-absorbed / 2 * np.exp(rng.normal(0, 0.7, (3, 2))))
        late_energy = 16 * np.pi / (area * absorbed) * log_uniform(rng, 0.4, 1.2)
        if kind > 1 - _OPEN_SHARE:  # the ground, and faint echoes
            size, walls = rng.uniform(15, 70, 3), rng.uniform(0, 0.6, (3, 2)) * [[1], [1], [0]]
            walls[2, 0], late_energy = rng.uniform(0.3, 0.95), log_uniform(rng, 0.002, 0.1)
        listener = size * rng.uniform(0.15, 0.85, 3)
        listener[2] = min(rng.uniform(0.7, 1.8), size[2] - 0.5)
        count, spread = rng.integers(2, 24), rng.uniform(20, 180)
        delays = np.exp(rng.uniform(np.log(0.0007), np.log(0.07), count))
        turns = rng.normal(0, [spread, spread / 3], (count, 2))
        gains = rng.normal(0, log_uniform(rng, 0.05, 0.7) / np.sqrt(count), count)
        tail = rt60, late_energy, rng.uniform(0.3, 1), rng.uniform(0, 0.75) ** 2
        scattered = np.column_stack([delays, turns, gains])
        return cls(size, listener, walls, scattered, *tail, int(rng.integers(2**31)))

    def distance_for(self, direct_db: float) -> float:
        """Where a source's direct sound lies so far above the reverberation, within reason."""
        distance = 10 ** (-direct_db / 20) / np.sqrt(self.late_energy)
        return float(np.clip(distance, 0.3, 0.7 * self.size.max()))

    def loudness(self, distance: float) -> float:
        """The RMS pressure of a source of unit RMS, roughly."""
        return float(np.sqrt(1.3 / distance**2 + self.late_energy))

    def reflections(self, array: Array, source: np.ndarray, rate: int) -> np.ndarray:
        """As `Room.reflections`. A source beyond a wall is moved in, and keeps its level."""
        distance = float(np.linalg.norm(source))
        inside = source * min(1, 0.9 * reach_within(self.size, self.listener, source))
        images = image_sources(_CELLS, self.size, self.listener, inside)
        near = np.where(_CELLS < 0, (abs(_CELLS) + 1) // 2, abs(_CELLS) // 2)
        gains = np.prod(self.walls[:, 0] ** near * self.walls[:, 1] ** (abs(_CELLS) - near), axis=1)
        delays = (np.linalg.norm(images, axis=1) - np.linalg.norm(inside)) / SPEED_OF_SOUND
        gains *= np.sqrt(np.linalg.norm(inside) / distance)

        azimuth, elevation = to_angles(source)
        later, turn, rise, share = self.scattered.T
        things = distance * to_vectors(azimuth + turn, elevation + rise)
        arrivals = np.vstack([images, things]), np.append(delays, later), np.append(gains, share)
        response = add_arrivals(array, *arrivals, _EARLY_SECONDS, rate)
        duller = (1 - self.treble) * 0.6  # surfaces take more of the treble
        response[1:] += duller * (response[:-1] - response[1:])
        return response

    def late(self, array: Array, rate: int) -> np.ndarray:
        """As `Room.late`."""
        rng = np.random.default_rng(self.seed)
        samples = fft.next_fast_len(round(min(self.rt60, _LATE_SECONDS) * rate), real=True)
        time, hz = np.arange(samples) / rate, fft.rfftfreq(samples, 1 / rate)
        noise = diffuse(array, rate, lambda n: rng.standard_normal((n, samples), np.float32))
        spectra = fft.rfft(noise, axis=0) * np.sqrt(1 - self.lopsided)
        sides = rng.integers(3, 9)
        vectors = to_vectors(rng.uniform(-180, 180, sides), rng.normal(0, 25, sides))
        coarse = np.linspace(0, rate / 2, 257)
        gains = array.response(vectors, coarse)[..., np.rint(hz / coarse[1]).astype(int)]
        beams = fft.rfft(rng.standard_normal((sides, samples))) * np.sqrt(self.lopsided / sides)
        spectra += np.einsum("scf,sf->fc", gains, beams)
        onset = np.clip((time - 0.004) / rng.uniform(0.005, 0.05), 0, 1)
        high = np.clip(hz / 6000, 0, 1)[:, None]
        envelopes = [np.sqrt(onset) * 10 ** (-3 * time / (self.rt60 * s)) for s in (1, self.treble)]
        tail = sum(
            fft.irfft(spectra * band, samples, axis=0) * envelope[:, None]
            for band, envelope in zip((1 - high, high), envelopes, strict=True)
        )
        return np.asarray(tail * np.sqrt(self.late_energy / np.sum(envelopes[0] ** 2)), np.float32)
