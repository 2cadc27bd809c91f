"""Figures of a watched sensor log."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from negent.core.arrays import Array, Bools, Floats
from negent.core.figures import PALETTE, new_figure
from negent.dreams._watch.alarms import Alarm
from negent.dreams.regimes.orbit import Orbit
from negent.dreams.regimes.plots import draw_orbit
from negent.dreams.sensors.log import SensorLog, stretches

_MAX_PANELS = 8
_MAX_POINTS = 3000
_MARGIN = 64


def plot_alarms(
    log: SensorLog, names: list[str], alarms: Sequence[Alarm], energy: Floats, learned: Bools
) -> Figure:
    """The channels, those with alarms first in line for a panel, above the energy."""
    blamed = Counter(name for alarm in alarms for name in alarm.columns)
    names = [name for name in names if name in log.channels]
    shown = sorted(names, key=lambda name: -blamed[name])[:_MAX_PANELS]
    names = [name for name in names if name in shown]
    figure, grid = new_figure(len(names) + 1, height=1.4 + len(names), sharex=True, squeeze=False)
    panels = grid[:, 0]
    for axes, name in zip(panels, [*names, None], strict=True):
        _shade(axes, stretches(learned), "#dddddd")
        own = [alarm for alarm in alarms if name is None or name in alarm.columns]
        _shade(axes, [(alarm.start, alarm.end) for alarm in own], PALETTE[1] + "55")
        # In a long log, an alarm may be thinner than a pixel.
        starts, top = [alarm.start for alarm in own], axes.get_xaxis_transform()
        axes.plot(
            starts, [0.94] * len(starts), "v", ms=5, color=PALETTE[1], transform=top, zorder=3
        )
        if name is not None:
            axes.plot(*_outline(*log.channels[name]), lw=0.6)
            axes.set_title(name[:80], fontsize=9, pad=2, loc="left")
    _draw_energy(panels[-1], np.arange(len(energy)), energy)
    title = "energy (grey: learned as normal; orange: alarm)"
    panels[-1].set_title(title, fontsize=9, pad=2, loc="left")
    return figure


def plot_alarm(log: SensorLog, expected: SensorLog, alarm: Alarm, energy: Floats) -> Figure:
    """An alarm's first channels against what was expected, from before it to its end or far in."""
    length = min(alarm.end - alarm.start, _MAX_POINTS // 2)
    margin, names = max(length // 2, _MARGIN), alarm.columns[: _MAX_PANELS // 2]
    rows = np.arange(
        max(alarm.start - 2 * margin, 0), min(alarm.start + length + margin, len(energy))
    )
    figure, panels = new_figure(len(names) + 1, height=1.5 + 1.3 * len(names), sharex=True)
    for axes, name, cause in zip(panels, names, alarm.causes, strict=False):
        for source, label, colour in (
            (log, "actual", PALETTE[0]),
            (expected, "expected", PALETTE[2]),
        ):
            own, values = source.part(rows[0], rows[-1] + 1).channels.get(name, ((), ()))
            axes.plot(np.add(own, rows[0]), values, lw=0.8, color=colour, label=label)
        axes.set_title(f"{name[:80]} ({cause})", fontsize=9, pad=2, loc="left")
    for axes in panels:
        _shade(axes, [(alarm.start, alarm.end)], PALETTE[1] + "22")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    _draw_energy(panels[-1], rows, energy[rows])
    panels[-1].set_title("energy", fontsize=9, pad=2, loc="left")
    return figure


def _draw_energy(axes: Any, rows: Array, energy: Floats) -> None:
    axes.plot(*_outline(rows, np.maximum(energy, 0.01)), lw=0.6, color=PALETTE[7])
    axes.axhline(1, color=PALETTE[1], lw=0.8)
    axes.set(yscale="log", xlabel="row", xlim=(rows[0], rows[-1] + 1))
    axes.tick_params("y", which="minor", labelleft=False)  # they overlap in so low a panel


def plot_regimes(orbit: Orbit) -> Figure:
    """The orbit beside its transition counts."""
    figure, (strip, counts) = new_figure(1, 2, height=2.6, width_ratios=[3.5, 1])
    draw_orbit(strip, orbit)
    strip.set_xlabel("row")
    counts.imshow(orbit.transitions(), cmap="Blues", origin="lower", vmin=0)
    counts.set(title="transitions", xlabel="to", ylabel="from")
    for axis in (counts.xaxis, counts.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return figure


def plot_trace(log: SensorLog, orbit: Orbit, rows: tuple[int, int], spare: int) -> Figure:
    """The first few channels above the orbit, and `spare` empty panels on the same rows."""
    names = list(log.channels)[: _MAX_PANELS // 2]
    count = len(names) + 1 + spare
    figure, panels = new_figure(count, height=0.8 + 1.05 * count, sharex=True)
    part = log.part(*rows)
    for axes, name in zip(panels, names, strict=False):
        series = part.channels[name]
        axes.plot(*_outline(series.rows + rows[0], series.values), lw=0.6)
        axes.set_title(name[:80], fontsize=9, pad=2, loc="left")
    shown = (orbit.ends > rows[0]) & (orbit.starts < rows[1])
    draw_orbit(
        panels[len(names)], Orbit(orbit.symbols[shown], orbit.starts[shown], orbit.ends[shown])
    )
    panels[-1].set(xlabel="row", xlim=rows)
    return figure


def _shade(axes: Any, spans: list[Any], colour: str) -> None:
    bars = [(start, end - start) for start, end in spans]
    axes.broken_barh(bars, (0, 1), transform=axes.get_xaxis_transform(), color=colour, lw=0.5)


def _outline(rows: Array, values: Array) -> tuple[Array, Array]:
    """A long trace as the lows and highs of short stretches, so that no spike is lost."""
    if len(rows) <= _MAX_POINTS:
        return rows, values
    starts = np.linspace(0, len(rows), _MAX_POINTS // 2, endpoint=False).astype(int)
    extremes = [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
    return np.repeat(rows[starts], 2), np.column_stack(extremes).ravel()
