"""Rows of numbers as lines of text, millions a second."""

import numpy as np
import orjson

from negent.core.arrays import Array, Ints
from negent.teams.model.ragged import offsets, spans

_MINUS_INFINITY = -1e300  # JSON has no infinity, and no cost is this large


def lines(items: Array, start: Ints) -> bytes:
    """One line for each row. Whole numbers have no decimals, and the rest read back exactly."""
    flat = np.insert(np.maximum(items, _MINUS_INFINITY) + 0.0, start[1:], np.nan)
    text = orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
    text = text.replace(orjson.dumps(_MINUS_INFINITY), b"-inf").replace(b".0,", b",")
    return text.replace(b",null", b"null").replace(b"null,", b"\n").replace(b",", b" ").lstrip()


def line(items: Array) -> bytes:
    """All the items on one line."""
    return lines(items, offsets([len(items)]))


def beside(*columns: tuple[Array, Array | int], rows: int) -> tuple[Array, Ints]:
    """Join ragged columns, each its flat items and their count per row, into ragged rows."""
    widths = [np.broadcast_to(width, rows) for _, width in columns]
    start = offsets(sum(widths))
    joined, at = np.empty(start[-1]), start[:-1].copy()
    for (items, _), width in zip(columns, widths, strict=True):
        joined[spans(at, width)] = items
        at += width
    return joined, start


def with_lengths(items: Array, start: Ints) -> tuple[Array, Ints]:
    """Put each row's length before it."""
    lengths = np.diff(start)
    return beside((lengths, 1), (items, lengths), rows=len(lengths))
