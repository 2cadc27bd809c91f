"""Kernels for the dual bound.

Cost is moved between tables and variables without changing the cost of any decision, and so
that none of it is negative. Whatever all values of a variable share goes into the bound. The
order of the moves is that of sequential tree-reweighted message passing (Kolmogorov).
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.core.jit import ZERO, inlined
from negent.teams.inference._min_sum import project
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import at, entry, int64, least, most, unmasked
from negent.teams.model.graph import Graph, Rows, growth

EARLIER, LATER = 1, 2


@bundle
class Space(NamedTuple):
    """Work space, and what a sweep leaves for its caller."""

    entries: Ints32
    partial: Floats
    new: Floats
    sides: Ints32
    regret: Floats  # by literal: how much taking it would add to the bound
    linked: Floats  # by variable: its tables that have another open variable
    failures: Floats  # by variable: how often the bound reached the cutoff there


@inlined
def parts(graph: Graph, state: Floats) -> tuple[Floats, Floats, Floats]:
    """A state is one array, so that it can be copied at once. Its last item is the bound.

    The parts are the cost moved from each edge's table to its variable; the cost of each literal,
    infinite if ruled out; and each variable's number of values, 0 once its only one is paid for.
    """
    messages = graph.message_start[len(graph.scope)]
    literals = messages + len(graph.unary)
    return state[:messages], state[messages:literals], state[literals:]


@entry
def sweep(
    graph: Graph, state: Floats, space: Space, forward: bool, cutoff: float, decide: bool
) -> float:
    """Visit each variable, ruling out values that would take the bound to `cutoff`.

    With `decide`, keep only the best value of each, given those before it. Returns the work.
    """
    moved, own, count = parts(graph, state)
    bound, new, table = state[-1], space.new, graph.table
    work: float = 0.0
    variables = len(graph.size)
    for step in range(variables):
        variable = step if forward else variables - 1 - step
        if count[variable] == 0:
            continue
        first, size = graph.first[variable], int64(graph.size[variable])
        begin, end = graph.link_start[variable], graph.link_start[variable + 1]
        alone = count[variable] == 1
        earlier = later = linked = 0
        for link in range(begin, end):
            other, edge = graph.link_other[at(link)], int64(graph.link_edge[at(link)])
            sides, settled = 0, False
            if other >= 0:
                settled = count[at(other)] == 0
                if not settled:
                    sides = EARLIER if (other < variable) == forward else LATER
            else:
                factor = graph.link_factor[link]
                for place in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                    if count[graph.scope[place]] == 0:
                        settled = True
                    elif place != edge:
                        sides |= EARLIER if (place < edge) == forward else LATER
            space.sides[at(link - begin)] = sides
            earlier += sides & EARLIER
            later += sides >> 1
            linked += sides != 0
            if not (alone or settled or sides & EARLIER):
                continue
            if other >= 0:
                theirs = graph.message_start[at(edge + (1 if other > variable else -1))]
                base, columns = graph.link_table[at(link)], int64(graph.size[at(other)])
                their_first = graph.first[at(other)]
                for value in range(size):
                    new[value] = np.inf
                for column in range(columns):
                    if own[at(their_first + column)] < np.inf:
                        cost = moved[at(theirs + column)]
                        for value in range(size):
                            entry_cost = table[at(base + value * columns + column)]
                            new[value] = least(unmasked(new[value]), entry_cost - cost)
                        work += 0.7 * size
            else:
                factor = int64(graph.link_factor[link])
                work += 20 + 2 * project(
                    graph, factor, edge, moved, own, space.entries, space.partial, new, ZERO
                )
            ours = graph.message_start[at(edge)]
            for value in range(size):
                own[at(first + value)] += new[value] - moved[at(ours + value)]
                moved[at(ours + value)] = new[value]

        best = 0
        for value in range(size):
            if own[at(first + value)] < own[at(first + best)]:
                best = value
        floor = own[first + best]
        bound += floor
        work += 15 + (end - begin) * (6 + size)
        if not bound < cutoff:
            space.failures[variable] += 1
            state[-1] = bound
            return work  # type: ignore[no-any-return]
        left = 0
        for value in range(size):
            regret = own[at(first + value)] - floor
            if bound + regret >= cutoff or (decide and value != best):
                regret = np.inf
            left += regret < np.inf
            space.regret[at(first + value)] = own[at(first + value)] = regret
        count[variable] = 0 if alone or decide else left
        space.linked[variable] = linked
        if count[variable] < 2 or later == 0:
            continue
        rest = linked - later
        share = 1.0 / (later + max(earlier, rest) - min(later, rest))
        for value in range(size):
            regret = own[at(first + value)]
            new[value] = share * regret if regret < np.inf else 0.0
            own[at(first + value)] -= later * new[value]
        for link in range(begin, end):
            if space.sides[at(link - begin)] & LATER:
                ours = graph.message_start[at(graph.link_edge[at(link)])]
                for value in range(size):
                    moved[at(ours + value)] -= new[value]
    state[-1] = bound
    return work


@inlined
def cheapest_total(
    rows: Rows, row: int, price: float, low: float, high: float, forbidden: float
) -> tuple[float, float]:
    """The least of ``penalty(s) - price * s`` for s in ``low..high``, and that s."""
    weight = rows.weight[row] if rows.weight[row] < forbidden else np.inf
    best, chosen = np.inf, low
    # A square is cheapest where its slope meets the price.
    beyond = price / (2 * weight) if rows.shape[row] == 3 else 0.0
    for total in (
        rows.low[row] + least(beyond, 0.0),
        rows.high[row] + most(beyond, 0.0),
        low,
        high,
    ):
        total = least(most(total, low), high)
        distance = most(rows.low[row] - total, total - rows.high[row])
        cost = (weight * growth(distance, rows.shape[row]) if distance > 0 else 0.0) - price * total
        if cost < best:
            best, chosen = cost, total
    return best, chosen


@inlined
def _slot(rows: Rows, term: int, end: int, own: Floats, count: Floats) -> tuple[int, float, float]:
    """Where the terms of one variable end, and the least and most that it can contribute."""
    variable = rows.term_variable[term]
    low, high, listed = np.inf, -np.inf, 0
    while term < end and rows.term_variable[term] == variable:
        if own[rows.term_literal[term]] < np.inf:
            low, high = least(low, rows.coefficient[term]), most(high, rows.coefficient[term])
            listed += 1
        term += 1
    if listed < most(count[variable], 1.0):
        low, high = least(low, 0.0), most(high, 0.0)
    return term, low, high


@entry
def tighten_rows(
    graph: Graph, rows: Rows, prices: Floats, state: Floats, space: Space, cutoff: float
) -> tuple[float, int]:
    """What the rows add to the bound, and how many values they then rule out.

    The state's literals must already carry the `prices` of their terms.
    """
    _, own, count = parts(graph, state)
    extra, dropped = 0.0, 0
    for pruning in range(2):
        for row in range(len(prices)):
            begin, end = rows.term_start[row], rows.term_start[row + 1]
            term, low, high = begin, 0.0, 0.0
            while term < end:
                term, slot_low, slot_high = _slot(rows, term, end, own, count)
                low, high = low + slot_low, high + slot_high
            cost = cheapest_total(rows, row, prices[row], low, high, graph.forbidden)[0]
            if cost == np.inf:
                for term in range(begin, end):
                    space.failures[rows.term_variable[term]] += 1.0 / (end - begin)
                return np.inf, 0
            if not pruning:
                extra += cost
                continue
            # Pruning so far can only have raised `cost`, which errs towards more room.
            room = cutoff - (state[-1] + extra - cost)
            term = begin
            while term < end:
                variable = rows.term_variable[term]
                stop, slot_low, slot_high = _slot(rows, term, end, own, count)
                for literal in range(graph.first[variable], graph.first[variable + 1]):
                    given = 0.0
                    if term < stop and rows.term_literal[term] == literal:
                        given = rows.coefficient[term]
                        term += 1
                    if slot_low == slot_high or own[literal] == np.inf:
                        continue
                    reach = low - slot_low + given, high - slot_high + given
                    then = cheapest_total(rows, row, prices[row], *reach, graph.forbidden)[0]
                    if then + own[literal] >= room:
                        own[literal] = np.inf
                        count[variable] -= 1
                        dropped += 1
                        if count[variable] == 0:
                            return np.inf, 0
    return extra, dropped
