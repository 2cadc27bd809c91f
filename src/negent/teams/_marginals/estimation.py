"""Marginals from independent ladders of tempered chains, with their own error."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.core.parallel import workers
from negent.core.progress import Progress, silent
from negent.teams._marginals.result import mean_error
from negent.teams._marginals.settings import Settings
from negent.teams.clock import Clock
from negent.teams.inference.boltzmann import nothing_found
from negent.teams.inference.sum_product import SumProduct, settle
from negent.teams.inference.tempering.ladder import Ladder
from negent.teams.inference.tempering.target import Target, counts_states
from negent.teams.model.graph import Graph
from negent.teams.model.graph_tables import table_sizes
from negent.teams.model.lowering import Lowered
from negent.teams.model.ragged import normalised


class Estimate(NamedTuple):
    """Probabilities end to end. No `rounds` were needed if they are exact.

    `draws` has, for each independent run, rows of the values of the variables that were watched.
    """

    probabilities: Floats
    errors: Floats
    log_z: float | None
    log_z_error: float | None
    rounds: int = 0
    interrupted: bool = False
    draws: Sequence[Ints32] = ()


class Limits(NamedTuple):
    """`work`, in rounds, takes the place of `time` on the clock."""

    clock: Clock
    time: float
    work: int | None
    progress: Progress

    def share(self, parts: int) -> "Limits":
        """One of so many equal parts of the time that is left. The caller tells the progress."""
        left = max(self.time - self.clock.seconds(), 0)
        return self._replace(clock=Clock(), time=left / parts, progress=silent)


def estimate(
    lowered: Lowered,
    beta: float,
    bound: float,
    settings: Settings,
    rng: np.random.Generator,
    limits: Limits,
    threads: int | None,
    watched: Sequence[int] = (),
) -> Estimate:
    moving = np.flatnonzero(np.isin(lowered.variables, watched)) if watched else None
    with workers(threads) as pool:
        loopy = (
            None
            if counts_states(lowered, bound)
            else pool.submit(_loopy, lowered.graph, beta, settings)
        )
        target = Target(lowered, beta, bound, settings, rng)
        ladders = [Ladder(target, child, moving) for child in rng.spawn(settings.ladders)]
        rounds, interrupted = _climb(ladders, settings, pool, limits)
        found = _pooled(ladders)._replace(rounds=rounds, interrupted=interrupted)
        if watched:
            found = found._replace(draws=[_draws(ladder, watched) for ladder in ladders])
        return found if loopy is None else _blend(found, loopy.result())


def _draws(ladder: Ladder, watched: Sequence[int]) -> Ints32:
    """In the problem's own values."""
    lowered, moving = ladder.target.whole, ladder.watched
    rows = [draw for stage in ladder.stages for draw in stage.draws]
    draws = np.tile(lowered.fixed[list(watched)], (len(rows), 1))
    if rows:
        columns = [watched.index(variable) for variable in lowered.variables[moving].tolist()]
        draws[:, columns] = lowered.values[lowered.graph.first[moving] + np.array(rows)]
    return draws


def _climb(
    ladders: list[Ladder], settings: Settings, pool: Executor, limits: Limits
) -> tuple[int, bool]:
    """Advance all ladders by the same rounds, and return how many, and if Ctrl-C ended them."""
    target, (clock, time, work, progress) = ladders[0].target, limits
    (entries, most), (error, fewest), rounds = settings.batch, settings.good_enough, 0
    batch = min(max(entries // (target.step_entries * target.most_rungs), 1), most)
    running: list[Future[None]] = []
    try:
        while True:
            rounds, begun = min(rounds + batch, work or rounds + batch), clock.seconds()
            running = [pool.submit(ladder.advance, rounds - ladder.rounds) for ladder in ladders]
            for future in running:
                future.result()
            now = clock.seconds()
            progress("tempering", *((rounds, work) if work else (min(now, time), time)))
            if rounds == work or (
                not work
                and (now + (now - begun) > time or (rounds >= fewest and _error(ladders) < error))
            ):
                return rounds, False
    except KeyboardInterrupt:
        wait(running)
        if not any(stage.feasible for ladder in ladders for stage in ladder.stages):
            raise
        return rounds, True


def _error(ladders: list[Ladder]) -> float:
    """Infinite where draws are wanted, which need far more rounds than marginals do."""
    if ladders[0].watched is not None or not all(one.stages[0].feasible for one in ladders):
        return np.inf
    return mean_error(_pooled(ladders).errors, ladders[0].target.whole.graph.first)


def _pooled(ladders: list[Ladder]) -> Estimate:
    """The mean of the ladders, and its standard error. What too few have seen is unknown."""
    graph = ladders[0].target.whole.graph
    if not any(stage.feasible for ladder in ladders for stage in ladder.stages):
        raise nothing_found()
    shares = np.ma.masked_invalid([normalised(ladder.tally(), graph.first) for ladder in ladders])
    seen = shares.count(axis=0)
    mean = shares.mean(axis=0).filled(np.repeat(1 / graph.size, graph.size))
    errors = np.where(
        seen > 1, np.sqrt(shares.var(axis=0).filled(0) / np.maximum(seen - 1, 1)), 0.5
    )
    logs = [log_z for ladder in ladders if (log_z := ladder.log_z()) is not None]
    if len(logs) < len(ladders):
        return Estimate(mean, errors, None, None)
    return Estimate(
        mean, errors, np.mean(logs).item(), np.std(logs).item() / (len(logs) - 1) ** 0.5
    )


def _loopy(graph: Graph, beta: float, settings: Settings) -> tuple[Floats, float] | None:
    """Loopy beliefs and Bethe's ln Z, if they all but settle soon."""
    messages = SumProduct(graph, beta)
    (entries, fewest, most), (tolerance, usable) = settings.loopy_work, settings.loopy_changes
    sweeps = min(max(int(entries / (1 + table_sizes(graph).sum())), fewest), most)
    if (sweeps := min(sweeps, int(settings.loopy_limit / (1 + messages.sweep_work)))) < fewest:
        return None
    settle(messages, sweeps, settings.loopy_damping, tolerance)
    before = messages.beliefs()
    messages.sweep(1, settings.loopy_damping)
    if np.abs((beliefs := messages.beliefs()) - before).mean() < usable:
        return beliefs, -messages.free_energy()
    return None


def _blend(sampled: Estimate, loopy: tuple[Floats, float] | None) -> Estimate:
    """Move towards the loopy beliefs as far as sampling noise explains their distance.

    This is James and Stein's estimator. It matters on large problems, which get few rounds.
    """
    if loopy is None:
        return sampled
    gap = loopy[0] - sampled.probabilities
    share = min(float(sampled.errors @ sampled.errors) / max(float(gap @ gap), 1e-300), 1.0)
    log_z = loopy[1] if sampled.log_z is None else sampled.log_z
    return sampled._replace(probabilities=sampled.probabilities + share * gap, log_z=log_z)
