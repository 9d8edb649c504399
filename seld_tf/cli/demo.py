"""Run the whole job on generated sounds, in a few minutes and with no download.

    seld-tf demo --out demo

Each step's command is printed before it runs.
"""

import shlex
from pathlib import Path

from absl import flags

from seld_tf.cli.options import Arguments, Options, start_tensorflow
from seld_tf.console import note


def define(options: Options) -> None:
    options.add(flags.DEFINE_string, "out", "demo", "The folder for everything that it makes.")
    options.add(flags.DEFINE_float, "minutes", 1.5, "The training time.")
    options.add(flags.DEFINE_integer, "scenes", 10, "Recordings in each split.", 1)


def run(args: Arguments) -> None:
    from seld_tf.cli.main import dispatch

    out, scene = Path(args.out), "split1_ov2_1"
    data, records, trained, exported = (out / name for name in ("data", "records", "run", "export"))
    sound, picture = data / "foa_dev" / f"{scene}.wav", out / f"{scene}.png"
    events, labels = out / "events" / f"{scene}.csv", data / "metadata_dev" / f"{scene}.csv"
    lite = exported / "model.tflite"
    steps: list[list[object]] = [
        ["simulate", "--out", data, "--scenes", args.scenes],
        ["build", "--data", data, "--out", records],
        ["train", "--records", records, "--out", trained, "--minutes", args.minutes],
        ["evaluate", "--model", trained, "--data", data, "--out", out / "scores"],
        ["export", "--model", trained, "--out", exported],
        ["predict", "--model", lite, "--format", "tracks", "--out", events.parent, sound],
        ["plot", sound, "--events", events, "--reference", labels, "--out", picture],
    ]
    start_tensorflow()  # with every core for training, and without a GPU for the export
    for step in steps:
        arguments = [str(argument) for argument in step]
        print(f"\n$ seld-tf {shlex.join(arguments)}", flush=True)
        dispatch(arguments)
    note(f"\nDone. {picture} shows the predicted and the true events of a held-out scene.")
