"""Runs a function of fixed-size pieces over a signal of any length, in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

Frames = dict[str, np.ndarray]


@dataclass(frozen=True)
class Windowing:
    """
    Attributes:
        hop: Samples in a frame.
        frames: Frames in a window.
        before, after: Frames of context at a window's ends, whose results are dropped.
        stride: Windows start on multiples of this many frames, as do the three sizes above.
        delay: Frames at a window's end that get no result; at most `after`.
        edge: What the model takes to lie past the end of a signal: `zeros` or `reflect`.
    """

    hop: int
    frames: int
    before: int
    after: int
    stride: int = 1
    delay: int = 0
    edge: str = "zeros"


def run_windows(
    blocks: Iterable[np.ndarray],
    windowing: Windowing,
    function: Callable[[np.ndarray], Mapping[str, np.ndarray]],
) -> Iterator[Frames]:
    """Yields the results of all ceil(samples / hop) frames, in order, each once.

    Args:
        blocks: The signal, in pieces of any size along the first axis.
        function: Maps a window to arrays whose first axis is frames.
    """
    hop, size = windowing.hop, windowing.frames * windowing.hop
    held: list[np.ndarray] = []  # the signal from frame `first` on
    first = start = done = samples = 0

    def run(window: np.ndarray, start: int, end: int) -> Frames:
        return {key: value[done - start : end - start] for key, value in function(window).items()}

    def ready() -> Iterator[Frames]:
        nonlocal held, first, start, done
        while samples >= start * hop + size:
            signal = np.concatenate(held) if len(held) > 1 else held[0]
            held, first = [signal[(start - first) * hop :]], start
            end = start + windowing.frames - windowing.after
            yield run(held[0][:size], start, end)
            start, done = end - windowing.before, end

    for block in blocks:
        held.append(block)
        samples += len(block)
        yield from ready()
    total = -(-samples // hop)
    if total and windowing.delay:
        held.append(np.zeros((windowing.delay * hop, *held[0].shape[1:]), held[0].dtype))
        samples += len(held[-1])
        yield from ready()
    if done < total:
        # The last window ends with the signal, so that little of it has to be made up.
        spare = total + windowing.delay - windowing.frames
        start = max(0, -(-spare // windowing.stride) * windowing.stride)
        yield run(_fill(np.concatenate(held)[(start - first) * hop :], windowing), start, total)


def real_frames(first: int, samples: int, hop: int) -> slice:
    """Of lagging results from frame `first` on, those that lie within so many samples."""
    return slice(max(0, -first), max(0, -(-samples // hop) - first))


def run_chunks(
    blocks: Iterable[np.ndarray],
    windowing: Windowing,
    size: int,
    function: Callable[[np.ndarray], Frames],
) -> Iterator[Frames]:
    """The same for a function that keeps a state, so that no frame is computed twice. It takes one
    chunk of `size` samples after another, and its results lag by the windowing's `delay`."""
    held, samples, frame = None, 0, -windowing.delay  # the frame that the next result stands for

    def run(chunk: np.ndarray) -> Frames:
        nonlocal frame
        real = real_frames(frame, samples, windowing.hop)
        frame += size // windowing.hop
        return {key: value[real] for key, value in function(chunk).items()}

    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        samples += len(block)
        while len(held) >= size:
            yield run(held[:size])
            held = held[size:]
    while held is not None and samples and frame * windowing.hop < samples:
        yield run(np.pad(held, [(0, size - len(held)), (0, 0)]))
        held = held[:0]


def _fill(signal: np.ndarray, windowing: Windowing) -> np.ndarray:
    """Pads to a whole window. Beyond a short reflection, a model that never met silence gets the
    signal again: reflecting it all would reverse the delays between microphones."""
    missing = windowing.frames * windowing.hop - len(signal)
    others = [(0, 0)] * (signal.ndim - 1)
    if windowing.edge == "zeros":
        return np.pad(signal, [(0, missing), *others])
    near = min(missing, (windowing.stride + 4) * windowing.hop)
    reflected = np.pad(signal, [(0, near), *others], "reflect")[len(signal) :]
    repeated = np.resize(signal, (missing - near, *signal.shape[1:]))
    return np.concatenate([signal, reflected, repeated])
