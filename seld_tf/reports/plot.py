"""A picture of a recording's events: spectrogram, classes, azimuth and elevation over time."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from seld_tf import audio, storage
from seld_tf.errors import SeldError
from seld_tf.events import ANY_CLASS, Event, name_key
from seld_tf.geometry import wrap
from seld_tf.storage.paths import PathLike

_COLUMNS = 2000
_FFT = 512
_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_REFERENCE: dict[str, Any] = {"linewidth": 9, "alpha": 0.3, "solid_capstyle": "butt"}
_PREDICTED: dict[str, Any] = {"linewidth": 2.2, "alpha": 1.0, "solid_capstyle": "butt"}


def save_plot(
    path: audio.Take, events: Sequence[Event], reference: Sequence[Event] | None, out: PathLike
) -> None:
    kind = Path(out).suffix.lower().lstrip(".")
    if kind not in _FORMATS:
        raise SeldError(f"{out}: expected a name that ends in .png, .svg, .pdf or .jpg")
    storage.write_new(Path(out), encode(draw(path, events, reference, kind == "svg"), kind))


def encode(figure: Figure, kind: str) -> bytes:
    """A picture file. In SVG, text stays text, for the viewer's own fonts to draw."""
    picture = io.BytesIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "seld-tf"}
    undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(picture, format=kind, dpi=110, metadata=undated)
    return picture.getvalue()


def _as_text(words: str, any_font: bool) -> tuple[str, dict[str, Any]]:
    """A user's words, and the settings that draw them as they are. Where the usual font lacks a
    letter, an installed one that has them all takes its place, or else the letter is spelt out."""

    def has(path: str, letters: str) -> bool:
        return all(font_manager.get_font(path).get_char_index(ord(letter)) for letter in letters)

    settings: dict[str, Any] = {"parse_math": False}
    usual = font_manager.findfont(font_manager.FontProperties())
    if any_font or has(usual, words):
        return words, settings
    for font in font_manager.fontManager.ttflist:
        if "Last Resort" not in font.name and has(font.fname, words):
            return words, settings | {"fontfamily": font.name}
    return "".join(c if has(usual, c) else f"[U+{ord(c):X}]" for c in words), settings


def draw(
    path: audio.Take,
    events: Sequence[Event],
    reference: Sequence[Event] | None,
    any_font: bool = True,
) -> Figure:
    """`any_font` says that the viewer finds a font for each letter, as for SVG."""
    unnamed = bool(events) and all(event.label == ANY_CLASS for event in events)
    spellings = {name_key(event.label): event.label for event in (*events, *(reference or ()))}
    names = sorted(spellings.values())
    figure = Figure(figsize=(12, min(30, 7 + 0.15 * len(names))), layout="constrained")
    heights = [2, 1 + 0.2 * len(names), 2.5, 1.8]
    spectrogram, timeline, azimuth, elevation = figure.subplots(
        4, sharex=True, height_ratios=heights
    )
    _draw_spectrogram(spectrogram, path)
    ambiguous = next((event.ambiguous for event in events if event.ambiguous), "")
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    for group, style in ((reference or (), _REFERENCE), (events, _PREDICTED)):
        for number, event in enumerate(group):
            row = names.index(spellings[name_key(event.label)])
            points = 2 if event.trajectory is None else int(2 + 20 * (event.offset - event.onset))
            times = np.linspace(event.onset, event.offset, min(points, _COLUMNS))
            angles, color = event.directions(times).T, palette(row % palette.N)
            if unnamed:  # then a colour tells one event from another
                color = (0.5, 0.5, 0.5, 1.0) if style is _REFERENCE else palette(number % palette.N)
            across = row + (0.14 * (number % 5 - 2) if unnamed and style is _PREDICTED else 0)
            around = wrap(angles[0])
            around[1:][np.abs(np.diff(around)) > 180] = np.nan  # no line across the seam at ±180°
            for axes, values in (
                (timeline, across + 0 * times),
                (azimuth, around),
                (elevation, np.abs(angles[1]) if "up-down" in ambiguous else angles[1]),
            ):
                axes.plot(times, values, color=color, **style)
    labels = [_as_text(name, any_font) for name in names]
    timeline.set_yticks(range(len(names)), [words for words, _ in labels])
    for tick, (_, settings) in zip(timeline.get_yticklabels(), labels, strict=True):
        tick.set(**settings)
    timeline.set_ylim(max(len(names), 1) - 0.4, -0.6)
    if ambiguous:
        (elevation if ambiguous in ("up-down", "elevation") else azimuth).set_title(
            f"The array cannot tell {ambiguous}", loc="left", size=9, parse_math=False
        )
    if not all(event.has_direction for event in (*events, *(reference or ()))):
        azimuth.set_title("Labels without a direction are not drawn here", loc="right", size=9)
    azimuth.set(ylabel="azimuth (°)", ylim=(-195, 195), yticks=range(-180, 181, 90))
    elevation.set(
        ylabel="elevation (°)", ylim=(-95, 95), yticks=range(-90, 91, 45), xlabel="time (s)"
    )
    for axes in (timeline, azimuth, elevation):
        axes.grid(alpha=0.25)
    keys = {"predicted": _PREDICTED} | ({} if reference is None else {"reference": _REFERENCE})
    handles = [Line2D([], [], color="black", label=name, **style) for name, style in keys.items()]
    spectrogram.legend(
        handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False
    )
    title, settings = _as_text(audio.path_of(path).name, any_font)
    spectrogram.set_title(title, loc="left", **settings)
    return figure


def _draw_spectrogram(axes: Axes, path: audio.Take) -> None:
    """Of the first channel, averaged into a fixed number of columns whatever the length."""
    header = audio.read_header(path)
    size = _FFT * max(1, -(-header.samples // (_FFT * _COLUMNS)))
    columns = []
    for block in audio.file_blocks(path, size):
        frames = np.pad(audio.to_float(block[:, 0]), (0, -len(block) % _FFT)).reshape(-1, _FFT)
        columns.append(np.mean(np.abs(np.fft.rfft(frames * np.hanning(_FFT))) ** 2, axis=0))
    if not columns:
        raise SeldError(f"{path}: expected audio, found no samples")
    decibels = 10 * np.log10(np.array(columns).T + 1e-20)
    extent = (0, len(columns) * size / header.rate, 0, header.rate / 2000)
    top = np.percentile(decibels, 99.9)
    axes.imshow(
        decibels, "magma", aspect="auto", origin="lower", extent=extent, vmin=top - 70, vmax=top
    )
    axes.set(ylabel="kHz", xlim=(0, header.samples / header.rate))
