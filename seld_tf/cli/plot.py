"""Draw a recording's spectrogram and events, against the reference if there is one.

seld-tf plot recording.wav --events predicted.csv --reference labels.csv --out picture.png
"""

from pathlib import Path

from absl import flags

from seld_tf.cli.options import Arguments, Options


def define(options: Options) -> None:
    options.paths("one audio file, or the mono files of one take", 1, 64)
    options.required(
        "events", "What `seld-tf predict` wrote in any format, or the lines of `stream`."
    )
    options.add(flags.DEFINE_string, "reference", None, "The recording's label file.")
    options.required("out", "The picture: .png, .svg, .pdf or .jpg.")


def run(args: Arguments) -> None:
    from seld_tf.audio import group_takes
    from seld_tf.reports.plot import save_plot
    from seld_tf.reports.reading import read_any

    take, *others = group_takes(map(Path, args.paths))
    if others:
        raise flags.Error(f"expected one recording, found {1 + len(others)}")
    reference = read_any(Path(args.reference)) if args.reference else None
    save_plot(take, read_any(Path(args.events)), reference, args.out)
    print(args.out)
