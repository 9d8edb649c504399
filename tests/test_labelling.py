"""Audacity's and Raven's label files, and labels whose direction is measured from the audio."""

import pytest
import soundfile
from helpers import angle, in_a_room

from seld_tf import SeldError
from seld_tf.datasets import open_dataset
from seld_tf.datasets.layout import unpaired_labels
from seld_tf.events import Event, read_events
from seld_tf.inference.aiming import with_measured_directions

TRUTH = [Event("fan", 0.5, 3, 50, 20), Event("tap water", 1.5, 4.5, -110, -10)]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAnnotation\n"
TYPED = {
    "take.txt": "0.500000\t3.000000\tfan\n\\\t100.0\t900.0\n1.500000\t4.500000\ttap water\n",
    "take.TXT": "\ufeff\r\n0,5\t3\t fan \r\n\r\n1,5  4,5  tap water\r\n",
    "titled.txt": 'My labels\n\n"0.5"\t"3"\t"fan"\n"1.5"\t"4.5"\t"tap water"\n',
    "take.csv": "Class;Onset;Offset\nfan;0,5;3\ntap water;1,5;4,5\n",
    "take.Table.1.selections.txt": RAVEN
    + "1\tWaveform 1\t1\t0.5\t3\t0\tfan\n1\tSpectrogram 1\t1\t0.5\t3\t0\tfan\n"
    + "1\tSpectrogram 1\t2\t0.5\t3\t0\tfan\n2\tWaveform 1\t1\t1.5\t4.5\t0\ttap water\n",
}


@pytest.fixture(scope="module")
def samples():
    return in_a_room(TRUTH, kind="rush")


@pytest.fixture
def folder(samples, tmp_path):
    soundfile.write(tmp_path / "take.wav", samples, 16000)
    (tmp_path / "README.txt").write_text("2 recordings were made.\n")
    return tmp_path


def labels(folder):
    dataset = with_measured_directions(open_dataset(folder, ["foa"]))
    return dataset.events(dataset.recordings[0])


def assert_where_the_truth_is(found):
    assert len(found) == len(TRUTH)
    for event, truth in zip(found, TRUTH, strict=True):
        assert angle((event.azimuth, event.elevation), (truth.azimuth, truth.elevation)) < 10


@pytest.mark.parametrize("name", TYPED)
def test_overlapping_labels_without_angles_get_their_own_sources(name, folder, capfd):
    (path := folder / name.replace("titled", "take")).write_text(TYPED[name], newline="")
    found = labels(folder)
    assert [(e.label, e.onset, e.offset) for e in found] == [
        (e.label, e.onset, e.offset) for e in TRUTH
    ]
    assert_where_the_truth_is(found)
    assert capfd.readouterr().err.count("model-labelled") == 1
    with pytest.raises(SeldError, match="expected an azimuth"):
        read_events(path)


def test_a_given_direction_is_kept_and_its_source_is_taken(folder):
    (folder / "take.csv").write_text(
        "class,onset,offset,azimuth,elevation\na,1.5,3,52,18\nb,1.5,3,,\n"
    )
    assert_where_the_truth_is(found := labels(folder))
    assert found[0].azimuth == 52


@pytest.mark.parametrize("format_", ["audacity", "raven"])
def test_what_predict_writes_is_labels(format_, folder, cli):
    command = "predict", "--array=foa", f"--format={format_}", "--out", folder, folder / "take.wav"
    assert cli(*command)[0] == 0
    assert_where_the_truth_is([e for e in labels(folder) if e.offset - e.onset > 1])


def test_what_cannot_be_told_is_named(folder):
    (folder / "take.txt").write_text("20\t21\tfan\n")
    with pytest.raises(SeldError, match="expected a sound at 20"):
        labels(folder)
    (folder / "take.csv").write_text("class,onset,offset,bearing\nfan,1,2,30\n")
    with pytest.raises(SeldError, match="expected one label file"):
        labels(folder)
    (folder / "take.txt").write_text("What was said in this take.\n")
    with pytest.raises(SeldError, match="azimuth in degrees"):
        labels(folder)


def test_the_programs_own_files(reference):
    (raven,) = read_events(reference / "awkward/raven.txt")
    assert raven == Event("cough", 0.51, 1.56, -20, 10)
    (track,) = read_events(reference / "awkward/audacity.txt", needs_direction=False)
    assert (track.label, track.onset, track.offset, track.has_direction) == (
        "cough",
        0.51,
        1.56,
        False,
    )


def test_check_reads_a_label_track_and_finds_a_stray_one(folder, cli):
    (folder / "take.txt").write_text(TYPED["take.txt"])
    status, out, _ = cli("check", "--data", folder)
    assert not status and "tap water" in out
    (folder / "tkae.txt").write_text(TYPED["take.txt"])
    assert "tkae.txt: expected a recording" in cli("check", "--data", folder)[1]


@pytest.mark.parametrize(
    "text",
    ["\n", "48.137 11.575", "Start time 10:02, end time 10:07", "The class, onset and offset"],
)
def test_a_note_is_no_label_file(text, folder):
    (folder / "labels").mkdir()
    (folder / "labels/take.csv").write_text(TYPED["take.csv"])
    for name in ("take.txt", "README.txt"):
        (folder / name).write_text(text)
    dataset = open_dataset(folder, ["foa"])
    assert dataset.recordings[0].labels.suffix == ".csv" and not unpaired_labels(folder, dataset)
    (folder / "take.txt").write_text(TYPED["take.txt"])
    with pytest.raises(SeldError, match="expected one label file"):
        open_dataset(folder, ["foa"])


def test_a_raven_table_with_columns_of_its_users(tmp_path):
    header = "Begin Time (s)\tEnd Time (s)\tElement\tSpecies\tAnnotation\n"
    (tmp_path / "a.txt").write_text(header + "1\t2\tA\twren\tfaint\n3\t4\tB\t\tcar\n")
    assert [e.label for e in read_events(tmp_path / "a.txt", needs_direction=False)] == [
        "wren",
        "car",
    ]
