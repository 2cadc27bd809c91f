"""From a file to a `Table` of text cells."""

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from negent.core.arrays import Bytes
from negent.core.errors import InputError
from negent.core.io.files import PathLike, decode, format_suffix, read_bytes
from negent.core.io.tables.arrow import arrow_ints, arrow_texts, to_numpy
from negent.core.io.tables.layout import (
    LONG_LINE,
    MAX_LINE_BYTES,
    SPACES,
    Layout,
    find_layout,
    has_cells,
    is_comment,
    named_layout,
    split,
)
from negent.core.io.tables.table import Table
from negent.core.progress import note

MAX_COLUMNS = 200_000
MAX_CELLS = 200_000_000
MAX_LINES = 100_000_000
_LAYOUT_LINES = 400
_NAMED_LINES = 60  # a header with known names needs no sample of the data
_MOST_LINES_ABOVE = 20_000
# A short quoted cell may hold line ends, as a heading that was wrapped in a spreadsheet does.
_ROW = re.compile(
    rb'(?=[\s\S])(?:[^\r\n"]+|(?<![^,;\t|\r\n])"[^"]{0,200}"(?=[,;\t|\r\n])|")*(?:\r\n?|\n|\Z)'
)
_BLANK_LINE = re.compile(rb"^(?= *\n)", re.MULTILINE)

IsKnown = Callable[[str], bool] | None


def read_table(path: PathLike, encoding: str | None = None, is_known: IsKnown = None) -> Table:
    """Read delimited text, whatever its separator, titles and blank rows, or Parquet.

    With `is_known`, the header is found by its names, and a row of empty cells may be a row.
    """
    raw = read_bytes(path)
    if format_suffix(path) in (".parquet", ".pq"):
        return _parse_parquet(raw, path)
    if raw.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise InputError("is a workbook or an archive; save the table as CSV", path)
    return parse_table(raw, path, encoding, is_known)


def parse_table(
    raw: bytes, path: PathLike, encoding: str | None = None, is_known: IsKnown = None
) -> Table:
    """Read delimited text from memory. `path` is for messages."""
    if len(raw) > MAX_LINES and max(raw.count(b"\n"), raw.count(b"\r")) > MAX_LINES:
        raise InputError(f"has more than the limit of {MAX_LINES:,} lines", path)
    if encoding or not raw.isascii() or b"\0" in raw:  # else it is UTF-8 already
        raw = decode(raw, path, encoding).encode()
        raw = raw.replace(codecs.BOM_UTF8, b"")  # files joined end to end each bring one
    try:
        layout, offset = _read_layout(raw, is_known)
        body: Any = memoryview(raw)[offset:]
        if layout.separator == SPACES:
            body = _single_spaced(body)
        elif is_known is not None:
            body = b"\n".join(raw[offset:].rstrip(b"\r\n ").splitlines())
            if layout.width > 1:  # Arrow would read a blank line as a row of empty cells
                body = _BLANK_LINE.sub(b"#", body)
        return _read_body(body, layout, path, is_known)
    except InputError as error:
        raise InputError(error.cause, path, error.place) from error
    except pa.ArrowInvalid as error:
        cause = LONG_LINE if "straddling" in str(error) else f"is not a table: {error}"
        raise InputError(cause, path) from error


def _read_layout(raw: bytes, is_known: IsKnown) -> tuple[Layout, int]:
    head = raw[: 2 * MAX_LINE_BYTES]
    lines: list[bytes] = []
    texts: list[str] = []
    filled, enough = 0, _LAYOUT_LINES if is_known is None else _NAMED_LINES
    for found in islice(_ROW.finditer(head), _MOST_LINES_ABOVE):
        if len(line := found[0]) > MAX_LINE_BYTES:
            raise InputError(LONG_LINE)
        if filled == enough or found.end() == len(head) < len(raw):  # it may be cut short
            break
        lines.append(line)
        texts.append(b" ".join(line.splitlines()).decode())
        filled += has_cells(texts[-1])
    layout = find_layout(texts) if is_known is None else named_layout(texts, is_known)
    if layout.width > MAX_COLUMNS:
        raise InputError(f"has {layout.width:,} columns; the limit is {MAX_COLUMNS:,}")
    above = b"".join(lines[: layout.start])
    return replace(layout, start=len(above.splitlines())), len(above)


def _single_spaced(body: memoryview) -> Bytes:
    """The text with one space between cells, and none at either end of a line."""
    text = np.frombuffer(body, np.uint8)
    for _ in range(2):  # backwards, the same rule strips the lines' starts
        follows = text[1:]
        gap = (follows == ord(" ")) | (follows == ord("\n")) | (follows == ord("\r"))
        text = text[(text != ord(" ")) | np.append(~gap, False)][::-1].copy()
    return text


