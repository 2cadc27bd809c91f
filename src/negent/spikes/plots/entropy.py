"""Figures of transfer entropy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from negent.core.figures import new_figure
from negent.spikes.plots.recording import name_units

if TYPE_CHECKING:
    from negent.spikes.transfer.result import TransferEntropy

_LINES = 6


def matrix_and_delays(result: TransferEntropy) -> Figure:
    figure, (matrix, profile) = new_figure(1, 2, height=4.0)
    shown = matrix.imshow(result.peaks(), cmap="Blues", vmin=0, aspect="auto", interpolation="none")
    figure.colorbar(shown, ax=matrix, label="bits per bin")
    matrix.set(xlabel="target", ylabel="source", title="At the best delay")
    name_units(matrix.xaxis, result.targets)
    name_units(matrix.yaxis, result.sources)
    for source, target, _ in result.strongest(_LINES):
        profile.plot(1000 * result.delays, result.bits[source, target], ".-")
    _label(profile, result, "delay (ms)")
    return figure


def over_time(result: TransferEntropy) -> Figure:
    assert result.course is not None
    figure, axes = new_figure()
    for at in result.strongest(_LINES):
        axes.plot(result.times, result.course[:, *at], ".-")
    _label(axes, result, "time (s)")
    return figure


def _label(axes: Any, result: TransferEntropy, across: str) -> None:
    axes.set(xlabel=across, ylabel="bits per bin", title="The strongest pairs")
    names = [
        f"{str(result.sources[source])[:20]} → {str(result.targets[target])[:20]}"
        for source, target, _ in result.strongest(_LINES)
    ]
    if names:
        axes.legend(axes.lines, names, fontsize=8, frameon=False)
