"""What `replay` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.results import Listing, Result, counted
from negent.spikes._replay.line_fit import LEVEL
from negent.spikes.formats.groups import Group
from negent.spikes.recording.recording import Recording

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_DIRECTIONS = ("forward", "reverse")


class ReplayEvent(NamedTuple):
    """A candidate event and the line that fits it best, which means little unless `significant`.

    Attributes
    ----------
    sequence, direction
        The sequence's index in the model, and "forward" or "reverse".
    speed
        How many times faster than the model it runs.
    p, significant
        The share of shuffled orders that fit as well, and whether that is at most 0.05.
    units
        The number of the sequence's members that fire in the event.
    """

    start: float
    stop: float
    sequence: int
    direction: str
    speed: float
    p: float
    significant: bool
    units: int
    group: Group = None


@dataclass(frozen=True, repr=False, eq=False)
class Replay(Result):
    """Every candidate event, and the model's `lags` in seconds as [sequence, unit], or NaN."""

    events: tuple[ReplayEvent, ...]
    lags: Floats
    recording: Recording
    interrupted: bool = False

    @property
    def significant(self) -> list[ReplayEvent]:
        """The significant events, the surest first."""
        found = (event for event in self.events if event.significant)
        return sorted(found, key=lambda event: (event.p, -event.units))

    @property
    def p(self) -> float:
        """The binomial chance of so many significant events, were there no replay."""
        from scipy.special import bdtrc

        found = len(self.significant)
        return float(bdtrc(found - 1, len(self.events), LEVEL)) if found else 1.0

    def summary(self) -> str:
        if not self.events:
            return "no candidate event"
        found = self.significant
        reverse = sum(event.direction == "reverse" for event in found)
        return (
            f"{len(found):,} of {counted(len(self.events), 'event')} significant "
            f"({len(found) - reverse:,} forward, {reverse:,} reverse); chance would give up to "
            f"{LEVEL * len(self.events):,.1f} (p = {self.p:.2g})"
        )

    @property
    def _columns(self) -> tuple[str, ...]:
        is_grouped = any(event.group is not None for event in self.events)
        return ReplayEvent._fields if is_grouped else ReplayEvent._fields[:-1]

    def to_dict(self) -> dict[str, Any]:
        events = [event._asdict() for event in self.events]
        return {"events": events, "p": self.p, "interrupted": self.interrupted}

    def to_frame(self) -> pd.DataFrame:
        """One row per candidate."""
        import pandas as pd

        return pd.DataFrame(self.events, columns=ReplayEvent._fields)[list(self._columns)]

    def listings(self) -> list[Listing]:
        found, counts = self.significant, []
        for sequence in sorted({event.sequence for event in found}):
            own = [event for event in found if event.sequence == sequence]
            ways = [sum(event.direction == way for event in own) for way in _DIRECTIONS]
            counts.append((sequence, *ways, round(np.median([event.speed for event in own]), 1)))
        columns = [name for name in self._columns if name != "significant"]
        digits = {"start": 4, "stop": 4, "speed": 1, "p": 4}
        rows = [
            [round(row[name], digits[name]) if name in digits else row[name] for name in columns]
            for row in map(ReplayEvent._asdict, found)
        ]
        return [
            Listing("By sequence", ["sequence", *_DIRECTIONS, "median speed"], counts),
            Listing("Significant events", columns, rows),
        ]

    def figures(self) -> dict[str, Figure]:
        from negent.spikes._replay import plots

        ps, figures = np.array([event.p for event in self.events]), {}
        if found := self.significant:
            shown = [
                (e.start, e.stop, self.lags[e.sequence], e.speed, e.direction, e.sequence, e.p)
                for e in found
            ]
            figures["The surest replays"] = plots.rasters(self.recording, shown)
        speeds = {way: [e.speed for e in found if e.direction == way] for way in _DIRECTIONS}
        figures["Against chance"] = plots.overview(ps, LEVEL, speeds)
        return figures
