"""JSON lines in bulk: kernels find the values, and Python parses only the unusual ones."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import orjson

from negent.core.arrays import Array, Bools, Ints, Ints32
from negent.patterns.logfiles import _peeling as kernels
from negent.patterns.logfiles._folding import BREAK
from negent.patterns.logfiles._peeling import END, KIND, NULL, NUMBER, ROW, START, STRING
from negent.patterns.logfiles.scanning import as_array

_BREAK = bytes([BREAK])
_LEAST_MEMBER = len('"":{')


class Texts(NamedTuple):
    """Lines, each with its newline. Line `i` is `text[edges[i]:edges[i + 1]]`."""

    text: bytes
    edges: Ints32

    def line(self, row: int) -> bytes:
        return self.text[self.edges[row] : self.edges[row + 1] - 1]

    def spans(self) -> tuple[Ints32, Ints32]:
        return self.edges[:-1].copy(), self.edges[1:] - 1

    def take(self, rows: Ints) -> "Texts":
        """Some rising rows."""
        if len(rows) == len(self.edges) - 1:
            return self
        return pieces(self.text, self.edges[rows], self.edges[rows + 1] - 1)[0]


def lines_of(text: bytes) -> Texts:
    ends = np.flatnonzero(as_array(text) == ord("\n"))
    return Texts(text, np.r_[0, ends + 1].astype(np.int32))


def pieces(
    text: bytes, starts: Ints32, ends: Ints32, escaped: Bools | None = None,
    instead: Mapping[int, bytes] | None = None,
) -> tuple[Texts, Bools]:  # fmt: skip
    """Pieces of a text as lines, and which of those that are `escaped` ended in a line break."""
    escaped = np.zeros(len(starts), bool) if escaped is None else escaped
    if instead:
        rows, edges = [*instead], np.cumsum([len(text), *map(len, instead.values())])
        starts[rows], ends[rows], escaped[rows] = edges[:-1], edges[1:], False
        text = b"".join([text, *instead.values()])
    lines, closed = np.empty((ends - starts + 1).sum(), np.uint8), np.empty(len(starts), bool)
    edges = np.empty(len(starts) + 1, np.int32)
    kernels.copy_lines(as_array(text), starts, ends, escaped, lines, edges, closed)
    return Texts(lines[: edges[-1]].tobytes(), edges), closed


class Members(NamedTuple):
    """What `find_members` lists."""

    text: bytes
    table: Ints32
    paths: Array
    layouts: Array

    def firsts(self) -> Ints:
        """Each line's first member, and the end of the last one's."""
        return np.searchsorted(self.table[:, ROW], np.arange(len(self.layouts) + 1, dtype=np.int32))

    def value(self, member: int) -> Any:
        start, end, kind = self.table[member, [START, END, KIND]].tolist()
        return parsed(self.text[start - (kind == STRING) : end + (kind == STRING)])

    def is_given(self, chosen: Ints) -> Bools:
        """Whether each of these is a member rather than -1, and is not null."""
        given = chosen >= 0
        given[given] = self.table[chosen[given], KIND] != NULL
        return given

    def texts(
        self, chosen: Ints, spell: Callable[[Any], bytes], others: Texts | None = None
    ) -> tuple[Texts, Bools]:
        """A line for each chosen value, as `pieces` gives. For none, that of `others`."""
        starts, ends = others.spans() if others else np.zeros((2, len(chosen)), np.int32)
        rows, escaped = np.flatnonzero(self.is_given(chosen)), np.zeros(len(chosen), bool)
        starts[rows], ends[rows], kinds = self.table[chosen[rows]].T[[START, END, KIND]]
        escaped[rows] = kinds == STRING
        unusual = {row: spell(self.value(chosen[row])) for row in rows[kinds > NUMBER].tolist()}
        return pieces(self.text, starts, ends, escaped, unusual)


def members_of(text: bytes, starts: Ints32, depth: int) -> Members:
    room = (len(text) - starts[0]) // _LEAST_MEMBER if len(starts) else 0
    table, paths = np.empty((room, KIND + 1), np.int32), np.empty(room, np.uint64)
    layouts = np.empty(len(starts), np.uint64)
    size = kernels.find_members(as_array(text), starts, depth, table, paths, layouts)
    return Members(text, table[:size], paths[:size], layouts)


def parsed(text: bytes) -> Any:
    """None if it is no JSON."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        with suppress(ValueError, RecursionError):
            # Python's reader also takes NaN, Infinity, control characters and stray bytes.
            return json.loads(text.decode(errors="surrogateescape"), strict=False)


def object_in(line: bytes) -> dict[Any, Any] | None:
    return parsed(line) if line.lstrip().startswith(b"{") else None


def one_line(text: str | bytes) -> bytes:
    """Text as one line of bytes, with BREAK for the line breaks inside it."""
    if isinstance(text, str):
        try:
            text = text.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            text = str(text).encode(errors="backslashreplace")
    return text.removesuffix(b"\n").replace(b"\n", _BREAK)


def as_line(value: Any) -> bytes:
    if isinstance(value, str):
        return one_line(value)
    # The journal gives what is not printable as an array of bytes, and repeated fields as a list.
    if isinstance(value, list):
        with suppress(TypeError, ValueError):
            return one_line(bytes(value))
        with suppress(TypeError, ValueError):
            return b" ".join(one_line(v if isinstance(v, str) else bytes(iter(v))) for v in value)
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # nested deeper than orjson writes
        return b"[...]"
