import csv
import json
import shutil
import signal
import time

import numpy as np
import pytest
from helpers import QUICK_MODEL, TINY, snapshot, tiny_config, weights
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import seld_tf
from seld_tf import storage
from seld_tf.datasets import open_dataset
from seld_tf.evaluation.results import pooled, run_dataset
from seld_tf.evaluation.selection import select
from seld_tf.records import Records
from seld_tf.training import monitor, runs
from seld_tf.training.replay import Replay
from seld_tf.training.trainer import train

TWO_STAGES = [
    "stages.joint.steps=6",
    "stages.more={sed_weight: 1, steps: 6, freeze: [conv_0]}",
]
SHALLOW = "model={filters: [32, 48], dilations: [1], locator: {dilations: [1], hindsight: [2]}}"


def stages_of(run):
    return storage.read_manifest(run, "run")["stages"]


def test_a_run_learns_and_shows_it(trained):
    losses = [entry["loss"] for entry in stages_of(trained)["joint"]["losses"]]
    assert np.mean(losses[-5:]) < 0.6 * np.mean(losses[:5])
    board = EventAccumulator(str(trained / "tensorboard/joint")).Reload()
    assert len(board.Tensors("train/names_loss")) == len(losses) == 50
    assert seld_tf.load(trained).card.trained_on["splits"] == [2, 3, 4]


def test_records_and_audio_give_the_same_scores(trained, records_for, data):
    run = runs.load(trained)
    records = Records(records_for(run.members[0].config), run.members[0].config.features)
    from_audio = pooled(run_dataset(run.model(), open_dataset(data, ["foa"]).only([1])))
    assert Replay(run.members, records).scores(records.shards([1])) == pytest.approx(
        from_audio, abs=0.02
    )
    assert from_audio["f"] > 0.3 and from_audio["lr"] > 0.3


@pytest.mark.slow
def test_an_interrupted_run_ends_with_the_same_weights(records_for, tmp_path, monkeypatch):
    config = tiny_config("compact_foa", SHALLOW, *TWO_STAGES)
    records = records_for(config)
    expected = weights(train(config, records, tmp_path / "whole"))
    steps, batch_end = [], monitor.Monitor.on_train_batch_end
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    def interrupt(self, batch, logs):
        steps.append(batch)
        if len(steps) in (2, 4):  # within the first stage, which saves
            signal.raise_signal(signal.SIGINT if len(steps) == 2 else signal.SIGTERM)
        if len(steps) == 7:  # a sudden end at the start of the second
            raise KeyboardInterrupt
        batch_end(self, batch, logs)

    monkeypatch.setattr(monitor.Monitor, "on_train_batch_end", interrupt)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            train(config, records, tmp_path / "resumed")
    np.testing.assert_equal(weights(train(config, records, tmp_path / "resumed")), expected)
    assert len(steps) == 13


@pytest.mark.slow
def test_minutes_are_shared_among_the_stages(records_for, tmp_path, monkeypatch):
    """On a clock that moves by one second in each step."""
    now, batch_end = [0.0], monitor.Monitor.on_train_batch_end

    def tick(self, batch, logs):
        batch_end(self, batch, logs)
        now[0] += 1

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(monitor.Monitor, "on_train_batch_end", tick)
    config = tiny_config("compact_foa", SHALLOW, *TWO_STAGES, "stages.joint.steps=18")
    stages = stages_of(train(config, records_for(config), tmp_path / "run", minutes=1))
    assert 57 <= now[0] <= 60
    assert stages["joint"]["steps"] == pytest.approx(45, abs=2)
    assert stages["joint"]["losses"][-1]["rate"] == 0


@pytest.mark.slow
def test_validation_picks_the_best_weights_and_stops(records_for, data, tmp_path, monkeypatch):
    seen, scores = [], iter([0.5, 0.3, 0.4, 0.35, 0.1])
    choose = monitor.Monitor._select

    def scripted(self, _):
        seen.append(self.model.get_layer("names_head").get_weights()[0])
        choose(self, {"seld": next(scores)})

    monkeypatch.setattr(monitor.Monitor, "_select", scripted)
    stage = "stages.joint={steps: 50, validate_epochs: 0.01, patience: 2}"
    config = tiny_config("compact_foa", SHALLOW, "train.validation=held_out", stage)
    run = train(config, records_for(config), tmp_path / "run", fold=3)
    assert len(seen) == 4
    np.testing.assert_array_equal(weights(run)["names_head/0"], seen[1])
    card = runs.load(run).card
    assert card.trained_on["splits"] == [1, 2]
    assert {r.split for r in select(card, data, None, "validation").recordings} == {4}
    with pytest.raises(seld_tf.SeldError, match="validated on split 4"):
        select(card, data, 4)


