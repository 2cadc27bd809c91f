"""What `bursts` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.results import Listing, Result, counted
from negent.spikes.formats.groups import Group
from negent.spikes.recording.recording import Recording, Unit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_COLUMNS = ("start", "stop", "units", "spikes", "strength")


@dataclass(frozen=True)
class Burst:
    """A network burst.

    Attributes
    ----------
    start, stop
        Its first and last spike, in seconds.
    members, spikes
        The units that fire in it, and the number of their spikes.
    strength
        -ln of the number of windows as full as its fullest that independent units would give.
    """

    start: float
    stop: float
    members: tuple[Unit, ...]
    spikes: int
    strength: float
    group: Group = None

    @property
    def units(self) -> int:
        """The number of its members."""
        return len(self.members)


@dataclass(frozen=True, repr=False, eq=False)
class Bursts(Result):
    """The bursts of a recording, by group and then by time, and each group's window in seconds."""

    bursts: tuple[Burst, ...]
    windows: Mapping[Group, float]
    groups: Mapping[Group, Recording]
    recording: Recording

    def statistics(self) -> list[dict[str, Any]]:
        """For each group, how often it bursts, for how long, and with what share of its spikes."""
        rows = []
        for group, part in self.groups.items():
            own = [burst for burst in self.bursts if burst.group == group]
            is_counted = part.values is not None and not part.holds_traces
            spikes = np.sum(part.values if is_counted else len(part.times))  # type: ignore[arg-type]
            rows.append(
                {
                    "group": group,
                    "bursts": len(own),
                    "per_minute": 60 * len(own) / part.duration,
                    "mean_duration": _mean([burst.stop - burst.start for burst in own]),
                    "mean_units": _mean([burst.units for burst in own]),
                    "share_of_spikes": float(sum(burst.spikes for burst in own) / max(spikes, 1)),
                    "window": self.windows[group] if own else None,
                }
            )
        return rows

    def summary(self) -> str:
        where = (
            f"in {counted(len(self.recording.units), 'unit')} and {self.recording.duration:,.6g} s"
        )
        if not self.bursts:
            return f"no burst stands out from chance {where}"
        if len(self.groups) > 1:
            where += (
                f", in {len({each.group for each in self.bursts})} of {len(self.groups)} groups"
            )
        median = np.median([burst.stop - burst.start for burst in self.bursts])
        return f"{counted(len(self.bursts), 'burst')} {where} (median length {median:.3g} s)"

    def _rows(self, columns: tuple[str, ...]) -> list[dict[str, Any]]:
        return [{name: getattr(burst, name) for name in columns} for burst in self.bursts]

    @property
    def _columns(self) -> tuple[str, ...]:
        return _COLUMNS if None in self.groups else (*_COLUMNS, "group")

    def to_dict(self) -> dict[str, Any]:
        return {"bursts": self._rows((*_COLUMNS, "members", "group")), "groups": self.statistics()}

    def to_frame(self) -> pd.DataFrame:
        """One row per burst."""
        import pandas as pd

        return pd.DataFrame(self._rows(self._columns), columns=self._columns)

    def listings(self) -> list[Listing]:
        if not self.bursts:
            return []
        columns = ["bursts", "per minute", "mean length (s)", "mean units", "share of spikes"]
        skip = None in self.groups
        statistics = [[*map(_rounded, row.values())][skip:] for row in self.statistics()]
        rows = [
            (round(b.start, 4), round(b.stop, 4), b.units, b.spikes, round(b.strength, 1), b.group)
            for b in self.bursts
        ]
        return [
            Listing("Summary", ["group", *columns, "window (s)"][skip:], statistics),
            Listing("Bursts", self._columns, [row[: len(self._columns)] for row in rows]),
        ]

    def figures(self) -> dict[str, Figure]:
        from negent.spikes._bursts import plots

        spans = {
            group: np.reshape([(b.start, b.stop) for b in self.bursts if b.group == group], (-1, 2))
            for group in self.groups
        }
        busiest = max(self.groups, key=lambda group: len(spans[group]))
        title = "Bursts" if busiest is None else f"Bursts of {busiest}"
        raster = {title: plots.raster(self.groups[busiest], spans[busiest])}
        if busiest is None:
            return raster
        return {"Bursts by group": plots.by_group(self.recording, spans), **raster}


def _mean(values: list[Any]) -> float | None:
    return float(np.mean(values)) if values else None


def _rounded(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value
