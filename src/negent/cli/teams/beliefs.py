"""`negent teams beliefs`."""

from pathlib import Path
from typing import Literal

from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.teams._problem_options import DEFAULT_PROBLEM_OPTIONS, ProblemOptions


def command(
    files: list[Path],
    /,
    *,
    rule: Literal["sum", "max"] = "sum",
    temperature: float = 1.0,
    sweeps: int = 1000,
    damping: float = 0.5,
    reading: ProblemOptions = DEFAULT_PROBLEM_OPTIONS,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Run loopy belief propagation: quick, and exact only on trees.

    Parameters
    ----------
    files
        The problem, in any format that `solve` reads.
    rule
        sum gives marginals and the Bethe free energy; max gives max-marginals and regrets.
    temperature
        Decisions weigh exp(-cost / temperature).
    sweeps
        The most passes over the factors.
    damping
        The share of each old message that is kept.
    """
    from negent.teams import beliefs

    with output.working(inputs=reading.inputs(files)) as progress:
        found = beliefs(
            files,
            rule=rule,
            **vars(reading),
            temperature=temperature,
            sweeps=sweeps,
            damping=damping,
            progress=progress,
        )
    output.emit(found)
