"""Scores as Markdown and CSV tables."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from seld_tf.delimited import as_text
from seld_tf.metrics import Counts, jackknife
from seld_tf.reports.published import Figures
from seld_tf.storage import Json

# Each score's heading and decimals. The official five come first.
_COLUMNS = {
    "er": ("ER", 3),
    "f": ("F", 3),
    "doa_deg": ("DOA °", 1),
    "frame_recall": ("Frame recall", 3),
    "seld": ("SELD", 3),
    "same_class_doa_deg": ("Same-class DOA °", 1),
    "false_alarms_per_hour": ("False alarms/h", 0),
}
_OFFICIAL = tuple(_COLUMNS)[:5]
_PUBLISHED = _OFFICIAL[:4]


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table whose columns line up in a terminal too. The first row is the header."""
    cells = [[re.sub(r"([|<>\\`*\[\]&])", r"\\\1", cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [" | ".join(map(str.ljust, row, widths)) for row in cells]
    return "".join(f"| {line} |\n" for line in lines)


def _number(key: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.{_COLUMNS[key][1]}f}"


def scores_table(summaries: Json) -> str:
    """A row for each named set of scores."""
    rows = [
        [name, *(_number(k, scores[k]) for k in _COLUMNS)] for name, scores in summaries.items()
    ]
    return markdown([["", *(heading for heading, _ in _COLUMNS.values())], *rows])


def summary_table(summary: Json) -> str:
    """The overall scores of `summarise`, then those of each split, overlap and room."""
    groups = {
        f"{group} {value}": scores
        for group, values in summary["by"].items()
        for value, scores in values.items()
    }
    return scores_table({f"all {summary['recordings']}": summary, **groups})


@dataclass(frozen=True)
class Row:
    """A system's counts on each recording, and the figures that its paper gives."""

    name: str
    counts: Sequence[Counts]
    published: Figures | None


def comparison(rows: Sequence[Row]) -> tuple[str, str]:
    """Markdown and CSV of pooled scores with 95% jackknife intervals, beside the papers'."""
    table = [
        [
            "System",
            *(_COLUMNS[key][0] for key in _OFFICIAL),
            "Paper, real TAU: ER, F, DOA °, recall",
        ]
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    measured = [f"{key}{end}" for key in _COLUMNS for end in ("", "_low", "_high")]
    writer.writerow(["system", "recordings", *measured, *(f"paper_{key}" for key in _PUBLISHED)])
    for row in rows:
        scores, intervals = sum(row.counts, Counts()).scores(), jackknife(row.counts)
        cells = [_number(key, scores[key]) for key in _OFFICIAL]
        for index, key in enumerate(_OFFICIAL):
            if key in intervals:
                cells[index] += f" ± {_number(key, (intervals[key][1] - intervals[key][0]) / 2)}"
        paper = ", ".join(f"{value:g}" for value in row.published or ())
        table.append([row.name, *cells, paper or "-"])
        values = [v for key in _COLUMNS for v in (scores[key], *intervals.get(key, ("", "")))]
        writer.writerow([as_text(row.name), len(row.counts), *values, *(row.published or [""] * 4)])
    return markdown(table), text.getvalue()
