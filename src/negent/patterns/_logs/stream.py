"""Records as blocks of arrays, with their fields and exceptions: what incidents are found in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Bools, Bytes, Floats, Ints, Ints32
from negent.core.progress import Progress
from negent.patterns._logs.cells import Cells, FieldReader
from negent.patterns._logs.cells import Column as Column
from negent.patterns._logs.counting import RecordCounter
from negent.patterns._logs.cutting import binaries, shown
from negent.patterns._logs.joined import MAX_JOINED, compared_lines, kind_of, name_of, safe_text
from negent.patterns._logs.redaction import CONTEXT_BYTES, EXAMPLE_WIDTH, redacted
from negent.patterns.logfiles._folding import MASKED_BYTES
from negent.patterns.logfiles._records import CRASH, EXCEPTION, JOINED, RECORD
from negent.patterns.logfiles.clock import Clock
from negent.patterns.logfiles.reader import Lines
from negent.patterns.logfiles.records import tells_of_failure
from negent.patterns.logfiles.scanning import as_array


class Joined(NamedTuple):
    """An exception, or another compared line, under a record."""

    record: int
    """Its index in the block, or -1 if it began in the file's block before."""
    template: int
    line: int
    name: str
    """The exception's, or the line's first words."""
    is_exception: bool
    is_failure: bool
    kind: int
    """The checksum under which a model counts it."""
    row: int


@dataclass(frozen=True)
class RecordBlock:
    """Some records of one file, in its order. `pause` says that the source has gone quiet."""

    file: int
    pause: bool
    clock: Clock
    line: Ints
    template: Ints
    time: Floats
    """A record with no time has that of the one before it."""
    level: Bytes
    failure: Bools
    """Whether the message tells of a failure or a crash."""
    joined: list[Joined]
    cells: Cells
    _lines: Lines
    _rows: Ints
    _before: bytes

    def example(self, record: int) -> str:
        """A record's first line, masked."""
        starts, ends = self._spans([record])
        return redacted(self.cells.text[starts[0] : ends[0]])

    def raw(self, records: Sequence[int] | Ints) -> Any:
        """What `example` shows of some records, as an Arrow array of bytes and not yet masked."""
        return binaries(self.cells.text, *self._spans(records))

    def _spans(self, records: Sequence[int] | Ints) -> tuple[Ints32, Ints32]:
        """Each one's innermost JSON object, if that is short enough to show, or else its line."""
        edges, rows, first = self.cells.edges, self._rows[records], len(self._lines.roles)
        starts, ends = edges[rows], edges[rows + 1] - 1
        ends -= (ends > starts) & (as_array(self.cells.text)[ends - 1] == 13)
        for layer in self._lines.layers:
            at = np.searchsorted(layer.rows, rows).clip(max=len(layer.rows) - 1)
            start, end = edges[first + at], edges[first + at + 1] - 1
            fits = (np.take(layer.rows, at) == rows) & (end - start <= EXAMPLE_WIDTH)
            fits &= "log" not in layer.used  # Docker's says nothing of the record
            starts, ends = np.where(fits, start, starts), np.where(fits, end, ends)
            first += len(layer.rows)
        return starts, np.minimum(ends, starts + 2 * MASKED_BYTES)

    def line_text(self, row: int) -> str:
        """The line of a `Joined`, masked."""
        line = self._lines.line(row)[: 2 * MASKED_BYTES]
        return safe_text(self._lines, row, line, JOINED, self._before)

    def texts(self, cells: Sequence[int] | Ints) -> list[str]:
        """The values of some cells, masked."""
        return self.cells.texts(cells, len(self._lines.text)) if len(cells) else []


class RecordStream:
    """Reads what `counter` reads. `names` and `columns` only grow, and last from pass to pass."""

    def __init__(self, counter: RecordCounter, inner_values: bool = False) -> None:
        self._counter, self._table = counter, counter.table
        self._fields = FieldReader(counter.table, inner_values, parts=not inner_values)
        self.names, self.columns = self._fields.names, self._fields.columns
        self._joined_names: dict[int, tuple[str, int]] = {}
        self._failures: dict[bytes, bool] = {}

    def blocks(self) -> Iterator[RecordBlock]:
        """The records again, under their final templates, once the counter has taken them."""
        carried: dict[int, tuple[int, bytes]] = {}
        for lines in self._counter.reader.later_pass():
            yield self._block(lines, carried)
            if self._table.is_full:
                self._table.clear()

    def live(self, progress: Progress) -> Iterator[RecordBlock]:
        """The records as the counter first reads them. Their templates may merge later."""
        carried: dict[int, tuple[int, bytes]] = {}
        for lines in self._counter.blocks(progress, keep_scans=False, live=True):
            yield self._block(lines, carried)

    def _block(self, lines: Lines, carried: dict[int, tuple[int, bytes]]) -> RecordBlock:
        """`carried` has each file's last template, and the end of its last block."""
        block, rows = lines.block, np.flatnonzero(lines.roles == RECORD)
        masked_lines = lines.masked_lines[rows]
        templates, cells = self._fields.read(
            lines.text, lines.scan, rows, masked_lines, lines.layers, block.dialect.columns
        )
        last, before = carried.get(block.file, (0, b""))
        tail = (before + lines.text[-CONTEXT_BYTES:])[-CONTEXT_BYTES:]
        carried[block.file] = int(templates[-1]) if len(rows) else last, tail
        joined = self._joined(lines, np.append(templates, last), before)
        return RecordBlock(
            block.file, block.pause, block.dialect.clock, lines.places[rows], templates,
            lines.moments[rows], lines.levels[rows], self._failing(lines.numbers)[masked_lines],
            joined, cells, lines, rows, before,
        )  # fmt: skip

    def _failing(self, numbers: Ints32) -> Bools:
        table, known = self._table, self._failures
        if len(known) > len(table):
            known.clear()
        failing: Bools = table.forms[:, 0] == CRASH
        for number in numbers.tolist():
            if (masked := table.masked_lines[number]) not in known:
                known[masked] = tells_of_failure(masked[table.headers[number].end :])
            failing[number] |= known[masked]
        return failing

    def _joined(self, lines: Lines, templates: Ints, before: bytes) -> list[Joined]:
        record_of, found = np.cumsum(lines.roles == RECORD) - 1, []
        for row, text, traits in compared_lines(lines, np.flatnonzero(lines.notes)):
            if (rough := kind_of(shown(text), traits)) not in self._joined_names:
                if len(self._joined_names) > MAX_JOINED:
                    self._joined_names.clear()
                safe = safe_text(lines, row, text, traits, before)
                self._joined_names[rough] = name_of(safe, traits), kind_of(safe, traits)
            (name, kind), record = self._joined_names[rough], int(record_of[row])
            if name:
                place = record, int(templates[record]), int(lines.places[row])
                marks = bool(traits & EXCEPTION), bool(kind % 2)
                found.append(Joined(*place, name, *marks, kind, row))
        return found
