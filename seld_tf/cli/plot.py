"""Draw a recording's spectrogram and events, against the reference if there is one.

seld-tf plot recording.wav --events predicted.csv --reference labels.csv --out picture.png
"""

from pathlib import Path

from absl import flags

from seld_tf.cli.options import Arguments, Options, one_take


def define(options: Options) -> None:
    options.paths("one audio file, or the mono files of one take", 1, 64)
    options.required(
        "events", "What `seld-tf predict` wrote in any format, or the lines of `stream`."
    )
    options.add(flags.DEFINE_string, "reference", None, "The recording's label file.")
    options.required("out", "The picture: .png, .svg, .pdf or .jpg.")


def run(args: Arguments) -> None:
    from seld_tf.reports.plot import save_plot
    from seld_tf.reports.reading import read_any

    take = one_take(args.paths)
    reference = read_any(Path(args.reference)) if args.reference else None
    save_plot(take, read_any(Path(args.events)), reference, args.out)
    print(args.out)
