"""Annealing that stays feasible where variables must differ: Kempe chains, and swaps.

See Thompson and Dowsland, "A robust simulated annealing based examination timetabling system"
(1998).
"""

import numpy as np

from negent.core.arrays import Bools, Floats, Ints32
from negent.teams._solve._kempe import Classes, sweep_chains
from negent.teams._solve.fusion import Heuristic, Incumbent
from negent.teams._solve.horizon import Pace, run_lengths
from negent.teams.inference.local_search import Walk
from negent.teams.model._compile import IntMatrix
from negent.teams.model.graph import Graph, row_cost
from negent.teams.model.lowering import Lowered, index_rows
from negent.teams.model.ragged import reduce_rows, row_of

_MAX_PAIRS = 2**24


def kempe_anneals(best: Incumbent) -> Heuristic:
    """Runs from the best decision, which must be feasible. It ends if few variables must differ."""
    lowered, settings = best.lowered, best.settings
    if (classes := _classes(lowered)) is None:
        return
    chains, (ends, rungs, effort) = _Chains(best, classes), settings.kempe_ladder
    ladder, costs = best.landscape.largest * np.geomspace(*ends, rungs), np.zeros(rungs)
    chains.start(best.decision)
    for rung, temperature in enumerate(ladder):
        spent, seen = 0.0, list[float]()
        while spent < effort:
            spent += chains.sweep(np.full(3, temperature)) + 15_000
            seen.append(chains.walk.table_cost)
        costs[rung], best.work = np.mean(seen), best.work + spent
        yield None
    yield best.score(chains.walk.best.copy())
    ahead, (stages, shares) = np.minimum.accumulate(costs) - costs.min(), settings.kempe_schedule
    levels = np.log(ladder[[np.argmax(ahead <= share * ahead[0]) for share in shares]])
    for sweeps in run_lengths(best, settings.first_sweeps[2]):
        # One trial cooling is a rough guide, so restarts differ.
        spread = settings.kempe_spread ** best.rng.uniform(-1, 1)
        chains.start(best.decision)
        for progress in (pace := Pace(best, sweeps)):
            pace.spend(chains.sweep(spread * np.exp(np.interp(progress, stages, levels))))
            if progress[0] < settings.kempe_forgetting:
                chains.walk.forget()
            yield None
        best.work += chains.sweep(np.zeros(3))
        yield best.score(chains.walk.best.copy())


class _Chains:
    def __init__(self, best: Incumbent, classes: Classes) -> None:
        lowered = self._lowered = best.lowered
        self._classes, self.walk = classes, Walk(lowered, lowered.graph, best.rng, best.settings)
        self._sums = lowered.rows or index_rows(lowered.sums, lowered.graph)
        self._slack = np.inf if (lowered.sums.weight < np.inf).any() else 0.0

    def start(self, decision: Ints32) -> None:
        graph, classes = self._lowered.graph, self._classes
        self.walk.start(decision)
        self.walk.chain.costs[0] += row_cost(self._sums, graph.first, decision, classes.totals)
        self.walk.forget()
        taken = classes.value_of == decision
        classes.sizes[:], classes.members[:] = taken.sum(axis=1), np.argsort(~taken, kind="stable")

    def sweep(self, temperatures: Floats) -> float:
        state = self._lowered.graph, self._sums, self.walk.chain, self._classes
        return 1 + sweep_chains(*state, temperatures, self._slack)


def _classes(lowered: Lowered) -> Classes | None:
    """None unless all tables are pairwise, and most variables must differ from some other."""
    graph, sums, count = lowered.graph, lowered.sums, len(lowered.variables)
    if count**2 > _MAX_PAIRS or (graph.link_other < 0).any() or graph.size.max() < 3:
        return None
    kinds, symbols = np.unique(lowered.symbols, return_inverse=True)
    if count * len(kinds) > _MAX_PAIRS:
        return None
    value_of, owner = np.full((len(kinds), count), -1, np.int32), row_of(graph.first)
    value_of[symbols, owner] = np.arange(len(owner)) - graph.first[owner]
    ties, owner = np.zeros((count, count), np.int32), row_of(graph.link_start)
    differ = _differing(graph, value_of)[graph.link_factor]
    ties[owner, graph.link_other] = 2 * (graph.link_table + 1) + differ
    exclusive, marked = np.flatnonzero(_at_most_one(lowered)), set()
    for begin, end in zip(sums.term_start[exclusive], sums.term_start[exclusive + 1], strict=True):
        if (key := sums.variable[begin:end].tobytes()) not in marked:
            marked.add(key)
            ties[np.ix_(sums.variable[begin:end], sums.variable[begin:end])] |= 1
    if (ties & 1).any(axis=1).mean() <= 0.5:
        return None
    space = np.empty(len(kinds), np.int32), np.empty(len(sums)), np.empty((count, 4), np.int32)
    return Classes(ties, value_of, np.empty_like(value_of), *space)


def _at_most_one(lowered: Lowered) -> Bools:
    """The hard sums that let only one of their variables take one symbol."""
    sums = lowered.sums
    symbol = lowered.symbols[lowered.graph.first[sums.variable] + sums.value]
    plain = (sums.coefficient == 1) & (symbol == symbol[sums.term_start[row_of(sums.term_start)]])
    alike = reduce_rows(np.logical_and, plain, sums.term_start, 0)
    return alike & (sums.weight == np.inf) & (sums.high == 1)  # type: ignore[no-any-return]


def _differing(graph: Graph, value_of: IntMatrix) -> Bools:
    """The pairwise tables that forbid their variables to take the same symbol."""
    one, two = graph.scope[::2], graph.scope[1::2]
    differ = np.full(len(one), graph.table.max(initial=0) >= graph.forbidden)
    for values in value_of if differ.any() else ():
        shared = (values[one] >= 0) & (values[two] >= 0)
        entry = graph.table_start + (values[one] * graph.size[two] + values[two]) * shared
        differ &= ~shared | (graph.table[entry] >= graph.forbidden)
    return differ
