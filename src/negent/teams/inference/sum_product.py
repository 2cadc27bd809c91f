"""Sum-product belief propagation, and the Bethe free energy."""

from typing import Any

import numpy as np

from negent.core.arrays import Floats
from negent.core.progress import Progress, silent
from negent.teams.inference import _sum_product
from negent.teams.model.graph import Graph
from negent.teams.model.graph_tables import softened, table_peaks, table_sizes
from negent.teams.model.ragged import normalised, reduce_rows, regrets, spans

# Products of probabilities are used while no belief can fall below exp(-this).
_SAFE_EXPONENT = 300
_CHECK_EVERY = 10


class SumProduct:
    """Messages from tables to variables, for the distribution ``exp(-beta * cost) / Z``.

    Pairwise tables of moderate range are worked as probabilities, which needs no exp or log.
    All others are worked as costs, which cannot underflow.
    """

    def __init__(self, graph: Graph, beta: float) -> None:
        soft = softened(graph, graph.forbidden + 100 / beta)
        self._costs = graph = graph._replace(table=beta * soft.table, unary=beta * soft.unary)
        pairwise = (graph.link_other >= 0).all()
        self._linear = bool(pairwise and _reach(graph) < _SAFE_EXPONENT)
        self._joint = np.empty(
            int(max(table_sizes(graph).max(initial=0), 4 * graph.size.max(initial=0)))
        )
        entries, messages = float(table_sizes(graph).sum()), float(graph.message_start[-1])
        self.sweep_work = entries + 3 * messages if self._linear else 8 * entries + 60 * messages
        if self._linear:
            self._weights = graph._replace(table=np.exp(-graph.table))
            sizes = graph.size[graph.scope]
            self._message = np.repeat(1 / sizes, sizes)
            self._belief = np.exp(-graph.unary)
        else:
            self._message = np.zeros(graph.message_start[-1])
            self._belief = graph.unary.copy()

    def sweep(self, sweeps: int = 1, damping: float = 0.0) -> None:
        state = self._message, self._belief, sweeps, float(damping), self._joint
        if self._linear:
            _sum_product.pass_products(self._weights, *state)
        else:
            _sum_product.pass_costs(self._costs, *state)

    def beliefs(self) -> Floats:
        """Probabilities, by literal."""
        first = self._costs.first
        weights = self._belief if self._linear else np.exp(-regrets(self._belief, first))
        return normalised(weights, first)

    def free_energy(self) -> float:
        """Bethe's estimate of -ln Z, in the form that needs only the messages.

        It adds -ln Z of each table with its cavities, and takes away that of each variable's
        belief once for every table beyond its first.
        """
        graph, message, belief = self._costs, self._message, self._belief
        if self._linear:
            message, belief = -np.log(message), -np.log(belief)
        tables = _sum_product.pass_costs(graph, message.copy(), belief.copy(), 1, 1.0, self._joint)
        # A belief is its unary cost and messages only up to a constant, which must be put back.
        literals = spans(graph.first[graph.scope], graph.size[graph.scope])
        whole = graph.unary + np.bincount(literals, message, len(belief))
        shift = (whole - belief)[graph.first[:-1]]
        own = -reduce_rows(np.logaddexp, -belief, graph.first, 0)
        return float(tables + shift.sum() - (np.diff(graph.link_start) - 1) @ own)


def _reach(graph: Graph) -> float:
    """A bound on how far apart the costs in any one belief can be."""
    around = np.bincount(graph.scope, np.repeat(table_peaks(graph), 2), len(graph.size))
    return float((around + reduce_rows(np.maximum, graph.unary, graph.first, 0)).max(initial=0))


def settle(
    messages: Any,
    sweeps: int,
    damping: float,
    tolerance: float,
    progress: Progress = silent,
) -> tuple[int, bool]:
    """Sweep, by either rule, until no belief moves. Returns the sweeps, and whether that came."""
    for done in range(0, sweeps, _CHECK_EVERY):
        progress("passing messages", done, sweeps)
        count = min(_CHECK_EVERY, sweeps - done)
        messages.sweep(count - 1, damping)
        before = messages.beliefs()
        messages.sweep(1, damping)
        if np.allclose(messages.beliefs(), before, rtol=tolerance, atol=tolerance):
            return done + count, True
    return sweeps, False
