"""What the columns of a sensor table mean, by their names and cells."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from negent.core.arrays import Bools, Floats, Ints
from negent.core.io.files import PathLike
from negent.core.io.tables import Table
from negent.core.io.tables.arrow import arrow_ints, arrow_texts
from negent.core.io.tables.cells import is_missing, is_number
from negent.core.io.tables.time_column import find_time_column
from negent.dreams.sensors.log import SensorLog

_TAG: tuple[str, ...] = ("tag", "tagname", "tag id", "tagpath", "point", "pointname", "sensor")
_TAG += ("sensor id", "sensor name", "signal", "channel", "variable", "metric", "item", "name")
_VALUE = ("value", "val", "reading", "tagvalue")
_QUALITY = ("quality", "qual", "status", "statuscode", "opcquality", "good", "isgood")
_LABEL = re.compile(
    r"(is)?(anomal(y|ies|ous)|changepoint|outlier|attack|faulty?|label(s|led)?)(label|flag)?"
    r"|groundtruth|attflag|normalattack|episode|index|unnamed\d+"
)
_NO_READING = (
    r"(?i)^(bad|error|err\b|fail|comm|i/o|no ?data|no ?sample|not conn|shutdown|scan off|intf"
    r"|pt created|configure|calc failed|(over|under) ?range|timeout|invalid|offline|#\w)"
)
_BAD_QUALITY = re.compile(r"bad|uncertain|question|invalid|fail|err|stale|false|not |no ?data|^u$")
_ON = {"on", "run", "running", "true", "yes", "y", "active", "started", "auto", "up", "online"}
_OFF = {"off", "stop", "stopped", "false", "no", "n", "idle", "standby", "down", "offline"}
_OFF |= {"shutdown", "inactive", "maintenance"}
_EMPTY = arrow_texts([""])[0]


class Clock(NamedTuple):
    """The columns that tell the time, the times, and the cells as the user wrote them."""

    columns: tuple[int, ...]
    times: Floats
    stamps: Any
    day_first: bool | None = None
    """The order that the dates turned out to have, for later rows that leave it open."""


def named(names: list[str], file: PathLike | None = None) -> Table:
    """A table of names alone, to look them up as a table's columns are."""
    return Table([pa.nulls(0)] * len(names), [names], file)


def require(table: Table, name: str) -> int:
    """The position of a column that the user named."""
    index = table.names.index(name) if name in table.names else table.find(name)
    if index is None:
        raise table.error(f"has no channel {name!r}, only {', '.join(table.names[:30])}")
    return index


def select(table: Table, column: int, rows: Ints) -> Table:
    """Some rows of one column, as a table that still knows their lines."""
    lines = None if table.lines is None else table.lines[rows]
    cells = table.columns[column].take(arrow_ints(rows))
    return replace(table, columns=[cells], headers=[[table.names[column]]], lines=lines)


def is_label(name: str) -> bool:
    """Whether a name is usual for the right answer, or for a row's number."""
    return _LABEL.fullmatch(re.sub(r"[\W_]+", "", name.casefold())) is not None


def find_clock(table: Table, name: str | None, day_first: bool | None) -> Clock | None:
    """The column `name`, or else the first of dates, or else numbers with a name like "time"."""
    found = find_time_column(table, None if name is None else require(table, name))
    if found is None:
        return None
    used, single = found
    stamps = single.columns[0]
    times = single.times(0, day_first=day_first)
    known = np.isfinite(times)
    if not known.any():
        return None
    if single.is_time(0):
        if pa.types.is_timestamp(stamps.type) and np.all(times[known] % 1 == 0):
            stamps = stamps.cast(pa.timestamp("s", stamps.type.tz))
        stamps = stamps.cast(pa.string()).combine_chunks()
    else:
        stamps = _numbers_or_null(times, known)
    latest = np.maximum.accumulate(np.where(known, np.arange(len(times)), known.argmax()))
    return Clock(tuple(used), times[latest], stamps, _day_first(stamps, times))


