"""Measures what a trained FOA model does with sounds of no class, and its distances.

    python benchmarks/naming.py others MODEL DATA [--split 1]
    python benchmarks/naming.py clips MODEL FOLDER...
    python benchmarks/naming.py distance MODEL DATA [--split 1]

`others` takes data that has more classes than the model. It gives the share of the model's own
events that are found, and the share of the other classes' events that get one of its names.
`clips` plays each dry clip alone in a simulated room, and gives the share that get a name.
`distance` compares the model's relative error with that of the best constant answer.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import show

import seld_tf
from seld_tf import Event
from seld_tf.datasets import open_dataset
from seld_tf.geometry import separation, to_vectors
from seld_tf.geometry.arrays import FOA
from seld_tf.inference import Model
from seld_tf.reports.confusion import pair
from tfrecords_builder.simulation.clips import read_clips
from tfrecords_builder.simulation.rooms import Room
from tfrecords_builder.simulation.scenes import PlacedSound, Scene, render

NEAR_DEGREES = 20


def labelled_and_found(model: Model, data: Path, split: int) -> Iterator[tuple[list, list]]:
    dataset = open_dataset(data, ["foa"]).only([split])
    for recording in dataset.recordings:
        yield dataset.events(recording), model.predict(recording.audio["foa"])


def meet(a: Event, b: Event) -> bool:
    """Whether two events overlap in time, and are near each other in the middle of that."""
    start, end = max(a.onset, b.onset), min(a.offset, b.offset)
    if start >= end:
        return False
    places = (to_vectors(*event.directions(np.array([(start + end) / 2]))[0]) for event in (a, b))
    return separation(*places) < NEAR_DEGREES


def others(model: Model, data: Path, split: int) -> None:
    hits, triggers = [], []
    for labels, found in labelled_and_found(model, data, split):
        wrong = [e for e in found if not any(e.label == t.label and meet(e, t) for t in labels)]
        for truth in labels:
            if truth.label in model.card.classes:
                hits.append(any(e.label == truth.label and meet(e, truth) for e in found))
            else:
                triggers.append(any(meet(e, truth) for e in wrong))
    show(f"of {len(hits)} events of its classes, found", f"{np.mean(hits):.1%}")
    show(f"of {len(triggers)} other events, named", f"{np.mean(triggers):.1%}")


def clips(model: Model, folders: list[Path]) -> None:
    rng, rate, named = np.random.default_rng(0), model.card.sample_rate, []
    for folder in folders:
        by_file: dict[Path, bool] = {}
        for clip in read_clips(folder):
            dry = clip.draw(rng, 8, rate)
            event = Event("", 1, 1 + len(dry) / rate, rng.uniform(-180, 180), rng.uniform(-30, 30))
            scene = Scene(Room.random(rng), [PlacedSound(event, dry, 1.5)], event.offset + 1, 0.03)
            heard = bool(model.predict(0.02 * render(scene, FOA, rate), rate, check_format=False))
            by_file[clip.path] = by_file.get(clip.path, False) or heard
        show(f"{folder.name}: named", f"{sum(by_file.values())} of {len(by_file)}")
        named += by_file.values()
    show("all clips: named", f"{np.mean(named):.1%}")


def distance(model: Model, data: Path, split: int) -> None:
    true, given = np.transpose(
        [
            (labels[i].distance, found[j].distance)
            for labels, found in labelled_and_found(model, data, split)
            for i, j, _ in pair(labels, found)
        ]
    )
    constant = min(np.mean(abs(metres - true) / true) for metres in true)
    error = np.mean(abs(given - true) / true)
    show(f"relative error over {len(true)} events", f"{error:.3f}", f"constant {constant:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["others", "clips", "distance"])
    parser.add_argument("model")
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--split", type=int, default=1)
    parser.add_argument("--threshold", type=float)
    args = parser.parse_args()
    model = seld_tf.load(args.model, threshold=args.threshold)
    if args.step == "clips":
        clips(model, args.paths)
    else:
        {"others": others, "distance": distance}[args.step](model, args.paths[0], args.split)


if __name__ == "__main__":
    main()
