"""`negent spikes entropy`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.flags import Cluster, Threads
from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.spikes._reading import DEFAULT_READING, Reading, split_names


def command(
    file: Path,
    /,
    *,
    bin_width: Annotated[float | None, Parameter(name="--bin")] = None,
    delays: int = 10,
    history: int = 1,
    source_history: int = 1,
    sources: str | None = None,
    targets: str | None = None,
    joint: bool = False,
    given: str | None = None,
    given_delay: int = 1,
    counts: bool = False,
    window: float | None = None,
    threads: Threads = None,
    cluster: Cluster = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Measure transfer entropy for every source, target and delay.

    Parameters
    ----------
    file
        A recording, or a matrix of discrete series.
    bin_width
        Seconds per bin: 0.001, or one column of a matrix.
    delays
        Measure at delays of 1 to this many bins.
    history
        Past bins of the target to condition on.
    source_history
        Bins of the source that make its state.
    sources
        The units to measure from, such as 3,7; all by default.
    targets
        The units to measure to; all by default.
    joint
        Take the sources together, as one.
    given
        Units to condition on.
    given_delay
        How many bins back the given units are read.
    counts
        Tell apart how many spikes a bin holds, not only whether it holds any.
    window
        Also measure in consecutive windows of this many seconds.
    """
    from negent.spikes import entropy

    with output.working(inputs=reading.inputs(file)) as progress:
        result = entropy(
            file,
            bin_width=bin_width,
            delays=delays,
            history=history,
            source_history=source_history,
            sources=split_names(sources),
            targets=split_names(targets),
            joint=joint,
            given=split_names(given),
            given_delay=given_delay,
            counts=counts or None,
            window=window,
            threads=threads,
            cluster=cluster,
            progress=progress,
            **reading.options(),
        )
    output.emit(result)
