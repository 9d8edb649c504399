"""The report of an evaluation: one HTML file that needs no other and runs no script."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from matplotlib.figure import Figure

from seld_tf.datasets import Dataset
from seld_tf.evaluation.results import Result, compare
from seld_tf.inference import Card
from seld_tf.metrics import Judge, Metric, summarise
from seld_tf.metrics.counts import badness
from seld_tf.reports import plot, tables, thresholds
from seld_tf.reports.confusion import NEAR_DEGREES, Confusion, confuse
from seld_tf.storage import Json

_WORST, _PICTURED = 10, 3
_MOST_CLASSES = 60  # in the confusion matrix
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; margin: 2em auto;
  max-width: 68em; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d5dae1 } p { color: #4a5566 }
div { overflow-x: auto } img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid #e7eaee }
th:first-child { text-align: left } tbody th { font-weight: 500 }
.matrix thead th:not(:first-child) { writing-mode: vertical-rl; font-weight: 500 }
.matrix td { text-align: center; padding: .25em .5em }
"""


def render(
    card: Card, dataset: Dataset, stages: Json | None, results: Sequence[Result], summary: Json
) -> str:
    """
    Args:
        stages: From a run's manifest.
        results: Those with labels.
    """
    confusion: Confusion = Counter()
    angles = []
    for result in results:
        pairs, errors = confuse(result.reference or (), result.events)
        confusion += pairs
        angles += errors
    title = escape(f"{card.name} on {dataset.name}")
    about = f"{len(results)} recordings, by the {tables.metric_name(summary)}. ± is a 95% interval."
    if dataset.array and dataset.array.ambiguity:
        about += (
            f" The array cannot tell {dataset.array.ambiguity}, so such errors are not counted."
        )
    body = [
        f"<h1>{title}</h1><p>{escape(about)}</p>",
        "<h2>Scores</h2>" + _table(tables.summary_rows(summary)),
        "<h2>Classes</h2>" + _classes(card, results, summary),
        "<h2>Thresholds</h2>" + _thresholds(card, results),
        "<h2>Calibration</h2>" + _calibration(results),
        "<h2>Confusion matrix</h2>" + _matrix(card.classes, confusion),
        "<h2>Direction errors</h2>" + _directions(angles),
        "<h2>Training curves</h2>" + _curves(stages),
        "<h2>Worst recordings</h2>" + _worst(dataset, results),
    ]
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{title}</title>\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<style>{_STYLE}</style>\n" + "\n".join(body) + "\n</html>\n"
    )


def _table(rows: Sequence[Sequence[str]], shades: np.ndarray | None = None) -> str:
    """The first row and the first column are headings. `shades` from 0 to 1 colour the rest."""

    def cell(text: str, row: int, column: int) -> str:
        if row == 0 or column == 0:
            return f"<th>{escape(text)}</th>"
        shade = 0 if shades is None else 0.6 * np.sqrt(shades[row - 1, column - 1])
        hue = "30 120 200" if row == column else "225 80 50"
        style = f' style="background: rgb({hue} / {shade:.2f})"' if shade else ""
        return f"<td{style}>{escape(text)}</td>"

    head, *body = (
        "<tr>" + "".join(cell(text, r, c) for c, text in enumerate(row)) + "</tr>"
        for r, row in enumerate(rows)
    )
    kind = "" if shades is None else ' class="matrix"'
    return f"<div><table{kind}><thead>{head}</thead><tbody>{''.join(body)}</tbody></table></div>"


def _image(figure: Figure, description: str) -> str:
    data = base64.b64encode(plot.encode(figure, "svg")).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'


def _classes(card: Card, results: Iterable[Result], summary: Json) -> str:
    if "classes" in summary:
        return _table(tables.class_rows(summary))
    judge = Judge(card.classes, Metric(2022, macro=True, official=False))
    parts = {r.name: compare(judge, r.name, r.events, r.reference, 0).counts for r in results}
    joint = summarise({name: part for name, part in parts.items() if part}, card.classes)
    note = "<p>The 2019 metric has no scores for classes, so these are by that of 2022.</p>"
    return note + _table(tables.class_rows(joint))


