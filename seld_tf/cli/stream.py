"""Report events live, as JSON Lines: onset, direction and offset.

    arecord -c 4 -r 48000 -f S16_LE -F 40000 | seld-tf stream --model model.tflite

AUDIO is a file, or - (the default) for standard input: a WAV stream, or raw interleaved PCM, which
must be what --rate, --encoding and --channels say. The model is the .tflite export of a causal
preset such as compact_stream.
"""

import json
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from absl import flags

from seld_tf.cli.options import Arguments, Options
from seld_tf.cli.predict import note_bandwidth


def define(options: Options) -> None:
    options.paths("at most one audio file", 0, 1)
    options.required("model", "A .tflite file.")
    options.add(flags.DEFINE_integer, "rate", None, "The sample rate of raw PCM, which needs it.")
    text = "The little-endian sample type of raw PCM; s24 has three bytes."
    options.add(flags.DEFINE_enum, "encoding", "s16", ["s16", "s24", "s32", "f32"], text)
    text = "The channel count of raw PCM, to be checked against the model's."
    options.add(flags.DEFINE_integer, "channels", None, text)
    text = "Seconds between an event's direction lines."
    options.add(flags.DEFINE_float, "report_seconds", 0.1, text, 0, 3600)
    options.fuma()
    options.check_format()


def run(args: Arguments) -> None:
    from seld_tf import audio
    from seld_tf.audio import pipes
    from seld_tf.inference import Stream
    from seld_tf.inference.tflite import read_card

    card, path = read_card(args.model), (args.paths or ["-"])[0]
    with ExitStack() as opened:
        if path == "-" or Path(path).suffix.lower() in (".raw", ".pcm"):
            pipe = sys.stdin.buffer if path == "-" else opened.enter_context(Path(path).open("rb"))
            rate, fuma, blocks = pipes.open_pipe(
                pipe, card.channels, args.rate, args.encoding, args.channels
            )
        else:
            rate = audio.read_header(path, card.channels).rate
            fuma, blocks = audio.is_fuma(path), audio.file_blocks(path, card.channels)
        stream = Stream(args.model, rate, args.report_seconds, args.check_format, fuma or args.fuma)
        note_bandwidth(path, rate, card.sample_rate)
        # Ctrl-C is the usual way to end a live stream: what is sounding still gets its offset.
        with suppress(KeyboardInterrupt):
            for block in blocks:
                _emit(stream.push(block))
    _emit(stream.close())


def _emit(updates: list[Any]) -> None:
    for update in updates:
        fields = {k: round(v, 3) if isinstance(v, float) else v for k, v in vars(update).items()}
        if not update.ambiguous:
            del fields["ambiguous"]
        print(json.dumps(fields), flush=True)
