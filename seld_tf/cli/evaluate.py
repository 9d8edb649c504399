"""Score a model on a fold's test split, and write its challenge files.

    seld-tf evaluate --model RUN --data DATA --out DIR

Writes DIR/outputs/*.csv, DIR/scores.json and DIR/report.html. Without labels, only the first.
"""

from functools import partial

from absl import flags

from seld_tf.cli.options import Arguments, Options, load_array, load_model
from seld_tf.cli.score import define_scoring, show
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
    options.array("those of the data's array.yaml, or the model's")
    options.run_overrides()
    define_scoring(options)
    options.check_format()


def run(args: Arguments) -> None:
    model = load_model(args.model, args.set, gpu=True)
    from seld_tf import loading
    from seld_tf.evaluation.results import REPORT, judge_for, run_dataset, write_results
    from seld_tf.evaluation.selection import select
    from seld_tf.metrics import choose_metric
    from seld_tf.reports.page import render
    from seld_tf.storage.paths import place

    dataset = select(model.card, args.data, args.fold, args.split, load_array(args))
    metric = choose_metric(dataset.edition, args.metric and int(args.metric), args.average)
    job = {"model": model.card.fingerprint, "runtime": model.runtime_name}
    job["data"] = dataset.fingerprints()
    if dataset.array and dataset.array != model.card.array:
        job["array"] = dataset.array.to_json()
    results = run_dataset(model, dataset, args.check_format, metric)
    report = partial(render, model.card, dataset, loading.run_manifest(args.model).get("stages"))
    if counts := write_results(results, judge_for(dataset, metric), args.out, job, report):
        show(counts, dataset.classes, args.json)
        if (page := place(args.out) / REPORT).is_file():
            note(f"The report is {page}.")
    else:
        note(f"These recordings have no labels. Their challenge files are in {args.out}/outputs.")
