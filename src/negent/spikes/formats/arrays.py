"""Bare arrays and named variables, as NumPy and MATLAB hold them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from negent.core.arrays import Array, Floats
from negent.core.errors import InputError
from negent.spikes.formats import names
from negent.spikes.formats.found import (
    Found,
    Matrix,
    SpikeList,
    TimeUnit,
    UnitsIn,
    from_pairs,
    from_trains,
)

MAX_NESTING = 16


def from_array(array: Any, units_in: UnitsIn | None) -> Found:
    """One train, rows of (unit, time), padded trains, or a matrix of counts or traces."""
    if hasattr(array, "toarray"):
        return Matrix(_units_first(array, units_in))
    if isinstance(array, Mapping) or getattr(array, "dtype", np.dtype("O")).kind == "O":
        return _from_cells(array)
    if array.dtype.names:
        return from_variables({name: array[name] for name in array.dtype.names}, None, units_in)
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(
            f"expected spike times or a units x time matrix of numbers, but found "
            f"{array.dtype} of shape {array.shape}"
        )
    if array.ndim == 3:
        return Matrix(array.transpose(0, 2, 1) if units_in == "columns" else array)
    if array.ndim == 1 or 1 in array.shape:
        series = array.ravel()
        is_raster = len(series) > 2 and np.isin(series, (0, 1)).all()
        return Matrix(series[None, None]) if is_raster else from_trains({0: series})
    if units_in is None and array.shape[1] == 2:
        return from_unnamed_pair(array[:, 0], array[:, 1])
    if units_in is None and len(array) == 2 and (pair := _as_pair(*array)):
        return pair
    for side, trains in (("rows", array), ("columns", array.T)):
        if units_in in (None, side) and are_trains(trains):
            return from_trains(dict(enumerate(trains)))
    return Matrix(_units_first(array, units_in)[None])


def _units_first(matrix: Any, units_in: UnitsIn | None) -> Any:
    rows, columns = matrix.shape
    if units_in is None and rows > 4 * columns:
        raise InputError(
            f"{rows:,} rows of {columns} values are not likely to be units x time; "
            "name the unit and time columns, or give --units-in columns (or rows)"
        )
    return matrix.T if units_in == "columns" else matrix


def sampled(matrix: Matrix, times: Floats, time_unit: TimeUnit) -> Matrix:
    """A matrix with the rate and start that the times of its columns imply."""
    steps = np.diff(times)
    step = float(steps.mean()) if len(steps) else 0.0
    if not step > 0 or np.abs(steps - step).max() > step / 2:
        raise InputError(
            "the times are not evenly spaced, as for traces; for spikes, name a column unit"
        )
    if time_unit == "samples":
        return matrix
    ticks = names.TICKS_PER_SECOND[time_unit]
    return replace(matrix, rate=ticks / step, start=float(times[0]) / ticks)


def are_trains(rows: Array) -> bool:
    """Whether each row rises, up to any padding with NaN, as no trace or raster does."""
    if rows.dtype.kind == "b" or np.any(rows[:, 1:64] < rows[:, :-1][:, :63]):
        return False
    later, earlier = rows[:, 1:], rows[:, :-1]
    return bool(np.sum(later > earlier) > np.sum(later == earlier) and not np.any(later < earlier))


def from_unnamed_pair(first: Array, second: Array) -> SpikeList:
    """Two columns, one of ids and one of times, in either order."""
    if pair := _as_pair(first, second):
        return pair
    raise InputError(
        "cannot tell which of the two columns holds the units and which the times; name them "
        "unit and time, or give --units-in columns if each is a unit"
    )


def _as_pair(first: Array, second: Array) -> SpikeList | None:
    for ids, times in ((first, second), (second, first)):
        if not _are_whole(ids) or times.dtype.kind == "b":
            continue
        if not _are_whole(times) or len(np.unique(times)) > max(4 * len(np.unique(ids)), 16):
            return from_pairs(ids, times)
    return None


def _are_whole(values: Array) -> bool:
    with np.errstate(invalid="ignore"):
        return values.dtype.kind != "f" or bool(np.all(values % 1 == 0))


def from_variables(
    variables: Mapping[str, Any], variable: str | None, units_in: UnitsIn | None
) -> Found:
    """Pick the spikes from the contents of a .npz or .mat file."""
    if variable is None and (spikes := _from_named_pair(variables)):
        return replace(spikes, rate=_rate(variables, ""))
    if variable is None:
        tables = [name for name, value in variables.items() if _is_table(value)]
        if not tables:
            trains = {name: value for name, value in variables.items() if not _is_setting(name)}
            _refuse_unnamed_ids(trains)
            return replace(from_trains(trains), rate=_rate(variables, ""))
        likely = [tables[position] for position in names.find_all(tables, names.ACTIVITY)] or tables
        if len(likely) > 1:
            raise InputError(f"choose one of {', '.join(likely)} with --variable")
        variable = likely[0]
    if variable not in variables:
        raise InputError(f"there is no variable {variable!r}, only {', '.join(variables)}")
    found = from_array(variables[variable], units_in)
    return replace(found, rate=found.rate or _rate(variables, variable))


def _from_named_pair(variables: Mapping[str, Any]) -> SpikeList | None:
    vectors = {
        name.removesuffix("_seg0"): value.ravel()
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and not _is_table(value)
    }
    keys = list(vectors)
    time_at = names.find(keys, names.TIME)
    candidates = [vectors[keys[position]] for position in names.find_all(keys, names.UNIT)]
    if time_at is None or not candidates:
        return None
    times = vectors[keys[time_at]]
    ids = next((ids for ids in candidates if len(ids) == len(times)), candidates[0])
    if len(ids) != len(times) and any(map(_is_table, variables.values())):
        return None  # the two axes of a matrix
    if any(name.endswith("_seg1") for name in variables):
        raise InputError("holds several segments; load it with SpikeInterface and pass the sorting")
    rosters = names.find_all(keys, ("node", "unitid", "unit"))
    listed = next((vectors[keys[at]] for at in rosters if len(vectors[keys[at]]) != len(ids)), ())
    spikes = from_pairs(ids, times, listed)
    in_samples = names.plain(keys[time_at]) == "spikeindexes"
    spikes.time_unit = "samples" if in_samples else names.time_unit_in(keys[time_at])
    if (trial_at := names.find(keys, names.TRIAL)) is not None:
        trials = vectors[keys[trial_at]]
        if len(trials) == len(times):
            spikes.trials = np.unique(trials, return_inverse=True)[1]
    return spikes


def _refuse_unnamed_ids(trains: Mapping[str, Any]) -> None:
    """Two vectors of one length, one of them repeating itself, are ids and times, not trains."""
    for name, train in trains.items():
        values = np.ravel(train)
        if values.dtype.kind in "iuf" and 2 * len(np.unique(values)) < len(values):
            raise InputError(
                f"{name} repeats its values too often to be spike times; name the variables "
                "times and ids, or choose one with --variable"
            )


def _from_cells(cells: Any) -> Found:
    """Cell arrays and structs, however nested: each vector of times is a unit."""
    if isinstance(cells, np.ndarray) and cells.size == 1 and cells.ndim == 0:
        cells = cells.item()
    if isinstance(cells, Mapping) and (spikes := _from_named_pair(cells)):
        return replace(spikes, rate=_rate(cells, ""))
    if isinstance(cells, Mapping) and names.find(list(cells), names.TIME) is None:
        return from_variables(cells, None, None)
    if isinstance(cells, np.ndarray) and sum(size > 1 for size in cells.shape) > 1:
        raise InputError(f"a cell array of shape {cells.shape} does not say which cells are units")
    leaves = list(_leaves(cells, False, 0))
    # Beside structs, an empty cell is an unused slot; among plain vectors it is a silent unit.
    trains = [times for times, in_struct in leaves if in_struct] or [times for times, _ in leaves]
    return from_trains(dict(enumerate(trains)))


def _leaves(value: Any, in_struct: bool, depth: int) -> Iterator[tuple[Any, bool]]:
    if depth > MAX_NESTING:
        raise InputError(f"cells are nested deeper than the limit of {MAX_NESTING}")
    if isinstance(value, Mapping):
        fields = list(value)
        if (position := names.find(fields, names.TIME)) is None:
            raise InputError(f"a struct has no field of spike times, only {', '.join(fields)}")
        if np.size(value[fields[position]]):
            yield from _leaves(value[fields[position]], True, depth + 1)
    elif isinstance(value, np.ndarray) and value.dtype.kind == "O":
        for cell in value.ravel():
            yield from _leaves(cell, in_struct, depth + 1)
    else:
        yield value, in_struct


def _is_table(value: Any) -> bool:
    if not isinstance(value, np.ndarray):
        return isinstance(value, Mapping) or hasattr(value, "toarray")
    return value.dtype.kind in "OV" or sum(size > 1 for size in value.shape) > 1


def _is_setting(name: str) -> bool:
    return names.find([name], (*names.RATE, "duration", "dt", "tstart", "tstop")) is not None


def _rate(variables: Mapping[str, Any], chosen: str) -> float | None:
    """The one scalar that names a rate, leaving out those named after another variable."""
    rates = {
        float(np.ravel(value)[0])
        for name, value in variables.items()
        if isinstance(value, np.ndarray | np.number) and value.size == 1
        if value.dtype.kind in "iuf"
        if names.find([name], names.RATE) is not None or name.lower().endswith("fs")
        if name[:-2].rstrip("_") not in set(variables) - {chosen}
    }
    return rates.pop() if len(rates) == 1 else None
