"""The kernels that read timestamps, for logs and tables alike.

Every buffer ends with a newline, which no rule accepts, so no rule reads past the end.
"""

import numpy as np

from negent.core.arrays import Bytes, Floats, Ints
from negent.core.io.time_names import AMBIGUOUS_ZONES, MONTHS, REGIONS, WEEKDAYS, ZONES
from negent.core.jit import ZERO, inlined, inner, kernel

YMD, MDY, DMY = range(3)
AMBIGUOUS, MISFIT, NO_YEAR, NO_DATE, LEAP_DAY, UNKNOWN_ZONE, NO_TIME, REGION, _WEAK = (
    1 << bit for bit in range(9)
)
"""What a stamp leaves open. AMBIGUOUS: its date depends on the order. MISFIT: the date does not
exist, or cannot be read. Seconds count from 1 March with NO_YEAR, and from midnight with NO_DATE.
REGION: it ends in a name such as Europe/Paris, which is yet to be applied.
_WEAK: with no time after it, such a date may be a number or a version."""
DAY = 86400

_WEEKDAY, _REGION, _SOME_ZONE, _UTC = 13, 14, 15, 1000
_CODES = {
    int.from_bytes(spelling.encode().lower()[:7]): code
    for names in (
        MONTHS,
        dict.fromkeys(WEEKDAYS, _WEEKDAY),
        dict.fromkeys(REGIONS, _REGION),
        dict.fromkeys(AMBIGUOUS_ZONES, _SOME_ZONE),
        {name: _UTC + int(60 * hours) for name, hours in ZONES.items()},
    )
    for name, code in names.items()
    for spelling in (name, name.title(), name.upper())
}
_KEYS, _VALUES = np.array(sorted(_CODES.items())).T.copy()
_SPACE, _PLUS, _COMMA, _DASH, _DOT, _SLASH, _COLON, _OPEN, _CLOSE = b" +,-./:()"
_Z, _A, _P, _M, _T = b"ZAPMT"
_BEFORE_TIME = np.isin(np.arange(256), list(b" \t-:_,;|@[]"))
_IN_REGION = np.isin(np.arange(256), list(b"/_-+"))
_IN_DATE = np.isin(np.arange(256), list(b" -./,"))


@inlined
def is_digit(byte: int) -> bool:
    return 48 <= byte <= 57


@inlined
def _is_alphanumeric(byte: int) -> bool:
    return 48 <= byte <= 57 or 97 <= byte | 32 <= 122


@inlined
def read_number(text: Bytes, at: int) -> tuple[int, int]:
    """The value of up to 18 digits, and where they end."""
    value, end = 0, at
    while 48 <= text[end] <= 57 and end - at < 18:
        value = value * 10 + (text[end] - 48)
        end += 1
    return value, end


@inner
def _name(text: Bytes, at: int) -> tuple[int, int]:
    """The code of a word (1-12 for a month, 0 if it is unknown), and where it ends."""
    key, end = 0, at
    while text[end] >= 128 or 97 <= text[end] | 32 <= 122:
        if end - at < 7:
            key = key << 8 | text[end] | 32 * (text[end] < 128)
        end += 1
    low, high = 0, len(_KEYS) - 1 if key else 0
    while low < high:
        middle = low + high >> 1
        low, high = (middle + 1, high) if _KEYS[middle] < key else (low, middle)
    return _VALUES[low] * (_KEYS[low] == key), end


@inlined
def _after_space(text: Bytes, at: int) -> int:
    """Past one space, which may be a no-break space or the narrow one that stands before PM."""
    if text[at] == 0xE2 and text[at + 1] == 0x80 and text[at + 2] == 0xAF:
        return at + 3
    return at + 2 if text[at] == 0xC2 and text[at + 1] == 0xA0 else at + int(text[at] == _SPACE)


@inlined
def _fraction(text: Bytes, at: int) -> tuple[float, int]:
    if text[at] != _DOT and text[at] != _COMMA and text[at] != _COLON:
        return 0.0, at
    value, end = read_number(text, at + 1)
    if end == at + 1:
        return 0.0, at
    # After a colon stands a count of milliseconds, which may lack its leading zeros.
    digits = max(end - at - 1, 3) if text[at] == _COLON else end - at - 1
    scale = 1.0
    for _ in range(digits):
        scale *= 10.0
    return value / scale, end


