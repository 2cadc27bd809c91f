"""From a table, wide or as a historian exports it, to a sensor log."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.io.tables import Table, read_table
from negent.core.io.tables.arrow import arrow_ints
from negent.core.parallel import workers
from negent.core.progress import note
from negent.dreams.sensors import columns
from negent.dreams.sensors.log import SensorLog, Series, wall_clock

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "PathLike | pd.DataFrame | Array"

MAX_CHANNELS = 2000
_FEW = 256
_HUGE = 1e30
"""Historians write values past this for "no reading"; their squares would overflow, too."""


@dataclass
class Reader:
    """Reads logs, or the pieces of one, in one way. It gives each note once."""

    ignore: Sequence[str] = ()
    running: str | None = None
    time: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    threads: int | None = None
    long: bool = False
    """Whether the last table was a long export."""
    skipped: int = 0
    """How many bad rows of a pipe were left out."""
    clock: Sequence[str] | None = None
    """The names of the last table's time columns."""
    runs: float = np.nan
    """What the column `running` said last."""
    texts: dict[str, bool] = field(default_factory=dict)
    """Whether each column that has had a reading holds text, which is read as modes."""
    _said: set[str] = field(default_factory=set)
    _met: set[str] = field(default_factory=set)

    @property
    def modes(self) -> set[str]:
        return {name for name, is_text in self.texts.items() if is_text}

    def read(self, source: Source) -> SensorLog:
        """Read a file, a DataFrame, or an array of (rows, channels)."""
        if isinstance(source, str | os.PathLike):
            log = self.convert(read_table(source, self.encoding))
            pa.default_memory_pool().release_unused()
            return log
        import pandas as pd

        if np.ndim(source) not in (1, 2) or not np.size(source):
            raise InputError(f"needs a table of rows and channels, not shape {np.shape(source)}")
        return self.convert(Table.from_frame(pd.DataFrame(source)))

    def read_few(self, frame: Any, names: list[str]) -> tuple[Floats, Floats, Floats, Bools] | None:
        """The readings, times, local times and running rows of a short, plain DataFrame.

        It takes a tenth of the time of `read`, and gives None where that is needed.
        """
        if self.long or self.clock is None or not hasattr(frame, "columns") or len(frame) > _FEW:
            return None
        cells = dict(zip(map(str, frame.columns.tolist()), frame.to_numpy().T, strict=True))
        times = local = np.full(len(frame), np.nan)
        runs = np.ones(len(frame), np.bool_)
        try:
            read = [columns.mode_codes(cells[n]) if self.texts.get(n) else cells[n] for n in names]
            values = np.array(read, float).reshape(len(names), len(frame))
            if len(frame) and self.clock:
                (name,) = self.clock
                indexed = name not in cells and (frame.index.name or frame.index.dtype.kind == "M")
                stamps = frame.index if indexed else cells[name]
                times = _column(stamps).times(0, day_first=self.day_first)
                local = wall_clock(times, stamps.__getitem__)
            if len(frame) and self.running is not None:
                runs = self._held(runs.nonzero()[0], _column(cells[self.running]), len(runs))
        except (KeyError, TypeError, ValueError):
            return None
        return np.where(np.abs(values) < _HUGE, values, np.nan), times, local, runs

    def matched(self, log: SensorLog, names: Sequence[str], needed: set[str]) -> SensorLog:
        """The log with its channels spelled as in `names`. It must have those that are needed."""
        own, channels = list(log.channels), dict(log.channels)
        lookup, ignored = columns.named(own), columns.named(list(self.ignore))
        for name in names:
            index = None if name in channels else lookup.find(name)
            if index is not None and own[index] in channels and own[index] not in names:
                channels[name] = channels.pop(own[index])
        if absent := [n for n in names if n in needed - set(channels) and ignored.find(n) is None]:
            cause = f"lacks channels that the model knows: {', '.join(absent[:30])}; or ignore them"
            raise InputError(cause, log.file)
        return replace(log, channels=channels)

    def convert(self, table: Table, old: int = 0) -> SensorLog:
        """Turn a table into a log. Its first `old` rows came before, and only show how to read."""
        if not len(table):
            raise table.error("holds no rows")
        clock = columns.find_clock(table, self.time, self.day_first)
        if clock and self.day_first is None:
            self.day_first = clock.day_first
        tagged = columns.find_tag_and_value(table, clock.columns) if clock else None
        self.long = tagged is not None
        timed = [table.names[index] for index in clock.columns] if clock else []
        if not old:
            self.clock = timed
        elif self.clock != timed:
            raise table.error("has no time that can be read")
        else:
            lines = None if table.lines is None else table.lines[old:]
            table = replace(table, columns=[cells[old:] for cells in table.columns], lines=lines)
            clock = clock and clock._replace(times=clock.times[old:], stamps=clock.stamps[old:])
        if clock and tagged:
            log, running = self._long(table, clock, *tagged)
        else:
            log, running = self._wide(table, clock)
        return log if running is None else log.only(running)

    def check_names(self, file: PathLike | None, names: list[str]) -> None:
        """Refuse a name to ignore that no table so far has had: it is probably mistyped."""
        if unmet := [name for name in self.ignore if name not in self._met]:
            raise InputError(
                f"has no column {unmet[0]!r} to ignore, only {', '.join(names[:30])}", file
            )

    def _wide(self, table: Table, clock: columns.Clock | None) -> tuple[SensorLog, Bools | None]:
        rows = np.arange(len(table))
        order: Any = slice(None)
        if clock and np.count_nonzero(np.diff(clock.times) < 0) > max(len(table) / 4, 1):
            order = np.argsort(clock.times, kind="stable")
            self._say("the rows were not in time order; they are sorted, and counted in that order")
        switch = None if self.running is None else columns.require(table, self.running)
        others = [i for i in range(len(table.names)) if not clock or i not in clock.columns]
        wanted = self._wanted(table, {i: table.names[i] for i in others if i != switch})
        indices: dict[str, int] = {}
        for index, name in wanted.items():
            if indices.setdefault(name, index) != index and not columns.holds_text(table, index):
                raise table.error("two columns have this name", column=index)

        def read(index: int) -> Series:
            return _series(rows, self._readings(table.names[index], table, index)[order])

        with workers(self.threads) as pool:
            channels = dict(zip(indices, pool.map(read, indices.values()), strict=True))
        log = SensorLog(channels, len(table), file=table.file)
        if clock:
            stamps = (
                clock.stamps if isinstance(order, slice) else clock.stamps.take(arrow_ints(order))
            )
            log = replace(log, times=clock.times[order], stamps=stamps)
        if switch is None:
            return log, None
        return log, self._held(rows, columns.select(table, switch, rows[order]), log.length)

    def _long(
        self, table: Table, clock: columns.Clock, tag: int, value: int
    ) -> tuple[SensorLog, Bools | None]:
        """A row of the log is a distinct time. Of a tag's samples at one time, the last counts."""
        times, firsts, rows = np.unique(clock.times, return_index=True, return_inverse=True)
        codes, tags = table.codes(tag)
        records = np.lexsort((rows, codes))
        records = records[columns.good_quality(table, self._say)[records]]
        values = columns.select(table, value, records)  # once, as Arrow joins its chunks each time
        bounds = np.searchsorted(codes[records], np.arange(len(tags) + 1))

        def samples(code: int) -> tuple[Ints, Table]:
            own = rows[records[bounds[code] : bounds[code + 1]]]
            last = np.flatnonzero(np.diff(own, append=len(times)) > 0)
            return own[last], columns.select(values, 0, bounds[code] + last)

        switch = None
        if self.running is not None:
            switch = columns.require(columns.named(tags, table.file), self.running)
        wanted = self._wanted(
            table, {i: name for i, name in enumerate(tags) if name and i != switch}
        )
        channels = {}
        for code, name in wanted.items():
            own_rows, cells = samples(code)
            channels[name] = _series(own_rows, self._readings(name, cells, 0))
        stamps = clock.stamps.take(arrow_ints(firsts))
        log = SensorLog(channels, len(times), times, stamps, table.file)
        if switch is None:
            return log, None
        return log, self._held(*samples(switch), log.length)

    def _readings(self, name: str, table: Table, column: int) -> Floats:
        is_text = self.texts[name] if name in self.texts else columns.holds_text(table, column)
        if is_text:
            codes, words = table.codes(column)
        values = columns.mode_codes(words)[codes] if is_text else columns.readings(table, column)
        if not np.isnan(values).all():
            self.texts[name] = is_text
        return values

    def _held(self, rows: Ints, cells: Table, length: int) -> Bools:
        """Whether the plant runs in each row. A state holds until the next, in any piece."""
        states = _series(np.append(-1, rows), np.append(self.runs, columns.switch_states(cells, 0)))
        if not len(states.rows):
            return np.ones(length, np.bool_)
        self.runs = float(states.values[-1])
        return np.asarray(states.at(np.arange(length)) != 0)

    def _wanted(self, table: Table, names: dict[int, str]) -> dict[int, str]:
        """The names that are neither ignored nor labels."""
        lookup, keys = columns.named(list(names.values()), table.file), list(names)
        ignored = {name: lookup.find(name) for name in self.ignore}
        self._met.update(name for name, found in ignored.items() if found is not None)
        self._met.update(name for name in self.ignore if table.find(name) is not None)
        dropped = {keys[found] for found in ignored.values() if found is not None}
        names = {key: name for key, name in names.items() if key not in dropped}
        if labels := [name for name in names.values() if columns.is_label(name)]:
            self._say(f"left out, as they are labels, not sensors: {', '.join(labels)}")
        if len(names) > MAX_CHANNELS:
            raise table.error(f"has {len(names):,} channels; the limit is {MAX_CHANNELS:,}")
        return {key: name for key, name in names.items() if name not in labels}

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            note(text)


def _series(rows: Ints, values: Floats) -> Series:
    return Series(rows, values).where(np.abs(values) < _HUGE)


def _column(cells: Any) -> Table:
    return Table([pa.chunked_array([pa.array(cells.tolist())])], [])


def as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Names from a list, or from one text with commas between them."""
    parts = names.split(",") if isinstance(names, str) else map(str, names)
    return tuple(part.strip() for part in parts if part.strip())
