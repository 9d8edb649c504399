"""Measures the taggers, which name sources with YAMNet.

    python benchmarks/tagging.py scores MODEL DATA [CLASSES]
    python benchmarks/tagging.py separation SOUNDS RESPONSES ARRAY

`scores` gives F on the test split by the 2024 metric. For `audioset`, it also gives that of the
same tagger when every beam is just the first channel.

`separation` plays pairs of clips at once through measured responses, 60° or more apart. It gives
by how much the sound of each located event gains over the other clip, beside the first channel.
"""

import argparse
from dataclasses import replace
from unittest import mock

import numpy as np

import seld_tf
from seld_tf.config import load_array
from seld_tf.evaluation.results import judge_for, pooled, run_dataset
from seld_tf.evaluation.selection import array_of, select
from seld_tf.events import Event
from seld_tf.geometry import separation, to_vectors
from seld_tf.geometry.beams import Beamformer
from tfrecords_builder.simulation.clips import read_clips
from tfrecords_builder.simulation.responses import read_rooms

RATE, SECONDS, PAIRS, APART_DEGREES = 16000, 4, 150, 60


def scores(name: str, data: str, classes: str | None = None) -> None:
    array = array_of(data, None)
    model = seld_tf.load(name, array=array, classes=classes)
    dataset = select(model.card, data, None, array=array)
    if array.ambiguity:  # a flat array is scored by azimuth alone
        dataset = replace(dataset, array=replace(array, horizontal=True))

    def show(title: str) -> None:
        found = pooled(run_dataset(model, dataset, judge=judge_for(model.card, dataset, 2024)))
        print(title, {key: round(x, 3) for key, x in found.items() if isinstance(x, float)})

    def first_channel(
        _: Beamformer, spectra: np.ndarray, waves: np.ndarray, xp: object
    ) -> np.ndarray:
        return spectra[:1].repeat(len(waves), axis=0)

    show(name)
    if classes:
        with mock.patch.object(Beamformer, "steer", first_channel):
            show("unsteered")


def heard_apart(model, parts: list[np.ndarray], event: Event) -> list[np.ndarray]:
    """What each part of a mixture adds to an event's sound: the beam stays that of the mixture."""
    kept, measure = [], Beamformer.covariance

    def record(*arguments: object) -> np.ndarray:
        kept.append(measure(*arguments))
        return kept[-1]

    with mock.patch.object(Beamformer, "covariance", record):
        model.sounds(sum(parts), [event], RATE)
    with mock.patch.object(Beamformer, "covariance", side_effect=kept * len(parts)):
        return [model.sounds(part, [event], RATE)[0] for part in parts]


def gains(sounds: str, responses: str, device: str) -> None:
    array, rng = load_array(device), np.random.default_rng(0)
    clips, rooms = read_clips(sounds), read_rooms(responses, array, RATE)
    model, found = seld_tf.load("locator", array=array), []

    def bearing(event: Event) -> np.ndarray:
        return array.bearings(to_vectors(event.azimuth, event.elevation))

    def decibels(own: np.ndarray, other: np.ndarray) -> float:
        return 10 * np.log10(np.sum(own**2) / np.sum(other**2))

    for _ in range(PAIRS):
        room = rooms[rng.integers(len(rooms))]
        places = rng.uniform([-180, -45], [180, 45], (2, 2))
        truths = [room.placed(Event("", 0, SECONDS, *place)) for place in places]
        if separation(*map(bearing, truths)) < APART_DEGREES:
            continue
        dry = (clips[n].draw(rng, SECONDS, RATE) for n in rng.integers(len(clips), size=2))
        dry = [np.resize(samples, SECONDS * RATE) for samples in dry]
        parts = [
            0.02 * room.hear(*pair, RATE)[: SECONDS * RATE]
            for pair in zip(truths, dry, strict=True)
        ]
        for event in model.predict(sum(parts), RATE, check_format=False):
            span = slice(round(event.onset * RATE), round(event.offset * RATE))
            for truth, pair in zip(truths, (parts, parts[::-1]), strict=True):
                if separation(bearing(event), bearing(truth)) < 20:
                    before = decibels(*(part[span, 0] for part in pair))
                    found.append(decibels(*heard_apart(model, pair, event)) - before)
    low, median, high = np.percentile(found, [10, 50, 90])
    print(f"{len(found)} events: mean {np.mean(found):.1f} dB, median {median:.1f} dB", end="")
    print(f", and four in five from {low:.1f} to {high:.1f} dB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("scores", "separation"))
    parser.add_argument("arguments", nargs="+")
    args = parser.parse_args()
    {"scores": scores, "separation": gains}[args.job](*args.arguments)
