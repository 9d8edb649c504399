"""Beams, and each event's own sound, against what plane waves must give."""

import csv

import numpy as np
import pytest
import soundfile
from helpers import in_a_room, plane_wave

import seld_tf
from seld_tf.config import load_array
from seld_tf.events import Event, moving
from seld_tf.geometry import Array, foa_gains, spread, to_vectors
from seld_tf.geometry.beams import Beamformer

LARGE = Array(tuple(map(tuple, (0.05 * spread(20)).tolist())))


def decibels(error, signal):
    return 10 * np.log10(np.sum(np.abs(error) ** 2) / np.sum(np.abs(signal) ** 2))


@pytest.mark.parametrize("array", ["foa", "respeaker_usb", "tau_mic", LARGE])
def test_a_beam_passes_its_own_wave_and_turns_down_another(array):
    beams = Beamformer(array if array is LARGE else load_array(array), 16000, 64, 0.1)
    waves = beams.plane_waves(to_vectors([30, 130], [0, 0]))
    own, other = np.random.default_rng(0).normal(size=(2, 200, 32, 2)) @ [1, 1j]
    heard = [wave.T[:, None] * signal for wave, signal in zip(waves, (own, other), strict=True)]
    np.testing.assert_allclose(beams.steer(heard[0], waves[None, :1])[0], own, atol=2e-3)
    assert decibels((beams.steer(sum(heard), waves[None, :1])[0] - own)[:, 4:], other[:, 4:]) < -10


@pytest.mark.parametrize("rate", [16000, 44100])
def test_each_sound_is_its_source_from_onset_to_offset_at_the_recordings_rate(rate):
    parts = [plane_wave(*place, 4 * rate, seed) for seed, place in enumerate([(40, 10), (-80, 0)])]
    events = [Event("a", 1.3, 4, 40, 10), Event("b", 0, 2.5, -80, 0), Event("c", 9, 10, 0, 0)]
    *sounds, beyond = seld_tf.load("locator", array="foa").sounds(sum(parts), events, rate)
    for sound, event, part in zip(sounds, events, parts, strict=False):
        expected = part[round(event.onset * rate) : round(event.offset * rate), 0]
        assert decibels(sound - expected, expected) < -14
    assert len(beyond) == rate and not beyond.any()


def test_one_event_in_place_of_a_list_is_refused():
    with pytest.raises(seld_tf.SeldError, match="a list of events"):
        seld_tf.load("locator", array="foa").sounds(plane_wave(0, 0), Event("a", 0, 1, 0, 0), 24000)


def test_a_beam_follows_a_source_that_moves():
    event, dry = moving(Event("a", 0, 4, -60, 0), 60, 0), plane_wave(0, 0, 64000)[:, :1]
    samples = dry * foa_gains(to_vectors(*event.directions(np.arange(64000) / 16000).T))
    (sound,) = seld_tf.load("locator", array="foa").sounds(samples, [event], 16000)
    assert decibels(sound - dry[:, 0], dry) < -18


def test_predict_writes_each_sound_and_names_it_in_its_row(cli, refused, tmp_path):
    samples = in_a_room([Event("", 0.5, 2, 40, 0), Event("", 1, 3, -100, 0)], kind="rush")
    soundfile.write(tmp_path / "take.wav", samples, 16000)
    command = "predict", "--array=foa", tmp_path / "take.wav", "--sounds_out", tmp_path / "sounds"
    out = cli(*command)[1]
    rows = list(csv.DictReader(out.splitlines()))
    assert len(rows) >= 2 and cli(*command)[:2] == (0, out)
    for row in rows:
        info = soundfile.info(row["sound_file"])
        assert info.channels == 1
        assert info.duration == pytest.approx(float(row["offset"]) - float(row["onset"]), abs=0.002)
    assert "column" in refused(*command, "--format=audacity")
