"""The figures of an incident."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from negent.core.arrays import Floats
from negent.core.figures import PALETTE, new_figure

_BEFORE, _AFTER = "#999999", PALETTE[1]
_TICKS = 8


def timeline(
    rows: Sequence[tuple[str, str, Floats, tuple[float, float]]],
    starts: Floats,
    timed: bool,
    has_sides: bool,
) -> Figure:
    """Each finding's title, template, share in each slice and stretch. Slices begin at `starts`."""
    count, size = max(len(rows), 1), len(starts)
    figure, grid = new_figure(count, height=0.8 + 1.15 * count, sharex=True, squeeze=False)
    for axes, (title, template, shares, (onset, end)) in zip(grid[:, 0], rows, strict=False):
        slices = np.arange(size)
        colours = np.where((slices + 1 > onset) & (slices <= end), _AFTER, _BEFORE)
        axes.bar(slices, np.nan_to_num(shares), 0.9, align="edge", color=colours)
        axes.axvline(onset, color="black", lw=1)
        if has_sides:
            axes.axvspan(0, size / 2, color="#f0f0f0", zorder=0)
        lines = [_short(title, 125), _short(template, 125)]
        axes.set_title("\n".join(filter(None, lines)), loc="left", fontsize=8)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(labelsize=8)
    last = grid[-1, 0]
    if not rows:
        last.text(0.5, 0.5, "nothing changed", ha="center", transform=last.transAxes)
        last.set_yticks([])
    ticks = np.arange(0, size, size // _TICKS or 1)
    last.set_xticks(
        ticks, _times(starts[ticks]) if timed else [f"{at:,.0f}" for at in starts[ticks]]
    )
    sides = "; the good side is shaded" * has_sides
    label = f"{'time (UTC)' if timed else 'line'}, in slices of equally many records{sides}"
    last.set(xlim=(0, size or 1), xlabel=label)
    figure.supylabel("share of records, or of the mean rate", fontsize=9)
    return figure


def before_and_after(panels: Sequence[tuple[str, Any, Any]]) -> Figure:
    """Each title with two sets of quantiles, or two mappings from values to shares."""
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    figure, grid = new_figure(rows, columns, height=0.4 + 2.1 * rows, squeeze=False)
    for axes, (title, before, after) in zip(grid.flat, panels, strict=False):
        (_shares if isinstance(after, Mapping) else _numbers)(axes, before, after)
        axes.set_title(fill(_short(title, 220 // columns), 120 // columns), loc="left", fontsize=8)
        axes.tick_params(labelsize=8)
    for axes in grid.flat[len(panels) :]:
        axes.set_axis_off()
    handles = grid.flat[0].get_legend_handles_labels()
    figure.legend(*handles, frameon=False, loc="outside upper center", ncols=2)
    return figure


def suspects(bars: Sequence[tuple[str, float]]) -> Figure:
    figure, axes = new_figure(height=0.9 + 0.26 * len(bars))
    axes.barh(range(len(bars)), [score for _, score in bars], color=PALETTE[0])
    axes.set_yticks(range(len(bars)), [_short(name, 56) for name, _ in bars], fontsize=8)
    axes.set(xlabel="evidence (nats)", ylim=(len(bars) - 0.4, -0.6))
    return figure


def _shares(axes: Axes, before: Mapping[str, float], after: Mapping[str, float]) -> None:
    names = list({**before, **after})
    for shift, label, colour, shares in (
        (-0.2, "before", _BEFORE, before),
        (0.2, "after", _AFTER, after),
    ):
        widths = [shares.get(name, 0) for name in names]
        axes.barh(np.arange(len(names)) + shift, widths, 0.38, color=colour, label=label)
    axes.set_yticks(range(len(names)), [_short(name, 28) for name in names])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()


def _numbers(axes: Axes, before: Floats, after: Floats) -> None:
    both = np.r_[before, after]
    is_wide = both.min() > 0 and both.max() > 10 * both.min()
    edges = np.histogram_bin_edges(np.log(both) if is_wide else both, 30)
    for label, colour, numbers in (("before", _BEFORE, before), ("after", _AFTER, after)):
        counts = np.histogram(np.log(numbers) if is_wide else numbers, edges)[0] / len(numbers)
        across = np.exp(edges) if is_wide else edges
        axes.stairs(counts, across, fill=True, color=colour, alpha=0.7, label=label)
    axes.set_xscale("log" if is_wide else "linear")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _times(seconds: Floats) -> list[str]:
    """Each with its date, where that is not the date before it."""
    moments = [datetime.fromtimestamp(each, UTC) for each in seconds]
    return [
        f"{now:%H:%M:%S}" + f"\n{now:%Y-%m-%d}" * (not at or now.date() != moments[at - 1].date())
        for at, now in enumerate(moments)
    ]


def _short(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"
