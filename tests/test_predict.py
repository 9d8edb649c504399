"""A trained model through `export`, `predict`, `evaluate` and `stream`."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from ai_edge_litert.interpreter import Interpreter
from helpers import (
    QUICK_MODEL,
    TINY,
    angle,
    assert_same_events,
    assert_same_frames,
    in_a_room,
    share_followed,
    snapshot,
)

import seld_tf
from seld_tf.config import load_config
from seld_tf.events import read_events
from seld_tf.exporters import agreement
from seld_tf.exporters.export import export
from seld_tf.features import Standardize
from seld_tf.geometry import FOA
from seld_tf.inference import Stream
from seld_tf.inference.frames import join_frames
from seld_tf.models import Member, build_network
from seld_tf.training.cards import describe
from seld_tf.training.runs import Run
from tfrecords_builder.simulation import sounds
from tfrecords_builder.simulation.rooms import Room
from tfrecords_builder.simulation.scenes import PlacedSound, Scene, render

COMMAND = [sys.executable, "-m", "seld_tf"]


@pytest.fixture(scope="module")
def lite(exported):
    return exported / "model.tflite"


@pytest.fixture(scope="module")
def long(data):
    """24 s, which takes several windows, and ends within a frame."""
    files = sorted((data / "foa_dev").iterdir())[:4]
    return np.concatenate([soundfile.read(path, dtype="int16")[0] for path in files])[:-777]


def test_every_form_of_a_model_gives_the_same_events(trained, exported, lite, long):
    expected = seld_tf.load(trained).predict(long, 48000)
    for path in (lite, exported):
        assert_same_events(seld_tf.load(path).predict(long, 48000), expected)


def test_the_tflite_file_has_only_built_in_ops(lite):
    names = {op["op_name"] for op in Interpreter(str(lite))._get_ops_details()}
    assert "CONV_2D" in names and not [
        name for name in names if name.startswith(("Flex", "CUSTOM"))
    ]


@pytest.mark.slow
def test_exporting_again_adds_a_version_and_quantises_only_the_network(
    trained, exported, data, tmp_path, cli
):
    out = shutil.copytree(exported, tmp_path / "export")
    first = snapshot(out / "saved_model/1")
    status, text, _ = cli("export", "--model", trained, "--out", out, "--quantize", "--data", data)
    assert status == 0 and "saved_model/2" in text and "Keras " in text and "TFLite" in text
    assert snapshot(out / "saved_model/1") == first
    assert (
        first[out / "saved_model/1/assets.extra/model.tflite"]
        == (exported / "model.tflite").read_bytes()
    )
    tensors = Interpreter(str(out / "model.tflite")).get_tensor_details()
    types = {tuple(tensor["shape"]): tensor["dtype"] for tensor in tensors}
    assert np.int8 in types.values()
    assert {types[shape] for shape in ((40, 42), (21, 48, 48), (504, 64))} == {np.float32}


@pytest.mark.slow
def test_an_export_that_disagrees_with_keras_leaves_nothing(tmp_path, monkeypatch):
    config = load_config("compact_foa", [*TINY, *QUICK_MODEL], strict=False)
    members = [Member(config, Standardize(config.features), build_network(config, 2))]
    monkeypatch.setattr(agreement, "FLOAT_LIMITS", (-1, -1))
    with pytest.raises(seld_tf.SeldError, match="nothing was exported"):
        export(Run(describe(members, ["a", "b"], {}), members), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_predict_prints_or_writes_events(lite, scene, data, tmp_path, cli, refused):
    status, text, log = cli("predict", "--model", lite, scene)
    assert (status, log) == (0, "") and text.startswith(
        "class,onset,offset,azimuth,elevation,confidence,distance\n"
    )
    assert cli("predict", "--model", lite, "--out", tmp_path, data / "foa_dev")[0] == 0
    written = tmp_path / f"{scene.stem}.csv"
    assert written.read_text() == text and len(list(tmp_path.iterdir())) == 8
    assert_same_events(read_events(written), seld_tf.load(lite).predict(scene))
    assert cli("predict", "--model", lite, scene, scene)[1].count(str(scene)) == 2 * (
        text.count("\n") - 1
    )
    written.write_text("my labels")
    assert "free name" in refused("predict", "--model", lite, "--out", tmp_path, scene)
    assert written.read_text() == "my labels"


def test_evaluate_and_score_agree(lite, scene, data, tmp_path, cli, refused):
    scores = json.loads(
        cli("evaluate", "--model", lite, "--data", data, "--out", tmp_path, "--json")[1]
    )
    labels = ["--labels", data / "metadata_dev", "--outputs", tmp_path / "outputs"]
    scored = json.loads(cli("score", *labels, "--json")[1])
    assert all(scores[key] == scored[key] for key in ("er", "f", "le_deg", "lr", "seld"))
    assert set(scores["by"]["overlap"]) == {"1", "2"} and "overlap 2" in cli("score", *labels)[1]
    rows = cli("predict", "--model", lite, "--format", "dcase", scene)[1]
    assert rows and rows == (tmp_path / f"outputs/{scene.stem}.csv").read_text()
    renamed = shutil.copytree(data, tmp_path / "renamed")
    again = ["evaluate", "--model", lite, "--data", renamed, "--out", tmp_path / "seen"]
    assert "trained on split 2" in refused(*again, "--fold", 2)


def test_what_predict_refuses(lite, trained, scene, data, tmp_path, refused):
    samples, rate = soundfile.read(scene)
    soundfile.write(tmp_path / "stereo.wav", samples[:, :2], rate)
    (tmp_path / "zero.wav").touch()
    (tmp_path / "cut.tflite").write_bytes(lite.read_bytes()[:5000])
    for sound, message in (
        (tmp_path / "stereo.wav", "expected 4 channels, found 2"),
        (tmp_path / "zero.wav", "0 bytes"),
        (tmp_path / "none.wav", "found none"),
        (data / "mic_dev" / scene.name, "plainly MIC"),
    ):
        assert (
            f"{sound}: " in (line := refused("predict", "--model", lite, sound)) and message in line
        )
    batch = ["predict", "--model", lite, "--out", tmp_path / "out", scene, tmp_path / "stereo.wav"]
    assert "stereo.wav" in refused(*batch) and not (tmp_path / "out").exists()
    assert ".tflite file" in refused("stream", "--model", trained, scene)
    assert "whole .tflite" in refused("predict", "--model", tmp_path / "cut.tflite", scene)
    assert "found simulation" in refused("predict", "--model", data, scene)
    run = shutil.copytree(trained, tmp_path / "run")
    (run / "weights.npz").write_bytes((run / "weights.npz").read_bytes()[:999])
    assert "weights.npz: expected whole" in refused("predict", "--model", run, scene)
    (run / "manifest.json").write_text('{"kind": "run", "format_version": 99}')
    assert "upgrade seld-tf" in refused("predict", "--model", run, scene)


@pytest.mark.parametrize("samples", [0, 1, 480, 200_000])
def test_empty_short_and_silent_audio(samples, lite, tmp_path, cli):
    soundfile.write(tmp_path / "a.wav", np.zeros((samples, 4)), 48000)
    assert cli("predict", "--model", lite, tmp_path / "a.wav")[1].count("\n") == 1
    assert cli("stream", "--model", lite, tmp_path / "a.wav") == (0, "", "")


@pytest.mark.parametrize("sizes", [[7, 1, 0, 500], [1920], [48000 * 30]])
def test_a_stream_equals_the_offline_run_for_any_block_size(sizes, trained, lite, long):
    stream, parts, updates = Stream(lite, 48000), [], []
    cuts = np.cumsum(np.resize(sizes, len(long) * len(sizes) // sum(sizes)))
    for block in np.split(long, cuts):
        updates += stream.push(block)
        parts.append(stream.frames)
    updates += stream.close()
    offline = seld_tf.load(trained)
    assert_same_frames(join_frames([*parts, stream.frames], 6), offline.frames(long, 48000))
    onsets = {u.id: u.time for u in updates if u.kind == "onset"}
    ends = [u for u in updates if u.kind == "offset" and u.label != "other"]
    ends.sort(key=lambda u: (onsets[u.id], u.time))
    events = [seld_tf.Event(u.label, onsets[u.id], u.time, u.azimuth, u.elevation) for u in ends]
    assert_same_events(events, offline.predict(long, 48000))


@pytest.mark.parametrize("rate", [16000, 24000, 44100, 48000])
def test_a_frame_has_its_result_within_200_ms_of_audio(rate, lite):
    stream, frames, waits = Stream(lite, rate), 0, []
    for count in range(1, 1500):
        stream.push(np.zeros((rate // 500, 4), np.float32))
        waits.append(count * (rate // 500) / rate - frames * 0.02)  # for the oldest frame still due
        frames += len(stream.frames["activity"])
    assert frames > 100 and max(waits) < 0.2001


def test_directions_follow_a_moving_source(lite):
    path = np.array([[1, -90, 0], [2, -50, 10], [3, -10, 20], [4, 30, 30]])
    event = seld_tf.Event("hiss", 1, 4, 0, 0, trajectory=path)
    source = PlacedSound(event, sounds.generate("hiss", 3, 48000, np.random.default_rng(0)))
    foa = render(Scene(Room((8, 7, 4), (4, 3, 2), 0.3), [source], 5, 0.03), FOA, 48000)
    moves = [u for u in Stream(lite, 48000).push(foa) if u.kind == "direction" and 1.2 < u.time < 4]
    errors = [
        angle((u.azimuth, u.elevation), event.directions(np.array([u.time]))[0]) for u in moves
    ]
    assert np.ptp([u.azimuth for u in moves]) > 40 and np.median(errors) < 10


def test_a_live_pipe_reports_before_it_closes_and_never_imports_tensorflow(lite, long, tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise SystemExit('TensorFlow was imported')")
    command = [*COMMAND, "stream", "--model", lite, "--rate", "48000"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": tmp_path}, **pipes) as process:
        process.stdin.write(long[:288_000].tobytes() + b"\1\2\3")
        process.stdin.flush()
        lines = [process.stdout.readline()]
        process.stdin.close()
        lines += process.stdout.readlines()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    stream = Stream(lite, 48000)
    expected = [dataclasses.asdict(u) for u in stream.push(long[:288_000]) + stream.close()]
    assert [json.loads(line) | {"ambiguous": "", "message": ""} for line in lines] == [
        pytest.approx(u, abs=1e-3) for u in expected
    ]


def test_a_threshold_changes_without_training_again(trained, lite, scene):
    def sounding(*overrides):
        return sum(e.offset - e.onset for e in seld_tf.load(trained, overrides).predict(scene))

    assert sounding("decode.threshold=0.05") > sounding()
    for model, override in ((trained, "model.width=1"), (lite, "decode.threshold=0.1")):
        with pytest.raises(seld_tf.SeldError, match="run"):
            seld_tf.load(model, [override])


def test_two_sounds_of_one_class_are_two_events(lite):
    truth = [seld_tf.Event("voice", 1, 3, 60, 0), seld_tf.Event("voice", 1.5, 3.5, -70, 20)]
    rng = np.random.default_rng(0)
    placed = [PlacedSound(event, sounds.generate("voice", 2, 48000, rng), 1.2) for event in truth]
    foa = render(Scene(Room((8, 7, 4), (4, 3, 2), 0.3), placed, 5, 0.03), FOA, 48000)
    found = [event for event in seld_tf.load(lite).predict(foa, 48000) if event.label == "voice"]
    assert min(share_followed(found, event) for event in truth) > 0.6
    assert all(0.4 < event.distance < 5 for event in found)  # about the range that it learnt


def test_other_sounds_are_reported_on_request(lite, tmp_path, cli, refused):
    scene, places = tmp_path / "a.wav", [seld_tf.Event("", t, t + 2, 40 * t, 0) for t in (1, 4, 7)]
    soundfile.write(scene, in_a_room(places, kind="machine", rate=24000), 24000)
    command = ["--model", lite, scene]
    assert "\nother," not in cli("predict", *command)[1]
    assert "\nother," in cli("predict", "--report_other", *command)[1]
    assert '"other"' in cli("stream", "--report_other", *command)[1]
    assert "no number" in refused("predict", "--report_other", "--format=dcase", *command)
    assert "finds nothing else" in refused("predict", "--report_other", "--array=foa", scene)


def test_a_raw_file_streams_and_a_low_rate_is_pointed_out(lite, scene, tmp_path, cli):
    soundfile.read(scene, dtype="int16")[0].tofile(tmp_path / "a.raw")
    raw = ["stream", "--model", lite, tmp_path / "a.raw", "--rate"]
    assert cli(*raw, 48000) == cli("stream", "--model", lite, scene)
    assert "lacks frequencies" in cli(*raw, 16000)[2]


def test_fuma_by_its_flag_or_its_file_type(lite, scene, tmp_path, cli):
    w, y, z, x = soundfile.read(scene)[0].T
    for name in ("a.wav", "a.amb"):
        soundfile.write(
            tmp_path / name, np.stack([w / 2**0.5, x, y, z], 1), 48000, "FLOAT", format="WAV"
        )
    model = seld_tf.load(lite)
    assert_same_events(model.predict(tmp_path / "a.amb"), model.predict(scene))
    for command in ("predict", "stream"):
        flagged = cli(command, "--model", lite, "--fuma", tmp_path / "a.wav")[1]
        assert flagged == cli(command, "--model", lite, tmp_path / "a.amb")[1]
        assert flagged != cli(command, "--model", lite, tmp_path / "a.wav")[1]
