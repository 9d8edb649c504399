"""Reads 16-bit WAV bytes inside a graph.

`tf.audio.decode_wav` refuses the extensible header, which most programs write for four channels.
"""

from typing import Any

import tensorflow as tf

from seld_tf.audio import FUMA_MARK, UNKNOWN_SIZES

_PCM, _EXTENSIBLE = 1, 0xFFFE


def require(condition: Any, *message: Any) -> Any:
    """An op that fails the request with this message unless the condition holds throughout."""
    return tf.debugging.Assert(tf.reduce_all(condition), list(message))


def decode_wav(file: Any, channels: int) -> tuple[Any, Any]:
    """Samples `(samples, channels)` and the sample rate."""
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
    kind = tf.where(number(fmt, 2) == _EXTENSIBLE, number(fmt + 24, 2), number(fmt, 2))
    size = number(data - 4, 4)
    unknown = [(size >= span.start) & (size < span.stop) for span in UNKNOWN_SIZES]
    # A size of 0 is true if what follows is a whole chunk, such as tags, and not samples.
    named = tf.strings.regex_full_match(read(data, 4), "[ -~]{4}")
    empty = (size == 0) & named & (data + 8 + number(data + 4, 4) <= length)
    size = tf.where(tf.reduce_any(unknown) & ~empty, length - data, size)
    fuma = (number(fmt, 2) == _EXTENSIBLE) & (read(fmt + 28, 4) == FUMA_MARK)
    wav = (read(0, 4) == "RIFF") & (read(8, 4) == "WAVE") & (data <= length)
    checks = [
        require(
            wav & (kind == _PCM) & (number(fmt + 14, 2) == 16), "expected a 16-bit PCM WAV file"
        ),
        require(
            ~wav | (number(fmt + 2, 2) == channels),
            f"expected {channels} channels, found",
            number(fmt + 2, 2),
        ),
        require(~fuma, "expected ambisonics in ACN order, found FuMa B-format"),
        require(~wav | (data + size <= length), "expected a whole WAV file, found a truncated one"),
    ]
    with tf.control_dependencies(checks):
        samples = tf.io.decode_raw(read(data, size - size % (2 * channels)), tf.int16)
        samples = tf.reshape(tf.cast(samples, tf.float32) / 32768, (-1, channels))
        return samples, tf.cast(number(fmt + 4, 4), tf.int32)