@pytest.mark.slow
def test_a_shared_stage_equals_one_trained_afresh(records_for, tmp_path, capfd):
    small = ["model={filters: [64], doa: {dilations: [1, 2]}, sed: {layers: 1}}"]
    first = tiny_config("trellis_two_stage", *small, "model.doa.units=128", "stages.doa=null")
    second = tiny_config("trellis_two_stage", *small)
    train(first, records_for(first), tmp_path / "first", stage_cache=tmp_path / "stages")
    shared = train(
        second, records_for(second), tmp_path / "shared", stage_cache=tmp_path / "stages"
    )
    assert capfd.readouterr().err.count("taken from an earlier run") == 1
    np.testing.assert_equal(
        weights(shared), weights(train(second, records_for(second), tmp_path / "own"))
    )


@pytest.mark.slow
def test_what_train_refuses(records_for, trained, tmp_path, refused):
    records, out = records_for(tiny_config("compact_foa")), tmp_path / "run"
    command = ["train", "--records", records, "--out", out]
    assert "built for compact" in refused(*command, "--config", "two_stage")
    assert "features.mel_bands = 32, found 64" in refused(
        *command, "--set", "features.mel_bands=32"
    )
    assert "did you mean batch_size" in refused(*command, "--set", "train.batch=4")
    assert "minutes above 0" in refused(*command, "--minutes", "0")
    sets = [f"--set={item}" for item in (*TINY, SHALLOW)]
    assert "finite loss" in refused(*command, *sets, "--set=stages.joint={rate: 1.0e+38, steps: 9}")
    assert not out.exists()
    before = snapshot(trained)
    assert "choose another folder" in refused("train", "--records", records, "--out", trained)
    assert snapshot(trained) == before

    damaged = shutil.copytree(records, tmp_path / "damaged")
    for shard in damaged.glob("split2/*"):
        shard.write_bytes(bytes(shard.stat().st_size))
    command = ["train", "--records", damaged, "--out", out, *sets, "--set=stages.joint.steps=50"]
    assert "corrupted record" in refused(*command)
    shard.unlink()
    assert f"{shard.name}: expected" in refused(*command)


@pytest.mark.slow
def test_cross_validation_pools_the_folds_and_resumes(data, tmp_path, cli):
    copy = shutil.copytree(data, tmp_path / "data")
    sets = [f"--set={item}" for item in (*TINY, *QUICK_MODEL, "decode.threshold=0.01")]
    command = ["crossval", "--data", copy, "--out", tmp_path / "cv", *sets, "compact_foa"]
    status, table, _ = cli(*command)
    assert status == 0 and table == (tmp_path / "cv/table.md").read_text() and "±" in table
    (row,) = csv.DictReader((tmp_path / "cv/table.csv").read_text().splitlines())

    home = tmp_path / "cv/compact_foa"
    for fold in (1, 2, 3, 4):
        shutil.copytree(home / f"fold{fold}/results/outputs", tmp_path / "all", dirs_exist_ok=True)
    scores = json.loads(
        cli("score", "--labels", copy / "metadata_dev", "--outputs", tmp_path / "all", "--json")[1]
    )
    assert float(row["seld"]) == pytest.approx(scores["seld"]) and row["recordings"] == "8"

    (copy / "foa_eval").mkdir()
    shutil.copy(copy / "foa_dev/split1_ov2_1.wav", copy / "foa_eval/split0_1.wav")
    _, again, log = cli(*command)
    assert again == table and log.count("already trained") == 4
    assert (home / "fold0/results/outputs/split0_1.csv").stat().st_size


def test_records_with_more_parts_are_the_same_data_to_a_run(records_for):
    narrow, wide = tiny_config("reassembly_logmel"), tiny_config("reassembly")
    own, shared = (Records(records_for(config), narrow.features) for config in (narrow, wide))
    assert own.fingerprints([2, 3]) == shared.fingerprints([2, 3]) != own.fingerprints([2, 4])
    np.testing.assert_allclose(own.moments([2])["logmel"], shared.moments([2])["logmel"])
