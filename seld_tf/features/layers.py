"""One layer for each kind of feature."""

from typing import Any

import keras
import numpy as np
from keras import ops

from seld_tf.audio.mel import filterbank
from seld_tf.config import Features
from seld_tf.config.kinds import FEATURE_KINDS, Part
from seld_tf.features.stft import TRANSFORMS, Portable, Stft, Tensor
from seld_tf.geometry import FOA_XYZ, Array, arrays_of
from seld_tf.geometry.steering import Steering, mixdown, steering

register = keras.saving.register_keras_serializable(package="seld_tf")

# Far below the quietest 24-bit audio, yet its square is still a normal float32.
_TINY = 1e-15
SILENT_POWER = 1e-24  # one step of 24-bit audio has about 1e-14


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

    part: Part
    precision = "float32"

    def channels(self, microphones: int) -> int:
        return FEATURE_KINDS[self.part].channels(microphones)

    @staticmethod
    def loudness(values: Tensor) -> Tensor:
        """From these features, numbers `(batch, frames, n, m)` of which one is above 0 in every
        frame that is not digital silence."""
        return ops.abs(values)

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
        return self._arranged(self.planes(self._transform(waveform)), waveform)

    def _transform(self, waveform: Tensor) -> Stft:
        kind, f = TRANSFORMS[self.portable], self.features
        return kind(waveform, f.hop, *self.window_and_fft, f.edge, self.margin, self.precision)

    def _arranged(self, planes: Tensor, waveform: Tensor) -> Tensor:
        planes = ops.transpose(planes, (1, 2, 0))
        return ops.reshape(planes, (ops.shape(waveform)[0], -1, *planes.shape[1:]))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape[0], self.frames(shape[1]), self.bins, self.channels(shape[2])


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

    part = "logmel"

    @staticmethod
    def loudness(values: Tensor) -> Tensor:
        return values + 99.9

    def planes(self, stft: Stft) -> Tensor:
        return ops.log(ops.maximum(self.mel(stft, _power(stft)), 1e-10)) * float(10 / np.log(10))


@register
class GccPhat(Spectral):
    """Phase-only cross-correlation of each pair of channels, at lags of ±mel_bands / 2 samples.

    A peak at a positive lag means that the pair's second channel hears the sound later. Digital
    silence gives 1 at lag 0.
    """

    part = "gcc"
    # Every bin counts alike, and resampling leaves those next to the Nyquist frequency 140 dB down.
    precision = "float64"

    @staticmethod
    def loudness(values: Tensor) -> Tensor:
        middle = values.shape[2] // 2
        return 0.999 - values[:, :, middle : middle + 1]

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
        pairs = [_cross(real, imag, first) for first in range(real.shape[0] - 1)]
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

    def channels(self, microphones: int) -> int:
        return 6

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


class Field(Spectral):
    """Two powers and a vector that points at the source, for each mel band."""

    part = "soundfield"

    @staticmethod
    def loudness(values: Tensor) -> Tensor:
        return ops.mean(values[..., :1], axis=2, keepdims=True) - SILENT_POWER


@register
class SoundField(Field):
    """Linear mel-band statistics of FOA audio, which add when independent scenes do.

    The channels are the power of W, the summed power of X, Y and Z, and the x, y, z of the active
    intensity, signed to point at the source.
    """

    def planes(self, stft: Stft) -> Tensor:
        power, towards = _power(stft), _cross(stft.real, stft.imag, 0)[0]
        planes = ops.concatenate([power[:1], power[1:2] + power[2:3] + power[3:], *_xyz(towards)])
        return self.mel(stft, planes)


@register
class ArrayField(Field):
    """The counterpart of `SoundField` for a microphone array: the config's, or else TAU's.

    The channels are the microphones' mean power, their power after whitening against a diffuse
    field, and the direction that best explains the band's phase and level differences. Its length
    is the geometric mean of those powers, times how far it stands out from other directions.
    """

    @property
    def array(self) -> Array:
        return arrays_of(("mic",), self.features.array)["mic"]

    def call(self, waveform: Tensor) -> Tensor:
        mixer = mixdown(self.array)
        return super().call(waveform if mixer is None else ops.matmul(waveform, mixer))

    def planes(self, stft: Stft) -> Tensor:
        own = steering(self.array, self.features.band_centres)
        matrices = {key: stft.constant(getattr(own, key)) for key in ("totals", "beams", "grids")}
        return self._steer(stft, own._replace(**matrices))

    def steered(self, waveform: Tensor, matrices: Steering) -> Tensor:
        """The features for an array that is known only when the graph runs."""
        return self._arranged(self._steer(self._transform(waveform), matrices), waveform)

    def _steer(self, stft: Stft, matrices: Steering) -> Tensor:
        count, (totals, beams, grids, sharpness, gain) = stft.real.shape[0], matrices
        real, imag = zip(*(_cross(stft.real, stft.imag, n) for n in range(count - 1)), strict=True)
        spectra = ops.concatenate([self.mel(stft, part) for part in (_power(stft), *real, *imag)])
        spectra = ops.transpose(spectra, (2, 1, 0))
        powers = ops.relu(ops.matmul(spectra, totals))
        plain, whitened = powers[..., :1], powers[..., 1:] + _TINY**2
        steered = ops.matmul(spectra / whitened, beams)
        peak = ops.relu(ops.max(steered, axis=-1, keepdims=True))
        direction = ops.matmul(ops.softmax(steered * (sharpness / (peak + 1e-3))), grids)
        length = peak * gain * ops.sqrt(plain) * ops.sqrt(whitened)
        return ops.transpose(ops.concatenate([powers, direction * length], axis=-1), (2, 1, 0))


@register
class MagnitudePhase(Spectral):
    """The channels' magnitudes, then their phases in radians, of every STFT bin but the first."""

    part = "spectrum"

    @staticmethod
    def loudness(values: Tensor) -> Tensor:
        return values[..., : values.shape[-1] // 2]

    @property
    def bins(self) -> int:
        return self.features.fft // 2

    def planes(self, stft: Stft) -> Tensor:
        phase = ops.arctan2(stft.imag, stft.real + _TINY)
        # The Nyquist bin and a reflected first frame are real. Rounding must not pick -π or π.
        phase = ops.where(phase < 0.01 - np.pi, phase + 2 * np.pi, phase)
        return stft.ordered(ops.concatenate([ops.sqrt(_power(stft)), phase]))[..., 1:]
