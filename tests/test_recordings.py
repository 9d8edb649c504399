"""What real devices record: the right events, or a message that names the cause."""

import json
import os
import random
import shutil

import numpy as np
import pytest
import soundfile
from helpers import assert_same_events, in_a_room

import seld_tf
from seld_tf import SeldError, audio
from seld_tf.audio.dead_channels import ChannelWatch
from seld_tf.config import load_array
from seld_tf.datasets import open_dataset
from seld_tf.exporters import agreement
from seld_tf.geometry import FOA
from seld_tf.inference import Stream
from tfrecords_builder.check import check

A_FORMAT = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)


@pytest.fixture(scope="module")
def lite(exported):
    return exported / "model.tflite"


@pytest.fixture(scope="module")
def sound(scene):
    return soundfile.read(scene, dtype="float32")[0]


def as_fuma(foa):
    w, y, z, x = foa.T
    return np.stack([w / np.sqrt(2), x, y, z], axis=1)


def as_a_format(foa):
    return (foa[:, :1] + foa[:, [3, 1, 2]] @ A_FORMAT.T) / 2


def read(source, array=FOA, rate=48000, check_format=True):
    blocks = audio.Blocks(source, audio.Layout((array,), 48000), rate, check_format)
    return np.concatenate(list(blocks))


@pytest.mark.parametrize(
    ("change", "name", "message"),
    [(as_fuma, "fuma", "plainly FuMa"), (as_a_format, "a_format", "plainly A-format")],
)
def test_other_ambisonics_are_refused_until_they_are_named(change, name, message, lite, sound):
    near = in_a_room([seld_tf.Event("", t, t + 1.5, 70 * t - 100, 10) for t in (1, 3, 5)])
    with pytest.raises(SeldError, match=f"{message}.*--array {name}"):
        seld_tf.load(lite).predict(change(near), 16000)
    found = seld_tf.load(lite, array=name).predict(change(sound), 48000)
    assert_same_events(found, seld_tf.load(lite).predict(sound, 48000))


def test_ambix_that_is_called_fuma_is_refused():
    ambix = in_a_room([seld_tf.Event("sound", 0.5, 3.5, 20, 10)])
    with pytest.raises(SeldError, match=r"expected FuMa.*ACN order"):
        read(ambix, load_array("fuma"), 16000)
    loud_w = as_fuma(ambix) * [np.sqrt(2), 1, 1, 1]  # which still gives the right directions
    assert len(read(loud_w, load_array("fuma"), 16000))


def test_what_cannot_be_foa_or_a_format(sound):
    for gains in ([30, 1, 1, 1], [0.03, 1, 1, 1]):
        with pytest.raises(SeldError, match="cannot be that of W"):
            read(sound * gains)
    with pytest.raises(SeldError, match="expected A-format"):
        read(sound, load_array("a_format"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("recordings/hat_speech.flac", "plainly MIC"),
        ("recordings/hat_outdoors.flac", "plainly MIC"),
        ("recordings/hat_ventilation.flac", "plainly MIC"),
        ("awkward/a_format.flac", "plainly A-format"),
        ("awkward/fuma.flac", "plainly FuMa"),
        ("awkward/dead_y.flac", r"channel 2 \(Y\) is dead"),
    ],
)
def test_real_files_that_are_not_foa(name, message, reference):
    with pytest.raises(SeldError, match=message):
        read(reference / name)


