"""The metrics and frame files of 2020 on."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seld_tf import Event, SeldError
from seld_tf.datasets import Dataset, challenge, frame_files
from seld_tf.evaluation.results import judge_for
from seld_tf.metrics import Metric, count_joint, summarise

KEYS = ("er", "f", "le_deg", "lr")


def rows(*spans):
    listed = [(t, *rest) for first, last, *rest in spans for t in range(first, last + 1)]
    return np.array(sorted(listed, key=lambda row: row[0]), float).reshape(-1, 4)


# Invented frames, with the scores that each year's official code gives them.
TRUTH = rows((0, 14, 0, 0, 0), (5, 9, 0, 90, 0), (10, 24, 1, -60, 20), (20, 22, 2, 120, 0))
FOUND = rows((0, 12, 0, 10, 0), (10, 24, 1, -30, 20), (3, 4, 2, 0, 0), (25, 27, 2, 120, 0))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (Metric(2020), (0.8, 0.3636364, 19.0760954, 0.7272727)),
        (Metric(2021), (0.5, 0.4444444, 19.0760954, 0.6666667)),
        (Metric(2022), (0.5, 0.3636364, 19.0760954, 0.6666667)),
        (Metric(2022, macro=True), (0.5, 0.2666667, 72.7173969, 0.5555556)),
    ],
)
def test_the_official_case(metric, expected):
    scores = count_joint(TRUTH, FOUND, 3, metric).scores()
    assert [scores[key] for key in KEYS] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("tau2020, 2020 metric", []),
        ("tau2020, 2021 metric", ["--metric=2021"]),
        ("starss22, 2022 metric, macro", []),
        ("starss22, 2022 metric, micro", ["--average=micro"]),
        ("later_formats/2024, 2024 metric", ["--metric=2024"]),
        ("later_formats/2025, 2025 metric", ["--metric=2025"]),
    ],
)
def test_real_systems_score_as_with_the_official_code(name, flags, reference, cli):
    home = reference / name.partition(",")[0]
    folders = ["--labels", home / "metadata_dev", "--outputs", home / "system_output"]
    found = json.loads(cli("score", *folders, "--json", *flags)[1])
    expected = json.loads((reference / "expected_scores.json").read_text())[name]
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_own_data_counts_the_classes_present_and_false_alarms_after_the_last_label():
    truth, late = rows((0, 19, 0, 0, 0)), rows((0, 19, 0, 0, 0), (50, 59, 0, 0, 0))
    official, own = (
        count_joint(truth, late, 4, Metric(2022, True, official)).scores()
        for official in (True, False)
    )
    assert (official["er"], official["f"]) == pytest.approx((0, 1 / 4))
    assert (own["er"], own["f"]) == pytest.approx((1 / 2, 4 / 5))
    assert count_joint(rows(), late, 4, Metric(2022, True, False)).scores()["er"] is None


def test_a_class_has_the_interval_that_it_would_have_alone():
    def summary(keep):
        shifted = [FOUND + np.array([shift, 0, 0, 0]) for shift in (0, 3, 8)]
        parts = [(TRUTH[keep(TRUTH)], found[keep(found)]) for found in shifted]
        counts = {
            str(n): count_joint(*p, 3, Metric(2022, official=False)) for n, p in enumerate(parts)
        }
        return summarise(counts, "abc")

    among, alone = summary(lambda r: r[:, 1] >= 0)["classes"]["a"], summary(lambda r: r[:, 1] == 0)
    assert among["intervals"]["f"] == pytest.approx(alone["intervals"]["f"])
    assert among["intervals"]["f"][0] < among["f"] == pytest.approx(alone["f"])


@pytest.mark.parametrize(
    "text",
    [
        "3,1,0,90,0\n",
        "3,1,0,90,0,150\n",
        "3,1,0,0.0,0.7,0.0\n",
        "3,1,0,0,1,0,2.5\n",
        "Run 4\nFrame;Class;Track;Azimuth;Elevation\n\n3;1;0;90,0;0\r\n",
    ],
)
def test_every_form_of_a_frame_file(text, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    assert frame_files.read_rows(tmp_path / "a.csv", 2, 2022)[:, :5].tolist() == [[3, 1, 90, 0, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3,1,90,0", "as for the metric of 2019"),
        ("3,1,0,10,120", "azimuth, then an elevation"),
        ("99999999,1,0,0,0", "within a week"),
        ("3,1,0,0,0\n" * 65, "64 sources"),
    ],
)
def test_frame_files_that_are_refused(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(SeldError, match=cause):
        frame_files.read_rows(tmp_path / "a.csv", 2, 2022)


row = st.tuples(*(st.integers(*r) for r in ((0, 12), (0, 1), (-180, 179), (-80, 80), (0, 1))))


@given(st.lists(row, max_size=30))
def test_frames_survive_as_events_and_score_perfectly(listed):
    table = np.array([(*row, np.nan) for row in listed], float).reshape(-1, 6)
    back = challenge.to_rows(challenge.to_events(table, "ab"), "ab", 2022)
    assert sorted(challenge.to_grid(back, 2022)[:, :4].tolist()) == sorted(table[:, :4].tolist())
    scores = count_joint(table, table, 2, Metric(2022, official=False)).scores()
    assert not listed or scores["seld"] == pytest.approx(0, abs=1e-6)


def test_a_short_event_has_a_frame_and_two_of_a_class_have_two_sources():
    events = [Event("a", 0.26, 0.3, 10, 0), Event("a", 0.2, 0.4, 179.8, 60.4)]
    text = challenge.format_rows(challenge.predicted_rows(events, "a", 2022), 2022)
    assert text == "2,0,0,-180,60\n2,0,1,10,0\n3,0,0,-180,60\n"


@pytest.mark.parametrize(
    ("text", "angles"),
    [
        ("3,1,0,0,0,1.5", (0, 0)),
        ("3,1,0,1,-2,2", (1, -2)),
        ("3,1,0,0.5,0,0.5", (0, 45)),
        ("frame,class,source,x,y,z\n3,1,0,0,0,1", (0, 90)),
        ("frame,class,source,azimuth,elevation,distance\n3,1,0,0,0,1", (0, 0)),
        ("3,1,0,0,0,1", None),
        ("3,1,0,0.5,0,1.5", None),
    ],
)
def test_six_small_columns_are_a_distance_or_a_vector(text, angles, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    if angles:
        assert frame_files.read_rows(tmp_path / "a.csv", 2, 2022)[0, 2:4] == pytest.approx(angles)
    else:
        with pytest.raises(SeldError, match="fit both"):
            frame_files.read_rows(tmp_path / "a.csv", 2, 2022)


def test_the_official_case_of_2024():
    def ranged(table, metres):
        return np.column_stack([table, 0 * table[:, 0], [metres[tuple(r[1:3])] for r in table]])

    truth = ranged(TRUTH, {(0, 0): 2, (0, 90): 1, (1, -60): 1.5, (2, 120): 1})
    found = ranged(FOUND, {(0, 10): 2.5, (1, -30): 1.5, (2, 0): 1, (2, 120): 1})
    scores = count_joint(truth, found, 3, Metric(2024, macro=True)).scores()
    expected = 0.5675676, 0.2626263, 19.0760954, 0.55, 0.125, 0.5193420
    assert [scores[key] for key in (*KEYS, "rde", "seld")] == pytest.approx(expected, abs=1e-6)
    found[:, 5] *= 2  # class 0 is then more than twice as far as it should be
    assert count_joint(truth, found, 3, Metric(2024, macro=True)).scores()["f"] == 0


@pytest.mark.parametrize(
    ("year", "row"), [(2024, [2, 0, 150, 30, 0, 1.25]), (2025, [2, 0, 30, 0, 0, 1.25])]
)
def test_the_files_of_2024_and_2025_come_back(year, row, tmp_path):
    rows = challenge.predicted_rows([Event("a", 0.2, 0.3, 150, 30, distance=1.25)], "a", year)
    (tmp_path / "a.csv").write_text(challenge.format_rows(rows, year))
    assert frame_files.read_rows(tmp_path / "a.csv", 1, year).tolist() == [row]


@pytest.mark.parametrize("year", [2019, 2022])
def test_a_challenge_file_never_joins_two_places(year, tmp_path):
    events = [Event("a", 0, 1, 90, 0), Event("a", 0.5, 2, -30, 0), Event("a", 1, 2, 170, 0)]
    rows = challenge.predicted_rows(events, "a", year)
    (tmp_path / "a.csv").write_text(challenge.format_rows(rows, year))
    back = challenge.to_events(frame_files.read_rows(tmp_path / "a.csv", 1, year), "a", year)
    assert {event.azimuth for event in back} == {90, -30, 170}
    assert year == 2019 or back == events


def test_frame_labels_are_not_scored_with_other_numbers_or_another_frame_rate(tmp_path, refused):
    for name, classes, number in (("labels", "dog\nbaby", 0), ("outputs", "baby\ndog", 1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "classes.txt").write_text(classes)
        (tmp_path / name / "a.csv").write_text(f"3,{number},0,10,0\n")
    folders = ["--labels", tmp_path / "labels", "--outputs", tmp_path / "outputs"]
    assert "classes in their order (dog, baby)" in refused("score", *folders)
    with pytest.raises(SeldError, match="labels frames"):
        judge_for(None, Dataset("mine", "", ("dog",), (), {}, framed=True), 2019)
