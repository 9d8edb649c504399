"""Writes tiny records, runs and an export with the installed release, and what they gave.

    python tests/stored/write.py tests/stored/versionN.tar.xz

Run it once for each new format version, and never change the archives of earlier ones.
"""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import soundfile

import seld_tf
from seld_tf.cli.main import main
from seld_tf.inference.tagging.yamnet import NAMES_FILE
from tfrecords_builder.simulation import sounds

SMALL = ["features.mel_bands=16", "stages.*.steps=3", "train={batch_size: 2, window_seconds: 0.64}"]
SMALL += ["inference.window_seconds=1.28"]
MODELS = {
    "compact_stream": "model={width: 0.1, filters: [32, 48], dilations: [1]}",
    "two_stage": "model={width: 0.03, filters: [64, 128]}",
}


def probe(rate):
    time = np.arange(2 * rate)[:, None] / rate
    noise = np.random.RandomState(0).normal(0, 0.01, (len(time), 4))
    return noise + np.sin(4000 * time**2) * (time > 0.7) * [0.2, 0.1, -0.05, 0.15]


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def write(folder, data):
    run("simulate", "--out", data, "--scenes=1", "--seconds=3", "--format=foa", "--format=mic")
    for name, model in MODELS.items():
        config = ["--config", name, *(f"--set={item}" for item in (*SMALL, model))]
        records = (folder if name == "compact_stream" else data) / f"{name}_records"
        run("build", *config, "--data", data, "--out", records)
        run("train", *config, "--records", records, "--out", folder / name)
        loaded = seld_tf.load(folder / name)
        rate = loaded.card.sample_rate
        np.savez(folder / f"{name}.npz", **loaded.frames(probe(rate), rate, False))
    run("export", "--model", folder / "compact_stream", "--out", folder / "export")
    write_taught(folder, data)


def write_taught(folder, data):
    """A taught file's archive, without the parts that are YAMNet's."""
    rng = np.random.default_rng(0)
    for name in ("alarm", "hiss"):
        (data / "sounds" / name).mkdir(parents=True)
        soundfile.write(
            data / "sounds" / name / "a.wav", sounds.generate(name, 2, 16000, rng) / 9, 16000
        )
    flags = "--array=foa", "--set=train.scene_minutes=0.5", "--out", data / "taught"
    run("teach", "--sounds", data / "sounds", *flags)
    with zipfile.ZipFile(data / "taught/model.tflite") as archive:
        archive.extractall(folder / "taught", set(archive.namelist()) - {NAMES_FILE})
    np.savez(
        folder / "taught.npz", **seld_tf.load(data / "taught").frames(probe(16000), 16000, False)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch, "stored"), Path(scratch, "data"))
        for logs in Path(scratch).glob("stored/*/tensorboard"):
            shutil.rmtree(logs)  # their names hold the name of the machine
        shutil.make_archive(sys.argv[1].removesuffix(".tar.xz"), "xztar", Path(scratch, "stored"))
