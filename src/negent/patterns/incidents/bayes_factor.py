"""The one measure of surprise: the log odds that an outcome's share has changed.

The evidence is the Bayes factor of "two rates" against "one". Counts are first divided by their
dispersion, so that only independent events count. The prior is shared among the families of tables,
and then among their outcomes and windows. The few harmful outcomes have a prior of their own.

References
----------
Krichevsky and Trofimov, "The performance of universal encoding", 1981, for the Beta(½, ½) prior.
Rao and Scott, "A simple method for the analysis of clustered binary data", 1992, for dispersion.
Good, "The population frequencies of species and the estimation of population parameters", 1953.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.patterns.incidents.keys import largest, mixed, numbered, places_in
from negent.patterns.incidents.tables import CRASH, FAILURE, HARMLESS, OF_THE_LOG, Tables
from negent.patterns.incidents.timeline import SLICES, Timeline

Windows = Sequence[tuple[Ints, Ints]]
"""Batches of first slices and ends. A window is compared with all the slices before it."""
_BINS, _ROWS_AT_ONCE = 1024, 10_000
_BY_OBSERVATION = ("record", "context", "outcome", "harm", "source", "numbers")


class Counts(NamedTuple):
    """A row for each outcome of each table. Counts add up over slices, from 0 before the first."""

    table: Ints
    context: Array
    outcome: Array
    harm: Array
    hits: Floats
    base: Floats
    """The hits, with those within the margin."""
    squares: Floats
    """The squares of the hits in each unit."""
    totals: Floats
    """By table."""
    cluster_sizes: Floats
    """By table, the size of the unit in which an average observation lies."""


class Shift(NamedTuple):
    """The row of a table that changed most, with its counts before and in its window."""

    tables: Tables
    context: int
    outcome: int
    harm: int
    start: int
    end: int
    before: float
    after: float
    ratio: float
    rises: bool
    dispersion: float
    evidence: float
    surprise: float


def evidence(before: Floats, after: Floats, share: Floats) -> Floats:
    """The log Bayes factor for two rates, given that one rate puts this `share` of events after."""
    from scipy.special import betaln, xlog1py, xlogy

    free = betaln(before + 0.5, after + 0.5) - np.log(np.pi)
    return np.asarray(free - xlogy(after, share) - xlog1py(before, -share))


def shifts(
    log: Timeline, families: Sequence[Tables], windows: Windows, episodes: Windows = ()
) -> list[Shift]:
    """Of each table, the outcome with most evidence of a change, if it has any.

    Harm is sought in `episodes` too.
    """
    harms = [_hypotheses(each) * log.settings.harm for each in families]
    sizes = np.array([np.bincount(each > HARMLESS, minlength=2) for each in harms])
    rivals = np.maximum(sizes * (sizes > 0).sum(0), sizes.sum(1, keepdims=True))
    rivals = rivals if log.settings.by_family else 0 * sizes + sizes.sum(0)
    found = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for family, costs in zip(families, np.log(rivals.clip(1)), strict=True):
            for part in _parts(family) if len(family.record) else ():
                counts = count(log, part)
                rows = (counts.hits[:, -1] > 1) | (counts.harm > HARMLESS)
                whole = _shifts(log, part, counts, rows, windows, costs)
                rows = (counts.harm > HARMLESS) | (part.family == "volume")
                if episodes and rows.any():
                    brief = _shifts(log, part, counts, rows, episodes, costs)
                    whole = _with_episodes(whole, brief, log.settings.least_surprise)
                found += whole
    return found


def _with_episodes(whole: list[Shift], brief: list[Shift], least: float) -> list[Shift]:
    def table(shift: Shift) -> tuple[int, int]:
        return shift.context, shift.outcome * (shift.tables.family in OF_THE_LOG)

    best = {table(each): each for each in whole}
    for each in brief:
        is_harm = each.harm or (each.tables.family == "volume" and not each.rises)
        rival = best[table(each)].surprise if table(each) in best else least
        # An episode's values say more than the whole side's, but counts are of whole sides.
        is_apt = rival <= least or each.tables.family not in OF_THE_LOG
        if is_harm and is_apt and each.surprise > max(rival, least):
            best[table(each)] = each
    return [*best.values()]


def _hypotheses(tables: Tables) -> Array:
    """The harm of each outcome. The cuts of one number are nearly one hypothesis."""
    return tables.harm[numbered(mixed(tables.context, tables.outcome * (not tables.margin)))[1]]


def _parts(tables: Tables) -> Iterator[Tables]:
    """A family in parts of whole tables, so that the counts of one part fit in memory."""
    rows = len(numbered(mixed(tables.context, tables.outcome))[1])
    if rows <= _ROWS_AT_ONCE or tables.earlier:
        yield tables
        return
    part = mixed(tables.context) % np.uint64(rows // _ROWS_AT_ONCE + 1)
    arrays = {name: each for name in _BY_OBSERVATION if (each := getattr(tables, name)) is not None}
    for at in (np.flatnonzero(part == each) for each in np.unique(part)):
        yield tables._replace(**{name: each[at] for name, each in arrays.items()})


def count(log: Timeline, tables: Tables) -> Counts:
    """Count a family's observations by outcome and slice."""
    earlier, size = tables.earlier or {}, len(tables.record)
    saved = np.array([*earlier], np.uint64).reshape(-1, 2)
    context = np.r_[tables.context.astype(np.uint64), saved[:, 0]]
    outcome = np.r_[tables.outcome, saved[:, 1].astype(tables.outcome.dtype)]
    table, first_of_table = numbered(context)
    row, firsts = numbered(mixed(table, outcome))
    if tables.margin:
        order = np.lexsort((outcome[firsts], table[firsts]))
        row, firsts = np.argsort(order)[row], firsts[order]
    slices, weights = log.slice[tables.record], log.weight[tables.record]
    hits = _by_slice(row[:size], slices, weights, len(firsts))
    unit, first_of_unit = numbered(mixed(row[:size], log.unit[tables.record]))
    squares = _by_slice(
        row[first_of_unit], slices[first_of_unit], np.bincount(unit, weights) ** 2, len(firsts)
    )
    for each in (hits, squares):
        each[row[size:], 1:] += np.array([*earlier.values()])[:, None]
    totals, sizes = _totals(log, tables, context[first_of_table], table[:size])
    harm = largest(row[:size], tables.harm, len(firsts))
    harm[row[size:]] = np.maximum(harm[row[size:]], FAILURE * (tables.family == "exception"))
    table, base = table[firsts], hits
    if tables.margin:
        keys = table * _BINS + outcome[firsts]
        ends = np.searchsorted(table, table, "right")
        base = _from(hits, np.searchsorted(keys, keys - tables.margin), ends)
        hits, squares = (_from(each, np.arange(len(keys)), ends) for each in (hits, squares))
    return Counts(table, context[firsts], outcome[firsts], harm, hits, base, squares, totals, sizes)


