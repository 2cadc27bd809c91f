"""Annealing that keeps hard clauses: each move decides all variables anew, by unit propagation.

A flip then carries with it whole chains of helpers, such as those of an encoded count. Compare
Nadel, "On optimizing a generic function in SAT" (2020).
"""

from dataclasses import replace

import numpy as np

from negent.teams._solve._propagation import Trail, redecide
from negent.teams._solve.annealing import Schedule
from negent.teams._solve.fusion import Heuristic, Incumbent
from negent.teams._solve.horizon import Pace, run_lengths
from negent.teams.inference.factors import tables_as_sums
from negent.teams.model._compile import new_stream
from negent.teams.model.graph import Graph
from negent.teams.model.lowering import Lowered, index_rows
from negent.teams.model.ragged import offsets, reduce_rows
from negent.teams.model.slots import pick_rows, sort_terms
from negent.teams.model.sums import Sums

_MAX_ARITY = 5
_MAX_TERMS = 2**20


def propagating_anneals(best: Incumbent) -> Heuristic:
    """It ends unless all variables have two values, and there are hard constraints."""
    lowered, graph, settings = best.lowered, best.lowered.graph, best.settings
    hard = graph.table.max(initial=0) >= graph.forbidden or (lowered.sums.weight == np.inf).any()
    if not hard or graph.size.max() > 2 or np.diff(graph.scope_start).max(initial=0) > _MAX_ARITY:
        return
    if len(graph.scope) + len(lowered.sums.value) > _MAX_TERMS:
        return
    sums, count = _upper_limits(lowered), len(graph.size)
    best.work += 1e6 + 200 * len(sums.value)
    largest = reduce_rows(np.maximum, sums.coefficient, sums.term_start, 0)
    phase, record, value, literals, order = np.zeros((5, count), np.int32)
    largest[sums.weight < np.inf] = -np.inf
    space = np.zeros(2, np.int64), np.empty(len(sums)), largest
    trail = Trail(phase, record, np.empty(3), value, literals, *space, order, new_stream(best.rng))
    rows, (moves, flips) = index_rows(sums, graph), settings.propagation_moves
    hot = settings.gap_shares[1] * best.landscape.largest
    schedule = Schedule(hot, min(best.landscape.cold, hot / 2))
    for sweeps in run_lengths(best, settings.first_sweeps[0]):
        phase[:], record[:], trail.costs[:] = best.decision, best.decision, np.inf
        for progress in (pace := Pace(best, sweeps * moves)):
            pace.spend(redecide(rows, graph.unary, trail, schedule.temperatures(progress), flips))
            yield None
        yield best.score(record.copy())


def _upper_limits(lowered: Lowered) -> Sums:
    """All factors as sums with positive terms, and no lower limit."""
    graph, sums = lowered.graph, lowered.sums
    soft = tables_as_sums(graph, np.arange(len(graph.table_start)))
    parts = [pick_rows(soft, np.flatnonzero(soft.weight < np.inf)), *_prime_clauses(graph)]
    for side in sums, replace(sums, coefficient=-sums.coefficient, high=-sums.low):
        side = pick_rows(side, np.flatnonzero(side.high < np.inf))
        taken = np.minimum(side.coefficient, 0)
        high = side.high - reduce_rows(np.add, taken, side.term_start, 0)
        side = replace(side, value=side.value ^ (taken < 0), coefficient=np.abs(side.coefficient))
        parts.append(replace(side, low=np.full(len(high), -np.inf), high=high))
    return sort_terms(Sums.join(parts), graph.first)


def _prime_clauses(graph: Graph) -> list[Sums]:
    """What the tables forbid, as the least sets of values: they propagate soonest."""
    parts, arities = [], np.diff(graph.scope_start)
    for arity in np.unique(arities).tolist():
        tables = np.flatnonzero(arities == arity)
        entries = graph.table[graph.table_start[tables, None] + np.arange(2**arity)]
        barred, axes = (entries >= graph.forbidden).reshape(-1, *[2] * arity), range(1, arity + 1)
        for axis in axes:  # a third place stands for either value
            barred = np.concatenate([barred, barred.all(axis, keepdims=True)], axis)
        prime = barred.copy()
        for axis in axes:
            np.moveaxis(prime, axis, 0)[:2] &= ~np.moveaxis(barred, axis, 0)[2]
        found = np.argwhere(prime)
        used, scope = (
            found[:, 1:] < 2,
            graph.scope_start[tables[found[:, 0]], None] + np.arange(arity),
        )
        terms = offsets(used.sum(axis=1)), graph.scope[scope][used], found[:, 1:][used]
        parts.append(Sums.of(*terms, high=used.sum(axis=1) - 1))
    return parts
