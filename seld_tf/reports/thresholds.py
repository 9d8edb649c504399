"""What a threshold does to the scores, and whether a confidence means what it says."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from seld_tf import metrics
from seld_tf.evaluation.results import Result, pooled
from seld_tf.reports import tables
from seld_tf.reports.confusion import are_right

SWEEP = (0.3, 0.5, 0.7, 0.8, 0.9)
_BIN = 0.1


def sweep_rows(results: Sequence[Result], own: float) -> tables.Table:
    """The scores at each threshold. `own` is the model's."""
    scores = {t: metrics.total(r.sweep[t] for r in results).scores() for t in results[0].sweep}
    scores[own] = pooled(results)
    named = {f"{t:g}" + (" (the model's)" if t == own else ""): scores[t] for t in sorted(scores)}
    return tables.score_rows(named, "Threshold")


def calibration(results: Sequence[Result]) -> np.ndarray:
    """For each tenth of confidence that has events: their mean confidence, the share of them that
    is right, and their number."""
    confidences = np.array([event.confidence for result in results for event in result.events])
    right = np.concatenate([are_right(result.reference or (), result.events) for result in results])
    bins = np.minimum(confidences, 1 - _BIN / 2) // _BIN
    groups = [bins == number for number in np.unique(bins)]
    return np.reshape([(confidences[g].mean(), right[g].mean(), g.sum()) for g in groups], (-1, 3))


def draw_calibration(rows: np.ndarray) -> Figure:
    figure = Figure(figsize=(4.6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(rows[:, 0], rows[:, 1], "o-", color="#1e78c8")
    for confidence, share, count in rows:
        axes.annotate(f"{count:.0f}", (confidence, share), (4, -12), textcoords="offset points")
    axes.set(xlabel="confidence", ylabel="share of events that are right")
    return figure
