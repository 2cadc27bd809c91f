"""The kernel of constraint weighting. Tables, unary costs and sums are all *constraints* here.

Each has a total, to which literals add. That of a table is the place of its present entry.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import YES, inlined
from negent.teams.inference._swaps import value_like
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import (
    FloatMatrix,
    IntMatrix,
    Stream,
    at,
    below,
    entry,
    int64,
    most,
)
from negent.teams.model.graph import Graph, growth

# The columns of `gauges`. A table has the SHAPE -1. COST is a sum's true weight, or infinite.
# A miss is the distance of a sum from its range, in UNITs; for a table, whether it costs anything.
TOTAL, LOW, HIGH, SHAPE, COST, UNIT, WEIGHT, GUIDE = range(8)
# The places in `scores`.
PRESENT, RECORD, CUTOFF, PULL, RISES, TARGET = range(6)


@bundle
class Constraints(NamedTuple):
    term_start: Ints
    term_variable: Ints32
    term_literal: Ints32
    term_amount: Floats
    use_start: Ints  # by literal
    use_constraint: Ints32
    use_amount: Floats
    entries: Floats  # of all tables; infinite where they forbid


@bundle
class Search(NamedTuple):
    decision: Ints32
    best: Ints32
    gauges: FloatMatrix
    missed: IntMatrix  # the broken hard constraints, and the soft ones that cost something
    counts: Ints
    place: IntMatrix  # of each constraint in those two lists, or -1
    scores: Floats
    stream: Stream


@inlined
def _state(web: Constraints, gauges: FloatMatrix, which: int) -> tuple[float, float]:
    """By how much a constraint is broken, and what it costs."""
    total, shape = gauges[at(which), TOTAL], gauges[at(which), SHAPE]
    if shape < 0:
        cost = web.entries[at(total)]
        return (1.0, 0.0) if cost == np.inf else (0.0, cost)
    distance = most(most(gauges[at(which), LOW] - total, total - gauges[at(which), HIGH]), 0.0)
    if gauges[at(which), COST] == np.inf:
        return distance, 0.0
    return 0.0, gauges[at(which), COST] * growth(distance, np.int32(shape))


@inlined
def _strain(web: Constraints, gauges: FloatMatrix, which: int) -> tuple[float, float]:
    """A constraint's weighted miss, and its cost."""
    total = gauges[at(which), TOTAL]
    breach, cost = _state(web, gauges, which)
    if gauges[at(which), SHAPE] < 0:
        return breach * gauges[at(which), WEIGHT] + (cost > 0) * gauges[at(which), GUIDE], cost
    distance = most(most(gauges[at(which), LOW] - total, total - gauges[at(which), HIGH]), 0.0)
    weight = gauges[at(which), WEIGHT] if breach else gauges[at(which), GUIDE]
    return weight * distance * gauges[at(which), UNIT], cost


@inlined
def _list(web: Constraints, search: Search, which: int) -> None:
    breach, cost = _state(web, search.gauges, which)
    for kind in range(2):
        place, wanted = search.place[kind, which], (cost if kind else breach) > 0
        if wanted and place < 0:
            search.place[kind, which] = search.counts[kind]
            search.missed[kind, search.counts[kind]] = which
            search.counts[kind] += 1
        elif place >= 0 and not wanted:
            search.counts[kind] -= 1
            last = search.missed[kind, search.counts[kind]]
            search.missed[kind, place], search.place[kind, last] = last, place
            search.place[kind, which] = -1


@inlined
def _shift(
    web: Constraints, gauges: FloatMatrix, literal: int, sign: float, keep: bool
) -> tuple[float, float]:
    """The changes of strain and of cost if a literal is taken (sign 1) or given up (-1)."""
    strain, cost = 0.0, 0.0
    for use in range(web.use_start[at(literal)], web.use_start[at(literal + 1)]):
        which = int64(web.use_constraint[at(use)])
        was, before = gauges[at(which), TOTAL], _strain(web, gauges, which)
        gauges[at(which), TOTAL] = was + sign * web.use_amount[at(use)]
        after = _strain(web, gauges, which)
        strain, cost = strain + after[0] - before[0], cost + after[1] - before[1]
        if not keep:
            gauges[at(which), TOTAL] = was
    return strain, cost


