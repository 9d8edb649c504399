"""Finds a dataset's files: in the challenge's layout, or in a plain folder of audio and labels."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from seld_tf import audio
from seld_tf.datasets import editions, folds, frame_files, splits
from seld_tf.datasets.dataset import Dataset, Recording
from seld_tf.datasets.editions import Edition
from seld_tf.datasets.folds import EVALUATION, FOUR_FOLDS
from seld_tf.datasets.listing import by_name, list_files, walk
from seld_tf.errors import SeldError
from seld_tf.events import MAX_CLASSES, delimited, read_events
from seld_tf.geometry import FORMATS, Format
from seld_tf.geometry.arrays import Array
from seld_tf.storage import paths
from seld_tf.storage.paths import PathLike

CLASSES_FILE = "classes.txt"
TERMS_FILE = "terms.txt"
ARRAY_FILE = "array.yaml"
_PARTS = ("dev", "eval")

# Takes a fault. `check` collects them; everything else stops at the first.
Report = Callable[[str], None]


def refuse(message: str) -> None:
    raise SeldError(message)


def listed_classes(*folders: Path) -> tuple[str, ...] | None:
    """The names in the first `classes.txt` of these folders."""
    for path in (folder / CLASSES_FILE for folder in folders):
        if path.is_file():
            names = tuple(filter(None, map(str.strip, delimited.read_lines(path))))
            if not 0 < len(set(names)) == len(names) <= MAX_CLASSES:
                raise SeldError(f"{path}: expected 1 to {MAX_CLASSES} distinct names, one a line")
            return names
    return None


def listed_array(*folders: Path) -> Array | None:
    """The microphones in the first `array.yaml` of these folders."""
    for path in (folder / ARRAY_FILE for folder in folders):
        if path.is_file():
            from seld_tf.config import load_array

            return load_array(path)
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
    plain = not any(f"{format_}_{part}" in folders for format_ in FORMATS for part in _PARTS)
    edition, drawn = None, False
    if not plain:
        parts = {part: _challenge_part(root, folders, part, formats, report) for part in _PARTS}
        telling = parts["dev"] or parts["eval"]
        listed = [recording.labels for recording in telling if recording.labels]
        edition = find_edition(root, [recording.path for recording in telling], listed, classes)
        table = edition.folds if edition else FOUR_FOLDS
        recordings = [splits.by_name(recording, table) for recording in parts["dev"]] + parts[
            "eval"
        ]
        wanted = f"{formats[0]}_dev/ or {formats[0]}_eval/"
    else:
        found = _plain(root, folders, formats, report)
        drawn = not (stated := splits.given(root, found))
        recordings = stated or splits.drawn(found, seed)
        table, wanted = FOUR_FOLDS, f"{formats[0]}/" if named_formats(root) else "it"
    if not recordings:
        others = [name.upper() for name in named_formats(root) if name not in formats]
        hint = f"; the data is {others[0]}, and the config or model is not" if others else ""
        raise SeldError(f"{root}: expected audio files in {wanted}, found none{hint}")
    if "mic" not in formats and (root / ARRAY_FILE).is_file() and not named_formats(root):
        raise SeldError(
            f"{root}: expected FOA audio, found an {ARRAY_FILE}; an array needs a config or model "
            "such as compact_mic"
        )
    if edition in (None, editions.STARSS):
        table = folds.within(table, {recording.split for recording in recordings})
    labels = (recording.labels for recording in recordings if recording.labels)
    classes = classes or (edition.classes if edition else named_classes(labels, report))
    terms = edition.terms if edition else "Not stated."
    if (root / TERMS_FILE).is_file():
        terms = " ".join(" ".join(delimited.read_lines(root / TERMS_FILE)).split())
    array = listed_array(root) if "mic" in formats else None
    return Dataset(
        root.resolve().name, terms, classes, tuple(recordings), table, edition, array, plain, drawn
    )


def unpaired_labels(root: PathLike, dataset: Dataset) -> list[Path]:
    """Label files of no recording. They spoil nothing by themselves, so only `check` looks."""
    root, used = Path(root), {recording.labels for recording in dataset.recordings}
    homes = [path for name, path in _folders(root).items() if name.startswith("metadata_")]
    return [path for home in homes or [root] for path in walk(home, {".csv"}) if path not in used]


def find_edition(
    where: object,
    files: Iterable[Path],
    labels: Sequence[Path],
    classes: tuple[str, ...] | None,
    year: int | None = None,
) -> Edition | None:
    """Which of the challenge's datasets has such file names, labels and listed classes, if any.
    `year` decides where those do not."""
    later = editions.recognise(files)
    if labels and frame_files.holds_frames(max(labels, key=lambda path: path.stat().st_size)):
        known = [e for e in editions.BY_YEAR.values() if e.year > 2019]
        fitting = [e for e in known if e.classes == classes] + [e for e in known if e.year == year]
        if not (later or fitting):
            raise SeldError(
                f"{where}: expected labels with a header of class, onset, offset, azimuth and "
                "elevation; for frame files, expected the challenge's file names, its classes in "
                f"{CLASSES_FILE} or, to score, --metric"
            )
        return later or fitting[0]
    if later and not labels:
        return later
    return editions.TAU_2019 if classes in (None, editions.TAU_CLASSES) else None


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
    sounds = {f: by_name(home, audio.SUFFIXES) if home else {} for f, home in homes.items()}
    candidates: dict[tuple[object, str], list[Path]] = {}
    for path in walk(root, {".csv"}):
        for near in (path.parent, path.parent.name, None):
            candidates.setdefault((near, path.stem.casefold()), []).append(path)
    labels: dict[str, Path] = {}
    for name, path in sounds[formats[0]].items():
        places: list[Path | str | None] = [path.parent, path.parent.name]
        if name == path.stem:  # no other recording has this name, so its labels may lie anywhere
            places.append(None)
        for near in places:
            if len(found := candidates.get((near, path.stem.casefold()), [])) == 1:
                labels.setdefault(name, found[0])
    return _pair(sounds, labels, None, report, labelled=bool(candidates))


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
