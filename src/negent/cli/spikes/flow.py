"""`negent spikes flow`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from negent.cli.flags import Cluster, Encoding, Threads
from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    file: Path,
    /,
    *,
    estimator: Literal["gaussian", "ksg"] = "gaussian",
    delays: int = 5,
    fdr: float = 0.05,
    ignore: str = "",
    time: str | None = None,
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None,
    encoding: Encoding = None,
    seed: int = 0,
    threads: Threads = None,
    cluster: Cluster = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find which continuous signals drive which, by conditional transfer entropy.

    Parameters
    ----------
    file
        A CSV, Parquet or .npy table: a row for each time step, a column for each signal.
    estimator
        gaussian finds linear influence; ksg finds any, and is far slower.
    delays
        Try delays of 1 to this many rows.
    fdr
        The share of false edges that is accepted.
    ignore
        Columns to leave out, such as label,trial.
    time
        The time column, if it is not found by itself.
    day_first
        How to read dates such as 01/02/2024.
    seed
        Fixes the shifts and the order of ties of ksg.
    """
    from negent.spikes import flow

    with output.working(inputs=[file]) as progress:
        result = flow(
            file,
            estimator=estimator,
            delays=delays,
            fdr=fdr,
            ignore=ignore,
            time=time,
            day_first=day_first,
            encoding=encoding,
            seed=seed,
            threads=threads,
            cluster=cluster,
            progress=progress,
        )
    output.emit(result)
