"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983), with restarts and reheats."""

import math
from collections.abc import Callable, Generator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.teams._solve.fusion import Draw, Heuristic, Incumbent, Scored
from negent.teams._solve.horizon import Pace, run_lengths
from negent.teams.inference.landscape import glass_temperature
from negent.teams.inference.local_search import Walk, random_decision
from negent.teams.model.graph_tables import softened
from negent.teams.model.lowering import Lowered


class Schedule(NamedTuple):
    hot: float
    cold: float
    rate: float = 0.0  # how fast pressures on sums adapt
    breadth: float = 0.0  # extra values per variable, in a run over promising values
    stiffness: float = 1.0  # multiplies the charge for breaking a hard constraint
    linear: bool = False  # or else it cools geometrically

    def temperatures(self, progress: Floats) -> Floats:
        if self.linear:
            return self.hot + (self.cold - self.hot) * progress
        return self.hot * (self.cold / self.hot) ** progress


class Annealer:
    """Runs on `lowered`, which is the incumbent's problem or a part of it."""

    def __init__(self, best: Incumbent, lowered: Lowered, prices: Floats | None = None) -> None:
        self._best, self._lowered, self._prices = best, lowered, prices
        self._ceiling = 0.0

    def run(
        self, schedule: Schedule, sweeps: float, start: Ints32 | None = None
    ) -> Generator[None, None, Ints32]:
        """Cool from `start` or from random. Returns the best decision on the way."""
        best, settings = self._best, self._best.settings
        start = random_decision(self._lowered.graph, best.rng) if start is None else start
        walk, pressed = self._walk_at(schedule.stiffness), self._lowered.rows is not None
        rate = min(settings.pressure_rates[2], schedule.rate / math.sqrt(sweeps))
        at_first, at_last = settings.broken_shares
        best.work += walk.start(start)
        for progress in (pace := Pace(best, sweeps, settings.pressed_slice if pressed else 1)):
            temperatures = schedule.temperatures(progress)
            if pressed:
                least = settings.least_pressure * temperatures[0]
                walk.limit_pressures(least, self._ceiling, strict=True)
            broken = at_first * (at_last / at_first) ** progress[-1]
            work = walk.sweep(temperatures, rise=math.exp(rate), fall=math.exp(-rate * broken))
            pace.spend(work, 60_000 if pressed else 15_000)
            yield
        if pressed:
            yield from self._repair(schedule.cold, rate, settings.repair_share * pace.spent)
        if not pressed or walk.best_cost < walk.graph.forbidden:
            best.work += walk.quench()
        return walk.best

    def _walk_at(self, stiffness: float) -> Walk:
        best, lowered, landscape = self._best, self._lowered, self._best.landscape
        if (ceiling := best.settings.penalty * stiffness * landscape.largest) != self._ceiling:
            shared = lowered is landscape.lowered and stiffness == 1
            graph = landscape.soft if shared else softened(lowered.graph, ceiling)
            self._walk, self._ceiling = Walk(lowered, graph, best.rng, best.settings), ceiling
            if self._prices is not None:
                self._walk.set_prices(self._prices)
        return self._walk

    def _repair(self, temperature: float, rate: float, budget: float) -> Generator[None]:
        """Press ever harder on the last broken rows."""
        best, walk, spent, step = self._best, self._walk, 0.0, 4
        growth, easing = best.settings.repair_rates
        while walk.best_cost >= walk.graph.forbidden and spent < budget:
            rate = min(best.settings.pressure_rates[2], growth * rate)
            rise, fall = math.exp(rate), math.exp(-easing * rate)
            work = walk.sweep(np.full(step, temperature), rise, fall, focus=True) + 15_000
            spent, best.work = spent + work, best.work + work
            step = 1 + int(step * min(best.slice, budget / 50) / work)
            yield


def _usual(best: Incumbent) -> Schedule:
    return Schedule(best.landscape.hot, best.landscape.cold, best.settings.pressure_rates[0])


def long_anneals(best: Incumbent) -> Heuristic:
    """Ever longer runs from random decisions."""
    annealer, settings = Annealer(best, best.lowered), best.settings

    def run(schedule: Schedule, sweeps: float) -> Draw:
        return best.score((yield from annealer.run(schedule, sweeps)))

    knobs = ["cold", "cold", "hot"] + ["rate"] * (best.lowered.rows is not None)
    schedule, runs = _usual(best), (settings.first_sweeps[0], settings.race_work[0])
    if best.landscape.is_spin_glass:
        hot = max(settings.glass_start * glass_temperature(best.landscape), schedule.cold)
        schedule, knobs = schedule._replace(hot=hot, linear=True), []
    return raced(best, run, schedule, knobs, *runs, fit=lambda: best.anneals_long)


