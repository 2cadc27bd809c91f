"""A sensor log in memory: each channel on its own clock."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.core.io.files import PathLike

ZONE = re.compile(r"\d:\d\d(?>:\d\d|)(?>[.,]\d+|)(?> ?[AaPp][Mm]\b|)( ?[-+\[A-Za-z].*)$")
"""What follows the time of day in a stamp."""
_CLOCK = re.compile(r"(\d\d?):(\d\d)[\d:.,]* ?([AP]M\b)?", re.IGNORECASE)
_ZONE_STEP = 900
"""Seconds. Every zone, and every change of one, is a multiple of this."""


class Series(NamedTuple):
    """One channel's samples: their rows, ascending, and finite values."""

    rows: Ints
    values: Floats

    def where(self, keep: Bools | slice) -> "Series":
        """Some of the samples."""
        if not isinstance(keep, slice) and keep.all():
            return self
        return Series(self.rows[keep], self.values[keep])

    def at(self, rows: Ints) -> Floats:
        """The latest value at each row, or the first value before there is one."""
        return self.values[np.maximum(np.searchsorted(self.rows, rows, "right") - 1, 0)]


@dataclass(frozen=True, eq=False)
class SensorLog:
    """Rows in time order. A row in which the plant stood still holds no samples."""

    channels: dict[str, Series]
    length: int
    times: Floats | None = None
    stamps: Any = None
    """The time column as the user wrote it, in Arrow."""
    file: PathLike | None = None
    resting: Bools | None = None
    """The rows in which the plant stood still, if a column says so."""

    def runs(self) -> Bools:
        """The rows in which the plant ran."""
        return np.ones(self.length, np.bool_) if self.resting is None else ~self.resting

    def stamp(self, row: int) -> str | float | None:
        """A row's time in the user's own spelling."""
        return None if self.stamps is None else self.stamps[row].as_py()

    @cached_property
    def local(self) -> Floats:
        """The times by the clock on the wall, or NaN."""
        if self.times is None:
            return np.full(self.length, np.nan)
        return wall_clock(self.times, self.stamp)

    def only(self, runs: Bools) -> Self:
        """The same rows, with the plant at rest outside the marked ones."""
        channels = {name: series.where(runs[series.rows]) for name, series in self.channels.items()}
        return replace(self, channels=channels, resting=~runs)

    def dense(self, names: Sequence[str], rows: Ints) -> tuple[Floats, Floats]:
        """The readings in ascending rows, as (channels, rows), and their times. NaN is none."""
        values = np.full((len(names), len(rows)), np.nan)
        for own, series in zip(values, map(self.channels.get, names), strict=True):
            if series and len(series.rows) == self.length:
                own[:] = series.values[rows]
            elif series and len(series.rows):
                places = np.searchsorted(series.rows[:-1], rows)
                np.copyto(own, series.values[places], where=series.rows[places] == rows)
        return values, np.full(len(rows), np.nan) if self.times is None else self.times[rows]

    def part(self, start: int, end: int) -> Self:
        """Rows `start:end`, numbered from 0."""
        end = min(end, self.length)
        channels = {}
        for name, series in self.channels.items():
            rows, values = series.where(slice(*np.searchsorted(series.rows, [start, end])))
            channels[name] = Series(rows - start, values)
        return replace(
            self,
            channels=channels,
            length=end - start,
            times=None if self.times is None else self.times[start:end],
            stamps=None if self.stamps is None else self.stamps[start:end],
            resting=None if self.resting is None else self.resting[start:end],
        )

    def grid(self) -> Ints:
        """The rows of a channel that is sampled as often as most."""
        rows = sorted((series.rows for series in self.channels.values()), key=len)
        return rows[len(rows) // 2]

    def matrix(self, names: Sequence[str], rows: Ints) -> Floats:
        """The latest values of channels at rows, as (rows, channels)."""
        columns: list[Array] = []
        for series in (self.channels[name] for name in names):
            whole = len(series.rows) == self.length
            columns.append(series.values[rows] if whole else series.at(rows))
        return np.array(columns, np.float64).reshape(len(names), len(rows)).T


def join(logs: Sequence[SensorLog]) -> SensorLog:
    """Consecutive pieces of one log as a whole."""
    if len(logs) == 1:
        return logs[0]
    starts = np.cumsum([0, *(log.length for log in logs)])
    channels = {}
    for name in dict.fromkeys(name for log in logs for name in log.channels):
        held = [i for i, log in enumerate(logs) if name in log.channels]
        channels[name] = Series(
            np.concatenate([logs[i].channels[name].rows + starts[i] for i in held]),
            np.concatenate([logs[i].channels[name].values for i in held]),
        )
    times = [log.times for log in logs if log.times is not None]
    timed = len(times) == len(logs)
    return SensorLog(
        channels,
        int(starts[-1]),
        np.concatenate(times) if timed else None,
        pa.concat_arrays([log.stamps for log in logs]) if timed else None,
        logs[0].file,
        ~np.concatenate([log.runs() for log in logs]),
    )


def wall_clock(times: Floats, stamp: Callable[[int], object]) -> Floats:
    """The times as each row's `stamp` shows them, before its zone is taken off."""
    first = next(filter(None, map(stamp, range(len(times)))), "")
    if not ZONE.search(str(first)):
        return times
    steps, rows, which = np.unique(times // _ZONE_STEP, return_index=True, return_inverse=True)
    offsets = np.zeros(len(rows))
    for k, row in enumerate(rows.tolist()):
        if clock := _CLOCK.search(str(stamp(row))):
            hour = (
                int(clock[1]) % 12 + 12 * (clock[3].upper() == "PM") if clock[3] else int(clock[1])
            )
            ahead = 4 * hour + int(clock[2]) // 15 - steps[k]
            offsets[k] = (ahead + 40) % 96 - 40  # from 10 hours behind to 14 ahead
    return np.asarray(times + _ZONE_STEP * offsets[which])


def stretches(marks: Bools) -> list[list[int]]:
    """The start and end of each run of marked rows."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False))
    return list(edges.reshape(-1, 2).tolist())
