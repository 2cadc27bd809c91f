"""The sources of decisions that race one another.

Each is a generator that yields often, so that it can be paused: a scored decision when it has
finished one, and None in between.
"""

import math
from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from negent.core.arrays import Ints32
from negent.teams.control.annealing import Walk, random_decision
from negent.teams.control.incumbent import Incumbent, Scored
from negent.teams.control.ordering import breadth_first
from negent.teams.perception.bound import Dual
from negent.teams.perception.minsum import MinSum, table_sizes

Source = Iterator[Scored | None]
Draw = Generator[None, None, Scored]

SLICE = 4e6
# Runs up to this much work are repeated at other temperatures.
_RACING_WORK = 4e7
_POOL_RANKS = 5


def anneal(
    best: Incumbent, walk: Walk, start: Ints32, hot: float, cold: float, sweeps: int
) -> Draw:
    """Cool geometrically, then quench."""
    landscape, rows = best.landscape, len(walk.gauges)
    best.work += walk.start(start)
    done, step = 0, 1 + int(SLICE / (20 * len(start) + len(walk.graph.scope)))
    longest = 1 + sweeps // 12 if rows else sweeps
    while done < sweeps:
        step = min(step, longest, sweeps - done)
        temperatures = hot * (cold / hot) ** (np.arange(done, done + step) / sweeps)
        done += step
        if rows:
            walk.limit_pressures(TUNE["floor"] * temperatures[0], 8 * landscape.largest)
            rate = min(0.3, TUNE["rate"] / math.sqrt(sweeps))
            # The share of the time for which a row is broken, once its pressure has settled.
            broken = TUNE["p0"] * (TUNE["p1"] / TUNE["p0"]) ** (done / sweeps)
            work = walk.sweep(temperatures, rise=math.exp(rate), fall=math.exp(-rate * broken))
        else:
            work = walk.sweep(temperatures)
        best.work += work + 10_000
        step = 1 + int(step * SLICE / work)
        yield
    if rows:
        for _ in range(8):
            best.work += walk.sweep(np.full(2 + sweeps // 200, cold), rise=1.2)
            yield
    best.work += walk.start(walk.best)
    if rows:
        return best.score(walk.best)
    best.work += walk.sweep(np.zeros(3))
    return best.score(walk.best)


TUNE = {"floor": 0.5, "rate": 2.0, "p0": 0.3, "p1": 0.01}


def long_anneals(best: Incumbent) -> Source:
    """Ever longer runs from random decisions. While they are short, they tune the temperatures."""
    landscape, rng = best.landscape, best.rng
    walk = Walk(best.lowered, landscape.soft, rng)
    hot, cold, sweeps = landscape.hot, landscape.cold, 30.0
    while True:
        began = best.work
        start = random_decision(walk.graph, rng)
        result = yield from anneal(best, walk, start, hot, cold, int(sweeps))
        yield result
        if best.work - began > _RACING_WORK:
            sweeps *= 1.6
            continue
        factor = rng.choice([0.5, 2.0])
        rival_hot, rival_cold = (hot, cold * factor) if rng.random() < 0.6 else (hot * factor, cold)
        if rival_cold < rival_hot:
            rival = yield from anneal(best, walk, start, rival_hot, rival_cold, int(sweeps))
            yield rival
            if rival[0] < result[0]:
                hot, cold = rival_hot, rival_cold
        sweeps *= 1.3


def short_anneals(best: Incumbent) -> Source:
    landscape = best.landscape
    walk = Walk(best.lowered, landscape.soft, best.rng)
    for draw in count():
        start = random_decision(walk.graph, best.rng)
        yield (yield from anneal(best, walk, start, landscape.hot, landscape.cold, 20 + draw // 2))


def belief_draws(best: Incumbent) -> Source:
    """Min-sum on perturbed unary costs, with beliefs fed back until they settle."""
    landscape, rng = best.landscape, best.rng
    graph = landscape.soft
    messages = MinSum(graph)
    arity = np.diff(graph.scope_start)
    sweep_work = float(table_sizes(graph) @ np.where(arity > 2, arity, 0.8)) + 2 * len(graph.unary)
    sweep_work += 4 * len(arity) + 60 * int((arity > 2) @ arity)
    while True:
        noise = landscape.cold * rng.choice([0.05, 0.3, 1.0])
        messages.reset(graph.unary - noise * rng.gumbel(size=len(graph.unary)))
        damping, rounds = rng.choice([0.0, 0.5, 0.7, 0.9]), int(rng.integers(6, 40))
        for k in range(rounds):
            messages.sweep(4, damping)
            decision = messages.decide(0.4 * (k / rounds) ** 2, 2 * landscape.largest)
            best.work += 4 * sweep_work + 6000
            yield None
        yield best.polished(decision)


def bound_draws(best: Incumbent) -> Source:
    """Roundings of the bound's messages under perturbed unary costs."""
    landscape, rng = best.landscape, best.rng
    dual, noise = Dual(best.lowered.graph), np.zeros(len(landscape.soft.unary))
    while True:
        size = landscape.cold * rng.choice([0.3, 1.0, 3.0])
        fresh = -size * rng.gumbel(size=len(noise))
        dual.add(fresh - noise)
        noise = fresh
        for _ in range(7):
            best.work += dual.sweep() + 4000 + 4 * len(noise)
            yield None
        decision, work = dual.decide()
        best.work += work
        yield best.polished(decision)


def pooled(best: Incumbent, source: Source) -> Source:
    """Fuse a source's draws like a binary counter: equals merge, which keeps variety."""
    pool: dict[int, Scored] = {}
    for draw in source:
        rank = 0
        while draw is not None and rank in pool:
            yield None
            draw, rank = best.fused(draw, pool.pop(rank)), rank + 1
        if draw is not None and rank < _POOL_RANKS:
            pool[rank] = draw
        if rank == _POOL_RANKS and draw is not None:
            best.offer(draw)
        yield draw


def improvements(best: Incumbent) -> Source:
    """From the best decision: reheat it, shake it inside a block, or re-decide regions exactly."""
    landscape, rng = best.landscape, best.rng
    walk = Walk(best.lowered, landscape.soft, rng)
    yield best.polished(best.decision)
    spent = np.zeros(3)
    shares = np.array([0.4, 0.3, 0.3] if best.lowered.rows is None else [0.9, 0.02, 0.08])
    while True:
        kind, began = int(np.argmin(spent / shares)), best.work
        if kind == 0:
            warm = landscape.cold * (landscape.hot / landscape.cold) ** rng.uniform(0.2, 0.9)
            longest = max(10, spent[0] / (200 * len(best.decision)))
            sweeps = int(math.exp(rng.uniform(math.log(8), math.log(longest))))
            draw = anneal(best, walk, best.decision, warm, landscape.cold, sweeps)
        else:
            draw = _regions(best, spent[kind], shaken=kind == 1)
        # Other sources run while this one is paused, so its own work is counted step by step.
        try:
            while True:
                next(draw)
                spent[kind] += best.work - began
                yield None
                began = best.work
        except StopIteration as finished:
            spent[kind] += best.work - began + 100_000
            yield finished.value


def _regions(best: Incumbent, spent: float, *, shaken: bool) -> Draw:
    """Exact moves on connected regions. Their tables may grow as the run goes on."""
    landscape, rng, graph = best.landscape, best.rng, best.lowered.graph
    variables = len(best.decision)
    decision, free = best.decision.copy(), np.ones(variables, dtype=bool)
    noise = landscape.cold * 2 ** rng.uniform(-1, 3) if shaken else best.jitter
    keep = int(rng.choice([3, 6, 16, 64]))
    most_bits = np.clip(math.log2(1 + spent / (40 * variables)), 7, 10 if shaken else 16)
    limit = 2 ** rng.uniform(6, most_bits)
    size = min(variables, int(2 ** rng.uniform(7 if shaken else 5, 12)))
    for _ in range(1 + variables // (8 * size)):
        seeds = rng.integers(variables, size=size, dtype=np.int32)
        region = breadth_first(graph, seeds, free, size)
        free[region] = True
        best.work += best.blocks.polish(decision, region, limit, keep, noise) + 30_000
        yield
    return best.score(decision)
