from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seld_tf import Event, SeldError
from seld_tf.datasets.editions import TAU_CLASSES
from seld_tf.events import format_events, read_events

CLEAN = """sound_event_recording,start_time,end_time,ele,azi,dist
keysDrop,2.5,3.25,-10,170,2
cough,0.5,1,20,-90,1
"""
EVENTS = [Event("keysDrop", 2.5, 3.25, 170, -10), Event("cough", 0.5, 1, -90, 20)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"

    def run(text, classes=TAU_CLASSES):
        path.write_bytes(text.encode())
        return read_events(path, classes)

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("-", "−"),
        CLEAN.replace(",", " , "),
        "\ufeffRoom 1, day 2\r\n\r\n" + CLEAN.replace("\n", ",,\r\n,,,\r\n"),
        CLEAN.replace("-90", "270"),
        "Azimuth (°),Elevation,Class,Onset [s],Offset\n"
        '170,-10,"keysDrop",2.5,3.25\n-90,20,cough,.5,1',
    ],
)
def test_label_files_as_people_save_them(text, read):
    distances = [2, 1] if "dist" in text.lower() else [None, None]
    assert read(text) == [replace(e, distance=d) for e, d in zip(EVENTS, distances, strict=True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found an empty file"),
        (CLEAN.split("\n", 1)[1], "expected a header"),
        (CLEAN.replace("cough", "couhg"), "line 3: unknown class 'couhg'; did you mean cough"),
        (CLEAN.replace("azi", "azi (rad)"), "expected a header"),
        (CLEAN.replace("dist", "recording"), "events of one recording"),
        (CLEAN.replace("3.25", "2"), "offset after the onset"),
        (CLEAN.replace("-10", "170"), "elevation from -90 to 90"),
        (CLEAN.replace("2.5", "nan"), "expected onset"),
        (CLEAN.replace("2.5", "2,5"), "expected 6 columns, found 7"),
    ],
)
def test_label_files_that_cannot_be_read(text, cause, read):
    with pytest.raises(SeldError, match=cause):
        read(text)


@given(st.text('ab,;\t"\n0123.-e \0', max_size=60))
def test_any_text_is_read_or_refused(read, body):
    try:
        events = read("class,onset,offset,azimuth,elevation\n" + body, None)
    except SeldError as error:
        assert "labels.csv" in str(error)
    else:
        assert all(0 <= event.onset <= event.offset for event in events)


@pytest.mark.parametrize("label", ["=1+1", "犬", 'a, "b"', "'x", "#1"])
def test_a_label_stays_text(label, read):
    event = Event(label, 1, 2, -180, 5, 0.5)
    text = format_events([event])
    assert not text.splitlines()[1].startswith("=")
    assert read(text, None) == [event]


def test_a_trajectory_crosses_the_seam_behind():
    event = Event("a", 0, 1, 180, 0, trajectory=np.array([[0, 170, 0], [1, -170, 0]]))
    assert abs(event.directions(np.array([0.5]))[0, 0]) == pytest.approx(180)


def test_a_row_of_sums_is_no_event_but_a_class_may_be_called_total(tmp_path):
    rows = "class,onset,offset,azimuth,elevation\ndog,1,2,10,0\ntotal,3,4,20,0\nTotal,4,6,30,0\n"
    (tmp_path / "a.csv").write_text(rows)
    assert [event.offset for event in read_events(tmp_path / "a.csv")] == [2, 4]


def test_a_move_has_a_steady_speed(read):
    (event,) = read("class,onset,offset,azimuth,elevation,end_azimuth\ncough,0,4,-75,0,75")
    assert event.directions(np.array([0, 1, 3, 9]))[:, 0] == pytest.approx([-75, -37.5, 37.5, 75])


@pytest.mark.parametrize("times", ["00:01:02.5,1:00:00", "1:02.5,60:00", '"01:02,5",3600'])
def test_times_on_a_clock(times, read):
    (event,) = read(f"class,onset,offset,azimuth,elevation\ncough,{times},0,0")
    assert (event.onset, event.offset) == (62.5, 3600)


def test_names_that_look_alike_are_one_class(read):
    names = ["T\u00fcr", "Tu\u0308r", "dog bark", "dog\u00a0 bark", "dog bark\u200b"]
    text = "class,onset,offset,azimuth,elevation\n" + "".join(f"{n},1,2,0,0\n" for n in names)
    assert {event.label for event in read(text, None)} == {"Tür", "dog bark"}
    assert {e.label for e in read(text, ["TU\u0308R", "Dog Bark"])} == {"TU\u0308R", "Dog Bark"}


def test_only_some_labels_may_leave_out_the_elevation(read, tmp_path):
    text = "class,onset,offset,azimuth\ncough,0.5,1.5,-20\n"
    with pytest.raises(SeldError, match="flat array"):
        read(text)
    (tmp_path / "a.csv").write_text(text)
    (event,) = read_events(tmp_path / "a.csv", needs_elevation=False)
    assert (event.azimuth, event.elevation, event.ambiguous) == (-20, 0, "elevation")
    (tmp_path / "a.csv").write_text(text.replace("azimuth", "azimuth,elevation (rad)"))
    with pytest.raises(SeldError, match="in degrees"):
        read_events(tmp_path / "a.csv", needs_elevation=False)
