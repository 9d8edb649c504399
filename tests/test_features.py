import keras
import librosa
import numpy as np
import pytest
from helpers import plane_wave

from seld_tf.config import load_config
from seld_tf.features import (
    FrontEnd,
    GccPhat,
    Intensity,
    LogMel,
    MagnitudePhase,
    SoundField,
    Standardize,
)
from seld_tf.geometry import to_vectors

MIC_PAIRS = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
TWO_STAGE = load_config("two_stage").features
NOISE = np.random.default_rng(0).normal(0, 1e-3, (9700, 4)).astype(np.float32)
AXES = [(0, 0), (180, 0), (90, 0), (-90, 0), (0, 90), (0, -90)]
both_transforms = pytest.mark.parametrize("portable", [False, True])


def apply(layer, waveform):
    return layer(waveform[None]).numpy()[0]


def spectra(fft, hop, window=None):
    """librosa's STFT of the noise, `(frames, bins, channels)`."""
    signal = NOISE.T.astype(float)
    return librosa.stft(signal, n_fft=fft, hop_length=hop, win_length=window, pad_mode="reflect").T


def mel(values):
    bank = librosa.filters.mel(sr=32000, n_fft=1024, n_mels=96, fmin=50, fmax=16000)
    return np.einsum("mf,tfc->tmc", bank, values)


@both_transforms
def test_log_mel_equals_librosa(portable):
    expected = librosa.power_to_db(mel(np.abs(spectra(1024, 320)) ** 2), top_db=None)
    np.testing.assert_allclose(apply(LogMel(TWO_STAGE, portable), NOISE), expected, atol=1e-3)


@both_transforms
def test_gcc_equals_the_inverse_fft_of_the_phase(portable):
    x = spectra(2048, 320)
    cross = np.stack([x[..., m] * x[..., n].conj() for n, m in MIC_PAIRS], axis=-1)
    expected = np.fft.irfft(np.exp(1j * np.angle(cross)), axis=1)[:, np.arange(-48, 49)]
    np.testing.assert_allclose(apply(GccPhat(TWO_STAGE, portable), NOISE), expected, atol=1e-4)


@both_transforms
@pytest.mark.parametrize("unit", [False, True])
def test_intensity_equals_its_formula(portable, unit):
    x = spectra(1024, 320)
    intensity = -x[..., :1] * x[..., [3, 1, 2]].conj()
    parts = [intensity.real, intensity.imag]
    if unit:
        floor = 1e-2 * np.linalg.norm(intensity, axis=-1, keepdims=True)
        parts = [v / np.hypot(np.linalg.norm(v, axis=-1, keepdims=True), floor) for v in parts]
    expected = mel(np.concatenate(parts, axis=-1))
    layer = Intensity(TWO_STAGE.model_copy(update={"unit_intensity": unit}), portable)
    np.testing.assert_allclose(apply(layer, NOISE), expected, atol=3e-3 * expected.max())


@both_transforms
def test_magnitude_and_phase_equal_librosa(portable):
    found = apply(MagnitudePhase(load_config("baseline_foa").features, portable), NOISE)
    rebuilt = found[..., :4] * np.exp(1j * found[..., 4:])
    np.testing.assert_allclose(rebuilt, spectra(2048, 960, 1920)[:, 1:], atol=1e-6)


def test_the_two_stage_authors_features(reference):
    stored = np.load(reference / "tau2019/excerpt/logmel_gcc.npz")
    found = Standardize(TWO_STAGE)(FrontEnd(TWO_STAGE)(stored["waveform"][None])).numpy()[0]
    assert found.shape == stored["features"].shape
    assert np.abs(found - stored["features"])[..., :4].max() < 0.01
    assert np.abs(found - stored["features"])[..., 4:].max() < 1e-3


@pytest.mark.parametrize("direction", AXES)
def test_intensity_of_a_plane_wave(direction):
    wave, towards = plane_wave(*direction), to_vectors(*direction)
    flow = apply(Intensity(TWO_STAGE), wave).sum(axis=(0, 1))[:3]
    np.testing.assert_allclose(flow / np.linalg.norm(flow), -towards, atol=1e-5)
    field = apply(SoundField(load_config("compact_foa").features), wave).sum(axis=(0, 1))
    np.testing.assert_allclose(field / field[0], [1, 1, *towards], atol=1e-4)


@pytest.mark.parametrize("direction", AXES)
def test_gcc_lag_of_a_plane_wave(direction):
    capsules = 0.042 * to_vectors([45, -45, 135, -135], [35, -35, -35, 35])
    delays = -capsules @ to_vectors(*direction) / 343 * 32000  # the nearest capsule hears it first
    shift = np.exp(-2j * np.pi * np.outer(np.fft.rfftfreq(len(NOISE)), delays))
    wave = np.fft.irfft(np.fft.rfft(NOISE[:, :1], axis=0) * shift, axis=0).astype(np.float32)
    peaks = apply(GccPhat(TWO_STAGE), wave).mean(axis=0).argmax(axis=0) - 48
    np.testing.assert_allclose(peaks, [delays[m] - delays[n] for n, m in MIC_PAIRS], atol=0.55)
    assert np.abs(peaks).max() >= 4


@both_transforms
def test_digital_silence(portable):
    parts = FrontEnd(TWO_STAGE, portable)(np.zeros((1, 4000, 4), np.float32))
    np.testing.assert_allclose(parts["logmel"], -100, atol=1e-4)
    np.testing.assert_allclose(parts["gcc"][0, 3, :, 0], np.arange(97) == 48, atol=1e-5)


@both_transforms
@pytest.mark.parametrize("margin", [1, 2, 4, 5])
def test_a_margin_leaves_out_frames_and_changes_no_other(portable, margin):
    whole = FrontEnd(TWO_STAGE, portable)(NOISE[None])
    for part, inner in FrontEnd(TWO_STAGE, portable, margin)(NOISE[None]).items():
        np.testing.assert_allclose(inner, whole[part][:, margin:-margin], atol=1e-4)


def test_each_part_takes_its_own_format_and_batches_stay_apart():
    features = load_config("reassembly").features
    foa, mic = plane_wave(30, 10, len(NOISE)), NOISE
    parts = FrontEnd(features)(np.stack([np.hstack([mic, foa]), np.hstack([foa, mic])]))
    np.testing.assert_allclose(parts["logmel"][1], apply(LogMel(features), mic), atol=1e-4)
    np.testing.assert_allclose(
        parts["active"][1], apply(Intensity(features), foa)[..., :3], atol=1e-6
    )


def test_the_front_end_survives_keras_serialisation(tmp_path):
    waveform = keras.Input((None, 4))
    model = keras.Model(waveform, Standardize(TWO_STAGE)(FrontEnd(TWO_STAGE)(waveform)))
    model.save(tmp_path / "front.keras")
    loaded = keras.saving.load_model(tmp_path / "front.keras")
    np.testing.assert_array_equal(loaded(NOISE[None]), model(NOISE[None]))
