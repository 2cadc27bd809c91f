"""Kernels that tally records, and cut raw lines at the places found in their masked line."""

import numpy as np

from negent.core.arrays import Array, Bytes, Floats, Ints, Ints32
from negent.core.jit import kernel
from negent.patterns.logfiles._folding import REST, STAMP, VALUE, is_separator
from negent.patterns.logfiles._records import RECORD

CUT = 0
"""The event that asks for a place. The other events are the marker bytes."""


@kernel(_nrt=False)
def find_cuts(
    text: Bytes,
    starts: Ints32,
    stamp_ends: Ints32,
    masked_of: Ints32,
    event_starts: Ints,
    events: Ints,
    cuts: Ints32,
) -> None:
    """Write each line's cuts, as places in `text`, one line after the other.

    An event is 4 * (bytes of the masked line since the last event) + its kind.
    """
    filled = 0
    for line in range(len(masked_of)):
        at, end = starts[line] + 0, starts[line + 1] - 1
        end -= end > at and text[end - 1] == 13
        for index in range(event_starts[masked_of[line]], event_starts[masked_of[line] + 1]):
            at = min(at + (events[index] >> 2), end)
            kind = events[index] & 3
            if kind == VALUE:
                while not is_separator(text[at]) and not (
                    text[at] == 0x2E and text[at + 1] == 0x2E
                ):
                    at += 1
            elif kind == STAMP:
                at = stamp_ends[line]
            elif kind == REST:
                at = end
            else:
                cuts[filled] = at
                filled += 1


@kernel(_nrt=False)
def gather(text: Bytes, starts: Ints32, offsets: Ints, packed: Bytes) -> None:
    """Copy the piece at each of `starts` to `packed[offsets[i]:offsets[i + 1]]`."""
    for piece in range(len(starts)):
        start, offset = starts[piece], offsets[piece]
        for at in range(offsets[piece + 1] - offset):  # unsigned places let it vectorise
            packed[np.uint64(offset + at)] = text[np.uint64(start + at)]


@kernel(_nrt=False)
def tally_records(
    masked_lines: Ints32,
    roles: Bytes,
    times: Floats,
    levels: Bytes,
    sides: Bytes,
    counts: Array,
    spans: Array,
    first_lines: Ints,
) -> None:
    """Count records by [masked line, side, level]; widen [masked line, first or last] times."""
    for line in range(len(masked_lines)):
        if roles[line] == RECORD:
            masked = masked_lines[line]
            counts[masked, sides[line], levels[line]] += 1
            if first_lines[masked] < 0:
                first_lines[masked] = line
            if times[line] < spans[masked, 0]:
                spans[masked, 0] = times[line]
            if times[line] > spans[masked, 1]:
                spans[masked, 1] = times[line]
