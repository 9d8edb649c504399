"""Reads the challenge's frame files, as systems write them and as spreadsheets save them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf.datasets.challenge import DISTANCE, frame_rate
from seld_tf.errors import SeldError
from seld_tf.events import MAX_SECONDS, MAX_SOURCES, delimited
from seld_tf.events.audacity import is_label_track
from seld_tf.geometry import to_angles

_ROW = r'\d"?(?:[\s,;|]+"?[-+]?[\d.]+"?){2}|^[\s"]*\d+"?[,;\t|]'  # even with a cell spoilt
_HEADER = ("frame", "class", "azi", "ele")
_FEWEST_CM = 20
_STEREO_HEADER = r"azimuth\W+distance"
_LONGEST_VECTOR = 2  # a system's x, y and z need not make a unit vector


def holds_frames(path: Path) -> bool:
    """Whether a label file lists frames. One that lists events has a header that says so, or is
    an Audacity label track."""
    lines = delimited.read_lines(path)
    header = r"onset|(start|begin).?time|\bevent\b.*\btime\b|\btime\b.*\bevent\b"
    return not (re.search(header, "".join(lines[:50]).lower()) or is_label_track(path, lines))


def read_labels(path: Path, classes: int, year: int) -> np.ndarray:
    """`read_rows` for references. The challenge's give distances in whole centimetres, and others
    often in metres."""
    rows = read_rows(path, classes, year)
    rows[rows[:, DISTANCE] <= 0, DISTANCE] = np.nan
    distances = rows[np.isfinite(rows[:, DISTANCE]), DISTANCE]
    if len(distances) and np.all(distances % 1 == 0) and np.median(distances) >= _FEWEST_CM:
        rows[:, DISTANCE] /= 100
    return rows


def read_rows(path: Path, classes: int, year: int = 2019) -> np.ndarray:
    """Rows as `challenge` describes them, with the angles as written."""
    columns = "frame, class, azimuth, elevation"
    columns = columns if year == 2019 else columns.replace("class,", "class, source,")
    expected = f"{path}: expected rows of {columns}"
    lines = delimited.read_lines(path)
    data = _data_lines(lines, expected)
    if not data:
        return np.zeros((0, 6))
    table = delimited.numbers(data, expected)
    above = "".join(lines[: lines.index(data[0])]).lower()
    stereo = year != 2019 and bool(re.search(_STEREO_HEADER, above))
    if stereo and table.shape[1] >= 5:  # 2025's columns, whose last says if a source is on screen
        table = np.column_stack([table[:, :4], 0 * table[:, 0], table[:, 4] / 100])
    if table.shape[1] not in ((4,) if year == 2019 else (5, 6, 7)):
        other = "2019" if table.shape[1] == 4 else "2020 or later"
        hint = f", as for the metric of {other}" if 4 <= table.shape[1] <= 7 else ""
        raise SeldError(f"{expected}, found {table.shape[1]} columns{hint}")

    def require(good: Any, wanted: str) -> None:
        if not good.all():
            line = data[int(np.argmin(good))]
            raise SeldError(
                f"{path}, line {lines.index(line) + 1}: expected {wanted}, found {line:.70}"
            )

    frame, label = table[:, 0], table[:, 1]
    require((np.abs(table) < 1e9).all(axis=1), "finite numbers")
    require((frame == np.floor(frame)) & (frame >= 0), "a whole frame number from 0")
    require(frame <= MAX_SECONDS * frame_rate(year), "a frame within a week")
    require(np.isin(label, np.arange(classes)), f"a class from 0 to {classes - 1}")
    _, which, sizes = np.unique(frame, return_inverse=True, return_counts=True)
    require(sizes[which] <= max(MAX_SOURCES, classes), f"at most {MAX_SOURCES} sources at once")
    if year == 2019:
        return np.column_stack([table, np.zeros(len(table)), np.full(len(table), np.nan)])
    angles, distances = table[:, 3:5], table[:, 5:]
    six = table.shape[1] == 6 and not stereo
    if table.shape[1] == 7 or (six and _ends_in_xyz(table[:, 3:], above, path)):
        distances = table[:, 6:]
        require(table[:, 3:6].any(axis=1), "a direction")
        angles = np.column_stack(to_angles(table[:, 3:6]))
    require(np.abs(angles[:, 0]) <= 360, "an azimuth from -360 to 360")
    require(np.abs(angles[:, 1]) <= 90, "azimuth, then an elevation from -90 to 90")
    metres = distances[:, 0] if distances.size else np.full(len(table), np.nan)
    if not metres.any():  # which stands for none, where the format has no way to leave them out
        metres = np.full(len(table), np.nan)
    return np.column_stack([frame, label, angles, table[:, 2], metres])


def _ends_in_xyz(last: np.ndarray, header: str, path: Path) -> bool:
    """Six columns end in x, y, z, or in azimuth, elevation and distance."""
    if np.abs(last).max() > _LONGEST_VECTOR or re.search(r"azi.*ele.*dist", header):
        return False
    if last[:, 2].min() <= 0 or re.search(r"\bx\W+y\W+z\b", header):
        return True
    whole_degrees = np.all(last[:, :2] == np.rint(last[:, :2]))
    if whole_degrees and not np.all(last == [0, 0, 1]):
        return False
    if not whole_degrees and np.abs(last).max() <= 1:
        return True
    raise SeldError(
        f"{path}: expected x, y, z or azimuth, elevation, distance in the last columns, found "
        "numbers that fit both; add a header that names the six columns"
    )


def has_2019_columns(path: Path) -> bool:
    """Whether a challenge file has four columns. Later years have more."""
    data = _data_lines(delimited.read_lines(path), f"{path}: expected rows of frame, class, ...")
    return bool(data) and delimited.numbers(data[:1], f"{path}: expected numbers").shape[1] == 4


def _data_lines(lines: list[str], expected: str) -> list[str]:
    """Lines above the data are a title or a header, and a header must agree with the format."""
    data = [line for line in lines if line.strip(' ",;\t|') and not line.startswith("# ")]
    start = next((i for i, line in enumerate(data) if re.search(_ROW, line[:200])), None)
    for line in data[:start]:
        named = re.findall("|".join(_HEADER), line.lower())
        if (
            (len(named) > 2 or start is None)
            and tuple(named) != _HEADER
            and not re.search(_STEREO_HEADER, line.lower())
        ):
            raise SeldError(f"{expected}, found {line:.70}")
    return [] if start is None else data[start:]
