"""`check` on a sound dataset, and with each fault planted in it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from seld_tf.events import format_events, read_events
from tfrecords_builder.check import check
from tfrecords_builder.simulation import simulate

NAME = "split3_ov1_2"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("check") / "data", 2, 14, ("foa", "mic"), 1)


@pytest.fixture
def copy(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "data", copy_function=shutil.copyfile)


def rewrite(path, change, rate=48000):
    soundfile.write(path, change(soundfile.read(path)[0]), rate)


def relabel(path, change):
    events = read_events(path)
    angles = [change(e.azimuth, e.elevation) for e in events]
    pairs = zip(events, angles, strict=True)
    path.write_text(format_events(replace(e, azimuth=a, elevation=b) for e, (a, b) in pairs))


def test_a_sound_dataset_is_described_and_passes(sound, cli):
    status, text, _ = cli("check", "--data", sound)
    assert status == 0 and text.endswith("No faults.\n")
    assert (
        "2 in split 4" in text and "MIC audio: 4 channels at 48000 Hz" in text and "| hiss" in text
    )


@pytest.mark.parametrize("format_", ["foa", "mic"])
def test_the_real_excerpt_passes(format_, reference, tmp_path):
    shutil.copyfile(reference / f"tau2019/excerpt/{format_}.wav", tmp_path / "a.wav")
    (tmp_path / "a.csv").write_text("class,onset,offset,azimuth,elevation\ncough,0.366,1,-10,-10")
    report = check(tmp_path)
    assert not report.faults and "over 1 of" in report.facts[f"{format_.upper()} directions"]


def test_every_fault_of_single_files_is_named_in_one_go(copy, cli):
    def wav(name):
        return copy / f"foa_dev/{name}.wav"

    def csv(name):
        return copy / f"metadata_dev/{name}.csv"

    csv("split1_ov2_1").rename(csv("stray"))
    rewrite(wav("split1_ov1_2"), lambda x: x[::2], 24000)
    rewrite(wav("split2_ov2_1"), lambda x: x[:, :2])
    rewrite(wav("split2_ov1_2"), lambda x: x * [1, 1, 0, 1])
    rewrite(wav("split3_ov2_1"), lambda x: np.clip(x * [8, 1, 1, 1], -0.9, 0.9))
    rewrite(wav("split4_ov2_1"), lambda x: x[: 5 * 48000])
    relabel(csv(NAME), lambda a, e: (a + 180, e))
    status, text, _ = cli("check", "--data", copy, "--format", "foa")
    faults = [line for line in text.splitlines() if line.startswith("Fault")]
    expected = {
        "split1_ov2_1": "expected its labels",
        "stray": "expected a recording",
        "split1_ov1_2": "found 24000 Hz",
        "split2_ov2_1": "expected 4 channels, found 2",
        "split2_ov1_2": "Z is dead",
        "split3_ov2_1": "channel 1 (W) is clipped",
        "split4_ov2_1": "beyond",
        NAME: "from the back",
    }
    assert status == 1 and len(faults) == len(expected), faults
    for name, cause in expected.items():
        assert any(f"/{name}." in fault and cause in fault for fault in faults), faults


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a, e: (-a, e), "azimuth is mirrored"),
        (lambda a, e: (a, -e), "upside down"),
        (lambda a, e: np.radians([a, e]), "radians"),
        (lambda a, e: (e, a), "columns swapped"),
        (lambda a, e: (e, np.clip(a, -90, 90)), "columns are swapped"),
        (lambda a, e: (a * 7, e), "no simple cause"),
    ],
)
def test_build_stops_on_labels_that_disagree_with_the_audio(change, cause, copy, tmp_path, refused):
    for path in (copy / "metadata_dev").iterdir():
        relabel(path, change)
    assert cause in refused("build", "--data", copy, "--out", tmp_path / "records")
    assert not (tmp_path / "records").exists()


@pytest.mark.parametrize(
    ("format_", "order", "cause"),
    [("foa", [0, 3, 1, 2], "FuMa"), ("mic", [0, 2, 3, 1], "in the order 1, 4, 2, 3")],
)
def test_swapped_channels_are_named(format_, order, cause, copy):
    for path in (copy / f"{format_}_dev").iterdir():
        rewrite(path, lambda x: x[:, order])
    (fault,) = check(copy, [format_]).faults
    assert cause in fault


def test_the_wrong_format_is_named_before_the_directions_that_it_spoils(copy, tmp_path, refused):
    shutil.rmtree(copy / "foa_dev")
    (copy / "mic_dev").rename(copy / "foa_dev")
    assert "plainly MIC" in refused("build", "--data", copy, "--out", tmp_path / "records")
