"""Logged transitions as experience to start from."""

import io
import re
import zipfile
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from negent.core.arrays import Array
from negent.core.errors import InputError
from negent.core.io.files import MAX_BYTES, PathLike, format_suffix, read_bytes
from negent.core.io.tables import Table, read_table
from negent.core.io.tables.arrow import to_numpy
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.portable import read_observation
from negent.dreams.agent.spaces import Spaces

MAX_NUMBERS = 100_000_000
_SPELLINGS = {
    "observations": "observations?|obs|states?",
    "actions": "actions?|act",
    "rewards": "rewards?",
    "next_observations": "next_?(?:observations?|obs|states?)",
    "terminations": "terminations?|terminated|terminals?",
}


def read_transitions(
    source: Mapping[str, Any] | PathLike, spaces: Spaces, encoding: str | None = None
) -> Experience:
    """From a mapping of arrays, a DataFrame, an .npz file, or a table with a row for each step."""
    file = None if isinstance(source, Mapping) or hasattr(source, "columns") else source
    try:
        return _experience(_fields(source, spaces, encoding), spaces)
    except InputError as error:
        raise InputError(error.cause, error.file or file, error.place) from error


def _fields(source: Any, spaces: Spaces, encoding: str | None) -> dict[str, Array]:
    if isinstance(source, Mapping):
        names = list(source)
        return _gather(names, lambda index: source[names[index]], spaces)
    if hasattr(source, "columns"):
        table = Table.from_frame(source)
        # A frame's cells may be arrays, which as text would lose digits.
        arrays = {str(n): c for n, c in source.items() if len(c) and np.ndim(c.iloc[0])}
    elif format_suffix(source) == ".npz":
        return _archive_fields(source, spaces)
    else:
        table, arrays = read_table(source, encoding), {}

    def column(index: int) -> Any:
        name = table.names[index]
        return list(arrays[name]) if name in arrays else _numbers(table, index)

    return _gather(table.names, column, spaces)


def _archive_fields(path: PathLike, spaces: Spaces) -> dict[str, Array]:
    def column(index: int) -> Any:
        with _unpacking(), archive.open(entries[index]) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    raw = read_bytes(path)
    with _unpacking():
        archive = zipfile.ZipFile(io.BytesIO(raw))
    entries = archive.infolist()
    if sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
    return _gather([entry.filename.removesuffix(".npy") for entry in entries], column, spaces)


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on damaged bytes
        raise InputError(f"cannot be read as NumPy arrays: {error}") from error


def _numbers(table: Table, index: int) -> Array:
    """A column's numbers. A cell may hold a list of them, in Parquet or as `[0.1 0.2]`."""
    cells = table.columns[index]
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        if not (len(cells) and re.match(r"\[|\(.*,", cells[0].as_py() or "")):
            return table.numbers(index)
        if re.match(r"[\[(]\s*-?\d", table.headers[-1][index]):  # it passed for a row of units
            raise table.error("the first row holds no plain number as its reward", column=index)
        bare = pc.replace_substring_regex(cells, r"np\.\w+|[\[\](),]", " ")
        cells = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(bare))
    elif not hasattr(cells.type, "value_field"):
        return table.numbers(index)
    lengths = to_numpy(pc.list_value_length(cells))
    if (odd := np.flatnonzero(lengths != lengths[:1])).size:
        raise table.error("this list is not as long as the first", int(odd[0]), index)
    rows = to_numpy(pc.list_parent_indices(cells))
    flat = replace(
        table,
        columns=[pc.list_flatten(cells)],
        headers=[[table.names[index]]],
        lines=None if table.lines is None else table.lines[rows],
        mark=".",
    )
    return flat.numbers(0).reshape(len(cells), -1)


def _gather(names: list[str], column: Callable[[int], Any], spaces: Spaces) -> dict[str, Array]:
    """Each field as (steps, columns). Numbered names such as `obs_2` give a column each."""
    fields = {}
    # A choice is widened to one column for each of its values.
    most_steps = MAX_NUMBERS // (2 * spaces.observed_columns + spaces.action_columns + 2)
    plain = [re.sub(r"[\s\-.\[\]]+", "_", str(name).strip().lower()) for name in names]
    for field, spelling in _SPELLINGS.items():
        matches = [re.fullmatch(rf"(?:{spelling})_?(\d{{0,9}})_?", name) for name in plain]
        found = sorted((int(match[1] or -1), at) for at, match in enumerate(matches) if match)
        if not found:
            given = ", ".join(str(name)[:40] for name in names[:30])
            raise InputError(f"the transitions have no {field}, only {given}")
        if len({number for number, _ in found}) < len(found):
            raise InputError(f"the transitions have {field} twice")
        try:
            parts = [np.asarray(column(at)) for _, at in found]
            if len(parts[0]) > most_steps or sum(part.size for part in parts) > MAX_NUMBERS:
                limit = f"{MAX_NUMBERS:,} numbers, which is {most_steps:,} steps of this task"
                raise InputError(f"the transitions hold more than the limit of {limit}")
            fields[field] = np.hstack([part.reshape(len(part), -1).astype(float) for part in parts])
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"the {field} are not one row of numbers for each step") from error
    return fields


def _experience(fields: dict[str, Array], spaces: Spaces) -> Experience:
    if len({len(values) for values in fields.values()}) != 1:
        lengths = ", ".join(f"{len(values)} {name}" for name, values in fields.items())
        raise InputError(f"the transitions differ in number: {lengths}")
    stops = np.cumsum([part["size"] for part in spaces.observations])
    parts = [{**part, "path": [index]} for index, part in enumerate(spaces.observations)]

    def observations(rows: Array, batch: tuple[int]) -> Any:
        return read_observation(parts, np.split(rows, stops[:-1], 1), batch)

    def numbers(rows: Array, batch: tuple[int]) -> Any:
        return read_observation([{"path": [], "size": 1}], rows, batch)[:, 0]

    states = _converted(fields, "observations", observations)
    later = _converted(fields, "next_observations", observations)
    actions = _converted(fields, "actions", spaces.read_action)
    rewards = _converted(fields, "rewards", numbers)
    terminated = _converted(fields, "terminations", numbers) != 0
    first = np.append(True, (states[1:] != later[:-1]).any(1) | terminated[:-1])
    zeros = np.zeros(len(states), np.int64)
    return Experience(states, actions, rewards, later, terminated, first, zeros, zeros.copy())


def _converted(fields: dict[str, Array], field: str, read: Any) -> Array:
    def fault(count: int) -> str:
        try:
            read(rows[:count], (count,))
        except ValueError as error:
            return str(error)
        return ""

    rows = fields[field]
    with suppress(ValueError):
        return np.asarray(read(rows, (len(rows),)))
    step = bisect_left(range(len(rows)), True, lo=1, key=lambda count: bool(fault(count)))
    cause = f"one of the {field} does not fit the environment: {fault(step)}"
    raise InputError(cause, place=f"transition {step}")
