"""Runs the kernels over some rows of a log."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats
from negent.core.parallel import Pool
from negent.dreams._watch import _scan
from negent.dreams._watch.layout import RESPONSE, TAIL, Learned, Rows, Rule
from negent.dreams._watch.regression import lagged

_MOST_RATIO = 1000


def energy_of(ratio: Floats | float) -> Floats:
    """Bounded, since a constant channel has no noise to measure its move by."""
    return np.asarray(np.minimum(ratio, _MOST_RATIO) ** 2, float)


class Scores(NamedTuple):
    """The verdicts on some rows, from row `first`. Arrays are (channels, rows)."""

    first: int
    names: list[str]
    ratios: Floats
    """The highest of a mean to its limit."""
    blames: Array
    """See `MISSING`; -1 outside an alarm."""
    expected: Floats
    actual: Floats

    @property
    def energy(self) -> Floats:
        return energy_of(np.fmax.reduce(self.ratios, initial=np.nan))

    @property
    def alarm(self) -> Bools:
        return np.asarray((self.blames >= 0).any(axis=0))

    def spread(self, first: int, runs: Bools) -> "Scores":
        """With the rows in which the plant stood still put back."""
        arrays = list(self[2:])
        if not runs.all():
            for k, own in enumerate(arrays):
                arrays[k] = np.full((len(own), len(runs)), -1 if k == 1 else np.nan, own.dtype)
                arrays[k][:, runs] = own
        return Scores(first, self.names, *arrays)


def scan(
    learned: Learned,
    states: Array,
    rule: Rule,
    rows: Rows,
    before: int,
    judged: Bools,
    pool: Pool | None = None,
) -> Scores:
    """Score rows that follow the one numbered `before`, and move `states` on."""
    tables, (count, length) = learned.tables, (len(states), len(rows.times))
    shape, cuts = (count, length), rows.numbers - np.append(before, rows.numbers[:-1]) > 1
    # Rows since the middle of the normal ones, which may begin this log or lie before it.
    elapsed = np.maximum(rows.numbers - learned.length / 2, 1.5 * learned.length)
    elapsed = np.fmax(elapsed, np.abs(rows.times - learned.middle) / learned.interval)
    steps, calm, driven = np.empty((3, *shape))
    ratios, expected = np.full((2, *shape), np.nan)
    neural = np.zeros((count, 2, length))
    neural[:, 1] = 1
    work = _scan.Work(
        rows.times, rows.local, elapsed, judged, np.zeros(length, np.bool_),
        np.empty(shape, np.int64), steps, np.empty((count, TAIL + length)), calm, driven, neural,
        expected, ratios, np.full(shape, -1, np.int8),
    )  # fmt: skip
    _scan.prepare(tables.channels, states, rule, np.ascontiguousarray(rows.values), cuts, work)

    def each(stage: Callable[..., None]) -> None:
        if pool is None or pool.size == 1 or length < TAIL:
            stage(tables, states, rule, work, 0, count)
        else:
            list(pool.map(lambda c: stage(tables, states, rule, work, c, c + 1), range(count)))

    each(_scan.own)
    for c, network in learned.networks.items():
        channel = tables.channels[c]
        terms = np.column_stack([channel["source"][1], channel["lag"][1]])[: channel["terms"][1]]
        contexts = lagged(work.held, TAIL + np.arange(length), terms).T
        known = np.isfinite(contexts).all(axis=1)
        means, deviations = network.predict(contexts[known])
        work.neural[c, 0, known] = means[:, 0]
        if channel["offset"][RESPONSE]:  # the limits of a migrated monitor are in these units
            work.neural[c, 1, known] = deviations[:, 0]
    each(_scan.related)
    return Scores(
        0, learned.names, ratios, work.blames, expected, rows.values[tables.channels["column"]]
    )
