"""Kernels that find a CRI line's parts and a JSON object's members, and copy out what they hold.

Every line ends with a newline, and nothing is read past it.
"""

import numpy as np

from negent.core.arrays import Array, Bools, Bytes, Ints32
from negent.core.io._timestamps import is_digit
from negent.core.jit import inlined, kernel
from negent.patterns.logfiles._folding import BREAK

ROW, KEY, KEY_END, START, END, PARENT, KIND = range(7)
"""The columns of `find_members`. PARENT is the member that holds this one, or -1."""
STRING, NUMBER, OBJECT, NULL, OTHER = range(5)
"""Kinds of value. A NUMBER has no exponent, and an OBJECT's members are listed too."""
STDOUT, STDERR = 1, 2

_U = np.uint64
_FNV_PRIME = _U(0x100000001B3)
_STAMP_BYTES = 30
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[[*b'"\\/bfnrt']] = [*b'"\\/\b\f\n\r\t']


@kernel(_nrt=False)
def find_prefixes(
    text: Bytes, edges: Ints32, is_cri: bool, time_ends: Ints32, bodies: Ints32, streams: Bytes,
    partial: Bools,
) -> None:  # fmt: skip
    """Find `TIME stdout F `, or else the time of `docker logs -t`. A line may lack it."""
    for row in range(len(bodies)):
        at = start = time_ends[row] = bodies[row] = edges[row] + 0
        while text[_U(at)] > 32:
            at += 1
        if not is_digit(text[start]):
            continue
        if not is_cri:
            at = start + _STAMP_BYTES
            if at < edges[row + 1] and (text[start + 10], text[at - 1]) == (84, 90):
                time_ends[row], bodies[row] = at, at + (text[at] == 32)
        elif at + 9 < edges[row + 1] and (text[at + 8] == 70 or text[at + 8] == 80):
            name, end = 0, at + 9
            for place in range(at, at + 8):
                name = name << 8 | text[_U(place)]
            while text[at + 9] == 58 and text[end] > 32:  # further tags
                end += 1
            if name in (0x207374646F757420, 0x2073746465727220) and text[end] <= 32:
                time_ends[row], bodies[row] = at, end + (text[end] == 32)
                streams[row] = STDOUT if text[at + 4] == 111 else STDERR
                partial[row] = text[at + 8] == 80


@inlined
def _past_space(text: Bytes, at: int) -> int:
    while text[_U(at)] <= 32 and text[_U(at)] != 10:
        at += 1
    return at


@inlined
def _string_end(text: Bytes, at: int) -> int:
    """The place of the quote that closes the one at `at`, or else of the line's end."""
    at += 1
    while text[_U(at)] != 34 and text[_U(at)] != 10:
        at += 2 if text[_U(at)] == 92 and text[_U(at + 1)] != 10 else 1
    return at


@inlined
def _value_end(text: Bytes, at: int) -> tuple[int, int]:
    """The end and the kind of a value that is no string. It is empty if JSON has none such."""
    first, nesting = text[at], 0
    kind = NUMBER if is_digit(first) or first == 45 else NULL if first == 110 else OTHER
    if kind == OTHER and first not in (123, 91, 116, 102, 78, 73):  # NaN and Infinity too
        return at, kind
    while text[_U(at)] != 10:
        byte = text[_U(at)]
        if not nesting and (byte in (44, 125) or byte <= 32):
            break
        nesting += (byte | 32 == 123) - (byte | 32 == 125)
        kind = OTHER if kind == NUMBER and byte > 57 else kind
        at = _string_end(text, at) if byte == 34 else at
        at += text[_U(at)] != 10
    return at, kind


