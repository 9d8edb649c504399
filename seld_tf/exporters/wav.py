"""Reads 16-bit WAV bytes inside a graph, by the rules of `seld_tf.audio.wav`.

`tf.audio.decode_wav` refuses the extensible header, which most programs write for four channels.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf

from seld_tf.audio import Layout, wav
from seld_tf.errors import SeldError
from seld_tf.geometry.arrays import MOST_RECORDED
from seld_tf.geometry.channels import TITLES


def require(condition: Any, *message: Any) -> Any:
    """An op that fails the request with this message unless the condition holds throughout."""
    return tf.debugging.Assert(tf.reduce_all(condition), list(message))


def decode_wav(file: Any, layout: Layout) -> tuple[Any, Any]:
    """Samples `(samples, channels)` of a device's own file as the layout has them, and the rate."""
    length = tf.cast(tf.strings.length(file), tf.int64)

    def read(start: Any, size: Any) -> Any:
        return tf.strings.substr(
            file, tf.clip_by_value(tf.cast(start, tf.int64), 0, length), tf.cast(size, tf.int64)
        )

    def number(start: Any, size: int) -> Any:
        digits = tf.io.decode_raw(read(start, size), tf.uint8, fixed_length=size)
        return tf.reduce_sum(tf.cast(digits, tf.int64) * [256**n for n in range(size)])

    def find(tag: str) -> Any:
        """Where the chunk's content starts; past the end if there is none."""
        (start,) = tf.while_loop(
            lambda at: (at < length) & (read(at, 4) != tag),
            lambda at: [at + 8 + (number(at + 4, 4) + 1) // 2 * 2],
            [tf.constant(12, tf.int64)],
            maximum_iterations=1000,
        )
        return tf.where(read(start, 4) == tag, start + 8, length + 1)

    fmt, data = find("fmt "), find("data")
    fields = {name: number(fmt + at, size) for name, (at, size) in wav.FORMAT_FIELDS.items()}
    extended, channels = fields["kind"] == wav.EXTENSIBLE, fields["channels"]
    kind = tf.where(extended, fields["extended_kind"], fields["kind"])
    size, present = number(data - 4, 4), length - data
    # What follows the stated size is audio too, unless it is a chunk or mere padding.
    named = tf.strings.regex_full_match(read(data + size, 4), wav.CHUNK_NAME)
    chunk = named & (number(data + size + 4, 4) <= wav.MAX_CHUNK_BYTES)
    chunk |= tf.strings.regex_full_match(read(data + size, 5), wav.ID3_START)
    stale = ~chunk & ((present - size > wav.TRAILING_BYTES) | (size == 0))
    size = tf.where(wav.is_unknown_size(size) | stale, present, size)
    is_wav = (read(0, 4) == "RIFF") & (read(8, 4) == "WAVE") & (data <= length)
    picks = tf.gather(_picks(layout), tf.minimum(channels, MOST_RECORDED + 1))
    expected = (
        f"{layout.channels} channels" if layout.arrays[1:] else layout.arrays[0].expected_channels
    )
    checks = [
        require(
            is_wav & (kind == wav.PCM) & (fields["bits"] == 16), "expected a 16-bit PCM WAV file"
        ),
        require(~is_wav | (picks[0] >= 0), f"expected {expected}, found", channels),
        require(~is_wav | (size <= present), "expected a whole WAV file, found a truncated one"),
    ]
    fuma = extended & (read(fmt + wav.FORMAT_FIELDS["family"][0], 4) == wav.FUMA_MARK)
    metadata = tf.strings.join([read(0, data), read(data + size, length)])
    for ambisonics, pattern in wav.STATED_AMBISONICS.items():
        if ambisonics != layout.arrays[0].ambisonics:
            # The pattern is matched as UTF-8, which the header's numbers are not.
            text = tf.strings.unicode_transcode(metadata, "ISO-8859-1", "UTF-8")
            stated = tf.strings.regex_full_match(text, f"(?s).*(?:{pattern}).*")
            stated |= fuma & (ambisonics == "fuma")
            checks.append(
                require(~stated, f"expected the model's channels, found {TITLES[ambisonics]}")
            )
    with tf.control_dependencies(checks):
        samples = tf.io.decode_raw(read(data, size - size % (2 * channels)), tf.int16)
        samples = tf.reshape(tf.cast(samples, tf.float32) / 32768, (-1, channels))
        mixer = layout.to_acn(np.eye(layout.channels, dtype=np.float32))
        return tf.gather(samples, picks, axis=1) @ mixer, tf.cast(fields["rate"], tf.int32)


def _picks(layout: Layout) -> np.ndarray:
    """For each number of channels that a file may have, those to take; -1 if it does not fit."""
    table = np.full((MOST_RECORDED + 2, layout.channels), -1)
    for found in range(MOST_RECORDED + 1):
        with suppress(SeldError):
            table[found] = layout.picks("", found)
    return table
