"""`negent teams beliefs`."""

from pathlib import Path
from typing import Literal

from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    files: list[Path],
    /,
    *,
    rule: Literal["sum", "max"] = "sum",
    evidence: str | None = None,
    colors: int | None = None,
    temperature: float = 1.0,
    sweeps: int = 1000,
    damping: float = 0.5,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Run loopy belief propagation: quick, and exact only on trees.

    Parameters
    ----------
    files
        The problem, in any format that `solve` reads.
    rule
        sum gives marginals and the Bethe free energy; max gives max-marginals and regrets.
    evidence
        A file of observed values, or pairs such as smoke=yes,xray=no.
    colors
        The number of colours, for a .col graph.
    temperature
        Decisions weigh exp(-cost / temperature).
    sweeps
        The most passes over the factors.
    damping
        The share of each old message that is kept.
    """
    from negent.teams import beliefs

    with output.working(inputs=[*files, evidence]) as progress:
        found = beliefs(
            files,
            rule=rule,
            evidence=evidence,
            colors=colors,
            temperature=temperature,
            sweeps=sweeps,
            damping=damping,
            progress=progress,
        )
    output.emit(found)
