"""`negent spikes bursts`."""

from pathlib import Path

from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.spikes._reading import DEFAULT_READING, By, Reading


def command(
    file: Path,
    /,
    *,
    window: float | None = None,
    min_units: int = 3,
    by: By = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find network bursts, in which many units fire together.

    Parameters
    ----------
    file
        Spike times or calcium traces: NWB, a Phy folder, CSV, .npy, .npz or .mat.
    window
        Seconds within which units count as active together. By default, chosen from the data.
    min_units
        The fewest units of a burst.
    """
    from negent.spikes import bursts

    with output.working(inputs=reading.inputs(file)) as progress:
        result = bursts(file, window, min_units, by=by, progress=progress, **reading.options())
    output.emit(result)
