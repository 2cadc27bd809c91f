"""Figures of a trained agent: its returns, and a dream beside what really happened."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from negent.core.arrays import Floats
from negent.core.figures import PALETTE, new_figure
from negent.dreams.agent.ideas import Idea

_PANELS = 4


def plot_no_idea() -> Figure:
    figure, axes = new_figure(height=0.6)
    axes.set_axis_off()
    axes.text(0, 0.5, "The agent has stored no idea yet.")
    return figure


def plot_idea(idea: Idea, names: list[str]) -> Figure:
    """The parts of the state that the idea moves most, among the first, which have `names`."""
    moves = np.ptp(idea.dreamed[:, : len(names)], axis=0)
    columns = np.sort(np.argsort(-moves, kind="stable")[:_PANELS])
    figure, panels = new_figure(1, len(columns), height=2.8, squeeze=False)
    for axes, column in zip(panels[0], columns, strict=True):
        if len(idea.happened) > 1:
            axes.plot(idea.happened[:, column], color=PALETTE[0], label="happened")
        axes.plot(idea.dreamed[:, column], "--", color=PALETTE[1], label="dreamed")
        axes.set(title=names[column], xlabel="decisions")
    panels[0, 0].legend(frameon=False)
    return figure


def plot_returns(returns: Floats) -> Figure:
    figure, axes = new_figure()
    axes.plot(returns, "o")
    axes.axhline(returns.mean(), color=PALETTE[1], label="mean")
    axes.set(xlabel="episode", ylabel="return")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)
    return figure