def _totals(log: Timeline, tables: Tables, contexts: Array, table: Ints) -> tuple[Floats, Floats]:
    if tables.family == "volume":
        return log.passed[None], np.ones(1)
    record = tables.record
    if tables.among is not None:
        table = places_in(tables.among.astype(np.uint64), contexts)
        table = table[record := np.flatnonzero(table >= 0)]
    totals = _by_slice(table, log.slice[record], log.weight[record], len(contexts))
    sizes = np.ones(len(contexts))
    if tables.family not in OF_THE_LOG:
        unit, firsts = numbered(mixed(table, log.unit[record]))
        squares = np.bincount(unit, log.weight[record]) ** 2
        sizes = np.bincount(table[firsts], squares, len(contexts)) / totals[:, -1]
    if saved := tables.earlier_totals:
        totals[:, 1:] += np.array([saved.get(each, 0) for each in contexts.tolist()])[:, None]
    return totals, sizes


def _by_slice(rows: Ints, slices: Ints, weights: Array, size: int) -> Floats:
    counts = np.bincount(rows * (SLICES + 1) + slices + 1, weights, size * (SLICES + 1))
    return np.cumsum(counts.reshape(size, SLICES + 1), axis=1, dtype=float)


def _from(counts: Floats, starts: Ints, ends: Ints) -> Floats:
    """The sums of these ranges of rows."""
    sums = np.cumsum(np.pad(counts, ((1, 0), (0, 0))), axis=0)
    return np.asarray(np.round(sums[ends] - sums[starts], 3))


