"""Lagrangian relaxation: messages on the tables, and subgradient ascent on the sums' prices."""

from collections import deque

import numpy as np

from negent.teams._solve.settings import Settings
from negent.teams.inference.dual_bound import Dual, Prices
from negent.teams.model.lowering import Lowered
from negent.teams.model.slots import term_sizes


class Relaxation:
    """Raises `bound` step by step.

    Each price climbs a running mean of its slope, divided by the slope's running size, so that a
    row over a thousand variables and a row over three move alike. The common stride starts near
    `cold`, a small cost; it grows while the bound rises and shrinks when it does not.

    Attributes
    ----------
    shares
        By literal: how often the messages have suggested it lately. Only kept if there are sums.
    """

    def __init__(self, lowered: Lowered, cold: float, settings: Settings) -> None:
        self._settings = settings
        self.dual, self.prices = Dual(lowered.graph), Prices(lowered)
        if (opening := self.prices.opening(lowered.graph.size)).any():
            self.dual.add(self.prices.move_to(opening))
        self.bound, self.steps = 0.0, 0
        self._priced = lowered.rows is not None
        self.shares = np.zeros(len(lowered.graph.unary) if self._priced else 0)
        self._recent: deque[float] = deque(maxlen=settings.stall_steps[self._priced])
        self._unit = term_sizes(lowered.sums)
        self._momentum, self._variance = np.zeros((2, len(lowered.sums)))
        self._stride, self._mark = settings.price_stride[0] * cold, -np.inf

    def step(self, cutoff: float = np.inf) -> float:
        """Returns the work. The bound holds for decisions that cost less than every `cutoff`."""
        if self.bound >= cutoff:
            return 0.0
        if self._priced:
            work = self._step_prices(cutoff)
        else:
            work = self.dual.sweep(cutoff)
            self.bound = max(self.bound, self.dual.bound)
        self.steps += 1
        self._recent.append(self.bound)
        return work + 4000

    def rising(self, cutoff: float) -> bool:
        """Whether the last steps closed a fair share of the gap."""
        recent, target = self._recent, min(cutoff, 2 * self.bound + 1)
        share = self._settings.stall_share
        return len(recent) != recent.maxlen or recent[-1] - recent[0] > share * (target - recent[0])

    def _step_prices(self, cutoff: float) -> float:
        dual, prices, settings = self.dual, self.prices, self._settings
        (_, longer, shorter), (quick, slower, slow) = settings.price_stride, settings.price_rates
        direction = self._momentum / np.sqrt(self._variance + settings.price_softening)
        dual.add(prices.move_to(prices.price + self._stride * direction / self._unit))
        kept = prices.kept()
        work = 100_000.0 + 10 * len(prices.row) + 60 * len(prices.price) + 10 * len(self.shares)
        for _ in range(2 if len(dual.graph.scope) else 1):
            work += dual.sweep(cutoff - kept)
            if dual.bound >= cutoff - kept:
                self.bound = cutoff
                return work
        bound = dual.bound + kept
        self.bound = max(self.bound, bound)
        # The mark sinks slowly, or one lucky bound would shrink the stride for ever.
        self._stride *= longer if bound > self._mark else shorter
        self._mark = bound if bound > self._mark else self._mark + slow * (bound - self._mark)

        decision, deciding = dual.decide()
        taken = np.zeros(len(self.shares))
        taken[dual.graph.first[:-1] + decision] = 1
        slope = prices.slope(taken) / self._unit
        self.shares += max(1 / (self.steps + 1), slow) * (taken - self.shares)
        self._momentum += quick * (slope - self._momentum)
        self._variance += slower * (slope**2 - self._variance)
        # With every row met the slope is 0, and a stride that kept growing would overflow.
        self._stride = min(self._stride, dual.graph.forbidden)
        return work + deciding
