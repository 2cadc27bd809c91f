"""Parallel tempering, for distributions that are too wide to sum.

A ladder of chains runs from uniform draws up to the wanted temperature, and neighbours swap
states (Syed, Bouchard-Côté, Deligiannidis and Doucet, "Non-reversible parallel tempering"). Hard
constraints are finite costs, so large that only the hot chains break them.
"""

import math
from dataclasses import dataclass

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.teams.control._swapping import CAP, SHAPE
from negent.teams.control.annealing import Walk, random_decision, softened
from negent.teams.control.ordering import greedy_order
from negent.teams.model._compile import new_stream
from negent.teams.model.graph import Graph, row_cost
from negent.teams.model.lowering import Lowered
from negent.teams.model.ragged import offsets
from negent.teams.perception import _summing
from negent.teams.perception._summing import Buckets
from negent.teams.perception.summing import arrange, can_reach, new_space

BLOCK_LIMIT = 16
MAX_RUNGS = 48
_FIRST_STAGE = 8
# Table entries in one round of a ladder, and in all the random blocks together.
_ROUND_ENTRIES = 2**22
_BLOCK_ENTRIES = 2**21


class Target:
    """What the ladders of one problem share."""

    def __init__(
        self, lowered: Lowered, beta: float, bound: float, rng: np.random.Generator
    ) -> None:
        self.lowered, self.beta, self.bound = lowered, beta, min(bound, lowered.graph.forbidden)
        self.log_decisions = float(np.log(lowered.graph.size).sum())
        self.hard = lowered.graph.forbidden + (self.log_decisions + 30) / beta
        self.graph = softened(lowered.graph, self.hard)
        self.blocks = _blocks(self.graph, rng) if lowered.rows is None else []
        # The marginals of a block know nothing of a bound on the total.
        self.counts_states = not self.blocks or can_reach(lowered, bound)
        sizes = [plan.table_start[-1] for plan in self.blocks] or [len(lowered.sums.variable)]
        self.step_entries = int(np.mean(sizes)) + int(self.graph.message_start[-1])
        self.most_rungs = min(max(_ROUND_ENTRIES // self.step_entries, 3), MAX_RUNGS)


def _blocks(graph: Graph, rng: np.random.Generator) -> list[Buckets]:
    """Random narrow sets of variables, then more until each variable is in one."""
    plans: list[Buckets] = []
    missed, entries = np.ones(len(graph.size), dtype=bool), 0
    limit = max(BLOCK_LIMIT, int(graph.size.max()))
    while (random := len(plans) < 32 and entries < _BLOCK_ENTRIES) or missed.any():
        allowed = missed | random
        kept = allowed[graph.scope]
        scopes = offsets(kept)[graph.scope_start], graph.scope[kept]
        order = greedy_order(graph.size, *scopes, limit, rng, freeze=True).variables
        order = order[allowed[order]]
        if (plan := arrange(graph, order)) is None:
            limit = max(limit // 4, 1)
            continue
        plans.append(plan)
        missed[order], entries = False, entries + plan.table_start[-1]
    return plans


class _BlockMoves:
    """Exact draws of one block after another."""

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target, self.stream, self.turn = target, new_stream(rng), 0
        self.space = new_space(target.graph, target.blocks)

    def move(self, states: Ints32, betas: Floats, costs: Floats) -> None:
        self.plan = self.target.blocks[self.turn % len(self.target.blocks)]
        self.turn += 1
        _summing.redraw(self.target.graph, self.plan, self.space, states, betas, costs, self.stream)

    def add_marginals(self, tally: Floats) -> None:
        """Those of the last block given the rest, which vary much less than a draw."""
        _summing.add_marginals(self.target.graph, self.plan, self.space, tally)


class _WalkMoves:
    """Single moves and swaps, where bounded sums would tie a block's variables all together."""

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.lowered, sums = target.lowered, target.lowered.sums
        self.walk = Walk(target.lowered, target.graph, rng, exact=True)
        self.walk.limit_pressures(target.hard, target.hard)
        rows, gauges = target.lowered.rows, self.walk.gauges
        assert rows is not None
        # The rows as the walk charges for them: hard ones by the distance, which leads to them.
        self.rows = rows._replace(
            weight=gauges[:, CAP].copy(), shape=gauges[:, SHAPE].astype(np.int32)
        )
        self.sweeps = 1 + 2000 // len(sums.variable)

    def move(self, states: Ints32, betas: Floats, costs: Floats) -> None:
        first, totals = self.lowered.graph.first, np.empty(len(self.rows.low))
        for rung, state in enumerate(states):
            self.walk.start(state)
            self.walk.sweep(np.full(self.sweeps, 1 / betas[rung]))
            state[:] = self.walk.decision
            costs[rung] = self.walk.table_cost + row_cost(self.rows, first, state, totals)


@dataclass
class Stage:
    """What a ladder saw while its temperatures stayed the same. Arrays go by gap between rungs."""

    tally: Floats
    refusals: Floats
    upward: Floats  # ln sum exp(-half the gap * cost), on the hotter rung
    downward: Floats  # ln sum exp(half the gap * cost), on the colder
    rounds: int = 0
    steps: int = 0
    feasible: int = 0


class Ladder:
    """One ladder. Stages double in length, and after each the rungs are spaced anew."""

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target, self.rng = target, rng
        self.moves = (_BlockMoves if target.blocks else _WalkMoves)(target, rng)
        rungs, scale = min(target.most_rungs, 24), target.hard * len(target.graph.size)
        self.betas = np.append(
            1e-6 / scale, np.geomspace(0.1 / target.hard, target.beta, rungs - 1)
        )
        self.states = np.array([random_decision(target.graph, rng) for _ in range(rungs)])
        self.costs = np.empty(rungs)
        self.stages: list[Stage] = []
        self.rounds = 0
        self._begin_stage()

    @property
    def feasible(self) -> bool:
        """Whether the coldest chain's state, `states[-1]`, is."""
        if self.target.lowered.rows is None:
            return bool(self.costs[-1] < self.target.bound)
        return self.target.lowered.cost(self.states[-1]) < self.target.bound

    def advance(self, rounds: int) -> None:
        for _ in range(rounds):
            if self.rounds >= _FIRST_STAGE and self.rounds.bit_count() == 1:
                self._respace()
                self._begin_stage()
            self.moves.move(self.states, self.betas, self.costs)
            self._swap()
            for _ in range(1 + len(self.betas) // 3):
                self._step_coldest()
            self.rounds += 1

    def tally(self) -> Floats:
        """By literal, in proportion to its probability. The first stages are left out."""
        return np.sum([stage.tally for stage in self.stages], axis=0)  # type: ignore[no-any-return]

    def log_z(self) -> float | None:
        """By bridges between the rungs; None if some gap is too wide for a bridge."""
        stages = [stage for stage in self.stages if stage.feasible]
        longest = max(stages, key=lambda stage: stage.rounds, default=None)
        if longest is None or longest.refusals.max() > 0.98 * longest.rounds:
            return None
        logs = [(s.upward - s.downward).sum() + math.log(s.feasible / s.steps) for s in stages]
        return self.target.log_decisions + float(
            np.average(logs, weights=[s.rounds for s in stages])
        )

    def _begin_stage(self) -> None:
        never = np.full(len(self.betas) - 1, -np.inf)
        stage = Stage(np.zeros(len(self.target.graph.unary)), np.zeros(len(never)), never, never)
        self.stages = [*self.stages[-2:], stage]

    def _swap(self) -> None:
        stage, gaps, costs = self.stages[-1], np.diff(self.betas), self.costs
        chance = np.exp(np.minimum(gaps * np.diff(costs), 0))
        stage.rounds += 1
        stage.refusals += 1 - chance
        stage.upward = np.logaddexp(stage.upward, -gaps / 2 * costs[:-1])
        stage.downward = np.logaddexp(stage.downward, gaps / 2 * costs[1:])
        # Even and odd gaps take turns, so a state keeps travelling in one direction.
        lower = np.arange(self.rounds % 2, len(gaps), 2)
        lower = lower[self.rng.random(len(lower)) < chance[lower]]
        source = np.arange(len(costs))
        source[lower], source[lower + 1] = lower + 1, lower
        self.states, self.costs = self.states[source], costs[source]

    def _step_coldest(self) -> None:
        stage = self.stages[-1]
        self.moves.move(self.states[-1:], self.betas[-1:], self.costs[-1:])
        stage.steps += 1
        if not self.feasible:
            return
        stage.feasible += 1
        if isinstance(self.moves, _BlockMoves) and not self.target.counts_states:
            self.moves.add_marginals(stage.tally)
        else:
            stage.tally[self.target.graph.first[:-1] + self.states[-1]] += 1

    def _respace(self) -> None:
        """Place the rungs so that every swap is refused about half of the time."""
        stage = self.stages[-1]
        lengths = -np.log(1.01 - stage.refusals / stage.rounds) + 0.011
        height = np.append(0, np.cumsum(lengths))
        rungs = min(max(math.ceil(height[-1] / 0.7) + 1, 3), self.target.most_rungs)
        betas = np.interp(np.linspace(0, height[-1], rungs), height, self.betas)
        source = np.minimum(np.searchsorted(self.betas, betas), len(self.betas) - 1)
        self.betas, self.states, self.costs = betas, self.states[source], self.costs[source]
