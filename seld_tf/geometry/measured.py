"""An array's measured responses, such as a head's, cut down so that a model can carry them."""

import base64
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seld_tf.geometry.angles import spread

MAX_RATE = 24000
_MOST_DIRECTIONS = 720  # about 7° apart, over the whole sphere
_BEFORE_SECONDS, _AFTER_SECONDS = 0.0004, 0.0024  # around the arrivals at the microphones


@dataclass(frozen=True)
class Measured:
    """Impulse responses to plane waves. Arrays are little-endian float16 in base64, so that this
    is plain text in a card or a YAML file.

    Attributes:
        lead: The tap at which a wave passes the array's centre.
        directions: Unit vectors `(directions, 3)`.
        taps: `(directions, channels, taps)`.
    """

    rate: int
    channels: int
    lead: int
    directions: str
    taps: str

    def __post_init__(self) -> None:
        if not (self.rate > 0 and self.responses.any() and np.isfinite(self.responses).all()):
            raise ValueError("expected finite impulse responses that are not all zero")

    @classmethod
    def cut(cls, vectors: np.ndarray, responses: np.ndarray, rate: float) -> Measured:
        """Keeps the direct sound of `responses` `(directions, channels, taps)`."""
        import soxr

        if len(vectors) > _MOST_DIRECTIONS:
            chosen = np.unique(np.argmax(spread(_MOST_DIRECTIONS) @ vectors.T, axis=1))
            vectors, responses = vectors[chosen], responses[chosen]
        new_rate, shape = min(MAX_RATE, round(rate)), responses.shape[:2]
        margin = round(0.01 * rate)  # for the resampler's ringing, and for the cut
        columns = np.pad(responses.reshape(-1, responses.shape[2]).T, [(margin, margin), (0, 0)])
        responses = soxr.resample(columns, rate, new_rate).T.reshape(*shape, -1)
        size = np.abs(responses)
        arrivals = np.argmax(size >= 0.3 * size.max(axis=2, keepdims=True), axis=2)
        centres = np.rint(arrivals.mean(axis=1)).astype(int)
        reach = min(int(np.abs(arrivals - centres[:, None]).max()), round(0.0015 * new_rate))
        lead = reach + round(_BEFORE_SECONDS * new_rate)
        offsets = np.arange(-lead, reach + round(_AFTER_SECONDS * new_rate))
        taps = np.take_along_axis(responses, (centres[:, None] + offsets)[:, None], axis=2)
        taps *= np.minimum(1, np.linspace(4, 0, len(offsets)))  # fades the last quarter out
        taps /= np.sqrt(np.mean(np.sum(taps**2, axis=2))) + 1e-30
        return cls(new_rate, shape[1], lead, _encode(vectors), _encode(taps))

    @cached_property
    def vectors(self) -> np.ndarray:
        return _decode(self.directions).reshape(-1, 3)

    @cached_property
    def responses(self) -> np.ndarray:
        return _decode(self.taps).reshape(len(self.vectors), self.channels, -1)

    def nearest(self, vectors: np.ndarray) -> np.ndarray:
        """The index of the measured direction that stands for each of these."""
        return np.argmax(vectors @ self.vectors.T, axis=-1)

    def response(self, vectors: np.ndarray, hz: np.ndarray) -> np.ndarray:
        """As `Array.response`."""
        seconds = (np.arange(self.responses.shape[2]) - self.lead) / self.rate
        waves = np.exp(-2j * np.pi * np.outer(seconds, hz)) * (hz <= self.rate / 2)
        return self.responses[self.nearest(vectors)] @ waves

    def gradients(self, hz: float) -> np.ndarray:
        """How each channel's level and phase change with direction at this low frequency, beside
        the channels' mean: complex `(channels, 3)`. For a small open array it is j k × position."""
        gains = self.response(self.vectors, np.array([hz]))[..., 0]
        common = np.linalg.svd(gains, full_matrices=False)[2][0]
        along = gains @ common.conj()
        rest = (gains - along[:, None] * common) * (along.conj() / np.mean(abs(along) ** 2))[
            :, None
        ]
        fitted = np.linalg.lstsq(self.vectors - self.vectors.mean(axis=0), rest, rcond=0.05)[0]
        return fitted.T * np.sqrt(self.channels) * np.exp(-1j * np.angle(common))[:, None]


def _encode(values: np.ndarray) -> str:
    return base64.b64encode(values.astype("<f2").tobytes()).decode()


def _decode(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<f2").astype(float)