def test_real_foa_passes_in_every_measured_room(reference):
    from scipy.signal import oaconvolve

    rng = np.random.default_rng(0)
    for path in sorted((reference / "foa_rooms").iterdir()):
        room, rate = soundfile.read(path)
        bursts = rng.normal(size=(3 * rate, 1)) * (
            np.arange(3 * rate)[:, None] % (rate // 2) < 2000
        )
        heard = oaconvolve(bursts, room, axes=0)
        assert len(read(heard + 1e-3 * heard.std() * rng.normal(size=heard.shape), rate=rate))
    for name in ("tau2019/excerpt/foa.wav", "awkward/clean.wav", "awkward/zoom_h2n.flac"):
        assert len(read(reference / name))


def test_higher_orders_and_mono_files_work_wherever_foa_does(
    lite, scene, sound, data, tmp_path, cli
):
    third_order = np.hstack([sound, np.tile(sound, 3)[::-1]])
    for folder in ("hoa", "numbers", "letters"):
        (tmp_path / folder).mkdir()
        shutil.copyfile(data / f"metadata_dev/{scene.stem}.csv", tmp_path / folder / "take.csv")
    soundfile.write(tmp_path / "hoa/take.wav", third_order, 48000, "FLOAT")
    for number, (letter, track) in enumerate(zip("WYZX", sound.T, strict=True), 9):
        soundfile.write(tmp_path / f"numbers/take_Tr{number}.WAV", track, 48000, "FLOAT")
        soundfile.write(tmp_path / f"letters/take.{letter}.flac", track, 48000)
    expected = {name: cli(name, "--model", lite, scene) for name in ("predict", "stream")}
    for folder in tmp_path.iterdir():
        files = sorted(set(folder.iterdir()) - {folder / "take.csv"})
        for name in expected:
            assert cli(name, "--model", lite, *files) == expected[name]
        assert cli("predict", "--model", lite, folder) == expected["predict"]
        np.testing.assert_array_equal(read(files), sound)
        assert [r.name for r in open_dataset(folder, ["foa"]).recordings] == ["take"]
        assert not check(folder).faults
    assert cli("build", "--data", tmp_path / "letters", "--out", tmp_path / "records")[0] == 0


def test_mono_files_that_are_no_take(lite, sound, tmp_path, refused):
    for number in range(4):
        soundfile.write(tmp_path / f"a{number}.wav", sound[number:, 0], 48000)
    assert "same take" in refused("predict", "--model", lite, tmp_path)
    assert "mono files" in refused("predict", "--model", lite, tmp_path / "a0.wav")


@pytest.mark.parametrize(("channel", "name"), [(0, "1 (W)"), (1, "2 (Y)"), (3, "4 (X)")])
@pytest.mark.parametrize("start", [0, 3])
def test_a_dead_channel_is_refused_by_name(channel, name, start, sound):
    spoilt = sound.copy()
    spoilt[start * 48000 :, channel] = 0.01  # an offset is no sound
    with pytest.raises(SeldError) as error:
        read(spoilt)
    assert f"channel {name} is dead from {start}.0 s" in str(error.value)
    assert len(read(spoilt, check_format=False)) == len(sound)


def test_a_dead_microphone_has_the_number_that_it_has_in_the_file():
    noise = np.random.default_rng(0).normal(size=(8000, 6)) * [0, 1, 1, 0.01, 1, 0]
    with pytest.raises(SeldError, match="that channel 4 is dead"):
        read(noise, load_array("respeaker_usb"), 16000)


def test_a_channel_that_rounds_to_nothing_in_near_silence_is_not_dead():
    faint = np.random.default_rng(0).normal(size=(96000, 4)) * [0.3, 0.1, 0.1, 0.1]
    assert len(read(np.rint(faint).astype(np.int16))) == 96000


def test_a_live_stream_gives_no_directions_while_a_channel_is_dead(lite, sound, tmp_path, cli):
    spoilt = np.tile(sound, (3, 1))
    spoilt[6 * 48000 : 12 * 48000, 1] = 0
    stream = Stream(lite, 48000)
    updates = [u for block in np.split(spoilt, 450) for u in stream.push(block)]
    notices = [(u.kind, round(u.time, 1)) for u in updates if u.message]
    assert notices == [("fault", 6), ("recovered", 12)]
    times = np.array([u.time for u in updates if not u.message])
    assert times.min() < 6 and times.max() > 12 and not np.any((times > 6) & (times < 12))
    soundfile.write(tmp_path / "a.wav", spoilt, 48000)
    lines = map(json.loads, cli("stream", "--model", lite, tmp_path / "a.wav")[1].splitlines())
    assert {"kind": "fault", "time": 6.0, "message": "channel 2 (Y) is dead"} in lines


def test_foa_without_z_has_its_elevation_marked_unknown(lite, scene, sound, tmp_path, cli):
    soundfile.write(tmp_path / "h2n.flac", sound * [1, 1, 0, 1], 48000)
    header, *rows = cli("predict", "--model", lite, scene, tmp_path / "h2n.flac")[1].splitlines()
    assert header.endswith(",ambiguous,distance")
    assert {(",elevation," in row) == ("h2n" in row) for row in rows} == {True}
    assert {row.split(",")[5] for row in rows if "h2n" in row} == {"0.00"}
    lines = cli("stream", "--model", lite, tmp_path / "h2n.flac")[1].splitlines()
    assert {json.loads(line)["ambiguous"] for line in lines} == {"elevation"}
    report = check(tmp_path)
    assert not report.faults and report.facts["The array cannot tell"] == "elevation"


def test_a_note_about_many_files_is_said_once(lite, sound, tmp_path, cli):
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.wav", sound[::3], 16000)
    (line,) = cli("predict", "--model", lite, tmp_path)[2].splitlines()
    assert "and 2 more" in line and "train with that rate" in line


@pytest.mark.parametrize("share", np.linspace(0, 1, 7))
def test_a_damaged_tflite_file_is_refused(share, lite, scene, tmp_path, refused):
    content = bytearray(lite.read_bytes())
    start = int(share * (len(content) - 4096))
    content[start : start + 4096] = bytes(4096)
    (tmp_path / "a.tflite").write_bytes(content)
    for command in ("predict", "stream"):
        assert "expected a whole" in refused(command, "--model", tmp_path / "a.tflite", scene)


def test_a_changed_saved_model_is_refused(exported, tmp_path):
    graph = shutil.copytree(exported / "saved_model/1", tmp_path / "1") / "saved_model.pb"
    graph.write_bytes(graph.read_bytes()[:-1] + b"?")
    with pytest.raises(SeldError, match="checksum"):
        seld_tf.load(graph.parent)


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        (lambda f: {"presence": f["presence"] + 0.02}, True),
        (lambda f: {"source_azimuth": f["source_azimuth"] + 1}, True),
        (lambda f: {"presence": 0.6 * f["presence"]}, False),
        (lambda f: {"scores": np.roll(f["scores"], 1, axis=2)}, False),
        (lambda f: {"source_azimuth": f["source_azimuth"] + 20}, False),
    ],
)
def test_a_quantised_file_must_give_the_same_events(change, passes, lite, scene):
    model = seld_tf.load(lite)
    frames = model.frames(scene)
    try:
        agreement.require_same_events("it", model.card, frames | change(frames), frames)
    except SeldError as error:
        assert not passes and "the events that Keras gives" in str(error)
    else:
        assert passes


