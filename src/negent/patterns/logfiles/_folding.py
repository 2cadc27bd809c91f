"""The kernel that reads every byte: it masks each line's values, and numbers the distinct results.

A masked line has one marker byte for each word that holds a digit or starts with a slash, one for
its timestamp, and one for whatever lies past `MASKED_BYTES`. All other bytes stay.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numpy.typing import NDArray

from negent.core.arrays import Bytes, Floats, Ints32
from negent.core.jit import ZERO, inlined, kernel
from negent.patterns.logfiles._stamps import find_stamp

VALUE, STAMP, REST, UNKNOWN = 1, 2, 3, 4
"""The marker bytes, the last of them the sieve's. In a log they count as digits."""
BREAK = 0x1E
"""Stands for a line break inside a JSON message. It starts the REST."""
MASKED_BYTES = 4096
MARGIN = 64
"""Flags before and after those of the text, so that a window of bits may overhang it."""

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_NEWLINES = np.uint64(0x0A0A0A0A0A0A0A0A)
_WINDOW, _STRIDE = 56, 32
_U = np.uint64

Words = NDArray[np.uint64]
"""A view of bytes in which entry i is the 8 bytes from byte i on, the first of them lowest."""
Views = tuple[Bytes, Words, Words, Words, Bytes, Words]
"""The text and its words, the bits of `flag_bytes`, and the masked lines and their words."""


@kernel(_nrt=False, inline="always")
def is_separator(byte: int) -> bool:
    """Space, control characters, `"'(),:;<=>[]{|}` and all that lies past ASCII.

    Bytes past ASCII stay in the masked line, or one digit would fold a whole sentence of Chinese.
    """
    return bool(
        (np.uint8(byte - 5) <= 27) | (byte >= 128) | (byte == 34) | (np.uint8(byte - 39) <= 2)
        | (byte == 44) | (np.uint8(byte - 58) <= 4) | (byte == 91) | (byte == 93)
        | (np.uint8(byte - 123) <= 2)
    )  # fmt: skip


@kernel(_nrt=False)
def flag_bytes(text: Bytes, separators: Bytes, triggers: Bytes) -> int:
    """Flag the bytes that end words, and those that end a line or make a word a value.

    Both arrays start one place before the text. Gives the number of lines. These loops vectorise.
    """
    size, lines = len(text), 0
    for at in range(size):
        separators[at + 1] = is_separator(text[at])
    for at in range(size - 1):
        triggers[at] = (text[at] == 46) & (text[at + 1] == 46)
    for at in range(size - 2):  # a run of dots separates
        separators[at + 2] |= triggers[at] | triggers[at + 1]
    if size > 1:
        separators[1] |= triggers[0]
    for at in range(size):
        byte = text[at]
        digit = (np.uint8(byte - 48) <= 9) | (np.uint8(byte - VALUE) <= UNKNOWN - VALUE)
        triggers[at + 1] = digit | (byte == 10) | (byte == BREAK) | (byte == 47) & separators[at]
    for at in range(size):
        lines += text[at] == 10
    return lines


@inlined
def _next_bit(bits: Words, at: int) -> int:
    """The first place from `at` on whose bit is set."""
    while True:
        window = bits[_U(at + MARGIN) >> _U(3)] >> _U(at & 7)
        if window:
            return int(at + np.int64(trailing_zeros(window)))  # type: ignore[call-arg]
        at += _WINDOW


@inlined
def _after_last_bit(bits: Words, at: int) -> int:
    """The place after the last set bit before `at`."""
    while True:
        window = bits[_U(at + MARGIN - _WINDOW) >> _U(3)] << _U(8 - (at & 7))
        if window:
            return int(at - np.int64(leading_zeros(window)))  # type: ignore[call-arg]
        at -= _WINDOW


@inlined
def _fold(views: Views, at: int, limit: int, put: int) -> tuple[int, int]:
    """Fold up to `limit` or the line's end. Give the places reached in the text and the output."""
    text, text_words, separators, triggers, masked_lines, masked_words = views
    while True:
        trigger = _next_bit(triggers, at)
        ends = trigger >= limit or text[_U(trigger)] == 10 or text[_U(trigger)] == BREAK
        if ends and trigger <= limit:
            stop = trigger
        else:  # a value, or the word that the limit cuts
            stop = max(at, _after_last_bit(separators, min(trigger, limit)))
        if stop + _STRIDE < len(text):
            # Copying too much is faster than branching on a length that cannot be predicted.
            for done in range(0, stop - at + 1, _STRIDE):
                for word in range(0, _STRIDE, 8):
                    masked_words[_U(put + done + word)] = text_words[_U(at + done + word)]
        else:
            for done in range(stop - at):
                masked_lines[put + done] = text[at + done]
        put += stop - at
        if ends:
            return stop, put
        masked_lines[_U(put)] = VALUE
        at, put = _next_bit(separators, trigger), put + 1
        if at > limit:
            return at, put


@kernel(_nrt=False)
def fold_block(
    views: Views,
    order: int,
    starts: Ints32,
    masked_of: Ints32,
    times: Floats,
    flags: Bytes,
    stamp_ends: Ints32,
    masked_starts: Ints32,
    newest: Ints32,
    older: Ints32,
) -> tuple[int, int]:
    """Fold a block of whole lines. Give the numbers of lines and masked lines.

    Each distinct one is left once in `masked_lines`, padded with newlines to words of 8 bytes.
    `newest` (65,536 times -1) and `older` chain a hash table.
    """
    text, _, _, triggers, masked_lines, masked_words = views
    at = ZERO
    lines = count = 0
    masked_starts[0] = 0
    while at < len(text):
        starts[lines] = at
        first: int = masked_starts[count] + 0
        seconds, stamp, stamp_end, flags[lines] = find_stamp(text, at, order, BREAK)
        put, limit = first, at + MASKED_BYTES
        if stamp_end > stamp:
            if stamp > at:
                put = _fold(views, at, stamp, put)[1]
            masked_lines[put] = STAMP
            at, put = stamp_end, put + 1
        at, put = _fold(views, at, limit, put)
        if text[at] != 10:
            if 0x80 <= text[at] < 0xC0:  # cut no character in two
                while put > first and 0x80 <= masked_lines[put - 1] < 0xC0:
                    put -= 1
                put -= put > first and masked_lines[put - 1] >= 0xC0
            masked_lines[put] = REST
            put += 1
            while text[at] != 10:
                at = _next_bit(triggers, at + 1)
        elif put > first and masked_lines[put - 1] == 13:
            put -= 1
        at += 1
        masked_words[_U(put)] = _NEWLINES
        size, digest = (put - first & ~7) + 8, _U(0)
        for done in range(0, size, 8):
            digest = (digest ^ digest >> _U(29) ^ masked_words[_U(first + done)]) * _MIXER
        bucket = digest >> _U(48)
        masked = newest[bucket]
        while masked >= 0:
            other, done = masked_starts[masked], 0
            while done < size and masked_words[_U(other + done)] == masked_words[_U(first + done)]:
                done += 8
            if done == size:
                break
            masked = older[masked]
        if masked < 0:
            masked, older[count], newest[bucket] = count, newest[bucket], count
            count += 1
            masked_starts[count] = first + size
        masked_of[lines], times[lines], stamp_ends[lines] = masked, seconds, stamp_end
        lines += 1
    starts[lines] = at
    return lines, count
