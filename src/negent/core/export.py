"""Results as JSON, JSON lines and CSV."""

from __future__ import annotations

import datetime
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import orjson

from negent.core.errors import InputError
from negent.core.files import PathLike, atomic_write

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE
_FORMULA_START = r"^[=+\-@\t\r]"
_PLAIN_NUMBER = r"^[+-]?[0-9.]*([eE][+-]?[0-9]+)?$"
_ROWS_AT_ONCE = 1 << 16


def to_json(value: Any) -> bytes:
    """One line of JSON. NaN and the infinities become null."""
    try:
        return orjson.dumps(value, default=_plain, option=_OPTIONS)
    except orjson.JSONEncodeError:  # tuples as keys, huge integers, undecodable bytes in text
        return json.dumps(_plain(value), separators=(",", ":")).encode() + b"\n"


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def check_table_path(path: PathLike) -> None:
    """Refuse a table's file name that says no format."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError("a table's name must end in .csv or .jsonl", path)


def write_table(frames: Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write the pieces of one table, whole or not at all, in the format of the suffix."""
    check_table_path(path)
    write = _WRITERS[Path(path).suffix.lower()]
    with atomic_write(path) as stream:
        first = True
        for frame in frames:
            for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
                write(frame.iloc[start : start + _ROWS_AT_ONCE], stream, first)
                first = False


def _write_json_lines(frame: pd.DataFrame, stream: BinaryIO, first: bool) -> None:
    names = [str(name) for name in frame.columns]
    rows = zip(*(_values(column) for _, column in frame.items()), strict=True)
    stream.write(b"".join([to_json(dict(zip(names, row, strict=True))) for row in rows]))


def _values(column: pd.Series[Any]) -> list[Any]:
    """A column as Python objects. Arrow makes them far faster than pandas does."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if column.dtype == object or column.dtype == "category":
        return column.tolist()
    values = pa.array(column)
    if pa.types.is_timestamp(values.type):
        return [
            text and text.replace(" ", "T") for text in pc.cast(values, pa.string()).to_pylist()
        ]
    return list(values.to_pylist())


def _write_csv(frame: pd.DataFrame, stream: BinaryIO, first: bool) -> None:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    if first:
        names = _csv_column(pd.Series([str(name) for name in frame.columns], dtype=object))
        stream.write(pd.DataFrame(columns=names.to_pylist()).to_csv(index=False).encode())
    columns = {str(index): _csv_column(column) for index, (_, column) in enumerate(frame.items())}
    pyarrow.csv.write_csv(pa.table(columns), stream, pyarrow.csv.WriteOptions(include_header=False))


def _csv_column(column: pd.Series[Any]) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if column.dtype.kind in "biufM":
        return pa.Array.from_pandas(column)
    if column.dtype == "category":
        codes = column.cat.codes.to_numpy()
        return _csv_column(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if column.dtype == "string" or column.dtype == "str":
        texts = pa.Array.from_pandas(column).cast(pa.string())
    else:
        texts = pa.array(map(_csv_cell, _values(column)), pa.string())
    # A spreadsheet would run such a cell as a formula; the apostrophe keeps it text.
    formula = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA_START),
        pc.match_substring_regex(texts, _PLAIN_NUMBER),
    )
    return pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _csv_cell(value: Any) -> bytes | None:
    if isinstance(value, (list, tuple, dict)) or getattr(value, "ndim", 0) > 0:
        return to_json(value)[:-1]
    value = _plain(value)
    return None if value is None else str(value).encode(errors="backslashreplace")


_WRITERS = {".csv": _write_csv, ".jsonl": _write_json_lines}
