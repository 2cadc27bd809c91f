"""Fusion moves: the incumbent takes the better side of each island where two decisions differ.

See Lempitsky, Rother, Roth and Blake, "Fusion moves for Markov random field optimization" (2010).
"""

from collections.abc import Generator, Iterator
from functools import cached_property

import numpy as np

from negent.core.arrays import Ints32
from negent.teams._solve.goal import Goal
from negent.teams._solve.relaxation import Relaxation
from negent.teams._solve.settings import Settings
from negent.teams.inference.blocks import Blocks
from negent.teams.inference.landscape import Landscape
from negent.teams.inference.ordering import loopiness

Scored = tuple[float, Ints32]
Heuristic = Iterator[Scored | None]
"""Yields often, so that it can be paused: a decision when it has finished one, else None."""
Draw = Generator[None, None, Scored]


class Incumbent:
    """One worker's best decision and bound, and the tools that its heuristics share.

    Whatever is done through it adds to `work`, in about nanoseconds. Decisions are never changed
    once they have been scored, so they can be shared. `horizon` is the work by which long runs
    should end, or 0 until that is known.
    """

    def __init__(
        self,
        landscape: Landscape,
        goal: Goal,
        start: Ints32,
        rng: np.random.Generator,
        settings: Settings,
    ) -> None:
        self.landscape, self.goal, self.rng, self.settings = landscape, goal, rng, settings
        self.lowered = lowered = landscape.lowered
        self.blocks = Blocks(lowered.graph, lowered.rows, rng)
        self.jitter = settings.jitter * landscape.cold
        self._scoring_work = 5000.0 + 2 * (len(start) + len(lowered.graph.scope))
        self._scoring_work += len(lowered.sums.variable)
        self.work = self.bound = self.horizon = 0.0
        self.anneals_long = False  # whether one run from random is to take most of the horizon
        self.tries_rows = False  # whether row agents have yet to finish a telling run
        self.cost, self.decision = self.score(start)
        self.cutoff = goal.cutoff(self.cost)

    @property
    def slice(self) -> float:
        """The work that a heuristic should do between two pauses. Little at first, so all start."""
        least, part, most = self.settings.slices
        return min(least + self.work / part, most)

    @property
    def feasible(self) -> bool:
        return self.cost < self.lowered.graph.forbidden

    @property
    def settled(self) -> bool:
        """Whether nothing better can exist."""
        return self.bound >= self.cutoff

    @cached_property
    def relaxation(self) -> Relaxation:
        return Relaxation(self.lowered, self.landscape.cold, self.settings)

    @cached_property
    def is_random_glass(self) -> bool:
        """Whether it is a spin glass with few short loops, whose islands are too wide to fuse."""
        size, loops = self.settings.tree_like
        return (
            self.landscape.is_spin_glass and loopiness(self.lowered.graph, size, self.rng) < loops
        )

    @property
    def is_large_random_glass(self) -> bool:
        return len(self.decision) > self.settings.large_glass[0] and self.is_random_glass

    def score(self, decision: Ints32) -> Scored:
        self.work += self._scoring_work
        return self.lowered.cost(decision), decision

    def raise_bound(self, bound: float) -> None:
        self.bound = max(self.bound, min(bound, self.cutoff))

    def fused(self, one: Scored, two: Scored) -> Draw:
        """A decision at least as good as both."""
        better, worse = (one, two) if one[0] <= two[0] else (two, one)
        decision = better[1].copy()
        if limit := self.settings.fusion_limit:
            for part, work in enumerate(self.blocks.fusing(decision, worse[1], limit, self.jitter)):
                self.work += work
                if part:
                    yield
        result = self.score(decision)
        return result if result[0] <= better[0] else better

    def offer(self, scored: Scored) -> Iterator[None]:
        """Fuse a decision into the best."""
        known = self.cost, self.decision
        self.accept(scored)
        self.accept((yield from self.fused(scored, known)))

    def accept(self, scored: Scored) -> None:
        if scored[0] <= self.cost:
            self.cost, self.decision = scored
            self.cutoff = self.goal.cutoff(self.cost)
