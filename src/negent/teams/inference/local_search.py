"""Stochastic local search: a Markov chain over decisions, at a temperature.

Single moves are slice samples (Neal, "Slice sampling", 2003). Sums carry adaptive penalties.
"""

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.teams.inference import _local_search, _swaps
from negent.teams.inference._swaps import CAP, FLOOR, HIGH, LOW, OVER, SHAPE, TOTAL, UNDER
from negent.teams.inference.settings import MoveSettings
from negent.teams.model._compile import new_stream
from negent.teams.model.graph import Graph, row_cost, table_cost
from negent.teams.model.lowering import Lowered
from negent.teams.model.ragged import reduce_rows
from negent.teams.model.slots import term_sizes
from negent.teams.model.sums import Shape

_EXPONENTIALS = -np.log((np.arange(4096) + 0.5) / 4096)


def random_decision(graph: Graph, rng: np.random.Generator) -> Ints32:
    return (rng.random(len(graph.size)) * graph.size).astype(np.int32)


def local_costs(graph: Graph, decision: Ints32) -> Floats:
    """By literal: its unary cost and its tables, with the other variables as in `decision`."""
    local = np.empty(len(graph.unary))
    _local_search.local_costs(graph, decision, local)
    return local


def has_only_spins(lowered: Lowered) -> bool:
    """Whether there are only two-valued variables and pairwise tables."""
    graph = lowered.graph
    return lowered.rows is None and bool((graph.size == 2).all() and (graph.link_other >= 0).all())


def spin_couplings(graph: Graph) -> Floats:
    """By link: how much more 1 costs than 0 when the other variable goes from 0 to 1."""
    corners = [graph.table[corner:][graph.link_table] for corner in range(4)]
    return corners[0] - corners[1] - corners[2] + corners[3]


class Walk:
    """Single moves, and swaps where there are sums.

    Parameters
    ----------
    lowered
        The problem.
    graph
        Its graph as the walk should see it, usually `softened`.
    exact
        Whether to keep the Boltzmann distribution exactly, as sampling needs.
    """

    def __init__(
        self,
        lowered: Lowered,
        graph: Graph,
        rng: np.random.Generator,
        settings: MoveSettings,
        *,
        exact: bool = False,
    ) -> None:
        self.lowered, self.graph = lowered, graph
        self._spins = has_only_spins(lowered) and not exact
        coupling = spin_couplings(graph) if self._spins else np.zeros(len(graph.scope))
        if not self._spins:
            _local_search.find_couplings(graph, coupling)
        self._fixtures = new_stream(rng), coupling, _EXPONENTIALS[: 0 if exact else None]
        sums = lowered.sums
        self.gauges = np.zeros((len(sums), 8))
        self.gauges[:, LOW], self.gauges[:, HIGH] = sums.low, sums.high
        self.gauges[:, SHAPE] = np.where(sums.weight < np.inf, sums.shape, Shape.LINEAR)
        self._bases = np.zeros((len(sums), 2))
        self._unit = np.where(self.gauges[:, SHAPE] == Shape.LINEAR, term_sizes(sums), 1)
        # Unequal coefficients can miss a range by far less than one term.
        largest = reduce_rows(np.maximum, np.abs(sums.coefficient), sums.term_start, 1)
        self._least_step = np.where(largest > self._unit, 1e-3, 1) * self._unit
        self._awake = np.zeros(len(graph.size), dtype=bool)
        undo = np.empty((2 * settings.longest_swap, 3), np.int32)
        self._space = self._awake, np.empty(graph.size.max(initial=0), np.int32), undo
        self._stretch_share = settings.stretch_share

    @property
    def decision(self) -> Ints32:
        return self.chain.decision

    @property
    def best(self) -> Ints32:
        """The cheapest decision that any sweep since `start` ended on."""
        return self.chain.best

    @property
    def best_cost(self) -> float:
        return float(self.chain.costs[1])

    @property
    def table_cost(self) -> float:
        return float(self.chain.costs[0])

    def start(self, decision: Ints32) -> float:
        """Go to a copy of a decision. Returns the work."""
        graph, rows = self.graph, self.lowered.rows
        local = local_costs(graph, decision)
        if self._spins:
            local = local[1::2] - local[::2]
        costs = np.array([table_cost(graph, decision), np.inf])
        self.chain = _local_search.Chain(
            decision.copy(), local, decision.copy(), costs, *self._fixtures
        )
        if rows is not None:
            totals = np.empty(len(self.gauges))
            row_cost(rows, graph.first, decision, totals)
            self.gauges[:, TOTAL] = totals
        return 10_000.0 + 3 * len(graph.scope) + float(graph.message_start[-1])

    def forget(self) -> None:
        """Let the present decision count as the best so far."""
        self.chain.best[:], self.chain.costs[1] = self.chain.decision, self.chain.costs[0]

    def quench(self) -> float:
        """Go downhill from the best decision, with each row at its true weight."""
        work, pressed = self.start(self.best), self.gauges[:, UNDER:].copy()
        if self.lowered.rows is not None:
            self.limit_pressures(np.inf, self.graph.forbidden, strict=True)
        work += self.sweep(np.zeros(3))
        self.gauges[:, UNDER:] = pressed
        return work

    def set_prices(self, prices: Floats) -> None:
        """Let pressures start from the rows' Lagrange multipliers, rather than from nothing."""
        sums = self.lowered.sums
        bases = (
            np.column_stack([-prices, prices]) * (self.gauges[:, SHAPE] == Shape.LINEAR)[:, None]
        )
        # Only an equality may pay for a miss on its other side: it has no slack to be charged for.
        self._bases[:] = np.where((sums.low == sums.high)[:, None], bases, np.maximum(bases, 0))
        self.gauges[:, UNDER : OVER + 1] = self._bases

    def limit_pressures(self, floor: float, cap: float, *, strict: bool = False) -> None:
        """Bound what a row may charge for one typical term. None charges over its own weight.

        With `strict`, a hard row may charge `cap` even for the smallest miss.
        """
        gauges, step = self.gauges, self._least_step if strict else self._unit
        weight = self.lowered.sums.weight
        gauges[:, CAP] = np.where(weight < np.inf, weight, cap / step)
        gauges[:, FLOOR] = np.minimum(floor / self._unit, gauges[:, CAP])
        pressures = gauges[:, UNDER : OVER + 1]
        np.clip(
            pressures, self._bases + gauges[:, FLOOR, None], gauges[:, CAP, None], out=pressures
        )

    def sweep(
        self, temperatures: Floats, rise: float = 1, fall: float = 1, focus: bool = False
    ) -> float:
        """Sweep over the variables once at each temperature. Returns the work.

        After each sweep the pressure of each row is multiplied by `rise` if it is broken, else
        by `fall`, within the limits that `limit_pressures` must have set. With `focus`, only
        variables of broken hard rows are visited.
        """
        graph, rows, chain = self.graph, self.lowered.rows, self.chain
        if rows is not None:
            state = graph, rows, self.lowered.symbols, chain, self.gauges, self._bases
            schedule = temperatures, self._stretch_share, float(rise), float(fall), focus
            return _swaps.sweep_with_swaps(*state + schedule + self._space)
        if self._spins:
            return _local_search.sweep_spins(graph, chain, temperatures)
        return _local_search.sweep_values(graph, chain, temperatures)
