"""The `marginals` job: exact where the width allows, else sampled, with its own error."""

from typing import Any

from negent.core.errors import InputError, check_limits
from negent.core.parallel import thread_count
from negent.core.progress import Progress, silent
from negent.teams._marginals.case_result import CaseMarginals
from negent.teams._marginals.cases import answer_cases
from negent.teams._marginals.estimation import Estimate, Limits
from negent.teams._marginals.information import explanation
from negent.teams._marginals.posterior import Inference
from negent.teams._marginals.result import Marginals, mean_error
from negent.teams._marginals.settings import Settings
from negent.teams.clock import Clock
from negent.teams.formats.cases import CasesLike, read_cases
from negent.teams.formats.evidence import Evidence
from negent.teams.formats.reading import ProblemLike, load, load_apart
from negent.teams.inference.boltzmann import inverse_temperature
from negent.teams.model.limits import within_memory
from negent.teams.model.observations import Observations, find_variables
from negent.teams.model.problem import Problem
from negent.teams.model.ragged import offsets


@within_memory()
def marginals(
    problem: ProblemLike,
    *,
    variables: Any = None,
    joint: bool = False,
    explain: bool = False,
    cases: CasesLike | None = None,
    evidence: Evidence = None,
    colors: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    temperature: float = 1.0,
    exact: bool | None = None,
    time: float = 10.0,
    work: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Marginals | CaseMarginals:
    """The probability of each value of each variable, or of some, and ln Z.

    Parameters
    ----------
    problem
        A model, a problem, or files.
    variables
        Names or handles of the only variables to answer for. What cannot matter to them is
        dropped, and a `Problem` that is asked again reuses its elimination order.
    joint
        Also give the probability of each combination of their values.
    explain
        Also give how far each observation moved them, and what each other variable would tell.
    cases
        A table (a file, a DataFrame, or dicts) with a column for each observed variable. Each
        row is answered by itself. An empty cell is unobserved; `evidence` holds in all rows.
    evidence, colors, format, encoding
        As in `read`.
    temperature
        Decisions weigh ``exp(-cost / temperature)``; at 1, as a UAI or BIF file means them to.
    exact
        True refuses a problem that is too wide to sum exactly. False always estimates.
    time
        Seconds for all estimates, set-up included. One stops sooner at a mean error of 0.001.
    work
        Rounds for an estimate, in place of `time`. A result's `work` repeats it.

    Returns
    -------
    Marginals or CaseMarginals
        The probabilities and ln Z, exact or with their standard errors; with `cases`, by case.

    References
    ----------
    Dechter, "Bucket elimination: a unifying framework for reasoning", 1999.
    Shachter, "Evaluating influence diagrams", 1986.
    Lindley, "On a measure of the information provided by an experiment", 1956.
    Syed, Bouchard-Côté, Deligiannidis and Doucet, "Non-reversible parallel tempering", 2022.
    """
    if not time > 0 or (work is not None and work < 1):
        raise InputError("time and work must be above 0")
    check_limits(seed=seed)
    thread_count(threads)
    if (joint or explain) and (variables is None or cases is not None):
        raise InputError("--joint and --explain need --variables, and cannot go with --cases")
    whole = variables is None and cases is None
    if whole:
        loaded = load(problem, evidence, colors, format, encoding)
    else:
        loaded, seen = load_apart(problem, evidence, colors, format, encoding)
    beta, limits = inverse_temperature(loaded, temperature), Limits(Clock(), time, work, progress)
    if whole:
        return infer(loaded, Settings(), beta, exact, limits, seed, threads)
    inference = Inference(loaded, Settings(), beta, exact, seed, threads)
    targets = range(loaded.shown) if variables is None else find_variables(loaded, variables)
    if cases is None:
        return ask(inference, seen, list(targets), joint, explain, limits)
    table = read_cases(loaded, cases, encoding)
    return answer_cases(inference, seen, table, list(targets), limits)


def infer(
    problem: Problem,
    settings: Settings,
    beta: float,
    exact: bool | None,
    limits: Limits,
    seed: int = 0,
    threads: int | None = 1,
) -> Marginals:
    """Lower; then sum by variable elimination, or else by likelihood weighting or tempering."""
    found, lowered = Inference(problem, settings, beta, exact, seed, threads).of_all(limits)
    share = len(problem.sizes) / max(len(lowered.variables), 1)  # fixed variables have no error
    error = share * mean_error(found.errors, offsets(problem.sizes))
    return _result(problem, found, error <= settings.converged)


def ask(
    inference: Inference,
    seen: Observations,
    targets: list[int],
    joint: bool,
    explain: bool,
    limits: Limits,
) -> Marginals:
    """Drop barren variables; eliminate the rest, or else estimate; then explain."""
    problem, first = inference.problem, limits.share(2) if explain else limits
    more: dict[str, Any] = {"variables": targets}
    if joint:
        found, more["joint_probabilities"], more["joint_errors"] = inference.joint(
            seen, targets, first
        )
    else:
        found = inference.of_some(seen, targets, first)
    if explain and not found.interrupted:
        more["explanation"] = explanation(inference, seen, targets, found, limits)
    error = found.rounds and mean_error(found.errors, offsets(problem.sizes[targets]))
    error = max(error, more["joint_errors"].max()) if joint else error
    return _result(problem, found, bool(error <= inference.settings.converged), **more)


def _result(problem: Problem, found: Estimate, precise: bool, **more: Any) -> Marginals:
    return Marginals(
        problem,
        found.probabilities,
        converged=precise and not found.interrupted,
        log_z=found.log_z,
        log_z_error=found.log_z_error,
        errors=found.errors,
        work=found.rounds,
        interrupted=found.interrupted,
        **more,
    )
