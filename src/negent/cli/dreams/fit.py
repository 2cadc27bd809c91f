"""`negent dreams fit`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.flags import Cluster, Encoding, Threads
from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    logs: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    controls: str,
    save: Path | None = None,
    ignore: str = "",
    running: str | None = None,
    time: str | None = None,
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None,
    encoding: Encoding = None,
    seed: int = 0,
    threads: Threads = None,
    cluster: Cluster = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Learn from its logs how a plant answers its controls.

    Parameters
    ----------
    logs
        CSV or Parquet tables, wide or as tag, time and value.
    controls
        The inputs, with commas between them. Every other column is modelled.
    save
        Keep the plant in this file, for simulate and train.
    ignore
        Columns or tags to leave out, with commas between them.
    running
        The column that says when the plant runs. Other rows are left out.
    time
        The time column, if it is not found.
    day_first
        Whether 01/02/2024 is in February, if the dates leave it open.
    seed
        The same seed gives the same plant.
    """
    from negent.dreams import fit

    with output.working(inputs=logs, outputs=[save]) as progress:
        result = fit(
            logs,
            controls=controls,
            ignore=ignore,
            running=running,
            time=time,
            day_first=day_first,
            encoding=encoding,
            save=save,
            seed=seed,
            threads=threads,
            cluster=cluster,
            progress=progress,
        )
    output.emit(result)
