"""Reasoning about the range that each bounded sum can still reach."""

from dataclasses import replace

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints, Ints32
from negent.teams.model.ragged import offsets, reduce_rows, row_of, select, spans
from negent.teams.model.sums import Sums
from negent.teams.model.tables import Tables

# A short clause is faster as a table, and gives a better bound.
SMALL_TABLE = 32


def pick_rows(sums: Sums, rows: Array) -> Sums:
    if np.array_equal(rows, np.arange(len(sums))):
        return sums
    start, terms = select(sums.term_start, rows)
    by_term = {name: getattr(sums, name)[terms] for name in ("variable", "value", "coefficient")}
    by_row = ("low", "high", "weight", "shape", "constraint")
    return replace(
        sums, term_start=start, **by_term, **{name: getattr(sums, name)[rows] for name in by_row}
    )


def pick_terms(sums: Sums, kept: Bools) -> Sums:
    if kept.all():
        return sums
    return replace(
        sums,
        term_start=offsets(kept)[sums.term_start],
        variable=sums.variable[kept],
        value=sums.value[kept],
        coefficient=sums.coefficient[kept],
    )


def term_sizes(sums: Sums) -> Floats:
    """The mean size of each row's coefficients."""
    start = sums.term_start
    return reduce_rows(np.add, np.abs(sums.coefficient), start, 1) / np.diff(start)


def mean_totals(sums: Sums, sizes: Ints32) -> Floats:
    """Over all decisions."""
    return reduce_rows(np.add, sums.coefficient / sizes[sums.variable], sums.term_start, 0)


def sort_terms(sums: Sums, first: Ints) -> Sums:
    """Order each row's terms by literal, add up repeated ones, and drop what cannot cost."""
    keys = row_of(sums.term_start) * first[-1] + first[sums.variable] + sums.value
    if (keys[1:] <= keys[:-1]).any():
        keys, earliest, merged = np.unique(keys, return_index=True, return_inverse=True)
        sums = replace(
            sums,
            term_start=np.searchsorted(keys, np.arange(len(sums) + 1) * first[-1]),
            variable=sums.variable[earliest],
            value=sums.value[earliest],
            coefficient=np.bincount(merged, sums.coefficient, len(keys)).astype(np.float64),
        )
    return pick_rows(pick_terms(sums, sums.coefficient != 0), np.flatnonzero(sums.weight > 0))


class Slots:
    """The terms of sorted sums, grouped by row and variable, with the range of each group."""

    def __init__(self, sums: Sums, sizes: Array) -> None:
        self.sums, self._sizes = sums, sizes
        row = row_of(sums.term_start)
        opens = (np.diff(row, prepend=-1) != 0) | (np.diff(sums.variable, prepend=-1) != 0)
        self.start = np.append(np.flatnonzero(opens), len(row))
        self.of_term = np.cumsum(opens) - 1
        self.row, self.variable = row[opens], sums.variable[opens]
        self.row_start = offsets(np.bincount(self.row, minlength=len(sums)))
        self.can_be_zero = np.diff(self.start) < sizes[self.variable]
        low = reduce_rows(np.minimum, sums.coefficient, self.start, 0)
        high = reduce_rows(np.maximum, sums.coefficient, self.start, 0)
        self.low = np.where(self.can_be_zero, np.minimum(low, 0), low)
        self.high = np.where(self.can_be_zero, np.maximum(high, 0), high)
        self.row_low: Floats = reduce_rows(np.add, self.low, self.row_start, 0)
        self.row_high: Floats = reduce_rows(np.add, self.high, self.row_start, 0)

    def row_bits(self) -> Floats:
        """log2 of the entries that each row would have as a table."""
        return reduce_rows(np.add, np.log2(self._sizes[self.variable]), self.row_start, 0)

    def worst_penalties(self) -> Floats:
        return np.maximum(self.sums.penalties(self.row_low), self.sums.penalties(self.row_high))

    def supported(self, first: Ints) -> Bools:
        """The literals with which every hard sum can still reach its range."""
        sums, row = self.sums, self.row
        hard = sums.weight[row] == np.inf
        most = np.where(hard, sums.high[row] - (self.row_low[row] - self.low), np.inf)
        least = np.where(hard, sums.low[row] - (self.row_high[row] - self.high), -np.inf)
        literal = first[sums.variable] + sums.value
        # Where a slot must not be zero, only its listed values remain.
        needed = (least > 0) | (most < 0)
        demands = np.bincount(self.variable[needed], minlength=len(first) - 1)
        listed = np.bincount(literal[needed[self.of_term]], minlength=first[-1])
        alive: Bools = listed == np.repeat(demands, np.diff(first))
        outside = (sums.coefficient > most[self.of_term]) | (sums.coefficient < least[self.of_term])
        alive[literal[outside]] = False
        return alive


def split_small(sums: Sums, sizes: Ints32) -> tuple[Tables, Sums]:
    """Tabulate the rows over one or two small variables, or all rows if all are small."""
    slots = Slots(sums, sizes)
    arity = np.diff(slots.row_start)
    small = (slots.row_bits() <= np.log2(SMALL_TABLE)) | (arity < 2)
    if not small.all():
        small &= arity <= 2
    rest = pick_rows(sums, np.flatnonzero(~small))
    return tabulate(pick_rows(sums, np.flatnonzero(small)), sizes), rest


def tabulate(sums: Sums, sizes: Ints32) -> Tables:
    """Small sorted sums as tables, all at once."""
    slots = Slots(sums, sizes)
    bits = np.append(0, np.cumsum(np.log2(sizes[slots.variable])))
    entries = np.rint(2 ** np.diff(bits[slots.row_start])).astype(np.int64)
    stride = np.rint(2 ** (bits[slots.row_start[slots.row + 1]] - bits[1:])).astype(np.int64)
    table_start = offsets(entries)
    # A term counts in the entries where its variable has its value.
    row, stride, size = slots.row[slots.of_term], stride[slots.of_term], sizes[sums.variable]
    count = entries[row] // size
    term, k = row_of(offsets(count)), spans(np.zeros(len(count)), count)
    outer, inner = np.divmod(k, stride[term])
    entry = table_start[row[term]] + (outer * size[term] + sums.value[term]) * stride[term] + inner
    totals = np.bincount(entry, sums.coefficient[term], table_start[-1])
    owner = row_of(table_start)
    by_entry = {name: getattr(sums, name)[owner] for name in ("low", "high", "weight", "shape")}
    costs = replace(sums, **by_entry).penalties(totals.astype(np.float64))
    return Tables(slots.row_start, slots.variable, table_start[:-1], costs)
