"""Several replicas, workers or build machines give what one does."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import SHALLOW_LOCATOR, TINY, free_port, tiny_config, weights

from seld_tf.models import build_network
from seld_tf.pipeline import Pipeline
from seld_tf.records import Records
from seld_tf.training.trainer import train

# No dropout and no scene mixing, whose draws depend on what a replica holds.
SMALL = [
    "model={width: 0.25, filters: [32, 48], dilations: [1], dropout: 0}",
    SHALLOW_LOCATOR,
    "augment={scene_mix: 0, other_sounds: 0}",
    "train.batch_size=4",
    "stages.joint={steps: 6, rate: 0.002}",
]


@pytest.fixture(scope="module")
def records(records_for):
    return records_for(tiny_config("compact_foa"))


@pytest.fixture(scope="module")
def alone(records, tmp_path_factory):
    return weights(
        train(tiny_config("compact_foa", *SMALL), records, tmp_path_factory.mktemp("one"))
    )


def assert_same_weights(run, expected):
    for key, values in weights(run).items():
        np.testing.assert_allclose(values, expected[key], atol=2e-4, rtol=1e-3, err_msg=key)


def test_workers_read_their_own_shares_of_each_batch(records_for):
    config = tiny_config("seldnet", "train.batch_size=4", "stages.joint.mixup={}")
    pipeline = Pipeline(Records(records_for(config), config.features), config, [2, 3])
    whole, *shares = (
        next(pipeline.batches("joint", 5, part).as_numpy_iterator())
        for part in ((0, 1), (0, 2), (1, 2))
    )
    np.testing.assert_allclose(
        np.concatenate([x for x, _ in shares]), whole[0], rtol=1e-3, atol=1e-9
    )
    np.testing.assert_array_equal(np.concatenate([y["doa"] for _, y in shares]), whole[1]["doa"])


@pytest.mark.slow
def test_two_devices_make_the_steps_of_one(records, alone, tmp_path):
    script = Path(__file__).with_name("replicas.py")
    subprocess.run(
        [sys.executable, script, records, tmp_path, "compact_foa", *TINY, *SMALL], check=True
    )
    assert_same_weights(tmp_path, alone)


@pytest.mark.slow
def test_two_workers_carry_on_after_one_is_killed(records, alone, tmp_path):
    cluster, run = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}, tmp_path / "run"
    arguments = ["train", "--records", records, "--out", run, *(f"--set={s}" for s in TINY + SMALL)]

    def start(index, die_after=None):
        script = Path(__file__).with_name("mortal.py")
        task = {"cluster": cluster, "task": {"type": "worker", "index": index}}
        environment = {**os.environ, "TF_CONFIG": json.dumps(task)}
        line = [sys.executable, script, str(die_after), *arguments]
        return subprocess.Popen(line, env=environment, stderr=subprocess.PIPE, text=True)

    workers = [start(0), start(1, "step 3")]
    try:
        assert workers[1].wait(120) == -9
        workers[1] = start(1)
        logs = [worker.communicate(timeout=180)[1] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0], logs
    assert all("Carrying on" in log for log in logs)
    assert_same_weights(run, alone)


@pytest.mark.slow
def test_a_worker_that_never_comes_is_waited_for_with_a_limit(records, tmp_path):
    cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
    task = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": 0}})
    # Long enough for TensorFlow to be imported, so that the limit falls within its own wait.
    flags = "train", "--records", records, "--out", tmp_path / "run", "--wait_minutes=0.3"
    settings = {"env": {**os.environ, "TF_CONFIG": task}, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-m", "seld_tf", *flags], timeout=90, **settings)
    assert done.returncode == 1 and done.stderr.startswith("Waiting up to 0.3 minutes")


def test_mixed_precision_changes_a_crnn_little():
    config = tiny_config("two_stage", "model.width=0.1")
    x = np.random.default_rng(0).normal(size=(1, 32, 96, 10)).astype(np.float32)
    full, mixed = (build_network(config, 3, flag)(x)["logits"].numpy() for flag in (False, True))
    assert mixed.dtype == np.float32 and 0 < np.abs(full - mixed).max() < 0.05 * np.abs(full).max()


def test_parts_built_on_separate_disks_join_into_one_dataset(data, records, tmp_path, cli, refused):
    for index in range(3):
        part = ["--shard_index", index, "--shard_count", 3]
        assert cli("build", "--data", data, "--out", tmp_path / str(index), *part)[0] == 0
        shutil.copytree(tmp_path / str(index), tmp_path / "all", dirs_exist_ok=True)
    assert [len(list((tmp_path / n).rglob("*.tfrecord"))) for n in "012"] == [3, 3, 2]
    assert "unfinished" in refused(
        "train", "--records", tmp_path / "all", "--out", tmp_path / "run"
    )
    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "all").rglob("*.tfrecord")}
    assert cli("build", "--data", data, "--out", tmp_path / "all")[0] == 0
    assert written == {path: path.stat().st_mtime_ns for path in written}
    joined, whole = (
        Records(f, tiny_config("compact_foa").features) for f in (tmp_path / "all", records)
    )
    assert joined.shards([1, 2, 3, 4]) == whole.shards([1, 2, 3, 4])
    np.testing.assert_equal(joined.moments([2, 3]), whole.moments([2, 3]))
