"""Export a run as a SavedModel and a TFLite file, and check both against Keras.

    seld-tf export --model RUN --out DIR --quantize --data DATA

Writes DIR/saved_model/1/ and DIR/model.tflite. Exporting again adds a version.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, start_tensorflow
from seld_tf.console import note
from seld_tf.errors import SeldError

if TYPE_CHECKING:
    from seld_tf.datasets import Dataset
    from seld_tf.exporters.export import Exported
    from seld_tf.geometry import Array
    from seld_tf.inference import Card, Model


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
    if args.model == AUDIOSET or is_taught_run(args.model):
        _export_tagger(args, array)
    else:
        _export_run(args, array)


def _export_run(args: Arguments, array: Array | None) -> None:
    from seld_tf.exporters.any_array import export_any_array
    from seld_tf.exporters.export import export
    from seld_tf.training import runs

    trained = runs.load(args.model, args.set, array)
    _check_array(args, trained.card, array)
    if args.any_array:
        print(export_any_array(trained, args.out))
        return
    dataset = _test_split(args, trained.card)
    sound = _first_minute(trained.card, dataset) if dataset and args.quantize else None
    exported = export(trained, args.out, args.quantize, sound)
    _show_files(exported, "Keras")
    if dataset:
        _show_scores(args, dataset, exported, Keras=trained.model())


def _export_tagger(args: Arguments, array: Array | None) -> None:
    from seld_tf.exporters.export import export_tagger
    from seld_tf.inference.lite import open_lite

    if args.any_array:
        raise SeldError(f"--any_array: expected a locator, found {args.model}")
    if args.quantize:
        note("YAMNet has 8-bit weights already, so --quantize changes nothing.")
    tagger: Any = open_lite(args.model, array, args.set, args.classes)
    _check_array(args, tagger.card, array)
    dataset = _test_split(args, tagger.card)
    exported = export_tagger(tagger, args.out)
    _show_files(exported, "the run")
    if dataset:
        _show_scores(args, dataset, exported)


def _check_array(args: Arguments, card: Card, array: Array | None) -> None:
    if array and array != card.array:
        raise SeldError(f"--array: expected a locator; {args.model} keeps its own microphones")


def _test_split(args: Arguments, card: Card) -> Dataset | None:
    from seld_tf.evaluation.selection import select

    if not args.data:
        return None
    dataset = select(card, args.data, None)
    if not dataset.recordings[0].labels:
        raise SeldError(f"{args.data}: expected labels for the test split, found none")
    return dataset


def _show_files(exported: Sequence[Exported], own: str) -> None:
    """`own` is what they were compared with."""
    from seld_tf.reports.tables import markdown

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


def _show_scores(
    args: Arguments, dataset: Dataset, exported: Sequence[Exported], **models: Model
) -> None:
    from seld_tf.evaluation.results import pooled, run_dataset
    from seld_tf.inference.lite import open_lite
    from seld_tf.reports.tables import markdown, score_rows

    models["TFLite"] = open_lite(exported[-1].path, None).model()
    scores = {
        name: pooled(run_dataset(model, dataset, args.check_format))
        for name, model in models.items()
    }
    print("\n" + markdown(score_rows(scores)), end="")


def _first_minute(card: Card, dataset: Dataset) -> Any:
    """Of the first recording, as the model takes it."""
    import numpy as np

    from seld_tf.audio import read_microphones

    layout, takes = card.layout_for(dataset.array), dataset.recordings[0].audio
    parts = [read_microphones(takes[f], layout.only(f), 0, 60) for f in layout.formats]
    return np.hstack([part[: min(map(len, parts))] for part in parts])
