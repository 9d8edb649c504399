"""Measures a locator, by default the built-in one.

    python benchmarks/locator.py scores DATA [--split validation]
    python benchmarks/locator.py speed MINUTE.wav --array ARRAY
    python benchmarks/locator.py curves PICTURE.png
    python benchmarks/locator.py picture PICTURE.png

`scores` gives F and the angle on a dataset in which every source has a label, offline and live.
`speed` times it through each interface; run it on an idle machine.
`curves` shows how near two sources may be, and how often two that cross keep their identities.
`picture` draws its events in one generated scene.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import inference
import numpy as np
import soundfile
from matplotlib.figure import Figure
from measure import show

import seld_tf
from seld_tf import Event, audio
from seld_tf.audio import assorted
from seld_tf.config import load_array
from seld_tf.evaluation.results import compare, judge_for, pooled, run_dataset
from seld_tf.evaluation.selection import array_of, select
from seld_tf.events import ANY_CLASS, moving
from seld_tf.geometry import Array, separation, to_vectors, wrap
from seld_tf.inference import Stream
from seld_tf.reports.plot import save_plot
from tfrecords_builder.simulation.rooms import Room
from tfrecords_builder.simulation.scenes import PlacedSound, Scene, render

RATE, TRIALS = 16000, 60
SEPARATIONS, SPEEDS = (10, 15, 20, 25, 30, 40, 60, 90), (10, 20, 30, 45)
LASTING = ("speech", "rush", "crackle", "machine", "notes")


def live_events(model: str, take: Path, array: Array) -> Iterator[Event]:
    """A brief event for each live update. Nothing is filled in or smoothed afterwards."""
    stream, done = Stream(model, audio.read_header(take).rate, 0, array=array), 0
    hop = stream.card.hop_seconds
    for block in audio.file_blocks(take, 256):
        updates = stream.push(block)
        done += len(stream.frames["presence"])
        for update in updates:
            if update.kind in ("onset", "direction"):
                span = max(0, (done - 1.5) * hop), (done - 0.5) * hop
                yield Event(update.label, *span, update.azimuth, update.elevation)


def scores(model: str, data: Path, split: str) -> None:
    array = array_of(data, None)
    locator = seld_tf.load(model, array=array)
    dataset = select(locator.card, data, None, split, array)
    judge, live = judge_for(locator.card, dataset), []
    for recording in dataset.recordings:
        take, rate = recording.audio[array.format], 10
        events = [e for e in live_events(model, take, array) if _has_frame(e, rate)]
        labels = dataset.events(recording), audio.read_header(take).seconds
        live.append(compare(judge, recording.name, events, *labels, dataset.frames(recording)))
    for name, results in (("offline", run_dataset(locator, dataset)), ("live", live)):
        found = pooled(results)
        show(f"{data.name}, {name}", f"F {found['f']:.3f}, angle {found['le_deg']:.1f}°")


def _has_frame(event: Event, rate: int) -> bool:
    """Whether the centre of one of the metric's frames lies in it."""
    return event.onset - 1e-6 <= (event.frames(rate)[0] + 0.5) / rate < event.offset - 1e-6


def sound(rng: np.random.Generator, seconds: float, kind: str) -> np.ndarray:
    """Generated sounds of one kind, one after another, for so long."""
    samples = np.zeros(0, np.float32)
    while len(samples) < seconds * RATE:
        samples = np.append(samples, assorted.draw(RATE, rng, 9, kind))
    return samples[: round(seconds * RATE)]


def hear(
    rng: np.random.Generator, events: list[Event], kinds: list[str], array: Array
) -> np.ndarray:
    """The sounds equally loud and 1.5 m away, in a random room, 25 dB above its background."""
    sounds = [
        PlacedSound(event, sound(rng, event.offset - event.onset, kind), 1.5)
        for event, kind in zip(events, kinds, strict=True)
    ]
    seconds, seed = max(event.offset for event in events) + 1, int(rng.integers(2**31))
    return 0.02 * render(Scene(Room.random(rng), sounds, seconds, 0.04, seed), array, RATE)


def errors(found: list[Event], truth: Event, time: float) -> np.ndarray:
    """Each event's angle to the truth at this time; 180 if it is not sounding. A flat array is
    judged by its azimuth."""
    times, angles = np.array([time]), []
    target = truth.directions(times)[0]
    for event in found:
        azimuth, elevation = event.directions(times)[0]
        place = azimuth, target[1] if event.ambiguous else elevation
        angles.append(separation(to_vectors(*place), to_vectors(*target)))
    sounding = [event.onset <= time < event.offset for event in found]
    return np.append(np.where(sounding, angles, 180), 180)


