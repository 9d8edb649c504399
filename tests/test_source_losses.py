"""Matching labelled sources to a network's outputs, against plain loops."""

import itertools

import numpy as np
import pytest
from helpers import source_targets
from scipy.special import softmax

from seld_tf import source_losses
from seld_tf.geometry import to_vectors
from seld_tf.geometry.arrays import FOA
from seld_tf.models import sphere
from seld_tf.models.namer_layers import Peaks
from seld_tf.models.readouts import read_names, read_tracks


def vectors(*azimuths):
    return to_vectors(np.array(azimuths), np.zeros(len(azimuths))).astype(np.float32)


def test_a_labelled_source_goes_to_the_nearest_found_one_if_that_is_near():
    labelled = source_targets(
        [[[1, 1, 1, 0]]], [2, 2, 0, 1], vectors(0, 90, 180, -60), [3, 0, 1, 1]
    )
    outputs = {"bearing": vectors(85, 20, -5, -60)[None, None], "names": np.zeros((1, 1, 4, 3))}
    matched = source_losses.match_sources(labelled, outputs)
    assert np.array(matched["names"])[0, 0].T.tolist() == [[0] * 4, [0] * 4, [1, 0, 1, 0]]
    assert np.array(matched["log_distance"])[0, 0].tolist() == [0, 0, 3, 0]


def test_the_naming_error_is_a_cross_entropy_with_one_more_class():
    logits, truth = np.float32([[1, -1], [1, -1]]), np.float32([[1, 0], [0, 0]])
    logs = -np.log(softmax([1, -1, 0]))
    expected = [0.975 * logs[0] + 0.025 * logs[1], logs[2]]
    np.testing.assert_allclose(source_losses.naming_error(truth, logits), expected, 1e-5)


@pytest.mark.parametrize("count", range(5))
def test_adpit_takes_the_best_way_to_fill_three_tracks(count):
    rng = np.random.default_rng(count)
    rows = np.column_stack([vectors(*rng.uniform(-180, 180, 5)), rng.uniform(1, 3, 5)])
    present, labels = [1, *(np.arange(4) < count)], [1, 0, 0, 0, 0]
    labelled = source_targets([[present] * 5], labels, rows[:, :3], rows[:, 3])
    given = rng.normal(size=(1, 1, 2, 3, 4)).astype(np.float32)
    outputs = {"vectors": given[..., :3], "distances": given[..., 3:]}
    matched = source_losses.match_tracks(labelled, outputs, 5)
    found = np.concatenate([matched["vectors"], matched["distances"]], axis=-1)[0, 0]

    own = rows[1 : 1 + min(count, 3)] if count else np.zeros((1, 4))
    ways = [w for w in itertools.product(range(len(own)), repeat=3) if len(set(w)) == len(own)]
    best = min(ways, key=lambda way: np.sum((own[list(way)] - given[0, 0, 0]) ** 2))
    np.testing.assert_allclose(found, [own[list(best)], rows[[0, 0, 0]]], atol=1e-6)


def test_tracks_that_agree_take_their_mean_direction():
    tracks = vectors(10, 20, 100) * np.float32([[0.8], [0.8], [1.2]])
    output = {"vectors": tracks[None, None, None], "heard": 1.0}
    frames = read_tracks(None, [output], [True])
    np.testing.assert_allclose(frames["source_azimuth"][0, 0], [15, 15, 100], atol=0.01)
    np.testing.assert_allclose(frames["presence"][0, 0], [0.8, 0.8, 1], atol=1e-6)


def test_an_ensemble_of_namers_pairs_their_sources_by_direction():
    def namer(azimuths, logits):
        directions, ones = vectors(*azimuths)[None, None], np.ones((1, 1, 2), np.float32)
        own = {"direction": directions, "bearing": directions, "heard": ones[..., :1]}
        return own | {"found": ones, "names": np.float32(logits)[None, None, :, None]}

    frames = read_names(None, [namer([0, 90], [30, 0]), namer([95, 5], [-30, 0])], [True, True])
    np.testing.assert_allclose(frames["scores"][0, 0, :, 0], [0.75, 0.25], atol=1e-6)


def test_a_faint_peak_that_slides_onto_a_strong_one_is_no_second_source():
    cosines = sphere.GRID @ vectors(40, -100).T
    heights = 0.9 * np.exp(30 * (cosines - 1)).max(axis=1) + 1e-6
    heights[np.argmin(abs(cosines[:, 0] - np.cos(np.radians(32))))] = 0.2
    logits = np.float32(np.log(heights / (1 - heights)))[None, None]
    maps = {"peak": logits, "near": logits + 3, "rise": 0 * logits, "run": 0 * logits + 1}
    presence, directions, bearings = (np.array(x)[0, 0] for x in Peaks(FOA.reach, 3)(maps))
    assert (directions @ vectors(40)[0] > 0.95).sum() == 2
    assert (presence > 0.5).tolist() == bearings.any(axis=1).tolist() == [True, True, False]
