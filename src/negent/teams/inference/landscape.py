"""The scale of a problem's costs, from which annealing takes its temperatures."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.teams.inference.local_search import (
    Walk,
    has_only_spins,
    local_costs,
    random_decision,
    spin_couplings,
)
from negent.teams.inference.settings import AnnealingSettings
from negent.teams.model.graph import Graph
from negent.teams.model.graph_tables import softened
from negent.teams.model.lowering import Lowered
from negent.teams.model.ragged import regrets
from negent.teams.model.slots import mean_totals, term_sizes
from negent.teams.model.sums import Shape

_GAP_SAMPLE = 20_000
_LINK_SAMPLE = 2000


@dataclass(frozen=True, eq=False)
class Landscape:
    """A lowered problem and the scale of its costs.

    Attributes
    ----------
    soft
        The graph with forbidden entries at a few times `largest`, the largest soft cost.
    hot, cold
        Where annealing starts and ends, judged from the local minimum `valley`.
    """

    lowered: Lowered
    soft: Graph
    largest: float
    hot: float
    cold: float
    valley: Ints32

    @classmethod
    def of(cls, lowered: Lowered, rng: np.random.Generator, settings: AnnealingSettings) -> Self:
        largest = largest_cost(lowered)
        soft = softened(lowered.graph, settings.penalty * largest)
        walk = Walk(lowered, soft, rng, settings)
        walk.start(random_decision(soft, rng))
        walk.limit_pressures(largest, largest)
        walk.sweep(np.zeros(4))
        gaps = _gaps(lowered, soft, walk.decision, largest)
        cold, hot = (np.percentile(gaps, settings.gap_percentiles) * settings.gap_shares).tolist()
        return cls(lowered, soft, largest, hot, cold, walk.best)

    @property
    def is_spin_glass(self) -> bool:
        """Whether it has only two-valued variables and soft pairwise tables, as max-cut has."""
        graph = self.lowered.graph
        return has_only_spins(self.lowered) and graph.table.max(initial=0) < graph.forbidden


def glass_temperature(landscape: Landscape) -> float:
    """Where a spin glass begins to freeze, were it a tree (Viana and Bray, 1985).

    That is where a disturbance, passed on to a spin's other neighbours, stops dying out.
    """
    graph, step = landscape.soft, 1 + len(landscape.soft.scope) // _LINK_SAMPLE
    degree, ladder = np.diff(graph.link_start), np.geomspace(landscape.cold, 4 * landscape.hot, 64)
    passed = np.tanh(spin_couplings(graph)[::step] / (4 * ladder[:, None])) ** 2
    growth = passed @ np.repeat(degree - 1, degree)[::step]
    return float(ladder[growth > passed.shape[1]].max(initial=landscape.cold))


def _gaps(lowered: Lowered, soft: Graph, decision: Ints32, largest: float) -> Floats:
    """How far each variable's next best value is from its best."""
    local = regrets(local_costs(soft, decision), soft.first)
    gaps = np.minimum.reduceat(np.where(local > 1e-9 * largest, local, np.inf), soft.first[:-1])
    if lowered.rows is not None:
        gaps = np.concatenate([gaps[gaps <= largest], soft_steps(lowered)])
    gaps = gaps[gaps < np.inf]
    return gaps[:: 1 + len(gaps) // _GAP_SAMPLE] if len(gaps) else np.array([largest])


def largest_cost(lowered: Lowered) -> float:
    """The largest cost of one soft table, or of missing a soft sum by one term; else 1."""
    graph = lowered.graph
    parts = graph.table, graph.unary, soft_steps(lowered)
    return max(float(part.max(initial=0, where=part < graph.forbidden)) for part in parts) or 1.0


def soft_steps(lowered: Lowered) -> Floats:
    """What each soft sum charges for missing its range by one typical term.

    A square also gives what a term adds where a random decision would leave it.
    """
    sums = lowered.sums
    unit = term_sizes(sums)
    steps = np.where(sums.shape == Shape.LINEAR, unit, 1) * sums.weight
    if (squared := sums.shape == Shape.SQUARE).any():
        usual = mean_totals(sums, lowered.graph.size)
        distance = np.abs(usual - np.clip(usual, sums.low, sums.high))
        steps = np.append(steps, (sums.weight * unit * (unit + 2 * distance))[squared])
    return steps[steps < np.inf]
