"""The chunker and the decoder, on signals whose right answer is known."""

import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seld_tf import Event
from seld_tf.datasets import challenge
from seld_tf.inference.chunker import Windowing, run_chunks, run_windows
from seld_tf.inference.decoder import Decoder, Thresholds, decode
from seld_tf.inference.frames import class_sources


@settings(max_examples=300)
@given(
    st.integers(0, 400),
    st.lists(st.integers(0, 400)),
    st.sampled_from([(1, 0), (2, 0), (2, 1), (2, 2)]),
    st.sampled_from(["zeros", "reflect"]),
)
def test_windows_give_every_frame_once_with_its_context(samples, cuts, steps, edge):
    stride, delay = steps
    windowing = Windowing(
        hop=3, frames=16, before=4, after=2, stride=stride, delay=delay, edge=edge
    )
    signal = np.arange(1.0, samples + 1)

    def function(window):
        assert len(window) == 48 and (window[0] - 1) % (3 * stride) == 0
        frames = window[::3][: 16 - delay]
        return {"now": frames, "history": (frames - window[0]) / 3}

    results = list(run_windows(np.split(signal, sorted(cuts)), windowing, function))
    assert [x for part in results for x in part["now"]] == signal[::3].tolist()
    history = [x for part in results for x in part["history"]]
    assert all(seen >= min(frame, 4 - stride) for frame, seen in enumerate(history))


@given(st.integers(0, 200), st.lists(st.integers(0, 200)), st.integers(0, 9))
def test_chunks_give_every_frame_once(samples, cuts, delay):
    signal, late = np.arange(1.0, samples + 1)[:, None], [np.nan] * delay

    def function(chunk):
        assert len(chunk) == 12
        late.extend(chunk[::3, 0])
        return {"now": np.array([late.pop(0) for _ in range(4)])}

    windowing = Windowing(hop=3, frames=0, before=0, after=0, delay=delay)
    results = run_chunks(np.split(signal, sorted(cuts)), windowing, 12, function)
    assert [x for part in results for x in part["now"]] == signal[::3, 0].tolist()


