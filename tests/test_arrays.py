"""Microphone arrays, and the directions that the front end takes from them, against physics."""

import numpy as np
import pytest
import soundfile
from helpers import angle
from hypothesis import given
from hypothesis import strategies as st

from seld_tf import SeldError
from seld_tf.config import load_array, load_config
from seld_tf.features import ArrayField
from seld_tf.geometry import separation, to_angles, to_vectors
from seld_tf.geometry.arrays import TAU_ARRAY, Array, diffuse

RING = Array(((0.04, 0, 0), (0, 0.04, 0), (-0.04, 0, 0), (0, -0.04, 0)))
PAIR = Array(((0, 0.05, 0), (0, -0.05, 0)))
SCREEN = Array(((0, 0.05, 0), (0, -0.05, 0), (0, 0, 0.06)))
CLOUD = Array(tuple(map(tuple, np.random.default_rng(0).uniform(-0.08, 0.08, (6, 3)))))


def test_the_rigid_sphere_gives_the_published_series():
    towards = TAU_ARRAY.positions[0] / 0.042
    across = np.cross(towards, [0, 0, 1]) / np.linalg.norm(towards[:2])
    vectors, hz = np.array([towards, across, -towards]), np.array([0, 50, 1000, 8000.0])
    found = TAU_ARRAY.response(vectors, hz)[:, 0].T
    sizes = [[1, 1, 1], [1.0001, 0.9997, 1.0001], [1.2657, 0.9536, 1.0451], [1.9115, 1.293, 1.1271]]
    phases = [[0, 0, 0], [0.0577, 0, -0.0577], [1.1295, 0.0937, -1.1707], [0.0144, 0.0939, 2.5908]]
    np.testing.assert_allclose(found, sizes * np.exp(1j * np.array(phases)), atol=3e-4)


def vectors_of(array, waveform, portable=False):
    features = load_config("compact_mic").features.for_array(array, "")
    field = ArrayField(features, portable)(waveform[None].astype(np.float32)).numpy()[0, 2:-2]
    return field[..., 2:] / np.sqrt(field[..., :1]) / np.sqrt(field[..., 1:2])


@pytest.mark.parametrize("array", [RING, PAIR, SCREEN, CLOUD])
@pytest.mark.parametrize("angles", [(30, 25), (-140, -40)])
def test_a_plane_wave_gives_its_direction_also_where_phases_wrap(array, angles):
    """The delays are applied here, by geometry alone."""
    true, hz = to_vectors(*angles), np.fft.rfftfreq(6000, 1 / 24000)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 1e-4, 6000))
    early = np.array(array.microphones) @ true / 343
    waveform = np.fft.irfft(spectrum * np.exp(2j * np.pi * np.outer(early, hz))).T
    vectors = vectors_of(array, waveform)
    assert angle(to_angles(vectors[:, 10:40].sum((0, 1))), to_angles(array.mirror(true))) < 8
    if array is CLOUD:
        assert angle(to_angles(vectors[:, 40:52].sum((0, 1))), angles) < 10
        np.testing.assert_allclose(vectors_of(array, waveform, True), vectors, atol=2e-3)


def test_a_diffuse_field_has_no_direction_and_silence_no_nan():
    rng = np.random.default_rng(0)
    noise = diffuse(TAU_ARRAY.response, 24000, lambda n: rng.normal(size=(n, 48000)))
    assert np.linalg.norm(vectors_of(None, noise).mean(axis=(0, 1))) < 0.03
    assert not ArrayField(load_config("compact_mic").features)(np.zeros((1, 960, 4))).numpy().any()


def test_the_real_cough_comes_from_its_label(reference):
    samples, _ = soundfile.read(reference / "tau2019/excerpt/mic.wav")
    assert angle(to_angles(vectors_of(None, samples[::2])[17:33].sum((0, 1))), (-10, -10)) < 10


def test_what_each_geometry_cannot_tell():
    slanted = Array(((0, 0, 0), (0.05, 0.05, 0.05)))
    raised = Array(tuple((x, y, 0.03) for x, y, _ in RING.microphones), sphere=True)
    found = [a.ambiguity for a in (TAU_ARRAY, raised, RING, SCREEN, PAIR, slanted)]
    assert found == ["", "", "up-down", "front-back", "front-back up-down", "cone"]


@given(st.sampled_from([RING, PAIR, SCREEN, CLOUD]), st.floats(-180, 180), st.floats(-90, 90))
def test_a_mirrored_direction_sounds_the_same(array, azimuth, elevation):
    true, hz = to_vectors([azimuth], [elevation]), np.array([3000.0])
    mirrored = array.mirror(true)
    np.testing.assert_allclose(array.response(mirrored, hz), array.response(true, hz), atol=1e-5)
    assert separation(mirrored, array.mirror(mirrored))[0] < 0.1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("microphones: [[4, 0, 0], [-4, 0, 0]]", "in metres"),
        ("microphones: [[0, 0, 0]]", "2 to 16 microphones"),
        ("microphones: [[0, 0, 0], [0, 0, 0]]", "1 and 2 at least 2 mm apart"),
        ("microphones: [[0.1, 0], [0, 0.1]]", "microphones.0.2"),
        ("microphones: [[0.1, 0, 0], [0, 0.05, 0]]\nsphere: true", "one distance"),
        ("microphone: [[0.1, 0, 0], [0, 0.1, 0]]", "did you mean microphones"),
    ],
)
def test_array_files_that_are_refused(text, cause, tmp_path):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SeldError, match=cause):
        load_array(tmp_path / "a.yaml")
