"""`negent teams solve`."""

from pathlib import Path

from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    files: list[Path],
    /,
    *,
    time: float | None = None,
    work: int | None = None,
    target: float | None = None,
    evidence: str | None = None,
    colors: int | None = None,
    start: Path | None = None,
    result: Path | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find the best decision, and a bound. Ctrl-C keeps the best so far.

    Parameters
    ----------
    files
        The problem: UAI, WCSP, CFN, pyDCOP YAML, XCSP, CNF, WCNF, BIF, .col or .mc.
    time
        Seconds to search, not counting reading or compiling. 10 unless --work is given.
    work
        Stop after this much work instead, to repeat a run that had the same seed and threads.
    target
        Stop as soon as the objective is at least this good.
    evidence
        Observed variables: a file, or NAME=VALUE,NAME=VALUE.
    colors
        The number of colours, for a .col graph.
    start
        Start from the decision in a file that --out or --json wrote.
    result
        Write the decision as a UAI competition result file.
    seed
        Seed of the random numbers.
    threads
        All cores by default.
    cluster
        The address of a Dask scheduler, to search on its workers.
    """
    from negent.teams.control.solving import solve

    with output.working(inputs=[*files, evidence, start], outputs=[result]) as progress:
        solution = solve(
            files,
            time=time,
            work=work,
            target=target,
            start=start,
            evidence=evidence,
            colors=colors,
            seed=seed,
            threads=threads,
            cluster=cluster,
            progress=progress,
        )
    output.emit(solution)
    if result is not None:
        from negent.core.errors import NegentError
        from negent.teams.formats.answers import write_decision

        if not solution.feasible:
            raise NegentError(f"{result} was not written: there is no feasible decision")
        write_decision(result, solution.decision)