def test_memory_does_not_depend_on_length():
    blocks = (np.zeros((50_000, 4), np.float32) for _ in range(400))
    tracemalloc.start()
    windows = run_windows(blocks, Windowing(100, 1000, 50, 50), lambda x: {"x": x[::100, 0]})
    frames = sum(len(part["x"]) for part in windows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == 200_000 and peak < 20e6  # the signal is 320 MB


def frames(activity, azimuth=0.0):
    activity = np.array(activity, np.float32).reshape(len(activity), -1)
    by_class = {"activity": activity, "azimuth": 0 * activity + azimuth, "elevation": 0 * activity}
    return by_class | class_sources(by_class)


def events(blocks, thresholds, classes="ab"):
    decoder = decode(blocks, classes, 0.02, thresholds)
    decoder.finish()
    return decoder.events


@pytest.mark.parametrize(
    ("thresholds", "spans"),
    [
        (Thresholds(0.5, 0.5), [(2, 3), (6, 6), (10, 10)]),
        (Thresholds(0.5, 0.3), [(2, 4), (6, 6), (10, 10)]),
        (Thresholds(0.5, 0.5, gap=2), [(2, 6), (10, 10)]),
        (Thresholds(0.5, 0.5, shortest=2), [(2, 3)]),
    ],
)
def test_thresholds(thresholds, spans):
    found = events([frames([0, 0.4, 0.9, 0.8, 0.4, 0, 0.7, 0, 0, 0, 0.6])], thresholds)
    assert [(round(e.onset * 50 + 0.5), round(e.offset * 50 - 0.5)) for e in found] == spans


def test_the_mean_direction_is_that_of_vectors():
    (event,) = events([frames([0.8, 0.8], np.array([[175.0], [-165.0]]))], Thresholds(0.5, 0.5))
    assert (event.azimuth, event.confidence) == pytest.approx((-175, 0.8))
    assert event.trajectory[:, 1].tolist() == [175, -165]


@given(st.integers(0, 1000), st.lists(st.integers(0, 80)), st.integers(0, 3), st.integers(0, 4))
def test_blocks_do_not_change_the_events_or_the_updates(seed, cuts, gap, shortest):
    activity, limits = (
        np.random.default_rng(seed).random((80, 2)),
        Thresholds(0.7, 0.4, gap, shortest),
    )
    edges = itertools.pairwise([0, *sorted(set(cuts) - {0, 80}), 80])
    blocks = [frames(activity[a:b]) for a, b in edges]
    expected = events([frames(activity)], limits)
    assert events(blocks, limits) == expected
    live = Decoder("ab", 0.02, limits, report_every=2)
    updates = [u for block in blocks for u in live.push(block)] + live.finish()
    onsets = {u.id: u.time for u in updates if u.kind == "onset"}
    spans = [(onsets[u.id], u.time, u.label) for u in updates if u.kind == "offset"]
    assert sorted(spans) == sorted((e.onset, e.offset, e.label) for e in expected)
    assert not live.events


@given(st.integers(0, 5000), st.integers(25, 3000))
def test_perfect_frames_give_the_official_reference_rows(onset, length):
    truth = Event("a", onset / 1000 + 0.0003, (onset + length) / 1000 + 0.0003, 0, 0)
    time = np.arange(450) * 0.02
    found = events([frames((truth.onset <= time) & (time < truth.offset))], Thresholds(0.5, 0.5))
    np.testing.assert_array_equal(challenge.to_rows(found, "a"), challenge.to_rows([truth], "a"))


TRACKED = Thresholds(0.7, 0.4, gap=2, merge_degrees=20, settle=10)


def test_an_unsure_model_gives_one_event_with_the_class_of_most_activity():
    activity = [[0.72, 0.2]] * 4 + [[0.2, 0.72]] * 8 + [[0.35, 0.3]] * 2
    (event,) = events([frames(activity, np.array([10, 15]))], TRACKED)
    assert (event.label, round(event.offset * 50 - 0.5)) == ("b", 13)
    live = Decoder("ab", 0.02, TRACKED, report_every=1)
    labels = [u.label for u in live.push(frames(activity)) + live.finish()]
    assert labels[0] == "a" and labels[-1] == "b"


def test_classes_that_are_each_unlikely_do_not_add_up_to_an_event():
    assert not events([frames([[0.055] * 13] * 50)], TRACKED, "abcdefghijklm")


def test_a_live_onset_waits_until_its_class_is_likely():
    live = Decoder("ab", 0.02, TRACKED, report_every=1)
    assert not live.push(frames([[0.45, 0.35]] * 6))
    onset = live.push(frames([[0.1, 0.8]]))[0]
    assert (onset.kind, onset.label, onset.time) == ("onset", "b", 0)


@given(st.integers(0, 1000), st.floats(0.1, 0.9))
def test_no_confidence_is_below_the_threshold(seed, threshold):
    activity = np.random.default_rng(seed).dirichlet([0.4] * 4, 30)[:, :3].repeat(3, 0)
    limits = replace(TRACKED, start=threshold, release=threshold / 2, settle=4)
    live = Decoder("abc", 0.02, limits, report_every=1)
    reported = [*events([frames(activity)], limits, "abc"), *live.push(frames(activity))]
    assert all(item.confidence > threshold for item in [*reported, *live.finish()])


def test_of_many_classes_the_most_active_are_sources():
    found = frames(np.random.default_rng(0).random((5, 20)))
    np.testing.assert_array_equal(found["presence"], -np.sort(-found["activity"])[:, :16])


@pytest.mark.parametrize("classes", [["dog"], ["dog", "other"]])
def test_a_source_of_no_class_is_left_out_or_reported_as_other(classes):
    ones = np.ones((20, 2), np.float32)
    scores = ones[..., None] * np.float32([[0.9, 0], [0.1, 0]])[:, : len(classes)]
    angles = {"source_azimuth": ones * [30, -90], "source_elevation": 0 * ones}
    found = {"activity": ones, "presence": ones, "scores": scores, **angles}
    found["source_distance"] = np.linspace([1, 3], [2, 3], 20)
    (dog,) = events([found], TRACKED, classes)
    assert dog.distances(np.array([0, 1])) == pytest.approx([1, 2]) and 1.4 < dog.distance < 1.5
    both = events([found], replace(TRACKED, follow_other=True, report_other=True), classes)
    assert sorted((e.label, round(e.azimuth)) for e in both) == [("dog", 30), ("other", -90)]


@given(st.lists(st.tuples(st.integers(1, 12), st.floats(0, 1), st.floats(0, 1)), max_size=6))
@example([(3, 1, 0), (12, 1, 0.58)])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_no_update_has_a_confidence_below_the_threshold(share, stretches):
    limits = replace(TRACKED, start=0.6, follow_other=True, report_other=True, no_class_share=share)
    decoder, updates = Decoder(["a"], 0.02, limits, report_every=1), []
    for count, presence, score in stretches:
        ones = np.ones((count, 1))
        found = {"activity": ones, "presence": presence * ones, "scores": score * ones[..., None]}
        updates += decoder.push(found | {"source_azimuth": ones, "source_elevation": ones})
    assert all(update.confidence > 0.6 for update in updates + decoder.finish())


@pytest.mark.parametrize(("moment", "labels"), [(5, []), (60, ["a"])])
def test_a_sound_of_no_class_is_not_named_for_a_moments_resemblance(moment, labels):
    found = frames([[0.95, 0]] * (80 + moment))
    found["scores"] = found["scores"] * np.repeat([0.05, 1, 0.05], [40, moment, 40])[:, None, None]
    assert [e.label for e in events([found], TRACKED)] == ["a"]
    assert [e.label for e in events([found], replace(TRACKED, follow_other=True))] == labels


@pytest.mark.parametrize(("activity", "azimuths"), [(0.75, [10, 50]), (0.96, [10, 10])])
def test_two_directions_or_two_sure_classes_stay_two_events(activity, azimuths):
    found = events([frames([[activity, activity]] * 5, np.array(azimuths))], TRACKED)
    assert sorted((e.label, round(e.azimuth)) for e in found) == list(
        zip("ab", azimuths, strict=True)
    )


@pytest.mark.parametrize(("length", "labels"), [(6, "a"), (30, "aba")])
def test_a_lasting_change_of_class_from_one_place_is_a_new_event(length, labels):
    found = events([frames([[0.9, 0]] * 40 + [[0, 0.9]] * length + [[0.9, 0]] * 40)], TRACKED)
    assert "".join(e.label for e in found) == labels
    assert sum(e.offset - e.onset for e in found) == pytest.approx((79.5 + length) * 0.02)


@given(st.integers(0, 1000), st.integers(1, 79))
def test_tracked_events_do_not_depend_on_blocks(seed, cut):
    rng = np.random.default_rng(seed)
    whole = frames(rng.random((20, 2)).repeat(4, 0), rng.uniform(0, 60, (80, 2)))
    parts = [{k: v[span] for k, v in whole.items()} for span in (slice(cut), slice(cut, None))]
    assert events(parts, TRACKED) == events([whole], TRACKED)


def test_two_brief_but_sure_sounds_from_one_place_stay_two():
    activity = [[0.99, 0]] * 15 + [[0, 0]] * 2 + [[0, 0.99]] * 100 + [[0.99, 0]] * 15
    found = events([frames(activity)], replace(TRACKED, settle=30))
    assert [event.label for event in found] == ["a", "b", "a"]
