"""Finds damage in an export before it is run. A damaged one would run, and invent events."""

import hashlib
import re

import numpy as np

from seld_tf.errors import SeldError

_ZEROS = 2048  # bytes in a row; a failed copy or a bad sector leaves more
_SLACK = 64  # the padding around a constant


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def damaged(where: object, finding: object) -> SeldError:
    return SeldError(f"{where}: expected a whole model, found damage ({finding}); copy it again")


def check_sum(content: bytes, expected: str, where: object) -> None:
    if checksum(content) != expected:
        raise damaged(where, "its checksum differs")


def check_zeros(flatbuffer: bytes, where: object) -> None:
    """For a TFLite file from before there were checksums. A long run of zeros is damage, unless it
    lies in a sparse constant, as the mel filters are, or is a first row, as GCC's sine of 0 is."""
    if bytes(_ZEROS) not in flatbuffer:
        return
    try:
        constants = _constants(flatbuffer)
    except Exception as error:  # the schema's reader checks nothing, and fails in any way
        raise damaged(where, "its structure is broken") from error
    for run in re.finditer(b"\0{%d,}" % _ZEROS, flatbuffer):
        start, end = next(
            (
                span
                for span in constants
                if span[0] - _SLACK <= run.start() < run.end() <= span[1] + _SLACK
            ),
            (0, 0),
        )
        rest = flatbuffer[start : run.start()] + flatbuffer[run.end() : end]
        if not end or (run.start() > start and rest.count(0) < len(rest) / 2):
            raise damaged(where, f"{len(run[0])} bytes of zeros")


def _constants(flatbuffer: bytes) -> list[tuple[int, int]]:
    """Where each starts and ends."""
    from ai_edge_litert.schema_py_generated import Model

    model, base = Model.GetRootAs(flatbuffer), np.frombuffer(flatbuffer, np.uint8).ctypes.data
    buffers = map(model.Buffers, range(model.BuffersLength()))
    arrays = [buffer.DataAsNumpy() for buffer in buffers if buffer.DataLength()]
    return [(array.ctypes.data - base, array.ctypes.data - base + array.size) for array in arrays]
