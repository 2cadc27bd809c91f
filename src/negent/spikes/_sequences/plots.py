"""Figures of the sequences in a recording."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from negent.core.arrays import Floats
from negent.core.figures import PALETTE, new_figure
from negent.spikes.plots.recording import name_units
from negent.spikes.recording.recording import Recording, Unit


class Shown(NamedTuple):
    """A sequence's name, units and lags, its events' times and warps, and its duration."""

    name: str
    units: tuple[Unit, ...]
    lags: Floats
    times: Floats
    warps: Floats
    duration: float


class Together(NamedTuple):
    """An assembly's name, units and weights, its activations, and its activity over time."""

    name: str
    units: tuple[Unit, ...]
    weights: Floats
    events: Floats
    times: Floats
    activity: Floats


_MOST_SEQUENCES = 8
_MOST_OTHERS = 40
_MOST_MARKS = 60_000
_WINDOWS_SHOWN = 20
_LAGS = 60


def sorted_raster(recording: Recording, sequences: list[Shown]) -> Figure:
    """Spikes, with a band of rows per sequence and its events in colour.

    A unit has a row in each of its sequences. The stretch shown is rich in events of them all.
    """
    shown = sequences[:_MOST_SEQUENCES]
    start, stop = _richest_span(
        recording, shown, _WINDOWS_SHOWN * max(each.duration for each in shown)
    )
    members = {str(unit) for each in shown for unit in each.units}
    others = [unit for unit in recording.units if str(unit) not in members][:_MOST_OTHERS]
    figure, (overview, axes) = new_figure(2, 1, height=6, height_ratios=[1, 6])
    rows: list[Unit] = []
    marks: dict[str, list[Floats]] = {"0.7": [np.empty((2, 0))]}
    for index, (_, units, lags, events, warps, duration) in enumerate(shown):
        overview.eventplot(events, lineoffsets=index, color=PALETTE[index], linelengths=0.8)
        for unit, lag in _present(units, lags, recording):
            times = _train(recording, unit, start, stop)
            peaks = np.sort(events + warps * lag)
            slack = 0.08 * duration
            is_near = peaks.searchsorted(times - slack) < peaks.searchsorted(times + slack)
            points = np.array([times, np.full(len(times), len(rows))])
            marks["0.7"].append(points[:, ~is_near])
            marks.setdefault(PALETTE[index], []).append(points[:, is_near])
            rows.append(unit)
        axes.axhline(len(rows) - 0.5, color="0.85", linewidth=0.8)
    for unit in others:
        times = _train(recording, unit, start, stop)
        marks["0.7"].append(np.array([times, np.full(len(times), len(rows))]))
        rows.append(unit)
    for colour, pieces in marks.items():
        points = np.hstack(pieces)
        points = points[:, :: points.shape[1] // _MOST_MARKS + 1]
        axes.plot(*points, "|", color=colour, markersize=np.clip(330 / len(rows), 2, 9))
    axes.set(xlim=(start, stop), ylim=(len(rows) - 0.5, -0.5), xlabel="time (s)", ylabel="unit")
    name_units(axes.yaxis, rows)
    overview.axvspan(start, stop, facecolor="0.9", zorder=0)
    overview.axvspan(start, stop, fill=False, edgecolor="black", linewidth=0.8, zorder=3)
    overview.set(xlim=(recording.start, recording.stop), ylim=(len(shown) - 0.5, -0.5))
    overview.set(yticks=range(len(shown)), ylabel="sequence")
    overview.set_title("All events; the boxed stretch is shown below")
    return figure


def mean_events(recording: Recording, sequences: list[Shown], frame: float) -> Figure:
    """Each member's activity around the events, unwarped, as a share of its own peak."""
    shown = sequences[:_MOST_SEQUENCES]
    columns = min(len(shown), 4)
    lines = -(-len(shown) // columns)
    figure, grid = new_figure(lines, columns, height=3.6 * lines, squeeze=False)
    for index, (axes, (name, members, lags, events, warps, duration)) in enumerate(
        zip(grid.flat, shown, strict=False)
    ):
        reach = 0.6 * duration
        edges = np.linspace(-reach, reach, round(2 * reach / max(frame, 2 * reach / _LAGS)) + 1)
        units = [unit for unit, _ in _present(members, lags, recording)]
        borders = events[:, None] + warps[:, None] * edges
        image = np.array([_activity(recording, unit, borders) for unit in units])
        image = image.reshape(len(units), len(edges) - 1)
        image /= np.maximum(image.max(axis=1, keepdims=True), 1e-300)
        if units:
            extent = (-reach, reach, len(units) - 0.5, -0.5)
            axes.imshow(image, aspect="auto", cmap="Greys", extent=extent, interpolation="nearest")
            name_units(axes.yaxis, units)
        axes.set_title(f"{name}\n{len(events)} events", color=PALETTE[index], fontsize=10)
        axes.set_xlabel("lag (s)")
    grid[0, 0].set_ylabel("unit")
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    return figure


def assemblies(groups: list[Together]) -> Figure:
    """For each assembly, its members' weights, and its activity with the activations marked."""
    shown = groups[:_MOST_SEQUENCES]
    figure, grid = new_figure(
        len(shown), 2, height=0.6 + 1.6 * len(shown), width_ratios=[1, 2], squeeze=False
    )
    for (left, right), colour, each in zip(grid, PALETTE, shown, strict=False):
        left.bar(range(len(each.units)), each.weights, color=colour)
        name_units(left.xaxis, each.units)
        left.set_ylabel("weight")
        left.set_title(each.name, color=colour, fontsize=10)
        right.plot(each.times, each.activity, color=colour, linewidth=0.7)
        right.plot(
            each.events, np.full(len(each.events), 1.15 * each.activity.max()), "|", color="0.3"
        )
        right.set_ylabel("activity")
        right.margins(x=0)
    grid[-1, 0].set_xlabel("unit")
    grid[-1, 1].set_xlabel("time (s)")
    return figure


def _present(
    units: tuple[Unit, ...], lags: Floats, recording: Recording
) -> list[tuple[Unit, float]]:
    """A model's sequence may name units that this recording lacks."""
    known = {str(unit) for unit in recording.units}
    return [(unit, lag) for unit, lag in zip(units, lags, strict=True) if str(unit) in known]


def _middles(recording: Recording, unit: Unit) -> Floats:
    return recording.train(unit) + (recording.bin_width or 0) / 2


def _train(recording: Recording, unit: Unit, start: float, stop: float) -> Floats:
    times = _middles(recording, unit)
    return times[slice(*times.searchsorted([start, stop]))]


def _activity(recording: Recording, unit: Unit, borders: Floats) -> Floats:
    before = _middles(recording, unit).searchsorted(borders)
    if recording.values is not None:
        row = recording.row(unit)
        own = recording.values[recording.offsets[row] : recording.offsets[row + 1]]
        before = np.append(0, np.cumsum(own))[before]
    return np.asarray(np.diff(before).sum(axis=0), dtype=np.float64)


def _richest_span(recording: Recording, shown: list[Shown], length: float) -> tuple[float, float]:
    starts = np.linspace(recording.start, max(recording.start, recording.stop - length), 2000)
    richness = np.zeros(len(starts))
    for times in (each.times for each in shown):
        richness += np.sqrt(times.searchsorted(starts + length) - times.searchsorted(starts))
    best = np.flatnonzero(richness == richness.max())
    start = float(starts[best[len(best) // 2]])
    return start, min(start + length, recording.stop)
