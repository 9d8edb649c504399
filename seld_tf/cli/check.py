"""Verify an array from a recording, or find what would spoil training on a dataset.

    seld-tf check --array respeaker_usb recording.wav
    seld-tf check --data DATA

In a recording it looks for dead or clipped channels, and for sound that fits no plane wave with
this geometry and channel order. In a dataset it also looks for unpaired files, mixed rates or
channel counts, and labels that disagree with the audio. With a fault, it exits with 1.
"""

from pathlib import Path

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, one_take, start_tensorflow
from seld_tf.errors import SeldError


def define(options: Options) -> None:
    options.paths("at most one recording, or the mono files of one take", 0, 64)
    options.add(flags.DEFINE_string, "data", None, "The dataset.")
    options.array("those of the data's array.yaml")
    text = "Check only this format. By default, those that it finds."
    options.add(flags.DEFINE_multi_enum, "format", [], ["foa", "mic"], text)


def run(args: Arguments) -> None:
    if bool(args.data) == bool(args.paths):
        raise flags.Error("expected either --data or a recording; --help shows an example")
    where = args.data or args.paths[0]
    faults = (
        _check_dataset(args)
        if Path(where).is_dir() or not Path(where).exists()
        else _check_recording(args)
    )
    for fault in faults:
        print(f"Fault: {fault}", flush=True)
    if faults:
        raise SeldError(f"{where}: expected no faults, found {len(faults)}")
    print("No faults.")


def _check_recording(args: Arguments) -> list[str]:
    from seld_tf import audio
    from seld_tf.config.arrays import stated_array
    from seld_tf.datasets.dataset import Recording
    from seld_tf.datasets.description import without_recorded_elevation
    from tfrecords_builder.channels import NOT_CHECKED, channel_faults, check_array

    take = one_take(args.paths or [args.data])
    array, header = given_array(args) or stated_array([take]), audio.read_header(take)
    recording = Recording(take.stem, 0, {array.format: take}, None)
    array = without_recorded_elevation(array, [recording]) or array
    faults = channel_faults(take, header, array)
    print(f"Audio: {header.channels} channels at {header.rate} Hz, {header.seconds:.1f} s")
    if array.ambiguity:
        print(f"The array cannot tell: {array.ambiguity}")
    if not faults:
        fit, faults = check_array([take], array)
        print(f"Fit to plane waves: {fit}")
        if fit == NOT_CHECKED:
            raise SeldError(
                f"{take}: expected a sound that stands out as a plane wave would for "
                f"{array.title}, found none; the array is not verified"
            )
    return faults


def _check_dataset(args: Arguments) -> list[str]:
    from seld_tf.datasets.layout import named_formats
    from seld_tf.reports.tables import markdown

    data = args.data or args.paths[0]
    formats = sorted(set(args.format)) or named_formats(data)
    array = given_array(args)
    start_tensorflow(split_ops=False)
    from tfrecords_builder.check import check

    report = check(data, formats, array)
    print(*(f"{topic}: {fact}" for topic, fact in report.facts.items()), sep="\n", end="\n\n")
    splits = sorted({split for own in report.classes.values() for split in own})
    if splits:
        rows = [[name, *(str(own[s]) for s in splits)] for name, own in report.classes.items()]
        print(markdown([["Events", *(f"Split {split}" for split in splits)], *rows]))
    for text in report.notes:
        print(f"Note: {text}")
    return report.faults
