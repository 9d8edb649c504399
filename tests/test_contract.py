"""Every preset compiles. Those that cover all settings go, tiny, through build, all stages, save,
load, both exports, and agreement with Keras."""

import zipfile
from functools import cache

import numpy as np
import pytest
import soundfile
import tensorflow as tf
from helpers import assert_same_frames, tiny_config
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import seld_tf
from seld_tf import stages, storage
from seld_tf.config import preset_names
from seld_tf.exporters.export import export
from seld_tf.exporters.saved_model import WARMUP
from seld_tf.features import Standardize
from seld_tf.inference.card import CARD_FILE
from seld_tf.models import Member, build_network
from seld_tf.training import runs
from seld_tf.training.cards import describe
from seld_tf.training.trainer import train

# These are trained and exported by test_locator.py, the `exported` fixture and the tutorial's test.
TESTED_ELSEWHERE = ("locator", "compact_stream", "compact_stream_mic")


@pytest.fixture(scope="session")
def train_tiny(records_for, tmp_path_factory):
    home = tmp_path_factory.mktemp("contract")

    def run(name):
        config = tiny_config(name)
        return train(config, records_for(config), home / name, stage_cache=home / "stages")

    return run


def check_exports(folder, data, out):
    run = runs.load(folder)
    rng, rate = np.random.default_rng(0), run.card.sample_rate
    # 48 kHz samples played at the model's rate, over noise: no bin is left to rounding error.
    sounds = [soundfile.read(data / f"{f}_dev/split1_ov2_1.wav")[0] for f in run.card.formats]
    waveform = np.hstack(sounds)[: round(2.9 * rate)]
    waveform = waveform + rng.normal(0, 1e-3, waveform.shape)
    expected = run.model().frames(waveform, rate)
    assert expected["activity"].shape == (
        round(2.9 / run.card.hop_seconds + 0.49),
        len(run.card.classes),
    )
    assert expected["activity"].std(axis=0).max() > 0
    served, lite = export(run, out)
    if not run.card.streams:  # an earlier release would take its chunks to have the windows' delay
        assert b"chunk_samples" not in zipfile.ZipFile(lite.path).read(CARD_FILE)
    # The tiny windows forget much. A namer's TFLite file, like its run, takes chunks instead.
    is_namer = run.card.kind == "namer" and not run.card.streams
    in_windows = run.in_windows().frames(waveform, rate) if is_namer else expected
    for exported, frames in ((served, in_windows), (lite, expected)):
        model = seld_tf.load(exported.path)
        assert model.card == run.card
        # Rounding can move a baseline's phase feature from π to −π.
        tolerance = 1e-3 if "spectrum" in run.members[0].config.features.parts else 1e-4
        assert_same_frames(model.frames(waveform, rate), frames, tolerance)


def settings(tree, path=()):
    if path[:2] == ("features", "parts") and len(path) == 3:  # a kind of feature, of either format
        return {(path, "")}
    if not isinstance(tree, dict):
        return {(path, str(tree))}
    return {found for key, value in tree.items() for found in settings(value, (*path, key))}


@cache
def covering(*sections):
    """Training and exporting take long, so these presets stand for all: every setting of any
    preset in these sections is in one of them."""
    wanted = {
        name: settings(tiny_config(name).model_dump(include=set(sections)))
        for name in preset_names()
        if name not in TESTED_ELSEWHERE
    }
    chosen, covered = [], set()
    while any(own - covered for own in wanted.values()):
        chosen.append(max(wanted, key=lambda name: len(wanted[name] - covered)))
        covered |= wanted[chosen[-1]]
    return chosen


@pytest.mark.parametrize("name", preset_names())
@pytest.mark.slow
def test_preset(name, train_tiny, data, tmp_path):
    config, exported = tiny_config(name), name in covering("features", "model")
    if not (exported or name in covering("features", "model", "stages", "augment")):
        stages.check_blocks(network := build_network(config, 2), config)
        for stage in config.stages.values():
            assert stages.compile_stage(network, stage).trainable_weights
        return
    folder = train_tiny(name)
    done = storage.read_manifest(folder, "run")["stages"]
    assert {key: stage["steps"] for key, stage in done.items()} == dict.fromkeys(config.stages, 2)
    if exported:
        check_exports(folder, data, tmp_path / "export")
    else:
        assert runs.load(folder).card.name == name


@pytest.mark.slow
def test_an_ensemble_of_different_features_and_formats(train_tiny, data, tmp_path, cli, refused):
    both, mic = train_tiny("reassembly_active"), train_tiny("seldnet")
    assert cli("ensemble", "--out", tmp_path / "run", both, mic, "--doa_from", mic)[0] == 0
    pair = {name: data / f"{name}_dev/split1_ov1_2.wav" for name in ("foa", "mic")}
    first, second, joined = (
        seld_tf.load(run).frames(pair) for run in (both, mic, tmp_path / "run")
    )
    # The first window only: the ensemble's longer steps place the last one differently.
    mean = (first["activity"] + second["activity"]) / 2
    np.testing.assert_allclose(joined["activity"][:100], mean[:100], atol=1e-5)
    np.testing.assert_allclose(joined["azimuth"][:100], second["azimuth"][:100], atol=1e-3)

    check_exports(tmp_path / "run", data, tmp_path / "export")
    model = tmp_path / "export/model.tflite"
    status, out, _ = cli("predict", "--model", model, pair["foa"], "--mic", data / "mic_dev")
    assert status == 0 and len(out.splitlines()) == 1 + len(seld_tf.load(model).predict(pair))
    assert "expected 8 channels" in refused("predict", "--model", model, pair["foa"])
    assert "plainly" in refused("predict", "--model", model, pair["mic"], "--mic", pair["foa"])
    assert cli("evaluate", "--model", model, "--data", data, "--out", tmp_path / "scores")[0] == 0
    assert not seld_tf.load(model).frames(np.zeros((9000, 8)), 32000)["activity"].any()
    assert "expected outputs by class" in refused(
        "ensemble", "--out", tmp_path / "no", mic, train_tiny("compact_foa")
    )


@pytest.mark.slow
def test_many_classes_on_a_device_whose_channels_are_reordered(tmp_path):
    array = "features.array={device: respeaker_6, channels: [2, 1, 3, 4, 5, 6]}"
    # A window that ends where the export's probe does, so that its last frames differ from chunks'.
    config = tiny_config("compact_mic", array, "inference.window_seconds=6")
    members = [Member(config, Standardize(config.features), build_network(config, 20))]
    classes = [f"class {number}" for number in range(20)]
    served, lite = export(runs.Run(describe(members, classes, {}), members), tmp_path)

    samples = np.random.default_rng(0).normal(0, 0.01, (24000, 8))
    frames = seld_tf.load(lite.path).frames(samples, 24000)
    votes = frames["presence"][..., None] * frames["scores"]
    np.testing.assert_allclose(votes.max(axis=1), frames["activity"], rtol=1e-5)

    *_, warmup = tf.data.TFRecordDataset(str(served.path / "assets.extra" / WARMUP))
    request = PredictionLog.FromString(warmup.numpy()).predict_log.request
    signature = tf.saved_model.load(str(served.path))
    assert signature.wav(list(request.inputs["wav"].string_val))["activity"].shape[-1] == 20
