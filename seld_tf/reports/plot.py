"""A picture of a recording's events: spectrogram, classes, azimuth and elevation over time."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from seld_tf import audio, storage
from seld_tf.errors import SeldError
from seld_tf.events import Event
from seld_tf.geometry import CHANNELS, wrap
from seld_tf.storage import PathLike

_COLUMNS = 2000
_FFT = 512
_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_REFERENCE: dict[str, Any] = {"linewidth": 9, "alpha": 0.3, "solid_capstyle": "butt"}
_PREDICTED: dict[str, Any] = {"linewidth": 2.2, "alpha": 1.0, "solid_capstyle": "butt"}


def save_plot(
    path: PathLike, events: Sequence[Event], reference: Sequence[Event] | None, out: PathLike
) -> None:
    kind = Path(out).suffix.lower().lstrip(".")
    if kind not in _FORMATS:
        raise SeldError(f"{out}: expected a name that ends in .png, .svg, .pdf or .jpg")
    picture = io.BytesIO()
    with rc_context({"text.parse_math": False}):  # a class may be called "$x$"
        draw(path, events, reference).savefig(picture, format=kind, dpi=110)
    storage.write_new(Path(out), picture.getvalue())


def draw(path: PathLike, events: Sequence[Event], reference: Sequence[Event] | None) -> Figure:
    names = sorted({event.label for event in (*events, *(reference or ()))})
    figure = Figure(figsize=(12, 7 + 0.15 * len(names)), layout="constrained")
    heights = [2, 1 + 0.2 * len(names), 2.5, 1.8]
    spectrogram, timeline, azimuth, elevation = figure.subplots(
        4, sharex=True, height_ratios=heights
    )
    _draw_spectrogram(spectrogram, path)
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    for group, style in ((reference or (), _REFERENCE), (events, _PREDICTED)):
        for event in group:
            row = names.index(event.label)
            times = np.linspace(event.onset, event.offset, 2 if event.trajectory is None else 40)
            angles, color = event.directions(times).T, palette(row % palette.N)
            around = wrap(angles[0])
            around[1:][np.abs(np.diff(around)) > 180] = np.nan  # no line across the seam at ±180°
            for axes, values in (
                (timeline, row + 0 * times),
                (azimuth, around),
                (elevation, angles[1]),
            ):
                axes.plot(times, values, color=color, **style)
    timeline.set(yticks=range(len(names)), yticklabels=names, ylim=(max(len(names), 1) - 0.4, -0.6))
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
    spectrogram.set_title(Path(path).name, loc="left")
    return figure


def _draw_spectrogram(axes: Axes, path: PathLike) -> None:
    """Of the first channel, averaged into a fixed number of columns whatever the length."""
    header = audio.read_header(path, CHANNELS)
    size = _FFT * max(1, -(-header.samples // (_FFT * _COLUMNS)))
    columns = []
    for block in audio.file_blocks(path, CHANNELS, size):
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
