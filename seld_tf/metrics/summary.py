"""Pools counts over recordings: overall, by group, and with confidence intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from seld_tf.datasets import challenge
from seld_tf.datasets.layout import find_classes, groups_of, list_files
from seld_tf.errors import SeldError
from seld_tf.events import read_events
from seld_tf.metrics.counts import Counts, count
from seld_tf.storage import Json, PathLike


def summarise(counts: Mapping[str, Counts]) -> Json:
    """Overall scores, and under `by` the scores of each split, overlap and room."""
    groups: dict[str, dict[int, Counts]] = defaultdict(lambda: defaultdict(Counts))
    for name, part in counts.items():
        for group, value in groups_of(name).items():
            groups[group][value] += part
    return {
        **sum(counts.values(), Counts()).scores(),
        "recordings": len(counts),
        "by": {
            group: {str(value): parts[value].scores() for value in sorted(parts)}
            for group, parts in groups.items()
        },
    }


def jackknife(counts: Sequence[Counts]) -> dict[str, tuple[float, float]]:
    """95% intervals from leaving out one recording at a time, centred on the bias-corrected value.
    A score that is undefined in any of those runs has none."""
    from scipy.stats import t

    n, total = len(counts), sum(counts, Counts())
    if n < 2:
        return {}
    partial = [(total - part).scores() for part in counts]
    intervals = {}
    for key, whole in total.scores().items():
        values = np.array([scores[key] for scores in partial], dtype=float)
        if whole is not None and np.isfinite(values).all():
            centre = whole - (n - 1) * (values.mean() - whole)
            half = t.ppf(0.975, n - 1) * np.sqrt((n - 1) * values.var())
            intervals[key] = (float(centre - half), float(centre + half))
    return intervals


def score_folders(labels: PathLike, outputs: PathLike) -> tuple[dict[str, Counts], int]:
    """Counts for each challenge file in `outputs`, and how many label files have no output."""
    found = []
    for folder in (Path(labels), Path(outputs)):
        found.append(list_files(folder, {".csv"}))
        if not found[-1]:
            raise SeldError(f"{folder}: expected a folder of CSV files, found none")
    references, predictions = found
    classes = find_classes(Path(labels), Path(labels).resolve().parent)
    counts = {}
    for name, path in predictions.items():
        if name not in references:
            raise SeldError(f"{path}: expected its labels, {name}.csv, in {labels}; found none")
        reference = challenge.to_rows(read_events(references[name], classes), classes)
        counts[name] = count(reference, challenge.read_rows(path, len(classes)), len(classes))
    return counts, len(references) - len(counts)
