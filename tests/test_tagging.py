"""The taggers. YAMNet's own file, run whole by LiteRT, is the truth for its parts."""

import functools
import http.server
import json
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import soundfile
import soxr
from ai_edge_litert.interpreter import Interpreter
from helpers import angle, assert_same_events, plane_wave

import seld_tf
from seld_tf.events import Event, format_labels
from seld_tf.geometry import FOA
from seld_tf.inference import Stream
from seld_tf.inference.tagging import audioset, download
from seld_tf.inference.tagging.heads import BestName
from seld_tf.inference.tagging.yamnet import Heard, Yamnet
from seld_tf.teaching.fitting import _fit_logistic
from tfrecords_builder.simulation import clips
from tfrecords_builder.simulation.rooms import Room
from tfrecords_builder.simulation.scenes import PlacedSound, Scene, render

pytestmark = pytest.mark.xdist_group("tagging")
RATE = 16000
TRUTH = [Event("dog", 0.5, 4, 60, 10), Event("baby", 0.5, 4, -90, 0)]
CLASSES = {"dog": ["Dog", "Bark", "Bow-wow"], "baby": ["Baby cry, infant cry", "Crying, sobbing"]}


@pytest.fixture(scope="module", autouse=True)
def cache(reference):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SELD_TF_CACHE", str(reference / "yamnet"))
        yield reference / "yamnet"


@pytest.fixture(scope="module")
def yamnet():
    return Yamnet(download.yamnet_file())


@pytest.fixture(scope="module")
def duet(reference, tmp_path_factory):
    """A dog and a baby at once, from clips that no model here is taught."""
    rng, sounds = np.random.default_rng(0), []
    for event, name in zip(TRUTH, ("1-85362-A.ogg", "1-60997-B.ogg"), strict=True):
        clip = clips._read(reference / "esc10" / event.label / name)
        sounds.append(PlacedSound(event, np.resize(clip.draw(rng, 3.5, RATE), int(3.5 * RATE))))
    scene = Scene(Room((7, 6, 3.5), (3, 2.8, 1.7), 0.3), sounds, 5, 0.02)
    path = tmp_path_factory.mktemp("duet") / "duet.wav"
    soundfile.write(path, 0.03 * render(scene, FOA, RATE), RATE, "FLOAT")
    return path


def labels_at(events, truth):
    """The longest event's first."""
    near = [
        e for e in events if angle((e.azimuth, e.elevation), (truth.azimuth, truth.elevation)) < 20
    ]
    return [e.label for e in sorted(near, key=lambda e: e.onset - e.offset)]


def test_the_trunk_gives_the_scores_of_yamnets_own_file(yamnet, reference):
    samples, rate = soundfile.read(
        sorted((reference / "esc10/rooster").iterdir())[0], dtype="float32"
    )
    samples = soxr.resample(samples, rate, RATE)[:15600]
    whole = Interpreter(model_content=yamnet.content)
    whole.allocate_tensors()
    whole.set_tensor(whole.get_input_details()[0]["index"], samples)
    whole.invoke()
    expected = whole.get_tensor(whole.get_output_details()[0]["index"])
    frames = np.lib.stride_tricks.sliding_window_view(samples, 400)[::160] * yamnet.taper
    patch = np.log(np.abs(np.fft.rfft(frames, 512))[:, 1:] @ yamnet.mel + 0.001)
    found = yamnet.hear(patch[None].astype(np.float32)).chances
    assert expected.max() > 0.5
    np.testing.assert_allclose(found, expected, atol=0.06)  # its logits come in steps of 0.35


def test_the_listed_names_are_audiosets(yamnet):
    assert {*audioset._BROAD, *audioset._OF_THE_PLACE} <= set(yamnet.names)
    assert len(set(yamnet.names)) == 521