def _thresholds(card: Card, results: Sequence[Result]) -> str:
    advice = "<p>Choose a threshold on the validation split, and give it as --threshold.</p>"
    return advice + _table(thresholds.sweep_rows(results, card.thresholds.start))


def _calibration(results: Sequence[Result]) -> str:
    if not len(rows := thresholds.calibration(results)):
        return "<p>No event was predicted.</p>"
    text = (
        f"<p>An event is right if a label of its class lies within {NEAR_DEGREES}°. On the dotted "
        "line, a confidence means what it says. Each point gives its number of events.</p>"
    )
    return text + _image(thresholds.draw_calibration(rows), "Calibration of the confidence")


def _matrix(classes: Sequence[str], confusion: Confusion) -> str:
    mistakes: Counter[str | None] = Counter()
    for (true, found), count in confusion.items():
        mistakes.update(dict.fromkeys((true, found), count * (true != found)))
    shown = set(sorted(classes, key=lambda name: -mistakes[name])[:_MOST_CLASSES])
    names = [name for name in classes if name in shown]
    counts = np.array([[confusion[a, b] for b in (*names, None)] for a in (*names, None)])
    rows = [
        [name, *(str(count or "") for count in row)]
        for name, row in zip([*names, "(no label)"], counts.tolist(), strict=True)
    ]
    totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    totals[-1] = max(totals[:-1].mean(), totals[-1, 0] / len(names))
    return (
        "<p>Rows are labelled events, and columns what was predicted at that time, with the same "
        f"class or within {NEAR_DEGREES}°.</p>"
    ) + _table([["", *names, "(missed)"], *rows], np.minimum(counts / totals, 1))


def _directions(angles: Sequence[float]) -> str:
    if not angles:
        return "<p>No predicted event pairs with a labelled one.</p>"
    figure = Figure(figsize=(9, 2.6), layout="constrained")
    axes = figure.subplots()
    axes.hist(np.minimum(angles, 45), range(47), color="#1e78c8")
    axes.set(xlabel="degrees between paired events (45 or more in the last bar)", ylabel="events")
    median, most = np.percentile(angles, [50, 90])
    text = f"<p>The median is {median:.1f}°, and nine in ten are within {most:.1f}°.</p>"
    return text + _image(figure, "Histogram of direction errors")


def _curves(stages: Json | None) -> str:
    if not stages:
        return "<p>Only a trained run keeps its curves; an export or an ensemble does not.</p>"
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    for axes, (name, stage) in zip(
        figure.subplots(1, len(stages), squeeze=False)[0], stages.items(), strict=True
    ):
        losses = stage["losses"]
        names = {"logits_loss": "detection", "doa_loss": "direction"}
        for key in [key for key in names if losses and key in losses[0]] or ["loss"]:
            axes.plot(
                [e["step"] for e in losses], [e[key] for e in losses], label=names.get(key, key)
            )
        if scored := [e for e in stage["validation"] if e["seld"] is not None]:
            axes.plot(
                *zip(*((e["step"], e["seld"]) for e in scored), strict=True),
                "o-",
                label="validation SELD",
            )
        axes.set(title=f"stage {name}", xlabel="step", yscale="log")
        axes.legend(frameon=False)
    return _image(figure, "Losses over each stage")


def _worst(dataset: Dataset, results: Sequence[Result]) -> str:
    scores = {result.name: result.counts.scores() for result in results if result.counts}

    def rank(result: Result) -> float:
        """A recording without references has no score, and is bad if anything was found in it."""
        own = scores[result.name]
        return bool(result.events) if own["er"] is None else badness(own)

    worst = sorted(results, key=rank, reverse=True)[:_WORST]
    paths = {r.name: r.take for r in dataset.recordings}
    pictures = [
        _image(plot.draw(paths[r.name], r.events, r.reference), f"The events of {r.name}")
        for r in worst[:_PICTURED]
        if r.events or r.reference
    ]
    return _table(tables.score_rows({r.name: scores[r.name] for r in worst})) + "".join(pictures)