def _shifts(
    log: Timeline, tables: Tables, counts: Counts, chosen: Bools, windows: Windows, costs: Floats
) -> list[Shift]:
    settings = log.settings
    start, end = _best_windows(log, tables, counts, np.flatnonzero(chosen), windows)
    spread = np.ones(len(start))
    for first in np.unique(start[start > 0]).tolist():
        own = start == first
        pooled = tables.family not in ("rate", "place")
        spread[own] = _dispersion(counts, own, first, pooled, settings.dispersion)
    rows = np.flatnonzero(start > 0)
    start, end, harm = start[rows], end[rows], counts.harm[rows] * settings.harm
    if tables.family not in OF_THE_LOG:
        harm = np.where(_is_recovery(counts, rows, start, end), HARMLESS, harm)
    before, after, ratio, spread, nats = _compare(
        log, tables, counts, rows, start, end, spread[rows], harm
    )
    harm = np.where((rises := ratio > 1) | (tables.family == "place"), harm, HARMLESS)
    if settings.complement and tables.family not in OF_THE_LOG:
        nats += np.where(harm > HARMLESS, _complement(counts, rows, start, end, spread), 0)
    if settings.magnitude and tables.margin:
        most = np.where(harm > HARMLESS, nats.clip(0), 0)
        nats += _magnitude(counts, rows, start, tables.margin).clip(0, most)
    search = np.log(sum(len(starts) for starts, _ in windows))
    net = nats - search
    surprise = net - costs[np.minimum(harm, 1)]
    if tables.family in ("rate", "level", "exception"):
        routine = _failing_share(log, tables, start) / settings.routine_failures
        prior = settings.unseen_failure / (1 + routine**2)
        prior = np.where(harm == CRASH, settings.unseen_crash, prior) - search
        prior -= np.log1p(_expected_failures(log, counts, start, end))
        is_unseen = (before == 0) & (harm >= FAILURE)
        surprise = np.maximum(surprise, np.where(is_unseen, np.maximum(nats, 0) + prior, -np.inf))
    is_finding = surprise > settings.least_surprise
    order = np.lexsort((-surprise, -harm, ~rises, ~is_finding))
    order = order[(is_finding | (net > 0))[order]]
    if tables.family not in ("rate", "place"):
        order = order[numbered(counts.table[rows[order]])[1]]
    context, outcome = counts.context[rows], counts.outcome[rows]
    columns = context, outcome, harm, start, end, before, after, ratio, rises, spread, net, surprise
    return [Shift(tables, *row) for row in zip(*(c[order].tolist() for c in columns), strict=True)]


def _is_recovery(counts: Counts, rows: Ints, start: Ints, end: Ints) -> Bools:
    """Whether a lesser outcome gained mostly what its table's failures lost."""
    table, is_grave = counts.table[rows], counts.harm >= FAILURE
    failures = np.zeros_like(counts.totals)
    np.add.at(failures, counts.table[is_grave], counts.hits[is_grave])
    before, whole = counts.totals[table, start], counts.totals[table, end]
    own, grave = (
        (sums[at, end] - sums[at, start]) / (whole - before) - sums[at, start] / before
        for sums, at in ((counts.hits, rows), (failures, table))
    )
    return np.asarray(~is_grave[rows] & (own < -2 * grave))


