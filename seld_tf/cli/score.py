"""Score any system's challenge files with the official metric.

    seld-tf score --labels DATA/metadata_dev --outputs DIR/outputs

Every file in --outputs is scored, against the label file of the same name.
"""

import json
from typing import Any

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array
from seld_tf.console import note


def define(options: Options) -> None:
    options.required("labels", "The folder of label files.")
    options.required("outputs", "The folder of files in the challenge's frame format.")
    options.array("those that the outputs or the labels describe")
    define_scoring(options)


def define_scoring(options: Options) -> None:
    options.metric("The year of the metric. By default the dataset's, or 2022 for your own.")
    text = "Average over classes, as 2022 does by default, or pool them."
    options.add(flags.DEFINE_enum, "average", None, ["macro", "micro"], text)
    options.add(flags.DEFINE_boolean, "json", False, "Print JSON at full precision, not a table.")


def show(counts: dict[str, Any], classes: tuple[str, ...], as_json: bool) -> None:
    from seld_tf.metrics import summarise
    from seld_tf.reports.tables import summary_table

    summary = summarise(counts, classes)
    print(json.dumps(summary, indent=1) if as_json else summary_table(summary).rstrip())
    if summary.get("lr", 0) > 0.5 and (summary["le_deg"] or 0) > 45:
        note("Classes agree but directions do not. `seld-tf check` finds slips in the labels.")


def run(args: Arguments) -> None:
    from seld_tf.metrics import score_folders

    year = args.metric and int(args.metric)
    counts, classes, unscored = score_folders(
        args.labels, args.outputs, year, args.average, given_array(args)
    )
    if unscored:
        note(f"Scored {len(counts)} files; {unscored} other label files have no output.")
    show(counts, classes, args.json)
