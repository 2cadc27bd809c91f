"""A sample in order of time, cut into slices, with the units that count as one event each."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.patterns._logs.cells import MAX_NAMES, Column
from negent.patterns._logs.cutting import shown
from negent.patterns._logs.redaction import redacted
from negent.patterns.incidents.binding import Cells
from negent.patterns.incidents.events import Events, Sampler, place_rank
from negent.patterns.incidents.keys import largest, mixed, neighbours, numbered
from negent.patterns.logfiles.model import LogModel
from negent.patterns.logfiles.scanning import values_at
from negent.patterns.logfiles.sources import Sources

SLICES = 64
"""Slices of equally many records. Of two sides, each has half of them."""
_SOURCE = Column(0, MAX_NAMES, "source", "word", None, "header", 0)


class Timeline:
    """The records of one log or of two `sides`, and all that describes them."""

    def __init__(
        self, events: Events, sampler: Sampler, model: LogModel, sources: Sources, sides: int
    ) -> None:
        time, side = events.records.time, events.records.side
        self.is_timed = all(_spans_time(time[side == each]) for each in np.unique(side))
        events = events.take(np.lexsort((_filled(time) if self.is_timed else 0 * side, side)))
        ids = np.array([model.current_id(id) for id in range(model.next_id)])
        self.records = events.records._replace(template=ids[events.records.template])
        self.failures = events.failures._replace(
            template=ids[events.failures.template], record=np.maximum(events.failures.record, 0)
        )
        self.cells, self.size, self._raw = events.cells, events.size, events.raw
        self.has_sides = sides > 1
        self.sampler, self.model, self.files = sampler, model, sources.names
        self.columns, self.settings = [*sampler.columns, _SOURCE], sampler.settings
        self.is_told_apart = np.r_[sampler.is_told_apart(), True]
        self._ranks = np.array(list(map(place_rank, self.columns)))
        self._services = sources.services
        self._add_sources()
        self.weight = 1 / events.chances()
        self._is_even = events.draws() < events.even
        self.slice = np.zeros(self.size, np.int64)
        self.clock = _filled(self.records.time) if self.is_timed else np.cumsum(self.weight)
        self._left, self._span, ticks = np.zeros((3, self.size))
        for each in np.unique(side).tolist():
            own = self.records.side == each
            done, clock = np.cumsum(self.weight[own]) - self.weight[own], self.clock[own]
            share = done / self.weight[own].sum()
            self.slice[own] = (each + share) * (SLICES // sides)
            self._left[own], self._span[own] = clock[-1] - clock, clock[-1] - clock[0]
            ticks[own] = clock // max(1, (clock[-1] - clock[0]) / self.weight[own].sum())
        self.session = self._short_sessions()
        units = np.where(self.session < 0, mixed(ticks, self.slice), mixed(self.session))
        self.unit = units if self.settings.clusters else np.arange(self.size)

    def example(self, record: int) -> str:
        return redacted(self._raw[record].as_py())

    def position(self, record: int) -> float:
        """A record's place in slices."""
        own = np.flatnonzero(self.slice == self.slice[record])
        return float(self.slice[record] + (record - own[0]) / len(own))

    def text(self, cell: int) -> str:
        column, code = self.cells.column[cell], self.cells.code[cell]
        if self.columns[column] is _SOURCE:
            return self._services[int(code)]
        return self.sampler.text(column, code) or self._text_in_example(cell)

    def _text_in_example(self, cell: int) -> str:
        """A value of a field with too many to keep, found by its hash in its record's line."""
        raw, size = self._raw[self.cells.record[cell]].as_py(), self.cells.size[cell]
        starts = np.arange(len(raw) - size + 1, dtype=np.int32)
        codes = values_at(raw, starts, starts + np.int32(size))[0]
        for start in starts[codes == self.cells.code[cell]][:1]:
            return redacted(raw, len(shown(raw[:start])), len(shown(raw[: start + size])))
        return ""

    @cached_property
    def field(self) -> Ints:
        """Of each cell."""
        return np.array([each.field for each in self.columns], np.int64)[self.cells.column]

    def cells_of(self, columns: Sequence[bool] | Bools) -> Ints:
        return np.flatnonzero(np.array(columns, bool)[self.cells.column])

    @cached_property
    def places(self) -> Ints:
        """The cells that say where their record was written."""
        at = self.cells_of(self.is_told_apart & (self._ranks > 0))
        cells, field = self.cells, self.field[at]
        is_varied = np.bincount(field[numbered(mixed(field, cells.code[at]))[1]])[field] > 1
        at = at[is_varied & (cells.code[at] != self.records.session[cells.record[at]])]
        is_number, rank = ~np.isnan(cells.number[at]), self.rank(at)
        # An unnamed column of the header serves only if no field names hosts.
        return np.asarray(at[(rank > 1) | ~(is_number | (rank == 3).any())])

    def rank(self, cells: Ints) -> Ints:
        """How well these say where their records were written."""
        return np.asarray(self._ranks[self.cells.column[cells]])

    @cached_property
    def visits(self) -> Ints:
        """One cell for each place, route or other common label of each session."""
        at = self.labels[self.is_told_apart[self.cells.column[self.labels]]]
        at = at[self.session[self.cells.record[at]] >= 0]
        keys = self.session[self.cells.record[at]], self.field[at], self.cells.code[at]
        return np.asarray(at[numbered(mixed(*keys))[1]])

    @cached_property
    def labels(self) -> Ints:
        """The cells by which records may be told apart: places, and other fields of names."""
        named = [each.type in ("word", "id", "address") for each in self.columns]
        return np.union1d(self.places, self.cells_of(named))

    @cached_property
    def passed(self) -> Floats:
        """The time before each slice, in units so short that few hold a record."""
        pauses = np.diff(self.clock) * (np.diff(self.records.side) == 0)
        seconds = np.bincount(self.slice[:-1], pauses, SLICES)
        # A second is one event, so a burst is taken to last that long.
        least = np.minimum(np.bincount(self.slice, None, SLICES).clip(max=1), seconds.mean())
        passed = np.cumsum(np.r_[0, np.maximum(seconds, least)])
        return np.asarray(passed * 1000 * self.weight.sum() / passed[-1])

    @property
    def rates(self) -> Floats:
        """The records a second in each slice, over those of the whole log."""
        counts, times = np.bincount(self.slice, self.weight, SLICES), np.diff(self.passed)
        return np.asarray(counts / counts.sum() / np.where(times, times / times.sum(), np.nan))

    @cached_property
    def tick(self) -> float:
        """What is added to each delay to judge its size: a second on a coarse clock."""
        return self.settings.shortest_delay if (self.clock % 1).any() else 1.0

    @cached_property
    def steps(self) -> tuple[Ints, Ints]:
        """Each record of a whole session, and the session's next record or -1.

        Those so near the end that the next may be still to come are left out.
        """
        members = np.flatnonzero((self.session >= 0) & self._is_even)
        earlier, later = neighbours(self.session, members)
        if not len(later):
            return earlier, later
        follows = np.full(self.size, -1)
        follows[earlier] = later
        pause = np.quantile(self.clock[later] - self.clock[earlier], self.settings.usual_pauses)
        edge = self.settings.longest_edge
        members = members[self._left[members] > np.minimum(pause, self._span[members] * edge)]
        return members, follows[members]

    def _add_sources(self) -> None:
        """Where a side has the files of several services, a record's file is a place too."""
        firsts: dict[str, int] = {}
        codes = [firsts.setdefault(name, at) for at, name in enumerate(self._services)]
        code, side = np.array(codes, np.uint64)[self.records.file], self.records.side
        if ((code[1:] != code[:-1]) & (side[1:] == side[:-1])).any():
            column, none = np.full(self.size, len(self.columns) - 1), np.full(self.size, np.nan)
            more = np.arange(self.size), column, code, none, 0 * column
            self.cells = Cells(*map(np.append, self.cells, more))

    def _short_sessions(self) -> Ints:
        """Each record's session, or -1."""
        sessions = numbered(mixed(self.records.session, self.records.side))[0]
        last = largest(sessions, self.clock, self.size, -np.inf)
        lives = (last + largest(sessions, -self.clock, self.size, -np.inf))[sessions]
        is_short = lives <= self._span * self.settings.longest_session
        return np.where((self.records.session > 0) & is_short, sessions, -1)


def _spans_time(times: Floats) -> bool:
    known = times[~np.isnan(times)]
    return 2 * len(known) > len(times) and bool(known.max() > known.min())


def _filled(times: Floats) -> Floats:
    """Lines before a file's first time take the next that is known."""
    known = np.flatnonzero(~np.isnan(times))
    return times[known[np.minimum(np.searchsorted(known, np.arange(len(times))), len(known) - 1)]]
