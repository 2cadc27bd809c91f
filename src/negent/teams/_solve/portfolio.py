"""An algorithm portfolio: heuristics share one core, and those that do better get more of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Ints32
from negent.teams._solve import (
    annealing,
    kempe,
    matching,
    perturb_and_map,
    propagation,
    row_agents,
    weighting,
)
from negent.teams._solve.branch_and_bound import Prover
from negent.teams._solve.fusion import Heuristic, Incumbent, Scored
from negent.teams._solve.goal import Goal
from negent.teams._solve.horizon import trials_over
from negent.teams._solve.settings import Settings
from negent.teams.clock import compile_seconds
from negent.teams.inference.landscape import Landscape
from negent.teams.model.graph_tables import table_sizes


@dataclass(frozen=True, eq=False)
class Task:
    """What all workers start from."""

    landscape: Landscape
    goal: Goal
    start: Ints32
    seed: int
    settings: Settings


class Report(NamedTuple):
    cost: float
    decision: Ints32
    bound: float
    compiling: float  # seconds that the worker's process has spent on it since the worker began


@dataclass(eq=False)
class _Runner:
    steps: Heuristic
    share: float = 1.0  # multiplies the weight that its results earn
    clock: float = 0.0  # its work, each step divided by its weight at the time
    weight: float = 1.0
    best: Scored | None = None
    gained_at: float = 0.0
    waits: bool = False  # for a feasible decision


class PortfolioWorker:
    """The heuristic that has had the least work for its weight runs next.

    Only work is counted, never time, so a worker repeats exactly. The first worker also proves.
    """

    def __init__(self, task: Task, index: int) -> None:
        self._compiled = compile_seconds()
        rng = np.random.default_rng([task.seed, index])
        settings, edges = task.settings, len(task.landscape.soft.scope)
        self.best = best = Incumbent(task.landscape, task.goal, task.start, rng, settings)
        kind = int(best.lowered.rows is not None)
        wait = max(float(table_sizes(best.lowered.graph).sum()) - settings.longest_sweep, 0.0)
        fuses = len(task.start) >= settings.head_start[0] and not best.is_random_glass
        lead = settings.head_start[1] * edges * fuses
        self._long = _Runner(annealing.long_anneals(best), settings.long_share[kind])
        fresh = [_Runner(annealing.short_anneals(best), settings.short_share, -lead), self._long]
        if kind:
            fresh.append(_Runner(annealing.priced_anneals(best), settings.priced_share, wait))
        else:
            fresh.append(_Runner(perturb_and_map.belief_draws(best), settings.belief_share, wait))
        # These end at once on a problem that lacks their structure.
        fresh.append(_Runner(matching.matchings(best), settings.matching_share, -1))
        self._specialists = [
            _Runner(row_agents.row_runs(best), settings.row_share),
            _Runner(kempe.kempe_anneals(best), settings.kempe_share, waits=True),
            _Runner(propagation.propagating_anneals(best), settings.propagation_share),
        ]
        self._fresh = fresh = fresh + self._specialists
        self._improvers = [
            _Runner(annealing.reheats(best), settings.reheat_share),
            _Runner(weighting.weighted_search(best), settings.weighting_share[kind]),
        ]
        self._runners = [runner for runner in fresh + self._improvers if runner.share]
        self._prover = Prover(best) if index == 0 and settings.proof_priorities else None
        if self._prover is not None:
            self._runners.append(_Runner(self._prover.steps(), clock=wait / 4))
        self._inbox: list[Scored] = []
        self._chosen: _Runner | None = None
        self._steps = self._race()
        self._commit()

    def advance(self, until: float, inbox: Sequence[Scored], horizon: float) -> Report:
        """Fuse other workers' decisions into ours, and go on until the work reaches `until`."""
        best = self.best
        best.horizon = horizon
        # Only the latest news matters to a worker that is behind.
        self._inbox = list(inbox) or self._inbox
        while best.work < until and not best.settled:
            next(self._steps)
        return Report(best.cost, best.decision, best.bound, compile_seconds() - self._compiled)

    @property
    def _present_stage(self) -> tuple[bool, bool]:
        return self.best.tries_rows, trials_over(self.best) and self.best.feasible

    def _race(self) -> Iterator[None]:
        best = self.best
        while True:
            while self._inbox:
                yield from best.offer(self._inbox.pop())
            waiting = not best.feasible
            runner = min(self._runners, key=lambda one: (one.waits and waiting, one.clock))
            work, cutoff = best.work, best.cutoff
            try:
                draw = next(runner.steps)
            except StopIteration:
                self._runners.remove(runner)
                continue
            if draw is not None:
                yield from self._take(runner, draw)
                if best.cost < cutoff:
                    runner.gained_at = best.work
                self._weigh()
            if self._stage != self._present_stage:
                self._commit()
            best.work += 5000
            if self._prover is not None:
                hopeful = self._prover.priority > best.settings.proof_priorities[-1]
                boost = best.settings.commitment if self._chosen and hopeful else 1
                self._runners[-1].weight = boost * self._prover.priority
            runner.clock += (best.work - work) / (runner.weight * runner.share)
            yield

    def _take(self, runner: _Runner, draw: Scored) -> Iterator[None]:
        """Long runs are fused with each other first, which keeps them apart from the rest."""
        if runner is self._long and runner.best is not None:
            self.best.accept(draw)
            draw = yield from self.best.fused(draw, runner.best)
        if record := runner.best is None or draw[0] < runner.best[0]:
            runner.best = draw
        if record or runner is not self._long:
            yield from self.best.offer(draw)

    def _weigh(self) -> None:
        best, settings = self.best, self.best.settings
        costs = [runner.best[0] for runner in self._fresh if runner.best is not None]
        for runner in self._fresh:
            rank = 1 if runner.best is None else sum(cost < runner.best[0] for cost in costs)
            runner.weight = settings.rank_weights[min(rank, 2)]
        for runner in self._improvers:
            runner.weight = settings.improver_weights[int(runner.gained_at < best.work / 2)]
        if not best.feasible:
            self._improvers[-1].weight = settings.improver_weights[0]
        if self._chosen is not None:
            factor = settings.large_glass[1] if best.is_large_random_glass else settings.commitment
            self._chosen.weight = factor * settings.rank_weights[0]

    def _commit(self) -> None:
        """After the trials, one heuristic may get most of the work until the horizon.

        That is one for a structure, if it leads; or long annealing, on a spin glass whose islands
        of differences are too wide to fuse. Row agents get as much until they have been tried.
        """
        best, self._chosen, self._stage = self.best, None, self._present_stage
        if best.tries_rows:
            self._chosen = self._specialists[0]
        elif best.is_large_random_glass and (best.work < best.horizon or not best.horizon):
            self._chosen = self._long
        elif trials_over(best) and best.feasible:
            leader = min(self._fresh, key=lambda one: (one.best or [np.inf])[0])
            if leader in self._specialists:
                self._chosen = leader
            elif best.is_random_glass:
                self._chosen = self._long
        best.anneals_long = self._chosen is self._long
        self._weigh()
