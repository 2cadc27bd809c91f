"""Feasible decisions drawn at a temperature: exactly where the width allows, else by tempering."""

import math
from collections.abc import Iterator

import numpy as np

from negent.core.arrays import Ints32
from negent.core.errors import InputError, check_limits
from negent.core.progress import Progress, silent
from negent.teams._sample.result import Samples
from negent.teams._sample.settings import Settings
from negent.teams.formats.evidence import Evidence
from negent.teams.formats.reading import ProblemLike, load
from negent.teams.inference.boltzmann import (
    cost_bound,
    impossible,
    inverse_temperature,
    nothing_found,
)
from negent.teams.inference.elimination import ExactSum, can_reach
from negent.teams.inference.tempering.ladder import Ladder
from negent.teams.inference.tempering.target import Target
from negent.teams.model.limits import within_memory
from negent.teams.model.lowering import Lowered, lower
from negent.teams.model.problem import Problem

MAX_SAMPLED_VALUES = 2**25


@within_memory()
def sample(
    problem: ProblemLike,
    *,
    count: int = 10,
    temperature: float = 1.0,
    evidence: Evidence = None,
    colors: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Samples:
    """Draw feasible decisions, each with probability proportional to exp(-cost / temperature).

    Parameters
    ----------
    problem
        A `Model`, a `Problem`, or the path of a file (or of several that form one problem).
    count
        How many to draw.
    temperature
        In the unit of the objective. At 1, a probabilistic model is sampled as it stands.
    evidence, colors, format, encoding
        As in `read`.
    seed
        Seed of the random numbers.
    progress
        Called with (stage, done, total).

    Returns
    -------
    Samples
        The decisions and their costs. After Ctrl-C, those drawn so far.

    References
    ----------
    Syed, Bouchard-Côté, Deligiannidis and Doucet, "Non-reversible parallel tempering", 2022.
    """
    check_limits(seed=seed)
    if count < 1:
        raise InputError(f"count must be 1 or more, not {count}")
    problem = load(problem, evidence, colors, format, encoding)
    if count * max(len(problem.sizes), 1) > MAX_SAMPLED_VALUES:
        raise InputError(f"count times variables may be at most {MAX_SAMPLED_VALUES:,}")
    return draw(problem, Settings(), count, temperature, seed, progress)


def draw(
    problem: Problem,
    settings: Settings,
    count: int,
    temperature: float,
    seed: int = 0,
    progress: Progress = silent,
) -> Samples:
    """Lower; then eliminate and draw backwards, or else temper."""
    beta, rng, lowered = (
        inverse_temperature(problem, temperature),
        np.random.default_rng(seed),
        lower(problem),
    )
    bound, exact = cost_bound(problem, lowered), ExactSum.of(lowered)
    if exact is None:
        batches = _tempered(
            Target(lowered, beta, bound, settings, rng), settings, count, rng, progress
        )
    elif exact.log_z(beta, progress) == -math.inf:
        raise impossible(problem)
    elif can_reach(lowered, bound):
        batches = _accepted(exact, lowered, bound, settings.patience, rng)
    else:
        batches = iter([exact.draw(count, rng)])
    drawn, missing = [], count
    try:
        while missing:
            drawn.append(next(batches)[:missing])
            missing -= len(drawn[-1])
    except KeyboardInterrupt:
        if not drawn:
            raise
    decisions = lowered.expand(np.concatenate(drawn))
    costs = [problem.objective(total) for total in problem.totals(decisions)]
    decisions = decisions[:, : problem.shown]
    return Samples(problem, decisions, costs, temperature, exact is not None, len(costs) < count)


def _accepted(
    exact: ExactSum, lowered: Lowered, bound: float, batch: int, rng: np.random.Generator
) -> Iterator[Ints32]:
    """Rejection sampling, under the problem's bound on the total."""
    while kept := [row for row in exact.draw(batch, rng) if lowered.cost(row) < bound]:
        yield np.array(kept)
    raise nothing_found()


def _tempered(
    target: Target, settings: Settings, count: int, rng: np.random.Generator, progress: Progress
) -> Iterator[Ints32]:
    ladder, (entries, fewest, most) = Ladder(target, rng), settings.warm_up
    warm_up = min(max(entries // (target.step_entries * target.most_rungs), fewest), most)
    drawn, last = 0, warm_up
    while ladder.rounds <= last + settings.patience:
        progress("tempering", min(ladder.rounds, warm_up) + drawn, warm_up + count)
        ladder.advance(1)
        if ladder.rounds > warm_up and ladder.feasible:
            yield ladder.decision()[None].copy()
            drawn, last = drawn + 1, ladder.rounds
    raise nothing_found()
