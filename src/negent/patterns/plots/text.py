"""Figures for words, phrases and matches."""

import re
from collections.abc import Sequence

from matplotlib import font_manager
from matplotlib.figure import Figure

from negent.core.figures import PALETTE, new_figure

_BARS = 20


def text_fonts() -> list[str]:
    """Matplotlib's own font has no Chinese or Japanese, so any installed one stands behind it."""
    wide = re.compile("CJK|Hei|PingFang|Hiragino|Yu Gothic|Arial Unicode")
    return ["DejaVu Sans", *sorted(filter(wide.search, font_manager.get_font_names()))]


def ranking(rows: Sequence[tuple[str, float]], measure: str) -> Figure:
    """Bars for the first rows of (name, value)."""
    shown = rows[:_BARS]
    figure, axes = new_figure(height=1.0 + 0.22 * max(len(shown), 3))
    axes.barh(range(len(shown)), [value for _, value in shown], color=PALETTE[0])
    axes.set_yticks(range(len(shown)), [name[:40] for name, _ in shown], family=text_fonts())
    axes.set(xlabel=measure, ylim=(max(len(shown), 1) - 0.4, -0.6))
    return figure
