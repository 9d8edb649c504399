"""Pools counts over recordings: overall, by group and class, and with confidence intervals."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import reduce
from typing import Any

import numpy as np

from seld_tf.datasets.editions import groups_of
from seld_tf.metrics.counts import Counts, Scores
from seld_tf.metrics.joint import COLUMNS, JointCounts, Metric
from seld_tf.storage import Json

AnyCounts = Counts | JointCounts
Intervals = dict[str, tuple[float, float]]


def total(counts: Iterable[AnyCounts]) -> Any:
    return reduce(operator.add, counts)


def summarise(counts: Mapping[str, AnyCounts], classes: Sequence[str] = ()) -> Json:
    """Overall scores and their `intervals`; under `by`, the scores of each split, overlap and room;
    and for a joint metric, under `classes`, those of each of these classes."""
    groups: dict[str, dict[int, list[AnyCounts]]] = defaultdict(lambda: defaultdict(list))
    for name, part in counts.items():
        for group, value in groups_of(name).items():
            groups[group][value].append(part)
    whole = total(counts.values())
    summary = {
        **whole.scores(),
        "metric": 2019,
        "recordings": len(counts),
        "intervals": jackknife(list(counts.values())),
        "by": {
            group: {str(value): total(parts[value]).scores() for value in sorted(parts)}
            for group, parts in groups.items()
        },
    }
    if isinstance(whole, JointCounts):
        partial = [
            (whole - part).by_class() for part in counts.values() if isinstance(part, JointCounts)
        ]
        summary |= {
            "metric": whole.metric.year,
            "average": "macro" if whole.metric.macro else "micro",
        }
        summary["classes"] = {
            name: {
                **scores,
                "intervals": _class_intervals(scores, [left_out[index] for left_out in partial]),
            }
            for index, (name, scores) in enumerate(zip(classes, whole.by_class(), strict=False))
        }
    return summary


def jackknife(counts: Sequence[AnyCounts]) -> Intervals:
    """95% intervals from leaving out one recording at a time, centred on the bias-corrected value.
    A score that is undefined in any of those runs has none."""
    if len(counts) < 2:
        return {}
    whole = total(counts)
    return _intervals(whole.scores(), [(whole - part).scores() for part in counts])


def _class_intervals(scores: Scores, partial: Sequence[Scores]) -> Intervals:
    """None for a class in under three recordings, as leaving one out then tells nothing."""
    heard = sum(left_out["references"] != scores["references"] for left_out in partial)
    return _intervals(scores, partial) if heard >= 3 else {}


def _intervals(scores: Scores, partial: Sequence[Scores]) -> Intervals:
    from scipy.special import stdtrit

    n, intervals = len(partial), {}
    for key, whole in scores.items():
        values = np.array([left_out[key] for left_out in partial], dtype=float)
        if n > 1 and key != "references" and whole is not None and np.isfinite(values).all():
            centre = whole - (n - 1) * (values.mean() - whole)
            half = stdtrit(n - 1, 0.975) * np.sqrt((n - 1) * values.var())
            intervals[key] = (float(centre - half), float(centre + half))
    return intervals


def to_json(counts: AnyCounts) -> Json:
    tree = asdict(counts)
    return tree | {"table": counts.table.tolist()} if isinstance(counts, JointCounts) else tree


def from_json(tree: Json) -> AnyCounts:
    if "table" not in tree:
        return Counts(**tree)
    table = np.array(tree["table"])
    table = np.pad(table, [(0, 0), (0, len(COLUMNS) - table.shape[1])])  # version 2 has no distance
    return JointCounts(**{**tree, "metric": Metric(**tree["metric"]), "table": table})
