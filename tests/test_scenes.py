"""The scene renderer against physics."""

import numpy as np
import pytest
from helpers import angle
from scipy.signal import coherence

from seld_tf import Event
from seld_tf.geometry import TETRAHEDRON, to_angles, to_vectors
from seld_tf.geometry.arrays import FOA, Array
from seld_tf.geometry.diffuse import diffuse
from tfrecords_builder.simulation.rooms import Room, direct
from tfrecords_builder.simulation.scenes import PlacedSound, Scene, render

RATE = 24000
ROOM = Room((8, 6, 4), (3.5, 2.5, 1.9), rt60=0.5)
DRY = Room(ROOM.size, ROOM.listener, rt60=0.02)
OPEN = Array(tuple(map(tuple, TETRAHEDRON)))
NOISE = np.random.default_rng(0).normal(size=2 * RATE)


def direction(foa):
    w, y, z, x = foa.T
    return to_angles(np.array([w @ x, w @ y, w @ z]))


@pytest.mark.parametrize("angles", [(0, 0), (90, 0), (-130, 40), (170, -30)])
def test_a_source_is_heard_when_and_where_its_label_says(angles):
    foa = render(
        Scene(ROOM, [PlacedSound(Event("a", 0.5, 2.5, *angles), NOISE)], 3),
        FOA,
        RATE,
    )
    assert np.argmax(np.abs(foa[:, 0]) > 0.1) / RATE == pytest.approx(0.5, abs=0.003)
    assert angle(direction(foa), angles) < 8


def test_the_nearest_capsule_hears_it_first():
    response = direct(OPEN, np.array([[0, 1.0, 0]]), 192000)[0]
    arrival = response.argmax(axis=0) / 192000
    across = 2 * 0.042 * np.sin(np.radians(45)) * np.cos(np.radians(35)) / 343
    np.testing.assert_allclose(arrival - arrival[0], [0, across, 0, across], atol=6e-6)


def test_the_room_decays_as_stated_and_is_as_live_as_theory_says():
    energy = ROOM.late(FOA, RATE)[:, 0] ** 2
    decay = 10 * np.log10(np.cumsum(energy[::-1])[::-1] / energy.sum())
    assert 3 * (np.argmax(decay < -30) - np.argmax(decay < -10)) / RATE == pytest.approx(
        0.5, rel=0.1
    )
    early = ROOM.reflections(FOA, np.array([1.0, 0, 0]), RATE)[:, 0]
    critical_distance = 0.057 * np.sqrt(8 * 6 * 4 / 0.5)
    reflected = energy.sum() + np.sum(early**2)
    assert abs(10 * np.log10(reflected * critical_distance**2)) < 2


def test_ambience_is_diffuse():
    def white(count):
        return np.random.default_rng(0).normal(size=(count, 10 * RATE))

    foa = diffuse(FOA, RATE, white)
    np.testing.assert_allclose(np.cov(foa.T), np.diag([1, 1 / 3, 1 / 3, 1 / 3]), atol=0.03)
    mic = diffuse(OPEN, RATE, white)
    hz, measured = coherence(mic[:, 0], mic[:, 1], RATE)
    np.testing.assert_allclose(measured[1:40], np.sinc(2 * hz[1:40] * 0.0686 / 343) ** 2, atol=0.08)


def test_a_moving_source_passes_along_its_trajectory_at_a_steady_level():
    path = np.array([[0, -60, 0], [1, 0, 10], [2, 60, 20]])
    event = Event("a", 0, 2, 0, 10, trajectory=path)
    foa = render(Scene(DRY, [PlacedSound(event, NOISE)], 2.1), FOA, RATE)
    for time in (0.25, 1.0, 1.75):
        piece = foa[round((time - 0.05) * RATE) : round((time + 0.05) * RATE)]
        assert angle(direction(piece), event.directions(np.array([time]))[0]) < 2
    np.testing.assert_allclose(foa[47 : 47 + len(NOISE), 0], NOISE, atol=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_a_rooms_reach_ends_just_short_of_a_wall(seed):
    rng = np.random.default_rng(seed)
    room, directions = Room.random(rng), to_vectors(*rng.uniform([-180, -45], [180, 45], (3, 2)).T)
    places = room.listener + room.reach(directions) * directions
    assert np.minimum(places, room.size - places).min() == pytest.approx(0.1)
