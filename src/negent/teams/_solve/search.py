"""From a problem to its best decision found, and a bound."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from negent.core.arrays import Ints32
from negent.core.parallel import workers
from negent.teams._solve.budget import Limits
from negent.teams._solve.goal import Goal
from negent.teams._solve.horizon import Horizon
from negent.teams._solve.pool import rounds
from negent.teams._solve.portfolio import Task
from negent.teams._solve.reduction import reduce
from negent.teams._solve.settings import Settings
from negent.teams._solve.volume import volume_bound
from negent.teams.clock import Clock
from negent.teams.inference.blocks import Blocks
from negent.teams.inference.landscape import Landscape
from negent.teams.inference.ordering import best_order
from negent.teams.model.lowering import lower
from negent.teams.model.problem import Problem


@dataclass
class Search:
    """One run. Its fields hold what is known so far, so it can be interrupted at any moment.

    Costs are those of the problem's core. `history` and `bounds` hold (seconds, total).
    """

    problem: Problem
    settings: Settings
    seed: int = 0
    start: Ints32 | None = None  # with -1 for open values
    limits: Limits = field(default_factory=Limits)
    clock: Clock = field(default_factory=Clock)
    cost: float = math.inf
    bound: float = 0.0
    settled: bool = False
    interrupted: bool = False
    work: int = 0
    history: list[tuple[float, float]] = field(default_factory=list)
    bounds: list[tuple[float, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)
        self._lowered = lower(self.problem)
        self._reduction = reduce(self._lowered, self._rng, self.settings)
        self.core = self._reduction.core
        constant = self._lowered.constant + self._reduction.constant
        room = self.problem.upper_bound - constant if constant < math.inf else 0.0
        self.goal = Goal(min(self.core.graph.forbidden, room), constant, self.core.integral)
        self._decision = np.zeros(len(self.core.variables), np.int32)
        self.settled = room <= 0
        size = len(self.core.graph.unary) + len(self.core.graph.scope) + len(self.core.sums.value)
        opening = int(self.settings.opening_rates[self.core.rows is not None] * size)
        self.horizon = Horizon(self.limits, self.clock, opening, self.settings)

    @property
    def total_bound(self) -> float:
        return self.goal.safe_bound(self.bound) + self.goal.constant

    def reached(self, objective: float) -> bool:
        total = objective * self.problem.scale * (-1 if self.problem.maximize else 1)
        return self.cost < self.goal.ceiling and self.cost + self.goal.constant <= total

    def decision(self) -> Ints32:
        """The problem's best decision so far. It may break hard constraints."""
        if self.goal.constant == math.inf:
            decision = np.zeros(len(self.problem.sizes), np.int32)
            decision[list(self.problem.evidence)] = list(self.problem.evidence.values())
            return decision
        decision, start = self._lowered.expand(self._reduction.expand(self._decision)), self.start
        # Whoever gives a start does not want it changed for nothing.
        if start is not None and start.min(initial=0) >= 0:
            return min(start, decision, key=self.problem.total)
        return decision

    def race(
        self, going_on: Callable[[], bool], threads: int | None = 1, cluster: str | None = None
    ) -> None:
        """Run the portfolio until it is settled, or until `going_on` says no."""
        landscape = Landscape.of(self.core, self._rng, self.settings)
        first = landscape.valley if self.start is None else self._completed(self.start, landscape)
        self._record(self.core.cost(first), first, volume_bound(self.core))
        if self.settled or not going_on():
            return
        task = Task(landscape, self.goal, first, self.seed, self.settings)
        with workers(threads, cluster) as pool, pool.actors() as actors:
            for work, reports in rounds(task, actors, self.horizon):
                if actors[0].remote:  # the clock knows only of this process's compiling
                    self.clock.excused = max(self.clock.excused, *(r.compiling for r in reports))
                leader = min(reports, key=lambda report: report.cost)
                self._record(leader.cost, leader.decision, max(r.bound for r in reports))
                self.work = work
                self.horizon.note(work // len(actors))
                if self.settled or not going_on():
                    return
        self.interrupted = True  # every worker was lost

    def eliminate(self) -> bool:
        """Solve a narrow problem outright. Says whether the search is settled."""
        core, decision = self.core, self._decision.copy()
        variables, entries, limit = self.settings.at_once
        if self.settled or len(decision) > variables:
            return self.settled
        if len(decision):
            order = best_order(core, limit, self._rng, tries=1)
            if order is None or order.buckets > entries:
                return False
            elimination = Blocks(core.graph, core.rows, self._rng).prepare(order)
            elimination.advance()
            elimination.write(decision)
        cost = core.cost(decision)
        self._record(cost, decision, cost)
        return True

    def _completed(self, start: Ints32, landscape: Landscape) -> Ints32:
        """A start in the core's terms, with the best fit for the values that it leaves open."""
        decision = self._reduction.contract(self._lowered.contract(start))
        missing = np.flatnonzero(decision < 0).astype(np.int32)
        decision[missing] = landscape.valley[missing]
        blocks = Blocks(self.core.graph, self.core.rows, self._rng)
        blocks.polish(decision, missing, *self.settings.completion)
        return decision

    def _record(self, cost: float, decision: Ints32, bound: float) -> None:
        seconds, goal = self.clock.seconds(), self.goal
        if cost < self.cost:
            if cost < goal.ceiling and (cost < goal.cutoff(self.cost) or not self.history):
                self.history.append((seconds, cost + goal.constant))
            self._decision, self.cost = decision, cost
        if bound > self.bound or not self.bounds:
            self.bound = bound
            self.bounds.append((seconds, self.total_bound))
        self.settled = self.bound >= goal.cutoff(self.cost)
