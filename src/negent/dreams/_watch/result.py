"""What `watch` found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.core.results import Listing, Result, counted
from negent.dreams._watch.alarms import Alarm
from negent.dreams._watch.monitor import Monitor
from negent.dreams.phases import PHASES
from negent.dreams.sensors.log import SensorLog, join
from negent.dreams.sensors.sentinels import without_sentinels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from negent.dreams.regimes.orbit import Orbit


_FIRST = "expected", "actual"
_MAX_CLOSE_UPS = 24


@dataclass(frozen=True, repr=False, eq=False)
class WatchResult(Result):
    """The alarms of a sensor log, and the energy of each row. An energy over 1 raises an alarm."""

    alarms: tuple[Alarm, ...]
    energy: Floats
    """NaN in a row with nothing to judge."""
    learned: Bools
    """The rows that were taken as normal."""
    model: Monitor
    log: SensorLog
    forecasts: Sequence[SensorLog]
    """What was expected of each reading, in pieces."""
    seed: int = 0
    skipped_rows: int = 0
    """How many bad rows of a pipe were left out."""
    interrupted: bool = False

    @cached_property
    def alarm(self) -> Bools:
        """Whether each row lies in an alarm."""
        rows = np.zeros(len(self.energy), np.bool_)
        for alarm in self.alarms:
            rows[alarm.start : alarm.end] = True
        return rows

    @cached_property
    def expected(self) -> SensorLog:
        """What was expected of each reading: by the view that raised an alarm, or else the best."""
        return join(self.forecasts)

    @cached_property
    def orbit(self) -> Orbit:
        """The regimes that the log went through. Unlike the alarms, they are found in hindsight."""
        from negent.dreams._watch.segmentation import trace_orbit

        return trace_orbit(self._sensors, self.model.controls, self.seed)

    @property
    def _sensors(self) -> SensorLog:
        log, modes = without_sentinels(self.log, self.model.sentinels), self.model.reader.modes
        known = [name for name in self.model.learned.names if name in log.channels.keys() - modes]
        return replace(log, channels={name: log.channels[name] for name in known})

    def summary(self) -> str:
        """The number of alarms, and how many of the watched rows they cover."""
        watched = np.count_nonzero(~self.learned & ~np.isnan(self.energy))
        count = len(self.alarms)
        found = f"{counted(count, 'alarm')} on {np.count_nonzero(self.alarm):,} of"
        channels = len(self.model.channels)
        skipped = f"; {counted(self.skipped_rows, 'bad row')} skipped" if self.skipped_rows else ""
        return (
            f"{found if count else 'no alarm in'} {watched:,} watched rows, "
            f"{counted(channels, 'channel')}{skipped}"
        )

    def to_dict(self) -> dict[str, Any]:
        """The alarms, and the model that was chosen for each channel."""
        return {
            "alarms": [asdict(alarm) for alarm in self.alarms],
            "rows": len(self.energy),
            "train_rows": np.count_nonzero(self.learned),
            "skipped_rows": self.skipped_rows,
            "interrupted": self.interrupted,
            "channels": [
                {"name": name, "model": model, "inputs": inputs}
                for name, model, inputs in self.model.describe()
            ],
        }

    def to_frame(self) -> pd.DataFrame:
        """Each row's verdict and `time`, then `NAME_actual` and `NAME_expected` of each channel."""
        import pandas as pd

        phases = np.where(self.alarm, 2, self.energy > self.model.settings.release**2)
        frame = pd.DataFrame(
            {
                "row": np.arange(len(self.energy)),
                "energy": self.energy,
                "phase": pd.array(PHASES, dtype="str").take(phases),
                "symbol": self.orbit.per_row(),
                "alarm": self.alarm,
            }
        )
        if self.log.stamps is not None:
            frame["time"] = self.log.stamps.to_pandas()
        names, rows = self.model.channels, np.arange(len(self.energy))
        pairs = zip(*(log.dense(names, rows)[0] for log in (self.log, self.expected)), strict=True)
        readings = {
            f"{name}_{kind}": values
            for name, pair in zip(names, pairs, strict=True)
            for kind, values in zip(("actual", "expected"), pair, strict=True)
        }
        return pd.concat([frame, pd.DataFrame(readings, copy=False)], axis=1)

    def listings(self) -> list[Listing]:
        """The alarms, and the channels' models."""
        times = ["from", "to"] if self.log.stamps is not None else []
        rows = [
            [
                alarm.start,
                alarm.end,
                *[alarm.start_time, alarm.end_time][: len(times)],
                round(alarm.energy, 1),
                [f"{name} ({how})" for name, how in zip(alarm.columns, alarm.causes, strict=True)],
                *(x[0] and float(f"{x[0]:.5g}") for x in (alarm.expected, alarm.actual)),
            ]
            for alarm in self.alarms
        ]
        return [
            Listing("Alarms", ["start", "end", *times, "energy", "channels", *_FIRST], rows),
            Listing("Channels", ["channel", "model", "inputs"], self.model.describe()),
        ]

    def figures(self) -> dict[str, Figure]:
        """The traces with their alarms, and the symbolic orbit."""
        from negent.dreams._watch.plots import plot_alarms, plot_regimes

        traces = plot_alarms(
            self._sensors, self.model.channels, self.alarms, self.energy, self.learned
        )
        return {"Sensors and alarms": traces, "Symbolic orbit": plot_regimes(self.orbit)}

    def zoom(self, alarm: Alarm | int) -> Figure:
        """An alarm, or the one at that index, from close by: what was expected and what came."""
        from negent.dreams._watch.plots import plot_alarm

        chosen = alarm if isinstance(alarm, Alarm) else self.alarms[alarm]
        return plot_alarm(self.log, self.expected, chosen, self.energy)

    def close_ups(self) -> dict[str, Figure]:
        """`zoom` for the strongest alarms, in order of time."""
        shown = sorted(self.alarms, key=lambda alarm: -alarm.energy)[:_MAX_CLOSE_UPS]
        return {
            f"Alarm at row {alarm.start}: {', '.join(alarm.columns)}": self.zoom(alarm)
            for alarm in sorted(shown, key=lambda alarm: alarm.start)
        }
