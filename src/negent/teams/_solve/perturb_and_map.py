"""Draws by message passing on costs with Gumbel noise.

See Papandreou and Yuille, "Perturb-and-MAP random fields" (2011).
"""

import numpy as np

from negent.teams._solve.fusion import Heuristic, Incumbent
from negent.teams.inference.min_sum import MinSum
from negent.teams.model.graph_tables import table_sizes


def belief_draws(best: Incumbent) -> Heuristic:
    """Min-sum with reinforcement: beliefs are fed back until they settle."""
    landscape, rng, settings, graph = best.landscape, best.rng, best.settings, best.landscape.soft
    messages, arity = MinSum(graph), np.diff(graph.scope_start)
    sweep_work = float(table_sizes(graph) @ np.where(arity > 2, arity, 0.8)) + 2 * len(graph.unary)
    sweep_work += 4 * len(arity) + 60 * int((arity > 2) @ arity)
    (fewest, most, sweeps), cap = settings.belief_rounds, settings.penalty * landscape.largest
    while True:
        noise = landscape.cold * rng.choice(settings.belief_noises)
        messages.reset(graph.unary - noise * rng.gumbel(size=len(graph.unary)))
        damping, rounds = rng.choice(settings.belief_dampings), int(rng.integers(fewest, most))
        for k in range(rounds):
            messages.sweep(sweeps, damping)
            decision = messages.decide(settings.belief_gain * (k / rounds) ** 2, cap)
            best.work += sweeps * sweep_work + 6000
            yield None
        yield best.score(decision)
