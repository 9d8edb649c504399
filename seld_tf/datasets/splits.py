"""Gives each recording its split: by its name, by its folder, or at random."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seld_tf.datasets.dataset import Recording
from seld_tf.datasets.editions import groups_of
from seld_tf.datasets.folds import Folds
from seld_tf.errors import SeldError
from seld_tf.storage import digest

SPLIT_ORDER = (3, 1, 2, 4)  # with too few to go round, fold 1 still trains and then tests
_FOLDERS = {
    **dict.fromkeys(("train", "training", "dev-train"), 3),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 2),
    **dict.fromkeys(("test", "testing", "dev-test", "eval", "evaluation"), 1),
}
_ENOUGH = 100  # recordings, for chance alone to give even splits


def by_name(recording: Recording, folds: Folds) -> Recording:
    """In the challenge's layout."""
    split, fold = groups_of(recording.name).get("split"), folds[1]
    known = sorted(n for n in (*fold.train, fold.validation, fold.test) if n)
    if split is None or split not in known:
        raise SeldError(
            f"{recording.path}: expected a name that starts with split{known[0]}_ to "
            f"split{known[-1]}_, or fold instead of split"
        )
    return replace(recording, split=split)


def given(root: Path, recordings: Sequence[Recording]) -> list[Recording] | None:
    """In a plain folder, if any name or subfolder gives a split. Then all must."""
    splits = [_stated(root, recording.path) for recording in recordings]
    if not any(splits):
        return None
    if 0 in splits:
        example = recordings[splits.index(max(splits))].path.relative_to(root)
        raise SeldError(
            f"{recordings[splits.index(0)].path}: expected a split in its name or folder, as "
            f"{example} has; found none"
        )
    return [replace(r, split=split) for r, split in zip(recordings, splits, strict=True)]


def _stated(root: Path, path: Path) -> int:
    folders = [name.lower() for name in path.relative_to(root).parts[:-1]]
    found = {groups_of(word).get("split") for word in (*folders, path.stem)} - {None}
    if wrong := found - set(SPLIT_ORDER):
        raise SeldError(f"{path}: expected a split or fold from 1 to 4, found {wrong.pop()}")
    # The innermost of these folders counts, as in dev/test/.
    found.update([_FOLDERS[name] for name in folders if name in _FOLDERS][-1:])
    if len(found) > 1:
        raise SeldError(f"{path}: expected its name and folders to give one split, found two")
    return next(iter(found), 0) or 0


def drawn(recordings: Sequence[Recording], seed: int) -> list[Recording]:
    """By name, so that mending a file moves nothing; nor, among many, does adding or removing one.
    Copies of a recording stay together."""
    names: dict[str, str] = {}
    keys = [digest([seed, names.setdefault(r.fingerprints[0], r.name)]) for r in recordings]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    turns = [int(key, 16) if len(ranks) >= _ENOUGH else ranks[key] for key in keys]
    splits = [SPLIT_ORDER[turn % len(SPLIT_ORDER)] for turn in turns]
    return [replace(r, split=split) for r, split in zip(recordings, splits, strict=True)]
