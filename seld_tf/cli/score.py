"""Score any system's challenge files with the official metric.

    seld-tf score --labels DATA/metadata_dev --outputs DIR/outputs

Every file in --outputs is scored, against the label file of the same name.
"""

import json
from typing import Any

from absl import flags

from seld_tf.cli.options import Arguments, Options
from seld_tf.console import note


def define(options: Options) -> None:
    options.required("labels", "The folder of label files.")
    options.required(
        "outputs", "The folder of files with rows of frame, class, azimuth, elevation."
    )
    options.add(flags.DEFINE_enum, "metric", "2019", ["2019"], "The year of the official metric.")
    define_json(options)


def define_json(options: Options) -> None:
    options.add(flags.DEFINE_boolean, "json", False, "Print JSON at full precision, not a table.")


def show(counts: dict[str, Any], as_json: bool) -> None:
    from seld_tf.metrics import summarise
    from seld_tf.reports.tables import summary_table

    summary = summarise(counts)
    print(json.dumps(summary, indent=1) if as_json else summary_table(summary).rstrip())


def run(args: Arguments) -> None:
    from seld_tf.metrics import score_folders

    counts, unscored = score_folders(args.labels, args.outputs)
    if unscored:
        note(f"Scored {len(counts)} files; {unscored} other label files have no output.")
    show(counts, args.json)
