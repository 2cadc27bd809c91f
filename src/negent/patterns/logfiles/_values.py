"""Kernels that read a value as a hash and a number."""

import numpy as np

from negent.core.arrays import Array, Bytes, Floats, Ints32
from negent.core.io._timestamps import is_digit
from negent.core.jit import inlined, kernel

PLAIN, SECONDS, BYTES, PERCENT = range(4)
UNITS = (None, "s", "B", "%")
"""The unit into which numbers of each dimension are converted."""
_SPELLINGS = {
    (SECONDS, 1e-9): "ns nanosecond nanoseconds",
    (SECONDS, 1e-6): "us µs μs microsecond microseconds",
    (SECONDS, 1e-3): "ms millis millisecond milliseconds",
    (SECONDS, 1.0): "s sec secs second seconds",
    (SECONDS, 60.0): "m min mins minute minutes",
    (SECONDS, 3600.0): "h hour hours",
    (SECONDS, 86400.0): "day days",
    (BYTES, 1.0): "B byte bytes Bytes",
    **{(BYTES, 1e3**power): f"{p}B {p.lower()}B" for power, p in enumerate("KMGT", 1)},
    **{(BYTES, 1024.0**power): f"{p}iB {p}i" for power, p in enumerate("KMGT", 1)},
    (PERCENT, 1.0): "%",
}
DIMENSION_OF = {word: key[0] for key, words in _SPELLINGS.items() for word in words.split()}
_KEYS = np.array([int.from_bytes(word.encode()) % (1 << 56) for word in DIMENSION_OF])
_DIMENSIONS = np.array([*DIMENSION_OF.values()])
_SCALES = np.array([key[1] for key, words in _SPELLINGS.items() for _ in words.split()])
_FNV_PRIME = np.uint64(0x100000001B3)
_EXACT_DIGITS = 15


@inlined
def _decimal(text: Bytes, at: int, end: int) -> tuple[float, int]:
    """The unsigned number at `at`, and its end. 007 and integers too long for a float are none."""
    value, start, places = 0.0, at, 0
    while at < end and is_digit(text[at]):
        value, at = 10 * value + (text[at] - 48), at + 1
    if at == start or (text[start] == 48 and at > start + 1) or at - start > _EXACT_DIGITS:
        return np.nan, end
    if at + 1 < end and text[at] == 46 and is_digit(text[at + 1]):
        at += 1
        while at < end and is_digit(text[at]):
            if places < 2 * _EXACT_DIGITS:
                value, places = 10 * value + (text[at] - 48), places + 1
            at += 1
    # With no point and no sign, 12e45 is rather hexadecimal.
    if at + 2 < end and text[at] | 32 == 101 and (places or text[at + 1] in (43, 45)):
        sign, power = -1 if text[at + 1] == 45 else 1, 0
        at += 1 + (text[at + 1] in (43, 45))
        while at < end and is_digit(text[at]) and power < 25:
            power, at = 10 * power + (text[at] - 48), at + 1
        places -= sign * power
    return value / 10.0**places if places >= 0 else value * 10.0**-places, at


@inlined
def _quantity(text: Bytes, at: int, end: int) -> tuple[float, int]:
    """A number such as `-3`, `4 KB` or `1m30s`, and its dimension."""
    sign = -1.0 if text[at] == 45 else 1.0
    at += text[at] in (43, 45)
    end -= text[end - 1] == 46  # a full stop
    total, dimension = np.nan, PLAIN
    while at < end:
        value, at = _decimal(text, at, end)
        if at == end:
            return (np.nan if dimension else sign * value), PLAIN
        at += text[at] == 32
        key, unit = 0, 0
        while at < end and not is_digit(text[at]):
            key, at = (key << 8 | text[at]) & (1 << 56) - 1, at + 1
        while unit < len(_KEYS) and _KEYS[unit] != key:
            unit += 1
        # Only durations come in parts, and a lone m may be a thousandth.
        if unit == len(_KEYS) or (key == 109 and at == end and not dimension):
            return np.nan, PLAIN
        if (dimension or at < end) and _DIMENSIONS[unit] != SECONDS:
            return np.nan, PLAIN
        total, dimension = (total if dimension else 0.0) + value * _SCALES[unit], _DIMENSIONS[unit]
    return sign * total, dimension


@kernel(_nrt=False)
def read_values(
    text: Bytes, starts: Ints32, ends: Ints32, codes: Array, numbers: Floats, dimensions: Bytes
) -> None:
    """Hash each `text[starts[i]:ends[i]]`, which is not empty, and read it as a number or NaN."""
    for cell in range(len(starts)):
        code = np.uint64(0xCBF29CE484222325)
        for at in range(starts[cell], ends[cell]):
            code = (code ^ text[np.uint64(at)]) * _FNV_PRIME
        codes[cell] = code
        numbers[cell], dimensions[cell] = _quantity(text, starts[cell] + 0, ends[cell] + 0)


@kernel(_nrt=False)
def hash_routes(text: Bytes, starts: Ints32, ends: Ints32, codes: Array) -> None:
    """Hash each path up to its query. All segments that hold a digit count as equal."""
    for cell in range(len(starts)):
        code = before = np.uint64(1)
        is_value = False
        for at in range(starts[cell], ends[cell]):
            if text[at] == 63:
                break
            if text[at] == 47:
                code = before = (code ^ text[at]) * _FNV_PRIME
                is_value = False
            else:
                is_value |= is_digit(text[at])
                code = ~before if is_value else (code ^ text[at]) * _FNV_PRIME
        codes[cell] = code
