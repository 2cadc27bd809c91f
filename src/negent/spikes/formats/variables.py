"""Named variables, structs and cell arrays, as NumPy and MATLAB files hold them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from negent.core.arrays import Array
from negent.core.errors import InputError
from negent.core.progress import note
from negent.spikes.formats import names
from negent.spikes.formats.arrays import from_array, is_clock, sampled
from negent.spikes.formats.found import (
    Found,
    Matrix,
    SpikeList,
    UnitsIn,
    as_unit,
    check_nesting,
    from_pairs,
    from_trains,
)


def from_value(value: Any, units_in: UnitsIn | None) -> Found:
    """One variable: cells or a struct, a record array, or a plain or sparse array."""
    if isinstance(value, Mapping) or getattr(value, "dtype", np.dtype("O")).kind == "O":
        return _from_cells(value)
    if value.dtype.names:
        return from_variables({name: value[name] for name in value.dtype.names}, None, units_in)
    return from_array(value, units_in)


def from_variables(
    variables: Mapping[str, Any], variable: str | None, units_in: UnitsIn | None
) -> Found:
    """Pick the spikes from the contents of a .npz or .mat file."""
    if variable is None and (spikes := _from_named_pair(variables)):
        return replace(spikes, rate=_rate(variables, ""))
    if variable is None:
        tables = [name for name, value in variables.items() if _is_table(value)]
        if not tables:
            trains = _without_settings(variables)
            _refuse_unnamed_ids(trains)
            return replace(from_trains(trains), rate=_rate(variables, ""))
        likely = [tables[position] for position in names.find_all(tables, names.ACTIVITY)] or tables
        if len(likely) > 1:
            raise InputError(f"choose one of {', '.join(likely)} with --variable")
        variable = likely[0]
    if variable not in variables:
        raise InputError(f"there is no variable {variable!r}, only {', '.join(variables)}")
    found = from_value(variables[variable], units_in)
    if isinstance(found, Matrix):
        found = _with_axes(found, _vectors(variables))
    return replace(found, rate=found.rate or _rate(variables, variable))


def _vectors(variables: Mapping[str, Any]) -> dict[str, Array]:
    """The vectors, longest first, so that a scalar such as `t_min` never wins a name."""
    vectors = [
        (name.removesuffix("_seg0"), value.ravel())
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and not _is_table(value)
    ]
    return dict(sorted(vectors, key=lambda pair: -len(pair[1])))


def _axis(vectors: Mapping[str, Array], aliases: tuple[str, ...], length: int) -> str | None:
    fitting = [name for name, vector in vectors.items() if len(vector) == length]
    return None if (position := names.find(fitting, aliases)) is None else fitting[position]


def _ids(vectors: Mapping[str, Array], count: int) -> list[Any] | None:
    """The units' own ids, if a vector beside their trains or traces has one for each."""
    name = _axis(vectors, names.UNIT, count)
    ids = [] if name is None else [as_unit(value) for value in vectors[name]]
    return ids if len(set(ids)) == count else None


def _with_axes(matrix: Matrix, vectors: Mapping[str, Array]) -> Matrix:
    count, length = matrix.values.shape[-2:]
    matrix = replace(matrix, units=matrix.units or _ids(vectors, count))
    name = _axis(vectors, names.TIME, length)
    if name is None or vectors[name].dtype.kind not in "iuf" or not is_clock(vectors[name] * 1.0):
        return matrix
    return sampled(matrix, vectors[name] * 1.0, names.time_unit_in(name))


def _from_named_pair(variables: Mapping[str, Any]) -> SpikeList | None:
    vectors = _vectors(variables)
    keys = list(vectors)
    time_at = names.find(keys, names.TIME)
    candidates = [vectors[keys[position]] for position in names.find_all(keys, names.UNIT)]
    if time_at is None or not candidates:
        return None
    times = vectors[keys[time_at]]
    ids = next((ids for ids in candidates if len(ids) == len(times)), candidates[0])
    shapes = [getattr(value, "shape", ()) for value in variables.values()]
    if (len(ids), len(times)) in shapes or (
        len(ids) != len(times) and any(map(_is_table, variables.values()))
    ):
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
    ids = _ids(_vectors(cells), len(trains)) if isinstance(cells, Mapping) else None
    return from_trains(dict(zip(ids or range(len(trains)), trains, strict=True)))


def _leaves(value: Any, in_struct: bool, depth: int) -> Iterator[tuple[Any, bool]]:
    check_nesting(depth)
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


def _without_settings(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The vectors. MATLAB's scalars look like units of one spike, but are not named like units."""
    settings = (*names.RATE, "duration", "dt", "tstart", "tstop")
    trains = {name: at for name, at in variables.items() if names.find([name], settings) is None}
    stems = {re.sub(r"\d.*", "", name) for name, at in trains.items() if np.size(at) != 1}
    scalars = [
        name
        for name, value in trains.items()
        if np.size(value) == 1 and np.ndim(value) != 1 and re.sub(r"\d.*", "", name) not in stems
    ]
    if scalars:
        note(f"These are single numbers, and not taken for units: {', '.join(scalars[:10])}.")
    return {name: value for name, value in trains.items() if name not in scalars}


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