def _day_first(stamps: Any, times: Floats) -> bool | None:
    for row in np.linspace(0, len(times) - 1, min(len(times), 8)).astype(int):
        parts = re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", str(stamps[row].as_py()))
        if parts and int(parts[1]) != int(parts[2]):
            day = (datetime(1970, 1, 1) + timedelta(seconds=float(times[row]))).day
            return {int(parts[1]): True, int(parts[2]): False}.get(day)
    return None


def _numbers_or_null(values: Floats, known: Bools) -> Any:
    buffers = [pa.py_buffer(part) for part in (np.packbits(known, bitorder="little"), values)]
    return pa.Array.from_buffers(pa.float64(), len(values), buffers)


def find_tag_and_value(table: Table, times: tuple[int, ...]) -> tuple[int, int] | None:
    """The two columns of a long export. Beside a lone value, any column of text is the tag."""
    tag, value = table.find(*_TAG), table.find(*_VALUE)
    if value is None:
        return None
    others = [i for i in range(len(table.names)) if i not in (*times, value, table.find(*_QUALITY))]
    if tag is None and others and not any(map(table.is_numeric, others)):
        tag = others[0]
    return None if tag is None else (tag, value)


def readings(table: Table, column: int) -> Floats:
    """A column's numbers. A historian's word for a failed reading, such as "Bad", is NaN."""
    try:
        return table.numbers(column)
    except ValueError:
        return _without_failures(table, column).numbers(0)


def holds_text(table: Table, column: int) -> bool:
    """Whether most cells are words, other than those for a failed reading."""
    return not (table.is_numeric(column) or _without_failures(table, column).is_numeric(0))


def _without_failures(table: Table, column: int) -> Table:
    text = table.columns[column].cast(pa.string())
    cells = pc.if_else(pc.match_substring_regex(text, _NO_READING), _EMPTY, text)
    return replace(table, columns=[cells], headers=[[table.names[column]]])


def mode_codes(words: Sequence[object]) -> Floats:
    """A number for each word, the same in every log."""
    texts = [str(word).strip().casefold() for word in words]
    return np.array([np.nan if is_missing(t) else zlib.crc32(t.encode()) for t in texts], float)


def switch_states(table: Table, column: int) -> Floats:
    """Whether the plant runs: 0 for no, NaN where the column does not say."""
    if table.is_numeric(column):
        return readings(table, column)
    codes, words = table.codes(column)
    states = []
    for code, word in enumerate(word.casefold() for word in words):
        if not (word in _ON or word in _OFF or is_missing(word)):
            cause = f"cannot tell whether {words[code][:60]!r} means running; use 1 and 0"
            raise table.error(cause, int(np.argmax(codes == code)), column)
        states.append(np.nan if is_missing(word) else float(word in _ON))
    return np.array(states)[codes]


def good_quality(table: Table, say: Callable[[str], None]) -> Bools:
    """The records of a long export whose quality is good, or not given."""
    column = table.find(*_QUALITY)
    if column is None:
        return np.ones(len(table), np.bool_)
    codes, words = table.codes(column)
    numbers = np.array([float(word.replace(",", ".")) if is_number(word) else -1 for word in words])
    good = np.array([not _BAD_QUALITY.search(word.casefold()) for word in words])
    if np.any(opc_good := (numbers >= 192) & (numbers < 256)):
        good &= opc_good | (numbers < 0)
    elif np.any(numbers >= 0):  # 0 is good in OPC UA and bad elsewhere, so go by the commonest
        commonest = int(np.argmax(np.bincount(codes) * (numbers >= 0)))
        good &= (numbers == numbers[commonest]) | (numbers < 0)
        if not good.all():
            say(f"quality {words[commonest]} is the commonest, and is taken to mean good")
    return good[codes]


def spelled(names: Sequence[str], log: SensorLog) -> tuple[str, ...]:
    """Channels that the user named, as the log spells them."""
    lookup = named(list(log.channels), log.file)
    return tuple(lookup.names[require(lookup, name)] for name in names)
