"""A decision to start from, perhaps made for another version of the problem."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from negent.core.arrays import Ints32
from negent.core.errors import InputError
from negent.core.files import PathLike, format_suffix, read_bytes
from negent.core.progress import note
from negent.teams.control.solution import Solution
from negent.teams.model.problem import Problem

Start = Solution | Mapping[Any, Any] | PathLike


def start_decision(problem: Problem, start: Start) -> Ints32:
    """A value index for each variable, or -1 where `start` has none that still exists."""
    file = None
    if isinstance(start, Solution):
        earlier = start.problem
        if earlier.names == problem.names and earlier.labels == problem.labels:
            return np.where(start.decision < problem.sizes, start.decision, np.int32(-1))
        start = start.assignment
    elif not isinstance(start, Mapping):
        file, start = start, _read(start)
    decision = np.full(len(problem.sizes), -1, np.int32)
    skipped: list[InputError] = []
    for name, label in start.items():
        try:
            variable = problem.variable_index(name)
            decision[variable] = problem.value_index(variable, label)
        except InputError as error:
            skipped.append(error)
    if skipped and len(skipped) == len(start):
        raise InputError(f"the start does not fit this problem: {skipped[0].cause}", file)
    if skipped:
        note(f"left out {len(skipped)} of the start's values; the first: {skipped[0].cause}")
    return decision


def _read(path: PathLike) -> Mapping[Any, Any]:
    """What `--json` printed, or a table such as `--out` writes."""
    suffix = format_suffix(path)
    if suffix not in (".json", ".jsonl"):
        from negent.core.tables import read_table

        table = read_table(path)
        variable, value = table.find("variable"), table.find("value")
        if variable is None or value is None:
            raise InputError("a start needs the columns `variable` and `value`", path)
        return dict(zip(table.texts(variable), table.texts(value), strict=True))
    try:
        if suffix == ".jsonl":
            rows = map(orjson.loads, read_bytes(path).splitlines())
            return {row["variable"]: row["value"] for row in rows}
        return dict(orjson.loads(read_bytes(path))["assignment"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"this is not a result of `teams solve` ({error})", path) from error