@inner
def _zone(text: Bytes, end: int, dated: np.bool_) -> tuple[int, int, int]:
    """Minutes east of UTC, where the zone that may follow `end` ends, and its flags."""
    at = end + (text[end] == _SPACE)
    if text[at] & ~32 == _Z and not _is_alphanumeric(text[at + 1]):
        return 0, at + 1, 0
    code, after = _name(text, at) if 65 <= text[at] <= 122 else (0, at)
    if code == _REGION and text[after] == _SLASH and 65 <= text[after + 1] <= 90:
        while _is_alphanumeric(text[after]) or _IN_REGION[text[after]]:
            after += 1
        return 0, after, REGION
    # In lower case, `met` and `west` are rather words of a message.
    if code >= _SOME_ZONE and (text[at + 1] <= 90 or text[after] == 10):
        if code != _UTC:
            return (0, after, UNKNOWN_ZONE) if code == _SOME_ZONE else (code - _UTC, after, 0)
        at = end = after
    if text[at] != _PLUS and text[at] != _DASH:
        return 0, end, 0
    zone, after = read_number(text, at + 1)
    digits = after - at - 1
    if 1 <= digits <= 2 and text[after] == _COLON and is_digit(text[after + 1]):
        minutes, after = read_number(text, after + 1)
        zone, digits = zone * 100 + minutes, 4
    elif (digits == 2 and (at == end or dated)) or (digits == 1 and code == _UTC):
        zone, digits = zone * 100, 4 * (text[after] != _DOT)
    if digits != 4 or zone > 1400 or zone % 100 % 15 or _is_alphanumeric(text[after]):
        return 0, end, 0
    minutes, end = (zone // 100 * 60 + zone % 100) * (1 if text[at] == _PLUS else -1), after
    # Go and JavaScript name the zone as well.
    if text[end] == _SPACE and 65 <= text[end + 1] <= 90:
        code, after = _name(text, end + 1)
        end = after if code >= _SOME_ZONE else end
    elif text[end] == _SPACE and text[end + 1] == _OPEN and code == _UTC:
        while text[after] != _CLOSE and text[after] != 10:
            after += 1
        end = after + 1 if text[after] == _CLOSE else end
    return minutes, end, 0


@inner
def _time_of_day(text: Bytes, at: int, dated: np.bool_, alone: np.bool_) -> tuple[float, int, int]:
    """Seconds since midnight in UTC, where they end (-1 if there are none), and their flags."""
    hour, end = read_number(text, at)
    mark = text[end]
    if dated and end - at == 6:
        hour, minute, second = hour // 10000, hour // 100 % 100, hour % 100
    elif 1 <= end - at <= 2 + 4 * alone and (mark == _COLON or (dated and mark == _DOT)):
        at = end + 1
        minute, end = read_number(text, at)
        second = 0
        if end == at:
            return 0.0, -1, 0
        if text[end] == mark and is_digit(text[end + 1]):
            second, end = read_number(text, end + 1)
        elif not (dated or alone) or mark == _DOT:
            return 0.0, -1, 0
    else:
        return 0.0, -1, 0
    # By itself, 36:00:00 is a time elapsed.
    if (hour > 24 and (dated or not alone)) or minute > 59 or second > 60:
        return 0.0, -1, 0
    fraction, end = _fraction(text, end)
    at = _after_space(text, end)
    half = text[at] & ~32
    if (half == _A) | (half == _P):
        dots = int(text[at + 1] == _DOT)
        if text[at + 1 + dots] & ~32 == _M and not _is_alphanumeric(text[at + 2 + dots]):
            hour = hour % 12 + (12 if half == _P else 0)
            end = at + 2 + dots + (dots and text[at + 3] == _DOT)
    east, after, flags = _zone(text, end, dated)
    if after == end and text[end] == _SPACE and text[end + 1] == _OPEN and text[end + 2] >= 65:
        inside, closing, its_flags = _zone(text, end + 2, dated)
        if text[closing] == _CLOSE and not its_flags & REGION:
            east, after, flags = inside, closing + 1, its_flags
    end = after
    seconds = hour * 3600 + (minute - east) * 60 + second + fraction
    return seconds, -1 if _is_alphanumeric(text[end]) else end, flags


@inlined
def midnight_of(year: int, month: int, day: int) -> int:
    """Seconds from 1970 to a day of the Gregorian calendar, whose years here start in March."""
    year -= month <= 2
    days = year * 365 + year // 4 - year // 100 + year // 400
    return (days + (153 * ((month + 9) % 12) + 2) // 5 + day - 719469) * DAY


@inner
def _day_start(year: int, month: int, day: int) -> tuple[float, int]:
    """A day's seconds and flags. Years of two digits run from 1969 to 2068, as in POSIX."""
    flags = 0
    if year < 0:
        flags, year = NO_YEAR | LEAP_DAY * (month == 2 and day == 29), 1999 + (month <= 2)
    elif year < 100:
        year += 2000 if year < 69 else 1900
    seconds = midnight_of(year, month, day)
    if not (
        1 <= month <= 12
        and 1 <= day <= 31
        and seconds < midnight_of(year + month // 12, month % 12 + 1, 1)
    ):
        return np.nan, MISFIT
    return seconds - (midnight_of(1999, 3, 1) if flags else 0), flags


@inlined
def _next_part(text: Bytes, end: int) -> int:
    """Past the signs between two parts of a date, of which 年 and 月 are some."""
    at = end
    while at - end < 3 and _IN_DATE[text[at]]:
        at += 1
    return _after_space(text, at + 3) if _is_ideograph(text, at) else at


@inlined
def _is_ideograph(text: Bytes, at: int) -> bool:
    return bool(0xE4 <= text[at] <= 0xED and text[at + 1] >= 128 and text[at + 2] >= 128)


@inner
def _date(text: Bytes, at: int, order: int) -> tuple[int, int, int, int, int]:
    """Year (-1 if none is given), month, day, where they end (-1 if they are no date), flags."""
    none = (0, 0, 0, -1, 0)
    month, end = _name(text, at)
    if month == _WEEKDAY:
        at = _next_part(text, end)
        month, end = _name(text, at)
    if end > at:  # Jan 2nd
        at = _next_part(text, end)
        day, end = read_number(text, at)
        if not (1 <= month <= 12 and 1 <= end - at <= 2):
            return none
        end += 2 * (110 <= text[end] <= 116 and 100 <= text[end + 1] <= 116)
    else:
        day, end = read_number(text, at)
        digits, mark = end - at, text[end]
        if digits == 14:
            day, end, digits = day // 1000000, end - 6, 8
        if digits == 8 or digits == 6:
            return day // 10000, day // 100 % 100, day % 100, end, _WEAK
        if not 1 <= digits <= 4:
            return none
        at = _next_part(text, end)
        month, after = _name(text, at)
        if digits == 4 and mark == _SPACE and after == at:  # glog's 0102
            return -1, day // 100, day % 100, end, _WEAK
        if not 1 <= month <= 12 or digits == 4:  # 2024-01-02, 2024-Jan-02, 02/01/2024
            is_named = 1 <= month <= 12
            if not is_named:
                month, after = read_number(text, at)
                if not (1 <= after - at <= 2 and (_DASH <= mark <= _SLASH or mark >= 128)):
                    return none
            last = _next_part(text, after)
            third, end = read_number(text, last)
            if end == last or not (text[after] == mark if mark < 128 else digits == 4):
                after += 3 * _is_ideograph(text, after)
                flags = _WEAK | AMBIGUOUS * (_DOT <= mark <= _SLASH)
                swap = order == DMY and flags & AMBIGUOUS
                return (-1, month, day, after, flags) if swap else (-1, day, month, after, flags)
            if digits == 4:
                return day, month, third, end + 3 * _is_ideograph(text, end), 0
            if end - last == 4 and mark == _DOT:
                return third, month, day, end, 0
            flags = AMBIGUOUS | _WEAK * (mark == _DOT)
            if order == YMD and end - last != 4:
                return day, month, third, end, flags
            return (
                (third, month, day, end, flags) if order == DMY else (third, day, month, end, flags)
            )
        end = after  # 02 Jan
    at = _next_part(text, end)
    year, after = read_number(text, at)
    is_hour = (text[after] == _COLON or text[after] == _DOT) and text[at - 1] == _SPACE
    if after - at == 4 or (after - at == 2 and not is_hour):
        return year, month, day, after, 0
    return -1, month, day, end + (text[end] == _DOT), 0


@inner
def read_stamp(text: Bytes, at: int, order: int, alone: np.bool_) -> tuple[float, int, int]:
    """Seconds since 1970, where the stamp ends (-1 if none starts here), and its flags.

    A text that stands `alone`, as a cell does, may be a date with no time, or have no seconds.
    Otherwise such a date is given with NO_TIME and no end.
    """
    none = (np.nan, -1, 0)
    first, end = read_number(text, at)
    digits = end - at
    if digits == 18 and is_digit(text[end]):  # nanoseconds
        first, end, digits = first // 100, end + 1, 16
    if digits >= 10 and digits % 3 == 1:  # seconds since 1970, or parts of them
        fraction, end = _fraction(text, end) if text[end] == _DOT else (0.0, end)
        seconds = (first + fraction) / (1 if digits == 10 else 1e3 if digits == 13 else 1e6)
        return (
            (seconds, end, 0)
            if 1e9 <= seconds < 2.2e9 and not _is_alphanumeric(text[end])
            else none
        )
    if digits and text[end] == _COLON:
        seconds, end, zone = _time_of_day(text, at, np.bool_(False), alone)
        if end < 0 or (text[end] == _COLON and _is_alphanumeric(text[end + 1])):
            return none
        at = end
        while at - end < 3 and _BEFORE_TIME[text[at]]:
            at += 1
        year, month, day, after, flags = _date(text, at, order)
        if after < 0 or flags & _WEAK or not (0 <= year < 100 or 1970 <= year <= 2200):
            return seconds, end, NO_DATE | zone
        if text[after] != 10 and _time_of_day(text, after + 1, np.bool_(True), alone)[1] >= 0:
            return seconds, end, NO_DATE | zone  # that date is another timestamp's
        midnight, fit = _day_start(year, month, day)
        return (
            (midnight + seconds, after, flags | zone | fit) if not fit else (seconds, end, NO_DATE)
        )
    year, month, day, dated, flags = _date(text, at, order)
    if dated < 0 or year > (9999 if alone else 2200) or 100 <= year < (1000 if alone else 1900):
        return none
    has_weekday = not digits and _name(text, at)[0] == _WEEKDAY
    at = _after_space(text, dated + (text[dated] & ~32 == _T))
    while at - dated < 4 and _BEFORE_TIME[text[at]]:
        at += 1
    if text[at] == 97 and text[at + 1] == 116 and text[at + 2] == _SPACE:  # at
        at += 3
    seconds, end, zone = _time_of_day(text, at, np.bool_(True), alone)
    if end < 0:
        if year < 0 or (flags & _WEAK and not (alone and flags & AMBIGUOUS)):
            return none
        seconds, end, zone = 0.0, dated if alone else -1, NO_TIME
    elif year < 0 and text[end] == _SPACE and not flags & _WEAK:  # Jan 2 15:04:05 2006
        at = _name(text, end + 1)[1] if has_weekday else end + 1
        is_zone = at > end + 1 and text[at] == _SPACE and text[at - 1] <= 90
        value, after = read_number(text, at + is_zone)
        if (
            after - at - is_zone == 4
            and 1970 <= value <= 2100
            and not _is_alphanumeric(text[after])
        ):
            year, end, zone = value, after, zone | UNKNOWN_ZONE * is_zone
    midnight, fit = _day_start(year, month, day)
    if fit & MISFIT and flags & _WEAK and not flags & AMBIGUOUS:
        return none
    return midnight + seconds, end, (flags | zone | fit) & ~_WEAK


@kernel(_nrt=False)
def read_cells(text: Bytes, order: int, seconds: Floats, flags: Bytes, rests: Ints) -> None:
    """Read a stamp at the start of each line. `rests` are the bytes that it leaves over."""
    at = ZERO
    for line in range(len(seconds)):
        seconds[line], end, flags[line] = read_stamp(text, at, order, np.bool_(True))
        at = end = max(end, at)
        while text[at] != 10:
            at += 1
        rests[line], at = at - end, at + 1
