"""Figures for words, phrases and matches."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from negent.core.figures import PALETTE, new_figure

_BARS = 20


def ranking(rows: Sequence[tuple[str, float]], measure: str) -> Figure:
    """Bars for the first rows of (name, value)."""
    shown = rows[:_BARS]
    figure, axes = new_figure(height=1.0 + 0.22 * max(len(shown), 3))
    axes.barh(range(len(shown)), [value for _, value in shown], color=PALETTE[0])
    axes.set_yticks(range(len(shown)), [name[:40] for name, _ in shown])
    axes.set(xlabel=measure, ylim=(max(len(shown), 1) - 0.4, -0.6))
    return figure
