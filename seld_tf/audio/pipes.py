"""Reads live audio from a pipe, handing on each block as soon as it arrives."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from seld_tf.audio import wav
from seld_tf.audio.wav import WavHeader
from seld_tf.errors import SeldError

NAME = "audio stream"
_OTHER_CONTAINERS = (b"fLaC", b"OggS", b"FORM", b"riff", b"caff", b".snd", b"RIFX", b"wvpk")
_READ_BYTES = 1 << 16


def open_pipe(
    pipe: Any, channels: int | None, rate: int | None, encoding: str
) -> tuple[WavHeader, Iterator[np.ndarray]]:
    """What the audio is, and its blocks `(samples, channels)`. A part of a sample at the end is
    dropped.

    `arecord` and `sox` put a WAV header first unless told not to. If there is one, it overrules the
    arguments, which describe raw PCM.
    """
    start = pipe.read(4)
    if start in _OTHER_CONTAINERS:
        raise SeldError(
            f"{NAME}: expected raw PCM or WAV, found a file that starts with {start.decode()}; "
            "give its path instead of piping it"
        )
    if start in wav.SIGNATURES:
        header, start = wav.read_header(pipe, NAME), b""
    elif not start and rate is None:
        raise SeldError(f"{NAME}: expected audio, found that it ended before its first byte")
    elif rate is None:
        raise SeldError(f"{NAME}: expected --rate, because raw PCM does not state its sample rate")
    elif channels is None:
        raise SeldError(f"{NAME}: expected --channels, because raw PCM does not state their number")
    else:
        header = WavHeader(rate, channels, encoding, None, None)
    if not header.encoding or header.channels < 1:
        raise SeldError(f"{NAME}: expected channels of integers or floats, found another encoding")
    return header, _blocks(_pieces(pipe, header.size), start, header.encoding, header.channels)


def _pieces(pipe: Any, size: int | None) -> Iterator[bytes]:
    """The audio's bytes. They go on past the stated size, unless a chunk starts there."""
    if size is not None:
        left = size
        while left and (piece := pipe.read1(min(left, _READ_BYTES))):
            left -= len(piece)
            yield piece
        following = pipe.read(wav.TRAILING_BYTES + 1)
        if len(following) <= wav.TRAILING_BYTES or wav.is_chunk(following[size % 2 :]):
            return
        yield following
    while piece := pipe.read1(_READ_BYTES):
        yield piece


def _blocks(
    pieces: Iterator[bytes], held: bytes, encoding: str, channels: int
) -> Iterator[np.ndarray]:
    frame = channels * wav.ENCODINGS[encoding][0]
    for piece in pieces:
        held += piece
        whole = len(held) - len(held) % frame
        yield wav.decode(held[:whole], encoding, channels)
        held = held[whole:]
