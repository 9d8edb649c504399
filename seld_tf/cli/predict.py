"""List the events in recordings: class, onset, offset, azimuth, elevation, confidence.

    seld-tf predict --model model.tflite recording.wav

AUDIO is files, or folders of them, of any length and sample rate.
"""

import math
from pathlib import Path

from absl import flags

from seld_tf.cli.options import Arguments, Options, load_model
from seld_tf.console import note
from seld_tf.errors import SeldError


def define(options: Options) -> None:
    options.paths("one or more audio files", 1, math.inf)
    options.model()
    text = "Write one CSV file for each recording into this folder, instead of printing."
    options.add(flags.DEFINE_string, "out", None, text)
    text = "dcase is the challenge's frame format."
    options.add(flags.DEFINE_enum, "format", "events", ["events", "dcase"], text)
    options.metric("The year of that format. By default, that of the model's training data.")
    options.fuma()
    text = (
        "For a model that needs both formats: the MIC twin of the FOA audio, or a folder of twins."
    )
    options.add(flags.DEFINE_string, "mic", None, text)
    options.run_overrides()
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf import storage
    from seld_tf.audio import read_header
    from seld_tf.datasets import challenge
    from seld_tf.events import format_events
    from seld_tf.storage.paths import local

    paths = [file for path in args.paths for file in _audio_files(Path(path))]
    if args.out and len({path.stem for path in paths}) < len(paths):
        raise SeldError(
            f"{args.out}: expected recordings with different names, found a repeated one"
        )
    if args.format == "dcase" and len(paths) > 1 and not args.out:
        raise SeldError("expected --out, because the dcase format does not name the recording")
    if args.out and args.out.lower().endswith(".csv"):
        raise SeldError(f"--out {args.out}: expected a folder; for one file, redirect the output")
    model = load_model(args.model, args.set)
    card, year = model.card, int(args.metric or model.card.year)
    channels = card.layout.file_channels if args.mic else card.channels
    for path, header in [(path, read_header(path, channels)) for path in paths]:
        note_bandwidth(path, header.rate, model.card.sample_rate)
    if card.ambiguous and args.format == "dcase":  # which has no column to say so
        note(
            f"This array cannot tell {card.ambiguous}: a direction stands for all that sound alike."
        )
    sources = _with_twins(paths, Path(args.mic), len(model.card.formats)) if args.mic else paths
    for index, (path, source) in enumerate(zip(paths, sources, strict=True)):
        events = model.predict(source, check_format=args.check_format, fuma=args.fuma)
        if args.format == "dcase":
            text = challenge.format_rows(challenge.predicted_rows(events, card.classes, year), year)
        elif args.out or len(paths) == 1:
            text = format_events(events, ambiguous=card.ambiguous)
        else:
            text = format_events(events, str(path), not index, card.ambiguous)
        if args.out:
            storage.write_new(local(args.out) / f"{path.stem}.csv", text.encode())
        else:
            print(text, end="", flush=True)


def note_bandwidth(name: object, rate: float, model_rate: int) -> None:
    if rate < 0.9 * model_rate:
        note(
            f"{name}: at {rate} Hz it lacks frequencies that the model uses; classes may be wrong."
        )


def _audio_files(path: Path) -> list[Path]:
    from seld_tf.audio import SUFFIXES
    from seld_tf.datasets.listing import walk

    files = walk(path, SUFFIXES) if path.is_dir() else [path]
    if not files or not files[0].exists():
        raise SeldError(f"{path}: expected an audio file or a folder of them, found none")
    return files


def _with_twins(paths: list[Path], mic: Path, formats: int) -> list[dict[str, Path]]:
    if formats < 2:
        raise SeldError("--mic: expected a model that needs both formats, found one that needs one")
    files = _audio_files(mic)
    twins = {path.stem: path for path in files}
    if len(twins) < len(files):
        raise SeldError(f"{mic}: expected files with different names, found a repeated one")
    if len(paths) == 1 and mic.is_file():
        twins = {paths[0].stem: mic}
    for path in paths:
        if path.stem not in twins:
            raise SeldError(f"{path}: expected a MIC file of the same name in {mic}, found none")
    return [{"foa": path, "mic": twins[path.stem]} for path in paths]
