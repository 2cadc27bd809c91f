"""The kernels that find a line's timestamp, and give it the year or the day that it lacks."""

import numpy as np

from negent.core.arrays import Bytes, Floats
from negent.core.io._timestamps import (
    DAY,
    LEAP_DAY,
    MISFIT,
    NO_DATE,
    NO_TIME,
    NO_YEAR,
    is_digit,
    midnight_of,
    read_number,
    read_stamp,
)
from negent.core.jit import inlined, kernel

_BEFORE_STAMP = np.isin(np.arange(256), list(b" \t[(\"'<>|=,;*"))
_GLOG_LEVELS = np.isin(np.arange(256), list(b"IWEF"))
_SPACE, _DOT = b" ."
_STAMP_REACH = 96
_LATEST = 7e9
"""Shuffled lines would roll over for ever."""


@inlined
def _follows_a_date(text: Bytes, start: int, at: int) -> bool:
    """Whether what stands before a time looks like a date: `31`, `2024`, `31 foo` or `24-W9-5`."""
    for word in range(2):
        while at > start and (_BEFORE_STAMP[text[at - 1]] or text[at - 1] == 93):
            at -= 1
        end, numbers, digits, letters = at, 0, 0, 0
        while at > start and not _BEFORE_STAMP[text[at - 1]]:
            at -= 1
            numbers += is_digit(text[at]) and not is_digit(text[at + 1])
            digits += is_digit(text[at])
            letters += 97 <= text[at] <= 122
        if numbers or word or not (letters or text[at] >= 128):
            is_bare = numbers == 1 and is_digit(text[at]) and (text[end] == _SPACE) and not letters
            is_year = digits == 4 and 1970 <= read_number(text, at)[0] <= 2100
            is_bare &= text[at - (at > start)] != 91 and (digits <= 2 or is_year)
            return bool(is_bare or (not word and 2 <= numbers <= 3 and is_digit(text[at])))
    return False


@inlined
def find_stamp(text: Bytes, start: int, order: int, stop: int) -> tuple[float, int, int, int]:
    """The first timestamp near a line's start, before a byte `stop`: seconds, start, end, flags."""
    may_start, midnight, dated = True, np.nan, 0
    for at in range(start, start + _STAMP_REACH):
        byte = text[at]
        if byte == 10 or byte == stop:
            break
        # Only near the start may a month's name be in lower case.
        if may_start and byte >= 48 and (byte <= 90 or (byte >= 97 and at - start < 6)):
            first = at + (_GLOG_LEVELS[byte] and 48 <= text[at + 1] <= 50)
            seconds, end, flags = read_stamp(text, first, order, np.bool_(False))
            if flags & NO_TIME:
                midnight, dated = seconds, flags
            elif flags & NO_DATE and dated:  # date=2024-01-02 time=15:04:05
                return midnight + seconds, first, end, (flags | dated) & ~(NO_DATE | NO_TIME)
            elif flags & NO_DATE and _follows_a_date(text, start, first):
                return np.nan, first, end, MISFIT
            elif end >= 0:
                return seconds, first, end, flags
        may_start = _BEFORE_STAMP[byte] or (byte == _DOT and at == start)
    return np.nan, start, start, 0


FIRST_OF_YEAR, LAST_OF_YEAR, LAST_OF_DAY = range(3)
"""Places in the state of `complete_times`, which starts as NaN."""


@kernel(_nrt=False)
def complete_times(
    times: Floats, flags: Bytes, year_floor: float, day: float, follow: bool, state: Floats
) -> None:
    """Give years and days to the stamps that lack them, each from the one before it.

    The first lies after `year_floor`, or on `day`. With `follow`, whole dates lead the others.
    """
    first, last, latest = state[FIRST_OF_YEAR], state[LAST_OF_YEAR], state[LAST_OF_DAY]
    for line in range(len(times)):
        time = times[line]
        if np.isnan(time):
            continue
        if flags[line] & NO_DATE:
            # Lines come a little out of order, and an hour repeats when summer time ends.
            floor = min(latest - 2 * 3600, _LATEST)
            time = day + time if np.isnan(latest) else floor + (time - floor) % DAY
        elif flags[line] & NO_YEAR:
            # Up to a month back, or up to half a year back within what the log has covered.
            floor = min(max(first - 30 * DAY, last - 183 * DAY), last - 30 * DAY, _LATEST)
            floor = year_floor if np.isnan(last) else floor
            year = 1968 + int(floor / (365.2425 * DAY))
            while midnight_of(year, 3, 1) + time < floor:
                year += 1
            time += midnight_of(year, 3, 1)
            if flags[line] & LEAP_DAY and (year + 1) % 4:
                times[line], flags[line] = np.nan, MISFIT
                continue
            first, last = time if np.isnan(first) else first, time
        elif follow:
            first = last = time
        else:
            continue
        times[line] = latest = time
    state[FIRST_OF_YEAR], state[LAST_OF_YEAR], state[LAST_OF_DAY] = first, last, latest