def resolved(model: seld_tf.inference.Model, rng: np.random.Generator, degrees: float) -> float:
    """The share of 2.4 s in which each of two sources has an event of its own, within 15° and
    nearer to it than to the other."""
    azimuth = rng.uniform(-180, 180)
    pair = [Event(ANY_CLASS, 1, 4, wrap(azimuth + turn), 0) for turn in (0, degrees)]
    samples = hear(rng, pair, list(rng.choice(LASTING, 2)), model.layout.arrays[0])
    found, limit = model.predict(samples, RATE, check_format=False), min(15, degrees / 2)
    times = np.arange(1.3, 3.7, 0.1)
    return float(np.mean([all(errors(found, e, t).min() < limit for e in pair) for t in times]))


def kept(model: seld_tf.inference.Model, rng: np.random.Generator, speed: float) -> float:
    """1 if, of two sources that pass through one direction, each has one event that is on it both
    when they are 50° apart before, and 50° apart afterwards."""
    azimuth, half = rng.uniform(-180, 180), 25 / speed + 0.5
    pair = [
        moving(Event(ANY_CLASS, 1, 1 + 2 * half, azimuth - turn, 0), azimuth + turn, 0)
        for turn in (speed * half, -speed * half)
    ]
    samples = hear(rng, pair, list(rng.choice(LASTING, 2)), model.layout.arrays[0])
    found, times = model.predict(samples, RATE, check_format=False), (1.5, 0.5 + 2 * half)
    return float(all(np.max([errors(found, e, t) for t in times], axis=0).min() < 20 for e in pair))


def curves(model: str, out: Path) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = (
        (resolved, SEPARATIONS, "Two sources are told apart", "angle between them (°)"),
        (kept, SPEEDS, "Two that cross keep their events", "speed of each (° a second)"),
    )
    for axes, (trial, values, title, label) in zip(figure.subplots(1, 2), panels, strict=True):
        for name in ("foa", "respeaker_6"):
            locator, shares = seld_tf.load(model, array=name), []
            for value in values:
                seeds = [np.random.default_rng([7, number]) for number in range(TRIALS)]
                shares.append(np.mean([trial(locator, rng, value) for rng in seeds]))
                show(f"{name}: {trial.__name__} at {value}", f"{shares[-1]:.2f}")
            axes.plot(values, shares, "o-", label=name)
        axes.set(title=title, xlabel=label, ylabel="share", ylim=(0, 1.02))
        axes.grid(alpha=0.25)
        axes.legend()
    figure.savefig(out, dpi=100)


def picture(model: str, out: Path) -> None:
    rng, array = np.random.default_rng(0), load_array("foa")
    cast = [
        ("speech", Event(ANY_CLASS, 0.6, 6.4, 40, 5)),
        ("speech", moving(Event(ANY_CLASS, 2.5, 9.5, -150, 10), -20, 10)),
        ("blows", Event(ANY_CLASS, 4, 7.5, 140, -20)),
        ("machine", moving(Event(ANY_CLASS, 8, 15, 160, 35), 20, 15)),
        ("notes", Event(ANY_CLASS, 10.5, 14, -100, -10)),
        ("speech", Event(ANY_CLASS, 11.5, 15.5, -30, 0)),
    ]
    kinds, truth = map(list, zip(*cast, strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        scene = Path(scratch) / "generated_scene.wav"
        soundfile.write(scene, hear(rng, truth, kinds, array), RATE)
        found = seld_tf.load(model, array=array).predict(scene)
        save_plot(scene, found, truth, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["scores", "speed", "curves", "picture"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--model", default="locator")
    parser.add_argument("--split", default="test", choices=["test", "validation"])
    parser.add_argument("--array", default="foa")
    args = parser.parse_args()
    if args.step == "scores":
        scores(args.model, args.path, args.split)
    elif args.step == "speed":
        inference.time_in_turn([args.model], args.path, args.array)
        with tempfile.TemporaryDirectory() as scratch:
            inference.time_commands(args.model, args.path, Path(scratch), args.array)
    else:
        {"curves": curves, "picture": picture}[args.step](args.model, args.path)


if __name__ == "__main__":
    main()
