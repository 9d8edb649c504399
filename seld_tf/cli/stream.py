"""Report events live, as JSON Lines: onset, direction and offset.

    seld-tf stream --array respeaker_usb --device respeaker --view
    seld-tf stream --array respeaker_usb --model audioset --view recording.wav

Without --device, AUDIO is a file, or - (the default) for standard input: a WAV stream, or raw
interleaved PCM, which must be what --rate, --encoding and --channels say.
"""

import itertools
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from absl import flags

from seld_tf.cli.options import Arguments, Options, given_array, one_take
from seld_tf.cli.predict import note_bandwidth
from seld_tf.console import note

if TYPE_CHECKING:
    from seld_tf.geometry import Array
    from seld_tf.geometry.channels import Ambisonics


class _Input(NamedTuple):
    """`age` gives how many seconds ago its last sample was recorded."""

    name: str
    rate: int
    channels: int
    ambisonics: Ambisonics | None
    blocks: Iterable[Any]
    age: Callable[[], float] = lambda: 0.0


def define(options: Options) -> None:
    options.paths("at most one audio file, or the mono files of one take", 0, 64)
    text = "The built-in locator or audioset, or the .tflite file of a taught or causal model."
    options.add(flags.DEFINE_string, "model", "locator", text)
    text = "Record from the sound card whose name has this in it. A wrong name lists them."
    options.add(flags.DEFINE_string, "device", None, text)
    text = "Show it on a page on this machine. A file is then played at its own speed."
    options.add(flags.DEFINE_boolean, "view", False, text)
    options.add(
        flags.DEFINE_integer, "port", 8765, "That of the page; 0 takes a free one.", 0, 65535
    )
    options.add(flags.DEFINE_boolean, "loop", False, "Play the file again and again.")
    text = "Add the date and time in UTC to each line."
    options.add(flags.DEFINE_boolean, "wall_clock", False, text)
    text = "The sample rate of raw PCM or of the sound card. By default, the array's."
    options.add(flags.DEFINE_integer, "rate", None, text)
    text = "The little-endian sample type of raw PCM; s24 has three bytes, and s24in32 is S24_LE."
    encodings = ["u8", "s16", "s24", "s24in32", "s32", "f32", "f64"]
    options.add(flags.DEFINE_enum, "encoding", "s16", encodings, text)
    text = "The channel count of raw PCM or of the sound card. By default, the array's."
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
    from seld_tf.inference import Stream
    from seld_tf.inference.lite import open_lite, takes_any_array
    from seld_tf.live.loop import listen

    if args.device and (args.paths or args.loop):
        raise flags.Error("expected either --device, or a recording and any --loop")
    array, open_model = given_array(args), partial(open_lite, args.model, classes=args.classes)
    model = open_model(array) if array or args.device or not takes_any_array(args.model) else None
    with ExitStack() as opened:
        given = _open_input(args, model.card.layout_for(array).arrays[0] if model else None, opened)
        stated = "fuma" if args.fuma else given.ambisonics
        if model is None:
            from seld_tf.config.arrays import array_from_header

            model = open_model(array_from_header(given.name, given.channels, stated))
        card = model.card
        card.layout_for(array).as_stated(given.name, stated).picks(given.name, given.channels)
        stream = Stream(
            model,
            given.rate,
            report_seconds=args.report_seconds,
            check_format=args.check_format,
            array=array,
            stated=stated,
            threshold=args.threshold,
            report_other=args.report_other,
        )
        if card.names_sources:
            note_bandwidth({given.name: given.rate}, card.sample_rate)
        view = None
        if args.view:
            from seld_tf.live.view import View

            about = {
                "model": card.name,
                "array": stream.layout.arrays[0].title,
                "ambiguous": card.ambiguous,
                "named": card.names_sources,
            }
            view = opened.enter_context(View(args.port, about))
            note(f"The live page is {view.url}")
        listen(stream, given.blocks, view, given.age if args.wall_clock else None)


def _open_input(args: Arguments, array: Array | None, opened: ExitStack) -> _Input:
    from seld_tf import audio
    from seld_tf.audio import pipes
    from seld_tf.audio.sound_cards import BLOCK_SECONDS, SoundCard
    from seld_tf.live.loop import at_own_speed

    channels = args.channels or (array.usual_channels if array else None)
    rate = args.rate or (array.rate if array and not array.measured else None)
    take = one_take(args.paths or ["-"])
    piped = str(take) == "-"
    is_raw = piped or (isinstance(take, Path) and take.suffix.lower() in (".raw", ".pcm"))
    if args.loop and is_raw:
        raise flags.Error("--loop: expected an audio file with a header")
    if args.device:
        card = opened.enter_context(closing(SoundCard(args.device, channels, rate)))
        note(f"Recording {card.channels} channels at {card.rate} Hz from {card.name}.")
        described = card.name, card.rate, card.channels, None
        return _Input(*described, card, lambda: time.monotonic() - card.recorded_at)
    header: Any
    if is_raw:
        path = Path(str(take))
        pipe = sys.stdin.buffer if piped else opened.enter_context(path.open("rb"))
        header, blocks = pipes.open_pipe(pipe, channels, rate, args.encoding)
    else:
        if args.fuma or (array and array.ambisonics == "fuma"):
            take = audio.as_fuma(take)
        header = audio.read_header(take)
        size = [round(BLOCK_SECONDS * header.rate)] if args.view else []
        rounds = itertools.count() if args.loop and header.samples else [0]
        blocks = (block for _ in rounds for block in audio.file_blocks(take, *size))
    if args.view and not piped:
        blocks = at_own_speed(blocks, header.rate)
    name = pipes.NAME if piped else str(take)
    return _Input(name, header.rate, header.channels, header.ambisonics, blocks)
