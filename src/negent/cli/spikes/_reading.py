"""The flags that say how to read a recording, shared by the spikes commands."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from negent.cli.flags import Encoding

if TYPE_CHECKING:
    from negent.spikes.formats.reading import ReadOptions

By = Annotated[
    str | None,
    Parameter(
        help="Take each value of this column by itself, such as probe or region. "
        "Wells are kept apart unasked; none joins them."
    ),
]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a recording.

    Parameters
    ----------
    time_unit
        The unit of the times, where the file does not state it.
    rate
        Samples per second, or columns per second of a matrix.
    labels
        Keep the units with one of these cluster labels, such as good,mua.
    units
        Keep these units, such as 3,7,12.
    epochs
        Keep these stretches: a table of start and stop, or an NWB interval table or tag.
    start
        When the recording began, in seconds.
    stop
        When the recording ended, in seconds.
    variable
        The variable of a .mat or .npz file, or a path into it such as session.spikes.
    units_in
        Which way a matrix lies, or cells of units and trials.
    keep_pauses
        Count long silences of all units as data.
    """

    time_unit: Literal["s", "ms", "us", "ns", "min", "h", "samples"] | None = None
    rate: float | None = None
    labels: str | None = None
    units: str | None = None
    epochs: str | None = None
    start: float | None = None
    stop: float | None = None
    variable: str | None = None
    units_in: Literal["rows", "columns"] | None = None
    keep_pauses: bool = False
    encoding: Encoding = None

    def options(self) -> ReadOptions:
        """The keywords for `negent.spikes.read`."""
        return {
            "time_unit": self.time_unit,
            "rate": self.rate,
            "labels": split_names(self.labels),
            "units": split_names(self.units),
            "epochs": self.epochs,
            "start": self.start,
            "stop": self.stop,
            "variable": self.variable,
            "units_in": self.units_in,
            "keep_pauses": self.keep_pauses,
            "encoding": self.encoding,
        }

    def inputs(self, file: Path) -> list[Path]:
        """Every file that reading may open, so that no output replaces one."""
        from negent.spikes.formats.reading import files_of

        return [
            *files_of(file),
            *([Path(self.epochs)] if self.epochs and Path(self.epochs).exists() else []),
        ]


DEFAULT_READING = Reading()


def split_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]
