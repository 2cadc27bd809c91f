"""`negent teams run`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.flags import Cluster, Threads
from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.teams._problem_options import DEFAULT_PROBLEM_OPTIONS, ProblemOptions
from negent.core.errors import InputError


def command(
    files: list[Path],
    /,
    *,
    agents: int | None = None,
    rounds: int = 300,
    then: list[Path] | None = None,
    fixed: bool = False,
    budget: int | None = None,
    beliefs: Annotated[bool, Parameter(negative="--no-beliefs")] = True,
    drop: list[str] | None = None,
    ignore_owners: bool = False,
    seed: int = 0,
    threads: Threads = None,
    cluster: Cluster = None,
    reading: ProblemOptions = DEFAULT_PROBLEM_OPTIONS,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Let a team of agents decide by messages, and reorganise itself.

    Parameters
    ----------
    files
        The problem, in any format that `solve` reads.
    agents
        How many. By default those that the file names, or else 8.
    rounds
        Rounds of messages for each problem.
    then
        A changed version of the problem, which takes over next. May be repeated.
    fixed
        Keep the first division of the variables.
    budget
        The most messages of beliefs or values that an agent may send in a round.
    beliefs
        With --no-beliefs the agents only search locally.
    drop
        AGENT@ROUND, such as agent3@60: that agent drops out then. May be repeated.
    ignore_owners
        Disregard the agents, owners and capacities that the file names.
    seed
        Seed of the random numbers.
    """
    from negent.teams import run

    with output.working(inputs=reading.inputs([*files, *(then or ())])) as progress:
        result = run(
            files,
            agents=agents,
            rounds=rounds,
            then=then or (),
            fixed=fixed,
            budget=budget,
            beliefs=beliefs,
            drop=dict(map(_dropout, drop or ())),
            ignore_owners=ignore_owners,
            **vars(reading),
            seed=seed,
            threads=threads,
            cluster=cluster,
            progress=progress,
        )
    output.emit(result)


def _dropout(text: str) -> tuple[str, int]:
    agent, _, when = text.rpartition("@")
    if not (agent and when.isdecimal() and len(when) < 20):
        raise InputError(f"--drop takes AGENT@ROUND, such as agent3@60, not {text[:60]!r}")
    return agent, int(when)
