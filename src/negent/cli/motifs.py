"""`negent motifs`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    file: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    ignore: str = "",
    controls: str = "",
    running: str | None = None,
    time: str | None = None,
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None,
    seed: int = 0,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find the cycles in a sensor trace, and where its regimes came in a wrong order.

    Parameters
    ----------
    file
        A CSV or Parquet table of sensors or of an agent's steps, or - for standard input.
    ignore
        Columns or tags to leave out, with commas between them.
    controls
        Inputs such as actions. Regimes are then ways of responding to them, not levels.
    running
        The column that says when the plant runs. Other rows are left out.
    time
        The time column, if it is not found.
    day_first
        Whether 01/02/2024 is in February, if the dates leave it open.
    seed
        The seed of the search for regimes.
    """
    from negent.bridges import motifs

    with output.working(inputs=[file]) as progress:
        result = motifs(
            file,
            ignore=ignore,
            controls=controls,
            running=running,
            time=time,
            day_first=day_first,
            seed=seed,
            progress=progress,
        )
    output.emit(result)
