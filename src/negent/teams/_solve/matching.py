"""An optimal matching: the best decision for the unary costs under disjoint limits on counts.

It meets an all-different constraint at once, and its cost is a bound. See Crouse, "On implementing
2D rectangular assignment algorithms" (2016).
"""

import numpy as np

from negent.teams._solve._matching import augment
from negent.teams._solve.fusion import Heuristic, Incumbent
from negent.teams.model.ragged import reduce_rows, row_of

_MAX_ENTRIES = 2**24


def matchings(best: Incumbent) -> Heuristic:
    """One draw, if each literal is in at most one hard count, and most are in one."""
    graph, sums, variables = best.lowered.graph, best.lowered.sums, len(best.decision)
    counts = reduce_rows(np.logical_and, sums.coefficient == 1, sums.term_start, 0)
    counts &= (sums.weight == np.inf) & (sums.high < np.diff(sums.term_start))
    which = row_of(sums.term_start)
    counted = counts[which]
    literals = (graph.first[sums.variable] + sums.value)[counted]
    seats = np.where(counts, np.maximum(np.floor(sums.high), 0), 0).astype(np.int64)
    if 2 * len(literals) <= len(graph.unary) or np.bincount(literals).max() > 1:
        return
    if variables * (seats.sum() + len(sums) + variables) > _MAX_ENTRIES:
        return

    # A column for each count, and one of its own for each variable's cheapest literal in none.
    owner = row_of(graph.first)
    column = len(sums) + owner
    column[literals] = which[counted]
    costs = np.full((variables, len(sums) + variables), np.inf)
    np.minimum.at(costs, (owner, column), graph.unary)
    columns = np.repeat(
        np.arange(costs.shape[1]), np.append(seats, np.isfinite(costs[:, len(sums) :]).any(axis=0))
    )
    costs, best.work = costs.take(columns, axis=1), best.work + 20 * costs.size
    price, distance = np.zeros((2, len(columns)))
    holder, via = np.full(len(columns), -1), np.empty(2 * len(columns), np.int64)
    for variable in range(variables):
        work = augment(costs, variable, price, holder, distance, via) if len(columns) else -1
        if work < 0:
            best.bound = best.cutoff
            return
        best.work += work
        yield None
    seat = np.argsort(holder)[-variables:]
    least = costs[np.arange(variables), seat]
    taken = np.flatnonzero((column == columns[seat][owner]) & (graph.unary == least[owner]))
    decision = np.empty(variables, np.int32)
    decision[owner[taken]] = taken - graph.first[owner[taken]]
    best.accept(scored := best.score(decision))
    best.raise_bound(float(least.sum()))
    yield scored
