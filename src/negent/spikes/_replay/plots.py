"""Figures of replay."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from negent.core.arrays import Floats
from negent.core.figures import PALETTE, new_figure
from negent.spikes.recording.recording import Recording

Shown = tuple[float, float, Floats, float, str, int, float]
"""An event's start and stop, every unit's lag, and its speed, direction, sequence and p."""

_COLUMNS, _MOST_EVENTS = 4, 12


def rasters(recording: Recording, events: list[Shown]) -> Figure:
    """The members' spikes in each event, at the height of their lag in the model."""
    shown = events[:_MOST_EVENTS]
    columns = min(len(shown), _COLUMNS)
    lines = -(-len(shown) // columns)
    figure, grid = new_figure(lines, columns, height=0.5 + 2.1 * lines, squeeze=False)
    for axes, (start, stop, lags, speed, direction, sequence, p) in zip(
        grid.flat, shown, strict=False
    ):
        lags, marks = lags - np.nanmin(lags), []
        for row in np.flatnonzero(np.isfinite(lags)):
            train = recording.times[slice(*recording.offsets[row : row + 2])]
            marks += [
                (time - start, lags[row])
                for time in train[slice(*train.searchsorted([start, stop]))]
            ]
        colour = PALETTE[direction == "reverse"]
        axes.plot(
            *np.reshape(marks, (-1, 2)).T, "|", color=colour, markersize=7, markeredgewidth=1.3
        )
        axes.set(xlim=(0, stop - start), ylim=np.array([1.06, -0.06]) * np.nanmax(lags))
        title = f"{start:.2f} s, p = {p:.2g}\nsequence {sequence}, {direction}, {speed:.3g} times"
        axes.set_title(title, fontsize=8)
        axes.tick_params(labelsize=7)
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    figure.supxlabel("time in the event (s)", fontsize=10)
    figure.supylabel("lag in the model (s)", fontsize=10)
    return figure


def overview(ps: Floats, level: float, speeds: dict[str, list[float]]) -> Figure:
    """The candidates' p-values against chance, and the speeds of the significant ones."""
    every = np.concatenate(list(speeds.values()))
    figure, grid = new_figure(1, 2 if len(every) else 1, squeeze=False)
    axes = grid[0, 0]
    counts = np.histogram(-ps, np.linspace(-1, 0, round(1 / level) + 1).round(6))[0][::-1]
    axes.stairs(counts, np.linspace(0, 1, len(counts) + 1), fill=True, color="0.6")
    axes.axhline(level * len(ps), color="black", linestyle="--", linewidth=1, label="chance")
    axes.set(xlim=(0, 1), ylim=(0, None), xlabel="p", ylabel="candidate events")
    axes.legend(frameon=False)
    if len(every):
        axes, borders = grid[0, 1], np.geomspace(every.min() / 1.2, every.max() * 1.2, 20)
        axes.hist(list(speeds.values()), borders, stacked=True, color=PALETTE[:2], label=[*speeds])
        axes.set(xscale="log", xlabel="times faster than the model", ylabel="significant events")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(frameon=False)
    return figure
