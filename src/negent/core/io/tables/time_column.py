"""Which column of a table of signals tells the time."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from negent.core.io.tables.arrow import arrow_texts
from negent.core.io.tables.table import Table

_TIME: tuple[str, ...] = ("timestamp", "datetime", "time", "date", "ts", "time s", "time ms")
_TIME += ("unixtime", "epoch", "zeit", "zeitstempel", "elapsed", "seconds", "step", "timestep")
_SPACE = arrow_texts([" "])[0]


def find_time_column(table: Table, chosen: int | None) -> tuple[list[int], Table] | None:
    """The column `chosen`, or else the first of dates, or else numbers with a name like "time".

    Gives the columns used, two for a date beside a time of day, and a table of them as one.
    """
    dated = [index for index in range(len(table.names)) if table.is_time(index)]
    if chosen is not None:
        used = [chosen]
    elif dated:
        used = dated[:2] if _is_date_and_clock(table, dated) else dated[:1]
    elif (index := table.find(*_TIME)) is not None and table.is_numeric(index):
        used = [index]
    else:
        return None
    stamps = table.columns[used[0]]
    if len(used) == 2:
        parts = [table.columns[index].cast(pa.string()) for index in used]
        stamps = pc.binary_join_element_wise(*parts, _SPACE)
    return used, replace(table, columns=[stamps], headers=[[table.names[used[0]]]])


def _is_date_and_clock(table: Table, dated: list[int]) -> bool:
    cells = [str(table.columns[index][0].as_py()) for index in dated[:2]]
    return len(cells) == 2 and ":" not in cells[0] and bool(re.match(r"\d+:", cells[1]))
