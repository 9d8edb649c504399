"""The built-in locator, on scenes whose sources are known, and through every command."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from helpers import (
    amb_bytes,
    angle,
    assert_same_events,
    assert_same_frames,
    in_a_room,
    share_followed,
    tiny_config,
)

import seld_tf
from seld_tf import Event, storage
from seld_tf.config import load_array
from seld_tf.events import mirrored, moving, read_events
from seld_tf.inference import Stream
from seld_tf.inference.lite import GRAPHS
from seld_tf.inference.locator import BUILT_IN

PAIR = [Event("sound", 0.5, 3.5, 50, 10), Event("sound", 1.5, 4.5, -100, -15)]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    path = tmp_path_factory.mktemp("pair") / "pair.wav"
    soundfile.write(path, in_a_room(PAIR), 16000, "FLOAT")
    return path


def seconds(events):
    return sum(event.offset - event.onset for event in events)


@pytest.mark.parametrize(
    "name", ["foa", "tau_mic", "respeaker_hat", "respeaker_6", "minidsp_uma8", "matrix_voice"]
)
def test_it_finds_two_sources_on_any_array(name):
    array = load_array(name).as_read()
    found = seld_tf.load("locator", array=array).predict(in_a_room(PAIR, array), 16000)
    assert {event.ambiguous for event in found} == {array.ambiguity}
    for truth in PAIR:
        assert share_followed(found, mirrored(truth, array), 25 if array.ambiguity else 10) > 0.75
    assert seconds(found) < 1.2 * seconds(PAIR)


def test_it_follows_four_at_once():
    truth = [Event("sound", 0.5 + n / 2, 6, 90 * n - 130, 20 * (-1) ** n) for n in range(3)]
    truth.append(moving(Event("sound", 2, 6, 110, 0), 170, 0))
    found = seld_tf.load("locator", array="foa").predict(in_a_room(truth), 16000)
    assert min(share_followed(found, event) for event in truth) > 0.6


def test_level_and_rate_change_nothing_and_a_turn_turns_it(pair):
    model, (samples, rate) = seld_tf.load("locator", array="foa"), soundfile.read(pair)
    expected = model.predict(samples, rate)
    assert_same_events(model.predict(samples * 0.01, rate), expected)
    w, y, z, x = samples.T
    turned = model.predict(np.column_stack([w, x, z, -y]), rate)
    for truth in PAIR:
        place = Event("sound", truth.onset, truth.offset, truth.azimuth + 90, truth.elevation)
        assert share_followed(turned, place) > 0.75


@pytest.mark.parametrize("name", ["foa", "respeaker_hat"])
def test_a_background_and_the_cut_at_its_end_are_no_source(name):
    model = seld_tf.load("locator", array=name)
    noise = in_a_room([], name, seconds=8)
    for length in (len(noise), len(noise) - 700, 100):
        assert not model.predict(noise[:length], 16000)
    assert not model.frames(np.zeros((16000, 4)), 16000, check_format=False)["presence"].any()


def test_live_results_do_not_depend_on_blocks_and_come_within_200_ms(pair):
    samples, rate = soundfile.read(pair)
    results = []
    for size in (len(samples), 97):
        stream, updates = Stream("locator", rate, array="foa"), []
        for start in range(0, len(samples), size):
            news = stream.push(samples[start : start + size])
            late = [(start + size) / rate - u.time for u in news if u.kind == "direction"]
            assert size > 97 or max(late, default=0) < 0.2
            updates += news
        results.append(updates + stream.close())
    assert results[0] == results[1]
    ended = [update for update in results[0] if update.kind == "offset"]
    for truth in PAIR:
        place = truth.azimuth, truth.elevation
        assert min(angle((u.azimuth, u.elevation), place) for u in ended) < 8


def test_predict_needs_no_model_and_no_tensorflow(pair):
    script = (
        "import sys; from seld_tf.cli.main import main; main(); "
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    line = [sys.executable, "-c", script, "predict", "--array", "foa", pair]
    rows = subprocess.run(line, capture_output=True, text=True, check=True).stdout.splitlines()
    assert rows[0] == "class,onset,offset,azimuth,elevation,confidence" and len(rows) > 2


def test_the_array_is_never_guessed(pair, tmp_path, cli, refused):
    for command in ("predict", "stream"):
        message = refused(command, pair)
        assert "expected --array" in message and "foa" in message and "respeaker_hat" in message
    with pytest.raises(seld_tf.SeldError, match="expected an array"):
        seld_tf.load("locator")
    w, y, z, x = soundfile.read(pair)[0].T
    (tmp_path / "b.wav").write_bytes(amb_bytes(np.column_stack([w / 2**0.5, x, y, z]), 16000))
    (tmp_path / "found.csv").write_text(cli("predict", tmp_path / "b.wav")[1])
    assert min(share_followed(read_events(tmp_path / "found.csv"), e) for e in PAIR) > 0.75


def test_arguments_of_the_wrong_kind(tmp_path, refused):
    with pytest.raises(seld_tf.SeldError, match="a device's name or a file"):
        seld_tf.load("locator", array=[[0.03, 0], [0, 0.03]])
    with pytest.raises(seld_tf.SeldError, match="a loaded model"):
        Stream(seld_tf.load("locator", array="foa"), 16000)
    soundfile.write(tmp_path / "mono.wav", np.zeros(800), 16000)
    assert "two or more channels" in refused("predict", tmp_path / "mono.wav")


def test_tracks_are_labels_and_every_output_can_be_drawn(tmp_path, cli):
    truth, scene = moving(Event("sound", 0.5, 4.5, 120, 0), -140, 20), tmp_path / "a.wav"
    soundfile.write(scene, in_a_room([truth], kind="rush"), 16000)
    options = ["--array", "foa", scene]
    texts = {f: cli("predict", "--format", f, *options)[1] for f in ("events", "tracks", "dcase")}
    texts["lines"] = cli("stream", *options)[1]
    assert texts["tracks"].startswith("event,class,time,azimuth,elevation,confidence\n1,sound,0.")
    assert json.loads(texts["lines"].splitlines()[0])["kind"] == "onset"
    from seld_tf.reports.reading import read_any

    for name, text in texts.items():
        (path := tmp_path / f"{name}.csv").write_text(text)
        assert (share_followed(read_any(path), truth) > 0.85) == (name != "events")
        assert cli("plot", scene, "--events", path, "--out", tmp_path / f"{name}.png")[0] == 0
    assert share_followed(read_events(tmp_path / "tracks.csv"), truth) > 0.85


def test_evaluate_scores_it_on_every_label(data, tmp_path, cli):
    arguments = ["--model", "locator", "--data", data, "--out", tmp_path / "scores", "--json"]
    status, out, _ = cli("evaluate", *arguments)
    assert status == 0 and json.loads(out)["f"] > 0.8 and json.loads(out)["le_deg"] < 6


@pytest.mark.slow
def test_an_export_for_one_array_gives_the_same(tmp_path, cli):
    """It is made anew from the Keras layers, so this also holds the shipped graphs to them."""
    samples = in_a_room(PAIR, "respeaker_6")
    assert cli("export", "--model", "locator", "--array", "respeaker_6", "--out", tmp_path)[0] == 0
    expected = seld_tf.load("locator", array="respeaker_6").frames(samples, 16000)
    for export in (tmp_path / "model.tflite", tmp_path / "saved_model"):
        assert_same_frames(seld_tf.load(export).frames(samples, 16000), expected, 2e-3)


def test_it_is_small_and_has_heard_only_generated_scenes():
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) < 500_000
    card = storage.read_manifest(BUILT_IN, "run")["card"]
    assert card["trained_on"]["dataset"] == "generated scenes"


def test_a_damaged_copy_is_refused(pair, tmp_path, refused):
    folder = shutil.copytree(BUILT_IN, tmp_path / "copy")
    content = bytearray((folder / GRAPHS).read_bytes())
    content[5000:9000] = bytes(4000)
    (folder / GRAPHS).write_bytes(content)
    assert "damage" in refused("predict", "--model", folder, "--array", "foa", pair)


@pytest.mark.slow
def test_anyone_can_make_one(pair, tmp_path, cli):
    from seld_tf.training.trainer import train

    records, run, folder = (tmp_path / name for name in ("records", "run", "locator"))
    assert cli("build", "--config", "locator", "--generated", 4, "--out", records)[0] == 0
    train(tiny_config("locator", "model.width=0.25", "train.window_seconds=2"), records, run)
    assert cli("export", "--model", run, "--any_array", "--out", folder)[0] == 0
    found, expected = (seld_tf.load(model, array="foa").frames(pair) for model in (folder, run))
    np.testing.assert_allclose(found["activity"], expected["activity"], atol=2e-3)


def test_real_talkers(reference):
    folder = reference / "recordings"
    found = seld_tf.load("locator", array=folder / "usb.yaml").predict(
        folder / "usb_two_talkers.flac"
    )
    times = np.arange(0, 11.4, 0.1)
    azimuths = [e.directions(times[(e.onset <= times) & (times < e.offset)])[:, 0] for e in found]
    near = [np.abs((np.concatenate(azimuths) - a + 180) % 360 - 180) < 15 for a in (180, 45)]
    assert min(map(np.sum, near)) > len(times) / 2 and np.mean(near[0] | near[1]) > 0.95

    model = seld_tf.load("locator", array=folder / "hat.yaml")
    talker = model.predict(folder / "hat_speech.flac")
    assert talker and all(angle((event.azimuth, 0), (235, 0)) < 15 for event in talker)
    assert seconds(model.predict(folder / "hat_ventilation.flac")) <= 0.5
