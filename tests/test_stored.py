"""What every released format version wrote still opens, and gives what it gave then."""

import json
import shutil
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import assert_same_frames
from stored.write import MODELS, probe

import seld_tf
from seld_tf import storage
from seld_tf.config import load_config
from seld_tf.inference import Stream
from seld_tf.pipeline import Pipeline
from seld_tf.records import Records
from seld_tf.training.trainer import train


def unpack(version, folder):
    shutil.unpack_archive(Path(__file__).parent / f"stored/version{version}.tar.xz", folder)
    return folder


@pytest.fixture(scope="module", params=range(1, storage.FORMAT_VERSION + 1))
def stored(request, tmp_path_factory):
    return unpack(request.param, tmp_path_factory.mktemp("stored"))


@pytest.mark.parametrize("model", [*MODELS, "export", "export/model.tflite"])
def test_runs_and_exports_give_the_same_frames(model, stored):
    loaded = seld_tf.load(stored / model)
    rate = loaded.card.sample_rate
    with np.load(stored / f"{loaded.card.name}.npz") as expected:
        assert_same_frames(loaded.frames(probe(rate), rate, False), expected, 1e-3)


def test_an_export_streams(stored):
    stream = Stream(stored / "export/model.tflite", 24000, check_format=False)
    stream.push(probe(24000))
    with np.load(stored / "compact_stream.npz") as expected:
        found = stream.frames["activity"]
        np.testing.assert_allclose(found, expected["activity"][: len(found)], atol=1e-4)


def test_records_are_read_whole_and_their_run_is_known_as_finished(stored, capfd):
    config = load_config(stored / "compact_stream/config.yaml")
    records = Records(stored / "compact_stream_records", config.features)
    for shard in records.shards([1, 2, 3, 4]):
        chunks = list(records.chunks(shard))
        field = np.concatenate([chunk["soundfield"] for chunk in chunks])
        mean = records.moments([shard.split])["soundfield"][0]
        np.testing.assert_allclose(field.mean(axis=0), mean, atol=1e-5 * mean.max())
        assert len(field) == 150 and records.events(chunks)
    inputs, _ = next(iter(Pipeline(records, config, [2]).batches()))
    assert keras.tree.flatten(inputs)[0].shape == (2, 32, 16, 5)
    train(config, records.folder, stored / "compact_stream")
    assert "already trained" in capfd.readouterr().err


@pytest.mark.parametrize("version", range(5, storage.FORMAT_VERSION + 1))
def test_a_taught_file_gives_the_same_frames(version, reference, tmp_path):
    parts, file = unpack(version, tmp_path) / "taught", tmp_path / "model.tflite"
    shutil.copyfile(reference / "yamnet/yamnet.tflite", file)
    with zipfile.ZipFile(file, "a") as archive:
        for path in parts.rglob("*.*"):
            archive.write(path, path.relative_to(parts))
    with np.load(tmp_path / "taught.npz") as expected:
        found = seld_tf.load(file).frames(probe(16000), 16000, False)
        assert expected["activity"].max() > 0.1
        np.testing.assert_allclose(found["activity"], expected["activity"], atol=0.03)


def shape(tree):
    """The keys of a manifest, less those that are data."""
    if isinstance(tree, list):
        return shape(tree[0]) if tree else None
    if not isinstance(tree, dict):
        return None
    data = ("fingerprints", "labels", "recordings", "records")
    return {key: key not in data and shape(value) for key, value in tree.items()}


def test_what_is_written_today_is_the_newest_stored_version(
    trained, exported, records_for, tmp_path
):
    """If this fails, the format has changed: raise its version, and store a sample of it."""
    stored = unpack(storage.FORMAT_VERSION, tmp_path)
    records = records_for(load_config("compact_stream"))
    pairs = {"compact_stream": trained, "export": exported, "compact_stream_records": records}
    for name, folder in pairs.items():
        old, new = (json.loads((f / "manifest.json").read_text()) for f in (stored / name, folder))
        assert shape(new) == shape(old)


def test_an_export_without_a_checksum_is_verified_as_far_as_can_be(tmp_path):
    whole = (unpack(2, tmp_path) / "export/model.tflite").read_bytes()
    expected = seld_tf.load(tmp_path / "export/model.tflite").frames(probe(24000), 24000, False)
    outcomes = []
    for start in range(0, len(whole) - 4096, len(whole) // 40):
        (tmp_path / "a.tflite").write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        try:
            found = seld_tf.load(tmp_path / "a.tflite").frames(probe(24000), 24000, False)
        except seld_tf.SeldError:
            outcomes.append("refused")
        else:
            same = np.allclose(found["activity"], expected["activity"], atol=1e-3)
            outcomes.append("harmless" if same else "missed")
    assert outcomes.count("refused") > 20 and outcomes.count("missed") <= 6, outcomes
