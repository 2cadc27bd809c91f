"""The `fit` job: a Bayesian network's tables from incomplete cases, by expectation-maximisation."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.core.errors import InputError, check_limits
from negent.core.io.files import PathLike
from negent.core.parallel import thread_count
from negent.core.progress import Progress, note, silent
from negent.teams._fit.expectation import Expectation
from negent.teams._fit.result import Fit
from negent.teams._fit.settings import Settings
from negent.teams.display import some_of
from negent.teams.formats.bif_writing import check_writable
from negent.teams.formats.cases import CasesLike, read_cases
from negent.teams.formats.networks import as_network, row_starts
from negent.teams.formats.reading import ProblemLike, load
from negent.teams.inference.network import Network
from negent.teams.model.limits import within_memory
from negent.teams.model.observations import Cases, surprise
from negent.teams.model.problem import Problem
from negent.teams.model.ragged import normalised, row_of


@within_memory()
def fit(
    network: ProblemLike,
    cases: CasesLike,
    *,
    save: PathLike | None = None,
    prior: float = Settings.prior,
    format: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Fit:
    """Learn the tables of a Bayesian network from cases, in which any cells may be missing.

    Parameters
    ----------
    network
        A file, a problem or a model. Only its variables, values and graph are used.
    cases
        A file, a DataFrame or dicts, as for `marginals`. A variable may have no column at all.
    save
        A ``.bif`` file to write the fitted network to.
    prior
        Cases to add to the count of each entry.
    format, encoding
        As in `read`.
    seed
        Matters only if a variable is never observed, or a case is too wide to sum.

    Returns
    -------
    Fit
        The fitted `network`, and the `log_likelihood` of the cases under it. After Ctrl-C, the
        last whole round's.

    References
    ----------
    Lauritzen, "The EM algorithm for graphical association models with missing data", 1995.
    """
    if not 1e-9 <= prior <= 1e9:
        raise InputError(f"the prior must be from 1e-9 to 1e9, not {prior}")
    check_limits(seed=seed)
    thread_count(threads)
    problem = as_network(load(network, {}, None, format, encoding))
    if save is not None:
        check_writable(problem, save)
    table = read_cases(problem, cases, encoding)
    found = learn(problem, table.cases, Settings(prior=prior), seed, threads, progress)
    if found.hidden:
        note(f"never observed, so their values may have changed places: {some_of(found.hidden)}")
    if save is not None:
        found.save(save)
    return replace(found, ignored=table.ignored)


class _Round(NamedTuple):
    """Tables, and what the cases say under them. `objective` includes the prior."""

    costs: Floats
    counts: Floats
    history: list[float]
    objective: float
    converged: bool


def learn(
    problem: Problem,
    cases: Cases,
    settings: Settings,
    seed: int = 0,
    threads: int | None = 1,
    progress: Progress = silent,
) -> Fit:
    """From each start, take expected counts and scale them to tables, until they settle."""
    distinct, places = cases.distinct()
    if not len(distinct.variables):
        raise InputError("the cases observe nothing")
    rng, network, weights = np.random.default_rng(seed), Network(problem, 1.0), np.bincount(places)
    expect = Expectation(network, distinct, weights.astype(float), settings, rng, threads)
    observed = np.zeros(len(problem.sizes), np.int64)
    observed[cases.variables] = (cases.codes >= 0).sum(axis=0)
    causes = (observed == 0) & network.relevant(distinct.variables.tolist())[0]
    rows = row_starts(problem)
    ends: dict[int, _Round] = {}
    interrupted = False
    try:
        for start in range(settings.starts if causes.any() else 1):
            costs = _start(problem, rows, causes, rng)
            for ends[start] in _rounds(expect, costs, rows, settings, int(observed.sum())):
                progress("fitting", sum(len(end.history) for end in ends.values()), None)
            if expect.states:  # there is no likelihood to compare starts by
                break
    except KeyboardInterrupt:
        if len(ends[0].history if ends else []) < 2:
            raise
        interrupted = True
    best = max(ends.values(), key=lambda end: end.objective)
    fitted = replace(problem, tables=replace(problem.tables, costs=best.costs))
    log_likelihood = best.history[-1] + expect.estimate(fitted, progress)
    return Fit(
        network=fitted,
        log_likelihood=log_likelihood,
        history=[log_likelihood] if expect.states else best.history[1:] or best.history,
        rounds=len(best.history) - 1,
        converged=best.converged,
        exact=not expect.states,
        cases=len(places),
        observed=observed,
        support=np.add.reduceat(best.counts, rows[:-1]),
        interrupted=interrupted,
    )


def _start(problem: Problem, rows: Ints, causes: Bools, rng: np.random.Generator) -> Floats:
    """Even rows, but random ones around a hidden cause, whose values would else stay alike."""
    tables = problem.tables
    random = np.bincount(row_of(tables.scope_start), causes[tables.scope]) > 0
    entries = np.repeat(random, tables.entries(problem.sizes).astype(np.int64))
    return surprise(normalised(1 + entries * rng.exponential(size=len(entries)), rows))


def _rounds(
    expect: Expectation, costs: Floats, rows: Ints, settings: Settings, cells: int
) -> Iterator[_Round]:
    """With sampled cases this is stochastic EM, whose last rounds' counts are averaged."""
    history: list[float] = []
    before, mean, (settling, averaged) = -math.inf, np.zeros(len(costs)), settings.sampled_rounds
    for done in range(settings.rounds + 1):
        counts, log_likelihood = expect(costs)
        history, objective = (
            [*history, log_likelihood],
            log_likelihood - settings.prior * costs.sum(),
        )
        settled = not expect.states and objective - before < settings.tolerance * cells
        yield _Round(costs, counts, history, objective, bool(settled))
        if settled or (expect.states and done == settling + averaged):
            return
        mean += (counts - mean) / (max(done - settling + 1, 1) if expect.states else 1)
        costs, before = surprise(normalised(np.maximum(mean, 0) + settings.prior, rows)), objective
