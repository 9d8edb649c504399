"""Fine-tuning keeps the classes that a model knew."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import tiny_config, weights

import seld_tf
from seld_tf.datasets import open_dataset
from seld_tf.evaluation.results import run_dataset
from seld_tf.metrics import summarise
from seld_tf.records import Records
from seld_tf.training import runs
from seld_tf.training.finetune import Origin
from seld_tf.training.trainer import train
from tfrecords_builder.build import build
from tfrecords_builder.simulation import simulate, sounds


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Of a known class in another spelling, and of a new one."""
    home, rng = tmp_path_factory.mktemp("new"), np.random.default_rng(0)
    time = np.arange(16000) / 16000
    for number in range(4):
        clips = {
            "HISS": sounds.generate("hiss", 1, 16000, rng),
            "whistle": np.sin(2 * np.pi * (5000 + 50 * number) * time) + rng.normal(0, 0.1, 16000),
        }
        for name, clip in clips.items():
            (home / "sounds" / name).mkdir(parents=True, exist_ok=True)
            soundfile.write(home / "sounds" / name / f"{number}.wav", 0.1 * clip, 16000)
    data = simulate(home / "data", 2, 8, sounds=home / "sounds")
    return build(tiny_config("compact_stream"), open_dataset(data, ["foa"]), home / "records")


def f_of_each_class(run, data):
    model = seld_tf.load(run)
    dataset = replace(open_dataset(data, ["foa"]), classes=model.card.classes)
    counts = {result.name: result.counts for result in run_dataset(model, dataset)}
    return {name: s["f"] for name, s in summarise(counts, dataset.classes)["classes"].items()}


@pytest.mark.slow
def test_old_classes_survive_data_that_lacks_them(trained, records, data, tmp_path, cli):
    steps = "--set=stages.joint.steps=60"
    status, _, log = cli("train", "--init", trained, "--records", records, "--out", tmp_path, steps)
    assert status == 0 and "| before" in log and "| after" in log
    old = runs.load(trained).card.classes
    before, after = (f_of_each_class(run, data) for run in (trained, tmp_path))
    assert tuple(after) == (*old, "whistle")
    lacking = [name for name in old if name != "hiss"]
    assert np.mean([before[name] for name in lacking]) > 0.3
    assert np.mean([before[name] - after[name] for name in lacking]) < 0.05
    kept, columns = weights(tmp_path)["names_head/0"], [old.index(name) for name in lacking]
    np.testing.assert_array_equal(kept[:, columns], weights(trained)["names_head/0"][:, columns])


def test_records_are_renumbered_for_the_models_classes(records):
    source = Records(records, tiny_config("compact_stream").features)
    renumbered, shards = source.with_classes(["whistle", "dog", "hiss"]), source.shards([3])
    stored, found = (
        [e.label for shard in shards for e in r.events(list(r.chunks(shard)))]
        for r in (source, renumbered)
    )
    assert found == [name.lower() for name in stored] and len(set(found)) == 2
    assert renumbered.unlabelled_classes([3]) == ["dog"]


def test_a_model_that_would_forget_is_refused_unless_that_is_wanted(records, tmp_path):
    config = tiny_config("compact_stream")
    origin = Origin("old", tiny_config("seldnet"), ("hiss", "dog"), {}, {})
    with pytest.raises(seld_tf.SeldError, match=r"found none of dog.*--replace_classes"):
        train(config, records, tmp_path / "run", origin=origin)
    source = Records(records, config.features)
    assert replace(origin, replace_classes=True).adapt(source, [3]) == (source, [])
