"""`negent spikes sequences`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from negent.cli.flags import Threads
from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.spikes._reading import DEFAULT_READING, By, Reading


def command(
    file: Path,
    /,
    *,
    count: int | None = None,
    duration: float | None = None,
    bin_width: Annotated[float | None, Parameter(name="--bin")] = None,
    condition: str | None = None,
    by: By = None,
    model: Path | None = None,
    save: Path | None = None,
    seed: int = 0,
    threads: Threads = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find groups of units that fire in the same order again and again, or merely together.

    Parameters
    ----------
    file
        Spike times or calcium traces: NWB, a Phy folder, CSV, .npy, .npz or .mat.
    count
        Find the best so many. By default, all that are significant.
    duration
        Seconds within which a sequence runs. By default, chosen from the data.
    bin_width
        Seconds per bin. By default a fiftieth of the duration.
    condition
        The column of the table of --epochs that labels each trial.
    model
        Find the sequences of this saved model, and learn none.
    save
        Save the sequences as a model.
    seed
        Fixes the search's random choices.
    """
    from negent.spikes import sequences

    with output.working(inputs=[*reading.inputs(file), model], outputs=[save]) as progress:
        result = sequences(
            file,
            count,
            duration,
            bin_width,
            condition=condition,
            by=by,
            model=model,
            seed=seed,
            threads=threads,
            progress=progress,
            **reading.options(),
        )
    if save is not None:
        result.save(save)
    output.emit(result)
