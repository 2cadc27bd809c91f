"""Arrays of integer keys: combining, numbering and grouping them."""

from typing import Any

import numpy as np

from negent.core.arrays import Array, Ints
from negent.patterns.induction._counting import number

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def mixed(*keys: Any) -> Array:
    """One hash of 64 bits for each combination of keys."""
    total: Any = np.ones(1, np.uint64)
    for key in keys:
        total = (total * _MIXER + np.asarray(key).astype(np.uint64, copy=False)) * _MIXER
        total ^= total >> np.uint64(29)
    return np.asarray(total)


def numbered(keys: Array) -> tuple[Ints, Ints]:
    """Each key's number, in order of first appearance, and where each number first appears."""
    numbers, firsts = number(keys.astype(np.int64))
    return numbers.astype(np.int64), firsts


def places_in(keys: Array, known: Array) -> Ints:
    """Where each key stands in `known`, or -1."""
    numbers, firsts = numbered(np.concatenate([known, keys]))
    return np.where(firsts < len(known), firsts, -1)[numbers[len(known) :]]


def largest(groups: Ints, values: Array, size: int, least: float = 0) -> Array:
    """The maximum of each group."""
    found = np.full(size, least, values.dtype)
    np.maximum.at(found, groups, values)
    return found


def neighbours(groups: Array, members: Ints) -> tuple[Ints, Ints]:
    """Each of the rising `members` that has a later one in its group, and that next one."""
    order = members[np.argsort(groups[members], kind="stable")]
    goes_on = groups[order[1:]] == groups[order[:-1]]
    return order[:-1][goes_on], order[1:][goes_on]
