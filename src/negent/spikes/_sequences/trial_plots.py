"""Figures of sequences in trials."""

import numpy as np
from matplotlib.figure import Figure

from negent.core.arrays import Floats, Ints
from negent.core.figures import new_figure
from negent.spikes._sequences.decoding import phases
from negent.spikes._sequences.scales import frame_of
from negent.spikes.plots.recording import name_units
from negent.spikes.recording.recording import Recording, Unit
from negent.spikes.recording.trials import Trials

Band = tuple[str, str, tuple[Unit, ...]]
"""A name, the condition that sorts it, and its units."""

_MOST_PANELS = 8
_MOST_NAMES = 16
_BINS = 30


def sorted_trials(recording: Recording, trials: Trials, bands: list[Band]) -> Figure:
    """A row of panels for each band of units, and a column for each condition.

    Units are sorted by their peak in the odd trials and shown in the even ones, since any noise
    looks like a sequence in the trials that it was sorted on.
    """
    names, bands = trials.conditions, bands[:_MOST_PANELS]
    wanted = dict.fromkeys([*(own for _, own, _ in bands), *names])
    shown = [name for name in names if name in list(wanted)[:_MOST_PANELS]]
    (odd, even), ids = _half_means(recording, trials, shown), list(map(str, recording.units))
    panels = [
        (name, shown.index(own), rows)
        for name, own, units in bands
        if len(rows := np.flatnonzero(np.isin(ids, list(map(str, units)))))
    ]
    if not panels:
        best = odd.max(axis=2).argmax(axis=0)
        panels = [
            (f"peak in {shown[at][:20]}", at, np.flatnonzero(best == at)) for at in np.unique(best)
        ]
    height = 1.2 + 1.7 * max(len(panels), 1.5)
    figure, grid = new_figure(len(panels), len(shown), height=height, squeeze=False, sharex=True)
    for line, (name, own, rows) in zip(grid, sorted(panels, key=lambda each: each[1]), strict=True):
        order = rows[np.argsort(odd[own, rows].argmax(axis=1), kind="stable")]
        images = even[:, order] - even[:, order].min(axis=(0, 2), keepdims=True)
        images /= images.max(axis=(0, 2), keepdims=True).clip(1e-300)
        style = {"extent": (0, 1, len(rows) - 0.5, -0.5), "aspect": "auto", "vmin": 0, "vmax": 1}
        for axes, image in zip(line, images, strict=True):
            colours = axes.imshow(image, "magma", interpolation="nearest", **style)
            axes.set(yticks=[], xticks=[0, 0.5, 1], xticklabels=["0", "0.5", "1"])
        if len(rows) <= _MOST_NAMES:
            name_units(line[0].yaxis, [recording.units[row] for row in order])
        line[0].set_ylabel(f"{name}\n{len(rows)} units", fontsize=9)
    for axes, condition in zip(grid[0], shown, strict=True):
        axes.set_title(f"{condition[:20]} trials", fontsize=10)
    label = "time, as a share of the trial; units sorted on odd trials and shown on even ones"
    figure.supxlabel(label, fontsize=10)
    figure.colorbar(colours, ax=grid, label="rate, within each unit's range", shrink=0.6)
    return figure


def confusion(trials: Trials, guesses: list[Ints]) -> Figure:
    """Left-out trials by their true condition and the decoded one."""
    names = trials.conditions
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, (trials.codes, np.array(guesses)), 1)
    figure, axes = new_figure(height=3.6, width=5)
    shares = counts / counts.sum(axis=1, keepdims=True)
    figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the trials")
    for (row, column), count in np.ndenumerate(counts) if len(names) <= _MOST_PANELS else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    name_units(axes.xaxis, names)
    name_units(axes.yaxis, names)
    axes.set(xlabel="decoded", ylabel="condition")
    return figure


def _half_means(recording: Recording, trials: Trials, conditions: list[str]) -> Floats:
    """[half, condition, unit, bin]: the mean rates in the odd trials and in the even ones."""
    spikes, lengths = phases(recording, trials), np.diff(trials.spans)[:, 0]
    bins = int(np.clip(np.median(lengths) / max(frame_of(recording), 1e-9), 1, _BINS))
    cells = spikes.rows * bins + (spikes.shares * bins).astype(np.int64)
    rates = np.zeros((2, len(conditions), len(recording.units) * bins))
    for half, at in np.ndindex(rates.shape[:2]):
        own = np.flatnonzero(trials.codes == trials.conditions.index(conditions[at]))
        own = own[min(half, len(own) - 1) :: 2]
        kept = np.isin(spikes.trials, own)
        rates[half, at] = np.bincount(cells[kept], spikes.values[kept], rates.shape[2])
        rates[half, at] *= bins / lengths[own].sum()
    return rates.reshape(2, len(conditions), -1, bins)
