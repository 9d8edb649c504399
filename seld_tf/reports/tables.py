"""Scores as Markdown and CSV tables."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from seld_tf.events.delimited import as_text
from seld_tf.metrics import AnyCounts, jackknife, total
from seld_tf.reports.published import Figures
from seld_tf.storage import Json

# Each score's heading and decimals.
_COLUMNS = {
    "er": ("ER", 3),
    "f": ("F", 3),
    "doa_deg": ("DOA °", 1),
    "frame_recall": ("Frame recall", 3),
    "le_deg": ("LE °", 1),
    "lr": ("LR", 3),
    "rde": ("Distance error", 3),
    "seld": ("SELD", 3),
    "same_class_doa_deg": ("Same-class DOA °", 1),
    "false_alarms_per_hour": ("False alarms/h", 0),
    "references": ("Seconds with a label", 0),
}
_UNOFFICIAL = ("same_class_doa_deg", "false_alarms_per_hour")
_PUBLISHED = tuple(_COLUMNS)[:4]

Table = list[list[str]]


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table whose columns line up in a terminal too. The first row is the header."""
    cells = [[re.sub(r"([|<>\\`*\[\]&])", r"\\\1", cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [" | ".join(map(str.ljust, row, widths, strict=True)) for row in cells]
    return "".join(f"| {line} |\n" for line in lines)


def _cell(key: str, scores: Json) -> str:
    """A score and, if `scores` has `intervals`, half the width of its own."""
    if scores[key] is None:
        return "-"
    digits, (low, high) = _COLUMNS[key][1], scores.get("intervals", {}).get(key, (None, None))
    return f"{scores[key]:.{digits}f}" + (
        "" if low is None else f" ± {(high - low) / 2:.{digits}f}"
    )


def score_rows(named: Json, corner: str = "") -> Table:
    """A row for each named set of scores."""
    keys = [key for key in _COLUMNS if key in next(iter(named.values()))]
    keys = [key for key in keys if key != "rde" or any(s[key] is not None for s in named.values())]
    rows = [[name, *(_cell(key, scores) for key in keys)] for name, scores in named.items()]
    return [[corner, *(_COLUMNS[key][0] for key in keys)], *rows]


def summary_rows(summary: Json) -> Table:
    """The overall scores of `summarise`, then those of each split, overlap and room."""
    groups = {
        f"{group} {value}": scores
        for group, values in summary["by"].items()
        for value, scores in values.items()
    }
    return score_rows({f"all {summary['recordings']}": summary, **groups})


def class_rows(summary: Json) -> Table:
    """A class without references has no scores to show."""
    absent = dict.fromkeys(("f", "le_deg", "lr"))
    named = {n: s if s["references"] else s | absent for n, s in summary["classes"].items()}
    return score_rows(named, "Class")


def metric_name(summary: Json) -> str:
    average = f", {summary['average']} average" if "average" in summary else ""
    return f"{summary['metric']} metric{average}"


def summary_table(summary: Json) -> str:
    rows = summary_rows(summary)
    rows[0][0] = metric_name(summary)
    return markdown(rows) + ("\n" + markdown(class_rows(summary)) if "classes" in summary else "")


@dataclass(frozen=True)
class Row:
    """A system's counts on each recording, and the figures that its paper gives."""

    name: str
    counts: Sequence[AnyCounts]
    published: Figures | None


def comparison(rows: Sequence[Row]) -> tuple[str, str]:
    """Markdown and CSV of pooled scores with 95% jackknife intervals, beside the papers'."""
    summaries = [total(row.counts).scores() | {"intervals": jackknife(row.counts)} for row in rows]
    keys = [key for key in _COLUMNS if summaries and key in summaries[0]]
    official = [key for key in keys if key not in _UNOFFICIAL]
    paper = "Paper, real TAU: ER, F, DOA °, recall"
    table = [["System", *(_COLUMNS[key][0] for key in official), paper]]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    measured = [f"{key}{end}" for key in keys for end in ("", "_low", "_high")]
    writer.writerow(["system", "recordings", *measured, *(f"paper_{key}" for key in _PUBLISHED)])
    for row, scores in zip(rows, summaries, strict=True):
        paper = ", ".join(f"{value:g}" for value in row.published or ())
        table.append([row.name, *(_cell(key, scores) for key in official), paper or "-"])
        values = [v for key in keys for v in (scores[key], *scores["intervals"].get(key, ("", "")))]
        writer.writerow([as_text(row.name), len(row.counts), *values, *(row.published or [""] * 4)])
    return markdown(table), text.getvalue()
