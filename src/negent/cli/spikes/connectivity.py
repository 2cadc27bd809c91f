"""`negent spikes connectivity`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.flags import Cluster, Threads
from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.spikes._reading import DEFAULT_READING, By, Reading


def command(
    file: Path,
    /,
    *,
    bin_width: Annotated[float | None, Parameter(name="--bin")] = None,
    max_delay: float | None = None,
    fdr: float = 0.02,
    by: By = None,
    compare: str | None = None,
    keep_indirect: bool = False,
    keep_artefacts: bool = False,
    graphml: Path | None = None,
    threads: Threads = None,
    cluster: Cluster = None,
    seed: Annotated[int, Parameter(show=False)] = 0,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find which units drive which, with the delay and sign of each edge.

    Parameters
    ----------
    file
        An NWB, CSV, text, .npy, .npz or .mat file, or a Phy or Kilosort folder.
    bin_width
        Seconds per bin: 0.001, or the step of the times if that is longer.
    max_delay
        The latest start of a response, in seconds: 0.02, and at least 5 bins.
    fdr
        The share of false edges that is accepted.
    compare
        A column of the --epochs table: test which edges differ between its conditions.
    keep_indirect
        Keep the edges that a chain or a common driver explains.
    keep_artefacts
        Keep the edges that look like marks of spike sorting.
    graphml
        Write the graph to this file.
    seed
        Accepted as by the other commands; this one draws no random numbers.
    """
    from negent.spikes import connectivity

    with output.working(inputs=reading.inputs(file), outputs=[graphml]) as progress:
        wiring = connectivity(
            file,
            bin_width=bin_width,
            max_delay=max_delay,
            fdr=fdr,
            prune=not keep_indirect,
            artefacts=not keep_artefacts,
            by=by,
            compare=compare,
            threads=threads,
            cluster=cluster,
            progress=progress,
            **reading.options(),
        )
    if graphml is not None:
        wiring.write_graphml(graphml)
    output.emit(wiring)
