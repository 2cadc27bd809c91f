"""Figures of network bursts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from negent.core.arrays import Floats
from negent.core.figures import PALETTE, new_figure
from negent.spikes.formats.groups import Group
from negent.spikes.plots.recording import name_units
from negent.spikes.recording.recording import Recording

_BURSTS_SHOWN = 6
_LENGTHS_SHOWN = 100  # of a typical burst, beyond which it is a mere line
_MOST_MARKS = 60_000


def raster(recording: Recording, spans: Floats) -> Figure:
    """The number of spikes over the whole recording, and the spikes around a few bursts."""
    start, stop = recording.start, recording.stop
    if len(spans):
        length, middle = np.median(np.diff(spans)), spans[len(spans) // 2].mean()
        width = min(_BURSTS_SHOWN * (stop - start) / len(spans), _LENGTHS_SHOWN * length) or 1.0
        start = max(start, min(middle - width / 2, stop - width))
        stop = min(stop, start + width)
    figure, (overview, axes) = new_figure(2, 1, height=5.5, height_ratios=[1, 4])
    counts, borders = np.histogram(recording.times, 1000, (recording.start, recording.stop))
    overview.stairs(counts / np.diff(borders), borders, fill=True, color="0.3")
    overview.plot(
        spans.mean(axis=1), np.full(len(spans), 1.15 * counts.max()) / np.diff(borders)[0], "|"
    )
    overview.axvspan(start, stop, fill=False, edgecolor="black", linewidth=0.8)
    overview.set(xlim=(recording.start, recording.stop), ylabel="spikes / s")
    overview.set_title("All bursts; the boxed stretch is shown below" if len(spans) else "No burst")
    shown = np.flatnonzero((recording.times >= start) & (recording.times <= stop))
    shown = shown[:: len(shown) // _MOST_MARKS + 1]
    rows, units = recording.offsets.searchsorted(shown, "right") - 1, recording.units
    size = np.clip(270 / len(units), 1.5, 9)
    axes.plot(recording.times[shown], rows, "|", color="0.2", markersize=size, markeredgewidth=0.6)
    _bars(axes, spans[(spans[:, 1] > start) & (spans[:, 0] < stop)], -0.5, len(units), 0.3)
    axes.set(xlim=(start, stop), ylim=(len(units) - 0.5, -0.5), xlabel="time (s)", ylabel="unit")
    name_units(axes.yaxis, units)
    return figure


def by_group(recording: Recording, spans: Mapping[Group, Floats]) -> Figure:
    """A row of bursts for each group."""
    figure, axes = new_figure(height=float(np.clip(1 + 0.2 * len(spans), 2.5, 8)))
    for row, own in enumerate(spans.values()):
        _bars(axes, own, row - 0.4, 0.8, 1)
    axes.set(xlim=(recording.start, recording.stop), ylim=(len(spans) - 0.5, -0.5))
    axes.set(xlabel="time (s)", ylabel="group")
    name_units(axes.yaxis, list(map(str, spans)))
    return figure


def _bars(axes: Any, spans: Floats, bottom: float, height: float, alpha: float) -> None:
    bars = [(start, stop - start) for start, stop in spans.tolist()]
    axes.broken_barh(bars, (bottom, height), color=PALETTE[0], alpha=alpha, linewidth=0.5)
