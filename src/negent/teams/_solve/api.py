"""The best decision within a limit of time or work."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from negent.core.arrays import Ints32
from negent.core.errors import InputError, check_limits
from negent.core.parallel import thread_count
from negent.core.progress import Progress, silent
from negent.teams._solve.alternatives import with_alternatives
from negent.teams._solve.budget import Budget, Limits
from negent.teams._solve.conflicts import find_conflict
from negent.teams._solve.marginal_map import marginal_map
from negent.teams._solve.priorities import settle
from negent.teams._solve.result import Solution, describe
from negent.teams._solve.search import Search
from negent.teams._solve.settings import Settings
from negent.teams._solve.warm_start import Start, start_decision
from negent.teams.formats.evidence import Evidence
from negent.teams.formats.reading import ProblemLike, load, load_apart
from negent.teams.model.limits import within_memory
from negent.teams.model.problem import Problem

DEFAULT_SECONDS = 10.0


@within_memory()
def solve(
    problem: ProblemLike,
    *,
    over: Any = None,
    time: float | None = None,
    work: int | None = None,
    target: float | None = None,
    start: Start | None = None,
    alternatives: int = 0,
    differ: int | None = None,
    evidence: Evidence = None,
    colors: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Solution:
    """Find the best decision (the MAP or MPE). It stops on a proof, and keeps its best on Ctrl-C.

    Parameters
    ----------
    problem
        A `Model`, a `Problem`, or the path of a file (or of several that form one problem).
    over
        Names or handles. Find the likeliest values of these alone, with all other variables summed
        out (marginal MAP); `cost` is then -ln P(assignment, evidence).
    time
        Seconds to search, not counting reading or compiling. 10 unless `work` is given.
    work
        Stop after this much work instead; a million is about a second of one core. The same
        seed, threads and work give the same decision.
    target
        Stop as soon as the objective is at least this good.
    start
        An earlier `Solution`, a {variable: value} mapping, or a file that the command wrote.
        It may be partial, or for an earlier version of the problem.
    alternatives, differ
        Also find this many other good decisions, within the same time. Any two of all differ in
        at least `differ` variables; by default a tenth of them.
    evidence, colors, format, encoding
        As in `read`.
    seed
        Seed of the random numbers.
    threads
        All cores by default.
    cluster
        The address of a Dask scheduler, to search on each of its workers instead.
    progress
        Called with (stage, done, total) as the search goes on.

    Returns
    -------
    Solution
        The best decision found, its cost, and a bound; or the constraints that clash.

    References
    ----------
    Kirkpatrick, Gelatt and Vecchi, "Optimization by simulated annealing", 1983.
    Dechter, "Bucket elimination: a unifying framework for reasoning", 1999.
    Kolmogorov, "Convergent tree-reweighted message passing for energy minimization", 2006.
    Thompson and Dowsland, "A robust simulated annealing based examination timetabling system",
    1998.
    Lempitsky, Rother, Roth and Blake, "Fusion moves for Markov random field optimization", 2010.

    Examples
    --------
    >>> from negent.teams import Model
    >>> model = Model(maximize=True)
    >>> model.factor([model.variable("a"), model.variable("b")], [[0, 3], [2, 2]])
    >>> solve(model).assignment
    {'a': 0, 'b': 1}
    """
    check_limits(time=time, work=work, seed=seed, alternatives=alternatives, differ=differ)
    thread_count(threads)
    if over is not None:
        if alternatives:
            raise InputError("`alternatives` are whole decisions, so they cannot go with `over`")
        time = DEFAULT_SECONDS if time is None and work is None else time
        rest = partial(solve, time=time, work=work, target=target, start=start, encoding=encoding)
        rest = partial(rest, seed=seed, threads=threads, cluster=cluster, progress=progress)
        given = load_apart(problem, evidence, colors, format, encoding)
        return marginal_map(*given, over, rest, time, work, seed, threads, progress)
    problem = load(problem, evidence, colors, format, encoding)
    first = None if start is None else start_decision(problem, start, encoding)
    limits = Limits(DEFAULT_SECONDS if time is None and work is None else time, work, target)
    settings = Settings()
    search = partial(optimize, settings=settings, threads=threads, cluster=cluster)
    budget = Budget(search, limits, seed, progress)
    settled = partial(settle, budget=budget, target=target, tries=settings.limit_tries)
    best = settled(problem, until=1 / (1 + alternatives), start=first)
    if not alternatives:
        return best
    return with_alternatives(best, alternatives, differ, budget, settled)


def optimize(
    problem: Problem,
    settings: Settings,
    limits: Limits,
    start: Ints32 | None = None,
    seed: int = 0,
    threads: int | None = 1,
    cluster: str | None = None,
    progress: Progress = silent,
    explain: bool = True,
) -> Solution:
    """Lower and reduce; eliminate, or else race the portfolio; name a conflict, if there is one."""
    seconds, work, target = limits

    def going_on() -> bool:
        elapsed = search.clock.seconds()
        progress("solving", *((search.work, work) if seconds is None else (elapsed, seconds)))
        if target is not None and search.reached(target):
            return False
        return search.horizon.within_limits(search.work)

    search = Search(problem, settings, seed, start, limits)
    try:
        if not search.eliminate():
            search.race(going_on, threads, cluster)
    except KeyboardInterrupt:
        if search.cost == math.inf:
            raise
        search.interrupted = True
    solution = _solution(search)
    if not solution.infeasible or not explain:
        return solution
    limit = max(settings.conflict_work, work or 0, 1e6 * (seconds or 0) - search.work)
    return _with_conflict(solution, search, limit, progress)


def _solution(search: Search) -> Solution:
    problem, decision = search.problem, search.decision()
    total = problem.total(decision)
    feasible = total < math.inf
    optimal = search.settled and feasible
    infeasible = search.settled and search.cost >= search.goal.ceiling and not feasible
    bound = total if optimal else min(search.total_bound, total)
    seconds = search.clock.seconds()
    history = search.history[:-1] + [(when, total) for when, _ in search.history[-1:]]
    bounds = [] if infeasible else [(when, min(at, bound)) for when, at in search.bounds]
    return Solution(
        problem=problem,
        decision=decision,
        cost=problem.objective(total) if feasible else None,
        bound=None if infeasible else problem.objective(bound),
        optimal=optimal,
        seconds=seconds,
        history=[(when, problem.objective(cost)) for when, cost in history if feasible],
        bound_history=[(when, problem.objective(cost)) for when, cost in bounds],
        work=search.horizon.reported(search.work),
        infeasible=infeasible,
        interrupted=search.interrupted,
    )


def _with_conflict(
    solution: Solution, search: Search, limit: float, progress: Progress
) -> Solution:
    def going_on(spent: int) -> bool:
        progress("naming the conflict", spent, None)
        return spent < limit

    problem = search.problem
    conflict = find_conflict(problem, search.settings, search.work, going_on)
    if conflict.observed:
        values = {variable: problem.evidence[variable] for variable in conflict.observed[:10]}
        facts = [f"{problem.names[k]}={problem.labels_of(k)[value]}" for k, value in values.items()]
        facts += ["..."] * (len(conflict.observed) > len(values))
        raise InputError(f"the evidence is impossible: {', '.join(facts)}", problem.source)
    factors = [describe(problem, factor) for factor in conflict.factors]
    stopped = solution.interrupted or conflict.interrupted
    return replace(solution, conflict=factors, seconds=search.clock.seconds(), interrupted=stopped)
