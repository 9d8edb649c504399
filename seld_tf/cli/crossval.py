"""Train and score systems over the folds, and tabulate them beside the papers' figures.

    seld-tf crossval --data DATA --out DIR mixup_paper trellis_paper

Each argument is a preset, a YAML file, ensemble_sed, ensemble_sed_doa, or a paper's whole table:
mixup_paper or trellis_paper. Writes DIR/table.md and DIR/table.csv. If DATA has the evaluation set,
its submission files go to DIR/SYSTEM/fold0/results/outputs. The same command carries on after an
interruption.
"""

import math

from absl import flags

from seld_tf.cli.options import Arguments, Options, start_tensorflow


def define(options: Options) -> None:
    options.paths("one or more systems", 1, math.inf)
    options.required("data", "The dataset.")
    options.required("out", "The folder for records, runs and tables.")
    text = "Run only this fold, 0 being the evaluation set; repeat it for more. By default, all."
    options.add(flags.DEFINE_multi_integer, "fold", [], text, 0, 4)
    text = "Train with this seed instead of the preset's; repeat it for a row each."
    options.add(flags.DEFINE_multi_integer, "seed", [], text, 0)
    options.add(flags.DEFINE_float, "minutes", None, "The wall time of each training.")
    options.overrides()
    options.check_format()
    options.check_directions()


def run(args: Arguments) -> None:
    start_tensorflow(gpu=True)
    from seld_tf.crossval import cross_validate

    table = cross_validate(
        args.paths,
        args.data,
        args.out,
        args.fold,
        args.set,
        args.seed,
        args.minutes,
        args.check_format,
        args.check_directions,
    )
    print(table, end="")
