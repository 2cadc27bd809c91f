"""From each channel's rows in alarm to alarms that name their channels in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from negent.core.arrays import Array
from negent.dreams._watch import layout as at
from negent.dreams._watch.layout import CAUSES
from negent.dreams._watch.monitor import Monitor
from negent.dreams._watch.scanning import Scores, energy_of
from negent.dreams.sensors.log import SensorLog, stretches


@dataclass(frozen=True)
class Alarm:
    """Rows `start:end` did not behave as learned.

    `columns` are the channels behind it, in the order in which they left normal. For each,
    `causes` says how it changed, and `expected` and `actual` are of the row in which it was
    furthest out. The times are those of the first and the last row. `energy` is the peak; 1
    raises an alarm.
    """

    start: int
    end: int
    columns: tuple[str, ...]
    causes: tuple[str, ...]
    energy: float
    start_time: str | float | None = None
    end_time: str | float | None = None
    expected: tuple[float | None, ...] = ()
    actual: tuple[float | None, ...] = ()


@dataclass
class _Part:
    """A channel's part in an alarm."""

    inputs: list[str]
    blames: Array = field(default_factory=lambda: np.zeros(len(CAUSES), np.int64))
    peak: tuple[float, ...] = (0.0, np.nan, np.nan)
    """The ratio, what was expected, and what came."""

    @property
    def is_own(self) -> bool:
        return bool(self.blames[: 2 * at.OTHERS].any() or self.blames[at.MISSING])


@dataclass
class _Open:
    start: int
    end: int
    times: list[str | float | None]
    parts: dict[str, _Part] = field(default_factory=dict)

    def alarm(self, controls: Sequence[str]) -> Alarm:
        # A faulty channel also spoils the prediction of those that are predicted from it.
        faulty = {name for name, part in self.parts.items() if part.is_own}
        named = [n for n in self.parts if n in faulty or faulty.isdisjoint(self.parts[n].inputs)]
        parts = [self.parts[name] for name in named]
        causes = [CAUSES[int(part.blames.argmax())] for part in parts]
        for k, part in enumerate(parts):
            if causes[k] == "level" and set(controls).intersection(part.inputs):
                causes[k] = "response"
        _, *readings = zip(*(part.peak for part in parts), strict=True)
        expected, actual = (tuple(x if x == x else None for x in each) for each in readings)
        first, last = self.times
        columns = tuple(named)
        energy = float(energy_of(max(part.peak[0] for part in self.parts.values())))
        return Alarm(
            self.start, self.end, columns, tuple(causes), energy, first, last, expected, actual
        )


class Gatherer:
    """Channels that rise soon after an open alarm's start join it; a later one opens another."""

    def __init__(self, monitor: Monitor, on_alarm: Callable[[Alarm], None] | None) -> None:
        self._monitor, self._on_alarm = monitor, on_alarm
        self._all: list[_Open] = []
        self._latest: dict[str, _Open] = {}

    def alarms(self, first: int = 0) -> tuple[Alarm, ...]:
        return tuple(each.alarm(self._monitor.controls) for each in self._all[first:])

    def add(self, scores: Scores, log: SensorLog, first_row: int) -> None:
        """Take the scores of the next rows. `log` holds those, and starts at `first_row`."""
        spans = [
            (start, scores.blames[c, start] >= 2 * at.OTHERS, -scores.ratios[c, start], c, end)
            for c in np.flatnonzero((scores.blames >= 0).any(axis=1)).tolist()
            for start, end in stretches(scores.blames[c] >= 0)
        ]
        known, shift = len(self._all), scores.first - first_row
        for start, _, _, c, end in sorted(spans):
            name, row = scores.names[c], scores.first + start
            own = self._latest.get(name)
            if own is None or own.end < row:
                own = self._all[-1] if self._all else None
                if (
                    own is None
                    or own.end < row
                    or row - own.start > self._monitor.settings.together
                ):
                    self._all.append(own := _Open(row, row, [log.stamp(start + shift), None]))
            self._latest[name], part = (
                own,
                own.parts.setdefault(name, _Part(self._monitor.learned.inputs(c))),
            )
            if scores.first + end > own.end:
                own.end, own.times[1] = scores.first + end, log.stamp(end - 1 + shift)
            part.blames += np.bincount(scores.blames[c, start:end], minlength=len(CAUSES))
            peak = start + int(np.nan_to_num(scores.ratios[c, start:end]).argmax())
            if scores.ratios[c, peak] > part.peak[0]:
                sources = scores.ratios, scores.expected, scores.actual
                part.peak = tuple(float(each[c, peak]) for each in sources)
        if self._on_alarm:
            for alarm in self.alarms(known):
                self._on_alarm(alarm)