@kernel(_nrt=False)
def find_members(
    text: Bytes, starts: Ints32, most_depth: int, members: Ints32, paths: Array, layouts: Array
) -> int:
    """List the members of the lines at `starts`, with a hash of each one's keys. Give their number.

    A line's layout is a hash of all its keys, or 0 if it is no JSON object. A string's value is
    what its quotes hold. An array is one value, as is an object below `most_depth`.
    """
    count = 0
    for row in range(len(starts)):
        at, layout, first, parent, depth = _past_space(text, starts[row] + 0), _U(1), count, -1, 0
        layouts[row], goes_on = 0, text[at] == 123
        while goes_on:
            at = _past_space(text, at + (text[_U(at)] != 125))
            if text[_U(at)] == 125:
                if not depth:
                    layouts[row] = (layout | _U(1)) * _U(text[_past_space(text, at + 1)] == 10)
                    break
                members[parent, END] = at = at + 1
                parent, depth = members[parent, PARENT] + 0, depth - 1
            elif text[_U(at)] == 34:
                key, key_end = at + 1, _string_end(text, at)
                at = _past_space(text, key_end + (text[_U(key_end)] == 34))
                if text[_U(at)] != 58:
                    break
                path = paths[parent] if depth else _U(1)
                for place in range(key, key_end + 1):
                    path = (path ^ text[_U(place)]) * _FNV_PRIME
                paths[count], layout = path, (layout ^ layout >> _U(29) ^ path) * _FNV_PRIME
                member, at = members[count], _past_space(text, at + 1)
                member[ROW], member[KEY], member[KEY_END] = row, key, key_end
                member[START], member[PARENT], count = at, parent, count + 1
                if text[_U(at)] == 123 and depth < most_depth:
                    member[KIND], parent, depth = OBJECT, count - 1, depth + 1
                    continue
                if text[_U(at)] == 34:
                    member[START], member[KIND], at = at + 1, STRING, _string_end(text, at)
                    member[END], at = at, at + (text[_U(at)] == 34)
                else:
                    at, member[KIND] = _value_end(text, at)
                    member[END], goes_on = at, at > member[START]
            else:
                break
            at = _past_space(text, at)
            goes_on &= text[_U(at)] == 44 or text[_U(at)] == 125
        count = count if layouts[row] else first
    return count


@inlined
def _code_unit(text: Bytes, at: int, end: int) -> int:
    """What an escape such as `\\u00e9` at `at` stands for, or -1."""
    if at + 6 > end or text[at] != 92 or text[at + 1] != 117:
        return -1
    code = 0
    for place in range(at + 2, at + 6):
        if not (is_digit(text[place]) or 97 <= text[place] | 32 <= 102):
            return -1
        code = 16 * code + (text[place] & 15) + 9 * (text[place] >> 6)
    return code


@kernel(_nrt=False)
def copy_lines(
    text: Bytes, starts: Ints32, ends: Ints32, escaped: Bools, lines: Bytes, edges: Ints32,
    closed: Bools,
) -> None:  # fmt: skip
    """Make a line of each piece. In those that are `escaped`, JSON's escapes are undone.

    A line break becomes BREAK, but one that ends the piece is dropped and marks it as `closed`.
    """
    put = edges[0] = 0
    for row in range(len(starts)):
        at, end, last_break = starts[row] + 0, ends[row] + 0, -1
        if not escaped[row]:
            for done in range(end - at):  # vectorises
                lines[_U(put + done)] = text[_U(at + done)]
            put, at = put + end - at, end
        while at < end:
            code, size, more = text[_U(at)] + 0, 1, 0
            if code == 92 and _ESCAPES[text[at + 1]]:
                code, size = _ESCAPES[text[at + 1]] + 0, 2
            elif code == 92:
                unit, low = _code_unit(text, at, end), _code_unit(text, at + 6, end)
                if unit >> 10 == 0x36 and low >> 10 == 0x37:
                    code, size, more = 0x10000 + ((unit & 0x3FF) << 10) + (low & 0x3FF), 12, 3
                elif 0xDC80 <= unit <= 0xDCFF:  # as Python writes a stray byte
                    code, size = unit & 0xFF, 6
                elif unit >= 0 and unit >> 11 != 0x1B:
                    code, size, more = unit, 6, (unit >= 0x80) + (unit >= 0x800)
            if code == 10:
                code, last_break = BREAK, put
            lines[_U(put)] = code >> 6 * more | (0xFF80 >> more & 0xF0 if more else 0)
            for done in range(1, more + 1):
                lines[put + done] = 0x80 | code >> 6 * (more - done) & 0x3F
            at, put = at + size, put + 1 + more
        closed[row] = last_break >= 0 and last_break == put - 1
        put -= closed[row]
        lines[_U(put)] = 10
        edges[row + 1] = put = put + 1
