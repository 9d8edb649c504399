import itertools
import json

import numpy as np
import pytest
from helpers import angle
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from seld_tf import Event, SeldError
from seld_tf.datasets import challenge, frame_files
from seld_tf.datasets.editions import TAU_CLASSES
from seld_tf.metrics import Counts, count, jackknife, summarise
from seld_tf.metrics.matching import match

KEYS = ("er", "f", "doa_deg", "frame_recall", "seld")
KNOCK = [Event("knock", 1.01, 1.99, 30, 10)]
# Invented events, with the scores that the official 2019 code gives them.
CASES = [
    (KNOCK, [(50, 100, 0, 30, 10)], (0, 1, 0.0000009, 1, 0)),
    (KNOCK, [(50, 100, 0, 29, 9)], (0, 1, 14.1060443, 1, 0.0195917)),
    (KNOCK, [(50, 100, 0, 30, 10), (149, 149, 5, 0, 0)], (0, 1, 0.0000008, 0.9996667, 0.0000833)),
    ([Event("knock", 1.01, 1.99, -180, 0)], [(50, 100, 0, 180, 0)], (0, 1, 10, 1, 0.0138889)),
    (
        [
            Event("speech", 0.11, 1.51, 90, 0),
            Event("speech", 1.01, 2.51, -90, 20),
            Event("phone", 59.51, 60.71, 170, -40),
        ],
        [(5, 60, 5, 95, 5), (70, 130, 8, -81, 25), (200, 210, 1, 0, 0), (2980, 3010, 3, 175, -55)],
        (0.75, 0.6, 0.0000001, 0.9843333, 0.2914167),
    ),
]


def rows(spans):
    listed = [(t, *rest) for first, last, *rest in spans for t in range(first, last + 1)]
    return np.array(listed, float).reshape(-1, 4)


def counted(events, spans):
    return count(challenge.to_rows(events, TAU_CLASSES), rows(spans), 11)


@pytest.mark.parametrize(("events", "spans", "expected"), CASES)
def test_official_cases(events, spans, expected):
    scores = counted(events, spans).scores()
    assert [scores[key] for key in KEYS] == pytest.approx(expected, abs=1e-6)


def test_counts_are_pooled_before_they_are_divided():
    summary = summarise(
        {f"split{1 + n // 4}_ir{n}_ov1_{n}": counted(*c[:2]) for n, c in enumerate(CASES)}
    )
    expected = (0.25, 0.8461538, 3.4827432, 0.9968, 0.1065987)
    assert [summary[key] for key in KEYS] == pytest.approx(expected, abs=1e-6)
    assert summary["by"]["split"]["2"]["er"] == 0.75
    assert summary["by"]["room"]["3"]["doa_deg"] == pytest.approx(10)
    assert summary["by"]["overlap"]["1"]["seld"] == summary["seld"]


def test_a_real_system_scores_as_with_the_official_code(reference, cli):
    folders = [
        "--labels",
        reference / "tau2019/metadata_dev",
        "--outputs",
        reference / "tau2019/system_output",
    ]
    found = json.loads(cli("score", *folders, "--json")[1])
    expected = json.loads((reference / "expected_scores.json").read_text())["tau2019, 2019 metric"]
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_what_the_official_metric_hides():
    """A wrong class at the right place, a right class 3° off, and a false alarm after 60 s."""
    spans = [(50, 100, 1, 30, 10), (50, 100, 0, 30, 13), (3100, 3110, 2, 0, 0)]
    scores = count(challenge.to_rows(KNOCK, TAU_CLASSES), rows(spans), 11, seconds=90).scores()
    assert scores["doa_deg"] < 1e-5
    assert scores["same_class_doa_deg"] == pytest.approx(3)
    assert scores["false_alarms_per_hour"] == pytest.approx(2 * 40)


def test_nothing_predicted_or_nothing_there():
    missed, invented = counted(KNOCK, []).scores(), counted([], [(0, 5, 0, 0, 0)]).scores()
    assert (missed["er"], missed["f"], missed["doa_deg"]) == (1, 0, 180)
    assert invented["er"] is None and invented["seld"] is None


directions = st.lists(
    st.tuples(st.integers(-180, 180), st.integers(-90, 90)), min_size=1, max_size=4
)


@given(directions, directions)
def test_matching_equals_brute_force(a, b):
    few, many = sorted((a, b), key=len)
    best = min(
        sum(map(angle, few, order, strict=True)) for order in itertools.permutations(many, len(few))
    )
    rows, errors, _ = match(np.zeros(len(a)), np.array(a), np.zeros(len(b)), np.array(b))
    assert errors.sum() == pytest.approx(best, abs=1e-5) and len(set(rows)) == len(few)


@given(st.floats(-180, 180), st.floats(-40, 40))
def test_written_angles_are_the_nearest_that_the_scorer_keeps(azimuth, elevation):
    line = challenge.format_rows(np.array([[7, 2, azimuth, elevation]]))
    frame, label, az, el = map(int, line.split(","))
    assert (frame, label, az % 10, el % 10) == (7, 2, 0, 0) and -180 <= az <= 170
    assert abs(el - elevation) <= 5 and abs((az - azimuth + 180) % 360 - 180) <= 5 + 1e-9


def test_the_jackknife_of_a_mean_is_the_t_interval():
    right = np.random.default_rng(0).integers(2000, 3000, 12)
    interval = jackknife([Counts(recordings=1, right_frames=int(n)) for n in right])["frame_recall"]
    expected = stats.t.interval(0.95, 11, np.mean(right / 3000), stats.sem(right / 3000))
    assert interval == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "3,1,-20,10\n4,1,-20,10",
        "\ufeff3;1;-20,0;10\r\n;;;\r\n4;1;-20;10;\r\n",
        "My results\n\nFrame\tClass\tAzimuth\tElevation\n3\t1\t−20\t10\n4\t1\t-20\t10\n",
        '"3","1","-20","10"\n4, 1, -20, 10\n',
        "3 1 -20 10\n4 1 -20 10\n",
    ],
)
def test_output_files_as_people_save_them(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert frame_files.read_rows(tmp_path / "a.csv", 11)[:, :4].tolist() == [
        [3, 1, -20, 10],
        [4, 1, -20, 10],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3,11,0,0", "class from 0 to 10"),
        ("0.5,1,0,0", "whole frame"),
        ("3,1,0,0,0", "5 columns"),
        ("3,1,nan,0", "finite"),
        ("n/a,1,0,0\n4,1,0,0", "n/a"),
        ("3,1,0,0\n#REF!,1,0,0", "#REF!"),
        ("3,1,0,0\n4,1,0", "number of columns"),
        ("frame,class,elevation,azimuth\n3,1,0,0", "frame, class, azimuth, elevation"),
        ("class,onset,offset,azimuth,elevation\nknock,1,2,0,0", "frame, class"),
    ],
)
def test_output_files_that_cannot_be_scored(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(SeldError, match=cause):
        frame_files.read_rows(tmp_path / "a.csv", 11)


def test_close_predictions_of_one_class_do_not_become_two_sources():
    events = [
        Event("a", 0.055, 0.105, 0, 0),
        Event("a", 0.115, 0.155, 90, 0),
        Event("b", 0.1, 0.1, 0, 0),
    ]
    found = challenge.predicted_rows(events, "ab")[:, :2].tolist()
    assert found == [[2, 0], [3, 0], [4, 0], [5, 0], [5, 1], [6, 0], [7, 0], [8, 0]]
