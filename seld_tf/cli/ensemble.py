"""Join runs into one that averages them.

    seld-tf ensemble --out BOTH RUN1 RUN2 [--doa_from RUN1]

The result is a run: it evaluates, predicts and exports like any other. Its windows and thresholds
are those of the first.
"""

import math

from absl import flags

from seld_tf.cli.options import Arguments, Options, start_tensorflow


def define(options: Options) -> None:
    options.paths("two or more runs", 2, math.inf)
    options.required("out", "The folder for the ensemble.")
    text = "Take directions from this run alone, instead of averaging them."
    options.add(flags.DEFINE_string, "doa_from", None, text)


def run(args: Arguments) -> None:
    start_tensorflow()
    from seld_tf.training.ensembles import ensemble

    print(ensemble(args.paths, args.out, args.doa_from))
