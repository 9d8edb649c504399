"""Export a run as a SavedModel and a TFLite file, and check both against Keras.

    seld-tf export --model RUN --out DIR --quantize --data DATA

Writes DIR/saved_model/1/ and DIR/model.tflite. Exporting again adds a version.
"""

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, start_tensorflow


def define(options: Options) -> None:
    options.required("model", "A run folder, or locator.")
    options.array("the run's; only a locator takes another")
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
    start_tensorflow()
    import numpy as np

    from seld_tf.audio import read_microphones
    from seld_tf.errors import SeldError
    from seld_tf.evaluation.results import pooled, run_dataset
    from seld_tf.evaluation.selection import select
    from seld_tf.exporters.any_array import export_any_array
    from seld_tf.exporters.export import export
    from seld_tf.inference.lite import LOCATOR
    from seld_tf.inference.tflite import open_tflite
    from seld_tf.reports.tables import markdown, score_rows
    from seld_tf.training import runs

    array = given_array(args)
    if args.model == LOCATOR and not (array or args.any_array):
        raise flags.Error("expected --array, the microphones to export the locator for")
    trained = runs.load(args.model, args.set, array)
    if array and array != trained.card.array:
        raise SeldError(f"--array: expected a locator; {args.model} keeps its own microphones")
    if args.any_array:
        print(export_any_array(trained, args.out))
        return
    dataset = args.data and select(trained.card, args.data, None)
    if dataset and not dataset.recordings[0].labels:
        raise SeldError(f"{args.data}: expected labels for the test split, found none")
    sound = None
    if dataset and args.quantize:
        layout, takes = trained.card.layout_for(dataset.array), dataset.recordings[0].audio
        parts = [read_microphones(takes[f], layout.only(f), 0, 60) for f in layout.formats]
        sound = np.hstack([part[: min(map(len, parts))] for part in parts])
    exported = export(trained, args.out, args.quantize, sound)
    header = ["Export", "MB", "× real time", "Activity vs Keras, max", "Direction vs Keras, mean °"]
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
        models = {"Keras": trained.model(), "TFLite": open_tflite(exported[-1].path)}
        scores = {
            name: pooled(run_dataset(model, dataset, args.check_format))
            for name, model in models.items()
        }
        print("\n" + markdown(score_rows(scores)), end="")
