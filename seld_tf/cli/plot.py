"""Draw a recording's spectrogram and events, against the reference if there is one.

seld-tf plot recording.wav --events predicted.csv --reference labels.csv --out picture.png
"""

from absl import flags

from seld_tf.cli.options import Arguments, Options


def define(options: Options) -> None:
    options.paths("one audio file", 1, 1)
    options.required("events", "What `seld-tf predict` wrote.")
    options.add(flags.DEFINE_string, "reference", None, "The recording's label file.")
    options.required("out", "The picture: .png, .svg, .pdf or .jpg.")


def run(args: Arguments) -> None:
    from seld_tf.events import read_events
    from seld_tf.reports.plot import save_plot

    reference = read_events(args.reference) if args.reference else None
    save_plot(args.paths[0], read_events(args.events), reference, args.out)
    print(args.out)
