"""Delimited text as people and spreadsheets save it."""

import csv
import math
from pathlib import Path

from seld_tf.errors import SeldError

SEPARATORS = ",;\t|"


def read_lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SeldError(f"{path}: expected UTF-8 text, found another encoding") from None
    return text.replace("−", "-").split("\n")


def split(line: str, separator: str) -> list[str]:
    """The trimmed cells of a line, less the empty ones at its end."""
    cells = [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def number(cell: str) -> float | None:
    """A finite number with a decimal point or comma, or None."""
    try:
        value = float(cell.replace(",", ".").removesuffix("°"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a user's text as a formula. `from_text` undoes it."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "'")) else cell


def from_text(cell: str) -> str:
    return cell.removeprefix("'")
