"""Kernels that number things and count them, and the cautious counts that CHUNK uses."""

import math

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import kernel

_LOWER_QUARTILE = -0.6745  # of the standard normal distribution
_LEAST = 0.216  # where the cube reaches 0
UNIQUE = np.iinfo(np.int64).min
"""A key that is known to occur once, and so needs no place in the table."""


@kernel(_nrt=False)
def _number(keys: Ints, table: Ints32, numbers: Ints32, firsts: Ints) -> int:
    count, mask = 0, len(table) - 1
    for index in range(len(keys)):
        key, found = keys[index], count
        if key != UNIQUE:
            slot = np.int64(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)) & mask
            while table[slot] >= 0 and keys[table[slot]] != key:
                slot = (slot + 1) & mask
            if table[slot] < 0:
                table[slot] = index
            else:
                found = numbers[table[slot]]
        numbers[index], firsts[count] = found, index
        count += found == count
    return count


def number(keys: Ints) -> tuple[Ints32, Ints]:
    """Number the distinct keys as they first appear. Gives each key's number, and those places.

    This is `pandas.factorize` with first places, and without that import's delay.
    """
    size = int(np.count_nonzero(keys != UNIQUE))
    table = np.full(1 << (size * 3 // 2 + 1).bit_length(), -1, np.int32)
    numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys) + 1, np.int64)
    return numbers, firsts[: _number(keys, table, numbers, firsts)].copy()


@kernel(_nrt=False)
def _add_up(ids: Ints32, weights: Floats, sums: Floats) -> None:
    for index in range(len(ids)):
        sums[ids[index]] += weights[index]


def tally(ids: Ints32, weights: Floats, size: int) -> Floats:
    """The summed weight of each id below `size`. `np.bincount` would first copy the ids."""
    _add_up(ids, weights, sums := np.zeros(size))
    return sums


@kernel(_nrt=False, fastmath=True)
def bounded(count: float) -> float:
    """The lower quartile of Gamma(count, 1): the beta lower bound when trials are many.

    Wilson and Hilferty's cube gives it to within 0.01, at a small part of the exact cost.
    """
    if count <= _LEAST:
        return 0.0
    third = 1 / math.sqrt(9 * count)
    root = 1 + third * (_LOWER_QUARTILE - third)
    return count * root * root * root


@kernel(_nrt=False)
def _bound_all(counts: Floats) -> None:
    for index in range(len(counts)):
        counts[index] = bounded(counts[index])


def bounded_count(counts: Floats) -> Floats:
    """`bounded` for each count."""
    _bound_all(counts := counts.copy())
    return counts