def _complement(counts: Counts, rows: Ints, start: Ints, end: Ints, spread: Floats) -> Floats:
    """What the fall of all other outcomes adds to a rise: their half of the G statistic.

    It is nothing for a rare outcome, and doubles the evidence where all of a table has turned.
    """
    from scipy.special import rel_entr

    table = counts.table[rows]
    sizes = np.diff(counts.totals[table, np.stack([0 * start, start, end])], axis=0)
    hits = counts.base[rows, start], counts.hits[rows, end] - counts.hits[rows, start]
    others = (sizes - hits).clip(0)
    nats = rel_entr(others, sizes * others.sum(0) / sizes.sum(0)).sum(0)
    return np.asarray(np.nan_to_num(nats / np.fmax(spread, counts.cluster_sizes[table])))


def _magnitude(counts: Counts, rows: Ints, start: Ints, margin: int) -> Floats:
    """The log of the factor by which a cut lies past all earlier numbers and the margin.

    So rare is it even under a tail as heavy as Cauchy's. One stall may be behind all such numbers,
    so it counts once, and for no more than the counts themselves.
    """
    firsts, highest = np.searchsorted(counts.table, counts.table[rows]), np.zeros(len(rows))
    for each in np.unique(start).tolist():
        seen = np.maximum.accumulate(np.arange(len(counts.table)) * (counts.hits[:, each] > 0))
        own = start == each
        highest[own] = counts.outcome[np.maximum(seen[rows[own]], firsts[own])]
    return np.asarray(np.log(2) / 2 * (counts.outcome[rows] - highest - margin))


def _best_windows(
    log: Timeline, tables: Tables, counts: Counts, rows: Ints, windows: Windows
) -> tuple[Ints, Ints]:
    """Each row's window of most evidence. It starts at 0 if the row changes in none."""
    best = np.full(len(counts.table), -np.inf)
    start, end = np.zeros((2, len(best)), np.int64)
    harm = counts.harm[rows, None]
    for starts, ends in windows:
        nats = _compare(log, tables, counts, rows[:, None], starts[None], ends[None], 1, harm)[-1]
        at, most = nats.argmax(axis=1), nats.max(axis=1)
        better = most > best[rows]
        best[rows[better]] = most[better]
        start[rows[better]], end[rows[better]] = starts[at[better]], ends[at[better]]
    return start, end


