"""Find rows from the constraints alone: variables that overlapping rules tie into a line."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.teams.inference.factors import scopes
from negent.teams.model.lowering import Lowered, group_by
from negent.teams.model.ragged import offsets, row_of, select
from negent.teams.rows import _finding
from negent.teams.rows._finding import Groups, Hypergraph

_LONGEST_RULE = 256
_STRIDE = 8  # the most variables by which a sliding rule moves on
_WORK_A_LINK = 300
_PASSES = 4


class Layout(NamedTuple):
    """Rows, and the factors within them. Sums are numbered after the tables."""

    row_start: Ints
    variables: Ints  # row by row, each in its order
    position: Ints  # of each variable in `variables`
    web: Hypergraph
    inside: Bools  # by factor
    span: Ints  # by factor: positions from its first variable to its last


def find_rows(lowered: Lowered, least_inside: float) -> Layout | None:
    """None unless there are sums, and that share of the factors lies within rows."""
    if lowered.rows is None or least_inside > 1:
        return None
    graph, count = lowered.graph, len(lowered.variables)
    factor, variable = scopes(lowered)
    web = _hypergraph(offsets(np.bincount(factor)), variable, count)
    hard = np.append(np.ones(len(graph.table_start), bool), lowered.sums.weight == np.inf)
    scope_web, hard = _distinct(web, hard)
    if (row := _grouped(scope_web, hard)) is None:
        return None
    lengths, inside = np.bincount(row), np.equal(*_ends(web, row))
    if inside.mean() < least_inside or (lengths[row] > 2).mean() < 0.5:
        return None
    rules = _rules_of_order(scope_web, row)
    variables = _drawn_together(rules, row, _arranged(rules, row))
    position = np.argsort(variables)
    first, last = _ends(web, position)
    return Layout(offsets(lengths), variables, position, web, inside, last - first + 1)


def _hypergraph(start: Ints, variable: Ints, count: int) -> Hypergraph:
    members = variable.astype(np.int32)
    link_start, edges = group_by(members, count)
    return Hypergraph(start, members, link_start, row_of(start).astype(np.int32)[edges])


def _part(web: Hypergraph, factors: Ints) -> Hypergraph:
    start, edges = select(web.start, factors)
    return _hypergraph(start, web.variable[edges].astype(np.int64), len(web.link_start) - 1)


def _ends(web: Hypergraph, numbers: Ints) -> tuple[Ints, Ints]:
    """The least and the greatest number among each factor's variables."""
    items, start = numbers[web.variable], web.start[:-1]
    return np.minimum.reduceat(items, start), np.maximum.reduceat(items, start)


def _distinct(web: Hypergraph, hard: Bools) -> tuple[Hypergraph, Bools]:
    """Each scope of several variables once, and whether any factor on it is hard."""
    marks = np.random.default_rng(0).integers(2**63, size=len(web.link_start))
    scope_marks = np.add.reduceat(marks[web.variable], web.start[:-1])
    _, factors, twin = np.unique(scope_marks, return_index=True, return_inverse=True)
    factors = np.sort(factors[np.diff(web.start)[factors] > 1])
    return _part(web, factors), np.bincount(twin, hard)[twin[factors]] > 0


def _overlaps(web: Hypergraph) -> Floats:
    overlap = np.zeros(len(web.start) - 1)
    _finding.count_overlaps(web, overlap)
    return overlap


def _grouped(web: Hypergraph, hard: Bools) -> Ints | None:
    """The row of each variable. Rules of order are short and overlap, so such factors go first."""
    count = len(web.link_start) - 1
    order = np.argsort(-(1 + hard) * _overlaps(web) / np.diff(web.start), kind="stable")
    groups = Groups(np.arange(count), np.full(count, -1), np.ones(count, np.int64))
    space = np.zeros(count, np.int64), np.empty(count, np.int64), np.zeros(len(order), np.int64)
    # A factor that was refused among fragments may fit once they have grown.
    if not _finding.join(web, np.tile(order, 2), groups, *space, _WORK_A_LINK * len(web.factor)):
        return None
    return np.unique(groups.group, return_inverse=True)[1]


def _rules_of_order(web: Hypergraph, row: Ints) -> Hypergraph:
    """The short factors within rows. A wide one that overlaps few others may reach anywhere."""
    lowest, highest = _ends(web, row)
    short = np.diff(web.start) <= np.clip(np.bincount(row)[lowest] // 2, 8, _LONGEST_RULE)
    web = _part(web, np.flatnonzero(short & (lowest == highest)))
    arity, overlap = np.diff(web.start), _overlaps(web)
    return _part(web, np.flatnonzero((arity <= 3) | (overlap > np.maximum(arity / _STRIDE, 1))))


def _arranged(web: Hypergraph, row: Ints) -> Ints:
    """Each pass starts where the last one stopped, at an end. A row keeps its tightest order."""
    order = best = np.argsort(row, kind="stable")
    least, holder = np.full(row.max() + 1, np.inf), row[web.variable[web.start[:-1]]]
    for _ in range(_PASSES):
        seeds, gain = order[::-1].copy(), -np.diff(web.link_start).astype(np.float64)
        placed, seen = np.zeros(len(web.start), np.int64), np.zeros(len(row), bool)
        order = np.empty_like(seeds)
        _finding.arrange(web, seeds, order, gain, placed, seen, np.zeros_like(row))
        order = order[np.argsort(row[order], kind="stable")]
        first, last = _ends(web, np.argsort(order))
        spans = np.bincount(holder, last - first, len(least))
        best, least = np.where((spans < least)[row[order]], order, best), np.minimum(spans, least)
    return best


def _drawn_together(web: Hypergraph, row: Ints, order: Ints) -> Ints:
    """Move each variable to the centre of its factors, the narrow ones above all.

    See Aloul, Markov and Sakallah, "FORCE: a fast and easy-to-implement variable-ordering
    heuristic" (2003).
    """
    factor, arity = row_of(web.start), np.diff(web.start)
    weight = 1 / arity[factor] ** 2
    total = np.bincount(web.variable, weight, len(row))
    for _ in range(_PASSES):
        position = np.argsort(order).astype(np.float64)
        centre = np.bincount(factor, position[web.variable]) / arity
        pulled = np.bincount(web.variable, weight * centre[factor], len(row))
        order = np.lexsort((np.divide(pulled, total, out=position, where=total > 0), row))
    return order
