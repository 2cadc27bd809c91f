"""From a sensor log, with its gaps and uneven times, to even steps."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.core.errors import InputError
from negent.dreams.sensors.log import SensorLog

MAX_STEPS = 5_000_000
_JITTER = 0.02
"""An interval within this share of a whole number of usual ones counts as that number."""


class Grid(NamedTuple):
    """A log at even steps. A step's outputs are read first; its controls hold until the next."""

    controls: Floats
    outputs: Floats
    """NaN where there is no reading."""
    starts: Bools
    """The steps at which an unbroken stretch begins."""

    def take(self, steps: slice) -> "Grid":
        starts = self.starts[steps].copy()
        starts[:1] = True
        return Grid(self.controls[steps], self.outputs[steps], starts)

    def coarser(self, stride: int) -> "Grid":
        """With `stride` steps as one: the mean of the readings up to it and the controls after."""
        if stride == 1:
            return self
        steps = np.arange(len(self.starts))
        ages = steps - np.maximum.accumulate(np.where(self.starts, steps, 0))
        firsts = np.flatnonzero(ages % stride == 0)
        controls = (
            np.add.reduceat(self.controls, firsts) / np.diff(firsts, append=len(steps))[:, None]
        )
        sums, counts = (
            np.vstack([np.zeros(part.shape[1]), np.cumsum(part, 0)])
            for part in (np.nan_to_num(self.outputs), np.isfinite(self.outputs))
        )
        since = firsts + 1 - np.minimum(ages[firsts] + 1, stride)
        read = counts[firsts + 1] - counts[since]
        outputs = (sums[firsts + 1] - sums[since]) / np.where(read > 0, read, np.nan)
        return Grid(controls, outputs, self.starts[firsts])


def joined(grids: Sequence[Grid]) -> Grid:
    return Grid._make(map(np.concatenate, zip(*grids, strict=True)))


def is_dated(log: SensorLog) -> bool:
    """Whether the times are dates, and so in seconds, rather than numbers in some unit."""
    return isinstance(log.stamp(0), str)


def row_times(log: SensorLog) -> Floats | None:
    """The times, with rows that share one spread out up to the next. None if they never advance."""
    if log.times is None or not (np.diff(log.times) > 0).any():
        return None
    firsts = np.flatnonzero(np.diff(log.times, prepend=np.nan))
    times = log.times[firsts] - log.times[0]
    usual = np.median(np.abs(np.diff(times)) / np.diff(firsts))
    last = times[-1] + usual * (log.length - firsts[-1])
    rows = np.arange(log.length)
    return np.asarray(np.interp(rows, np.append(firsts, log.length), np.append(times, last)))


def intervals(log: SensorLog, interval: float) -> Floats:
    """The time from each row to the next, in usual intervals. Without times, it is 1."""
    times = row_times(log)
    if times is None or np.isnan(interval):
        return np.ones(log.length - 1)
    waits = np.diff(times) / interval
    whole = np.round(waits)
    return np.where((np.abs(waits - whole) < _JITTER) & (whole > 0), whole, waits)


def resample(
    log: SensorLog, controls: Sequence[str], outputs: Sequence[str], places: Floats, first: int = 0
) -> Grid:
    """One stretch of rows, from the `first`, whose `places` count usual intervals from 0.

    A control holds until its next cell. An output is interpolated between near readings.
    """
    if places[-1] >= MAX_STEPS:
        cause = f"spans {places[-1]:,.0f} of the plant's intervals; the limit is {MAX_STEPS:,}"
        raise InputError(cause, log.file)
    rows, steps = first + np.arange(len(places)), np.arange(int(np.ceil(places[-1])) + 1)
    held, ends = log.matrix(controls, rows), np.append(places, len(steps))
    if np.array_equal(places, steps):
        return Grid(held, log.dense(outputs, rows)[0].T, steps == 0)
    # Sums are taken of the changes, so that a control which stands still stays exactly so.
    sums = np.cumsum((held - held[0]) * np.diff(ends)[:, None], 0)
    edges = np.arange(len(steps) + 1)
    means = [np.diff(np.interp(edges, ends, np.append(0, one))) for one in sums.T]
    readings = np.full((len(steps), len(outputs)), np.nan)
    for column, values in zip(readings.T, log.dense(outputs, rows)[0], strict=True):
        if len(at := places[np.isfinite(values)]):
            after = np.minimum(np.searchsorted(at, steps), len(at) - 1)
            near = np.minimum(
                np.abs(at[after] - steps), np.abs(at[np.maximum(after - 1, 0)] - steps)
            )
            column[near < 1] = np.interp(steps[near < 1], at, values[np.isfinite(values)])
    means_held = np.clip(held[0] + np.column_stack(means), held.min(0), held.max(0))
    return Grid(means_held, readings, steps == 0)


def stretches(
    log: SensorLog, controls: Sequence[str], outputs: Sequence[str], interval: float, gap: int
) -> list[Grid]:
    """The log, cut wherever its controls are unknown for over `gap` intervals.

    What is often missing for long was logged on change, and is taken to hold.
    """
    waits, usable = intervals(log, interval), log.runs().copy()
    for name in controls:
        rows = log.channels[name].rows
        usable[: rows[0]] = False
        if len(rows) > log.runs().sum() / 2:
            for at in np.flatnonzero(np.diff(ends := np.append(rows, log.length)) > gap):
                usable[ends[at] + 1 : ends[at + 1]] = False
    longest = gap * max(np.quantile(waits, 0.98), 1) if len(waits) else gap
    breaks = (waits < 0) | (waits > longest) | np.diff(usable)
    return [
        resample(log, controls, outputs, np.append(0, np.cumsum(waits[first : end - 1])), first)
        for first, end in pairwise([0, *np.flatnonzero(breaks) + 1, log.length])
        if usable[first] and end - first > gap
    ]
