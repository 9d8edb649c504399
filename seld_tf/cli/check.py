"""Describe a dataset, and find what would spoil training on it.

    seld-tf check --data DATA

It looks for unpaired files, mixed rates or channel counts, dead or clipped channels, labels beyond
the audio, and labels that disagree with the directions in the audio. With a fault, it exits with 1.
"""

from absl import flags

from seld_tf.cli.options import Arguments, Options, load_array, start_tensorflow
from seld_tf.errors import SeldError


def define(options: Options) -> None:
    options.required("data", "The dataset.")
    options.array("those of the data's array.yaml")
    text = "Check only this format. By default, those that it finds."
    options.add(flags.DEFINE_multi_enum, "format", [], ["foa", "mic"], text)


def run(args: Arguments) -> None:
    from seld_tf.datasets.layout import named_formats
    from seld_tf.reports.tables import markdown

    formats = sorted(set(args.format)) or named_formats(args.data)
    array = load_array(args)
    start_tensorflow(split_ops=False)
    from tfrecords_builder.check import check

    report = check(args.data, formats, array)
    print(*(f"{topic}: {fact}" for topic, fact in report.facts.items()), sep="\n", end="\n\n")
    splits = sorted({split for own in report.classes.values() for split in own})
    if splits:
        rows = [[name, *(str(own[s]) for s in splits)] for name, own in report.classes.items()]
        print(markdown([["Events", *(f"Split {split}" for split in splits)], *rows]))
    for line in [f"Note: {text}" for text in report.notes] + [f"Fault: {f}" for f in report.faults]:
        print(line, flush=True)
    if report.faults:
        raise SeldError(f"{args.data}: expected no faults, found {len(report.faults)}")
    print("No faults.")
