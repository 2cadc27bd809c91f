"""One thread's, or one worker's, race between the sources of decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Ints32
from negent.teams.control import sources
from negent.teams.control.clock import compile_seconds
from negent.teams.control.incumbent import Incumbent, Scored
from negent.teams.control.landscape import Goal, Landscape
from negent.teams.control.proving import Prover

# The shares of the sources that draw afresh, by the rank of their own best decisions.
_RANK_WEIGHTS = (8.0, 3.0, 1.0, 0.5)
_PROVER_WEIGHT = 8.0


class Report(NamedTuple):
    cost: float
    decision: Ints32
    bound: float
    compiling: float  # seconds that the lane's process has spent on it since the lane began


@dataclass
class _Runner:
    name: str
    steps: sources.Source
    weight: float = 1.0
    clock: float = 0.0  # its work, each step divided by its weight at the time
    cost: float = np.inf
    decision: Ints32 | None = None
    gained_at: float = 0.0


class Lane:
    """The source that has had the least work for its weight runs next.

    Only work is counted, never time, so a lane repeats exactly. The first lane also proves.
    """

    def __init__(
        self, landscape: Landscape, goal: Goal, start: Ints32, seed: int, index: int
    ) -> None:
        self._compiled = compile_seconds()
        self.best = best = Incumbent(landscape, goal, start, np.random.default_rng([seed, index]))
        self._fresh = [
            _Runner("short", sources.pooled(best, sources.short_anneals(best))),
            _Runner("long", sources.long_anneals(best)),
        ]
        if landscape.lowered.rows is None:
            self._fresh += [
                _Runner("bound", sources.pooled(best, sources.bound_draws(best))),
                _Runner("beliefs", sources.pooled(best, sources.belief_draws(best))),
            ]
        self._improver = _Runner("improve", sources.improvements(best))
        self._runners = [self._improver, *self._fresh]
        self._prover = Prover(best) if index == 0 else None
        if self._prover is not None:
            self._runners.append(_Runner("prove", self._prover.steps()))
        self._weigh()

    def advance(self, until: float, inbox: Sequence[Scored]) -> Report:
        """Fuse other lanes' decisions into ours, then go on until the work reaches `until`."""
        best = self.best
        for scored in inbox:
            best.offer(scored)
        while best.work < until and not best.settled:
            runner = min(self._runners, key=lambda runner: runner.clock)
            work, cost = best.work, best.cost
            draw = next(runner.steps)
            if draw is not None:
                self._take(runner, draw)
                if best.cost < best.goal.cutoff(cost):
                    runner.gained_at = best.work
                    if DEBUG:
                        print(
                            f"   {best.work / 1e9:.3f} {runner.name} {best.cost + best.goal.constant}"
                        )
                self._weigh()
            best.work += 3000
            if self._prover is not None and runner is self._runners[-1]:
                runner.weight = _PROVER_WEIGHT * self._prover.hope
            runner.clock += (best.work - work) / runner.weight
        return Report(best.cost, best.decision, best.bound, compile_seconds() - self._compiled)

    def _take(self, runner: _Runner, draw: Scored) -> None:
        best = self.best
        if runner.name in ("improve", "prove"):
            best.offer(draw)
            return
        if runner.name == "long" and runner.decision is not None:
            draw = best.fused(draw, (runner.cost, runner.decision))
        if draw[0] < runner.cost:
            runner.cost, runner.decision = draw
            best.offer(draw)

    def _weigh(self) -> None:
        drawn = [runner.cost for runner in self._fresh if runner.decision is not None]
        for runner in self._fresh:
            rank = 1 if runner.decision is None else sum(cost < runner.cost for cost in drawn)
            runner.weight = _RANK_WEIGHTS[rank] * (1.5 if runner.name == "long" else 1)
        recent = self._improver.gained_at >= self.best.work / 2
        self._improver.weight = 6.0 if recent else 2.0


DEBUG = False
