"""List the events in recordings: class, onset, offset, azimuth, elevation, confidence.

    seld-tf predict --array respeaker_usb recording.wav
    seld-tf predict --array respeaker_usb --model audioset recording.wav
    seld-tf predict --model model.tflite recording.wav

AUDIO is files, or folders of them, of any length and sample rate. Mono files whose names differ
only in a last number, or in W, X, Y and Z, are the channels of one recording.
"""

import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, load_model
from seld_tf.console import note
from seld_tf.errors import SeldError

if TYPE_CHECKING:
    from seld_tf.audio import Take
    from seld_tf.events import Event
    from seld_tf.inference import Card, Model

_ENDINGS = {
    "events": ".csv",
    "tracks": ".csv",
    "dcase": ".csv",
    "audacity": ".txt",
    "raven": ".Table.1.selections.txt",
}


def define(options: Options) -> None:
    options.paths("one or more audio files", 1, math.inf)
    options.model("locator")
    options.classes()
    text = "Write one file for each recording into this folder, instead of printing."
    options.add(flags.DEFINE_string, "out", None, text)
    text = (
        "tracks has each event's path, a row for every 0.1 s. dcase is the challenge's format. "
        "audacity and raven are for those programs."
    )
    options.add(flags.DEFINE_enum, "format", "events", list(_ENDINGS), text)
    text = (
        "Write what a beam hears of each event into this folder, as a WAV file that its row names."
    )
    options.add(flags.DEFINE_string, "sounds_out", None, text)
    options.metric("The year of the dcase format. By default, that of the model's training data.")
    options.array("the model's, or those that the audio's header names")
    options.fuma()
    text = (
        "For a model that needs both formats: the MIC twin of the FOA audio, or a folder of twins."
    )
    options.add(flags.DEFINE_string, "mic", None, text)
    options.threshold()
    options.report_other()
    options.run_overrides()
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf import storage
    from seld_tf.audio import read_header
    from seld_tf.datasets.description import CLASSES_FILE
    from seld_tf.events import extra_columns, format_events, format_tracks
    from seld_tf.inference.lite import takes_any_array
    from seld_tf.storage.paths import local

    takes = _find_takes(args.paths)
    _check_flags(args, takes)
    array = given_array(args)
    if not array and takes_any_array(args.model):
        from seld_tf.config.arrays import load_array, stated_array

        array = load_array("fuma") if args.fuma else stated_array(takes)
    model = load_model(args, array).with_others(args.report_other)
    card = model.card
    sources = _with_twins(takes, args.mic, len(card.formats)) if args.mic else takes
    layout = model.layout.only(card.formats[0]) if args.mic else model.layout
    rates = {}
    for take in takes:
        header = read_header(take)
        layout.as_stated(take, header.ambisonics).picks(take, header.channels)
        rates[str(take)] = header.rate
    if card.names_sources:
        note_bandwidth(rates, card.sample_rate)
    if args.out and args.format == "dcase":  # whose numbers mean nothing without their order
        names = "".join(f"{name}\n" for name in card.classes)
        storage.write_new(local(args.out) / CLASSES_FILE, names.encode())

    listed, unknown = [], {array.ambiguity for array in layout.arrays} - {""}
    always_ambiguous, of_sounds = bool(unknown), ["sound_file"] if args.sounds_out else []
    try:
        for take, source in zip(takes, sources, strict=True):
            events = model.predict(source, check_format=args.check_format, fuma=args.fuma)
            unknown |= {event.ambiguous for event in events if event.ambiguous}
            extras = extra_columns(events, always_ambiguous, card.gives_distance) + of_sounds
            if args.sounds_out:
                events = _with_sound_files(args, model, source, events, take.stem, rates[str(take)])
            text = _format(args, card, events, extras, rates[str(take)])
            if args.out:
                storage.write_new(
                    local(args.out) / (take.stem + _ENDINGS[args.format]), text.encode()
                )
            elif len(takes) == 1:
                print(text, end="")
            else:
                listed.append((str(take), events))
    finally:  # one table, once it is known whether any recording needs the last column
        write = format_tracks if args.format == "tracks" else format_events
        for index, (name, events) in enumerate(listed):
            extras = extra_columns([], bool(unknown), card.gives_distance) + of_sounds
            print(write(events, name, index == 0, extras), end="")
    if unknown and args.format == "dcase":  # which has no column to say so
        words = " or ".join(sorted(unknown))
        note(f"This array cannot tell {words}, so each direction is one of several possible.")


