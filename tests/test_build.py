import shutil
from dataclasses import astuple, replace

import numpy as np
import pytest
import soundfile
import soxr
from helpers import angle, snapshot, tiny_config

from seld_tf import storage
from seld_tf.datasets import open_dataset
from seld_tf.events import format_events, read_events
from seld_tf.features import FrontEnd
from seld_tf.records import Records
from seld_tf.storage.outputs import claim
from tfrecords_builder.shards import ShardWriter

NAME = "split3_ov2_1"


@pytest.fixture
def copy(data, tmp_path):
    return shutil.copytree(data, tmp_path / "data", copy_function=shutil.copyfile)


@pytest.mark.parametrize(("name", "precision"), [("compact_foa", 1e-4), ("two_stage", 2e-3)])
def test_records_hold_the_front_end_of_the_whole_recording(name, precision, data, records_for):
    features = tiny_config(name).features
    records = Records(records_for(tiny_config(name)), features)
    dataset = open_dataset(data, features.formats).only([3])
    stored = {part: [] for part in features.shapes}
    for shard, recording in zip(records.shards([3]), dataset.recordings, strict=True):
        samples, rate = soundfile.read(*recording.audio.values(), dtype="float32")
        expected = FrontEnd(features)(soxr.resample(samples, rate, features.sample_rate)[None])
        chunks = list(records.chunks(shard))
        for part in features.shapes:
            stored[part].append(np.concatenate([chunk[part] for chunk in chunks]).astype(float))
            whole = expected[part].numpy()[0, :-1]
            np.testing.assert_allclose(
                stored[part][-1], whole, atol=precision * np.abs(whole).max()
            )
        for found, label in zip(records.events(chunks), dataset.events(recording), strict=True):
            times = np.linspace(label.onset + 0.02, label.offset - 0.02, 5)
            assert astuple(found)[:3] == astuple(label)[:3]
            assert angle(found.directions(times).T, label.directions(times).T).max() < 0.01
    for part, (mean, square) in records.moments([3]).items():
        frames = np.concatenate(stored[part])
        np.testing.assert_allclose(mean, frames.mean(axis=0), rtol=1e-3, atol=1e-4)
        np.testing.assert_allclose(square, np.mean(frames**2, axis=0), rtol=2e-3)


def test_odd_recordings_and_an_unlabelled_evaluation_set(copy, tmp_path, cli):
    samples, rate = soundfile.read(copy / f"foa_dev/{NAME}.wav")
    soundfile.write(copy / f"foa_dev/{NAME}.wav", samples[:480] * 1e-5, rate, "FLOAT")
    (copy / "foa_eval").mkdir()
    soundfile.write(copy / "foa_eval/split0_1.FLAC", soxr.resample(samples, rate, 44100), 44100)
    (copy / "foa_eval/._split0_1.wav").write_bytes(b"left by a file manager")
    assert cli("build", "--data", copy, "--out", tmp_path / "records")[0] == 0
    records = Records(tmp_path / "records", tiny_config("compact_foa").features)
    (unlabelled,) = records.shards([0], labelled=False)
    assert (unlabelled.frames, unlabelled.labelled) == (300, False)
    (short,) = (shard for shard in records.shards([3]) if shard.name == NAME)
    (chunk,) = records.chunks(short)
    assert short.frames == 1 and (chunk["soundfield"][..., 0] > 0).all()
    assert (
        len(records.events([chunk]))
        == len((copy / f"metadata_dev/{NAME}.csv").read_text().split()) - 1
    )


def two_channels(sound, labels):
    soundfile.write(sound, soundfile.read(sound)[0][:, :2], 48000)


def truncate(sound, labels):
    sound.write_bytes(sound.read_bytes()[:100_000])


def unknown_class(sound, labels):
    labels.write_text(labels.read_text() + "dog,1,2,0,0,1\n")


def no_labels(sound, labels):
    labels.unlink()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (two_channels, "expected 4 channels, found 2"),
        (truncate, "truncated"),
        (unknown_class, "unknown class 'dog'"),
        (no_labels, "expected its labels"),
    ],
)
def test_a_fault_is_named_before_anything_is_written(fault, message, copy, tmp_path, refused):
    fault(copy / f"foa_dev/{NAME}.wav", copy / f"metadata_dev/{NAME}.csv")
    line = refused("build", "--data", copy, "--out", tmp_path / "records")
    assert message in line and NAME in line
    assert not (tmp_path / "records").exists()


def test_a_build_that_meets_nan_keeps_its_work_and_carries_on(
    copy, tmp_path, cli, refused, records_for, monkeypatch
):
    sound, out = copy / f"foa_dev/{NAME}.wav", tmp_path / "records"
    whole, (samples, rate) = sound.read_bytes(), soundfile.read(sound)
    samples[rate * 5, 1] = np.nan
    soundfile.write(sound, samples, rate, "FLOAT")
    assert f"{NAME}.wav: expected finite samples" in refused("build", "--data", copy, "--out", out)
    assert not list(out.rglob(f"*{NAME}*"))
    assert "unfinished" in refused("train", "--records", out, "--out", tmp_path / "run")

    sound.write_bytes(whole)
    finished, written, write = (
        {path.stem for path in out.rglob("*.tfrecord")},
        [],
        ShardWriter.write,
    )
    monkeypatch.setattr(
        ShardWriter, "write", lambda self, r, *a: written.append(r.name) or write(self, r, *a)
    )
    assert cli("build", "--data", copy, "--out", out)[0] == 0
    assert len(finished) >= 4 and NAME in written and not finished & set(written)
    features = tiny_config("compact_foa").features
    resumed, clean = (
        Records(out, features),
        Records(records_for(tiny_config("compact_foa")), features),
    )
    assert resumed.shards([1, 2, 3, 4]) == clean.shards([1, 2, 3, 4])
    np.testing.assert_array_equal(
        resumed.moments([3])["soundfield"], clean.moments([3])["soundfield"]
    )


