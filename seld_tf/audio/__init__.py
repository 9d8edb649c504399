"""Audio from files, arrays and pipes, checked and resampled."""

from seld_tf.audio.files import (
    FUMA_MARK,
    PEAK_LIMIT,
    SUFFIXES,
    UNKNOWN_SIZES,
    AudioInput,
    Conditioner,
    Header,
    Layout,
    blocks,
    check_lengths,
    file_blocks,
    is_fuma,
    read_excerpt,
    read_header,
    to_float,
)

__all__ = [
    "FUMA_MARK",
    "PEAK_LIMIT",
    "SUFFIXES",
    "UNKNOWN_SIZES",
    "AudioInput",
    "Conditioner",
    "Header",
    "Layout",
    "blocks",
    "check_lengths",
    "file_blocks",
    "is_fuma",
    "read_excerpt",
    "read_header",
    "to_float",
]
