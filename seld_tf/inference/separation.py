"""Each event's own sound: a beam that follows its path through the recording."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from seld_tf.events import Event
from seld_tf.geometry import Array, to_vectors
from seld_tf.geometry.beams import Beamformer

_WINDOW_SECONDS = 0.064
_FRAMES, _PARTS = 48, 8  # of a stretch that shares one covariance, and in which a beam moves
_DIFFUSE = 0.1


def event_sounds(
    blocks: Iterable[np.ndarray], array: Array, rate: float, events: Sequence[Event]
) -> Iterator[tuple[int, np.ndarray]]:
    """Each event's index and its samples from onset to offset, as soon as it has ended. A sound
    keeps the level that it has at the array's centre."""
    hop = 4 * round(_WINDOW_SECONDS * rate / 8)
    beams, size = Beamformer(array, rate, 2 * hop, _DIFFUSE), _FRAMES * hop
    taper = np.sin(np.pi * np.arange(2 * hop) / (2 * hop)).astype(np.float32)
    spans = [(round(event.onset * rate), round(event.offset * rate)) for event in events]
    waiting = sorted(range(len(events)), key=spans.__getitem__, reverse=True)
    sounds: dict[int, np.ndarray] = {}
    for number, samples in enumerate(_stretches(blocks, size, hop, array.count)):
        start = number * size - hop
        while waiting and spans[waiting[-1]][0] < start + len(samples):
            first, last = spans[waiting[-1]]
            sounds[waiting.pop()] = np.zeros(last - first, np.float32)
        if not sounds:
            continue
        frames = np.lib.stride_tricks.sliding_window_view(samples.T, 2 * hop, axis=1)
        spectra = np.fft.rfft(beams.mixed(frames[:, ::hop] * taper))[..., 1:]
        times = (start + hop / 2 + (np.arange(_PARTS) + 0.5) * size / _PARTS) / rate
        waves = [beams.plane_waves(to_vectors(*events[n].directions(times).T)) for n in sounds]
        steered = np.pad(beams.steer(spectra, np.array(waves)), [(0, 0), (0, 0), (1, 0)])
        for index, own in zip(list(sounds), np.fft.irfft(steered) * taper, strict=True):
            _add(sounds[index], _overlapped(own), start - spans[index][0])
            if spans[index][1] <= start + size:
                yield index, sounds.pop(index)
    yield from sounds.items()
    for index in waiting:
        yield index, np.zeros(spans[index][1] - spans[index][0], np.float32)


def _stretches(
    blocks: Iterable[np.ndarray], size: int, hop: int, channels: int
) -> Iterator[np.ndarray]:
    """`size` new samples at a time, with the hop before them. Silence fills the last."""
    held = np.zeros((hop, channels), np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size + hop:
            yield held[: size + hop]
            held = held[size:]
    while len(held):
        yield np.pad(held, [(0, size + hop - len(held)), (0, 0)])
        held = held[size:]


def _overlapped(frames: np.ndarray) -> np.ndarray:
    """The sum of frames that overlap by half."""
    first, second = np.split(frames, 2, axis=1)
    return np.pad(first, [(0, 1), (0, 0)]).ravel() + np.pad(second, [(1, 0), (0, 0)]).ravel()


def _add(sound: np.ndarray, piece: np.ndarray, offset: int) -> None:
    first, last = max(0, offset), min(len(sound), offset + len(piece))
    if first < last:
        sound[first:last] += piece[first - offset : last - offset]