def _compare(
    log: Timeline, tables: Tables, counts: Counts, rows: Ints, start: Ints, end: Ints,
    dispersion: Floats | float, harm: Array,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:  # fmt: skip
    """The counts before and in windows, the ratio of shares, the dispersion, and the evidence."""
    table, settings = counts.table[rows], log.settings
    before, after = counts.base[rows, start], counts.hits[rows, end] - counts.hits[rows, start]
    total = counts.totals[table, start]
    growth = (counts.totals[table, end] - total) / total
    if tables.family == "rate":
        # Against the other templates or against the typical one, whichever shows less change.
        typical = _typical_growth(log, counts, start, end, growth)
        others = np.where(total > before, (total * growth - after) / (total - before), growth)
        growth = np.clip(after / before, np.minimum(others, typical), np.maximum(others, typical))
    ratio = after / before / growth
    least = settings.least_volume_ratio if tables.family == "volume" else settings.least_ratio
    is_rise = (ratio >= least) & (tables.family != "place")
    is_fall = (ratio <= 1 / least) & (before >= tables.falls * total)
    at = (is_rise | is_fall) & (total > 0) & (growth > 0)
    spread = np.fmax(counts.squares[rows, end] / counts.hits[rows, end], dispersion)
    drift = np.where(is_rise & (harm > HARMLESS), 1, settings.drift)
    growth = growth * np.where(is_rise, drift, 1 / drift)
    nats, share = np.full(at.shape, -np.inf), (growth / (1 + growth))[at]
    nats[at] = evidence(before[at] / spread[at], after[at] / spread[at], share)
    return before, after, ratio, spread, nats


def _typical_growth(log: Timeline, counts: Counts, start: Ints, end: Ints, whole: Floats) -> Floats:
    """That of the median template, since against the total a flood makes all others fall."""
    settings, growth = log.settings, np.empty(start.size)
    which, firsts = numbered((start * (SLICES + 1) + end).ravel())
    common = counts.hits[counts.hits[:, -1] >= 2 * settings.typical_records]
    for number, (first, last) in enumerate(zip(start.flat[firsts], end.flat[firsts], strict=True)):
        before, after = common[:, first], common[:, last] - common[:, first]
        typical = np.minimum(before, after) >= settings.typical_records
        is_enough = typical.sum() >= settings.typical_templates
        growth[which == number] = np.median(after[typical] / before[typical]) if is_enough else 0
    if log.is_timed and not growth.all() and log.slice[0] == 0:
        passed = log.passed
        whole = (passed[end] - passed[start]) / passed[start]
    return np.where(growth.reshape(start.shape) > 0, growth.reshape(start.shape), whole)


def _dispersion(
    counts: Counts, own: Bools, start: int, pooled: bool, parts: Sequence[int]
) -> Floats:
    """Pearson's χ² for each degree of freedom among parts of the slices before `start`.

    With `pooled` it is at least that of the row's table, which also speaks for an unseen outcome.
    """
    rows = np.flatnonzero(np.isin(counts.table, counts.table[own]) if pooled else own)
    table, found = counts.table[rows], np.ones(len(rows))
    for groups in parts:
        edges = np.unique(np.linspace(0, start, groups + 1).round().astype(int))
        hits = np.diff(counts.base[rows[:, None], edges])
        totals = np.diff(counts.totals[table[:, None], edges])
        share = np.nan_to_num(hits.sum(1) / totals.sum(1))
        squares = np.where(totals > 0, (hits - share[:, None] * totals) ** 2 / totals, 0).sum(1)
        expected = share * (1 - share) * (np.count_nonzero(totals, axis=1) - 1)
        # Less its own standard error, so that chance alone seldom costs a change its evidence.
        noise = expected * np.sqrt(2 / np.maximum(np.count_nonzero(totals, axis=1) - 1, 1))
        squares, expected = np.where(expected > 1e-9, [squares - noise, expected], 0)
        found = np.fmax(found, squares / expected)
        if pooled:
            found = np.fmax(
                found, (np.bincount(table, squares) / np.bincount(table, expected))[table]
            )
    return found[own[rows]]


def _failing_share(log: Timeline, tables: Tables, start: Ints) -> Floats:
    """The share of the events before each start in which a template failed."""
    units, firsts = numbered(log.unit)
    fails = np.zeros(len(firsts))
    fails[units[tables.record[tables.harm >= FAILURE]]] = tables.family != "exception"
    failing, every = (
        _by_slice(0 * firsts, log.slice[firsts], log.weight[firsts] * each, 1)[0]
        for each in (fails, 1)
    )
    return np.asarray(failing[start] / np.maximum(every[start], 1))


def _expected_failures(log: Timeline, counts: Counts, start: Ints, end: Ints) -> Floats:
    """How many unseen failures a window should bring, given those that came only once before."""
    hits, squares = counts.hits[counts.harm >= FAILURE], counts.squares[counts.harm >= FAILURE]
    singles = np.count_nonzero((hits > 0) & (hits**2 < 1.5 * squares), axis=0)
    records = np.maximum(_by_slice(0 * log.slice, log.slice, log.weight, 1)[0], 0)
    growth = np.where(records[start] > 0, records[end] / records[start] - 1, 1)
    return np.asarray(singles[start] * growth)
