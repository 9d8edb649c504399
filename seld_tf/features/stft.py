"""The short-time Fourier transform, by the backend's FFT or in a form that LiteRT runs fast."""

import math
from typing import Any, Literal

import numpy as np
from keras import ops

Tensor = Any


class Stft:
    """Periodic Hann windows of `window` samples, centred in `fft` points, every `hop` samples.

    Args:
        waveform: `(batch, samples, channels)`.
        edge: How the waveform goes on past its ends: `reflect` or `zeros`.
        margin: How many frames to leave out at each end.
        dtype: The precision of the arithmetic. The result is float32.

    Attributes:
        real, imag: `(channels, batch × frames, columns)`. Read them through `project` or `ordered`.
    """

    def __init__(
        self,
        waveform: Tensor,
        hop: int,
        window: int,
        fft: int,
        edge: str,
        margin: int = 0,
        dtype: str = "float32",
    ) -> None:
        self.fft = fft
        left = (fft - window) // 2
        taper = np.pad(np.hanning(window + 1)[:-1], (left, fft - window - left))
        signals, count = _padded(waveform, hop, fft, edge, margin)
        frames = ops.reshape(self._frames(signals, count, hop), (waveform.shape[-1], -1, fft))
        self.real, self.imag = self._transform(frames, taper.astype(dtype))

    def _frames(self, signals: Tensor, count: Tensor, hop: int) -> Tensor:
        """`(signals, count, fft)`."""
        return ops.extract_sequences(signals, self.fft, hop)

    def _transform(self, frames: Tensor, taper: np.ndarray) -> tuple[Tensor, Tensor]:
        real, imag = ops.rfft(ops.cast(frames, taper.dtype.name) * taper)
        return ops.cast(real, "float32"), ops.cast(imag, "float32")

    def constant(self, matrix: np.ndarray) -> Tensor:
        """The matrix in float32, also in a quantised export."""
        return matrix.astype(np.float32)

    def _weights(self, matrix: np.ndarray) -> Tensor:
        return self.constant(matrix)

    def project(self, planes: Tensor, matrix: np.ndarray) -> Tensor:
        """Multiplies planes `(n, batch × frames, columns)` by a matrix `(fft / 2 + 1, m)`."""
        flat = ops.matmul(ops.reshape(planes, (-1, planes.shape[-1])), self._weights(matrix))
        return ops.reshape(flat, (planes.shape[0], -1, matrix.shape[1]))

    def ordered(self, planes: Tensor) -> Tensor:
        """Planes with bin k in column k."""
        return planes


class PortableStft(Stft):
    """The same transform in real float32 matrix products, for LiteRT, whose FFT is slow.

    One Cooley-Tukey split of the N points into P × Q gives P-point transforms down the columns,
    then Q-point transforms along the rows with the twiddle factors folded in. Real input needs only
    half of the rows. The bins come out shuffled, and `project` shuffles its matrix to match.
    """

    def _frames(self, signals: Tensor, count: Tensor, hop: int) -> Tensor:
        """Shifted runs of whole hops. A gather would put an index of every frame in the file."""
        x, size = ops.reshape(signals, (ops.shape(signals)[0], -1, hop)), self.fft
        runs = [x[:, n : n + count, : min(hop, size - n * hop)] for n in range(-(-size // hop))]
        return ops.concatenate(runs, axis=-1)

    def _transform(self, frames: Tensor, taper: np.ndarray) -> tuple[Tensor, Tensor]:
        fft = self.fft
        p = max(n for n in range(2, math.isqrt(2 * fft) + 1, 2) if fft % n == 0)
        q, rows = fft // p, p // 2 + 1
        first = np.exp(-2j * np.pi * np.outer(np.arange(p), np.arange(rows)) / p)
        first = np.stack([first.real, first.imag], axis=-1).reshape(p, 2 * rows)
        bins = np.arange(rows)[:, None] + p * np.arange(q)
        second = np.exp(-2j * np.pi * np.arange(q)[:, None] * bins[:, None, :] / fft)
        # A bin above the Nyquist frequency is the conjugate of its mirror image below.
        sign = np.where(bins > fft // 2, -1, 1)[:, None, :].astype(np.float32)
        # Joined in the graph, so that a quantised file holds each part only once.
        real, imag = self.constant(second.real), self.constant(second.imag)
        halves = ops.concatenate([real, -imag], 1), sign * ops.concatenate([imag, real], 1)
        second = ops.concatenate(halves, axis=2)
        self._columns = np.unique(np.minimum(bins, fft - bins), return_index=True)[1]
        self._width = bins.size

        x = frames * taper.astype(np.float32)
        x = ops.reshape(ops.transpose(ops.reshape(x, (-1, p, q)), (0, 2, 1)), (-1, p))
        x = ops.matmul(x, self.constant(first))
        x = ops.transpose(ops.reshape(x, (-1, q, rows, 2)), (2, 0, 3, 1))
        x = ops.matmul(ops.reshape(x, (rows, -1, 2 * q)), second)
        x = ops.transpose(ops.reshape(x, (rows, -1, 2, q)), (2, 1, 0, 3))
        channels = frames.shape[0]
        x = ops.reshape(x, (2 * channels, -1, self._width))
        return x[:channels], x[channels:]

    def constant(self, matrix: np.ndarray) -> Tensor:
        exact = np.where(np.abs(matrix) < 1e-12, 0, matrix)  # sin(kπ), so that DC is real
        return super().constant(exact)

    def _weights(self, matrix: np.ndarray) -> Tensor:
        shuffled = np.zeros((self._width, matrix.shape[1]))
        shuffled[self._columns] = matrix
        return self.constant(shuffled)

    def ordered(self, planes: Tensor) -> Tensor:
        return ops.take(planes, self._columns.astype(np.int32), axis=2)


class UnquantizableStft(PortableStft):
    """The converter quantises every large constant, and 8 bits would bury quiet bins. Adding a zero
    that only exists at run time keeps these matrices in float, at some cost in every call."""

    def _transform(self, frames: Tensor, taper: np.ndarray) -> tuple[Tensor, Tensor]:
        self._zero = ops.minimum(ops.abs(frames[0, 0, 0]), 0.0)
        return super()._transform(frames, taper)

    def constant(self, matrix: np.ndarray) -> Tensor:
        return self._zero + super().constant(matrix)


Portable = bool | Literal["quantized"]
TRANSFORMS: dict[Portable, type[Stft]] = {
    False: Stft,
    True: PortableStft,
    "quantized": UnquantizableStft,
}


def _padded(waveform: Tensor, hop: int, size: int, edge: str, margin: int) -> tuple[Tensor, Tensor]:
    """`(channels × batch, samples)`: the whole hops that the frames touch, and how many frames."""
    batch, samples, channels = ops.shape(waveform)
    frames, hops = samples // hop + 1 - 2 * margin, -(-size // hop)
    x = ops.reshape(ops.transpose(waveform, (2, 0, 1)), (channels * batch, samples))
    before, after = size // 2 - margin * hop, (hops - margin) * hop - size // 2
    if after > 0:
        padding = [[0, 0], [max(0, before), after]]
        x = ops.pad(x, padding, mode="reflect" if edge == "reflect" else "constant")
    first = max(0, -before)
    return x[:, first : first + (frames + hops - 1) * hop], frames
