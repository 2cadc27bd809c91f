"""The kernel that anneals over two-valued variables by deciding them anew, with unit propagation.

Variable v has the literals 2v and 2v + 1. Every sum has positive terms and an upper limit only.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import Stream, at, below, entry, int64, uniform
from negent.teams.model.graph import Rows, penalty


@bundle
class Trail(NamedTuple):
    phase: Ints32  # the present decision
    best: Ints32
    costs: Floats  # of the present decision, of the best, and of the values on the trail
    value: Ints32  # on the trail, or -1
    literals: Ints32
    ends: Ints  # of the trail, and of its part that is counted in `totals`
    totals: Floats
    largest: Floats  # term of each hard sum; minus infinity for a soft one
    order: Ints32
    stream: Stream


@inlined
def _count(sums: Rows, unary: Floats, trail: Trail, literal: int, sign: float) -> bool:
    """Count a literal and queue what it forces, or discount it. False if a hard sum is broken."""
    holds, value = True, trail.value
    trail.costs[2] += sign * unary[at(literal)]
    for use in range(sums.use_start[at(literal)], sums.use_start[at(literal + 1)]):
        which = int64(sums.use_row[at(use)])
        was = trail.totals[at(which)]
        total = trail.totals[at(which)] = was + sign * sums.use_coefficient[at(use)]
        slack = sums.high[at(which)] - total
        if trail.largest[at(which)] < 0:
            trail.costs[2] += penalty(sums, which, total) - penalty(sums, which, was)
        elif sign > 0 and slack < trail.largest[at(which)]:
            holds &= slack >= 0
            for term in range(sums.term_start[at(which)], sums.term_start[at(which + 1)]):
                other = sums.term_literal[at(term)]
                if value[at(other >> 1)] < 0 and sums.coefficient[at(term)] > slack:
                    value[at(other >> 1)], trail.literals[trail.ends[0]] = (
                        1 - (other & 1),
                        other ^ 1,
                    )
                    trail.ends[0] += 1
    return holds


@inlined
def _decide(sums: Rows, unary: Floats, trail: Trail, variable: int, wish: int) -> bool:
    """Give a variable its wish or, if that fails at once, the other value. False if both do."""
    ends, literals, mark = trail.ends, trail.literals, trail.ends[0]
    for value in (wish, 1 - wish):
        trail.value[variable], literals[mark], ends[0], holds = (
            value,
            2 * variable + value,
            mark + 1,
            True,
        )
        while holds and ends[1] < ends[0]:
            holds = _count(sums, unary, trail, int64(literals[ends[1]]), 1.0)
            ends[1] += 1
        if holds:
            return True
        for place in range(mark, ends[0]):
            trail.value[literals[place] >> 1] = -1
            if place < ends[1]:
                _count(sums, unary, trail, int64(literals[place]), -1.0)
        ends[0] = ends[1] = mark
    return False


@entry
def redecide(sums: Rows, unary: Floats, trail: Trail, temperatures: Floats, flips: int) -> float:
    """A move at each temperature: flip a few variables, and keep the others as far as they can be.

    The rest are taken in a random order, and most of them are forced by then. Returns the work.
    """
    phase, order, costs, ends = trail.phase, trail.order, trail.costs, trail.ends
    stream, count, work = trail.stream, len(phase), 0.0
    for temperature in temperatures:
        ends[0], ends[1], costs[2] = 0, 0, 0.0
        for which in range(len(trail.totals)):
            trail.totals[which] = 0.0
        for place in range(count):
            other = below(stream, place + 1)
            order[place] = order[other]
            trail.value[place], order[other] = -1, place
        allowed = costs[0] - temperature * np.log(1 - uniform(stream))
        flipped, holds = 1 + below(stream, flips), True
        if costs[0] == np.inf:  # a flip would undo what the last tries have mended
            flipped = int64(uniform(stream) * count < 1)
        for place in range(count):
            variable = int64(order[place])
            if trail.value[variable] < 0:
                holds = _decide(
                    sums, unary, trail, variable, phase[variable] ^ int64(place < flipped)
                )
                if not holds or costs[2] > allowed:
                    break
        work += 200 + 4 * count + 0.2 * len(trail.totals)
        work += 6 * ends[1] * len(sums.use_row) / len(unary)
        whole = holds and costs[2] <= allowed
        if whole or costs[0] == np.inf:
            for literal in trail.literals[: ends[0]]:
                phase[literal >> 1] = literal & 1
        if whole:
            costs[0] = costs[2]
            if costs[0] < costs[1]:
                costs[1] = costs[0]
                for variable in range(count):
                    trail.best[variable] = phase[variable]
    return work
