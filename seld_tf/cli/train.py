"""Train a config's stages on records.

    seld-tf train --config compact_foa --records RECORDS --out RUN --minutes 10
    seld-tf train --config yamnet --data DATA --out RUN

The same command carries on from the last checkpoint. Watch with `tensorboard --logdir RUN`.
"""

import faulthandler
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, start_tensorflow
from seld_tf.cli.teach import show
from seld_tf.console import note
from seld_tf.errors import WorkerLostError

_DEADLINE = "SELD_TF_WORKERS_DEADLINE"


def define(options: Options) -> None:
    text = "A preset's name or a YAML file. By default compact_foa, or that of --init."
    options.add(flags.DEFINE_string, "config", None, text)
    options.overrides()
    text = "A run to fine-tune. It keeps its classes, and gains the data's new ones."
    options.add(flags.DEFINE_string, "init", None, text)
    text = "With --init: keep only the data's classes."
    options.add(flags.DEFINE_boolean, "replace_classes", False, text)
    options.add(flags.DEFINE_string, "records", None, "What `seld-tf build` wrote.")
    text = "In place of --records, for --config yamnet: a dataset with labels."
    options.add(flags.DEFINE_string, "data", None, text)
    options.array("those of the data's array.yaml; only with --data")
    options.check_format()
    options.required("out", "The folder for the run.")
    text = "Fold n tests on split n and trains on others. 0 trains for the evaluation set."
    options.add(flags.DEFINE_integer, "fold", 1, text, 0, 4)
    options.add(flags.DEFINE_float, "minutes", None, "Fit the whole schedule into this wall time.")
    text = "With several workers: how long to wait for the others to start, or to start again."
    options.add(flags.DEFINE_float, "wait_minutes", 30, text, 0, 100_000)


def run(args: Arguments) -> None:
    if args.replace_classes and not args.init:
        raise flags.Error("expected --init with --replace_classes")
    if args.data:
        return _teach(args)
    if not args.records:
        raise flags.Error("expected --records, or --data with --config yamnet")
    if args.array or not args.check_format:
        raise flags.Error("expected --array and --nocheck_format only with --data")
    try:
        return _train(args)
    except WorkerLostError as error:
        note(f"seld-tf: {error}; waiting for it to be started again")
        time.sleep(1)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


@contextmanager
def _waiting_for_workers(minutes: float) -> Iterator[None]:
    """Ends the process if they do not all join in time, as TensorFlow's wait cannot be interrupted.
    The deadline lies in the environment, where it outlasts a failed attempt's restart."""
    if not os.environ.get("TF_CONFIG"):
        yield
        return
    deadline = float(os.environ.setdefault(_DEADLINE, str(time.time() + 60 * minutes)))
    left = max(deadline - time.time(), 1)
    note(
        f"Waiting up to {left / 60:.3g} minutes for every worker. If one is still missing then, "
        "this one stops, and the same command carries on from the last checkpoint."
    )
    with Path(os.devnull).open("w") as nowhere:
        # TensorFlow holds the interpreter's lock while it waits, so no Python timer would run.
        faulthandler.dump_traceback_later(left, file=nowhere, exit=True)
        try:
            yield
            del os.environ[_DEADLINE]
        finally:
            faulthandler.cancel_dump_traceback_later()


def _teach(args: Arguments) -> None:
    from seld_tf.config import TAUGHT_PRESET
    from seld_tf.config.taggers import load_tagger_config
    from seld_tf.datasets import open_dataset
    from seld_tf.evaluation.selection import array_of
    from seld_tf.inference.aiming import with_measured_directions
    from seld_tf.teaching import teach_scenes

    if (args.config or "").lower() != TAUGHT_PRESET:
        raise flags.Error(
            f"--data: expected --config {TAUGHT_PRESET}; other presets take --records"
        )
    if args.records or args.init or args.minutes:
        raise flags.Error("--data: expected no --records, --init or --minutes beside it")
    config, array = (
        load_tagger_config(TAUGHT_PRESET, args.set),
        array_of(args.data, given_array(args)),
    )
    dataset = with_measured_directions(open_dataset(args.data, [array.format], array=array))
    array = dataset.array or array
    show(teach_scenes(config, dataset, array, args.fold, args.out, args.check_format), args.out)


def _train(args: Arguments) -> None:
    started = time.monotonic()
    from seld_tf.config import DEFAULT_PRESET, load_config, parse_config

    named = args.config or not args.init
    config = load_config(args.config or DEFAULT_PRESET, args.set) if named else None
    with _waiting_for_workers(args.wait_minutes):
        start_tensorflow(gpu=True, distributed=True)
    from seld_tf.training.finetune import Origin
    from seld_tf.training.trainer import train

    origin = None
    if args.init:
        origin = replace(Origin.open(args.init), replace_classes=args.replace_classes)
    if origin and not config:
        tree = origin.config.model_dump(mode="json", exclude={"features": {"array"}})
        config = parse_config(tree, args.init, args.set)
    assert config
    print(train(config, args.records, args.out, args.fold, args.minutes, None, started, origin))
