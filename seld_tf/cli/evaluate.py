"""Score a model on a fold's test split, and write its challenge files.

    seld-tf evaluate --model RUN --data DATA --out DIR

Writes DIR/outputs/*.csv, DIR/scores.json and DIR/report.html. Without labels, only the first.
"""

from dataclasses import asdict
from functools import partial

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, load_model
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
    options.classes()
    options.threshold()
    options.run_overrides()
    define_scoring(options)
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf import storage
    from seld_tf.evaluation.results import REPORT, judge_for, run_dataset, write_results
    from seld_tf.evaluation.selection import array_of, select
    from seld_tf.inference.lite import takes_any_array
    from seld_tf.reports.page import render
    from seld_tf.reports.thresholds import SWEEP
    from seld_tf.storage.paths import place

    array = given_array(args)
    if takes_any_array(args.model):
        array = array_of(args.data, array)
    model = load_model(args, array, gpu=True)
    dataset = select(model.card, args.data, args.fold, args.split, array)
    judge = judge_for(model.card, dataset, args.metric and int(args.metric), args.average)
    job = {"model": model.card.fingerprint, "runtime": model.runtime_name}
    job["data"] = dataset.fingerprints()
    if dataset.array and dataset.array != model.card.array:
        job["array"] = dataset.array.to_json()
    if args.threshold or takes_any_array(args.model):  # which its fingerprint does not cover
        job["settings"] = [asdict(model.card.thresholds), model.card.configs]
    results = run_dataset(model, dataset, args.check_format, judge, SWEEP)
    report = partial(render, model.card, dataset, storage.run_manifest(args.model).get("stages"))
    if counts := write_results(results, judge, args.out, job, report):
        show(counts, model.card.classes, args.json)
        if (page := place(args.out) / REPORT).is_file():
            note(f"The report is {page}.")
    else:
        note(f"These recordings have no labels. Their challenge files are in {args.out}/outputs.")
