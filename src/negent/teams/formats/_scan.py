"""The kernel that cuts a file into tokens and parses those that are numbers."""

import numpy as np

from negent.core.arrays import Array, Bools, Bytes, Floats
from negent.teams.model._compile import entry, inlined

# What a byte is to the scanner. SINGLE is a token on its own; COMMENT hides the line it opens.
# A QUOTE makes one token of all up to the next, or to the end of the line.
PLAIN, COMMENT, SPACE, SINGLE, NEWLINE, QUOTE = range(6)

_POWERS = np.array([float(10**power) for power in range(309)])


@inlined
def _parse(raw: Bytes, at: int, end: int) -> float:
    """The decimal number in `raw[at:end]`, or NaN.

    Correctly rounded up to 15 digits and 1e±22, and within two units of the last place beyond.
    """
    negative = raw[at] == 45
    if negative or raw[at] == 43:
        at += 1
    mantissa = exponent = digits = 0
    fraction = False
    while at < end:
        byte = raw[at]
        if 48 <= byte <= 57:
            digits += 1
            if mantissa < 10**17:
                mantissa = mantissa * 10 + (byte - 48)
                exponent -= fraction
            elif not fraction:
                exponent += 1
        elif byte == 46 and not fraction:
            fraction = True
        else:
            break
        at += 1
    if digits == 0:
        return np.nan
    if at < end:
        if raw[at] | 32 != 101 or at + 1 == end:
            return np.nan
        at += 1
        sign = -1 if raw[at] == 45 else 1
        if (raw[at] == 45 or raw[at] == 43) and at + 1 < end:
            at += 1
        power = 0
        while at < end:
            if not 48 <= raw[at] <= 57:
                return np.nan
            power = min(power * 10 + (raw[at] - 48), 100_000)
            at += 1
        exponent += sign * power
    value: float = float(mantissa)
    while exponent < -308:
        value /= 1e308
        exponent += 308
    while exponent > 308:
        value *= 1e308
        exponent -= 308
    value = float(value / _POWERS[-exponent] if exponent < 0 else value * _POWERS[exponent])
    return -value if negative else value


@entry
def scan(raw: Bytes, classes: Bytes, numbers: Floats, starts: Array, opens_line: Bools) -> int:
    """Count the tokens, and record as many of them as the three outputs hold."""
    count = at = 0
    fresh = True
    while at < len(raw):
        kind = classes[raw[np.uint64(at)]]
        start = at
        at += 1
        if kind == NEWLINE:
            fresh = True
        elif kind == COMMENT and fresh:
            while at < len(raw) and classes[raw[np.uint64(at)]] != NEWLINE:
                at += 1
        elif kind != SPACE:
            inside = SINGLE if kind == QUOTE else COMMENT
            while kind != SINGLE and at < len(raw) and classes[raw[np.uint64(at)]] <= inside:
                at += 1
            begin, end = start + (kind == QUOTE), at
            if kind == QUOTE:
                at += at < len(raw) and classes[raw[np.uint64(at)]] == QUOTE
            if begin < end and count < len(numbers):
                numbers[count] = _parse(raw, begin, end)
                starts[count] = start
                opens_line[count] = fresh
            count += begin < end
            fresh = False
    return count
