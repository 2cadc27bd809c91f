"""What timestamps leave unsaid (the order of a date, the year, the day), and times as text."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Ints
from negent.core.errors import InputError
from negent.patterns.logfiles._folding import STAMP
from negent.patterns.logfiles._stamps import (
    AMBIGUOUS,
    DAY,
    DMY,
    MDY,
    MISFIT,
    NO_DATE,
    YMD,
)
from negent.patterns.logfiles.scanning import scan

Moment = str | float | datetime
DATE_ORDERS = {"ymd": YMD, "mdy": MDY, "dmy": DMY}
_NEVER = -(1 << 60)


class Clock(NamedTuple):
    """How to complete the timestamps of one file. The fields are the kernel's clock array."""

    order: int = YMD
    year: int = 2000
    year_floor: int = _NEVER
    day_floor: int = 0

    def array(self) -> Ints:
        return np.array(self, np.int64)


def infer_clock(
    text: bytes, written: float, dates: str | None, year: int | None
) -> tuple[Clock, bool] | None:
    """The clock for a log that starts with `text`, and whether its date order is a guess.

    `written` is when the log was last written. None if `text` has no timestamp.
    """
    today = int(written // DAY * DAY)
    clock = Clock(DATE_ORDERS[dates or "ymd"], year or _year_of(written), _NEVER, today)
    found = scan(text[: text.find(b"\n", 1 << 16) + 1] or text, clock.array())
    if not found.flags & MISFIT and np.isnan(found.times).all():
        return None
    guessed = False
    if found.flags & AMBIGUOUS and dates is None:
        clock, guessed = _with_best_order(text, clock)
        found = scan(text, clock.array())
    known = found.times[~np.isnan(found.times)]
    first = int(known[0]) if len(known) else today
    if year is None and first > written + 31 * DAY:
        first -= 365 * DAY
    year_floor = first - 30 * DAY
    day_floor = first - 3600 if found.flags & NO_DATE else first // DAY * DAY
    return Clock(clock.order, _year_of(year_floor), year_floor, day_floor), guessed


def _with_best_order(text: bytes, clock: Clock) -> tuple[Clock, bool]:
    """The order under which most dates exist and, among those, the log spans the least time."""
    trials = []
    for order in DATE_ORDERS.values():
        times = scan(text, clock._replace(order=order).array()).times
        times = times[~np.isnan(times)]
        low, high = (times.min(), times.max()) if len(times) else (0.0, 0.0)
        trials.append((-len(times), high > clock.day_floor + 366 * DAY, high - low, order, low))
    best, *others = sorted(trials)
    guessed = any(other[:3] == best[:3] and other[4] != best[4] for other in others)
    return clock._replace(order=best[3]), guessed


def seconds_of(moment: Moment, clock: Clock) -> float:
    """A time that the user gave, completed as the log's own timestamps are."""
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not isinstance(moment, str):
        return float(moment)
    text = moment.strip().encode(errors="replace")
    for spelling in (text, text + b":00", text + b" 00:00"):
        found = scan(spelling + b"\n", clock.array())
        if found.shapes == [bytes([STAMP])] and not math.isnan(found.times[0]):
            return float(found.times[0])
    raise InputError(f"{moment!r} is no time; write it as in the log, or like 2024-03-01T14:30:00")


def time_text(seconds: float) -> str | None:
    """ISO 8601 in UTC, with a fraction only where there is one."""
    if not math.isfinite(seconds):
        return None
    text = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
    return text.removesuffix("+00:00").rstrip("0").rstrip(".") + "Z"


def _year_of(seconds: float) -> int:
    return datetime.fromtimestamp(seconds, UTC).year
