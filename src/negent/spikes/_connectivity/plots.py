"""Figures of a wiring: the matrix, the graph, and the correlogram behind an edge."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from negent.core.arrays import Bools, Floats
from negent.core.figures import PALETTE, new_figure
from negent.spikes.plots.graph import COLOURS, EXCITATORY, INHIBITORY, Arrows, draw_graph
from negent.spikes.plots.recording import draw_pairs
from negent.spikes.recording.recording import Unit

_MOST_LABELS = 10


def matrix_and_graph(signs: Mapping[Unit, int], signed: Floats, arrows: Arrows) -> Figure:
    """`signed` has the edges' scores, and `arrows` their (source, target, sign), surest first."""
    units = list(signs)
    figure, (matrix, graph) = new_figure(1, 2, height=4.4)
    top = float(np.median(np.abs(signed[signed != 0]))) if arrows else 1.0
    colours = LinearSegmentedColormap.from_list("sign", [INHIBITORY, "white", EXCITATORY])
    shown = draw_pairs(matrix, signed, units, units, cmap=colours, vmin=-top, vmax=top)
    label = "-log10 p, negative if inhibitory"
    figure.colorbar(shown, ax=matrix, label=label, shrink=0.7, extend="both")
    matrix.set_title("Significant edges")
    draw_graph(graph, signs, arrows)
    return figure


def correlograms(pairs: Mapping[tuple[Unit, Unit], tuple[Floats, Floats, Floats, Bools]]) -> Figure:
    """Each pair has its lags, counts, background and the lags of its response."""
    figure, grid = _grid(len(pairs), 4, 2.1)
    for axes, (source, target) in zip(grid, pairs, strict=True):
        lags, counts, background, response = pairs[source, target]
        borders = _borders(lags)
        colour = EXCITATORY if np.sum((counts - background)[response]) > 0 else INHIBITORY
        axes.stairs(counts, borders, fill=True, color="#bbbbbb")
        axes.stairs(counts * response, borders, fill=True, color=colour)
        axes.plot(1000 * lags, background, color="black", linewidth=1)
        axes.axvline(0, color="black", linewidth=0.5, linestyle=":")
        axes.set_title(f"{str(source)[:12]} → {str(target)[:12]}")
    figure.supxlabel("lag of the target (ms); the line is the background", fontsize=10)
    figure.supylabel("coincidences", fontsize=10)
    return figure


def autocorrelograms(units: Mapping[Unit, tuple[Floats, Floats, int]]) -> Figure:
    """Each unit has its lags, counts and putative sign."""
    figure, grid = _grid(len(units), 6, 1.3)
    for axes, (unit, (lags, counts, sign)) in zip(grid, units.items(), strict=True):
        axes.stairs(counts, _borders(lags), fill=True, color=COLOURS[sign])
        axes.set_title(str(unit)[:16], fontsize=9)
        axes.set_ylim(0, max(1.05 * counts.max(), 1))
        axes.tick_params(labelsize=7)
    figure.supxlabel("lag (ms); orange units excite, blue ones inhibit", fontsize=10)
    figure.supylabel("pairs of spikes", fontsize=10)
    return figure


def strengths(
    points: Sequence[tuple[float, float, bool, str]], conditions: Sequence[str]
) -> Figure:
    """Each edge's strength before and after, whether it changed, and its name; surest first."""
    figure, axes = new_figure(height=4.6, width=5.5)
    axes.axline((0, 0), slope=1, color="black", linewidth=0.6, linestyle=":")
    for changed, label, colour in (
        (False, "no change shown", "#999999"),
        (True, "changed", PALETTE[2]),
    ):
        if chosen := [point[:2] for point in points if point[2] == changed]:
            axes.scatter(*zip(*chosen, strict=True), s=18, color=colour, label=label)
    for before, after, changed, name in points[:_MOST_LABELS]:
        if changed:
            axes.annotate(name[:28], (before, after), (4, 3), textcoords="offset points", size=7)
    later = conditions[1][:30] if len(conditions) == 2 else "each later condition"
    axes.set(xlabel=f"strength in {conditions[0][:30]}", ylabel=f"strength in {later}")
    axes.legend(frameon=False)
    return figure


def _grid(count: int, columns: int, height: float) -> tuple[Figure, Any]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure, grid = new_figure(rows, columns, height=0.7 + height * rows, squeeze=False)
    for axes in grid.ravel()[count:]:
        axes.set_axis_off()
    return figure, grid.ravel()[:count]


def _borders(lags: Floats) -> Floats:
    """Those of the bins, in milliseconds."""
    return np.asarray(1000 * (np.append(lags, 2 * lags[-1] - lags[-2]) - (lags[1] - lags[0]) / 2))
