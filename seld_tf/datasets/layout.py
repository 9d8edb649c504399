"""Finds a dataset's files: in the challenge's layout, or in a plain folder of audio and labels."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from seld_tf import audio, delimited, paths
from seld_tf.datasets import editions, folds, frame_files
from seld_tf.datasets.dataset import Dataset, Recording
from seld_tf.datasets.editions import Edition, groups_of
from seld_tf.datasets.folds import EVALUATION, FOUR_FOLDS
from seld_tf.errors import SeldError
from seld_tf.events import MAX_CLASSES, read_events
from seld_tf.geometry import FORMATS, Format
from seld_tf.paths import PathLike
from seld_tf.storage import digest

CLASSES_FILE = "classes.txt"
TERMS_FILE = "terms.txt"
ARRAY_FILE = "array.yaml"
SPLIT_ORDER = (3, 1, 2, 4)  # with too few to go round, fold 1 still trains and then tests
_PARTS = ("dev", "eval")
_NAMED_SPLITS = {"train": 3, "training": 3, "val": 2, "valid": 2, "validation": 2, "test": 1}

# Takes a fault. `check` collects them; everything else stops at the first.
Report = Callable[[str], None]


def refuse(message: str) -> None:
    raise SeldError(message)


def walk(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files with these endings in and below a folder. Hidden files are left out."""
    found, seen = [], set()
    for parent, below, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        below[:] = [n for n in below if n[0] != "." and Path(parent, n).resolve() not in seen]
        found += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def list_files(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """`walk`, by stem."""
    files: dict[str, Path] = {}
    for path in walk(folder, suffixes):
        if path.stem in files:
            raise SeldError(f"{path}: expected one file per name, found {files[path.stem]} too")
        files[path.stem] = path
    return files


def listed_classes(*folders: Path) -> tuple[str, ...] | None:
    """The names in the first `classes.txt` of these folders."""
    for path in (folder / CLASSES_FILE for folder in folders):
        if path.is_file():
            names = tuple(filter(None, map(str.strip, delimited.read_lines(path))))
            if not 0 < len(set(names)) == len(names) <= MAX_CLASSES:
                raise SeldError(f"{path}: expected 1 to {MAX_CLASSES} distinct names, one a line")
            return names
    return None


def named_classes(labels: Iterable[Path], report: Report = refuse) -> tuple[str, ...]:
    """The classes that event lists name, in order. Letter case makes no second class."""
    spellings: Counter[str] = Counter()
    for path in labels:
        try:
            spellings.update(event.label for event in read_events(path))
        except SeldError as error:
            report(str(error))
    names = {name.casefold(): name for name, _ in reversed(spellings.most_common())}
    if len(names) > MAX_CLASSES:
        raise SeldError(f"expected at most {MAX_CLASSES} classes, found {len(names)} in the labels")
    return tuple(names[key] for key in sorted(names))


def _folders(root: Path) -> dict[str, Path]:
    if not root.is_dir():
        raise SeldError(f"{root}: expected a dataset folder, found no such folder")
    return {path.name.lower(): path for path in sorted(root.iterdir()) if path.is_dir()}


def named_formats(root: PathLike) -> tuple[Format, ...]:
    """The formats that a dataset has folders for."""
    folders = _folders(paths.local(root))
    return tuple(f for f in FORMATS if {f, *(f"{f}_{part}" for part in _PARTS)} & set(folders))


def open_dataset(
    root: PathLike, formats: Sequence[Format], seed: int = 0, report: Report = refuse
) -> Dataset:
    """Pairs the audio of these formats with its labels.

    Args:
        seed: Draws the splits, if the data gives none.
    """
    root = paths.local(root)
    folders, classes = _folders(root), listed_classes(root)
    edition, drawn = None, False
    if any(f"{format_}_{part}" in folders for format_ in FORMATS for part in _PARTS):
        parts = {part: _challenge_part(root, folders, part, formats, report) for part in _PARTS}
        edition = _edition(root, [*parts["dev"], *parts["eval"]], classes)
        table = edition.folds if edition else FOUR_FOLDS
        recordings = [_named_split(recording, table) for recording in parts["dev"]] + parts["eval"]
        wanted = f"{formats[0]}_dev/ or {formats[0]}_eval/"
    else:
        recordings, drawn = _splits(root, _plain(root, folders, formats, report), seed)
        table, wanted = FOUR_FOLDS, f"{formats[0]}/" if named_formats(root) else "it"
    if not recordings:
        raise SeldError(f"{root}: expected audio files in {wanted}, found none")
    if edition in (None, editions.STARSS):
        table = folds.within(table, {recording.split for recording in recordings})
    labels = (recording.labels for recording in recordings if recording.labels)
    classes = classes or (edition.classes if edition else named_classes(labels, report))
    terms = edition.terms if edition else "Not stated."
    if (root / TERMS_FILE).is_file():
        terms = " ".join(" ".join(delimited.read_lines(root / TERMS_FILE)).split())
    array = None
    if "mic" in formats and (root / ARRAY_FILE).is_file():
        from seld_tf.config import load_array

        array = load_array(root / ARRAY_FILE)
    name = root.resolve().name
    return Dataset(name, terms, classes, tuple(recordings), table, edition, array, drawn)


def unpaired_labels(root: PathLike, dataset: Dataset) -> list[Path]:
    """Label files of no recording. They spoil nothing by themselves, so only `check` looks."""
    root, used = Path(root), {recording.labels for recording in dataset.recordings}
    homes = [path for name, path in _folders(root).items() if name.startswith("metadata_")]
    return [path for home in homes or [root] for path in walk(home, {".csv"}) if path not in used]


def _edition(
    root: Path, recordings: list[Recording], classes: tuple[str, ...] | None
) -> Edition | None:
    labels = next((recording.labels for recording in recordings if recording.labels), None)
    sounds = [next(iter(recording.audio.values())) for recording in recordings]
    later = editions.recognise(sounds)
    if labels and frame_files.holds_frames(labels):
        listed = (e for e in editions.BY_YEAR.values() if e.classes == classes and e.year > 2019)
        later = later or next(listed, None)
        if not later and all(recording.split == EVALUATION for recording in recordings):
            raise SeldError(
                f"{root}: expected the development set or a {CLASSES_FILE} beside the evaluation "
                "set, whose file names do not tell its year"
            )
    elif labels:
        later = None
    return later or (editions.TAU_2019 if classes in (None, editions.TAU_CLASSES) else None)


def _named_split(recording: Recording, table: folds.Folds) -> Recording:
    split, fold = groups_of(recording.name).get("split"), table[1]
    known = sorted(n for n in (*fold.train, fold.validation, fold.test) if n)
    if split is None or split not in known:
        raise SeldError(
            f"{next(iter(recording.audio.values()))}: expected a name that starts with split"
            f"{known[0]}_ to split{known[-1]}_, or fold instead of split"
        )
    return replace(recording, split=split)


def _challenge_part(
    root: Path, folders: dict[str, Path], part: str, formats: Sequence[Format], report: Report
) -> list[Recording]:
    def files(kind: str, suffixes: Collection[str]) -> dict[str, Path]:
        folder = folders.get(f"{kind}_{part}")
        return list_files(folder, suffixes) if folder else {}

    sounds = {format_: files(format_, audio.SUFFIXES) for format_ in formats}
    return _pair(sounds, files("metadata", {".csv"}), root / f"metadata_{part}", report)


def _plain(
    root: Path, folders: dict[str, Path], formats: Sequence[Format], report: Report
) -> list[Recording]:
    """A label file has its recording's name, and lies beside it or in a folder like its own."""
    homes = {f: folders.get(f) if named_formats(root) else root for f in formats}
    if len(formats) > 1 and root in homes.values():
        raise SeldError(f"{root}: expected the two formats in the folders foa/ and mic/")
    sounds = {f: _by_name(home, audio.SUFFIXES) if home else {} for f, home in homes.items()}
    candidates: dict[str, list[Path]] = {}
    for path in walk(root, {".csv"}):
        candidates.setdefault(path.stem.casefold(), []).append(path)
    labels = {}
    for name, path in sounds[formats[0]].items():
        found = candidates.get(path.stem.casefold(), [])
        if len(found) > 1 or name != path.stem:
            beside = [label for label in found if label.parent == path.parent]
            found = beside or [label for label in found if label.parent.name == path.parent.name]
        if len(found) == 1:
            labels[name] = found[0]
    return _pair(sounds, labels, None, report, labelled=bool(candidates))


def _by_name(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """Files by their stem or, where that repeats, by their path."""
    found = walk(folder, suffixes)
    stems, files = Counter(path.stem.casefold() for path in found), dict[str, Path]()
    for path in found:
        parents = path.relative_to(folder).parts[:-1] if stems[path.stem.casefold()] > 1 else ()
        if (name := "_".join([*parents, path.stem])) in files:
            raise SeldError(f"{path}: expected one file per name, found {files[name]} too")
        files[name] = path
    return files


def _pair(
    sounds: dict[Format, dict[str, Path]],
    labels: dict[str, Path],
    home: Path | None,
    report: Report,
    labelled: bool = False,
) -> list[Recording]:
    recordings = []
    for name, path in {n: p for found in sounds.values() for n, p in found.items()}.items():
        if lacking := [format_ for format_, found in sounds.items() if name not in found]:
            report(f"{path}: expected its twin in {lacking[0].upper()} format, found none")
            continue
        if (labels or labelled) and name not in labels:
            missing = (home or path.parent) / f"{path.stem}.csv"
            report(f"{path}: expected its labels in {missing}, found no such file")
        files: dict[str, Path] = {format_: found[name] for format_, found in sounds.items()}
        recordings.append(Recording(name, EVALUATION, files, labels.get(name)))
    return recordings


def _splits(root: Path, recordings: list[Recording], seed: int) -> tuple[list[Recording], bool]:
    """The splits that names or folders give, or else drawn ones; and whether they were drawn."""
    given = {}
    for recording in recordings:
        path = next(iter(recording.audio.values()))
        for word in (*path.relative_to(root).parts[:-1], path.stem):
            split = groups_of(word).get(
                "split", word != path.stem and _NAMED_SPLITS.get(word.lower())
            )
            if split in SPLIT_ORDER:
                given[recording.name] = split
    if given:
        if left := [recording for recording in recordings if recording.name not in given]:
            raise SeldError(
                f"{next(iter(left[0].audio.values()))}: expected a split in its name or folder, as "
                f"{next(iter(given))} has; found none"
            )
        return [replace(r, split=given[r.name]) for r in recordings], False
    order = sorted({r.identity for r in recordings}, key=lambda key: digest([seed, key]))
    drawn = {key: SPLIT_ORDER[index % len(SPLIT_ORDER)] for index, key in enumerate(order)}
    return [replace(r, split=drawn[r.identity]) for r in recordings], True
