"""Figures of a recording, and what other figures of units share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from negent.core.figures import new_figure
from negent.spikes.recording.recording import Recording, Unit

_COLUMNS = 600
_MOST_TICKS = 32


def activity(recording: Recording) -> Figure:
    """Each unit's rate over time, on a scale of its own, so that drift and gaps stand out."""
    count = len(recording.units)
    span = (recording.start, recording.stop)
    columns = _COLUMNS
    if recording.bin_width:
        columns = max(min(columns, round((span[1] - span[0]) / recording.bin_width)), 1)
    image = np.zeros((count, columns))
    for row in range(count):
        own = slice(*recording.offsets[row : row + 2])
        weights = None if recording.values is None else recording.values[own]
        middles = recording.times[own] + (recording.bin_width or 0) / 2
        image[row] = np.histogram(middles, columns, span, weights=weights)[0]
    image /= np.maximum(np.abs(image).max(axis=1, keepdims=True), 1e-300)
    figure, axes = new_figure(height=4.5)
    extent = (*span, count - 0.5, -0.5)
    shown = axes.imshow(image, aspect="auto", cmap="Greys", extent=extent, interpolation="nearest")
    figure.colorbar(shown, label="activity, as a share of the unit's highest")
    axes.set(xlabel="time (s)", ylabel="unit")
    name_units(axes.yaxis, recording.units)
    return figure


def name_units(axis: Any, units: Sequence[Unit]) -> None:
    """Put the users' ids on an axis of positions, thinned out if there are many."""
    positions = range(0, len(units), -(-len(units) // _MOST_TICKS))
    axis.set_ticks(list(positions), [str(units[at])[:20] for at in positions], fontsize=7)
    if axis.axis_name == "x":
        axis.set_tick_params(labelrotation=90)
