"""A directed graph, drawn on a circle."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.patches import FancyArrowPatch

from negent.core.figures import PALETTE
from negent.spikes.plots.recording import Unit

Arrows = Sequence[tuple[Unit, Unit, int]]

INHIBITORY, EXCITATORY = PALETTE[:2]
COLOURS = {1: EXCITATORY, -1: INHIBITORY, 0: "#666666"}
_MOST_ARROWS, _MOST_NODES = 120, 44


def draw_graph(axes: Any, signs: Mapping[Unit, int], arrows: Arrows) -> None:
    """`signs` colours the nodes; `arrows` are (source, target, sign), the surest first."""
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
            color=COLOURS[sign],
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=10,
            shrinkB=4,
            linewidth=0.9,
        )
        axes.add_patch(arrow)
    colours = [COLOURS[signs[unit]] for unit in units]
    axes.scatter(np.cos(angles), np.sin(angles), s=22, color=colours, zorder=3)
    for unit, (x, y) in places.items():
        side = ("right", "center", "left")[int(np.sign(round(x, 1))) + 1]
        axes.text(1.07 * x, 1.09 * y, str(unit)[:12], ha=side, va="center", fontsize=7)
    title = "Graph" if len(edges) == len(arrows) else f"The {len(edges)} surest edges"
    title = title if edges else "No edge is significant"
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal", title=title)
    axes.set_axis_off()