def test_labels_that_change_during_a_build_are_read_again(copy, tmp_path, cli, monkeypatch):
    command, write = ["build", "--data", copy, "--out", tmp_path / "out"], ShardWriter.write

    def edit_and_write(*arguments):
        (copy / f"metadata_dev/{NAME}.csv").write_text("class,onset,offset,azimuth,elevation\n")
        return write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ShardWriter, "write", edit_and_write)
        assert cli(*command, "--shard_index=0", "--shard_count=1")[0] == 0
    assert cli(*command)[0] == 0
    records = Records(tmp_path / "out", tiny_config("compact_foa").features)
    (shard,) = (shard for shard in records.shards([3]) if shard.name == NAME)
    assert not records.events(list(records.chunks(shard)))


def test_a_join_checks_the_directions_that_its_parts_could_not(copy, tmp_path, cli, refused):
    for path in (copy / "metadata_dev").iterdir():
        path.write_text(format_events([replace(e, azimuth=-e.azimuth) for e in read_events(path)]))
    command = ["build", "--data", copy, "--out", tmp_path / "out"]
    assert cli(*command, "--shard_index=0", "--shard_count=1", "--nocheck_directions")[0] == 0
    assert "mirrored" in refused(*command)


def test_a_part_without_recordings_is_no_finished_build(data, tmp_path, cli):
    log = cli("build", "--data", data, "--out", tmp_path, "--shard_index=9", "--shard_count=10")[2]
    assert "join them" in log and "already built" not in log


def test_a_part_that_failed_early_leaves_room_for_a_mended_job(tmp_path):
    with pytest.raises(ZeroDivisionError), claim(tmp_path, "records", {"a": 1}, part="0of2."):
        raise ZeroDivisionError
    with claim(tmp_path, "records", {"a": 2}) as output:
        output.finish({})
    assert storage.read_manifest(tmp_path, "records")["job"] == {"a": 2}


def test_the_same_build_mends_a_cut_shard(data, records_for, tmp_path, cli, refused):
    out = shutil.copytree(records_for(tiny_config("compact_foa")), tmp_path / "records")
    shard, kept = out / f"split3/{NAME}.tfrecord", next((out / "split2").iterdir())
    whole, moment = shard.read_bytes(), kept.stat().st_mtime_ns
    shard.write_bytes(whole[:1000])
    assert "mends it" in refused("train", "--records", out, "--out", tmp_path / "run")
    assert cli("build", "--data", data, "--out", out)[0] == 0
    features = tiny_config("compact_foa").features
    mended, clean = (Records(f, features) for f in (out, records_for(tiny_config("compact_foa"))))
    assert kept.stat().st_mtime_ns == moment and mended.shards([3]) == clean.shards([3])
    assert shard.read_bytes() == whole
    np.testing.assert_equal(mended.moments([2, 3]), clean.moments([2, 3]))


def test_two_formats_of_different_lengths_are_named_at_once(copy, tmp_path, cli, refused):
    sound = copy / f"mic_dev/{NAME}.wav"
    soundfile.write(sound, soundfile.read(sound)[0][:-48000], 48000)
    command = ["build", "--config=reassembly", "--data", copy, "--out", tmp_path / "out"]
    assert "1.00 s between them" in refused(*command) and not (tmp_path / "out").exists()
    assert "1.00 s between them" in cli("check", "--data", copy)[1]


def test_nothing_is_overwritten(data, copy, records_for, tmp_path, cli, refused):
    records = records_for(tiny_config("compact_foa"))
    before = snapshot(records), snapshot(copy)
    assert "already built" in cli("build", "--data", copy, "--out", records)[2]
    assert "another folder" in refused(
        "build", "--config", "two_stage", "--data", data, "--out", records
    )
    assert "new or empty folder" in refused("build", "--data", data, "--out", copy / "foa_dev")
    assert (snapshot(records), snapshot(copy)) == before
    (copy / f"metadata_dev/{NAME}.csv").write_text("class,onset,offset,azimuth,elevation\n")
    assert "since changed" in refused("build", "--data", copy, "--out", records)


def test_a_folder_has_one_writer(data, records_for, tmp_path, refused):
    job = storage.read_manifest(records_for(tiny_config("compact_foa")), "records")["job"]
    command = ["build", "--data", data, "--out", tmp_path / "out"]
    with claim(tmp_path / "out", "records", job):
        assert "another seld-tf process" in refused(*command)
        assert "another seld-tf process" in refused(*command, "--shard_index=0", "--shard_count=2")
    with claim(tmp_path / "out", "records", job, part="1of2."):
        assert "another seld-tf process" in refused(*command)


def test_a_failure_leaves_a_folder_that_was_there_as_it_was(tmp_path):
    (tmp_path / "real").mkdir(mode=0o700)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with pytest.raises(ZeroDivisionError), claim(tmp_path / "link", "run", {}):
        raise ZeroDivisionError
    assert not list((tmp_path / "link").iterdir())
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o700


def test_a_failure_while_adding_to_a_finished_folder_keeps_the_work(tmp_path):
    with claim(tmp_path, "records", {}) as output:
        output.finish({})
    with pytest.raises(KeyboardInterrupt), claim(tmp_path, "records", {}) as output:
        (output.scratch / "receipt").touch()
        raise KeyboardInterrupt
    assert (output.scratch / "receipt").exists()
