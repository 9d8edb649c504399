"""Train a config's stages on records.

    seld-tf train --config compact_foa --records RECORDS --out RUN --minutes 10

The same command carries on from the last checkpoint. Watch with `tensorboard --logdir RUN`.
"""

import time

from absl import flags

from seld_tf.cli.options import Arguments, Options, start_tensorflow


def define(options: Options) -> None:
    options.config()
    options.required("records", "What `seld-tf build` wrote.")
    options.required("out", "The folder for the run.")
    text = "Fold n tests on split n and trains on others. 0 trains for the evaluation set."
    options.add(flags.DEFINE_integer, "fold", 1, text, 0, 4)
    options.add(flags.DEFINE_float, "minutes", None, "Fit the whole schedule into this wall time.")


def run(args: Arguments) -> None:
    started = time.monotonic()
    from seld_tf.config import load_config

    config = load_config(args.config, args.set)
    start_tensorflow()
    from seld_tf.training.trainer import train

    print(train(config, args.records, args.out, args.fold, args.minutes, started=started))
