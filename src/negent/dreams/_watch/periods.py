"""Which rows of a log are normal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from negent.core.arrays import Bools
from negent.core.errors import InputError
from negent.core.io.tables import Table
from negent.core.io.tables.arrow import arrow_texts
from negent.core.io.tables.cells import is_number, is_time
from negent.dreams.sensors.log import ZONE, SensorLog

Period = str | tuple[object, object]
"""`"START..END"`, or the two as a pair."""

_DAY = 86400.0
_SPREADSHEET_1970 = 25569


@dataclass(frozen=True)
class Normal:
    """The first `rows` rows, or the rows within `periods`, or else all of them."""

    rows: int | None = None
    periods: Sequence[Period] = ()
    day_first: bool | None = None

    def is_complete(self, log: SensorLog) -> bool:
        """Whether a log that is still growing has passed its last normal row."""
        if self.rows is not None:
            return log.length >= self.rows
        ends = [self._bounds(period, log)[1] for period in self.periods]
        return bool((log.length - 1 if log.times is None else log.times[-1]) > max(ends))

    def mask(self, log: SensorLog) -> Bools:
        """The normal rows."""
        if self.rows is not None:
            if not 0 < self.rows <= log.length:
                cause = f"has {log.length:,} rows, so {self.rows:,} of them cannot be the training"
                raise InputError(f"{cause} rows", log.file)
            return np.arange(log.length) < self.rows
        mask = np.full(log.length, not self.periods)
        for period in self.periods:
            start, end = self._bounds(period, log)
            times = np.arange(log.length) if log.times is None else log.times
            if not (inside := (times >= start) & (times <= end)).any():
                span = f"{log.stamp(0) or 0} to {log.stamp(log.length - 1) or log.length - 1}"
                raise InputError(f"runs from {span}, and has no row in {period}", log.file)
            mask |= inside
        return mask

    def _bounds(self, period: Period, log: SensorLog) -> tuple[float, float]:
        texts = period.split("..") if isinstance(period, str) else period
        if len(texts) != 2:
            raise InputError(f"write the normal period as START..END, not {period!r}")
        start, end = ("" if text is None else str(text).strip() for text in texts)
        return (
            self._moment(start, log, 0.0) if start else -np.inf,
            self._moment(end, log, _DAY - 1e-3) if end else np.inf,
        )

    def _moment(self, text: str, log: SensorLog, into_day: float) -> float:
        """A bound on the log's own clock. A bare date means `into_day` seconds after midnight."""
        first = log.stamp(0)
        if is_number(text) and not isinstance(first, str):
            return float(_cell(text).numbers(0)[0])
        if log.times is None:
            raise InputError("has no time column, so give a period in row numbers", log.file)
        if not is_time(text):
            raise InputError(f"{text!r} in the normal period is not a date such as 2024-12-31")
        into_day, text = (0.0, text) if ":" in text else (into_day, f"{text} 00:00")
        zone = ZONE.search(first) if isinstance(first, str) else None
        text += zone[1] if zone and not ZONE.search(text) else ""
        seconds = float(_cell(text).times(0, day_first=self.day_first)[0]) + into_day
        if isinstance(first, str):
            return seconds
        # Times that are numbers: seconds to nanoseconds since 1970, or a spreadsheet's days.
        readings = [*(seconds * 1000**k for k in range(4)), seconds / _DAY + _SPREADSHEET_1970]
        return min(
            readings, key=lambda reading: abs(np.log1p(abs(reading)) - np.log1p(abs(first or 0)))
        )


def _cell(text: str) -> Table:
    return Table([pa.chunked_array([arrow_texts([text])])], [])