@inlined
def _add(web: Constraints, gauges: FloatMatrix, literal: int, sign: float) -> None:
    for use in range(web.use_start[at(literal)], web.use_start[at(literal + 1)]):
        gauges[at(web.use_constraint[at(use)]), TOTAL] += sign * web.use_amount[at(use)]


@inlined
def _set(graph: Graph, web: Constraints, search: Search, variable: int, value: int) -> None:
    old, new = graph.first[variable] + search.decision[variable], graph.first[variable] + value
    for literal, sign in ((old, -1.0), (new, 1.0)):
        search.scores[PRESENT] += _shift(web, search.gauges, literal, sign, YES)[1]
        for use in range(web.use_start[literal], web.use_start[literal + 1]):
            _list(web, search, int64(web.use_constraint[use]))
    search.decision[variable] = value


@inlined
def _can_help(graph: Graph, web: Constraints, search: Search, which: int, term: int) -> bool:
    """Whether the variable of this term might bring a constraint nearer to its range."""
    gauges, variable = search.gauges, web.term_variable[at(term)]
    taken = web.term_literal[at(term)] == graph.first[at(variable)] + search.decision[at(variable)]
    if gauges[which, SHAPE] < 0:
        return web.term_literal[at(term)] == graph.first[at(variable)] + 1  # type: ignore[no-any-return]
    lowers = taken == (web.term_amount[at(term)] > 0)
    return lowers == (gauges[which, TOTAL] > gauges[which, HIGH])  # type: ignore[no-any-return]


@inlined
def _partner(web: Constraints, stream: Stream, literal: int, which: int, rivals: int) -> int:
    """A variable of a constraint, or of another that has the literal: the longer, the likelier."""
    start = web.term_start[at(which)]
    terms = web.term_start[at(which + 1)] - start
    uses = web.use_start[at(literal + 1)] - web.use_start[at(literal)]
    for _ in range(min(uses, rivals)):
        rival = web.use_constraint[at(web.use_start[at(literal)] + below(stream, uses))]
        more = web.term_start[at(rival + 1)] - web.term_start[at(rival)]
        if below(stream, terms + more) < more:
            start, terms = web.term_start[at(rival)], more
    return int64(web.term_variable[at(start + below(stream, terms))])


@entry
def begin(graph: Graph, web: Constraints, search: Search) -> None:
    """Count and list the decision, given the totals of no literals and empty lists."""
    for variable in range(len(search.decision)):
        _add(web, search.gauges, graph.first[variable] + search.decision[variable], 1.0)
    for which in range(len(search.gauges)):
        search.scores[PRESENT] += _state(web, search.gauges, which)[1]
        _list(web, search, which)


