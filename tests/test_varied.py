"""Assorted sounds, varied scenes, and scenes through measured responses."""

import numpy as np
import pytest
import soundfile
from helpers import angle
from hypothesis import given, settings
from hypothesis import strategies as st

from seld_tf.audio import assorted
from seld_tf.datasets import open_dataset
from seld_tf.geometry import FOA_XYZ, foa_gains, to_angles, to_vectors
from tfrecords_builder.simulation.devices import random_array
from tfrecords_builder.simulation.responses import named_direction
from tfrecords_builder.simulation.varied import varied_scene


@given(st.integers(0, 10**6), st.sampled_from(list(assorted.KINDS)))
def test_a_sound_is_audible_at_both_ends_and_has_unit_level(seed, kind):
    samples = assorted.draw(16000, np.random.default_rng(seed), 3, kind)
    spans = assorted.audible_spans(samples, 16000)
    assert len(samples) <= 3 * 16000 and 0.2 < samples.std() < 1.5
    assert np.mean([spans[0][0], len(samples) / 16000 - spans[-1][1]]) < 0.3


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_a_scene_has_at_most_four_sources_at_once(seed):
    rng = np.random.default_rng(seed)
    scene = varied_scene(rng, random_array(rng), 6, 16000)
    assert scene.samples.shape == (96000, scene.array.count) and np.isfinite(scene.samples).all()
    for time in (event.onset for event in scene.events):
        assert sum(event.onset <= time < event.offset for event in scene.events) <= 4


def test_measured_foa_responses_are_turned_to_the_labels(tmp_path, cli):
    (tmp_path / "rooms").mkdir()
    for number in range(4):
        taps = np.random.default_rng(number).normal(0, 0.002, (4800, 4))
        taps[500] = 0.5 * foa_gains(to_vectors(70 * number, 10))
        soundfile.write(tmp_path / f"rooms/{number}.wav", taps, 48000, "FLOAT")
    options = ["--scenes", 1, "--seconds", 12, "--moving", 0, "--at_once", 1]
    assert (
        cli("simulate", "--out", tmp_path / "data", "--responses", tmp_path / "rooms", *options)[0]
        == 0
    )
    dataset = open_dataset(tmp_path / "data", ["foa"])
    for recording in dataset.recordings:
        samples, rate = soundfile.read(recording.audio["foa"])
        for event in dataset.events(recording):
            part = samples[round(event.onset * rate) : round(event.offset * rate)]
            measured = to_angles(part[:, 0] @ part[:, FOA_XYZ])
            assert angle(measured, (event.azimuth, event.elevation)) < 10


@pytest.mark.parametrize("named", [True, False])
def test_an_arrays_responses_need_their_directions(named, tmp_path, cli):
    for room in range(4):
        (tmp_path / f"rooms/{room}").mkdir(parents=True)
        for azimuth in (-40, 100):
            taps = np.random.default_rng(room).normal(0, 0.002, (1600, 4))
            taps[100] = 0.5
            name = f"az{azimuth}_el10" if named else f"seat{azimuth}"
            soundfile.write(tmp_path / f"rooms/{room}/{name}.wav", taps, 16000, "FLOAT")
    options = ["--scenes", 1, "--seconds", 12, "--array", "respeaker_hat"]
    status, _, err = cli(
        "simulate", "--out", tmp_path / "data", "--responses", tmp_path / "rooms", *options
    )
    if not named:
        assert status and "direction in its name" in err
        return
    dataset = open_dataset(tmp_path / "data", ["mic"])
    places = {(e.azimuth, e.elevation) for r in dataset.recordings for e in dataset.events(r)}
    assert places == {(-40, 10), (100, 10)}


@pytest.mark.parametrize(
    ("name", "direction"),
    [
        ("az-40_el10", (-40, 10)),
        ("EL+10 Azimuth_40.5", (40.5, 10)),
        ("az40_channel2", (40, 0)),
        ("plaza_1", None),
        ("jazz_02", None),
    ],
)
def test_only_a_name_that_states_a_direction_gives_one(name, direction):
    assert named_direction(name) == direction
