"""A dataset, whatever its layout: recordings with their splits and labels."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from seld_tf import audio
from seld_tf.datasets import challenge, frame_files
from seld_tf.datasets.editions import Edition
from seld_tf.datasets.folds import Folds
from seld_tf.errors import SeldError
from seld_tf.events import Event, read_events
from seld_tf.geometry.arrays import Array
from seld_tf.storage import digest

OWN_YEAR = 2022  # the metric for data that is not the challenge's
_PIECE_BYTES = 4096


@dataclass(frozen=True)
class Recording:
    name: str
    split: int
    audio: dict[str, Path]
    labels: Path | None

    @cached_property
    def _samples(self) -> dict[str, list[object]]:
        return {format_: _sample(path) for format_, path in self.audio.items()}

    def digests(self) -> dict[str, str]:
        """Of the `labels` and of each format. They follow the content, so a copy has the same."""
        parts = self._samples | {"labels": self.labels and self.labels.read_bytes().hex()}
        return {key: digest([self.name, value]) for key, value in parts.items()}

    @property
    def path(self) -> Path:
        """Of its first format."""
        return next(iter(self.audio.values()))

    @property
    def fingerprints(self) -> list[str]:
        """What it is known again by: the audio of each format under any name, and its name and
        labels with any audio."""
        labels = [self.digests()["labels"]] if self.labels else []
        return [text[:12] for text in (*map(digest, self._samples.values()), *labels)]


def _sample(path: Path) -> list[object]:
    """The size, and a few pieces from end to end: reading it all would take as long as a build."""
    size, pieces = path.stat().st_size, []
    with path.open("rb") as file:
        for share in (0, 0.25, 0.5, 0.75, 1):
            file.seek(int(max(0, size - _PIECE_BYTES) * share))
            pieces.append(zlib.crc32(file.read(_PIECE_BYTES)))
    return [size, pieces]


@dataclass(frozen=True)
class Dataset:
    """
    Attributes:
        edition: Which of the challenge's datasets it is, if any.
        array: Its microphones, unless they are FOA or TAU's.
        plain: Whether it is a plain folder, and not in the challenge's layout.
        drawn: Whether its splits were drawn at random, for want of given ones.
    """

    name: str
    terms: str
    classes: tuple[str, ...]
    recordings: tuple[Recording, ...]
    folds: Folds
    edition: Edition | None = None
    array: Array | None = None
    plain: bool = False
    drawn: bool = False

    @property
    def year(self) -> int:
        """That of its metric and frame format."""
        return self.edition.year if self.edition else OWN_YEAR

    def fingerprints(self) -> dict[str, dict[str, str]]:
        """For each split, the fingerprints of its labels and of each format."""
        splits: dict[str, list[dict[str, str]]] = {}
        for recording in self.recordings:
            splits.setdefault(str(recording.split), []).append(recording.digests())
        return {
            split: {key: digest([part[key] for part in parts]) for key in parts[0]}
            for split, parts in splits.items()
        }

    def only(self, splits: Collection[int]) -> "Dataset":
        return replace(self, recordings=tuple(r for r in self.recordings if r.split in splits))

    def header(self, path: Path, channels: int) -> audio.Header:
        """Of an audio file that must have so many channels."""
        header = audio.read_header(path, None)
        if header.channels != channels:
            hint = ""
            if self.plain and not self.array:
                hint = "; describe microphones of your own in array.yaml"
            raise SeldError(f"{path}: expected {channels} channels, found {header.channels}{hint}")
        return header

    def seconds(self, recording: Recording, channels: int) -> dict[str, float]:
        """The length of each format, once their headers have been checked."""
        lengths = {f: self.header(path, channels).seconds for f, path in recording.audio.items()}
        names = " and ".join(map(str, recording.audio.values()))
        audio.check_lengths(names, max(lengths.values()) - min(lengths.values()))
        return lengths

    def frames(self, recording: Recording) -> np.ndarray | None:
        """The rows of the label file, if it lists frames."""
        if not (recording.labels and self.edition and self.edition.year > 2019):
            return None
        return frame_files.read_rows(recording.labels, len(self.classes), self.year)

    def events(self, recording: Recording) -> list[Event] | None:
        if (rows := self.frames(recording)) is not None:
            return challenge.to_events(rows, self.classes)
        return read_events(recording.labels, self.classes) if recording.labels else None
