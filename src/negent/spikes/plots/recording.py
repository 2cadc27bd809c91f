"""Figures of a recording, and what other figures of units share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from negent.core.arrays import Floats
from negent.core.figures import new_figure
from negent.spikes.recording.recording import Recording, Unit

_COLUMNS = 600
_MOST_ROWS = 400
_MOST_CELLS = 100
_MOST_TICKS = 32


def activity(recording: Recording) -> Figure:
    """Each unit's rate over time, on a scale of its own, so that drift and gaps stand out."""
    rows = range(0, len(recording.units), -(-len(recording.units) // _MOST_ROWS))
    span = (recording.start, recording.stop)
    columns = _COLUMNS
    if recording.bin_width:
        columns = max(min(columns, round((span[1] - span[0]) / recording.bin_width)), 1)
    image = np.zeros((len(rows), columns))
    for line, row in zip(image, rows, strict=True):
        own = slice(*recording.offsets[row : row + 2])
        weights = None if recording.values is None else recording.values[own]
        middles = recording.times[own] + (recording.bin_width or 0) / 2
        line[:] = np.histogram(middles, columns, span, weights=weights)[0]
    image /= np.maximum(np.abs(image).max(axis=1, keepdims=True), 1e-300)
    figure, axes = new_figure(height=4.5)
    extent = (*span, len(rows) - 0.5, -0.5)
    shown = axes.imshow(image, aspect="auto", cmap="Greys", extent=extent, interpolation="nearest")
    figure.colorbar(shown, label="activity, as a share of the unit's highest")
    axes.set(xlabel="time (s)", ylabel="unit" if rows.step == 1 else f"one unit in {rows.step}")
    name_units(axes.yaxis, recording.units[:: rows.step])
    return figure


def draw_pairs(
    axes: Any, values: Floats, sources: Sequence[Unit], targets: Sequence[Unit], **colours: Any
) -> Any:
    """A matrix of [source, target]. Of pairs that share a cell, the most extreme one shows."""
    high = low = values
    for axis, size in enumerate(values.shape):
        starts = np.linspace(0, size, min(size, _MOST_CELLS), endpoint=False).astype(np.int64)
        high, low = np.fmax.reduceat(high, starts, axis), np.fmin.reduceat(low, starts, axis)
    extent = (-0.5, len(targets) - 0.5, len(sources) - 0.5, -0.5)
    cells = np.where(-low > high, low, high)
    shown = axes.imshow(cells, extent=extent, aspect="auto", interpolation="nearest", **colours)
    axes.set(xlabel="target", ylabel="source")
    name_units(axes.xaxis, targets)
    name_units(axes.yaxis, sources)
    return shown


def name_units(axis: Any, units: Sequence[Unit]) -> None:
    """Put the users' ids on an axis of positions, thinned out if there are many."""
    positions = range(0, len(units), -(-len(units) // _MOST_TICKS))
    axis.set_ticks(list(positions), [str(units[at])[:20] for at in positions], fontsize=7)
    if axis.axis_name == "x":
        axis.set_tick_params(labelrotation=90)
