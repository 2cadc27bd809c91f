"""Logged transitions as experience to start from."""

import io
import re
import zipfile
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np

from negent.core.arrays import Array
from negent.core.errors import InputError
from negent.core.files import PathLike, format_suffix, read_bytes
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.portable import read_observation
from negent.dreams.agent.spaces import Spaces

_SPELLINGS = {
    "observations": "observations?|obs|states?",
    "actions": "actions?|act",
    "rewards": "rewards?",
    "next_observations": "next_?(?:observations?|obs|states?)",
    "terminations": "terminations?|terminated|terminals?",
}
_MAX_BYTES = 1 << 30


def read_transitions(source: Mapping[str, Any] | PathLike, spaces: Spaces) -> Experience:
    """From a mapping of arrays, a DataFrame, an .npz file, or a table with a row for each step."""
    file = None if isinstance(source, Mapping) or hasattr(source, "columns") else source
    try:
        return _experience(_fields(source), spaces)
    except InputError as error:
        raise InputError(error.cause, error.file or file, error.place) from error


def _fields(source: Any) -> dict[str, Array]:
    from negent.core.tables import Table, read_table

    if isinstance(source, Mapping):
        return _gather(list(source), lambda index: list(source.values())[index])
    if hasattr(source, "columns"):
        table = Table.from_frame(source)
    elif format_suffix(source) == ".npz":
        return _fields(_read_archive(source))
    else:
        table = read_table(source)

    def column(index: int) -> Array:
        if not table.is_numeric(index):
            words = np.strings.lower(table.texts(index).astype(str))
            if np.isin(words, ["true", "false"]).all():
                return np.asarray(words == "true")
        return table.numbers(index)

    return _gather(table.names, column)


def _read_archive(path: PathLike) -> dict[str, Array]:
    stream = io.BytesIO(read_bytes(path))
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist()) > _MAX_BYTES:
            raise ValueError("it unpacks to over 1 GB")
        stream.seek(0)
        return dict(np.load(stream, allow_pickle=False))
    except (zipfile.BadZipFile, ValueError, OSError, EOFError) as error:
        raise InputError(f"cannot be read as NumPy arrays: {error}") from error


def _gather(names: list[str], column: Any) -> dict[str, Array]:
    """Each field as (steps, columns). Numbered names such as `obs_2` give a column each."""
    fields = {}
    plain = [re.sub(r"[\s\-.\[\]]+", "_", str(name).strip().lower()) for name in names]
    for field, spelling in _SPELLINGS.items():
        matches = [re.fullmatch(rf"(?:{spelling})_?(\d*)_?", name) for name in plain]
        found = sorted((int(match[1] or -1), at) for at, match in enumerate(matches) if match)
        if not found:
            raise InputError(f"the transitions have no {field}; they need {', '.join(_SPELLINGS)}")
        if len({number for number, _ in found}) < len(found):
            raise InputError(f"the transitions have {field} twice")
        try:
            parts = [np.asarray(column(at), float) for _, at in found]
            fields[field] = np.hstack([part.reshape(len(part), -1) for part in parts])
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
    if not fault(len(rows)):
        return np.asarray(read(rows, (len(rows),)))
    step = bisect_left(range(len(rows)), True, lo=1, key=lambda count: bool(fault(count)))
    cause = f"one of the {field} does not fit the environment: {fault(step)}"
    raise InputError(cause, place=f"transition {step}")
