"""The units table of a Neurodata Without Borders file."""

from pathlib import Path
from typing import Any

import numpy as np

from negent.core.arrays import Array, Floats, Ints
from negent.core.errors import InputError
from negent.spikes.formats import names
from negent.spikes.formats.found import (
    SpikeList,
    as_times,
    as_unit,
    check_size,
    check_unit_count,
    parsing,
    told_apart,
)

_ELECTRODES = "general/extracellular_ephys/electrodes"
_ELECTRODE_COLUMNS = {
    **{"channel": "id", "group": "group_name", "depth": "rel_y", "region": "location"},
    **{"probe": "probe_id", "well": "well"},
}


def read_nwb(path: Path) -> SpikeList:
    import h5py

    # Through a file object, HDF5 takes no lock, and ignores one that PyNWB holds.
    with parsing("an NWB file"), path.open("rb") as stream, h5py.File(stream) as file:
        table = _units_table(file)
        check_unit_count(table["id"].size)
        units = told_apart([as_unit(unit) for unit in _load(table["id"])])
        times = as_times(_load(table["spike_times"]), "units/spike_times")
        rows = np.repeat(np.arange(len(units)), _sizes(table, "spike_times", len(units)))
        named = _intervals(file)
        return SpikeList(
            units,
            rows,
            times,
            time_unit="s",
            observed=_observed(table, len(units)),
            invalid=named.pop("invalid_times", None),
            attributes=_attributes(table, len(units)),
            named_epochs=named,
        )


def read_interval_table(path: Path, name: str) -> Any:
    """An Arrow table of the columns with one value a row; None if no table has this name."""
    import h5py
    import pyarrow as pa

    with parsing("an NWB file"), path.open("rb") as stream, h5py.File(stream) as file:
        if name not in list(file.get("intervals", {})):
            return None
        table, columns = file["intervals"][name], {}
        for title, column in table.items():
            is_flat = f"{title}_index" not in table and column.dtype.names is None
            if is_flat and column.shape == table["start_time"].shape:
                columns[title] = _plain(file, _load(column))
        return pa.table(columns)


def _units_table(file: Any) -> Any:
    """The file's own, or else the only one that a processing module holds."""
    if "units/spike_times" in file:
        return file["units"]
    modules = file.get("processing", {}).values()
    tables = [at for module in modules for at in module.values() if hasattr(at, "keys")]
    tables = [table for table in tables if "spike_times_index" in table]
    if len(tables) != 1:
        raise InputError("has no table of sorted units (units/spike_times)")
    return tables[0]


def _load(dataset: Any) -> Array:
    check_size(dataset.nbytes, dataset.name)
    return np.asarray(dataset[()])


def _sizes(table: Any, column: str, count: int) -> Ints:
    """Entries per unit of a ragged column, whose index holds end offsets in a small type."""
    sizes = np.diff(_load(table[f"{column}_index"]).astype(np.int64), prepend=0)
    if len(sizes) != count or np.any(sizes < 0) or sizes.sum() != len(table[column]):
        raise InputError(f"units/{column}_index does not fit the units and their {column}")
    return np.asarray(sizes, dtype=np.int64)


def _observed(table: Any, count: int) -> list[Floats | None] | None:
    if "obs_intervals" not in table:
        return None
    intervals = _load(table["obs_intervals"]).astype(np.float64).reshape(-1, 2)
    own = np.split(intervals, np.cumsum(_sizes(table, "obs_intervals", count))[:-1])
    return [spans if len(spans) else None for spans in own]


def _attributes(table: Any, count: int) -> dict[str, list[Any]]:
    file = table.file
    attributes: dict[str, list[Any]] = {}
    if "electrodes" in table and _ELECTRODES in file:
        sizes = np.ones(count, dtype=np.int64)
        if "electrodes_index" in table:
            sizes = _sizes(table, "electrodes", count)
        firsts = _load(table["electrodes"])[(np.cumsum(sizes) - sizes)[sizes > 0]]
        for name, column in _ELECTRODE_COLUMNS.items():
            if column in file[_ELECTRODES]:
                values = iter(_plain(file, _load(file[_ELECTRODES][column])[firsts]))
                attributes[name] = [next(values) if size else None for size in sizes]
    columns = [name for name in table if f"{name}_index" not in table and name != "electrodes"]
    columns = [name for name in columns if getattr(table[name], "shape", None) == (count,)]
    own = {name: _plain(file, _load(table[name])) for name in columns if name[-6:] != "_index"}
    return attributes | names.attributes(own)


def _plain(file: Any, values: Array) -> list[Any]:
    """Bytes as text, and a reference to an electrode group as its name."""
    import h5py

    def plain(value: Any) -> Any:
        if isinstance(value, h5py.Reference):
            return file[value].name.rpartition("/")[2]
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    return [plain(value) for value in values.tolist()]


def _intervals(file: Any) -> dict[str, Floats]:
    """Each interval table by its name, and its rows by their tags."""
    named: dict[str, Floats] = {}
    for name, table in file.get("intervals", {}).items():
        spans = np.column_stack([_load(table["start_time"]), _load(table["stop_time"])])
        named[name] = spans.astype(np.float64)
        if "tags" in table and "tags_index" in table:
            tags = np.array(_plain(file, _load(table["tags"])))
            owners = np.searchsorted(_load(table["tags_index"]), np.arange(len(tags)), side="right")
            for tag in np.unique(tags):
                named.setdefault(str(tag), named[name][owners[tags == tag]])
    return named