def _check_flags(args: Arguments, takes: Sequence[Take]) -> None:
    folder = args.out or args.sounds_out
    if folder and len({take.stem for take in takes}) < len(takes):
        raise SeldError(f"{folder}: expected recordings with different names, found a repeated one")
    if args.format not in ("events", "tracks") and len(takes) > 1 and not args.out:
        raise SeldError(
            f"expected --out, because the {args.format} format does not name the recording"
        )
    if args.format == "dcase" and args.report_other:
        raise SeldError("--report_other: expected events or tracks; dcase has no number for other")
    if args.sounds_out and args.format in ("dcase", "audacity"):
        raise SeldError(
            f"--sounds_out: expected a format with a column for it, found {args.format}"
        )
    if args.out and args.out.lower().endswith((".csv", ".txt")):
        raise SeldError(f"--out {args.out}: expected a folder; for one file, redirect the output")


def _format(
    args: Arguments, card: Card, events: list[Event], extras: list[str], rate: float
) -> str:
    from seld_tf.datasets import challenge
    from seld_tf.events import format_events, format_tracks
    from seld_tf.events.audacity import format_label_track
    from seld_tf.events.writers import format_raven

    year = int(args.metric or card.year)
    match args.format:
        case "dcase":
            return challenge.format_rows(challenge.predicted_rows(events, card.classes, year), year)
        case "audacity":
            return format_label_track(events)
        case "raven":
            return format_raven(events, rate / 2, extras)
        case "tracks":
            return format_tracks(events, extras=extras)
    return format_events(events, extras=extras)


def _with_sound_files(
    args: Arguments, model: Model, source: Any, events: list[Event], stem: str, rate: float
) -> list[Event]:
    """Writes each event's sound in floating point, in which no beam can clip."""
    from scipy.io import wavfile

    from seld_tf import storage
    from seld_tf.storage.paths import local

    named = list(events)
    for index, samples in model.sounds_as_they_end(source, events, fuma=args.fuma):
        label = "_".join(re.findall(r"\w+", events[index].label))[:40]
        path = local(args.sounds_out) / f"{stem}_{index + 1:03}_{label}.wav"
        wavfile.write(content := io.BytesIO(), round(rate), samples)
        storage.write_new(path, content.getvalue())
        named[index] = replace(events[index], sound_file=str(path))
    return named


def note_bandwidth(rates: Mapping[str, float], model_rate: int) -> None:
    """Takes each recording's rate, by its name."""
    slow = [name for name, rate in rates.items() if rate < 0.9 * model_rate]
    if slow:
        others = f" and {len(slow) - 1} more" if len(slow) > 1 else ""
        note(
            f"{slow[0]}{others}: audio at {rates[slow[0]]} Hz lacks frequencies that the model "
            "uses, so classes may be wrong. Use a higher sample rate, or train with that rate in "
            "the array's file."
        )


def _find_takes(paths: Sequence[str]) -> list[Take]:
    from seld_tf.audio import SUFFIXES, group_takes
    from seld_tf.datasets.listing import walk

    found = []
    for path in map(Path, paths):
        files = walk(path, SUFFIXES) if path.is_dir() else [path]
        if not files or not files[0].exists():
            raise SeldError(f"{path}: expected an audio file or a folder of them, found none")
        found += files
    return group_takes(found)


def _with_twins(takes: list[Take], mic: str, formats: int) -> list[dict[str, Take]]:
    if formats < 2:
        raise SeldError("--mic: expected a model that needs both formats, found one that needs one")
    found = _find_takes([mic])
    twins = {take.stem: take for take in found}
    if len(twins) < len(found):
        raise SeldError(f"{mic}: expected files with different names, found a repeated one")
    if len(takes) == 1 and Path(mic).is_file():
        twins = {takes[0].stem: found[0]}
    for take in takes:
        if take.stem not in twins:
            raise SeldError(f"{take}: expected a MIC file of the same name in {mic}, found none")
    return [{"foa": take, "mic": twins[take.stem]} for take in takes]
