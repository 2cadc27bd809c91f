"""The kernel that reads every byte: it folds each line to its shape and numbers distinct shapes.

A shape is the line with one marker byte for each word that holds a digit or starts with a slash,
one for its timestamp, and one for whatever lies past `SHAPE_BYTES`. All other bytes stay.
"""

import numpy as np
from numpy.typing import NDArray

from negent.core.arrays import Bytes, Floats, Ints, Ints32
from negent.core.jit import kernel
from negent.patterns.logfiles._stamps import read_stamp

VALUE, STAMP, REST = 1, 2, 3
"""The marker bytes. In a log they count as digits, so they never stand for themselves."""
BREAK = 0x1E
"""Stands for a line break inside a JSON message. It starts the REST."""
SHAPE_BYTES = 4096
PUNCTUATION = b"=,:;()[]{}<>\"'|"

DIGIT, SLASH, SEPARATOR, STOP = 1, 2, 4, 8
CLASSES = np.zeros(256, np.uint8)
CLASSES[list(b"0123456789\1\2\3")] = DIGIT
CLASSES[ord("/")] = SLASH
CLASSES[list(PUNCTUATION + b" \t\r\v\f")] = SEPARATOR
# Bytes past ASCII stay, or one digit would fold a whole sentence of Chinese.
CLASSES[128:] = SEPARATOR
CLASSES[[ord("\n"), BREAK]] = SEPARATOR | STOP

_BEFORE_STAMP = np.zeros(256, np.bool_)
_BEFORE_STAMP[list(b' \t[("<|=,;')] = True
_GLOG_LEVELS = np.zeros(256, np.bool_)
_GLOG_LEVELS[list(b"IWEF")] = True
_STAMP_REACH = 96
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_U = np.uint64


@kernel(_nrt=False)
def _find_stamp(text: Bytes, start: int, clock: Ints) -> tuple[float, int, int, int]:
    """The first timestamp near a line's start: its seconds, start, end and flags."""
    may_start = True
    for at in range(start, start + _STAMP_REACH):
        byte = text[at]
        if CLASSES[byte] & STOP:
            break
        if may_start and 48 <= byte <= 90:
            first = at + (_GLOG_LEVELS[byte] and 48 <= text[at + 1] <= 49)
            seconds, end, flags = read_stamp(text, first, clock)
            if end >= 0:
                return seconds, first, end, flags
        may_start = _BEFORE_STAMP[byte]
    return np.nan, start, start, 0


@kernel(_nrt=False)
def _fold(text: Bytes, start: int, limit: int, shape: Bytes, filled: int) -> tuple[int, int]:
    """Fold up to `limit` or the line's end. Give the places reached in the text and the shape."""
    # Where words end cannot be predicted, so the loop does not branch on it: it writes every
    # byte, and steps back to the word's start when the word proves to be a value.
    one, at, put, word = _U(1), _U(start), _U(filled), _U(filled)
    is_value, word_is_new = _U(0), one
    while at < _U(limit):
        byte = _U(text[at])
        kind = _U(CLASSES[byte])
        if kind & _U(STOP):
            break
        if byte | _U(text[at + one]) << _U(8) == _U(0x2E2E):  # a run of dots separates
            while text[at] == 0x2E and at < _U(limit):
                shape[put] = 0x2E
                at, put = at + one, put + one
            word, is_value, word_is_new = put, _U(0), one
            continue
        ends = kind >> _U(2)
        is_value = (is_value | kind | (kind >> one & word_is_new)) & (ends ^ one)
        folded = _U(0) - is_value
        put += (word - put) & folded
        shape[put] = byte ^ ((byte ^ _U(VALUE)) & folded)
        put += one
        word += (put - word) & (_U(0) - ends)
        word_is_new = ends
        at += one
    if at == _U(limit) and not CLASSES[text[at]] & STOP and not word_is_new:
        put = word  # the limit cut a word, which goes to the REST
    return int(np.int64(at)), int(np.int64(put))


@kernel(_nrt=False)
def fold_block(
    text: Bytes,
    clock: Ints,
    starts: Ints32,
    shape_of: Ints32,
    times: Floats,
    stamp_ends: Ints32,
    shapes: Bytes,
    shape_words: NDArray[np.uint64],
    shape_starts: Ints32,
    shape_lines: Ints32,
    newest: Ints32,
    older: Ints32,
) -> tuple[int, int, int]:
    """Fold a block of whole lines. Give the numbers of lines and shapes, and the stamps' flags.

    Each distinct shape is left once in `shapes`, padded with newlines to whole words of 8 bytes,
    which `shape_words` views. `newest` (65,536 times -1) and `older` chain a hash table.
    """
    at = lines = count = flags = 0
    shape_starts[0] = 0
    while at < len(text):
        starts[lines] = at
        first = np.int64(shape_starts[count])
        seconds, stamp, stamp_end, stamp_flags = _find_stamp(text, at, clock)
        put, limit = first, at + SHAPE_BYTES
        if stamp_end > stamp:
            if stamp > at:
                for_glog = stamp - _GLOG_LEVELS[text[stamp - 1]]
                put = _fold(text, at, for_glog, shapes, put)[1]
                if for_glog < stamp:
                    shapes[put] = text[for_glog]
                    put += 1
            shapes[put] = STAMP
            at, put = stamp_end, put + 1
        at, put = _fold(text, at, limit, shapes, put)
        if text[at] != 10:
            if 0x80 <= text[at] < 0xC0:  # cut no character in two
                while put > first and 0x80 <= shapes[put - 1] < 0xC0:
                    put -= 1
                put -= put > first and shapes[put - 1] >= 0xC0
            shapes[put] = REST
            put += 1
            while text[at] != 10:
                at += 1
        elif put > first and shapes[put - 1] == 13:
            put -= 1
        at += 1
        for pad in range(8):
            shapes[put + pad] = 10
        low, size = first >> 3, (put - first >> 3) + 1
        digest = _U(0)
        for word in range(low, low + size):
            digest = (digest ^ digest >> _U(29) ^ shape_words[_U(word)]) * _MIXER
        bucket = digest >> _U(48)
        shape = newest[bucket]
        while shape >= 0:
            other, same = shape_starts[shape] >> 3, 0
            while same < size and shape_words[_U(other + same)] == shape_words[_U(low + same)]:
                same += 1
            if same == size:
                break
            shape = older[shape]
        if shape < 0:
            shape, older[count], newest[bucket] = count, newest[bucket], count
            shape_lines[count] = lines
            count += 1
            shape_starts[count] = first + size * 8
        shape_of[lines], times[lines], stamp_ends[lines] = shape, seconds, stamp_end
        flags |= stamp_flags
        lines += 1
    starts[lines] = at
    return lines, count, flags
