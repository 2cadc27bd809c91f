"""`negent teams sample`."""

from pathlib import Path

from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.teams._problem_options import DEFAULT_PROBLEM_OPTIONS, ProblemOptions


def command(
    files: list[Path],
    /,
    *,
    count: int = 10,
    temperature: float = 1.0,
    seed: int = 0,
    reading: ProblemOptions = DEFAULT_PROBLEM_OPTIONS,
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
    seed
        Seed of the random numbers.
    """
    from negent.teams import sample

    with output.working(inputs=reading.inputs(files)) as progress:
        result = sample(
            files,
            count=count,
            temperature=temperature,
            **vars(reading),
            seed=seed,
            progress=progress,
        )
    output.emit(result)
