"""`negent teams sample`."""

from pathlib import Path

from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    files: list[Path],
    /,
    *,
    count: int = 10,
    temperature: float = 1.0,
    evidence: str | None = None,
    colors: int | None = None,
    seed: int = 0,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Draw feasible decisions, the cheaper ones more often.

    Parameters
    ----------
    files
        The problem, in any format that `solve` reads.
    count
        How many to draw.
    temperature
        A decision's probability is proportional to exp(-cost / temperature).
    evidence
        Observed variables: a file, or NAME=VALUE,NAME=VALUE.
    colors
        The number of colours, for a .col graph.
    seed
        Seed of the random numbers.
    """
    from negent.teams.control.sampling import sample

    with output.working(inputs=[*files, evidence]) as progress:
        result = sample(
            files,
            count=count,
            temperature=temperature,
            evidence=evidence,
            colors=colors,
            seed=seed,
            progress=progress,
        )
    output.emit(result)
