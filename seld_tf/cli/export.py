"""Export a run as a SavedModel and a TFLite file, and check both against Keras.

    seld-tf export --model RUN --out DIR --quantize --data DATA

Writes DIR/saved_model/1/ and DIR/model.tflite. Exporting again adds a version.
"""

from typing import Any

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, start_tensorflow
from seld_tf.console import note


def define(options: Options) -> None:
    options.required("model", "A run folder, locator or audioset.")
    options.classes()
    options.array("the run's; only a locator and audioset take another")
    text = "Write a locator as a folder that LiteRT runs on any array, as the built-in one is."
    options.add(flags.DEFINE_boolean, "any_array", False, text)
    options.required("out", "The folder for the exports.")
    text = "Store the TFLite network's weights in 8 bits. The front end stays in float."
    options.add(flags.DEFINE_boolean, "quantize", False, text)
    text = "A labelled dataset, to score the run and the TFLite file on the run's test split."
    options.add(flags.DEFINE_string, "data", None, text)
    options.run_overrides()
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf.inference.lite import AUDIOSET, LOCATOR, check_classes, is_taught_run

    array = given_array(args)
    check_classes(args.model, args.classes)
    if args.model in (LOCATOR, AUDIOSET) and not (array or args.any_array):
        raise flags.Error(f"expected --array, the microphones to export the {args.model} for")
    start_tensorflow()
    from seld_tf.errors import SeldError
    from seld_tf.evaluation.results import pooled, run_dataset
    from seld_tf.evaluation.selection import select
    from seld_tf.exporters.any_array import export_any_array
    from seld_tf.exporters.export import export, export_tagger
    from seld_tf.inference.lite import open_lite
    from seld_tf.reports.tables import markdown, score_rows
    from seld_tf.training import runs

    is_tagger = args.model == AUDIOSET or is_taught_run(args.model)
    if is_tagger and args.any_array:
        raise SeldError(f"--any_array: expected a locator, found {args.model}")
    if is_tagger and args.quantize:
        note("YAMNet has 8-bit weights already, so --quantize changes nothing.")
    trained: Any
    if is_tagger:
        trained = open_lite(args.model, array, args.set, args.classes)
    else:
        trained = runs.load(args.model, args.set, array)
    if array and array != trained.card.array:
        raise SeldError(f"--array: expected a locator; {args.model} keeps its own microphones")
    if args.any_array:
        print(export_any_array(trained, args.out))
        return
    dataset = args.data and select(trained.card, args.data, None)
    if dataset and not dataset.recordings[0].labels:
        raise SeldError(f"{args.data}: expected labels for the test split, found none")
    if is_tagger:
        exported = export_tagger(trained, args.out)
    else:
        sound = _first_minute(trained.card, dataset) if dataset and args.quantize else None
        exported = export(trained, args.out, args.quantize, sound)
    own = "the run" if is_tagger else "Keras"
    header = [
        "Export",
        "MB",
        "× real time",
        f"Activity vs {own}, max",
        f"Direction vs {own}, mean °",
    ]
    rows = [
        [
            str(e.path),
            f"{e.size / 1e6:.2f}",
            f"{e.speed:.0f}",
            f"{e.activity_difference:.1e}",
            f"{e.direction_difference:.1e}",
        ]
        for e in exported
    ]
    print(markdown([header, *rows]), end="", flush=True)
    if dataset:
        models = {} if is_tagger else {"Keras": trained.model()}
        models["TFLite"] = open_lite(exported[-1].path, None).model()
        scores = {
            name: pooled(run_dataset(model, dataset, args.check_format))
            for name, model in models.items()
        }
        print("\n" + markdown(score_rows(scores)), end="")


def _first_minute(card: Any, dataset: Any) -> Any:
    """Of the first recording, as the model takes it."""
    import numpy as np

    from seld_tf.audio import read_microphones

    layout, takes = card.layout_for(dataset.array), dataset.recordings[0].audio
    parts = [read_microphones(takes[f], layout.only(f), 0, 60) for f in layout.formats]
    return np.hstack([part[: min(map(len, parts))] for part in parts])
