"""One layer for each kind of feature."""

from typing import Any

import keras
import numpy as np
from keras import ops

from seld_tf.config import Features
from seld_tf.features.mel import band_edges, filterbank
from seld_tf.features.steering import sharpness, steering
from seld_tf.features.stft import TRANSFORMS, Portable, Stft, Tensor
from seld_tf.geometry import CHANNELS, FOA_XYZ, MIC_PAIRS
from seld_tf.geometry.arrays import TAU_ARRAY

register = keras.saving.register_keras_serializable(package="seld_tf")

# Far below the quietest 24-bit audio, yet its square is still a normal float32.
_TINY = 1e-15


class FeatureLayer(keras.layers.Layer):
    """A layer that a `Features` config defines. It stays in float32 under any precision policy.

    Args:
        features: The config, or its dict.
        portable: Whether to use only operations that LiteRT has and runs fast. `quantized` also
            keeps the features in float when the converter quantises.
        margin: How many frames to leave out at each end, where the audio is only their context.
    """

    def __init__(
        self,
        features: Features | dict[str, Any],
        portable: Portable = False,
        margin: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.features = Features.model_validate(features)
        self.portable, self.margin = portable, margin

    def get_config(self) -> dict[str, Any]:
        features = self.features.model_dump(mode="json")
        own = {"features": features, "portable": self.portable, "margin": self.margin}
        return {**super().get_config(), **own}

    def frames(self, samples: int | None) -> int | None:
        return samples and samples // self.features.hop + 1 - 2 * self.margin

    def build(self, input_shape: Any) -> None:
        """No weight depends on the input's shape."""


class Spectral(FeatureLayer):
    """Maps `(batch, samples, microphones)` to `(batch, frames, bins, channels)`."""

    channels: int
    precision = "float32"

    @property
    def bins(self) -> int:
        return self.features.mel_bands

    @property
    def window_and_fft(self) -> tuple[int, int]:
        return self.features.window, self.features.fft

    def planes(self, stft: Stft) -> Tensor:
        """The features as `(channels, batch × frames, bins)`."""
        raise NotImplementedError

    def mel(self, stft: Stft, planes: Tensor) -> Tensor:
        f = self.features
        bank = filterbank(f.sample_rate, f.fft, f.mel_bands, f.mel_min_hz, f.mel_max_hz)
        return stft.project(planes, bank)

    def call(self, waveform: Tensor) -> Tensor:
        kind, f = TRANSFORMS[self.portable], self.features
        stft = kind(waveform, f.hop, *self.window_and_fft, f.edge, self.margin, self.precision)
        planes = ops.transpose(self.planes(stft), (1, 2, 0))
        return ops.reshape(planes, (ops.shape(waveform)[0], -1, self.bins, self.channels))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape[0], self.frames(shape[1]), self.bins, self.channels


def _power(stft: Stft) -> Tensor:
    return ops.square(stft.real) + ops.square(stft.imag)


def _cross(real: Tensor, imag: Tensor, first: int) -> tuple[Tensor, Tensor]:
    """Each channel after `first`, times the conjugate of `first`."""
    own, later = slice(first, first + 1), slice(first + 1, None)
    a, b, c, d = real[later], imag[later], real[own], imag[own]
    return a * c + b * d, b * c - a * d


def _xyz(dipoles: Tensor) -> list[Tensor]:
    return [dipoles[channel - 1 : channel] for channel in FOA_XYZ]


@register
class LogMel(Spectral):
    """Mel-band power of each channel in dB, with a floor at -100 dB."""

    channels = CHANNELS

    def planes(self, stft: Stft) -> Tensor:
        return ops.log(ops.maximum(self.mel(stft, _power(stft)), 1e-10)) * float(10 / np.log(10))


@register
class GccPhat(Spectral):
    """Phase-only cross-correlation of the six pairs, at lags of ±mel_bands / 2 samples.

    A peak at a positive lag means that the pair's second channel hears the sound later. Digital
    silence gives 1 at lag 0.
    """

    channels = len(MIC_PAIRS)
    # Every bin counts alike, and resampling leaves those next to the Nyquist frequency 140 dB down.
    precision = "float64"

    @property
    def bins(self) -> int:
        return self.features.mel_bands + 1

    @property
    def window_and_fft(self) -> tuple[int, int]:
        return self.features.gcc_window, self.features.gcc_window

    def planes(self, stft: Stft) -> Tensor:
        real = stft.real + _TINY
        scale = ops.rsqrt(ops.square(real) + ops.square(stft.imag))
        real, imag = real * scale, stft.imag * scale
        # The inverse FFT at the few lags that are kept is a matrix product. Its cosine half is even
        # in the lag and its sine half odd, so lags from 0 up give the negative ones too.
        bins, lags = np.arange(stft.fft // 2 + 1), np.arange(self.bins // 2 + 1)
        weight = np.where(bins % (stft.fft // 2), 2, 1)[:, None] / stft.fft
        phase = 2 * np.pi * np.outer(bins, lags) / stft.fft
        pairs = [_cross(real, imag, first) for first in range(CHANNELS - 1)]
        even = ops.concatenate([stft.project(pair[0], weight * np.cos(phase)) for pair in pairs])
        odd = ops.concatenate([stft.project(pair[1], weight * np.sin(phase)) for pair in pairs])
        return ops.concatenate([ops.flip((even + odd)[..., 1:], axis=-1), even - odd], axis=-1)


@register
class Intensity(Spectral):
    """Mel-filtered acoustic intensity I = -W conj([X, Y, Z]) of FOA audio.

    The channels are the active (real) part's x, y, z, then the reactive (imaginary) part's. The
    active part is the flow of energy, so it points away from the source. With `unit_intensity`,
    each part has unit length in every STFT bin before it is filtered.
    """

    channels = 6

    def planes(self, stft: Stft) -> Tensor:
        towards, reactive = _cross(stft.real, stft.imag, 0)
        parts = [-towards, reactive]
        if self.features.unit_intensity:
            squares = [ops.sum(v * v, axis=0, keepdims=True) for v in parts]
            # A part that is next to nothing beside the other is rounding error, and stays small.
            floor = 1e-4 * (squares[0] + squares[1]) + _TINY**2
            parts = [
                v * ops.rsqrt(square + floor) for v, square in zip(parts, squares, strict=True)
            ]
        return ops.concatenate([axis for part in parts for axis in _xyz(self.mel(stft, part))])


@register
class SoundField(Spectral):
    """Linear mel-band statistics of FOA audio, which add when independent scenes do.

    The channels are the power of W, the summed power of X, Y and Z, and the x, y, z of the active
    intensity, signed to point at the source.
    """

    channels = 5

    def planes(self, stft: Stft) -> Tensor:
        power, towards = _power(stft), _cross(stft.real, stft.imag, 0)[0]
        planes = ops.concatenate([power[:1], power[1:2] + power[2:3] + power[3:], *_xyz(towards)])
        return self.mel(stft, planes)


@register
class ArrayField(Spectral):
    """The counterpart of `SoundField` for a microphone array: the config's, or else TAU's.

    The channels are the microphones' mean power, their power after whitening against a diffuse
    field, and the direction that best explains the band's phase and level differences. Its length
    is the geometric mean of those powers, times how far it stands out from other directions.
    """

    channels = 5

    def planes(self, stft: Stft) -> Tensor:
        f, array = self.features, self.features.array or TAU_ARRAY
        count, centres = len(array.microphones), band_edges(f.mel_bands, f.mel_min_hz, f.mel_max_hz)
        totals, beams, grids = map(stft.constant, steering(array, tuple(centres[1:-1])))
        real, imag = zip(*(_cross(stft.real, stft.imag, n) for n in range(count - 1)), strict=True)
        spectra = ops.concatenate([self.mel(stft, part) for part in (_power(stft), *real, *imag)])
        spectra = ops.transpose(spectra, (2, 1, 0))
        powers = ops.relu(ops.matmul(spectra, totals))
        plain, whitened = powers[..., :1], powers[..., 1:] + _TINY**2
        steered = ops.matmul(spectra / whitened, beams)
        peak = ops.relu(ops.max(steered, axis=-1, keepdims=True))
        direction = ops.matmul(ops.softmax(steered * (sharpness(array) / (peak + 1e-3))), grids)
        length = peak * (count / (count - 1)) * ops.sqrt(plain) * ops.sqrt(whitened)
        return ops.transpose(ops.concatenate([powers, direction * length], axis=-1), (2, 1, 0))


@register
class MagnitudePhase(Spectral):
    """Four magnitudes, then four phases in radians, of every STFT bin but the first."""

    channels = 2 * CHANNELS

    @property
    def bins(self) -> int:
        return self.features.fft // 2

    def planes(self, stft: Stft) -> Tensor:
        phase = ops.arctan2(stft.imag, stft.real + _TINY)
        # The Nyquist bin and a reflected first frame are real. Rounding must not pick -π or π.
        phase = ops.where(phase < 0.01 - np.pi, phase + 2 * np.pi, phase)
        return stft.ordered(ops.concatenate([ops.sqrt(_power(stft)), phase]))[..., 1:]
