"""The `marginals` job: exact where the width allows, else tempered, with its own error."""

import math
from concurrent.futures import wait
from time import perf_counter
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError, check_limits
from negent.core.progress import Progress, silent
from negent.core.workers import workers
from negent.teams.model.loading import Evidence, ProblemLike, load
from negent.teams.model.lowering import lower
from negent.teams.model.ragged import reduce_rows
from negent.teams.perception.drawing import impossible, inverse_temperature, nothing_found
from negent.teams.perception.minsum import table_sizes
from negent.teams.perception.propagation import settle
from negent.teams.perception.results import Marginals
from negent.teams.perception.sum_product import SumProduct, normalised
from negent.teams.perception.summing import ExactSum
from negent.teams.perception.target import Target
from negent.teams.perception.tempering import Ladder
from negent.teams.perception.unrolling import spread

LADDERS = 4
# Estimated mean errors at which a run stops early, and at which it counts as converged.
GOOD_ENOUGH, CONVERGED = 0.001, 0.01
_FEWEST_ROUNDS = 256
_BATCH_ENTRIES = 2**23
_LOOPY_ENTRIES = 2**27


class _Estimate(NamedTuple):
    probabilities: Floats
    errors: Floats
    log_z: float | None
    log_z_error: float | None


def marginals(
    problem: ProblemLike,
    *,
    evidence: Evidence = None,
    colors: int | None = None,
    temperature: float = 1.0,
    exact: bool | None = None,
    time: float = 10.0,
    work: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Marginals:
    """The probability of each value of each variable, and ln Z.

    Parameters
    ----------
    problem
        A model, a problem, or files.
    evidence, colors
        As in `read`.
    temperature
        Decisions weigh ``exp(-cost / temperature)``; at 1, as a UAI or BIF file means them to.
    exact
        True refuses a problem that is too wide to sum exactly. False always estimates.
    time
        Seconds for an estimate. It stops sooner once its mean error is under 0.001.
    work
        Rounds for an estimate, in place of `time`. A result's `work` repeats it.
    """
    if not time > 0 or (work is not None and work < 1):
        raise InputError("time and work must be above 0")
    check_limits(seed=seed)
    loaded = load(problem, evidence=evidence, colors=colors)
    beta, lowered = inverse_temperature(loaded, temperature), lower(loaded)
    bound = loaded.upper_bound - lowered.constant
    if not bound > 0:
        raise impossible(loaded)

    summed = ExactSum.of(lowered) if exact is not False or not len(lowered.graph.size) else None
    log_z = None if summed is None else summed.log_z_below(beta, bound, progress)
    if log_z == -math.inf:
        raise impossible(loaded)
    if summed is not None and log_z is not None:
        found, rounds = _Estimate(summed.marginals(), np.zeros(len(lowered.values)), log_z, 0.0), 0
    elif exact:
        cause = "it is too wide" if summed is None else "its upper bound cuts off likely decisions"
        raise InputError(f"the problem cannot be summed exactly: {cause}", loaded.source)
    else:
        rng = np.random.default_rng(seed)
        target = Target(lowered, beta, bound, rng)
        ladders = [Ladder(target, child) for child in rng.spawn(LADDERS)]
        loopy = _loopy(target)
        rounds = _climb(ladders, time, work, threads, progress)
        found = _blend(_pooled(ladders), loopy)
    return Marginals(
        loaded,
        spread(lowered, loaded.sizes, found.probabilities, 1.0, 0.0),
        converged=not rounds or _mean_error(found, ladders[0]) <= CONVERGED,
        log_z=None if found.log_z is None else found.log_z - beta * lowered.constant,
        log_z_error=found.log_z_error,
        errors=spread(lowered, loaded.sizes, found.errors, 0.0, 0.0),
        work=rounds,
    )


def _climb(
    ladders: list[Ladder], time: float, work: int | None, threads: int | None, progress: Progress
) -> int:
    """Advance all ladders by the same rounds, and return how many."""
    target = ladders[0].target
    batch = min(max(_BATCH_ENTRIES // (target.step_entries * target.most_rungs), 1), 32)
    ladders[0].advance(1)  # compiles, before the clock starts
    start, rounds = perf_counter(), 0
    with workers(threads) as pool:
        while True:
            rounds = min(rounds + batch, work or rounds + batch)
            running = [pool.submit(ladder.advance, rounds - ladder.rounds) for ladder in ladders]
            try:
                for future in running:
                    future.result()
                done, total = (rounds, work) if work else (perf_counter() - start, time)
                progress("tempering", min(done, total), total)
                if done >= total or (not work and rounds >= _FEWEST_ROUNDS and _settled(ladders)):
                    return rounds
            except KeyboardInterrupt:
                wait(running)
                return rounds


def _settled(ladders: list[Ladder]) -> bool:
    found = all(ladder.stages[0].feasible for ladder in ladders)
    return found and _mean_error(_pooled(ladders), ladders[0]) < GOOD_ENOUGH


def _mean_error(estimate: _Estimate, ladder: Ladder) -> float:
    return float(
        reduce_rows(np.maximum, estimate.errors, ladder.target.whole.graph.first, 0).mean()
    )


def _pooled(ladders: list[Ladder]) -> _Estimate:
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
        return _Estimate(mean, errors, None, None)
    return _Estimate(
        mean, errors, np.mean(logs).item(), np.std(logs).item() / (len(logs) - 1) ** 0.5
    )


def _loopy(target: Target) -> tuple[Floats, float] | None:
    """Loopy beliefs and Bethe's ln Z, if they settle soon."""
    if target.counts_states:
        return None
    messages = SumProduct(target.whole.graph, target.beta)
    _, settled = settle(
        messages,
        min(max(int(_LOOPY_ENTRIES / (1 + table_sizes(target.whole.graph).sum())), 20), 300),
        0.2,
    )
    return (messages.beliefs(), -messages.free_energy()) if settled else None


def _blend(sampled: _Estimate, loopy: tuple[Floats, float] | None) -> _Estimate:
    """Move towards the loopy beliefs as far as sampling noise explains their distance.

    This is James and Stein's estimator. It matters on large problems, which get few rounds.
    """
    if loopy is None:
        return sampled
    gap = loopy[0] - sampled.probabilities
    share = min(float(sampled.errors @ sampled.errors) / max(float(gap @ gap), 1e-300), 1.0)
    log_z = loopy[1] if sampled.log_z is None else sampled.log_z
    return sampled._replace(probabilities=sampled.probabilities + share * gap, log_z=log_z)
