"""The figure of a directed network of signals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from negent.core.arrays import Floats, Ints
from negent.core.figures import new_figure
from negent.spikes.plots.graph import draw_graph
from negent.spikes.plots.recording import draw_pairs

_MOST_NUMBERED = 25


def matrix_and_graph(
    signals: Sequence[str], bits: Floats, delays: Ints, arrows: Sequence[tuple[str, str]]
) -> Figure:
    """`bits` is [source, target], NaN with no edge, and `arrows` come the surest first."""
    figure, (matrix, graph) = new_figure(1, 2, height=4.4)
    top = np.nanmax(bits, initial=0) or 1
    shown = draw_pairs(matrix, bits, signals, signals, cmap="Oranges", vmin=-top / 4, vmax=top)
    figure.colorbar(shown, ax=matrix, label="bits per row", shrink=0.7).ax.set_ylim(0, top)
    matrix.set_title("Significant edges")
    if len(signals) <= _MOST_NUMBERED:
        matrix.set_title("Significant edges, with their delays")
        for at in map(tuple, np.argwhere(~np.isnan(bits))):
            colour = "white" if bits[at] > top / 2 else "black"
            matrix.text(at[1], at[0], delays[at], ha="center", va="center", size=7, color=colour)
    draw_graph(graph, dict.fromkeys(signals, 0), [(*arrow, 1) for arrow in arrows])
    return figure