@pytest.mark.parametrize(
    ("chances", "best"),
    [
        ({"Animal": 0.95, "Dog": 0.6}, "Dog"),
        ({"Animal": 0.9, "Dog": 0.05}, "Animal"),
        ({"Inside, small room": 0.9, "Cough": 0.1}, "Cough"),
    ],
)
def test_a_specific_name_is_preferred_and_a_room_is_not_named(yamnet, chances, best):
    heard = Heard(np.array([[chances.get(name, 0) for name in yamnet.names]]), None)
    (scores,) = BestName(audioset.preferences(yamnet.names)).scores(heard)
    assert yamnet.names[scores.argmax()] == best and scores.sum() == chances[best]


def test_two_sounds_at_once_get_their_own_names(duet):
    events = seld_tf.load("audioset", array="foa").predict(duet)
    for truth in TRUTH:
        assert labels_at(events, truth)[0] in CLASSES[truth.label]
    only_dogs = seld_tf.load("audioset", array="foa", classes={"dog": CLASSES["dog"]})
    events = only_dogs.predict(duet)
    assert labels_at(events, TRUTH[0])[0] == "dog" and not labels_at(events, TRUTH[1])
    assert labels_at(only_dogs.with_others().predict(duet), TRUTH[1])[0] == "other"


def test_real_talkers_are_speech_without_tensorflow(reference):
    folder = reference / "recordings"
    program = (
        "import sys; sys.modules['tensorflow'] = None; from seld_tf.cli.main import main; main()"
    )
    flags = "predict", "--model=audioset", "--array", folder / "usb.yaml"
    command = sys.executable, "-c", program, *flags, folder / "usb_two_talkers.flac"
    rows = [row.split(",") for row in subprocess.check_output(command, text=True).splitlines()[1:]]
    assert {row[0] for row in rows} == {"Speech"}
    for azimuth in (45, 180):
        assert any(angle((float(row[3]), 0), (azimuth, 0)) < 15 for row in rows)


def test_bangs_are_not_speech_for_want_of_another_class(reference):
    folder = reference / "recordings"
    model = seld_tf.load("audioset", array=folder / "hat.yaml", classes=["Speech", "Animal"])
    assert not model.predict(folder / "hat_outdoors.flac")
    assert {event.label for event in model.predict(folder / "hat_speech.flac")} == {"Speech"}


def test_live_a_name_comes_within_a_second_of_the_onset(duet):
    samples = soundfile.read(duet, dtype="float32")[0]
    for delay in range(0, 7680, 1920):  # wherever the onset lies in a block
        stream, lags = Stream("audioset", RATE, array="foa", classes=CLASSES), {}
        for block in np.array_split(np.vstack([samples[:delay], samples]), 125):
            for update in stream.push(block):
                lags.setdefault(update.label, stream.seconds - update.time)
        assert set(lags) == set(CLASSES) and max(lags.values()) < 1.02


@pytest.mark.parametrize(
    "text",
    [
        "rooster: ['Chicken, rooster']\nDog: [Dog]",
        "\ufeff# mine\r\n\r\nrooster: [chicken, ROOSTER]\r\nDog:  dog \r\n",
        "rooster: Chicken, rooster\nDog: dog, Dog",
        "rooster:\n  - chicken,  rooster\nDog: Dog",
    ],
)
def test_a_classes_file_as_people_type_it(text, yamnet, tmp_path):
    (tmp_path / "c.yaml").write_text(text, newline="")
    found = audioset.read_groups(tmp_path / "c.yaml", yamnet.names)
    assert found == {"rooster": ["Chicken, rooster"], "Dog": ["Dog"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dog: [Barck]", 'did you mean "Bark"'),
        ("baby: [baby]", '"Baby cry, infant cry"'),
        ("dog: []", "expected AudioSet names for dog"),
        ("a: [Dog]\nb: [dog]", "expected Dog in one class"),
        ("a: [Dog]\nA: [Cat]", "differ by more than case"),
        ("", "lines such as"),
    ],
)
def test_a_wrong_classes_file_is_named(text, message, duet, refused, tmp_path):
    (file := tmp_path / "c.yaml").write_text(text)
    assert message in refused("predict", "--model=audioset", "--array=foa", "--classes", file, duet)
    assert "--model audioset" in refused("predict", "--array=foa", "--classes", file, duet)


