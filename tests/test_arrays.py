"""Microphone arrays, and the directions that the front end takes from them, against physics."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import angle
from hypothesis import given
from hypothesis import strategies as st

from seld_tf import SeldError, audio
from seld_tf.config import device_names, load_array, load_config
from seld_tf.features import ArrayField, FrontEnd
from seld_tf.geometry import separation, spread, to_angles, to_vectors
from seld_tf.geometry.arrays import TAU_ARRAY, Array
from seld_tf.geometry.diffuse import diffuse
from seld_tf.geometry.measured import Measured
from seld_tf.geometry.steering import steering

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
    noise = diffuse(TAU_ARRAY, 24000, lambda n: rng.normal(size=(n, 48000)))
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
        ("microphones: [[0, 0, 0]]", "2 to 32 microphones"),
        ("microphones: [[0, 0, 0], [0, 0, 0]]", "1 and 2 at least 2 mm apart"),
        ("microphones: [[0.1, 0], [0, 0.1, 0.1]]", "with a z, or none"),
        ("microphones: [[0.1, 0, 0], [0, 0.05, 0]]\nsphere: true", "one distance"),
        ("microphones: [[0.1, 0], [0, 0.1]]\nchannels: [0, 1]", "counted from 1"),
        ("microphones: [[0.1, 0], [0, 0.1]]\nchannels: [2, 2]", "2 different channels"),
        ("microphones: [[0.1, 0], [0, 0.1]]\nrate: 16", "8000 to"),
        ("microphones: [[0, 0], [0, 0]]\npattern: cardoid", "did you mean cardioid"),
        ("device: zoom", "unknown device"),
        ("rate: 16000", "either microphones"),
        ("microphone: [[0.1, 0, 0], [0, 0.1, 0]]", "did you mean microphones"),
    ],
)
def test_array_files_that_are_refused(text, cause, tmp_path):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SeldError, match=cause):
        load_array(tmp_path / "a.yaml")


def test_an_array_file_as_people_write_it(tmp_path):
    text = "Microphones: [[.032, 0], [0, .032], [-.032, 0]]\nchannels: [2, 3, 5]\nRate: 16000"
    (tmp_path / "a.yaml").write_text(text)
    array = load_array(tmp_path / "a.yaml")
    assert array.microphones[1] == (0, 0.032, 0) and array.rate == 16000
    assert [array.picks(count) for count in (3, 4, 6)] == [[0, 1, 2], None, [1, 2, 4]]
    (tmp_path / "b.yaml").write_text("device: ReSpeaker-USB\nrate: 48000")
    assert load_array(tmp_path / "b.yaml") == replace(load_array("respeaker_usb"), rate=48000)
    with pytest.raises(SeldError, match="did you mean respeaker_usb"):
        load_array("respeker_usb")


@pytest.mark.parametrize("name", device_names())
def test_every_device_survives_a_card_and_reads_what_it_records(name):
    array = load_array(name)
    assert Array.from_json(json.loads(json.dumps(array.to_json()))) == array
    heard = np.random.default_rng(0).normal(size=(9, array.count)).astype(np.float32)
    heard[:, 2:3] *= not array.horizontal
    blocks = audio.Blocks(array.as_recorded(heard), audio.Layout((array,), 8000), 8000, False)
    np.testing.assert_allclose(np.concatenate(list(blocks)), heard, atol=1e-5)


def test_what_the_devices_cannot_tell():
    expected = {
        "foa": "",
        "a_format": "",
        "tau_mic": "",
        "zoom_h2n": "elevation",
        "respeaker_usb": "up-down",
        "playstation_eye": "front-back up-down",
        "stereo_xy": "front-back up-down",
        "stereo_ms": "front-back up-down",
    }
    assert {name: load_array(name).ambiguity for name in expected} == expected
    assert load_array("tau_mic") == TAU_ARRAY


@given(st.sampled_from(["stereo_xy", "stereo_ms"]), st.floats(-180, 180), st.floats(-80, 80))
def test_a_stereo_pair_hears_its_mirrored_direction_at_the_same_balance(name, azimuth, elevation):
    array, true = load_array(name), to_vectors([azimuth], [elevation])
    mirrored = array.mirror(true)
    (a, b), (c, d) = (array.response(v, np.array([500.0]))[0, :, 0] for v in (true, mirrored))
    assert abs(a * d - b * c) < 1e-3 and mirrored[0, 0] >= true[0, 0] - 1e-3
    assert np.linalg.norm(mirrored) == pytest.approx(1, abs=1e-3) and abs(mirrored[0, 2]) < 1e-3


@pytest.mark.parametrize("array", [load_array("stereo_xy"), load_array("stereo_ms")])
@pytest.mark.parametrize("azimuth", [-50, 0, 30])
def test_a_stereo_pair_gives_the_azimuth(array, azimuth):
    gains = 0.5 + 0.5 * np.cos(np.radians(azimuth - np.array(array.facing)[:, 0]))
    waveform = np.random.default_rng(0).normal(0, 0.01, (6000, 1)) * gains
    assert angle(to_angles(vectors_of(array, waveform).sum((0, 1))), (azimuth, 0)) < 16


def test_32_microphones_give_a_direction():
    array = Array(tuple(map(tuple, 0.042 * spread(32))), sphere=True)
    hz = np.fft.rfftfreq(4800, 1 / 24000)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.01, 4800))
    waveform = np.fft.irfft(spectrum * array.response(to_vectors([70], [-25]), hz)[0]).T
    assert angle(to_angles(vectors_of(array, waveform)[:, 10:].sum((0, 1))), (70, -25)) < 3


def test_a_slow_device_sets_the_rate_of_any_preset():
    for name in ("compact_stream_mic", "two_stage"):
        features = load_config(name).features.for_array(load_array("respeaker_usb"), "")
        assert features.sample_rate == 16000 and 7000 < features.mel_max_hz < 8000
    six = load_config("two_stage").features.for_array(load_array("respeaker_6"), "")
    assert FrontEnd(six)(np.ones((1, 3200, 6)))["gcc"].shape == (1, 11, 97, 15)


def write_sofa(path, array, delays=0):
    import sofar

    vectors, hz = spread(500), np.fft.rfftfreq(256, 1 / 48000)
    sofa = sofar.Sofa("GeneralFIR")
    sofa.Data_IR = np.fft.irfft(array.response(vectors, hz) * np.exp(-2j * np.pi * hz * 0.002))
    sofa.Data_SamplingRate, sofa.Data_Delay = 48000, np.zeros((1, array.count)) + delays
    sofa.SourcePosition = np.column_stack([*to_angles(vectors), np.ones(500)])
    sofa.ReceiverPosition = array.positions
    sofar.write_sofa(str(path), sofa)
    return path


@pytest.mark.parametrize("array", [TAU_ARRAY, RING, PAIR])
def test_measured_responses_stand_for_the_array_that_they_were_measured_on(array, tmp_path):
    measured = load_array(write_sofa(tmp_path / "a.sofa", array))
    assert (measured.count, measured.ambiguity) == (array.count, array.ambiguity)
    assert measured.span == pytest.approx(array.span * (1.5 if array.sphere else 1), rel=0.15)
    true, hz = to_vectors([40], [20]), np.fft.rfftfreq(6000, 1 / 24000)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.01, 6000))
    vectors = vectors_of(measured, np.fft.irfft(spectrum * array.response(true, hz)[0]).T)
    assert angle(to_angles(vectors[:, 10:40].sum((0, 1))), to_angles(array.mirror(true)[0])) < 9


def test_a_sofa_files_delays_count_and_other_files_are_refused(tmp_path):
    plain, late = (
        load_array(write_sofa(tmp_path / f"{n}.sofa", PAIR, [0, n])).response(
            spread(1), np.array([500.0])
        )[0, :, 0]
        for n in (0, 6)
    )
    assert np.angle(late[1] / late[0] * plain[0] / plain[1]) == pytest.approx(-np.pi / 8, abs=0.03)
    (tmp_path / "no.sofa").write_text("microphones")
    with pytest.raises(SeldError, match="expected a SOFA file"):
        load_array(tmp_path / "no.sofa")


def test_a_real_head_cannot_tell_front_from_back(reference):
    head = load_array(reference / "kemar.sofa")
    assert head.ambiguity == "front-back up-down" and len(json.dumps(head.to_json())) < 400_000
    left, right = np.abs(head.response(to_vectors([90], [0]), np.array([4000.0]))[0, :, 0])
    assert left > 2 * right


def test_responses_that_end_below_the_top_band_still_steer():
    taps = np.random.default_rng(0).normal(size=(50, 2, 32))
    slow = Array(measured=Measured.cut(spread(50), taps, 8000))
    assert all(np.isfinite(values).all() for values in steering(slow, (500.0, 3000.0, 7000.0)))
