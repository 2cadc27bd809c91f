"""`negent spikes replay`."""

from pathlib import Path

from negent.cli.flags import Threads
from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.spikes._reading import DEFAULT_READING, By, Reading


def command(
    file: Path,
    /,
    *,
    model: Path,
    events: Path | None = None,
    by: By = None,
    seed: int = 0,
    threads: Threads = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find a model's sequences again, forward or in reverse and at any speed.

    Parameters
    ----------
    file
        Spike times or calcium traces: NWB, a Phy folder, CSV, .npy, .npz or .mat.
    model
        A model that `sequences --save` wrote.
    events
        The candidates: a table of start and stop, or an NWB interval table. By default, the
        bursts of the sequences' members.
    seed
        Fixes the permutations.
    """
    from negent.spikes import replay

    with output.working(inputs=[*reading.inputs(file), model, events]) as progress:
        result = replay(
            file,
            model,
            events,
            by=by,
            seed=seed,
            threads=threads,
            progress=progress,
            **reading.options(),
        )
    output.emit(result)
