"""Depth-first branch and bound on the dual bound."""

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import NO, YES
from negent.teams.inference._dual_bound import Space, parts, sweep, tighten_rows
from negent.teams.model._compile import FloatMatrix, entry
from negent.teams.model.graph import Graph, Rows

PAUSED, FOUND, EXHAUSTED, TOO_DEEP = range(4)


@entry
def branch(
    graph: Graph,
    rows: Rows | None,
    prices: Floats,
    stack: FloatMatrix,
    space: Space,
    place: Ints,
    cutoff: float,
    budget: float,
    split_above: int,
    gain: float,
    decision: Ints32,
) -> tuple[int, float]:
    """Search for a decision that costs less than `cutoff`. Returns why it stopped, and the work.

    `stack` holds a dual state for each open branch. `place` holds the depth, the variable that
    was branched on last, and the one that last led straight to a failure. See `Settings` for
    `split_above` and `gain`.
    """
    work, forward = 0.0, YES
    while work < budget:
        state = stack[place[0]]
        _, own, count = parts(graph, state)
        extra, dropped, sweeps, chosen, failed = 0.0, 0, 0, -1, False
        while True:
            before = state[-1]
            if rows is not None:
                extra, dropped = tighten_rows(graph, rows, prices, state, space, cutoff)
                work += 40 * len(rows.coefficient)
            if state[-1] + extra < cutoff:
                work += sweep(graph, state, space, forward, cutoff - extra, NO)
            failed = not state[-1] + extra < cutoff
            if failed:
                break
            forward, sweeps = not forward, sweeps + 1
            chosen, best, unpaid = -1, -1.0, False
            for variable in range(len(decision)):
                unpaid |= count[variable] == 1
                if count[variable] > 1:
                    weight = 1 + space.linked[variable] + space.failures[variable]
                    score = weight / count[variable]
                    if rows is None and space.linked[variable] == 0:
                        score = 0.0
                    elif variable == place[2]:
                        score = np.inf
                    if score > best:
                        chosen, best = variable, score
            rising = state[-1] - before > gain * (cutoff - extra - state[-1])
            if sweeps >= 2 and not (unpaid or rising or dropped):
                break

        if not failed and chosen < 0 and rows is not None:
            extra = tighten_rows(graph, rows, prices, state, space, cutoff)[0]
            failed = not state[-1] + extra < cutoff
        if failed:
            if place[1] >= 0:
                space.failures[place[1]] += 1
                place[2] = place[1]
            place[0], place[1] = place[0] - 1, -1
            if place[0] < 0:
                return EXHAUSTED, work
            continue
        if place[1] == place[2]:
            place[2] = -1
        if chosen < 0:
            for variable in range(len(decision)):
                for value in range(graph.size[variable]):
                    if own[graph.first[variable] + value] < np.inf:
                        decision[variable] = value
            state[-1] = np.inf
            return FOUND, work
        if place[0] + 1 == len(stack):
            return TOO_DEEP, work

        place[0], place[1] = place[0] + 1, chosen
        child = stack[place[0]]
        for k in range(len(state)):
            child[k] = state[k]
        work += 0.3 * len(state)
        _, child_own, child_count = parts(graph, child)
        begin, end = graph.first[chosen], graph.first[chosen + 1]
        favourite, rank, seen, regret = begin, 0, 0, np.inf
        for literal in range(begin, end):
            if own[literal] < np.inf:
                if space.regret[literal] < regret:
                    favourite, rank, regret = literal, seen, space.regret[literal]
                seen += 1
        half, live, seen = seen // 2, seen, 0
        for literal in range(begin, end):
            if own[literal] < np.inf:
                near = (seen < half) == (rank < half)
                if near if live > split_above else literal == favourite:
                    own[literal] = np.inf
                    count[chosen] -= 1
                else:
                    child_own[literal] = np.inf
                    child_count[chosen] -= 1
                seen += 1
    return PAUSED, work
