"""Kernels that cut a file into tokens and find its records. They stop at a fault, unnamed."""

import numpy as np

from negent.core.arrays import Array, Bools, Bytes, Floats, Ints, Ints32
from negent.core.jit import inlined
from negent.teams.model._compile import entry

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


@entry
def walk_lists(numbers: Floats, heads: Ints) -> int:
    """Find lists that each begin with their length, from `heads[0]`; return how many are whole."""
    for index in range(len(heads) - 1):
        at = heads[index]
        if at >= len(numbers) or not 0 <= numbers[at] < len(numbers) - at or numbers[at] % 1:
            return index
        heads[index + 1] = at + 1 + int(numbers[at])
    return len(heads) - 1


@entry
def walk_functions(numbers: Floats, heads: Ints, first: int) -> int:
    """Find WCSP functions from number `first` on; return the first that is no list of tuples."""
    for index in range(first, len(heads) - 1):
        at = heads[index]
        left = len(numbers) - at - 3
        if left < 0 or not abs(numbers[at]) <= left or numbers[at] % 1:
            return index
        arity = int(abs(numbers[at]))
        count = numbers[at + arity + 2]
        if not count * (arity + 1) <= left - arity or count % 1:
            return index
        heads[index + 1] = at + arity + 3 + int(max(count, 0)) * (arity + 1)
    return len(heads) - 1


@entry
def locate_tuples(
    numbers: Floats, heads: Ints, sizes: Ints32, table_start: Ints, entries: Ints, costs_at: Ints
) -> int:
    """Give each tuple of the WCSP functions at `heads` its table entry and its cost's token.

    Returns the token of a value outside its domain, or -1.
    """
    listed = 0
    for index in range(len(heads)):
        head = heads[index]
        arity = int(abs(numbers[head]))
        at = head + arity + 3
        for _ in range(int(numbers[at - 1])):
            place = 0
            for position in range(arity):
                size, value = sizes[int(numbers[head + 1 + position])], numbers[at]
                if not 0 <= value < size or value != int(value):
                    return int(at)
                place = place * size + int(value)
                at += 1
            entries[listed] = table_start[index] + place
            costs_at[listed] = at
            listed += 1
            at += 1
    return -1
