"""The bound of a whole problem: messages on its tables, and prices on its sums."""

from collections import deque

import numpy as np

from negent.teams.model.lowering import Lowered
from negent.teams.perception.bound import Dual, Prices


class Relaxation:
    """Raises `bound` step by step.

    Prices follow the volume algorithm (Barahona and Anbil): they step from the best prices so
    far, along the slope at a running mean of the decisions that the messages suggest. `scale` is
    a typical cost, for the first steps.
    """

    def __init__(self, lowered: Lowered, scale: float) -> None:
        self.dual, self.prices = Dual(lowered.graph), Prices(lowered)
        self.bound, self._scale = 0.0, scale
        self._priced = lowered.rows is not None
        self._recent: deque[float] = deque(maxlen=200 if self._priced else 10)
        self._centre, self._centre_bound = self.prices.price, -np.inf
        self._shares = np.zeros(len(lowered.graph.unary) if self._priced else 0)
        self._steps, self._misses, self._boldness = 0, 0, 0.3

    def step(self, cutoff: float = np.inf) -> float:
        """Returns the work. The bound holds for decisions that cost less than every `cutoff`."""
        work = self._step_prices(cutoff) if self._priced else self.dual.sweep(cutoff)
        self.bound = max(self.bound, self.dual.bound + (self.prices.kept() if self._priced else 0))
        self._recent.append(self.bound)
        return work

    def rising(self, target: float) -> bool:
        """Whether the last steps closed a fair share of the gap to `target`."""
        recent = self._recent
        return len(recent) != recent.maxlen or recent[-1] - recent[0] > 1e-3 * (target - recent[0])

    def _step_prices(self, cutoff: float) -> float:
        dual, prices = self.dual, self.prices
        if self._steps:
            slope = prices.slope(self._shares, self._centre)
            direction = slope / prices.norm
            reach = min(cutoff - self._centre_bound, max(self._scale, 0.2 * self._centre_bound))
            step = self._boldness * reach / max(float(slope @ direction), 1e-9)
            dual.add(prices.move_to(self._centre + step * direction))
        kept, work = prices.kept(), 100_000.0 + 20 * len(prices.row) + 100 * len(prices.price)
        for _ in range(2 if len(dual.graph.scope) else 1):
            work += dual.sweep(cutoff - kept)
            if dual.bound >= cutoff - kept:
                self.bound = cutoff
                return work
        decision, deciding = dual.decide()
        self._steps += 1
        weight = max(1 / self._steps, np.clip(self._boldness / 3, 0.01, 0.1))
        self._shares *= 1 - weight
        self._shares[dual.graph.first[:-1] + decision] += weight
        if dual.bound + kept > self._centre_bound:
            self._centre, self._centre_bound = prices.price, dual.bound + kept
            self._boldness, self._misses = min(1.1 * self._boldness, 2.0), 0
        else:
            self._misses += 1
            self._boldness *= 0.66 if self._misses % 10 == 0 else 1
        return work + deciding
