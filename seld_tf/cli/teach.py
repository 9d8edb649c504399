"""Learn your own sounds from a folder of clips, in a few minutes.

    seld-tf teach --sounds SOUNDS --array respeaker_usb --out DIR

SOUNDS has a subfolder for each class, with five clips or more. DIR/model.tflite predicts and
streams by itself, and DIR is a run that `export` turns into a SavedModel.
"""

from pathlib import Path
from typing import Any

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array


def define(options: Options) -> None:
    options.required("sounds", "The folder of clips.")
    options.add(flags.DEFINE_string, "others", None, "A folder of sounds to leave unnamed.")
    options.required("array", "The microphones: foa, a device's name, or a YAML or SOFA file.")
    options.required("out", "The folder for the model.")
    text = "key=value, to change a setting, as in train.scene_minutes=120."
    options.add(flags.DEFINE_multi_string, "set", [], text)


def run(args: Arguments) -> None:
    from seld_tf.config import TAUGHT_PRESET
    from seld_tf.config.taggers import load_tagger_config
    from seld_tf.teaching import teach_clips

    config = load_tagger_config(TAUGHT_PRESET, args.set)
    show(teach_clips(config, args.sounds, args.others, given_array(args), args.out), args.out)


def show(manifest: dict[str, Any], out: str) -> None:
    """A taught run's held-out scores, the clips that it doubts, and its file."""
    from seld_tf.inference.tflite import TFLITE_FILE
    from seld_tf.reports.tables import markdown

    rows = [["Class", "Held-out events", "Located", "Named rightly", "Precision"]]
    for name, own in manifest["held_out"].items():
        shares = (own[key] for key in ("located", "recall", "precision"))
        rows.append([name, str(own["events"]), *("-" if x is None else f"{x:.0%}" for x in shares)])
    print(markdown(rows))
    if doubts := [[doubt["clip"], doubt["taken_for"]] for doubt in manifest["doubts"]]:
        print(markdown([["Doubtful clip", "Often taken for"], *doubts]))
    print(Path(out) / TFLITE_FILE)
