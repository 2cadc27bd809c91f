"""One block of lines, folded. Blocks are independent, so threads and clusters share them out."""

from dataclasses import dataclass

import numpy as np

from negent.core.arrays import Bytes, Floats, Ints, Ints32
from negent.patterns.logfiles._folding import fold_block


@dataclass(frozen=True)
class Scan:
    """What folding found. Line `i` is `text[starts[i]:starts[i + 1]]`."""

    starts: Ints32
    shape_of: Ints32
    times: Floats
    stamp_ends: Ints32
    shapes: list[bytes]
    first_lines: Ints32
    flags: int


def as_array(text: bytes) -> Bytes:
    return np.frombuffer(text, np.uint8)


def scan(text: bytes, clock: Ints) -> Scan:
    """Fold `text`, which is empty or ends with a newline."""
    array = as_array(text)
    room = int(np.count_nonzero(array == 10)) + 1
    starts, shape_of, stamp_ends, shape_starts, first_lines, older = np.empty((6, room), np.int32)
    times = np.empty(room)
    words = np.empty(len(text) // 8 + room + 2, np.uint64)
    newest = np.full(1 << 16, -1, np.int32)
    lines, count, flags = fold_block(
        array, clock, starts, shape_of, times, stamp_ends,
        words.view(np.uint8), words, shape_starts, first_lines, newest, older,
    )  # fmt: skip
    packed = words[: shape_starts[count] // 8].tobytes()
    shapes = [packed[at : packed.index(10, at)] for at in shape_starts[:count].tolist()]
    return Scan(
        starts, shape_of[:lines], times[:lines], stamp_ends[:lines], shapes, first_lines[:count],
        flags,
    )  # fmt: skip
