"""Figures of a plant, from plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from negent.core.arrays import Floats, Ints
from negent.core.figures import PALETTE, new_figure

MAX_PANELS = 8
_MAX_POINTS = 4000
_SHADES = {"dreaming": PALETTE[4] + "33", "lucid": PALETTE[1] + "44"}
_LOOKS: dict[str, dict[str, Any]] = {
    "logged": {"color": PALETTE[7]},
    "set point": {"color": "black", "ls": "--"},
    "lower limit": {"color": PALETTE[3], "ls": ":", "lw": 1.5},
    "upper limit": {"color": PALETTE[1], "ls": ":", "lw": 1.5},
    "given": {"color": PALETTE[2]},
}


def plot_traces(
    rows: Ints,
    panels: Mapping[str, Mapping[str, Floats]],
    bands: Mapping[str, tuple[Floats, Floats]] | None = None,
    phases: Ints | None = None,
) -> Figure:
    """A panel of labelled traces for each column, with its band and the rows' phases."""
    names, shown = list(panels)[: 2 * MAX_PANELS], slice(None, None, len(rows) // _MAX_POINTS + 1)
    figure, grid = new_figure(len(names), height=1 + 1.4 * len(names), sharex=True, squeeze=False)
    legend = {}
    for axes, name in zip(grid[:, 0], names, strict=True):
        for label, values in panels[name].items():
            look = {"color": PALETTE[0], "lw": 0.9} | _LOOKS.get(label, {})
            known = np.isfinite(values[shown])
            dots = (
                {"marker": ".", "ms": 2} if (known[1:] & known[:-1]).sum() < known.sum() / 2 else {}
            )
            (legend[label],) = axes.plot(rows[shown], values[shown], **look, **dots)
        if bands and name in bands:
            low, high = (edge[shown] for edge in bands[name])
            legend["90% band"] = axes.fill_between(
                rows[shown], low, high, color=PALETTE[0] + "33", lw=0
            )
        for phase, (label, colour) in enumerate(_SHADES.items(), 1):
            if phases is None:
                break
            where, top = (phases == phase)[shown], axes.get_xaxis_transform()
            axes.fill_between(
                rows[shown], 0, 1, where, step="mid", color=colour, lw=0, transform=top
            )
            legend[label] = Patch(color=colour)
        axes.set_title(name[:80], fontsize=9, pad=2, loc="left")
    grid[-1, 0].set_xlabel("row")
    figure.legend(legend.values(), legend, loc="outside upper right", ncols=6, frameon=False)
    return figure


def plot_responses(
    controls: Sequence[str],
    outputs: Sequence[str],
    responses: Sequence[Sequence[Floats]],
    stride: int,
) -> Figure:
    """The members' step responses, as `responses[output][control]` of (members, steps)."""
    height = 1 + 1.6 * len(outputs)
    figure, grid = new_figure(len(outputs), len(controls), height=height, squeeze=False)
    for output, panels, row in zip(outputs, grid, responses, strict=True):
        for control, axes, members in zip(controls, panels, row, strict=True):
            rows, middle = np.arange(members.shape[1]) * stride, np.median(members, 0)
            axes.plot(rows, middle)
            axes.fill_between(
                rows, *np.quantile(members, [0.25, 0.75], 0), color=PALETTE[0] + "33", lw=0
            )
            axes.set_title(f"{output[:30]} for +1 of {control[:30]}", fontsize=8, pad=2, loc="left")
    figure.supxlabel("rows after the step (band: the middle half of the members)", fontsize=9)
    return figure
