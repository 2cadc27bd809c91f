"""Figures of a wiring: the matrix, the graph, and the correlogram behind an edge."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from negent.core.arrays import Bools, Floats
from negent.core.figures import PALETTE, new_figure
from negent.spikes.plots.recording import draw_pairs
from negent.spikes.recording.recording import Unit

Arrows = Sequence[tuple[Unit, Unit, int]]

_INHIBITORY, _EXCITATORY = PALETTE[:2]
_COLOURS = {1: _EXCITATORY, -1: _INHIBITORY, 0: "#666666"}
_MOST_ARROWS, _MOST_NODES, _MOST_LABELS = 120, 44, 10


def matrix_and_graph(signs: Mapping[Unit, int], signed: Floats, arrows: Arrows) -> Figure:
    """`signed` has the edges' scores, and `arrows` their (source, target, sign), surest first."""
    units = list(signs)
    figure, (matrix, graph) = new_figure(1, 2, height=4.4)
    top = float(np.median(np.abs(signed[signed != 0]))) if arrows else 1.0
    colours = LinearSegmentedColormap.from_list("sign", [_INHIBITORY, "white", _EXCITATORY])
    shown = draw_pairs(matrix, signed, units, units, cmap=colours, vmin=-top, vmax=top)
    label = "-log10 p, negative if inhibitory"
    figure.colorbar(shown, ax=matrix, label=label, shrink=0.7, extend="both")
    matrix.set_title("Significant edges")
    _draw_graph(graph, signs, arrows)
    return figure


def _draw_graph(axes: Any, signs: Mapping[Unit, int], arrows: Arrows) -> None:
    edges, linked = [], set[Unit]()
    for edge in arrows[:_MOST_ARROWS]:
        if len(linked | set(edge[:2])) > _MOST_NODES:
            break
        edges.append(edge)
        linked |= set(edge[:2])
    units = [unit for unit in signs if unit in linked]
    pairs = {edge[:2] for edge in edges}
    angles = np.pi / 2 - np.linspace(0, 2 * np.pi, len(units), endpoint=False)
    places = dict(zip(units, zip(np.cos(angles), np.sin(angles), strict=True), strict=True))
    for source, target, sign in edges:
        (x, y), (u, v) = places[source], places[target]
        # Arrows bend inward, and the more the shorter they are, so that those of neighbours show.
        bend = np.copysign(0.15 + 0.15 / np.hypot(x - u, y - v) ** 1.2, y * u - x * v)
        if (target, source) in pairs:  # each keeps to its own right, or both would take one path
            bend = 0.2 + bend * (abs(y * u - x * v) > 1e-9)
        arrow = FancyArrowPatch(
            places[source],
            places[target],
            arrowstyle="-|>" if sign > 0 else "-[,widthB=0.3,lengthB=0",
            color=_COLOURS[sign],
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=10,
            shrinkB=4,
            linewidth=0.9,
        )
        axes.add_patch(arrow)
    colours = [_COLOURS[signs[unit]] for unit in units]
    axes.scatter(np.cos(angles), np.sin(angles), s=22, color=colours, zorder=3)
    for unit, (x, y) in places.items():
        side = ("right", "center", "left")[int(np.sign(round(x, 1))) + 1]
        axes.text(1.07 * x, 1.09 * y, str(unit)[:12], ha=side, va="center", fontsize=7)
    title = "Graph" if len(edges) == len(arrows) else f"The {len(edges)} surest edges"
    title = title if edges else "No edge is significant"
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal", title=title)
    axes.set_axis_off()


def correlograms(pairs: Mapping[tuple[Unit, Unit], tuple[Floats, Floats, Floats, Bools]]) -> Figure:
    """Each pair has its lags, counts, background and the lags of its response."""
    figure, grid = _grid(len(pairs), 4, 2.1)
    for axes, (source, target) in zip(grid, pairs, strict=True):
        lags, counts, background, response = pairs[source, target]
        borders = _borders(lags)
        colour = _EXCITATORY if np.sum((counts - background)[response]) > 0 else _INHIBITORY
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
        axes.stairs(counts, _borders(lags), fill=True, color=_COLOURS[sign])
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
