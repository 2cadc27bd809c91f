"""The distribution that tempered chains sample, and the blocks that they redraw."""

import math

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.teams.inference._elimination import Buckets
from negent.teams.inference.elimination import arrange, can_reach
from negent.teams.inference.ordering import greedy_order
from negent.teams.inference.settings import TemperingSettings
from negent.teams.inference.sum_product import SumProduct
from negent.teams.inference.tempering.collapsing import Collapse
from negent.teams.model.graph import Graph
from negent.teams.model.graph_tables import softened, table_sizes
from negent.teams.model.lowering import Lowered
from negent.teams.model.ragged import offsets


def counts_states(lowered: Lowered, bound: float) -> bool:
    """Sums over part of the variables know nothing of rows, or of a bound on the total."""
    return lowered.rows is not None or can_reach(lowered, bound)


class Target:
    """What the ladders of one problem share. They move on `lowered`, the core of `whole`."""

    def __init__(
        self,
        whole: Lowered,
        beta: float,
        bound: float,
        settings: TemperingSettings,
        rng: np.random.Generator,
    ) -> None:
        self.whole, self.beta, self.settings = whole, beta, settings
        self.counts_states = counts_states(whole, bound)
        limit = 0 if self.counts_states else settings.collapse_limit
        self.collapse = Collapse.of(whole, beta, limit, rng) if limit else None
        self.lowered = lowered = whole if self.collapse is None else self.collapse.core
        self.bound = min(bound if self.counts_states else math.inf, lowered.graph.forbidden)
        self.log_decisions = float(np.log(lowered.graph.size).sum())
        self.log_base = self.log_decisions - (beta * lowered.constant if self.collapse else 0)
        self.hard = lowered.graph.forbidden + (self.log_decisions + 30) / beta
        self.graph = softened(lowered.graph, self.hard)
        self.blocks = [] if lowered.rows is not None else self._kinds_of_block(rng)
        moved = self.blocks[0][0].table_start[-1] if self.blocks else len(lowered.sums.variable)
        self.step_entries = int(moved + self.graph.message_start[-1])
        rungs = settings.round_entries // self.step_entries
        self.most_rungs = min(max(rungs, 3), settings.rungs[1])

    def _kinds_of_block(self, rng: np.random.Generator) -> list[list[Buckets]]:
        """Small blocks; large ones; and large ones of the variables that loopy beliefs are unsure
        of, since holding a variable at its usual value hinders the others least."""
        settings, kinds = self.settings, []
        (small, large), (least, slope) = settings.block_limits, settings.doubt_chance
        if table_sizes(self.graph).sum() + large * len(self.graph.size) <= settings.large_blocks:
            messages = SumProduct(self.lowered.graph, self.beta)
            messages.sweep(*settings.doubt_sweeps)
            doubt = 1 - np.maximum.reduceat(messages.beliefs(), self.graph.first[:-1])
            kinds = [self._blocks(large, rng, chance) for chance in (1.0, least + slope * doubt)]
        plans = self._blocks(small, rng, 1.0)
        missed = np.all([plan.rank < 0 for plan in plans], axis=0)
        while missed.any():
            plans.append(_block(self.graph, missed, small, rng))
            missed &= plans[-1].rank < 0
        return [plans, *kinds]

    def _blocks(
        self, limit: int, rng: np.random.Generator, chance: Floats | float
    ) -> list[Buckets]:
        """Random blocks, which each variable has some `chance` to be considered for."""
        graph, (count, room), plans = self.graph, self.settings.blocks, list[Buckets]()
        while len(plans) < count and room > 0:
            plans.append(_block(graph, rng.random(len(graph.size)) < chance, limit, rng))
            room -= plans[-1].table_start[-1] + len(graph.scope)
        return plans


def _block(graph: Graph, allowed: Bools, limit: int, rng: np.random.Generator) -> Buckets:
    """As many of the allowed variables as messages of `limit` entries have room for."""
    kept, limit = allowed[graph.scope], max(limit, int(graph.size.max()))
    scopes = offsets(kept)[graph.scope_start], graph.scope[kept]
    while True:
        order = greedy_order(graph.size, *scopes, limit, rng, freeze=True).variables
        if (plan := arrange(graph, order[allowed[order]])) is not None:
            return plan
        limit = max(limit // 4, 1)
