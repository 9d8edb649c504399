"""Users' own folders and the challenge's later datasets, from files to scores."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import TINY, plane_wave, tiny_config

import seld_tf
from seld_tf.config import load_array
from seld_tf.datasets import challenge, editions, open_dataset
from seld_tf.evaluation.selection import select
from seld_tf.events import read_events
from seld_tf.records import Records
from seld_tf.training import runs
from tfrecords_builder.simulation import simulate

SETS = [f"--set={s}" for s in (*TINY, "model={filters: [32, 48], dilations: [1]}")]
ODD = {"alarm": "<b>x</b>", "bird": "=1+1", "hiss": "犬"}


def lay_out(data, root, names):
    """The simulated scenes under other names, with their labels beside them."""
    for sound, name in zip(sorted((data / "foa_dev").iterdir()), names, strict=False):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sound, root / f"{name}.wav")
        text = (data / "metadata_dev" / f"{sound.stem}.csv").read_text()
        for old, new in ODD.items():
            text = text.replace(old, new)
        (root / f"{name}.csv").write_text(text)
    return root


@pytest.mark.slow
def test_own_recordings_are_split_trained_on_and_scored(data, trained, tmp_path, cli, refused):
    names = ["day 1/take", "day 2/take", "a.b", "Ünï", "=cmd", "x", "y"]
    own, records, run = lay_out(data, tmp_path / "own", names), tmp_path / "rec", tmp_path / "run"
    assert cli("build", "--data", own, "--out", records, "--seed", 5)[0] == 0
    shards = json.loads((records / "manifest.json").read_text())["shards"]
    assert sorted(shard["split"] for shard in shards) == [1, 1, 2, 2, 3, 3, 4]
    assert {"day 1_take", "day 2_take", "a.b"} < {shard["name"] for shard in shards}

    steps = [
        "--set=stages.joint={steps: 20, rate: 0.002}",
        "--set=decode={threshold: 0.1, release: 0.1}",
    ]
    assert cli("train", "--records", records, "--out", run, "--init", trained, *steps)[0] == 0
    tuned, parent = runs.load(run), runs.load(trained)
    assert (
        set(ODD.values()) < set(tuned.card.classes)
        and tuned.card.trained_on["dataset"] == "own; data"
    )
    kernels = [r.members[0].network.get_layer("conv_2").get_weights()[0] for r in (tuned, parent)]
    np.testing.assert_array_equal(*kernels)  # the old classes depend on them

    # The test recordings stay the unseen ones, under any name and beside any new ones.
    assert cli("train", "--records", records, "--out", tmp_path / "alone", *SETS)[0] == 0
    alone = runs.load(tmp_path / "alone")
    unseen = {shard["name"] for shard in shards if shard["split"] == 1}
    assert {r.name for r in select(alone.card, own, None).recordings} == unseen
    for path in own.rglob("*.wav"):
        soundfile.write(path, soundfile.read(path)[0] / 2, 48000)
    assert {r.name for r in select(alone.card, own, None).recordings} == unseen
    renamed = lay_out(data, tmp_path / "renamed", "abcdefgh")
    assert len(select(alone.card, renamed, None).recordings) == 3
    flat = shutil.copytree(data / "foa_dev", tmp_path / "flat")
    for number, path in enumerate(sorted(flat.iterdir())):
        path.rename(flat / f"{number}.wav")
    assert {r.name for r in select(parent.card, flat, None).recordings} == {"0", "1"}
    assert parent.card.trained_on["recordings"].keys() < tuned.card.trained_on["recordings"].keys()

    fresh = lay_out(simulate(tmp_path / "new", 1, 20, seed=1), tmp_path / "fresh", "ijkl")
    status, table, _ = cli(
        "evaluate", "--model", run, "--data", fresh, "--out", tmp_path / "scores"
    )
    page = (tmp_path / "scores/report.html").read_text()
    assert status == 0 and "2022 metric, macro" in table and r"\<b\>x\</b\>" in table
    assert "<b>" not in page and all(t in page for t in ("&lt;b&gt;x&lt;/b&gt;", "=1+1", "犬"))
    assert page.count("<h2>") == 8 and "<script" not in page and 'src="http' not in page
    (fresh / "i.csv").write_text("class,onset,offset,azimuth,elevation,confidence\n犬,1,2,0,0,0.9")
    assert "predictions" in refused(
        "evaluate", "--model", run, "--data", fresh, "--out", own / "no"
    )
    assert "another conv_0" in refused(
        "train",
        "--records",
        records,
        "--out",
        tmp_path / "no",
        "--init",
        trained,
        "--set=model.width=1",
    )


def test_names_and_folders_can_give_the_splits(data, tmp_path):
    given = lay_out(data, tmp_path / "a", ["Train/a", "val/b", "test/c", "x_fold4_d"])
    assert {r.name: r.split for r in open_dataset(given, ["foa"]).recordings} == {
        "a": 3,
        "b": 2,
        "c": 1,
        "x_fold4_d": 4,
    }
    faults = {"b": "expected a split", "test/fold3_b": "found two", "fold5/b": "1 to 4, found 5"}
    for index, (name, cause) in enumerate(faults.items()):
        with pytest.raises(seld_tf.SeldError, match=cause):
            open_dataset(lay_out(data, tmp_path / str(index), ["train/a", name]), ["foa"])


def test_drawn_splits_depend_on_neither_the_format_nor_the_other_files(tmp_path):
    def splits(*formats):
        return {r.name: r.split for r in open_dataset(tmp_path, formats).recordings}

    for format_ in ("foa", "mic"):
        (tmp_path / format_).mkdir()
        for number in range(120):
            (tmp_path / format_ / f"{number}.wav").write_text(f"{format_}{number}")
    before = splits("foa", "mic")
    (tmp_path / "mic/0.wav").unlink()
    (tmp_path / "mic/1.wav").write_text("mended")
    assert splits("mic").items() < before.items() and set(before.values()) == {1, 2, 3, 4}


def test_labels_in_a_folder_of_their_own_and_copies_in_one_split(data, tmp_path):
    root = lay_out(data, tmp_path, ["audio/a", "audio/b"])
    (root / "labels").mkdir()
    for name in "ab":
        (root / f"audio/{name}.csv").rename(root / f"labels/{name.upper()}.CSV")
    for folder, old, new in (("audio", "a.wav", "c.wav"), ("labels", "A.CSV", "c.csv")):
        shutil.copyfile(root / folder / old, root / folder / new)
    a, b, c = open_dataset(root, ["foa"]).recordings
    assert a.labels.name == "A.CSV" and a.split == c.split != b.split


LAYOUTS = {
    2020: ("fold{}_room1_mix001_ov1", (1, 2, 3, 4, 5, 6), 14, 1),
    2021: ("dev-train/fold{}_room2_mix001", (1, 2, 3, 4, 5, 6), 12, 6),
    2022: ("dev-train-sony/fold{}_room21_mix001", (3, 4), 13, 4),
}


def later_dataset(data, root, year):
    pattern, splits, _, _ = LAYOUTS[year]
    classes = open_dataset(data, ["foa"]).classes
    for split, sound in zip(splits, sorted((data / "foa_dev").iterdir()), strict=False):
        name = pattern.format(split)
        events = read_events(data / "metadata_dev" / f"{sound.stem}.csv")
        text = challenge.format_rows(challenge.to_rows(events, classes, year), year)
        for path in (root / f"foa_dev/{name}.wav", root / f"metadata_dev/{name}.csv"):
            path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sound, root / f"foa_dev/{name}.wav")
        path.write_text(text.replace("\n", ",150\n") if year == 2022 else text)
    return root


@pytest.mark.parametrize("year", LAYOUTS)
def test_a_later_dataset_has_its_classes_splits_and_metric(year, data, tmp_path):
    dataset = open_dataset(later_dataset(data, tmp_path, year), ["foa"])
    assert (dataset.year, len(dataset.classes), dataset.folds[1].test) == (year, *LAYOUTS[year][2:])
    assert dataset.edition == editions.BY_YEAR[year] and dataset.events(dataset.recordings[0])


@pytest.mark.slow
def test_starss_builds_trains_and_scores_in_its_own_format(data, tmp_path, cli, refused):
    root, run = later_dataset(data, tmp_path / "data", 2022), tmp_path / "run"
    assert cli("build", "--data", root, "--out", tmp_path / "rec")[0] == 0
    train = ["train", "--records", tmp_path / "rec", "--out", run, *SETS]
    assert "no validation split" in refused(*train, "--set=train.validation=held_out")
    assert "expected fold 1," in refused(*train, "--fold=2")
    assert cli(*train, "--set=decode={threshold: 0.01, release: 0.01}")[0] == 0
    out = tmp_path / "scores"
    scores = json.loads(cli("evaluate", "--model", run, "--data", root, "--out", out, "--json")[1])
    folders = ["--labels", root / "metadata_dev", "--outputs", out / "outputs"]
    assert scores == json.loads(cli("score", *folders, "--json")[1])
    assert scores["by"]["split"].keys() == {"4"} and len(scores["classes"]) == 13
    (sound,) = root.rglob("fold4*.wav")
    rows = cli("predict", "--model", run, "--format", "dcase", sound)[1]
    assert (
        rows == (out / f"outputs/{sound.stem}.csv").read_text() and rows.split()[0].count(",") == 4
    )


def test_real_moving_sources_come_back_frame_for_frame(reference, tmp_path):
    (tmp_path / "metadata_dev").symlink_to(reference / "starss22/metadata_dev")
    (tmp_path / "foa_dev").mkdir()
    for path in (reference / "starss22/metadata_dev").rglob("*.csv"):
        (tmp_path / f"foa_dev/{path.stem}.wav").touch()
    dataset = open_dataset(tmp_path, tiny_config("compact_foa").features.formats)
    for recording in dataset.recordings[:4]:
        back = challenge.to_rows(dataset.events(recording), dataset.classes, 2022)
        rows = (
            challenge.to_grid(r[:, :4], 2022).tolist() for r in (back, dataset.frames(recording))
        )
        assert sorted(next(rows)) == sorted(next(rows))


def test_only_the_order_of_tau_makes_its_classes_that_dataset(data, tmp_path):
    (tmp_path / "foa_dev").symlink_to(data / "foa_dev")
    for classes, year in ((editions.TAU_CLASSES, 2019), (sorted(editions.TAU_CLASSES), 2022)):
        (tmp_path / "classes.txt").write_text("\n".join(classes))
        assert open_dataset(tmp_path, ["foa"]).year == year


@pytest.mark.slow
def test_frame_labels_with_classes_of_your_own(data, trained, tmp_path, cli, refused):
    classes = open_dataset(data, ["foa"]).classes
    (tmp_path / "data/metadata_dev").mkdir(parents=True)
    (tmp_path / "data/foa_dev").symlink_to(data / "foa_dev")
    for path in (data / "metadata_dev").iterdir():
        text = challenge.format_rows(challenge.to_rows(read_events(path), classes, 2022), 2022)
        (tmp_path / "data/metadata_dev" / path.name).write_text(text)
    evaluate = ["evaluate", "--model", trained, "--json", "--data"]
    assert "classes.txt" in refused(*evaluate, tmp_path / "data", "--out", tmp_path / "no")
    shutil.copyfile(data / "classes.txt", tmp_path / "data/classes.txt")
    as_frames = json.loads(cli(*evaluate, tmp_path / "data", "--out", tmp_path / "a")[1])
    as_events = json.loads(cli(*evaluate, data, "--out", tmp_path / "b")[1])
    assert as_frames["f"] == pytest.approx(as_events["f"], abs=0.03) and as_frames["f"] > 0.3
    assert cli("build", "--data", tmp_path / "data", "--out", tmp_path / "records")[0] == 0


def test_spatialscapers_scenes_train_beside_starss(data, tmp_path):
    root = later_dataset(data, tmp_path, 2022)
    for path in list(root.rglob("fold3*")):
        shutil.copyfile(path, path.parents[1] / f"fold5_room1_mix001{path.suffix}")
    dataset = open_dataset(root, ["foa"])
    assert dataset.edition == editions.STARSS and dataset.folds[1].train == (3, 5)


@pytest.mark.parametrize(
    "header", ["class,onset,offset", "sound_event_recording,start_time,end_time"]
)
def test_classes_that_tau_also_has_are_not_scored_in_its_order(header, tmp_path, cli, refused):
    for folder in ("labels", "outputs"):
        (tmp_path / folder).mkdir()
    (tmp_path / "labels/a.csv").write_text(f"{header},azi,ele\ncough,0,0.1,0,0\nphone,1,1.1,90,0")
    (tmp_path / "outputs/a.csv").write_text("0,0,0,0,0\n10,1,0,90,0\n")
    command = [
        "score",
        "--labels",
        tmp_path / "labels",
        "--outputs",
        tmp_path / "outputs",
        "--json",
    ]
    for flags in ([], ["--metric=2022"]):
        assert "classes.txt" in refused(*command, *flags)
    (tmp_path / "outputs/classes.txt").write_text("cough\nphone\n")
    assert json.loads(cli(*command)[1])["f"] == pytest.approx(1)


@pytest.mark.parametrize("flags", [[], ["--metric=2019"], ["--metric=2020", "--average=macro"]])
@pytest.mark.slow
def test_score_repeats_evaluate_on_a_plain_folder_without_being_told(flags, trained, tmp_path, cli):
    own = simulate(tmp_path / "new", 1, 8, seed=1)
    for path in [*own.glob("*_dev/*")]:
        path.rename(tmp_path / path.name.replace("split", "take"))
    shutil.rmtree(own)
    out = tmp_path / ".scores"
    evaluated = cli(
        "evaluate", "--model", trained, "--data", tmp_path, "--out", out, "--json", *flags
    )
    scored = cli("score", "--labels", tmp_path, "--outputs", out / "outputs", "--json")
    assert json.loads(scored[1])["seld"] == json.loads(evaluated[1])["seld"]
    cli(
        "predict",
        "--model",
        trained,
        "--format=dcase",
        "--out",
        tmp_path / ".predicted",
        *flags[:1],
        tmp_path,
    )
    scored = cli(
        "score", "--labels", tmp_path, "--outputs", tmp_path / ".predicted", "--json", *flags
    )
    assert json.loads(scored[1])["seld"] == json.loads(evaluated[1])["seld"]


@pytest.mark.slow
def test_a_flat_arrays_own_files_need_neither_an_elevation_nor_a_rate(tmp_path, cli, refused):
    device = load_array("respeaker_usb")
    made, own = simulate(tmp_path / "made", 1, 6, ["mic"], array=device), tmp_path / "own"
    own.mkdir()
    for sound in (made / "mic_dev").iterdir():
        samples, rate = soundfile.read(sound)
        soundfile.write(own / sound.name, np.pad(samples, [(0, 0), (1, 1)]), rate)
        rows = (made / f"metadata_dev/{sound.stem}.csv").read_text().splitlines()
        (own / f"{sound.stem}.csv").write_text("\n".join(row.rsplit(",", 4)[0] for row in rows))
    (tmp_path / "a.yaml").write_text(json.dumps(replace(device, rate=None).to_json()))
    config, array = "--config=compact_mic", f"--array={tmp_path / 'a.yaml'}"
    assert cli("check", "--data", own, array)[0] == 0
    assert cli("build", config, array, "--data", own, "--out", tmp_path / "rec")[0] == 0
    assert (
        cli("train", config, "--records", tmp_path / "rec", "--out", tmp_path / "run", *SETS)[0]
        == 0
    )
    card = seld_tf.load(tmp_path / "run").card
    assert (card.sample_rate, card.ambiguous, card.array.channels) == (
        16000,
        "elevation",
        (2, 3, 4, 5),
    )
    assert np.abs(seld_tf.load(tmp_path / "run").frames(own / sound.name)["elevation"]).max() < 1e-3
    assert (
        cli("evaluate", "--model", tmp_path / "run", "--data", own, "--out", tmp_path / "s")[0] == 0
    )
    assert "flat array" in refused("build", config, "--data", own, "--out", tmp_path / "no")


def test_one_bad_cell_is_one_fault(data, tmp_path, cli):
    root = lay_out(data, tmp_path, "ab")
    (root / "a.csv").write_text("class,onset,offset,azimuth,elevation\nowl,1,2,0,0\nowl,x,2,0,0")
    assert cli("check", "--data", root)[1].count("Fault:") == 1


def test_times_of_day_are_refused(data, tmp_path, refused):
    root = lay_out(data, tmp_path / "own", "ab")
    (root / "a.csv").write_text("class,onset,offset,azimuth,elevation\nowl,14:00:01,14:00:02,0,0")
    assert "from the start" in refused("build", "--data", root, "--out", tmp_path / "records")


def test_the_stereo_dataset_of_2025(tmp_path, cli):
    """Its audio is W + Y and W - Y, and its labels mirror the azimuth to the front."""
    for site, name in (("train", "fold3_room4"), ("test", "fold4_room8")):
        path = f"dev-{site}-tau/{name}_mix001_deg045_start0120"
        for kind in ("stereo", "metadata"):
            (tmp_path / f"data/{kind}_dev/dev-{site}-tau").mkdir(parents=True)
        w, y, _, _ = plane_wave(40, 0, 48000).T
        soundfile.write(tmp_path / f"data/stereo_dev/{path}.wav", np.c_[w + y, w - y], 24000)
        rows = "".join(f"{frame},8,1,40,250,1\n" for frame in range(20))
        header = "frame,class,source,azimuth,distance,onscreen\n"
        (tmp_path / f"data/metadata_dev/{path}.csv").write_text(header + rows)
    dataset = open_dataset(tmp_path / "data", ["mic"])
    assert dataset.year == 2025 and [r.split for r in dataset.recordings] == [4, 3]
    assert (
        cli("build", "--config=compact_mic", "--data", tmp_path / "data", "--out", tmp_path / "r")[
            0
        ]
        == 0
    )
    records = Records(tmp_path / "r", tiny_config("compact_mic").features)
    (shard,) = records.shards([3])
    (event,) = records.events(list(records.chunks(shard)))
    assert (event.label, event.azimuth, event.distance) == ("music", 40, 2.5)
    assert records.metric.year == 2025 and records.features.array.count == 2 and shard.distances
