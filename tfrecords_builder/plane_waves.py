"""Checks an array's description against one recording, without labels.

Wherever one source dominates, the channels must relate as a plane wave from some direction makes
them, and from the same one at every frequency.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from seld_tf import audio
from seld_tf.geometry import Array, spread

_RATE, _FFT, _BAND_BINS, _FRAMES = 16000, 256, 3, 6
_LOWEST_BIN, _BANDS = 5, 24  # 300 Hz to 4.8 kHz
_SECONDS = 60
_MOMENTS, _FEWEST_MOMENTS = 30, 5
_DOMINANT, _FEWEST_BANDS = 0.8, 3  # one wave's share of a band's power; such bands in a moment
_GOOD, _FAIR, _POOR = 0.85, 0.72, 0.6
_CLEARLY = 0.1  # a better fit
_ALIKE = 0.012
_SCALES = (0.5, 2)
_SEARCHED_WHOLE = 6  # channels


@dataclass(frozen=True)
class Verdict:
    """`fit` runs from 0, as by chance, to 1. It is None if no sound stands out."""

    fit: float | None
    fault: str | None = None


class _Moments:
    """The moments in which one source dominates most clearly.

    Attributes:
        waves: That source's phases, or gains, in each channel `(moments, bands, channels)`.
        weights: `(moments, bands)`: 0 where it does not dominate.
    """

    def __init__(self, samples: np.ndarray, array: Array) -> None:
        frames = np.lib.stride_tricks.sliding_window_view(samples, _FFT, axis=0)[:: _FFT // 2]
        frames = frames[: len(frames) // _FRAMES * _FRAMES]
        spectra = np.fft.rfft(frames * np.hanning(_FFT).astype(np.float32))
        spectra = spectra[..., _LOWEST_BIN : _LOWEST_BIN + _BANDS * _BAND_BINS]
        cells = spectra.reshape(-1, _FRAMES, array.count, _BANDS, _BAND_BINS)
        cells = cells.transpose(0, 3, 2, 1, 4).reshape(
            -1, _BANDS, array.count, _FRAMES * _BAND_BINS
        )
        if array.omnidirectional:  # so that the microphones' gains do not count
            cells = _unit(cells)
        vectors, strengths, _ = np.linalg.svd(cells, full_matrices=False)
        shares = strengths[..., 0] ** 2 / (np.sum(strengths**2, axis=-1) + 1e-30)
        self.hz = (_LOWEST_BIN + _BAND_BINS * np.arange(_BANDS) + 1) * _RATE / _FFT
        weights = np.where(shares > _DOMINANT, shares - _DOMINANT + 0.05, 0) * self._telling(array)
        best = np.argsort(-weights.sum(axis=1))[:_MOMENTS]
        best = best[np.count_nonzero(weights[best], axis=1) >= _FEWEST_BANDS]
        self.waves, self.weights = vectors[best, ..., 0], weights[best]

    def _telling(self, array: Array) -> np.ndarray:
        """For each band, how unlike the waves from different directions are. Where the array is
        small beside the wave, every direction fits."""
        waves = _steering(array, self.hz, 40)
        unlike = 1 - np.mean(np.abs(waves @ waves.conj().swapaxes(1, 2)) ** 2, axis=(1, 2))
        return np.where(unlike > 0.5 * unlike.max(), unlike, 0)

    def fit(self, steering: np.ndarray, order: tuple[int, ...] | None = None) -> float:
        """How much better each moment's best direction explains it than an average one does."""
        waves = self.waves if order is None else self.waves[..., order]
        likeness = np.abs(steering @ waves.conj().transpose(1, 2, 0)) ** 2
        totals = np.einsum("bdm,mb->md", likeness, self.weights) / self.weights.sum(
            1, keepdims=True
        )
        chance = totals.mean(axis=1)
        return float(np.median((totals.max(axis=1) - chance) / (1 - chance)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)


def _steering(array: Array, hz: np.ndarray, directions: int = 400) -> np.ndarray:
    """Unit vectors `(bands, directions, channels)`."""
    return _unit(array.response(spread(directions), hz).transpose(2, 0, 1)).astype(np.complex64)


def verify_array(take: audio.Take, array: Array) -> Verdict:
    """From the first minute. An order that only turns or mirrors the array fits just as well, so
    that cannot be found."""
    samples = audio.read_microphones(take, audio.Layout((array,), _RATE), 0, _SECONDS)
    if array.ambisonics:  # N3D fits as SN3D does
        powers = samples.var(axis=0)
        samples[:, 1:] *= np.sqrt(powers[0] / (powers[1:].sum() + 1e-30))
    if len(samples) < 2 * _FFT * _FRAMES:
        return Verdict(None)
    moments = _Moments(samples, array)
    if len(moments.waves) < _FEWEST_MOMENTS:
        return Verdict(None)
    steering = _steering(array, moments.hz)
    fit = moments.fit(steering)
    if fit > _GOOD:
        return Verdict(fit)
    channels = audio.read_header(take).channels
    best, remedy = max(_remedies(moments, array, steering, channels), key=lambda pair: pair[0])
    start = f"{take}: expected plane waves for {array.title}, found a fit of only {fit:.2f}"
    if best > max(fit + _CLEARLY, _FAIR):
        return Verdict(fit, f"{start}; {remedy}, it would be {best:.2f}")
    if fit < _POOR:
        return Verdict(fit, f"{start}, and no other order of channels fits; check the positions")
    return Verdict(fit)


def _remedies(
    moments: _Moments, array: Array, steering: np.ndarray, channels: int
) -> Iterator[tuple[float, str]]:
    orders = _best_orders(moments, steering)
    picks = array.picks(channels) or list(range(array.count))
    lists = sorted([picks[index] + 1 for index in order] for order in orders)[:3]
    yield moments.fit(steering, orders[0]), f"with channels: {' or '.join(map(str, lists))}"
    if not array.omnidirectional:
        return
    for scale in _SCALES:
        try:
            other = replace(
                array, microphones=tuple(map(tuple, (scale * array.positions).tolist()))
            )
        except ValueError:
            continue  # it would be past the limits
        yield moments.fit(_steering(other, moments.hz)), f"with its positions × {scale:g}"


def _best_orders(moments: _Moments, steering: np.ndarray) -> list[tuple[int, ...]]:
    """Of orders that fit alike, those that move the fewest channels."""
    count = steering.shape[2]
    coarse = steering[:, ::2] if count > 4 else steering
    straight = tuple(range(count))

    def merit(order: tuple[int, ...]) -> float:
        return moments.fit(coarse, order) - 2 * _ALIKE * np.sum(np.not_equal(order, straight))

    if count <= _SEARCHED_WHOLE:
        merits = {order: merit(order) for order in itertools.permutations(straight)}
        best = max(merits.values())
        return [order for order in merits if merits[order] > best - _ALIKE]
    order, best = straight, merit(straight)
    for _ in range(count):  # one swap after another, while it helps
        swaps = [
            tuple({a: order[b], b: order[a]}.get(place, order[place]) for place in straight)
            for a, b in itertools.combinations(straight, 2)
        ]
        gain, better = max((merit(swap), swap) for swap in swaps)
        if gain <= best:
            break
        order, best = better, gain
    return [order]
