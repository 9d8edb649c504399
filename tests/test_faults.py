"""Sudden ends, full disks and other people's files."""

import errno
import pickle
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from helpers import QUICK_MODEL, TINY, tiny_config, weights

import seld_tf
from seld_tf import stages, storage
from seld_tf.pipeline import Pipeline
from seld_tf.records import Records
from seld_tf.training import monitor
from seld_tf.training.finetune import Origin

SMALL = [*TINY, *QUICK_MODEL, "stages.joint.steps=3"]
SETS = [f"--set={item}" for item in SMALL]


@pytest.fixture(scope="module")
def records(records_for):
    return records_for(tiny_config("compact_foa"))


def killed(moment, *arguments):
    line = [sys.executable, Path(__file__).with_name("mortal.py"), moment, *arguments]
    assert subprocess.run(line, capture_output=True, check=False).returncode == -9


def assert_same_records(folder, expected):
    found, whole = (Records(f, tiny_config("compact_foa").features) for f in (folder, expected))
    assert found.shards([1, 2, 3, 4]) == whole.shards([1, 2, 3, 4])
    assert sorted(p.name for p in folder.rglob("*")) == sorted(p.name for p in expected.rglob("*"))
    np.testing.assert_equal(found.moments([1, 2, 3, 4]), whole.moments([1, 2, 3, 4]))


def test_a_killed_build_carries_on(data, records, tmp_path, cli):
    command = ["build", "--data", data, "--out", tmp_path]
    killed("write 8", *command)
    assert list(tmp_path.rglob(".partial*")) and cli(*command)[0] == 0
    assert_same_records(tmp_path, records)


@pytest.mark.slow
def test_a_run_killed_between_stages_ends_with_the_same_weights(records, tmp_path, cli):
    command = ["train", "--records", records, *SETS, "--set=stages.more={sed_weight: 1, steps: 2}"]
    assert cli(*command, "--out", tmp_path / "whole")[0] == 0
    killed("write 4", *command, "--out", tmp_path / "run")  # the job, two steps, then the stage
    assert "Carrying on" in cli(*command, "--out", tmp_path / "run")[2]
    np.testing.assert_equal(weights(tmp_path / "run"), weights(tmp_path / "whole"))

    export = ["export", "--model", tmp_path / "run", "--out", tmp_path / "export"]
    killed("write 2", *export)
    assert cli(*export)[0] == 0 and seld_tf.load(tmp_path / "export").card.name == "compact_foa"
    assert not (tmp_path / "export/unfinished").exists()


def test_a_full_disk_is_one_line_and_the_build_carries_on(data, records, tmp_path, cli, refused):
    """A limit on file size fails writes as a full disk does."""
    command, limits = (
        ["build", "--data", data, "--out", tmp_path],
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        line = refused(*command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in line and cli(*command)[0] == 0
    assert_same_records(tmp_path, records)


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_checkpoint(records, tmp_path, cli, monkeypatch):
    write, sizes = Path.write_bytes, []

    def filling(path, content):
        sizes.append(len(content))
        if len(sizes) == 3:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(monitor, "_CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(Path, "write_bytes", filling)
    command = ["train", "--records", records, "--out", tmp_path, *SETS]
    status, _, log = cli(*command)
    assert status == 1 and log.endswith(
        "checkpoint.npz: could not be written (No space left on device)\n"
    )
    status, _, log = cli(*command)
    assert status == 0 and "Carrying on" in log


@pytest.mark.slow
def test_after_a_nan_the_last_good_weights_start_a_new_run(records, tmp_path, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(monitor, "_CHECKPOINT_SECONDS", -1)
        patch.setattr(stages.Progress, "rate", property(lambda p: np.nan if p.step else 0.01))
        status, _, log = cli("train", "--records", records, "--out", tmp_path / "a", *SETS)
    assert status == 1 and f"--init {tmp_path / 'a'}" in log
    assert all(np.isfinite(values).all() for values in Origin.open(tmp_path / "a").weights.values())
    assert (
        cli("train", "--records", records, "--out", tmp_path / "b", "--init", tmp_path / "a")[0]
        == 0
    )


@pytest.mark.parametrize("key", ["terms", "shards", "members", "card", "card.classes"])
def test_a_manifest_that_lacks_a_field_is_one_line(key, trained, records, tmp_path, scene, refused):
    of_records = key in ("terms", "shards")
    folder = shutil.copytree(records if of_records else trained, tmp_path / "copy")
    manifest, (*parent, name) = storage.read_json(folder / "manifest.json"), key.split(".")
    del (manifest[parent[0]] if parent else manifest)[name]
    storage.write_json(folder / "manifest.json", manifest)
    train = ["train", "--records", folder, "--out", tmp_path / "run"]
    assert name in refused(*(train if of_records else ["predict", "--model", folder, scene]))


def test_a_configs_name_cannot_lead_out_of_the_folder(data, tmp_path, refused):
    (tmp_path / "a.yaml").write_text("base: compact_foa\nname: ../elsewhere\n")
    line = refused("crossval", "--data", data, "--out", tmp_path / "out", tmp_path / "a.yaml")
    assert "../elsewhere" in line and [path.name for path in tmp_path.iterdir()] == ["a.yaml"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_other_peoples_files_run_no_code(trained, records, tmp_path, scene, refused):
    sign, run = tmp_path / "sign", shutil.copytree(trained, tmp_path / "run")
    np.savez(run / "weights.npz", **dict.fromkeys(weights(run), np.array([Trap(sign)])))
    tf.saved_model.save(tf.Module(), run / "saved_model/1")
    assert "weights.npz: expected whole arrays" in refused("predict", "--model", run, scene)
    copy = shutil.copytree(records, tmp_path / "records")
    (copy / "statistics.npz").write_bytes(pickle.dumps(Trap(sign)))
    command = ["train", "--records", copy, "--out", tmp_path / "out"]
    assert "statistics.npz: expected whole arrays" in refused(*command)
    (tmp_path / "a.yaml").write_text(f"name: !!python/object/apply:os.mkdir [{sign}]")
    assert "expected YAML" in refused(*command, "--config", tmp_path / "a.yaml")
    assert not sign.exists()


def test_records_and_runs_can_be_in_an_object_store(data, records, scene, cli, refused):
    """On fsspec's file system in memory."""
    assert cli("build", "--data", data, "--out", "memory://bucket/records")[0] == 0
    config = tiny_config("compact_foa")
    remote, local = (Records(at, config.features) for at in ("memory://bucket/records", records))
    assert remote.shards([2]) == local.shards([2])
    first, second = (next(iter(Pipeline(r, config, [2]).batches())) for r in (remote, local))
    np.testing.assert_array_equal(first[0][0], second[0][0])
    with mock.patch("fsspec.filesystem", side_effect=ImportError):
        assert "pip install '.[io]'" in refused("train", "--records", "s3://b/r", "--out", "run")
    assert "found ftp://" in refused("train", "--records", "ftp://b/r", "--out", "run")
    assert "on this machine" in refused("simulate", "--out", "gs://b/data")
