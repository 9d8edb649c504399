"""Report events live, as JSON Lines: onset, direction and offset.

    arecord -c 6 -r 16000 -f S16_LE -t raw | seld-tf stream --array respeaker_usb

AUDIO is a file, or - (the default) for standard input: a WAV stream, or raw interleaved PCM, which
must be what --rate, --encoding and --channels say. The model is the built-in locator, or the
.tflite export of a causal preset such as compact_stream.
"""

import json
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, one_take
from seld_tf.cli.predict import note_bandwidth


def define(options: Options) -> None:
    options.paths("at most one audio file, or the mono files of one take", 0, 64)
    options.add(flags.DEFINE_string, "model", "locator", "The built-in locator, or a .tflite file.")
    options.add(
        flags.DEFINE_integer, "rate", None, "The sample rate of raw PCM. By default, the device's."
    )
    text = "The little-endian sample type of raw PCM; s24 has three bytes, and s24in32 is S24_LE."
    encodings = ["u8", "s16", "s24", "s24in32", "s32", "f32", "f64"]
    options.add(flags.DEFINE_enum, "encoding", "s16", encodings, text)
    text = "The channel count of raw PCM. By default, that of the model's device."
    options.add(flags.DEFINE_integer, "channels", None, text)
    text = "Seconds between an event's direction lines."
    options.add(flags.DEFINE_float, "report_seconds", 0.1, text, 0, 3600)
    options.array("the model's, or those that the audio's header names")
    options.classes()
    options.threshold()
    options.report_other()
    options.fuma()
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf import audio
    from seld_tf.audio import pipes
    from seld_tf.audio.wav import WavHeader
    from seld_tf.inference import Stream
    from seld_tf.inference.lite import open_lite, takes_any_array

    array = given_array(args)
    open_model = partial(open_lite, args.model, classes=args.classes)
    model = open_model(array) if array or not takes_any_array(args.model) else None
    device = model.card.layout_for(array).arrays[0] if model else None
    take = one_take(args.paths or ["-"])
    if args.fuma or (device and device.ambisonics == "fuma"):
        take = audio.as_fuma(take)
    with ExitStack() as opened:
        header: audio.Header | WavHeader
        if isinstance(take, Path) and (str(take) == "-" or take.suffix.lower() in (".raw", ".pcm")):
            piped = str(take) == "-"
            pipe = sys.stdin.buffer if piped else opened.enter_context(take.open("rb"))
            channels = args.channels or (device.usual_channels if device else None)
            rate = args.rate or (device.rate if device and not device.measured else None)
            header, blocks = pipes.open_pipe(pipe, channels, rate, args.encoding)
            name = pipes.NAME if piped else str(take)
        else:
            name, header, blocks = str(take), audio.read_header(take), audio.file_blocks(take)
        stated = "fuma" if args.fuma else header.ambisonics
        if model is None:
            from seld_tf.config.arrays import array_from_header

            model = open_model(array_from_header(name, header.channels, stated))
        model.card.layout_for(array).as_stated(name, stated).picks(name, header.channels)
        stream = Stream(
            model,
            header.rate,
            report_seconds=args.report_seconds,
            check_format=args.check_format,
            array=array,
            stated=stated,
            threshold=args.threshold,
            report_other=args.report_other,
        )
        if model.card.names_sources:
            note_bandwidth({name: header.rate}, model.card.sample_rate)
        # Ctrl-C is the usual way to end a live stream: what is sounding still gets its offset.
        with suppress(KeyboardInterrupt):
            for block in blocks:
                _emit(stream.push(block))
    _emit(stream.close())


def _emit(updates: list[Any]) -> None:
    for update in updates:
        fields = {k: round(v, 3) if isinstance(v, float) else v for k, v in vars(update).items()}
        if update.message:
            fields = {key: fields[key] for key in ("kind", "time", "message")}
        fields = {key: value for key, value in fields.items() if value not in ("", None)}
        print(json.dumps(fields), flush=True)