def short_anneals(best: Incumbent) -> Heuristic:
    annealer, sweeps = Annealer(best, best.lowered), best.settings.first_sweeps[1]
    for draw in count():
        yield best.score((yield from annealer.run(_usual(best), sweeps + draw // 2)))


def reheats(best: Incumbent) -> Heuristic:
    """Warm the best decision a little, and cool it again."""
    annealer, usual, settings = Annealer(best, best.lowered), _usual(best), best.settings
    fewest = settings.first_sweeps[3]
    while True:
        warm = usual.cold * (usual.hot / usual.cold) ** best.rng.uniform(*settings.reheat_range)
        most = max(fewest + 2, best.work / (settings.reheat_work * len(best.decision)))
        sweeps = int(math.exp(best.rng.uniform(math.log(fewest), math.log(most))))
        yield best.score((yield from annealer.run(usual._replace(hot=warm), sweeps, best.decision)))


def priced_anneals(best: Incumbent) -> Heuristic:
    """Anneal over only the values that the bound finds promising, with its prices on the sums."""
    lowered, relaxation, settings = best.lowered, best.relaxation, best.settings
    (steps, period), cold = settings.priced_steps, best.landscape.cold

    def run(schedule: Schedule, sweeps: float) -> Draw:
        while relaxation.steps < steps + sweeps // period and relaxation.rising(best.cutoff):
            best.work += relaxation.step(best.cutoff)
            best.raise_bound(relaxation.bound)
            yield
        regret = relaxation.dual.space.regret + cold * best.rng.random(len(lowered.values))
        regret[relaxation.shares > settings.priced_least_use] = 0
        rank = min(int(len(best.decision) * (1 + schedule.breadth)), len(regret) - 1)
        alive = (regret <= np.partition(regret, rank)[rank]) & (regret < np.inf)
        alive[lowered.graph.first[:-1] + best.decision] = True
        core, decision = lowered.restricted(alive), np.zeros(0, np.int32)
        best.work += 2e6 + 300 * len(lowered.sums.variable) + 100 * len(lowered.graph.scope)
        if core.constant == np.inf:
            return np.inf, best.decision
        if len(core.variables):
            annealer = Annealer(best, core, relaxation.prices.price[core.sums.constraint])
            decision = yield from annealer.run(schedule, sweeps)
        return best.score(core.expand(decision))

    first, last = settings.priced_temperatures
    temperatures = max(first * best.landscape.hot, cold), last * cold
    schedule = Schedule(*temperatures, settings.pressure_rates[1], settings.priced_breadth)
    knobs = ["cold", "hot", "rate", "breadth"]
    return raced(best, run, schedule, knobs, settings.first_sweeps[2], settings.race_work[1])


def raced(
    best: Incumbent,
    run: Callable[[Schedule, float], Draw],
    schedule: Schedule,
    knobs: Sequence[str],
    sweeps: float,
    until: float,
    fit: Callable[[], bool] = lambda: False,
) -> Heuristic:
    """Ever longer runs. While one takes less work than `until`, variants of it are run too.

    A variant has one knob halved or doubled, and its schedule takes over if it does better.
    While `fit` says so, runs are as long as the horizon allows.
    """
    stiffer, broader, stiffest = best.settings.stiffening
    for length in run_lengths(best, sweeps, fit):
        result, work = yield from _metered(best, run(schedule, length))
        yield result
        if result[0] >= best.lowered.graph.forbidden and schedule.stiffness < stiffest:
            stiffness, breadth = stiffer * schedule.stiffness, broader * schedule.breadth
            schedule = schedule._replace(stiffness=stiffness, breadth=breadth)
        for knob in best.rng.permutation(knobs)[: best.settings.rivals * (work <= until)].tolist():
            factor = best.rng.choice([0.5, 2.0])
            variant = schedule._replace(**{knob: getattr(schedule, knob) * factor})
            if variant.cold < variant.hot:
                yield (rival := (yield from run(variant, length)))
                if rival[0] < result[0]:
                    schedule, result = variant, rival


def _metered(best: Incumbent, draw: Draw) -> Generator[None, None, tuple[Scored, float]]:
    """A draw and its own work, without that of the heuristics that ran while it was paused."""
    work = 0.0
    while True:
        work -= best.work
        try:
            next(draw)
        except StopIteration as finished:
            return finished.value, work + best.work
        work += best.work
        yield
