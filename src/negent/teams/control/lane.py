"""One thread's, or one worker's, race between the sources of decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Ints32
from negent.teams.control import sources
from negent.teams.control.clock import compile_seconds
from negent.teams.control.incumbent import Incumbent, Scored, Source
from negent.teams.control.landscape import Goal, Landscape
from negent.teams.control.proving import Prover

# The weights of the sources that draw afresh, by the rank of their own best decisions.
_RANK_WEIGHTS = (8.0, 3.0, 1.0, 0.5)


class Report(NamedTuple):
    cost: float
    decision: Ints32
    bound: float
    compiling: float  # seconds that the lane's process has spent on it since the lane began


@dataclass(eq=False)
class _Runner:
    steps: Source
    share: float = 1.0  # multiplies the weight that its results earn
    weight: float = 1.0
    clock: float = 0.0  # its work, each step divided by its weight at the time
    best: Scored | None = None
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
        tables_only = landscape.lowered.rows is None
        self._long = _Runner(sources.long_anneals(best), 1.5 if tables_only else 1.0)
        self._fresh = [_Runner(sources.pooled(best, sources.short_anneals(best))), self._long]
        if tables_only:
            draws = sources.bound_draws(best), sources.belief_draws(best)
            self._fresh += [_Runner(sources.pooled(best, source)) for source in draws]
        else:
            self._fresh.append(_Runner(sources.priced_anneals(best), 3.0))
        self._improvers = [
            _Runner(sources.regions(best, shaken=False), 0.3 if tables_only else 0.1),
            _Runner(sources.regions(best, shaken=True), 0.3 if tables_only else 0.02),
            _Runner(sources.reheats(best), 0.4),
        ]
        self._runners = [*self._improvers, *self._fresh]
        self._prover = Prover(best) if index == 0 else None
        if self._prover is not None:
            self._runners.append(_Runner(self._prover.steps(), 8.0))
        self._weigh()

    def advance(self, until: float, inbox: Sequence[Scored]) -> Report:
        """Fuse other lanes' decisions into ours, then go on until the work reaches `until`."""
        best = self.best
        for scored in inbox:
            best.offer(scored)
        while best.work < until and not best.settled:
            runner = min(self._runners, key=lambda runner: runner.clock)
            work, cutoff = best.work, best.cutoff
            if (draw := next(runner.steps)) is not None:
                self._take(runner, draw)
                if best.cost < cutoff:
                    runner.gained_at = best.work
                    if DEBUG:
                        print(
                            f"   {best.work / 1e9:.3f} {self._runners.index(runner)} {best.cost + best.goal.constant}"
                        )
                self._weigh()
            best.work += 3000
            if self._prover is not None:
                self._runners[-1].weight = self._prover.hope
            runner.clock += (best.work - work) / (runner.weight * runner.share)
        return Report(best.cost, best.decision, best.bound, compile_seconds() - self._compiled)

    def _take(self, runner: _Runner, draw: Scored) -> None:
        """A source that draws afresh keeps a best of its own, and offers only its records."""
        if runner is self._long and runner.best is not None:
            draw = self.best.fused(draw, runner.best)
        if runner.best is None or draw[0] < runner.best[0]:
            self.best.offer(draw)
            runner.best = draw if runner in self._fresh else None

    def _weigh(self) -> None:
        costs = [runner.best[0] for runner in self._fresh if runner.best is not None]
        for runner in self._fresh:
            rank = 1 if runner.best is None else sum(cost < runner.best[0] for cost in costs)
            runner.weight = _RANK_WEIGHTS[rank]
        for runner in self._improvers:
            runner.weight = 10.0 if runner.gained_at >= self.best.work / 2 else 3.0


DEBUG = False
