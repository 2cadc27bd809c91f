"""Reads a table from a pipe, in pieces, as its rows arrive. A bad row is reported and skipped."""

import codecs
import io
import re
from collections.abc import Iterator

from negent.core.errors import InputError
from negent.core.io.files import MAX_BYTES, PathLike, codec_for
from negent.core.io.streams import arrivals
from negent.core.io.tables import Table, parse_table
from negent.core.io.tables.layout import LONG_LINE, MAX_LINE_BYTES, find_layout
from negent.core.progress import note
from negent.dreams.sensors.log import SensorLog
from negent.dreams.sensors.reading import Reader

MAX_BAD_RUN = 100
"""More bad rows than this in succession are no accident: the table has changed its form."""

_HEAD_ROWS = 40
_FIRST_LINES = 400
_PIECE_BYTES = 1 << 23
_PATIENCE = 0.02
_NO_TEXT = re.compile("[\0\ufffd]")


class Pipe:
    """Each piece is parsed under the table's first lines, its head, so all are read in one way."""

    def __init__(self, path: PathLike, reader: Reader) -> None:
        self._path, self._reader = path, reader
        self._head: list[str] = []
        self._head_rows = self._lines_read = self._bad_run = 0
        self._names: list[str] = []

    def pieces(self, least_lines: int) -> Iterator[SensorLog]:
        """The rows that have arrived, again and again, once `least_lines` lines show the layout."""
        waiting: list[str] = []
        size = 0
        for lines in self._lines():
            waiting += lines
            if not self._head:
                if (size := size + sum(map(len, lines))) > MAX_BYTES:
                    cause = f"holds over {MAX_BYTES >> 20} MiB before its first rows can be scored"
                    raise InputError(cause, self._path)
                if len(waiting) < least_lines or not self._can_begin(waiting):
                    continue
            yield from self._read(waiting)
            waiting = []
        if not self._head:
            yield from self._read(waiting)

    def _lines(self) -> Iterator[list[str]]:
        """The whole lines of each arrival. A byte that is no text becomes U+FFFD."""
        decoder, rest = None, ""
        for block, _ in arrivals(self._path, _PIECE_BYTES, _PATIENCE):
            if decoder is None:
                codec = codecs.getincrementaldecoder(codec_for(block, self._reader.encoding))
                decoder = io.IncrementalNewlineDecoder(codec("replace"), translate=True)
            *lines, rest = (rest + decoder.decode(block)).split("\n")
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(LONG_LINE, self._path)
            yield lines
        if decoder is not None:
            yield [(rest + decoder.decode(b"", final=True)).removesuffix("\n")]

    def _can_begin(self, lines: list[str]) -> bool:
        """Whether these first lines are more than titles, with two rows to show the columns."""
        try:
            return len(lines) >= _HEAD_ROWS or len(self._parse(lines)) > 1
        except InputError:
            return False

    def _read(self, lines: list[str]) -> Iterator[SensorLog]:
        """The lines as logs. Lines that fail together are halved, to find those at fault."""
        try:
            log = self._convert(lines)
        except InputError as error:
            if len(lines) > (1 if self._head else _FIRST_LINES):
                yield from self._read(lines[: len(lines) // 2])
                yield from self._read(lines[len(lines) // 2 :])
            else:
                yield from self._read(self._without_fault(lines, error))
            return
        self._lines_read += len(lines)
        if log is not None:
            self._bad_run = 0
            yield log

    def _without_fault(self, lines: list[str], error: InputError) -> list[str]:
        place = re.match(r"line (\d+)(.*)", error.place or "")
        if not (self._head or place):
            raise error
        at = int(place[1]) - 1 if place and not self._head else 0
        where = f"line {self._lines_read + at + 1}{place[2] if place else ''}"
        in_heading = not self._head and _is_garbled_heading(lines, at)
        if in_heading or re.search("day.first", error.cause):  # an option cures these
            raise InputError(error.cause, self._path, where)
        if self._bad_run == MAX_BAD_RUN:
            cause = f"{error.cause}; and the {MAX_BAD_RUN} rows before it were bad too"
            raise InputError(cause, self._path, where)
        self._bad_run += 1
        self._reader.skipped += 1
        note(f"skipped a row: {InputError(error.cause, self._path, where)}")
        return [*lines[:at], "", *lines[at + 1 :]]

    def _parse(self, lines: list[str]) -> Table:
        text = "\n".join([*self._head, *lines, ""])
        if "\0" in text or "\ufffd" in text:
            line = 1 + text.count("\n", 0, next(_NO_TEXT.finditer(text)).start())
            cause = "holds a byte that is not text; if the table is not UTF-8, give --encoding"
            raise InputError(cause, self._path, f"line {line}")
        return parse_table(text.encode(), self._path)

    def _convert(self, lines: list[str]) -> SensorLog | None:
        if self._head and not any(lines):
            return None
        table = self._parse(lines)
        assert table.lines is not None
        if self._head and table.names != self._names:
            raise table.error("does not have the table's columns")
        if len(table) == self._head_rows:
            return None
        log = self._reader.convert(table, self._head_rows)
        if self._head_rows < _HEAD_ROWS:
            self._head_rows, self._names = min(len(table), _HEAD_ROWS), table.names
            self._head = [*self._head, *lines][: table.lines[self._head_rows - 1]]
        return log


def _is_garbled_heading(lines: list[str], at: int) -> bool:
    """Whether the line `at` holds a byte that is no text, and stands above the data."""
    layout = find_layout([_NO_TEXT.sub("x", line) for line in lines])
    return at < layout.start and _NO_TEXT.search(lines[at]) is not None