def test_loading_a_run_leaves_the_callers_random_numbers_alone(trained, scene):
    import tensorflow as tf

    def draws(between):
        for seed in (random.seed, np.random.seed, tf.random.set_seed):
            seed(5)
        between()
        return random.random(), np.random.random(), float(tf.random.uniform(()))

    overrides = ["decode.threshold=0.4"]
    assert draws(lambda: seld_tf.load(trained, overrides).predict(scene)) == draws(lambda: None)


def test_mono_files_that_the_user_calls_fuma_go_by_their_letters(sound, tmp_path):
    files = [tmp_path / f"take_{letter}.wav" for letter in "WXYZ"]
    for file, track in zip(files, as_fuma(sound).T, strict=True):
        soundfile.write(file, track, 48000, "FLOAT")
    flagged = audio.Blocks(files, audio.Layout((FOA,), 48000), fuma=True)
    for found in (np.concatenate(list(flagged)), read(files, load_array("fuma"))):
        np.testing.assert_allclose(found, sound, atol=1e-6)


def test_a_format_is_taken_by_an_array_that_describes_its_capsules(sound, tmp_path):
    files = [tmp_path / f"take_{name}.wav" for name in ("FLU", "FRD", "BLD", "BRU")]
    for file, track in zip(files, as_a_format(sound).T, strict=True):
        soundfile.write(file, track, 48000, "FLOAT")
    (tmp_path / "capsules.yaml").write_text(
        f"microphones: {(0.015 * A_FORMAT).tolist()}\npattern: cardioid\n"
        "facing: [[45, 35], [-45, -35], [135, -35], [-135, 35]]"
    )
    found = read(files, load_array(tmp_path / "capsules.yaml"))
    np.testing.assert_allclose(found, as_a_format(sound), atol=1e-6)


def test_files_of_any_name_or_content_can_be_grouped(tmp_path):
    tracks = [tmp_path / os.fsdecode(b"caf\xe9_%d.wav" % number) for number in (1, 2)]
    raw = [tmp_path / f"p{number}.raw" for number in (1, 2)]
    for track, other in zip(tracks, raw, strict=True):
        soundfile.write(os.fsencode(track), np.zeros(100), 8000)
        other.write_bytes(bytes(100))
    take, *others = audio.group_takes(tracks + raw)
    assert take.files == tuple(tracks) and others == raw


def test_a_tap_on_one_microphone_is_no_fault_of_the_others():
    samples = np.random.default_rng(0).normal(0, 1e-4, (32000, 4))
    samples[15950:16050, 0] *= 5000
    samples[24000:, 2] = 0
    watch = ChannelWatch("it", load_array("respeaker_hat"), 16000, 4, live=True)
    watch.push(samples)
    assert [(change.time, change.dead) for change in watch.changes] == [(1.5, ("channel 3",))]
