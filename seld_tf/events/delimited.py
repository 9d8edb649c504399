"""Delimited text as people and spreadsheets save it."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from seld_tf.errors import SeldError

SEPARATORS = ";\t|,"  # a comma comes last, as it may be a decimal one
MAX_BYTES = 64_000_000
MAX_LINES = 1_000_000
_MAX_LINE = 10_000


def read_lines(path: Path) -> list[str]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise SeldError(f"{path}: expected at most {MAX_BYTES // 10**6} MB, found {size // 10**6}")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SeldError(f"{path}: expected UTF-8 text, found another encoding") from None
    if (count := text.count("\n")) > MAX_LINES:
        raise SeldError(f"{path}: expected at most {MAX_LINES:,} rows, found {count:,}")
    lines = text.split("\n")
    if "\0" in text or max(map(len, lines)) > _MAX_LINE:
        raise SeldError(f"{path}: expected lines of UTF-8 text, found other data")
    return lines


def split(line: str, separator: str) -> list[str]:
    """The trimmed cells of a line, less the empty ones at its end."""
    cells = [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def numbers(lines: list[str], expected: str) -> np.ndarray:
    """A table `(lines, columns)`, far faster than cell by cell. `expected` starts an error."""
    separator = next((s for s in SEPARATORS if s in lines[0]), None)
    text = "\n".join(lines).replace('"', "").replace("−", "-")
    if separator != ",":
        text = text.replace(",", ".")
    try:
        cells = [line.strip(separator) for line in text.split("\n")]
        return np.loadtxt(cells, delimiter=separator, comments=None, ndmin=2)
    except ValueError as error:
        raise SeldError(f"{expected}; {str(error).split(';')[0]:.200}") from None


def number(cell: str) -> float | None:
    """A finite number with a decimal point or comma, or None."""
    try:
        value = float(cell.replace(",", ".").replace("−", "-").removesuffix("°"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def seconds(cell: str) -> float | None:
    """A `number`, or a time on a clock as in 1:02:03.5 or 2:03.5."""
    if not (clock := re.fullmatch(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d*)?)", cell)):
        return number(cell)
    return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a user's text as a formula. `from_text` undoes it."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "'")) else cell


def from_text(cell: str) -> str:
    return cell.removeprefix("'")