def test_yamnet_is_downloaded_once_and_verified(cache, tmp_path, monkeypatch, capfd):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=cache)
    monkeypatch.setenv("SELD_TF_CACHE", str(tmp_path / "new"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(download, "URL", f"{home}/field_classes.yaml")
        with pytest.raises(seld_tf.SeldError, match="expected SHA256"):
            download.yamnet_file()
        monkeypatch.setattr(download, "URL", f"{home}/yamnet.tflite")
        assert download.yamnet_file() == (cache / "yamnet.tflite").read_bytes()
        server.shutdown()
    assert "Apache License" in capfd.readouterr().err and download.yamnet_file()
    (tmp_path / "new/yamnet.tflite").write_bytes(b"cut")
    with pytest.raises(seld_tf.SeldError, match="found another file"):
        download.yamnet_file()
    (tmp_path / "new/yamnet.tflite").unlink()
    with pytest.raises(seld_tf.SeldError, match=f"at {tmp_path}/new/yamnet.tflite.*Save {home}"):
        download.yamnet_file()


def test_the_logistic_layer_finds_the_odds_that_made_the_data():
    rng = np.random.default_rng(0)
    features, kernel = (
        rng.normal(2, [1, 3, 0.5], (20_000, 3)),
        np.array([[1, -1], [0, 0.5], [-2, 1]]),
    )
    logits = np.column_stack([features @ kernel + [1, -2], np.zeros(len(features))])
    drawn = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    weights = np.full(len(drawn), 1 / len(drawn), np.float32)
    found, bias = _fit_logistic(features, np.eye(3)[drawn, :2] * weights[:, None], weights, 1e-6)
    np.testing.assert_allclose(found, kernel, atol=0.1)
    np.testing.assert_allclose(bias, [1, -2], atol=0.3)


@pytest.fixture(scope="module")
def taught(reference, tmp_path_factory):
    """Five clips a class, and a chainsaw among the babies."""
    from seld_tf.cli.main import main

    folder = tmp_path_factory.mktemp("taught")
    for name in CLASSES:
        (folder / "sounds" / name).mkdir(parents=True)
        for clip in sorted((reference / "esc10" / name).glob("[234]-*"))[::5]:
            shutil.copy(clip, folder / "sounds" / name)
    shutil.copy(min((reference / "esc10/chainsaw").iterdir()), folder / "sounds/baby/stray.ogg")
    flags = f"--sounds={folder}/sounds", "--array=foa", "--set=train.scene_minutes=3"
    assert main(["teach", *flags, f"--out={folder}/run"]) == 0
    return folder / "run", flags


def test_one_taught_file_names_new_clips_live_and_offline(taught, duet, cli, tmp_path, monkeypatch):
    alone = shutil.copy(taught[0] / "model.tflite", tmp_path)
    monkeypatch.setenv("SELD_TF_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(download, "_download", pytest.fail)
    events = seld_tf.load(alone).predict(duet)
    assert [labels_at(events, truth)[0] for truth in TRUTH] == ["dog", "baby"]
    assert_same_events(seld_tf.load(taught[0]).predict(duet), events)
    assert not seld_tf.load(taught[0], ["decode.shortest_seconds=9"]).predict(duet)
    lines = map(json.loads, cli("stream", "--model", alone, duet)[1].splitlines())
    assert {line["label"] for line in lines if line["kind"] == "offset"} == set(CLASSES)


def test_teach_scores_each_class_and_doubts_a_stray_clip(taught, cli, refused):
    run, flags = taught
    status, out, err = cli("teach", *flags, "--out", run)
    assert not status and "already taught" in err and "Named rightly" in out
    manifest = json.loads((run / "manifest.json").read_text())
    assert all(own["recall"] > 0.4 for own in manifest["held_out"].values())
    assert any(doubt["clip"].endswith("stray.ogg") for doubt in manifest["doubts"])
    assert "choose another folder" in refused("teach", *flags, "--set=train.seed=1", "--out", run)
    assert "of no class" in refused(
        "teach", *flags, "--out", run, "--others", run / "../sounds/dog"
    )


def test_a_taught_model_leaves_a_talker_unnamed(taught, reference):
    speech = soundfile.read(reference / "recordings/hat_speech.flac", dtype="float32")
    samples = soxr.resample(speech[0][:, 0], speech[1], RATE)[: 6 * RATE]
    talker = PlacedSound(Event("", 0, len(samples) / RATE, 30, 0), samples / samples.std())
    scene = 0.03 * render(
        Scene(Room((7, 6, 3.5), (3, 2.8, 1.7), 0.3), [talker], 6, 0.02), FOA, RATE
    )
    events = seld_tf.load(taught[0], report_other=True).predict(scene, RATE)
    assert {event.label for event in events} == {"other"}


def test_a_damaged_taught_file_is_refused(taught, tmp_path):
    whole = (taught[0] / "model.tflite").read_bytes()
    for start in (100_000, len(whole) - 200_000, len(whole) - 5000):
        (tmp_path / "a.tflite").write_bytes(whole[:start] + bytes(64) + whole[start + 64 :])
        with pytest.raises(seld_tf.SeldError, match=r"damage|no card"):
            seld_tf.load(tmp_path / "a.tflite")


@pytest.mark.slow
def test_a_taught_run_exports_a_saved_model_that_agrees(taught, duet, cli, tmp_path):
    assert cli("export", "--model", taught[0], "--out", tmp_path)[0] == 0
    served, lite = (seld_tf.load(path).predict(duet) for path in (tmp_path, taught[0]))
    assert_same_events(served, lite)
    np.testing.assert_allclose(*([e.confidence for e in own] for own in (served, lite)), atol=0.03)


def test_the_preset_learns_from_labelled_scenes_and_keeps_off_the_test(
    duet, cli, refused, tmp_path
):
    (data := tmp_path / "data").mkdir()
    samples = soundfile.read(duet)[0]
    for split, sign in ((1, 1), (2, -1), (3, -1)):
        soundfile.write(
            data / f"split{split}_a.wav",
            samples * [split, sign * split, split, split] / 3,
            RATE,
            "FLOAT",
        )
        labels = [Event(e.label, e.onset, e.offset, sign * e.azimuth, e.elevation) for e in TRUTH]
        (data / f"split{split}_a.csv").write_text(format_labels(labels))
    soundfile.write(data / "split4_silence.wav", np.zeros((RATE, 4)), RATE)
    (data / "split4_silence.txt").touch()
    flags = "--config=yamnet", "--array=foa", "--data", data, "--set=train.other_minutes=0.25"
    soundfile.write(data / "split4_dead.wav", plane_wave(0, 0, 2 * RATE) * [1, 0, 1, 1] / 50, RATE)
    (data / "split4_dead.txt").touch()
    status, _, log = cli("train", *flags, "--out", tmp_path / "run")
    assert status and "--nocheck_format overrules this" in log
    assert cli("train", *flags, "--nocheck_format", "--out", tmp_path / "run")[0] == 0
    flags = "evaluate", "--model", tmp_path / "run", "--data", data, "--json", "--out"
    assert cli(*flags, tmp_path / "scores")[0] == 0
    assert json.loads((tmp_path / "scores/scores.json").read_text())["f"] > 0.6
    assert "was trained on" in refused(*flags, tmp_path / "more", "--fold=3")
    assert "--data DATA" in refused(
        "build", "--config=yamnet", "--data", data, "--out", tmp_path / "r"
    )
