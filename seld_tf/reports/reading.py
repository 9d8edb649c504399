"""Reads the events of any file that a command writes or takes, to draw them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from seld_tf.datasets import challenge, frame_files
from seld_tf.datasets.description import listed_classes
from seld_tf.datasets.editions import recognise
from seld_tf.errors import SeldError
from seld_tf.events import MAX_CLASSES, Event, delimited, from_path, read_events


def read_any(path: Path) -> list[Event]:
    """Events, tracks, the lines of `stream`, or a challenge file of any year."""
    lines = [line for line in delimited.read_lines(path) if line.strip()]
    if lines and lines[0].lstrip().startswith("{"):
        return _from_stream(lines, path)
    if not frame_files.holds_frames(path):
        return read_events(path, needs_elevation=False, needs_direction=False)
    year = 2019 if frame_files.has_2019_columns(path) else 2020
    edition = recognise([path])
    classes = listed_classes(*path.resolve().parents[:3]) or (edition and edition.classes)
    classes = classes or tuple(f"class {number}" for number in range(MAX_CLASSES))
    return challenge.to_events(frame_files.read_labels(path, len(classes), year), classes, year)


def _from_stream(lines: list[str], path: Path) -> list[Event]:
    """An event that was still sounding when the lines end lasts until its last one."""
    updates: dict[int, list[dict]] = {}
    try:
        for update in map(json.loads, lines):
            if "id" in update:
                updates.setdefault(update["id"], []).append(update)
        return [_joined(own) for own in updates.values()]
    except (ValueError, KeyError, TypeError) as error:
        raise SeldError(f"{path}: expected the lines of `seld-tf stream` ({error!r})") from None


def _joined(updates: list[dict]) -> Event:
    first, last = updates[0], updates[-1]
    moments = [update for update in updates if update["kind"] != "offset"] or [last]
    path = np.array([[u["time"], u["azimuth"], u["elevation"]] for u in moments], float)
    metres = np.full(len(path), np.nan)
    event = from_path(str(last["label"]), float(first["time"]), float(last["time"]), path, metres)
    return replace(event, ambiguous=str(last.get("ambiguous", "")))
