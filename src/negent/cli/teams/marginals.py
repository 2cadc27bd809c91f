"""`negent teams marginals`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    files: list[Path],
    /,
    *,
    evidence: str | None = None,
    colors: int | None = None,
    temperature: float = 1.0,
    exact: Annotated[bool | None, Parameter(negative="--no-exact")] = None,
    time: float = 10.0,
    work: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    result: Path | None = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find the probability of every value, exactly where the problem allows.

    Parameters
    ----------
    files
        The problem, in any format that `solve` reads.
    evidence
        A file of observed values, or pairs such as smoke=yes,xray=no.
    colors
        The number of colours, for a .col graph.
    temperature
        Decisions weigh exp(-cost / temperature).
    exact
        Refuse to estimate; or, with --no-exact, always estimate.
    time
        Seconds for an estimate.
    work
        Rounds for an estimate, in place of --time; it repeats an earlier run.
    seed
        The seed of an estimate.
    threads
        Threads for an estimate; all cores by default.
    result
        Write a UAI competition result to this .MAR or .PR file.
    """
    from negent.teams import marginals
    from negent.teams.formats.answers import marginals_task, write_marginals

    if result is not None:
        marginals_task(result)
    with output.working(inputs=[*files, evidence], outputs=[result]) as progress:
        found = marginals(
            files,
            evidence=evidence,
            colors=colors,
            temperature=temperature,
            exact=exact,
            time=time,
            work=work,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    if result is not None:
        write_marginals(result, found.problem.sizes, found.probabilities, found.log_z)
    output.emit(found)
