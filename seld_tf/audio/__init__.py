"""Audio from files, arrays and pipes, checked and resampled."""

from seld_tf.audio.conditioner import Conditioner, Layout
from seld_tf.audio.files import SUFFIXES, Header, file_blocks, read_excerpt, read_header
from seld_tf.audio.inputs import AudioInput, Blocks, check_lengths, read_microphones
from seld_tf.audio.samples import PEAK_LIMIT, to_float
from seld_tf.audio.takes import MonoFiles, Take, as_fuma, path_of
from seld_tf.audio.track_files import group_takes

__all__ = [
    "PEAK_LIMIT",
    "SUFFIXES",
    "AudioInput",
    "Blocks",
    "Conditioner",
    "Header",
    "Layout",
    "MonoFiles",
    "Take",
    "as_fuma",
    "check_lengths",
    "file_blocks",
    "group_takes",
    "path_of",
    "read_excerpt",
    "read_header",
    "read_microphones",
    "to_float",
]
