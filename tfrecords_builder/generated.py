"""Builds records of varied scenes, each on its own array, without writing their audio."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf import records, storage
from seld_tf.config import Config, Features
from seld_tf.console import note
from seld_tf.datasets import folds
from seld_tf.errors import SeldError
from seld_tf.events import ANY_CLASS
from seld_tf.events.event import flattened
from seld_tf.features import FrontEnd
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike, Place
from tfrecords_builder import folder
from tfrecords_builder.shards import ShardWriter
from tfrecords_builder.simulation.devices import random_array
from tfrecords_builder.simulation.varied import varied_scene

SECONDS = 30
_HELD_OUT_EVERY = 40  # one scene in so many validates, and one tests
_TEST, _VALIDATION, _TRAINING = 1, 2, 3  # the splits of fold 1
_SCENES_PER_ARRAY = 3


def build_generated(config: Config, scenes: int, out: PathLike, seed: int = 0) -> Place:
    """Cues and labels are laid into the plane of each scene's array, if it is flat, so that one
    network learns from all of them. The same call carries on after an interruption."""
    features = config.features
    if not config.model.any_array:
        raise SeldError(f"--generated: expected the config of a locator, found {config.name}")
    recipe = {"scenes": scenes, "seed": seed}
    job = {
        "features": features.model_dump(mode="json"),
        "classes": [ANY_CLASS],
        "generated": recipe,
    }
    with records.storage_errors(out), claim(out, records.KIND, job) as output:
        if output.finished:
            note(f"{out} is already built.")
            return output.folder
        writer, jobs = ShardWriter(features, [ANY_CLASS], check_format=False), []
        for number in range(scenes):
            split = {1: _VALIDATION, 2: _TEST}.get(number % _HELD_OUT_EVERY, _TRAINING)
            write = partial(_write, writer, seed, number)
            jobs.append(folder.Job(f"scene{number}", split, storage.digest([seed, number]), write))
        folder.write_missing(output, jobs)
        splits = {job.split for job in jobs}
        digests = {str(split): storage.digest([recipe, split]) for split in splits}
        about = {
            "dataset": "generated scenes",
            "terms": "Generated; none.",
            "metric": 2024,
            "official": False,
            "folds": folds.to_json(folds.within(folds.FOUR_FOLDS, splits)),
            "fingerprints": {
                s: dict.fromkeys(("labels", *features.formats), d) for s, d in digests.items()
            },
        }
        folder.finish(output, config, features, jobs, about)
    return output.folder


def _write(
    writer: ShardWriter, seed: int, number: int, path: Path, stop: threading.Event
) -> dict[str, Any]:
    array = random_array(np.random.default_rng([seed, 0, number // _SCENES_PER_ARRAY]))
    features: Features = writer.features.heard_by(array)
    rng = np.random.default_rng([seed, 1, number])
    # Digital silence follows, as after a file, so that the click of a cut is learnt as no source.
    scene = varied_scene(rng, array, SECONDS - rng.uniform(0.8, 1.5), features.sample_rate)
    samples = np.pad(
        scene.samples, [(0, SECONDS * features.sample_rate - len(scene.samples)), (0, 0)]
    )
    field = np.array(FrontEnd(features)(samples[None])["soundfield"][0, :-1])
    field[..., 2:] = field[..., 2:] @ array.reach.plane
    events = [flattened(event, array) for event in scene.events]
    return writer.write_parts(f"scene {number}", [{"soundfield": field}], events, path, stop)
