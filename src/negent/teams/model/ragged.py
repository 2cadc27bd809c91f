"""Rows of unequal length, kept as one flat array and the offsets where rows start."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Array, Floats, Ints


def offsets(lengths: ArrayLike) -> Ints:
    """Where each row starts, and where the last one ends."""
    lengths = np.asarray(lengths, dtype=np.int64)
    start = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=start[1:])
    return start


def row_of(start: Ints) -> Ints:
    """The row that each flat item belongs to."""
    return np.repeat(np.arange(len(start) - 1), np.diff(start))


def spans(first: ArrayLike, lengths: ArrayLike) -> Ints:
    """The ranges ``first[k] : first[k] + lengths[k]``, end to end."""
    start = offsets(lengths)
    items = np.repeat(np.asarray(first, dtype=np.int64) - start[:-1], np.diff(start))
    items += np.arange(start[-1])
    return items


def select(start: Ints, rows: Array) -> tuple[Ints, Ints]:
    """The offsets and flat positions of some rows."""
    lengths = start[rows + 1] - start[rows]
    return offsets(lengths), spans(start[rows], lengths)


def reduce_rows(operation: np.ufunc, items: Array, start: Ints, empty: float) -> Array:
    """Reduce each row, along the last axis; a row without items gives `empty`."""
    filled = start[1:] > start[:-1]
    if len(filled) and filled.all():
        single = len(filled) == items.shape[-1]
        return items.copy() if single else operation.reduceat(items, start[:-1], -1, items.dtype)
    result = np.full((*items.shape[:-1], len(start) - 1), empty, dtype=items.dtype)
    result[..., filled] = operation.reduceat(items, start[:-1][filled], axis=-1)
    return result


def normalised(weights: Floats, start: Ints) -> Floats:
    """Each row as shares of its sum; NaN where that is 0."""
    totals: Floats = reduce_rows(np.add, weights, start, 0)
    with np.errstate(invalid="ignore"):
        return weights / np.repeat(totals, np.diff(start))


def regrets(costs: Floats, start: Ints) -> Floats:
    """Each row less the least of it."""
    floors: Floats = reduce_rows(np.minimum, costs, start, 0)
    return costs - np.repeat(floors, np.diff(start))


def join_offsets(starts: Sequence[Ints]) -> Ints:
    """The offsets of several ragged arrays put end to end."""
    return offsets(np.concatenate([np.diff(start) for start in starts]))
