"""The records that a shift is about, and when it began and ended.

References
----------
Page, "Continuous inspection schemes", 1954, for the cumulative sum that finds an onset.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Ints
from negent.patterns.incidents.bayes_factor import Shift
from negent.patterns.incidents.timeline import SLICES, Timeline


class Scope(NamedTuple):
    """The records of a shift's context, in order, and which of them have its outcome."""

    records: Ints
    hit: Bools
    items: Ints
    """The context's observations."""
    changed: Ints
    """Those with the outcome."""


def scope_of(log: Timeline, shift: Shift) -> Scope:
    tables = shift.tables
    items = np.flatnonzero(tables.context == shift.context)
    items = items[np.argsort(tables.record[items], kind="stable")]
    outcomes = tables.outcome[items]
    changed = items[outcomes >= shift.outcome if tables.margin else outcomes == shift.outcome]
    among = tables.among
    records = tables.record[items] if among is None else np.flatnonzero(among == shift.context)
    hit = np.zeros(log.size, bool)
    hit[tables.record[changed]] = True
    return Scope(records, hit[records], items, changed)


def episode(log: Timeline, shift: Shift, scope: Scope) -> tuple[int, int, bool]:
    """The first and last record of the likeliest stretch, and whether it is clearly over."""
    records, hit = scope[:2]
    weights, slices = log.weight[records], log.slice[records]
    inside = (slices >= shift.start) & (slices < shift.end)
    if shift.tables.family == "volume":
        return records[inside][0], records[inside][-1], shift.end < SLICES
    usual, now = (
        (weights[part & hit].sum() + 0.25) / (weights[part].sum() + 0.5)
        for part in (slices < shift.start, inside)
    )
    usual = min(usual, now / 2) if shift.rises else max(usual, min(2 * now, 0.99))
    gains = np.where(hit, np.log(now / usual), np.log((1 - now) / (1 - usual))) * weights
    # It may have begun in the slice before its window, but not on the good side.
    skipped = np.searchsorted(slices, max(shift.start - 1, log.has_sides * SLICES // 2))
    records, sums = records[skipped:], np.cumsum(np.r_[0, gains[skipped:]])
    last = int(np.argmax((sums - np.minimum.accumulate(sums))[1:]))
    first = int(np.argmin(sums[: last + 1]))
    is_over = (sums[last + 1] - sums[-1]) / shift.dispersion > log.settings.least_recovery
    return records[first], records[last] if is_over else log.size - 1, is_over and last > first
