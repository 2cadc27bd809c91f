"""`negent dreams simulate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.flags import Encoding, Threads
from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    plant: Path,
    inputs: Path,
    /,
    *,
    warm_up: int | None = None,
    time: str | None = None,
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None,
    encoding: Encoding = None,
    threads: Threads = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Say what a fitted plant would do under the controls of a table.

    Parameters
    ----------
    plant
        A plant that `fit --save` wrote.
    inputs
        A CSV or Parquet table with a column for each control.
    warm_up
        The outputs are read in the first so many rows only, 20 by default.
    time
        The time column, if it is not found.
    day_first
        Whether 01/02/2024 is in February, if the dates leave it open.
    """
    from negent.dreams import simulate

    with output.working(inputs=[plant, inputs]) as progress:
        result = simulate(
            plant,
            inputs,
            warm_up=warm_up,
            time=time,
            day_first=day_first,
            encoding=encoding,
            threads=threads,
            progress=progress,
        )
    output.emit(result)