@entry
def descend(
    graph: Graph,
    symbols: Ints32,
    web: Constraints,
    search: Search,
    budget: float,
    tries: tuple[int, int, int],
    memory: tuple[float, float],
    pull_rates: tuple[float, float],
) -> float:
    """Mend missed constraints, hard ones first, until a record or for `budget`. Returns the work.

    A step takes the best move or swap on one such constraint if that lowers the weighted misses
    plus PULL times the cost above CUTOFF; or else it raises the constraint's weight. PULL grows
    while the decision is feasible, and shrinks while it is not. A flat soft sum stays the TARGET
    until it holds, since no single move may gain anything.
    """
    decision, gauges, scores, stream, work = (
        search.decision,
        search.gauges,
        search.scores,
        search.stream,
        0.0,
    )
    visit = 4 + 4 * len(web.use_amount) / len(graph.unary)
    while work < budget:
        if search.counts[0] == 0 and scores[PRESENT] < scores[CUTOFF]:
            for variable in range(len(decision)):
                search.best[variable] = decision[variable]
            scores[RECORD] = scores[PRESENT]
            break
        which = int64(scores[TARGET])
        if which < 0 or search.place[1, which] < 0:
            kind = int64(search.counts[0] == 0)
            if search.counts[kind] == 0:
                break
            which = int64(search.missed[kind, below(stream, search.counts[kind])])
            scores[TARGET] = which if kind and gauges[which, SHAPE] == 1 else -1
            scores[PULL] *= pull_rates[0] if kind and scores[PULL] < 1e100 else 1.0
        start, terms = web.term_start[which], web.term_start[which + 1] - web.term_start[which]
        room, pull = scores[CUTOFF] - scores[PRESENT], scores[PULL]
        lowest, chosen, ties = pull * most(-room, 0.0), (-1, -1, -1, -1), 0
        term, left, last = below(stream, terms), tries[0], -1
        for _ in range(terms):
            term = term + 1 if term + 1 < terms else 0
            variable, work = int64(web.term_variable[at(start + term)]), work + 3
            if variable == last or not _can_help(graph, web, search, which, start + term):
                continue
            first, size, old = (
                graph.first[variable],
                int64(graph.size[variable]),
                int64(decision[variable]),
            )
            given = _shift(web, gauges, first + old, -1.0, YES)
            values, offset = min(size, tries[1]), below(stream, size)
            swaps = min(terms, tries[1]) if size > 2 and gauges[which, SHAPE] >= 0 else 0
            for k in range(values + swaps):
                other, its, new = -1, -1, (offset + k) % size
                if k >= values:
                    other = _partner(web, stream, first + old, which, tries[2] * (k & 1))
                    held = graph.first[at(other)] + decision[at(other)]
                    new = value_like(graph, symbols, variable, held, int64(decision[at(other)]))
                    its = value_like(graph, symbols, other, first + old, old)
                    if its < 0 or new < 0:
                        continue
                if new == old:
                    continue
                strain, cost = _shift(web, gauges, first + new, 1.0, other >= 0)
                if other >= 0:
                    for literal, sign in ((held, -1.0), (graph.first[at(other)] + its, 1.0)):
                        change = _shift(web, gauges, literal, sign, sign < 0)
                        strain, cost = strain + change[0], cost + change[1]
                    _add(web, gauges, held, 1.0)
                    _add(web, gauges, first + new, -1.0)
                score = given[0] + strain + pull * most(given[1] + cost - room, 0.0)
                ties = 0 if score < lowest - 1e-9 else ties
                if score <= lowest + 1e-9 and below(stream, (ties := ties + 1)) == 0:
                    lowest, chosen = score, (variable, new, other, its)
            _add(web, gauges, first + old, 1.0)
            last, left, work = variable, left - 1, work + visit * (2 + values + 4 * swaps)
            if left == 0:
                break
        if chosen[0] >= 0:
            for k in range(1 + (chosen[2] >= 0)):
                _set(graph, web, search, chosen[2 * k], chosen[2 * k + 1])
            work += 6 * visit
        if lowest >= pull * most(-room, 0.0) - 1e-9:
            hard = search.place[0, which] >= 0
            gauges[which, WEIGHT if hard else GUIDE] += 1
            scores[PULL] *= pull_rates[1] if hard and scores[PULL] > 1e-100 else 1.0
            scores[RISES] += 1
            if scores[RISES] > memory[0] * len(gauges):
                scores[RISES], scores[TARGET] = 0, -1
                for k in range(len(gauges)):
                    gauges[k, WEIGHT] = 1 + memory[1] * (gauges[k, WEIGHT] - 1)
                    gauges[k, GUIDE] *= memory[1]
        work += 30
    return work