def _read_body(body: Any, layout: Layout, path: PathLike, is_known: IsKnown) -> Table:
    if not len(body):
        raise InputError("holds a header but no rows of data")
    cells, lines = _read_cells(body, layout)
    columns = [_trimmed(cells.pop(0)) for _ in range(layout.width)]
    keep = ~_rows_like([""] * layout.width, columns)
    known = [is_known is not None and is_known(name) for name in [*layout.headers, [""]][0]]
    if any(known):
        keep |= ~_padding(~keep, [c for c, used in zip(columns, known, strict=True) if not used])
    keep &= ~to_numpy(pc.starts_with(columns[0], "# ")) & ~_rows_like(["#"], columns[:1])
    # Files joined end to end repeat their header. Among labels, 0,1 may be a row as well.
    for header in layout.headers:
        if any(known) and (len(header) == 1 or all(map(str.isdigit, header))):
            continue
        keep &= ~_rows_like(header, columns)
    last = np.flatnonzero(keep)[-1:]
    if len(last) and not known[0] and _is_total(columns[0], int(last[0])):
        note(f"{path}: line {lines[last[0]]} holds totals, and is passed over")
        keep[last] = False
    if not keep.any():
        raise InputError("holds a header but no rows of data")
    if not keep.all():
        rows = arrow_ints(np.flatnonzero(keep))
        columns = [column.take(rows) for column in columns]
    # A separator at the end of every line leaves a column with no name and no cells.
    used = [
        index
        for index, column in enumerate(columns)
        if any(header[index] for header in layout.headers) or pc.max(column).as_py()
    ]
    return Table(
        columns=[columns[index] for index in used],
        headers=[[header[index] for index in used] for header in layout.headers],
        file=path,
        lines=lines[keep],
        mark=layout.mark,
    )


def _trimmed(column: Any) -> Any:
    """Without white space around its cells. Seeing that there is none is ten times as quick."""
    texts = [np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in column.chunks]
    # Bytes beyond ASCII are negative here, so they count as white space too.
    is_bare = all(text.min(initial=127) > ord(" ") for text in texts)
    return column if is_bare else pc.utf8_trim_whitespace(column)


def _padding(empty: Any, others: list[Any]) -> Any:
    """Which empty rows are no rows: all, if the others each have an id; else several at the end."""
    if any(not _rows_like([""], [column])[~empty].any() for column in others):
        return empty
    ending = np.logical_and.accumulate(empty[::-1])[::-1]
    return ending & (ending.sum() > 1)


def _is_total(labels: Any, row: int) -> bool:
    """Whether a row is the one that a spreadsheet adds up under the others."""
    label = labels[row].as_py()
    is_sum = re.fullmatch(r"(grand )?totals?:?|sum:?|summe|gesamt", label, re.IGNORECASE)
    return bool(is_sum) and np.count_nonzero(_rows_like([label], [labels])) == 1


def _read_cells(body: Any, layout: Layout) -> tuple[list[Any], Any]:
    """The columns as text, and each row's line in the file."""
    skipped: list[int] = []
    ragged: dict[int, list[str]] = {}
    faults: list[InputError] = []

    def sort_out(row: Any) -> str:
        cells = split(row.text.replace("\n", " ").replace("\r", " "), layout.separator)
        if is_comment(row.text) or not any(cells):
            skipped.append(row.number)
        elif len(cells) > layout.width and not any(cells[layout.width :]):
            ragged[row.number] = cells[: layout.width]
        else:
            cause = f"has {len(cells)} cells, but the table has {layout.width} columns"
            faults.append(InputError(cause, place=f"line {layout.start + row.number}"))
            return "error"
        return "skip"

    names = [str(index) for index in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            # Rows have numbers only when one thread reads them.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=2 * MAX_LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=sort_out,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if faults:
            raise faults[0] from None
        raise
    numbers = np.arange(1, table.num_rows + len(skipped) + len(ragged) + 1)
    numbers = np.delete(numbers, np.array([*skipped, *ragged], np.int64) - 1)
    if ragged:
        extra = pa.table([pa.array(column) for column in zip(*ragged.values(), strict=True)], names)
        numbers = np.concatenate([numbers, list(ragged)])
        table = pa.concat_tables([table, extra]).take(np.argsort(numbers))
        numbers.sort()
    return table.columns, numbers + layout.start


def _rows_like(cells: list[str], columns: list[Any]) -> Any:
    """A mask of the rows that hold exactly these cells."""
    same = np.ones(len(columns[0]), bool)
    for cell, column in zip(cells, columns, strict=True):
        same &= to_numpy(pc.equal(column, arrow_texts([cell])[0]))
        if not same.any():
            break
    return same


def _parse_parquet(raw: bytes, path: PathLike) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(raw))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise InputError(f"holds more than the limit of {MAX_CELLS:,} cells", path)
        return Table.from_arrow(file.read(), path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"is not a Parquet file, or is cut off: {error}", path) from error
