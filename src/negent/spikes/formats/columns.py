"""Tables: a row per spike, a column of times per unit, or a matrix of counts or traces."""

from pathlib import Path
from typing import Any

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError
from negent.core.tables import Table, read_table
from negent.spikes.formats import names
from negent.spikes.formats.arrays import are_trains, from_array, sampled
from negent.spikes.formats.found import (
    Found,
    Matrix,
    SpikeList,
    TimeUnit,
    UnitsIn,
    as_unit,
    from_trains,
    number_units,
)
from negent.spikes.recording.epochs import as_epochs
from negent.spikes.recording.recording import Unit


def from_table(table: Table, units_in: UnitsIn | None) -> Found:
    if not len(table):
        raise InputError("holds no spikes")
    time_at, unit_at = _find(table, names.TIME), _find(table, names.UNIT)
    if units_in is None and (pair := _spike_columns(table, time_at, unit_at)):
        return _from_spike_rows(table, *pair)
    columns = [at for at in range(len(table.names)) if not _is_index(table, at)]
    units: list[Unit] | None = None
    if len(columns) > 1 and (columns[0] == unit_at or not table.is_numeric(columns[0])):
        units, units_in = [as_unit(name) for name in table.texts(columns.pop(0))], "rows"
    elif any(not name.isdigit() for name in table.names if name) and units_in != "rows":
        columns = [at for at in columns if at != time_at] or columns
        units, units_in = [as_unit(table.names[at]) for at in columns], "columns"
    if not columns or columns == [unit_at]:
        raise _unnamed(table)
    values = np.column_stack([table.numbers(at) for at in columns])
    if units is None:
        return from_array(values, units_in)
    series = values if units_in == "rows" else values.T
    if units_in == "columns" and time_at is not None and time_at not in columns:
        times, time_unit = _times(table, time_at)
        return sampled(Matrix(series[None], units), times, time_unit or "s")
    if len(units) == 1 or are_trains(series):
        spikes = from_trains(dict(enumerate(series)))
        spikes.units, spikes.time_unit = units, _time_unit(table, columns[0])
        return spikes
    if len(units) < 4 and units_in == "columns" and _may_be_ids(series):
        raise _unnamed(table)
    return Matrix(series[None], units)


def read_epochs(path: Path) -> Floats:
    """Rows of start and stop from a table file."""
    table = read_table(path)
    rows = epoch_rows(table)
    try:
        return as_epochs(rows)
    except InputError as error:
        raise table.error(error.cause) from error


def epoch_rows(table: Table) -> Floats:
    """(start, stop) in seconds, in the order of the table."""
    start = _find(table, ("start", "starttime", "tstart", "onset", "begin", "from"))
    stop = _find(table, ("stop", "stoptime", "tstop", "end", "endtime", "offset", "to"))
    if start is None or stop is None:
        if len(table.names) != 2 or table.has_header:
            raise table.error("needs the columns start and stop")
        start, stop = 0, 1
    ends = []
    for column in (start, stop):
        times, time_unit = _times(table, column)
        if time_unit not in (None, *names.TICKS_PER_SECOND):
            raise table.error("epochs must be in seconds, not samples", column=column)
        ends.append(times / names.TICKS_PER_SECOND[time_unit or "s"])
    return np.column_stack(ends)


def _find(table: Table, aliases: tuple[str, ...]) -> int | None:
    found = (names.find(header, aliases) for header in table.headers)
    return next((position for position in found if position is not None), None)


def _spike_columns(
    table: Table, time_at: int | None, unit_at: int | None
) -> tuple[int, int] | None:
    """The columns of times and of ids, if each row is a spike."""
    if time_at is not None and unit_at is not None:
        return time_at, unit_at
    columns = [at for at in range(len(table.names)) if not _is_index(table, at)]
    if len(columns) != 2:
        return None
    for time, unit in (columns, columns[::-1]):
        if unit == unit_at or not (table.is_numeric(unit) or table.is_time(unit)):
            return time, unit
    if time_at is not None:
        unit = columns[columns[0] == time_at]
        steps = np.diff(table.times(time_at))
        is_clock = len(steps) > 1 and np.ptp(steps) < 0.1 * np.abs(steps).max()
        return None if is_clock else (time_at, unit)
    return None


def _from_spike_rows(table: Table, time_at: int, unit_at: int) -> SpikeList:
    units, rows = _ids(table, unit_at)
    times, time_unit = table.times(time_at), _time_unit(table, time_at)
    # A unit with no time beside it is how a table lists a silent unit.
    timed = ~np.isnan(times)
    spoken = np.bincount(rows[timed], minlength=len(units)) > 0
    if (gaps := np.isinf(times) | (~timed & spoken[rows])).any():
        raise table.error("the time is missing or not finite", int(gaps.argmax()), time_at)
    spikes = SpikeList(units, rows[timed], times[timed], time_unit)
    if (trial_at := _find(table, names.TRIAL)) is not None:
        spikes.trials = np.unique(_ids(table, trial_at)[1][timed], return_inverse=True)[1]
    for name, aliases in names.ATTRIBUTES.items():
        if (at := _find(table, aliases)) not in (None, unit_at):
            example = np.zeros(len(units), dtype=np.int64)
            example[rows[::-1]] = np.arange(len(rows))[::-1]
            spikes.attributes[name] = plain_values(table, at, example)
    return spikes


def plain_values(table: Table, column: Any, rows: Ints) -> list[Any]:
    """Some cells of a column, as whole numbers, other numbers or text."""
    if not table.is_numeric(column):
        return list(table.texts(column)[rows])
    numbers = table.numbers(column, lenient=True)[rows].tolist()
    return [int(number) if number.is_integer() else number for number in numbers]


def _ids(table: Table, column: int) -> tuple[list[Unit], Ints]:
    codes, labels = table.codes(column)
    if "" in labels:
        raise table.error("the id is missing", int(np.argmax(codes == labels.index(""))), column)
    if len(labels) > 10 + len(codes) / 2 and table.is_numeric(column) and "." in "".join(labels):
        raise table.error("holds measurements, where ids should be", column=column)
    units, rows = number_units(np.array(labels, dtype=object))
    return units, rows[codes]


def _times(table: Table, column: int) -> tuple[Floats, TimeUnit | None]:
    times = table.times(column)
    if not (fine := np.isfinite(times)).all():
        raise table.error("the time is missing or not finite", int(fine.argmin()), column)
    return times, _time_unit(table, column)


def _time_unit(table: Table, column: int) -> TimeUnit | None:
    if table.is_time(column):
        return "s"
    stated = table.unit(column) or ""
    if stated in ("min", "minutes", "h", "hours", "ns"):
        raise table.error(f"times in {stated} are not read; use s, ms, us or samples", None, column)
    return names.time_unit_in(stated) or names.time_unit_in(table.names[column])


def _is_index(table: Table, column: int) -> bool:
    """Whether this is the column of row numbers that pandas and R write first."""
    if column or not table.has_header or table.headers[0][0] not in ("", "Unnamed: 0", "index"):
        return False
    return table.is_numeric(0) and bool(np.all(np.diff(table.numbers(0, lenient=True)) == 1))


def _may_be_ids(series: Floats) -> bool:
    """Whether one column is of whole numbers and another is not, as for ids beside times."""
    whole = np.all(series == np.floor(series), axis=1)
    return bool(whole.any() and (not whole.all() or series.max() > 1000))


def _unnamed(table: Table) -> InputError:
    return table.error(f"needs columns named unit and time, but has {', '.join(table.names)}")
