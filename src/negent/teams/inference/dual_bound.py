"""The LP dual bound, by tree-reweighted messages (TRW-S) and Lagrange multipliers."""

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.teams.inference import _dual_bound
from negent.teams.inference.min_sum import projection_space
from negent.teams.model.graph import Graph
from negent.teams.model.lowering import Lowered
from negent.teams.model.ragged import reduce_rows, row_of
from negent.teams.model.slots import Slots, mean_totals, pick_rows
from negent.teams.model.sums import Shape, Sums


class Dual:
    """Tree-reweighted messages on the tables of a graph. See `_dual_bound` for the state."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        literals, variables = len(graph.unary), len(graph.size)
        self.state = np.zeros(graph.message_start[-1] + literals + variables + 1)
        self._own = slice(-1 - variables - literals, -1 - variables)
        self.own = self.state[self._own]
        self.own[:] = graph.unary
        self.state[-1 - variables : -1] = graph.size
        self.space = _dual_bound.Space(
            *projection_space(graph),
            new=np.empty(graph.size.max(initial=0)),
            sides=np.empty(np.diff(graph.link_start).max(initial=0), np.int32),
            regret=np.zeros(literals),
            linked=np.zeros(variables),
            failures=np.zeros(variables),
        )
        self._forward = True

    @property
    def bound(self) -> float:
        """No decision costs less, unless it costs at least some cutoff given to `sweep`."""
        return float(self.state[-1])

    def sweep(self, cutoff: float = np.inf) -> float:
        """Raise the bound, in the other direction than last time. Returns the work."""
        work = _dual_bound.sweep(self.graph, self.state, self.space, self._forward, cutoff, False)
        self._forward = not self._forward
        return work

    def decide(self) -> tuple[Ints32, float]:
        """Take each variable's best value given the earlier ones. Also returns the work."""
        state, space = self.state.copy(), self.space._replace(regret=np.empty(len(self.own)))
        work = _dual_bound.sweep(self.graph, state, space, self._forward, np.inf, True)
        literals = np.flatnonzero(state[self._own] < np.inf)
        return (literals - self.graph.first[:-1]).astype(np.int32), work

    def add(self, unary: Floats) -> None:
        """Add to the unary costs, keeping the messages."""
        self.own += unary
        floors = np.minimum.reduceat(self.own, self.graph.first[:-1])
        self.own -= np.repeat(floors, self.graph.size)
        self.state[-1] += floors.sum()


def curvatures(sums: Sums) -> Floats:
    """The second derivative of each penalty, outside its range."""
    bends = (sums.shape == Shape.PAIRS) + 2 * (sums.shape == Shape.SQUARE)
    return np.where(sums.weight < np.inf, sums.weight, 0) * bends  # type: ignore[no-any-return]


def cheapest_totals(sums: Sums, prices: Floats, least: Floats, most: Floats) -> Floats:
    """A few totals s for each sum, among which ``penalty(s) - price * s`` is least."""
    curve = curvatures(sums)
    pull = np.abs(prices) - np.where(sums.shape == Shape.PAIRS, curve / 2, 0)
    past = np.maximum(pull, 0) / np.where(curve > 0, curve, np.inf)
    totals = np.clip([sums.low - past, sums.high + past], least, most)
    if curve.any():
        whole = reduce_rows(np.logical_and, sums.coefficient % 1 == 0, sums.term_start, 0)
        totals = np.vstack([np.where(whole, way(totals), totals) for way in (np.floor, np.ceil)])
    return np.vstack([totals, least, most])


class Prices:
    """The messages of the bounded sums: a Lagrange multiplier for each.

    A row with price p sends ``p * coefficient`` to each of its literals, and keeps for itself
    the least of ``penalty(s) - p * s`` over the totals s that it can reach.
    """

    def __init__(self, lowered: Lowered) -> None:
        sums, graph = lowered.sums, lowered.graph
        self.sums, self.literals = sums, len(graph.unary)
        self.literal = graph.first[sums.variable] + sums.value
        self.row = row_of(sums.term_start)
        self.price = np.zeros(len(sums))
        slots = Slots(sums, graph.size)
        self._ends = least, most = slots.row_low, slots.row_high
        self._squared = (sums.shape == Shape.SQUARE) & (sums.weight < np.inf)
        # Past a linear penalty's weight a price gains nothing, nor can branching use it on pairs.
        cap = np.where(self._squared | (sums.shape == Shape.FLAT), np.inf, sums.weight)
        self.limits = np.where(sums.low > least, -cap, 0), np.where(sums.high < most, cap, 0)
        self._choose_totals()

    def opening(self, sizes: Ints32) -> Floats:
        """Prices to start from: on a square, its slope where a random decision would leave it."""
        squares = pick_rows(self.sums, np.flatnonzero(self._squared))
        price, usual = np.zeros(len(self.sums)), np.floor(mean_totals(squares, sizes))
        price[self._squared] = squares.penalties(usual + 1) - squares.penalties(usual)
        return price

    def _choose_totals(self) -> None:
        self.totals = cheapest_totals(self.sums, self.price, *self._ends)
        self.penalties = self.sums.penalties(self.totals)

    def kept(self) -> float:
        """What the rows add to the bound."""
        return float((self.penalties - self.price * self.totals).min(axis=0).sum())

    def slope(self, shares: Floats) -> Floats:
        """How the bound changes with each price, were literals taken in these shares."""
        reached = np.bincount(
            self.row, self.sums.coefficient * shares[self.literal], len(self.price)
        )
        values = self.penalties - self.price * self.totals
        best = values <= values.min(axis=0)
        low = np.where(best, self.totals, np.inf).min(axis=0)
        high = np.where(best, self.totals, -np.inf).max(axis=0)
        return np.asarray(reached - np.clip(reached, low, high), dtype=np.float64)

    def move_to(self, price: Floats) -> Floats:
        """Set the prices, and return the change in the messages, by literal."""
        price = np.clip(price, *self.limits)
        change, self.price = price - self.price, price
        if self._squared.any():
            self._choose_totals()
        messages = np.bincount(
            self.literal, change[self.row] * self.sums.coefficient, self.literals
        )
        return messages.astype(np.float64, copy=False)
