"""One block of lines, folded. Blocks are independent, so threads and clusters share them out."""

from dataclasses import dataclass

import numpy as np

from negent.core.arrays import Array, Bytes, Floats, Ints32
from negent.core.io.times import apply_regions
from negent.patterns.logfiles._folding import MARGIN, Words, flag_bytes, fold_block
from negent.patterns.logfiles._values import read_values


@dataclass(frozen=True)
class Scan:
    """What folding found. Line `i` is `text[starts[i]:starts[i + 1]]`."""

    starts: Ints32
    masked_of: Ints32
    times: Floats
    flags: Bytes
    stamp_ends: Ints32
    packed: bytes
    """The distinct masked lines, each with newlines after it."""
    masked_starts: Ints32
    codes: Array
    """A hash of each."""

    @property
    def masked_lines(self) -> list[bytes]:
        return lines_at(self.packed, self.masked_starts)


def lines_at(text: bytes, starts: Ints32) -> list[bytes]:
    return [text[at : text.index(10, at)] for at in starts.tolist()]


def as_array(text: bytes) -> Bytes:
    return np.frombuffer(text, np.uint8)


def values_at(text: bytes, starts: Ints32, ends: Ints32) -> tuple[Array, Floats, Bytes]:
    """The hash of each piece of a text, and the number that it is with its dimension."""
    found = np.empty(len(starts), np.uint64), np.empty(len(starts)), np.empty(len(starts), np.uint8)
    read_values(as_array(text), starts, ends, *found)
    return found


def scan(text: bytes, order: int = 0) -> Scan:
    """Fold `text`, which is empty or ends with a newline. `order` is that of its dates."""
    array = as_array(text)
    flags = np.empty((2, len(text) + 3 * MARGIN), np.uint8)
    flags[:, :MARGIN] = flags[:, MARGIN + len(text) :] = 1
    room = flag_bytes(array, flags[0, MARGIN - 1 :], flags[1, MARGIN - 1 :]) + 1
    separators, triggers = (_words(np.packbits(row, bitorder="little")) for row in flags)
    starts, masked_of, stamp_ends, masked_starts, older = np.empty((5, room), np.int32)
    times, newest = np.empty(room), np.full(1 << 16, -1, np.int32)
    arena = np.empty(len(text) + 8 * room + MARGIN, np.uint8)
    views = array, _words(as_array(text.ljust(16))), separators, triggers, arena, _words(arena)
    stamp_flags = np.empty(room, np.uint8)
    lines, count = fold_block(
        views,
        order,
        starts,
        masked_of,
        times,
        stamp_flags,
        stamp_ends,
        masked_starts,
        newest,
        older,
    )
    packed = arena[: masked_starts[count]].tobytes()
    by_line = masked_of[:lines], times[:lines], stamp_flags[:lines], stamp_ends[:lines]
    apply_regions(text, stamp_ends, times[:lines], stamp_flags[:lines])
    codes = values_at(packed, masked_starts[:count], masked_starts[1 : count + 1])[0]
    return Scan(starts, *by_line, packed, masked_starts[:count].copy(), codes)


def _words(array: Bytes) -> Words:
    return np.ndarray(len(array) - 7, "<u8", array, strides=(1,))
