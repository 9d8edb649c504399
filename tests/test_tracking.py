"""The tracker, on sources whose paths are known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seld_tf import SeldError
from seld_tf.config import load_config, preset_names
from seld_tf.exporters import agreement
from seld_tf.geometry import to_angles, to_vectors
from seld_tf.inference.card import thresholds
from seld_tf.inference.decoder import Thresholds, decode
from seld_tf.inference.motion import smoothed

HOP, FOLLOWING = 0.08, thresholds(load_config("locator"))


def track(azimuths, limits=FOLLOWING):
    """Takes each frame's sources `(frames, sources)`, with NaN where there is none."""
    azimuths = np.array(azimuths, np.float32).reshape(len(azimuths), -1)
    presence = 0.95 * np.isfinite(azimuths).astype(np.float32)
    frames = {
        "activity": presence.max(axis=1, keepdims=True),
        "presence": presence,
        "source_azimuth": np.nan_to_num(azimuths),
        "source_elevation": 0 * presence,
        "scores": np.ones((*presence.shape, 1), np.float32),
    }
    decoder = decode([frames], ["sound"], HOP, limits)
    decoder.finish()
    return decoder.events


@pytest.mark.parametrize("name", preset_names())
def test_a_jump_starts_a_new_event(name):
    events = track([20] * 30 + [110] * 30, thresholds(load_config(name)))
    assert [round(event.azimuth) for event in events] == [20, 110]


@given(st.integers(0, 1000))
def test_the_order_of_a_frames_sources_does_not_matter(seed):
    rng, time = np.random.default_rng(seed), np.arange(50)
    paths = np.column_stack([150 + 2 * time, 0 * time, 90 - time])
    events = track(rng.permuted(paths + rng.normal(0, 2, paths.shape), axis=1))
    assert len(events) == 3
    ends = sorted(event.trajectory[-1, 1] for event in events)
    np.testing.assert_allclose(ends, [-112, 0, 41], atol=4)


@pytest.mark.parametrize(("frames", "merged_degrees"), [(50, 20), (100, 36)])
def test_two_that_cross_keep_their_events_though_they_give_one_peak(frames, merged_degrees):
    first = np.linspace(-60, 60, frames)
    paths = np.column_stack([first, -first])
    paths[np.abs(first) < merged_degrees / 2] = 0, np.nan
    events = track(paths)
    ends = sorted((round(e.trajectory[0, 1], -1), round(e.trajectory[-1, 1], -1)) for e in events)
    assert ends == [(-60, 60), (60, -60)]


@pytest.mark.parametrize("jump", [0, 175])
def test_a_crossing_never_narrows_a_wide_limit_on_jumps(jump):
    first = np.linspace(-60, 60, 50)
    paths = np.column_stack([first, -first])
    paths[np.abs(first) < 10] = 0, np.nan
    assert len(track(paths, replace(FOLLOWING, jump_degrees=jump, merge_degrees=0))) == 2


def test_smoothing_takes_out_jitter_and_keeps_a_steady_move():
    frames, rng = np.delete(np.arange(80.0), [20, 21]), np.random.default_rng(0)
    noisy = to_vectors(2 * frames + rng.normal(0, 4, len(frames)), 0 * frames)
    azimuths = to_angles(smoothed(frames, noisy, np.ones(len(frames)), 4))[0]
    assert np.abs(azimuths - 2 * frames).mean() < 1.5


@pytest.mark.parametrize("gate", [agreement.require_same_frames, agreement.require_same_events])
def test_an_export_must_keep_the_weaker_source_too_in_any_order(gate):
    card = SimpleNamespace(
        classes=("sound",),
        hop_seconds=0.08,
        thresholds=Thresholds(0.5, 0.5, merge_degrees=14),
        names_sources=False,
        finds_others=False,
        configs=(),
    )
    both = np.ones((50, 2), np.float32)
    frames = {
        "activity": 0.9 * both[:, :1],
        "presence": both * [0.9, 0.8],
        "source_azimuth": both * [40, -100],
        "source_elevation": 0 * both,
        "scores": both[..., None],
    }
    gate("it", card, {name: values[:, ::-1] for name, values in frames.items()}, frames)
    for change in ({"presence": both * [0.9, 0]}, {"source_azimuth": both * [40, -80]}):
        with pytest.raises(SeldError, match="expected"):
            gate("it", card, frames | change, frames)
