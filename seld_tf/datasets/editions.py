"""The challenge's datasets: their classes, folds, metric and terms, and their file names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from seld_tf.datasets.folds import EVALUATION, FOUR_FOLDS, Fold, Folds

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
_NIGENS_CLASSES = (
    "alarm",
    "baby",
    "crash",
    "dog",
    "engine",
    "female_scream",
    "female_speech",
    "fire",
    "footsteps",
    "knock",
    "male_scream",
    "male_speech",
    "phone",
    "piano",
)
_STARSS_CLASSES = (
    "female_speech",
    "male_speech",
    "clapping",
    "telephone",
    "laughter",
    "domestic_sounds",
    "footsteps",
    "door",
    "music",
    "musical_instrument",
    "water_tap",
    "bell",
    "knock",
)
_NIGENS_TERMS = (
    "TAU-NIGENS Spatial Sound Events (Politis, Adavanne, Virtanen; Tampere University) is under "
    "CC BY-NC 4.0: non-commercial use only, which may bind a model trained on it."
)
_GROUPS = {"split": "split|fold", "overlap": "ov", "room": "ir|room"}


@dataclass(frozen=True)
class Edition:
    """`year` is that of its metric. From 2020 on, labels are frames and not events."""

    title: str
    year: int
    classes: tuple[str, ...]
    folds: Folds
    terms: str


TAU_2019 = Edition(
    "TAU Spatial Sound Events 2019",
    2019,
    TAU_CLASSES,
    FOUR_FOLDS,
    "The labels are those of TAU Spatial Sound Events 2019 (Audio Research Group, Tampere "
    "University), or follow them. Its terms allow experimental, non-commercial use only, and may "
    "bind a model trained on it.",
)
NIGENS_2020 = Edition(
    "TAU-NIGENS 2020",
    2020,
    _NIGENS_CLASSES,
    {1: Fold((3, 4, 5, 6), 2, 1), EVALUATION: Fold((2, 3, 4, 5, 6), 1, EVALUATION)},
    _NIGENS_TERMS,
)
NIGENS_2021 = Edition(
    "TAU-NIGENS 2021",
    2021,
    tuple(name for name in _NIGENS_CLASSES if name not in ("engine", "fire")),
    {1: Fold((1, 2, 3, 4), 5, 6), EVALUATION: Fold((1, 2, 3, 4, 5), 6, EVALUATION)},
    _NIGENS_TERMS,
)
# Splits 1 and 2 are the synthetic scenes that the challenge adds to the real ones, and from 5 on
# are those of SpatialScaper.
_STARSS_TRAINING = (1, 2, 3, 5, 6, 7, 8, 9)
STARSS = Edition(
    "STARSS",
    2022,
    _STARSS_CLASSES,
    {1: Fold(_STARSS_TRAINING, None, 4), EVALUATION: Fold(_STARSS_TRAINING, 4, EVALUATION)},
    "STARSS (Sony and Tampere University) is under the MIT licence.",
)
STEREO_2025 = replace(
    STARSS,
    title="DCASE 2025 Stereo SELD",
    year=2025,
    terms="The DCASE 2025 Stereo SELD dataset is cut from STARSS23 (Sony and Tampere University), "
    "which is under the MIT licence.",
)
BY_YEAR = {e.year: e for e in (TAU_2019, NIGENS_2020, NIGENS_2021, STARSS, STEREO_2025)}


def groups_of(name: str) -> dict[str, int]:
    """The split, overlap and room that a name such as `split1_ir0_ov2_11` gives."""
    found = {
        group: re.search(rf"(?:^|_)(?:{tags})([0-9]{{1,6}})(?:_|$)", name.lower())
        for group, tags in _GROUPS.items()
    }
    return {group: int(match[1]) for group, match in found.items() if match}


def recognise(files: Iterable[Path]) -> Edition | None:
    """The dataset that has files of these names, if they tell."""
    files = list(files)
    if any(re.fullmatch(r"split\d_ir\d_ov\d_\d+|split0_\d+", p.stem.lower()) for p in files):
        return TAU_2019
    named = [path for path in files if re.fullmatch(r"fold\d_room\d+_mix\d+.*", path.stem.lower())]
    if not named:
        return None
    if any(re.search(r"_deg\d+_start\d+$", path.stem.lower()) for path in named):
        return STEREO_2025
    groups = [groups_of(path.stem) for path in named]
    if any("overlap" in group for group in groups):
        return NIGENS_2020
    # TAU-NIGENS 2021 has two rooms in each split, and no folders for the two sites.
    sites = any(re.fullmatch(r"dev-\w+-(sony|tau)", path.parent.name.lower()) for path in named)
    return STARSS if sites or any(group["room"] > 2 for group in groups) else NIGENS_2021
