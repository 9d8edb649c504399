"""`simulate` with a user's sounds and microphones, and the tutorial that goes on from there."""

import itertools
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import in_a_room

import seld_tf
from seld_tf.datasets import open_dataset
from seld_tf.events import read_events
from tfrecords_builder.simulation import simulate, sounds


def write_clips(root, labels, count):
    rng = np.random.default_rng(0)
    for label in labels:
        (root / label).mkdir(parents=True)
        for number in range(count):
            rate, seconds = (16000, 44100)[number % 2], 0.4 + 0.1 * number
            dry = np.pad(0.1 * sounds.generate(label, seconds, rate, rng), rate // 2)
            soundfile.write(root / label / f"{number}.flac", dry, rate)
    return root


def test_splits_share_no_clip_and_labels_leave_out_its_silence(tmp_path):
    clips = write_clips(tmp_path / "sounds", ["hiss", "alarm"], 8)
    shutil.copyfile(clips / "hiss/0.flac", clips / "hiss/copy.flac")
    dataset = open_dataset(simulate(tmp_path / "data", 2, 20, sounds=clips), ["foa"])
    homes, moving = {}, []
    for recording in dataset.recordings:
        for event in dataset.events(recording):
            tenths = (event.offset - event.onset) * 10  # which tells the clip
            assert 4 <= round(tenths) <= 11 and abs(tenths - round(tenths)) < 0.25
            assert (
                homes.setdefault((event.label, round(tenths)), recording.split) == recording.split
            )
            moving.append(event.trajectory is not None)
    assert len(homes) == 16 and 0.1 < np.mean(moving) < 0.35


def test_interferers_and_noise_are_heard_but_not_labelled(tmp_path):
    for name, hz in (("interferers", 15000), ("noise", 18000)):
        (tmp_path / name).mkdir()
        soundfile.write(
            tmp_path / name / "a.wav", np.sin(np.arange(48000) * hz / 48000 * 2 * np.pi), 48000
        )
    clips = write_clips(tmp_path / "sounds", ["engine"], 2)
    options = {name: tmp_path / name for name in ("interferers", "noise")}
    dataset = open_dataset(simulate(tmp_path / "data", 1, 10, sounds=clips, **options), ["foa"])
    assert [r.split for r in dataset.recordings] == [1, 3] and dataset.classes == ("engine",)
    spectrum = np.abs(np.fft.rfft(soundfile.read(dataset.recordings[0].audio["foa"])[0][:, 0]))
    assert spectrum[[150_000, 180_000]].min() > 100 * np.median(spectrum[160_000:170_000])


def test_folders_of_sounds_that_are_refused(tmp_path, refused):
    clips = write_clips(tmp_path / "sounds", ["hiss"], 4)
    command = ["simulate", "--out", tmp_path / "data", "--sounds"]
    assert "a subfolder of sounds for each class" in refused(*command, clips / "hiss")
    soundfile.write(clips / "hiss/empty.wav", np.zeros(999), 8000)
    assert "empty.wav: expected a sound" in refused(*command, clips)
    assert not (tmp_path / "data").exists()


@pytest.mark.slow
def test_the_tutorial(tmp_path, monkeypatch, cli, refused, scene):
    page = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
    monkeypatch.chdir(tmp_path)
    write_clips(Path("sounds"), ["hiss", "knock"], 4)
    talk = in_a_room([seld_tf.Event("sound", 0.5, 3.5, 50, 10)], "respeaker_usb")
    soundfile.write("talk.wav", np.pad(talk, [(0, 0), (1, 1)]), 16000)
    sizes = "model={width: 0.3, dilations: [1, 2]}", "train={batch_size: 8, window_seconds: 2}"
    tiny = {"simulate": ["--scenes=2", "--seconds=12"], "train": [f"--set={s}" for s in sizes]}
    tiny["train"].append("--set=stages.joint.steps=120")
    printed = {}
    for line in re.findall(r"^seld-tf (.*)$", re.sub(r" --minutes \d+", "", page), re.MULTILINE):
        if re.search("audioset|taught", line):  # these need YAMNet, and have tests of their own
            continue
        name, *arguments = shlex.split(line, comments=True)
        status, printed[name], log = cli(name, *arguments, *tiny.get(name, []))
        assert status == 0, log
    assert {"check", "simulate", "build", "train", "export", "predict"} <= printed.keys()

    model = "exported/model.tflite"
    recording = open_dataset("data", ["mic"]).only([1]).recordings[0]
    streamed = cli("stream", "--model", model, recording.audio["mic"])[1]
    assert {json.loads(line)["ambiguous"] for line in streamed.splitlines()} == {"up-down"}
    assert seld_tf.load(model).card.array == open_dataset("data", ["mic"]).array
    text = cli("predict", "--model", model, recording.audio["mic"])[1]
    assert text.splitlines()[0].endswith(",ambiguous,distance") and ",up-down," in text
    frames, errors = seld_tf.load(model).frames(recording.audio["mic"]), []
    for event in open_dataset("data", ["mic"]).events(recording):
        cell = round(25 * (event.onset + event.offset)), ["hiss", "knock"].index(event.label)
        errors.append(abs((frames["azimuth"][cell] - event.azimuth + 180) % 360 - 180))
    assert np.median(errors) < 10 and frames["elevation"].min() > -1e-3
    scored = json.loads(
        cli("score", "--labels=data/metadata_dev", "--outputs=scores/outputs", "--json")[1]
    )
    assert scored == json.loads(Path("scores/scores.json").read_text())
    assert "another" in refused(
        "evaluate", "--model", model, "--data", scene.parents[1], "--out=no"
    )
    assert "compact_mic" in refused("build", "--data=data", "--out=no")
    assert "FuMa" in refused("predict", "--model", model, "--fuma", scene)


@pytest.mark.parametrize("count", [2, 7, 32])
@pytest.mark.slow
def test_any_number_of_microphones_builds(count, tmp_path, cli):
    positions = np.random.default_rng(count + 1).normal(size=(count, 3))
    positions *= 0.05 / np.linalg.norm(positions, axis=1, keepdims=True)
    (tmp_path / "a.yaml").write_text(f"Microphones: {positions.tolist()}\nsphere: {count > 2}")
    data, small = tmp_path / "data", ["--scenes=1", "--seconds=4"]
    assert cli("simulate", "--out", data, "--array", tmp_path / "a.yaml", *small)[0] == 0
    assert soundfile.info(data / "mic_dev/split1_ov2_1.wav").channels == count
    assert cli("build", "--config=compact_mic", "--data", data, "--out", tmp_path / "rec")[0] == 0


def test_the_demos_scene_has_two_of_one_class_at_once_and_one_that_moves(tmp_path):
    events = read_events(simulate(tmp_path, 1) / "metadata_dev/split1_ov2_1.csv")
    pairs = itertools.combinations(events, 2)
    assert any(a.label == b.label and a.offset - b.onset > 0.5 for a, b in pairs)
    assert any(event.trajectory is not None for event in events)
