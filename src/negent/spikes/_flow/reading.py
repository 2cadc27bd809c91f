"""From a table, as people save it, to signals on a grid of even steps."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError
from negent.core.io.files import PathLike, format_suffix
from negent.core.io.tables import Table, read_table
from negent.core.io.tables.time_column import find_time_column
from negent.core.progress import note

MAX_SIGNALS = 1000
MAX_CELLS = 100_000_000


class Columns(NamedTuple):
    """`values` is [signal, step], NaN where missing. `left_out` says why of each other column."""

    names: list[str]
    values: Floats
    left_out: dict[str, str]
    file: PathLike | None = None


def read_columns(
    source: Any,
    ignore: Sequence[str],
    time: str | None,
    day_first: bool | None,
    encoding: str | None,
    reach: int,
) -> Columns:
    """The columns of numbers. A long gap in time may be shortened to `reach` steps."""
    table = _table(source, encoding)
    clock = find_time_column(table, None if time is None else _position(table, time))
    unused = {_position(table, name) for name in ignore}
    clock = None if clock is None or unused & set(clock[0]) else clock
    unused.update(clock[0] if clock else ())
    used = [at for at in range(len(table.names)) if at not in unused]
    left_out = {table.names[at]: "holds no numbers" for at in used if not table.is_numeric(at)}
    used = [at for at in used if table.is_numeric(at)]
    names = [table.names[at] for at in used]
    if len(set(names)) < len(names):
        raise table.error(f"has two columns called {max(names, key=names.count)!r}")
    steps = _steps(clock[1], day_first, reach) if clock else None
    length = len(table) if steps is None else int(steps.max()) + 1
    if len(used) > MAX_SIGNALS or len(used) * length > MAX_CELLS:
        raise table.error(
            f"has {len(used):,} signals (columns) of {length:,} steps (rows); the limits are "
            f"{MAX_SIGNALS:,} signals and {MAX_CELLS:,} values"
        )
    values = np.full((len(used), length), np.nan)
    for row, at in zip(values, used, strict=True):
        row[slice(None) if steps is None else steps] = table.numbers(at)
    return Columns(names, values, left_out, table.file)


def _table(source: Any, encoding: str | None) -> Table:
    file = source if isinstance(source, str | os.PathLike) else None
    if file is not None:
        if format_suffix(file) != ".npy":
            return read_table(file, encoding)
        from negent.spikes.formats.numpy_files import load_numpy

        source = np.asarray(load_numpy(file))
    import pandas as pd

    try:
        frame = pd.DataFrame(source)
        if frame.shape[1] <= MAX_SIGNALS + 2:  # more would take long to convert, only to be refused
            table = Table.from_frame(frame)
            return Table(table.columns, table.headers, file)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"is not a table of steps by signals: {error}", file) from error
    cause = f"has {frame.shape[1]:,} signals (columns) of {len(frame):,} steps (rows)"
    raise InputError(f"{cause}; the limit is {MAX_SIGNALS:,} signals", file)


def _position(table: Table, name: str) -> int:
    at = table.names.index(name) if name in table.names else table.find(name)
    if at is None:
        raise table.error(f"has no column {name!r}, only {', '.join(table.names[:30])}")
    return at


def _steps(clock: Table, day_first: bool | None, reach: int) -> Ints | None:
    """Each row's place on the grid, or None if that is its place in the table."""
    times = clock.times(0, day_first=day_first)
    known = np.flatnonzero(np.isfinite(times))
    if len(known) < 2 or np.ptp(times[known]) == 0:
        return None
    rows = np.arange(len(times))
    times = np.interp(rows, known, times[known])
    order = _order(times, clock)
    times = times[order]
    moves = np.diff(times)
    step = np.median(moves[moves > 0])
    missing = np.where(moves < 0, reach, np.round(moves / step) - 1).clip(0)
    if np.abs(times - np.linspace(times[0], times[-1], len(times))).max() <= step:
        missing[moves >= 0] = 0  # an even clock whose stamps are rounded
    if missing.sum() > len(times):
        missing = missing.clip(max=reach)
    if gaps := np.count_nonzero(missing):
        note(f"The time column jumps in {gaps:,} of {len(moves):,} steps; those are gaps.")
    steps = np.empty_like(rows)
    steps[order] = rows + np.append(0, np.cumsum(missing))
    return steps


def _order(times: Floats, clock: Table) -> Ints:
    """The rows by time. Where times start again, as those of trials do, the table's order holds."""
    order = np.argsort(times)
    moves = np.diff(times[order])
    if moves.min() > 0 and np.mean(np.isclose(moves, np.median(moves), 0.1, 0)) > 0.5:
        return order
    later, earlier = np.sum(np.diff(times) > 0), np.sum(np.diff(times) < 0)
    if min(later, earlier) > len(times) / 4:
        cause = "is taken for the time, but is in no order; sort by it, rename it, or --ignore it"
        raise clock.error(cause, column=0)
    return np.arange(len(times))[:: 1 if later >= earlier else -1]
