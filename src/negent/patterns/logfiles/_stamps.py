"""The kernel that reads a timestamp at a given byte.

Every buffer ends with a newline, which no rule accepts, so no rule reads past the end.
"""

import numpy as np

from negent.core.arrays import Bytes, Ints
from negent.core.jit import kernel

YMD, MDY, DMY = 0, 1, 2
ORDER, YEAR, YEAR_FLOOR, DAY_FLOOR = range(4)
"""Places in a clock array. A stamp that lacks its year or its day falls after that floor."""
AMBIGUOUS, MISFIT, NO_YEAR, NO_DATE = 1, 2, 4, 8
"""What a stamp left to the clock. MISFIT: its date does not exist in the clock's order."""
DAY = 86400

_NAMES = np.array(
    [
        int.from_bytes(name, "big")
        for name in b"jan feb mar apr may jun jul aug sep oct nov dec "
        b"mon tue wed thu fri sat sun utc gmt".split()
    ]
)
_FIRST_WEEKDAY, _FIRST_ZONE = 13, 20
_SPACE, _PLUS, _COMMA, _DASH, _DOT, _SLASH, _COLON = b" +,-./:"
_Z, _A, _P, _M = b"ZAPM"
_BEFORE_TIME = np.isin(np.arange(256), list(b" T-:_"))

inner_kernel = kernel(forceinline=True, _nrt=False, no_cpython_wrapper=True)
"""For kernels that only kernels call: without reference counts or wrappers, they compile faster."""


@inner_kernel
def _is_alphanumeric(byte: int) -> bool:
    return 48 <= byte <= 57 or 97 <= byte | 32 <= 122


@inner_kernel
def _number(text: Bytes, at: int) -> tuple[int, int]:
    """The value of up to 18 digits, and where they end."""
    value, end = 0, at
    while 48 <= text[end] <= 57 and end - at < 18:
        value = value * 10 + (text[end] - 48)
        end += 1
    return value, end


@inner_kernel
def _name(text: Bytes, at: int) -> int:
    """1-12 for a month, then weekdays and zones, or 0."""
    if not 65 <= text[at] <= 90 or text[at + 1] < 65 or text[at + 2] < 65:
        return 0
    if _is_alphanumeric(text[at + 3]):
        return 0
    key = (text[at] << 16 | text[at + 1] << 8 | text[at + 2]) | 0x202020
    for index in range(len(_NAMES)):
        if _NAMES[index] == key:
            return index + 1
    return 0


@inner_kernel
def _fraction(text: Bytes, at: int) -> tuple[float, int]:
    if text[at] != _DOT and text[at] != _COMMA and text[at] != _COLON:
        return 0.0, at
    value, end = _number(text, at + 1)
    if end == at + 1:
        return 0.0, at
    # After a colon stands a count of milliseconds, which may lack its leading zeros.
    digits = max(end - at - 1, 3) if text[at] == _COLON else end - at - 1
    scale = 1.0
    for _ in range(digits):
        scale *= 10.0
    return value / scale, end


