"""The id that binds a session's records, chosen by information gain.

Fields that hold the same values form a class. The id is the class whose groups most shorten the
code of the next template. A host does that too, so a group counts less the longer it lives.

References
----------
The AIKA project (2022), "About the AIKA Neural Network", for binding signals and information gain.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.patterns._logs.stream import Column, RecordBlock
from negent.patterns.incidents.keys import largest, mixed, neighbours, numbered
from negent.patterns.incidents.settings import BindingSettings

_REMEMBERED = 1 << 21


class Cells(NamedTuple):
    """The values of fields, sorted by record, as the stream of records gives them."""

    record: Array
    column: Array
    code: Array
    number: Floats
    size: Array


def cells_of(block: RecordBlock, first_record: int = 0) -> Cells:
    cells = block.cells
    return Cells(cells.record + first_record, cells.column, cells.code, cells.number, cells.size)


class Binder:
    """Finds each record's id: in a field of this name, in a member column, or as a known value."""

    def __init__(
        self, columns: Sequence[Column], name: str, members: set[int], settings: BindingSettings
    ) -> None:
        self.name, self._columns, self._members, self._settings = name, columns, members, settings
        self._types = {columns[member].type for member in members}
        self._known = np.zeros(_REMEMBERED, np.uint64)

    def __call__(self, records: int, cells: Cells) -> Ints:
        """For each record, the cell with its id, or -1."""
        ranks = np.array([self._rank(*each) for each in enumerate(self._columns)], np.int8)
        rank, slots = ranks[cells.column], (cells.code % np.uint64(_REMEMBERED)).astype(np.int64)
        self._known[slots[rank > 0]] = cells.code[rank > 0]
        found = _first_cells(records, cells, rank == 1, rank == 2)
        loose = np.flatnonzero((found < 0)[cells.record])[::-1]
        is_known = self._known[slots[loose]] == cells.code[loose]
        loose = loose[is_known & _is_long(cells, self._settings)[loose]]
        found[cells.record[loose]] = loose
        return found

    def _rank(self, index: int, column: Column) -> int:
        is_member, is_named = index in self._members, column.name == self.name
        if is_named and (is_member or not self._members or _is_like(column, self._types)):
            return 2
        return int(is_member)


def choose_id(
    templates: Ints, cells: Cells, columns: Sequence[Column], settings: BindingSettings
) -> Binder | None:
    """The class of fields that binds these records best, if any does."""
    may_bind = np.array(
        [c.type not in ("duration", "status") and "time" not in c.name.lower() for c in columns],
        bool,
    )
    is_whole = ~(np.floor(cells.number) < cells.number)
    cells = Cells(*(each[may_bind[cells.column] & is_whole] for each in cells))
    values = numbered(cells.code)[0]
    best, chosen = 0.0, None
    for members, name in _classes(len(templates), cells, values, columns, settings):
        named = members & [column.name == name for column in columns]
        at = _first_cells(len(templates), cells, members[cells.column], named[cells.column])
        gains = _gains(templates, np.where(at < 0, -1, values[at]))
        if gains.sum() > max(best, settings.least_gain * len(gains)):
            best, chosen = gains.sum(), (name, set(np.flatnonzero(members).tolist()))
    return Binder(columns, *chosen, settings) if chosen else None


def _classes(
    records: int, cells: Cells, values: Ints, columns: Sequence[Column], settings: BindingSettings
) -> Iterator[tuple[Bools, str]]:
    """Grow a class from each of the columns that have the most recurring values."""
    record, size, width = cells.record.astype(np.int64), len(values), len(columns)
    lives = largest(values, record, size) + largest(values, -record, size, -records)
    distinct = numbered(mixed(cells.column, values))[1]
    recurs = (lives > 0)[values[distinct]] * (1 - lives[values[distinct]] / records)
    promise = np.bincount(cells.column[distinct], recurs, width)
    totals, is_long = np.bincount(cells.column, minlength=width), _is_long(cells, settings)
    for _ in range(settings.most_classes):
        if not promise.any():
            return
        seed = columns[index := int(promise.argmax())]
        members = np.array([c.name == seed.name and _is_like(c, {seed.type}) for c in columns])
        members[index] = True
        own = members[cells.column]
        first = -largest(values[own], -record[own], size, -2 * records)[values]
        last = largest(values[own], record[own], size, -records)[values]
        is_near = np.maximum(first - record, record - last) <= settings.near * records + 1
        shared = np.bincount(cells.column, is_near | (is_long & (last >= 0)), width)
        members |= shared > settings.shared_ids * totals
        promise[members] = 0
        names = Counter[str]()
        for member in np.flatnonzero(members).tolist():
            names[columns[member].name] += int(totals[member])
        yield members, max(names, key=lambda name: (not name.startswith("value"), names[name]))


def _gains(templates: Ints, sessions: Ints) -> Floats:
    """For each step to another template, the nats saved by knowing the session's last one."""
    earlier, later = neighbours(sessions, np.flatnonzero(sessions >= 0))
    before, after = templates[earlier], templates[later]
    pairs = numbered(mixed(before, after))[0]
    plain = np.bincount(templates)[after] / len(templates)
    others = np.bincount(pairs)[pairs] - 1  # left out, so that rare pairs cannot flatter a class
    gains = np.log((others + plain) / np.bincount(before)[before] / plain)
    lives = np.bincount(sessions[later], later - earlier)[sessions[later]] / len(templates)
    return np.asarray((gains * (1 - lives))[before != after])


def _first_cells(records: int, cells: Cells, allowed: Bools, preferred: Bools) -> Ints:
    found = np.full(records, -1)
    for chosen in (allowed, preferred):
        at = np.flatnonzero(chosen)[::-1]
        found[cells.record[at]] = at
    return found


def _is_long(cells: Cells, settings: BindingSettings) -> Bools:
    return (cells.size >= settings.long_id) | np.isnan(cells.number)


def _is_like(column: Column, types: set[str]) -> bool:
    """Whether a name says enough to tell that a column holds the same ids as its namesakes."""
    is_guessed = column.origin in ("slot", "inner")
    return not is_guessed or (column.type in types and not column.name.startswith("value"))
