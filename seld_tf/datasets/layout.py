"""Finds a dataset's files: in the challenge's layout, or in a plain folder of audio and labels."""

from collections.abc import Sequence
from pathlib import Path

from seld_tf.audio import Take, path_of
from seld_tf.datasets import description, editions, folds, splits
from seld_tf.datasets.dataset import Dataset, Recording
from seld_tf.datasets.description import TERMS_FILE, Report, refuse
from seld_tf.datasets.folds import EVALUATION, FOUR_FOLDS
from seld_tf.datasets.label_paths import is_blank_text, labels_by_stem, recording_stem, walk_labels
from seld_tf.datasets.listing import by_name, by_stem, walk_takes
from seld_tf.errors import SeldError
from seld_tf.events import delimited
from seld_tf.geometry import FORMATS, Array, Format
from seld_tf.storage import paths
from seld_tf.storage.paths import PathLike

_PARTS = ("dev", "eval")


def _folders(root: Path) -> dict[str, Path]:
    if not root.is_dir():
        raise SeldError(f"{root}: expected a dataset folder, found no such folder")
    folders = {path.name.lower(): path for path in sorted(root.iterdir()) if path.is_dir()}
    if {"foa_dev", "mic_dev", "foa_eval", "mic_eval"} & set(folders):
        return folders
    stereo = {f"mic_{part}": folders.get(f"stereo_{part}") for part in _PARTS}
    return folders | {name: path for name, path in stereo.items() if path}


def _stereo_array(folders: dict[str, Path]) -> Array | None:
    """That of the 2025 challenge, if the audio lies in its folders."""
    homes = [folders[name] for part in _PARTS if (name := f"mic_{part}") in folders]
    if not any(home.name.lower().startswith("stereo") for home in homes):
        return None
    from seld_tf.config import load_array

    return load_array("stereo_ms")


def array_in(root: Path) -> Array | None:
    """The microphones that a dataset describes, or that its layout stands for."""
    return description.listed_array(root) or _stereo_array(_folders(root))


def named_formats(root: PathLike) -> tuple[Format, ...]:
    """The formats that a dataset has folders for."""
    folders = _folders(paths.local(root))
    return tuple(f for f in FORMATS if {f, *(f"{f}_{part}" for part in _PARTS)} & set(folders))


def open_dataset(
    root: PathLike,
    formats: Sequence[Format],
    seed: int = 0,
    report: Report = refuse,
    array: Array | None = None,
) -> Dataset:
    """Pairs the audio of these formats with its labels.

    Args:
        seed: Draws the splits, if the data gives none.
        array: The microphones. By default, those that the dataset describes.
    """
    root = paths.local(root)
    folders, classes = _folders(root), description.listed_classes(root)
    array = array or array_in(root)
    if array and array.format not in formats:
        if not set(formats) <= set(named_formats(root)):
            raise SeldError(
                f"{root}: expected {formats[0].upper()} audio, found another array; it needs a "
                f"config or model such as compact_{array.format}"
            )
        array = None  # it describes the dataset's other format
    plain = not any(f"{format_}_{part}" in folders for format_ in FORMATS for part in _PARTS)
    edition, drawn = None, False
    if not plain:
        parts = {part: _challenge_part(root, folders, part, formats, report) for part in _PARTS}
        telling = parts["dev"] or parts["eval"]
        listed = [recording.labels for recording in telling if recording.labels]
        edition = description.find_edition(
            [recording.path for recording in telling], listed, classes
        )
        if _stereo_array(folders) and not classes:  # its evaluation set's names do not tell
            edition = editions.STEREO_2025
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
    if edition in (None, editions.STARSS, editions.STEREO_2025):
        table = folds.within(table, {recording.split for recording in recordings})
    labels = [recording.labels for recording in recordings if recording.labels]
    framed = description.are_frames(labels)
    if framed and not (classes or edition):
        raise description.unnumbered(root)
    classes = classes or (edition.classes if edition else description.named_classes(labels, report))
    array = description.without_labelled_elevation(array, () if framed else labels)
    array = description.without_recorded_elevation(array, recordings)
    terms = edition.terms if edition else "Not stated."
    if (root / TERMS_FILE).is_file():
        terms = " ".join(" ".join(delimited.read_lines(root / TERMS_FILE)).split())
    return Dataset(
        root.resolve().name,
        terms,
        classes,
        tuple(recordings),
        table,
        edition,
        array,
        plain,
        drawn,
        framed,
    )


def unpaired_labels(root: PathLike, dataset: Dataset) -> list[Path]:
    """Label files of no recording. They spoil nothing by themselves, so only `check` looks."""
    root, used = Path(root), {recording.labels for recording in dataset.recordings}
    homes = [path for name, path in _folders(root).items() if name.startswith("metadata_")]
    return [
        path
        for home in homes or [root]
        for path in walk_labels(home)
        if path not in used and not is_blank_text(path)
    ]


def _challenge_part(
    root: Path, folders: dict[str, Path], part: str, formats: Sequence[Format], report: Report
) -> list[Recording]:
    homes = {kind: folders.get(f"{kind}_{part}") for kind in (*formats, "metadata")}
    sounds = {f: by_stem(walk_takes(home)) if (home := homes[f]) else {} for f in formats}
    labels = labels_by_stem(home) if (home := homes["metadata"]) else {}
    return _pair(sounds, labels, root / f"metadata_{part}", report)


def _plain(
    root: Path, folders: dict[str, Path], formats: Sequence[Format], report: Report
) -> list[Recording]:
    """A label file has its recording's name, and lies beside it or in a folder like its own."""
    homes = {f: folders.get(f) if named_formats(root) else root for f in formats}
    if len(formats) > 1 and root in homes.values():
        raise SeldError(f"{root}: expected the two formats in the folders foa/ and mic/")
    sounds = {f: by_name(home, walk_takes(home)) if home else {} for f, home in homes.items()}
    candidates: dict[tuple[object, str], list[Path]] = {}
    for path in walk_labels(root):
        for near in (path.parent, path.parent.name, None):
            candidates.setdefault((near, recording_stem(path).casefold()), []).append(path)
    labels: dict[str, Path] = {}
    for name, take in sounds[formats[0]].items():
        path = path_of(take)
        places: list[Path | str | None] = [path.parent, path.parent.name]
        if name == path.stem:  # no other recording has this name, so its labels may lie anywhere
            places.append(None)
        nearest_first = [candidates.get((near, path.stem.casefold()), []) for near in places]
        kinds = {found.suffix.lower(): found for own in nearest_first for found in own}
        if len(both := list(kinds.values()) if len(kinds) > 1 else nearest_first[0]) > 1:
            raise SeldError(f"{path}: expected one label file, found {both[0]} and {both[1]}")
        if only := next((own for own in nearest_first if len(own) == 1), None):
            labels[name] = only[0]
    return _pair(
        sounds,
        labels,
        None,
        report,
        labelled=any(not is_blank_text(own[0]) for own in candidates.values()),
    )


def _pair(
    sounds: dict[Format, dict[str, Take]],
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
            missing = (home or path_of(path).parent) / f"{path.stem}.csv"
            report(f"{path}: expected its labels in {missing}, found no such file")
        files = {format_: found[name] for format_, found in sounds.items()}
        recordings.append(Recording(name, EVALUATION, files, labels.get(name)))
    return recordings
