"""The flags that say how a sensor table is read, which `watch` and `motifs` share."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class SensorOptions:
    """How to read.

    Parameters
    ----------
    ignore
        Columns or tags to leave out, with commas between them.
    controls
        Inputs such as set points or actions. Only the response to them is judged.
    running
        The column that says when the plant runs. Other rows are left out.
    time
        The time column, if it is not found.
    day_first
        Whether 01/02/2024 is in February, if the dates leave it open.
    """

    ignore: str = ""
    controls: str = ""
    running: str | None = None
    time: str | None = None
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None


DEFAULT_SENSOR_OPTIONS = SensorOptions()