@inner_kernel
def _time_of_day(text: Bytes, at: int, dated: np.bool_) -> tuple[float, int]:
    """Seconds since midnight in UTC and where they end, which is -1 if there are none."""
    hour, end = _number(text, at)
    mark = text[end]
    if dated and end - at == 6:
        hour, minute, second = hour // 10000, hour // 100 % 100, hour % 100
    elif 1 <= end - at <= 2 and (mark == _COLON or (dated and mark == _DOT)):
        at = end + 1
        minute, end = _number(text, at)
        second = 0
        if end == at:
            return 0.0, -1
        if text[end] == mark and 48 <= text[end + 1] <= 57:
            second, end = _number(text, end + 1)
        elif not dated or mark == _DOT:
            return 0.0, -1
    else:
        return 0.0, -1
    if hour > 24 or minute > 59 or second > 60:
        return 0.0, -1
    fraction, end = _fraction(text, end)
    at = end + (text[end] == _SPACE)
    half = text[at] & ~32
    is_half = (half == _A) | (half == _P)
    if is_half and text[at + 1] & ~32 == _M and not _is_alphanumeric(text[at + 2]):
        hour = hour % 12 + (12 if half == _P else 0)
        end = at + 2
        at = end + (text[end] == _SPACE)
    if text[end] == _Z:
        end += 1
    elif text[at] == _PLUS or text[at] == _DASH:
        zone, after = _number(text, at + 1)
        digits = after - at - 1
        if digits == 2 and text[after] == _COLON:
            minutes, after = _number(text, after + 1)
            zone, digits = zone * 100 + minutes, after - at - 2
        elif digits == 2 and at == end:
            zone, digits = zone * 100, 4
        if digits == 4 and zone <= 1400 and zone % 100 % 15 == 0:
            minute -= (zone // 100 * 60 + zone % 100) * (1 if text[at] == _PLUS else -1)
            end = after
    elif _name(text, at) >= _FIRST_ZONE:
        end = at + 3
    return hour * 3600 + minute * 60 + second + fraction, end


@inner_kernel
def _midnight(year: int, month: int, day: int) -> int:
    """Seconds from 1970 to a day of the Gregorian calendar, whose years here start in March."""
    year -= month <= 2
    days = year * 365 + year // 4 - year // 100 + year // 400
    return (days + (153 * ((month + 9) % 12) + 2) // 5 + day - 719469) * DAY


@inner_kernel
def read_stamp(text: Bytes, at: int, clock: Ints) -> tuple[float, int, int]:
    """Seconds since 1970, where the stamp ends (-1 if none starts here), and its flags."""
    none = (np.nan, -1, 0)
    year, day, flags = -1, 0, 0
    month = _name(text, at)
    if _FIRST_WEEKDAY <= month < _FIRST_ZONE:
        at += 3 + (text[at + 3] == _COMMA)
        if text[at] != _SPACE:
            return none
        at += 1
        month = _name(text, at)
    if month:  # Jan 2, or Jan 2, 2024
        if month > 12 or text[at + 3] != _SPACE:
            return none
        day, end = _number(text, at + 4 + (text[at + 4] == _SPACE))
        at = end + (text[end] == _COMMA)
        if text[at] == _SPACE:
            value, after = _number(text, at + 1)
            if after - at == 5:
                year, end = value, after
    else:
        first, end = _number(text, at)
        digits, mark = end - at, text[end]
        if digits == 0:
            return none
        if digits == 18 and 48 <= mark <= 57:  # nanoseconds
            first, end, digits = first // 100, end + 1, 16
        if digits >= 10 and digits % 3 == 1:  # seconds since 1970, or parts of them
            fraction, end = _fraction(text, end) if mark == _DOT else (0.0, end)
            seconds = (first + fraction) / (1 if digits == 10 else 1e3 if digits == 13 else 1e6)
            fits = 1e9 <= seconds < 2.2e9 and not _is_alphanumeric(text[end])
            return (seconds, end, 0) if fits else none
        if digits == 14:
            first, end, digits = first // 1000000, end - 6, 8
        if digits == 8 or digits == 6:
            year, month, day = first // 10000, first // 100 % 100, first % 100
        elif digits == 4 and mark == _SPACE:
            month, day = first // 100, first % 100
        elif mark == _COLON:
            seconds, end = _time_of_day(text, at, np.bool_(False))
            if end < 0 or _is_alphanumeric(text[end]) or text[end] == _COLON:
                return none
            return clock[DAY_FLOOR] + (seconds - clock[DAY_FLOOR]) % DAY, end, NO_DATE
        elif digits > 4 or not (mark == _SPACE or _DASH <= mark <= _SLASH):
            return none
        elif _name(text, end + 1):  # 02/Jan/2024
            month, day = _name(text, end + 1), first
            if text[end + 4] != mark:
                return none
            at = end + 5
            value, end = _number(text, at)
            if end - at == 4 or mark != _SPACE:
                year = value
            else:
                end = at - 1
        elif mark == _SPACE:
            return none
        else:
            second, end = _number(text, end + 1)
            month, day = first, second
            if text[end] == mark:
                at = end + 1
                third, end = _number(text, at)
                if digits == 4:
                    year, month, day = first, second, third
                elif end - at == 4 and mark == _DOT:
                    year, month, day = third, second, first
                else:
                    flags, year = AMBIGUOUS, third
                    if clock[ORDER] == DMY:
                        month, day = second, first
                    elif clock[ORDER] == YMD and end - at != 4:
                        year, month, day = first, second, third
    exists = 1 <= month <= 12 and 1 <= day <= 31
    if year > 2200 or 100 <= year < 1900 or not (exists or flags):
        return none
    end += text[end] == _COMMA
    mark = text[end]
    if _BEFORE_TIME[mark]:
        end += 1
        end += text[end] == _SPACE
    seconds, end = _time_of_day(text, end, np.bool_(True))
    if end < 0 or _is_alphanumeric(text[end]):
        return none
    if not exists:
        return np.nan, end, flags | MISFIT
    if year >= 0:
        year += 0 if year >= 100 else 2000 if year < 70 else 1900
        return _midnight(year, month, day) + seconds, end, flags
    if text[end] == _SPACE and text[at] == _SPACE:  # Mon Jan 2 15:04:05 2006
        value, after = _number(text, end + 1)
        if after - end == 5 and 1970 <= value <= 2100 and not _is_alphanumeric(text[after]):
            return _midnight(value, month, day) + seconds, after, flags
    year = clock[YEAR]
    year += _midnight(year, month, day) + seconds < clock[YEAR_FLOOR]
    return _midnight(year, month, day) + seconds, end, NO_YEAR
