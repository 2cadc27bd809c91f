"""Variables and their values, by name: what evidence and a start are given as."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import orjson

from negent.core.errors import InputError

_SEPARATORS = "=\t;,:"
_HEADER_LINES = 20
# What `--out` puts before a cell that a spreadsheet would run.
_GUARD = re.compile(r"^'(?=[=+\-@])")

Pair = tuple[Any, Any]


def read_pairs(text: str) -> list[Pair]:
    """From JSON, JSON lines, a table with the columns `variable` and `value`, or bare pairs."""
    try:
        return list(_json(text) if text.lstrip()[:1] in ("{", "[") else _table(text.split("\n")))
    except (csv.Error, orjson.JSONDecodeError) as error:
        raise InputError(str(error)) from None


def split_pairs(items: Iterable[str]) -> list[Pair]:
    """From items such as `smoke=yes`."""
    return [_pair(item.split("=", 1)) for item in items if item.strip()]


def _pair(cells: list[str]) -> Pair:
    if len(filled := [cell.strip() for cell in cells if cell.strip()]) != 2:
        raise InputError(f"expected name=value, found {' '.join(filled)[:60]!r}")
    return filled[0], filled[1]


def _json(text: str) -> Iterator[Pair]:
    lines = [line for line in text.split("\n") if line.strip()]
    by_line = all(line.lstrip()[0] == "{" and line.rstrip()[-1] == "}" for line in lines)
    found = list(map(orjson.loads, lines)) if by_line else orjson.loads(text)
    for record in found if isinstance(found, list) else [found]:
        if not isinstance(record, dict):
            raise InputError("expected JSON objects")
        if isinstance(record.get("assignment"), dict):
            record = record["assignment"]
        elif record.keys() >= {"variable", "value"}:
            yield record["variable"], record["value"]
            continue
        yield from record.items()


def _table(lines: list[str]) -> Iterator[Pair]:
    for skipped, line in enumerate(islice(lines, _HEADER_LINES), 1):
        header = [cell.strip().lower() for cell in next(_rows([line], _separator(line)), [])]
        if "variable" in header and "value" in header:
            columns = header.index("variable"), header.index("value")
            for row in _rows([f"{rest}\n" for rest in lines[skipped:]], _separator(line)):
                if "".join(row).strip():
                    yield _pair([_GUARD.sub("", row[k]) for k in columns if k < len(row)])
            return
    lines = [line.strip() for line in lines if line.strip(" \t,;")[:1] not in "#"]
    separator = _separator("".join(lines[:1]))
    yield from split_pairs(lines) if separator == "=" else map(_pair, _rows(lines, separator))


def _separator(line: str) -> str:
    return next((mark for mark in _SEPARATORS if mark in line), " ")


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
