"""Score a model on a fold's test split, and write its challenge files.

    seld-tf evaluate --model RUN --data DATA --out DIR

Writes DIR/outputs/*.csv and DIR/scores.json. Without labels, it writes only the first.
"""

from absl import flags

from seld_tf.cli.options import Arguments, Options, load_model
from seld_tf.cli.score import define_json, show
from seld_tf.console import note


def define(options: Options) -> None:
    options.model()
    options.required("data", "The dataset.")
    options.required("out", "The folder for the results.")
    text = (
        "1 to 4, or 0 for the evaluation set. By default, the fold that the model was trained for."
    )
    options.add(flags.DEFINE_integer, "fold", None, text, 0, 4)
    options.add(
        flags.DEFINE_enum, "split", "test", ["test", "validation"], "The fold's split to use."
    )
    options.run_overrides()
    define_json(options)
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf.inference.evaluation import evaluate, select

    model = load_model(args.model, args.set)
    dataset = select(model.card, args.data, args.fold, args.split)
    if counts := evaluate(model, dataset, args.out, args.check_format):
        show(counts, args.json)
    else:
        note(f"These recordings have no labels. Their challenge files are in {args.out}/outputs.")
