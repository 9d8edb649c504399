"""A dataset, whatever its layout: recordings with their splits and labels."""

import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from seld_tf import audio
from seld_tf.audio import MonoFiles, Take, path_of
from seld_tf.datasets import challenge, frame_files
from seld_tf.datasets.editions import Edition
from seld_tf.datasets.folds import Folds
from seld_tf.errors import SeldError
from seld_tf.events import Event, places_among, read_events
from seld_tf.geometry import Format, arrays_of
from seld_tf.geometry.arrays import Array
from seld_tf.storage import digest

OWN_YEAR = 2022  # the metric for data that is not the challenge's
_PIECE_BYTES = 4096


@dataclass(frozen=True)
class Recording:
    name: str
    split: int
    audio: dict[Format, Take]
    labels: Path | None

    @cached_property
    def _samples(self) -> dict[str, list[object]]:
        return {str(format_): _sample(take) for format_, take in self.audio.items()}

    def digests(self) -> dict[str, str]:
        """Of the `labels` and of each format. They follow the content, so a copy has the same."""
        parts = self._samples | {"labels": self.labels and self.labels.read_bytes().hex()}
        return {key: digest([self.name, value]) for key, value in parts.items()}

    @property
    def path(self) -> Path:
        """Of its first format."""
        return path_of(self.take)

    @property
    def take(self) -> Take:
        return next(iter(self.audio.values()))

    @property
    def fingerprints(self) -> list[str]:
        """What it is known again by: the audio of each format under any name, and its name and
        labels with any audio."""
        labels = [self.digests()["labels"]] if self.labels else []
        return [text[:12] for text in (*map(digest, self._samples.values()), *labels)]


def _sample(take: Take) -> list[object]:
    """The size, and a few pieces from end to end: reading it all would take as long as a build."""
    if isinstance(take, MonoFiles):
        return [_sample(path) for path in take.files]
    path = take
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
        framed: Whether its labels list frames of 100 ms, and not events.
        drawn: Whether its splits were drawn at random, for want of given ones.
        numbered: The classes as frame files number them, if that is not as in `classes`.
        measure: Gives the labels of a recording directions, where they have none.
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
    framed: bool = False
    numbered: tuple[str, ...] = ()
    measure: Callable[[Recording, Sequence[Event]], list[Event]] | None = None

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

    def only(self, splits: Collection[int]) -> Dataset:
        return replace(self, recordings=tuple(r for r in self.recordings if r.split in splits))

    def header(self, recording: Recording, format_: Format) -> audio.Header:
        """Once its channels have been found to fit the array."""
        take, hint = recording.audio[format_], ""
        if not self.array:
            hint = "; give --array for microphones of your own"
        header = audio.read_header(take)
        layout = audio.Layout((arrays_of((format_,), self.array)[format_],), header.rate)
        layout.picks(take, header.channels, hint)
        return header

    def seconds(self, recording: Recording) -> dict[Format, float]:
        """The length of each format, once their headers have been checked."""
        lengths = {format_: self.header(recording, format_).seconds for format_ in recording.audio}
        names = " and ".join(map(str, recording.audio.values()))
        audio.check_lengths(names, max(lengths.values()) - min(lengths.values()))
        return lengths

    def frames(self, recording: Recording) -> np.ndarray | None:
        """The rows of the label file, if it lists frames."""
        if not (recording.labels and self.framed):
            return None
        numbered = self.numbered or self.classes
        rows = frame_files.read_labels(recording.labels, len(numbered), self.year)
        rows[:, 1] = np.take(places_among(numbered, self.classes), rows[:, 1].astype(int))
        return rows

    def events(self, recording: Recording) -> list[Event] | None:
        if (rows := self.frames(recording)) is not None:
            return challenge.to_events(rows, self.classes)
        if not recording.labels:
            return None
        needs = needs_elevation(self.array), self.measure is None
        events = read_events(recording.labels, self.classes, *needs)
        if self.measure and not all(event.has_direction for event in events):
            return self.measure(recording, events)
        return events


def needs_elevation(array: Array | None) -> bool:
    """Whether labels must give it. A flat array hardly hears it."""
    return not (array and {"up-down", "elevation"} & set(array.ambiguity.split()))


def check_times(recording: Recording, events: Sequence[Event], seconds: float) -> None:
    """Times of day would leave a recording without a label in it."""
    if events and (first := min(event.onset for event in events)) > seconds + 60:
        raise SeldError(
            f"{recording.labels}: expected times from the start of the {seconds:.0f} s of audio, "
            f"found the first at {first:.0f} s"
        )
