"""The folder layout of TAU Spatial Sound Events 2019, which the demo's scenes share."""

import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seld_tf import audio, delimited
from seld_tf.datasets.folds import EVALUATION
from seld_tf.errors import SeldError
from seld_tf.events import Event, read_events
from seld_tf.geometry import Format
from seld_tf.storage import PathLike, digest

TAU_CLASSES = (
    "knock",
    "drawer",
    "clearthroat",
    "phone",
    "keysDrop",
    "speech",
    "keyboard",
    "pageturn",
    "cough",
    "doorslam",
    "laughter",
)
CLASSES_FILE = "classes.txt"
TERMS_FILE = "terms.txt"
TAU_TERMS = (
    "The labels are those of TAU Spatial Sound Events 2019 (Audio Research Group, Tampere "
    "University), or follow them. Its terms allow experimental, non-commercial use only, and may "
    "bind a model trained on it."
)
_PIECE_BYTES = 4096
_GROUPS = {"split": "split", "overlap": "ov", "room": "ir"}


def groups_of(name: str) -> dict[str, int]:
    """The split, overlap and room that a name such as `split1_ir0_ov2_11` gives."""
    found = {
        group: re.search(rf"(?:^|_){tag}(\d+)(?:_|$)", name.lower())
        for group, tag in _GROUPS.items()
    }
    return {group: int(match[1]) for group, match in found.items() if match}


@dataclass(frozen=True)
class Recording:
    name: str
    split: int
    audio: dict[str, Path]
    labels: Path | None

    def fingerprint(self) -> dict[str, str]:
        """Of the `labels` and of each format. They follow the content, so a copy has the same."""
        labels = self.labels and self.labels.read_bytes().hex()
        samples = {format_: _sample(path) for format_, path in self.audio.items()}
        return {
            key: digest([self.name, value]) for key, value in (samples | {"labels": labels}).items()
        }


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
    name: str
    terms: str
    classes: tuple[str, ...]
    recordings: tuple[Recording, ...]

    def fingerprints(self) -> dict[str, dict[str, str]]:
        """For each split, the fingerprints of its labels and of each format."""
        splits: dict[str, list[dict[str, str]]] = {}
        for recording in self.recordings:
            splits.setdefault(str(recording.split), []).append(recording.fingerprint())
        return {
            split: {key: digest([each[key] for each in parts]) for key in parts[0]}
            for split, parts in splits.items()
        }

    def only(self, splits: Collection[int]) -> "Dataset":
        return replace(self, recordings=tuple(r for r in self.recordings if r.split in splits))

    def events(self, recording: Recording) -> list[Event] | None:
        return read_events(recording.labels, self.classes) if recording.labels else None


def list_files(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """The files with these endings, by stem, in and below a folder. Hidden files are left out."""
    files: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in suffixes and not hidden and not path.is_dir():
            if path.stem in files:
                raise SeldError(f"{path}: expected one file per name, found {files[path.stem]} too")
            files[path.stem] = path
    return files


def find_classes(*folders: Path) -> tuple[str, ...]:
    """The names in the first `classes.txt` of these folders, or TAU 2019's if there is none."""
    for path in (folder / CLASSES_FILE for folder in folders):
        if path.is_file():
            names = tuple(filter(None, map(str.strip, delimited.read_lines(path))))
            if not names or len(set(names)) < len(names):
                raise SeldError(f"{path}: expected distinct class names, one a line")
            return names
    return TAU_CLASSES


def open_dataset(root: PathLike, formats: Sequence[Format]) -> Dataset:
    """Pairs the audio of these formats with its labels, if the part has any."""
    root = Path(root)
    if not root.is_dir():
        raise SeldError(f"{root}: expected a dataset folder, found no such folder")
    folders = {path.name.lower(): path for path in sorted(root.iterdir()) if path.is_dir()}
    recordings = [r for part in ("dev", "eval") for r in _read_part(root, folders, part, formats)]
    if not recordings:
        raise SeldError(
            f"{root}: expected audio in {formats[0]}_dev/ or {formats[0]}_eval/, found "
            + (f"none in {', '.join(list(folders)[:6])}" if folders else "no folders")
        )
    classes = find_classes(root)
    terms = TAU_TERMS if classes == TAU_CLASSES else "Not stated."
    if (root / TERMS_FILE).is_file():
        terms = " ".join(" ".join(delimited.read_lines(root / TERMS_FILE)).split())
    return Dataset(root.resolve().name, terms, classes, tuple(recordings))


def _read_part(
    root: Path, folders: dict[str, Path], part: str, formats: Sequence[Format]
) -> list[Recording]:
    def files(kind: str, suffixes: Collection[str]) -> dict[str, Path]:
        folder = folders.get(f"{kind}_{part}")
        return list_files(folder, suffixes) if folder else {}

    sounds = {format_: files(format_, audio.SUFFIXES) for format_ in formats}
    labels = files("metadata", {".csv"})
    recordings = []
    for name, path in {n: p for found in sounds.values() for n, p in found.items()}.items():
        for format_, found in sounds.items():
            if name not in found:
                raise SeldError(f"{path}: expected its twin in {format_}_{part}/, found none")
        if labels and name not in labels:
            missing = root / f"metadata_{part}" / f"{name}.csv"
            raise SeldError(f"{path}: expected its labels in {missing}, found no such file")
        split = EVALUATION if part == "eval" else groups_of(name).get("split")
        if split is None or (part == "dev" and not 1 <= split <= 4):
            raise SeldError(f"{path}: expected a name that starts with split1_ to split4_")
        paths: dict[str, Path] = {format_: sounds[format_][name] for format_ in formats}
        recordings.append(Recording(name, split, paths, labels.get(name)))
    return recordings
