"""MATLAB files as plain values: a struct is a dict, and a cell array an array of objects."""

import io
import math
import warnings
from typing import Any

import numpy as np

from negent.core.arrays import Array
from negent.core.errors import InputError
from negent.core.files import PathLike, read_bytes
from negent.spikes.formats.arrays import MAX_NESTING
from negent.spikes.formats.found import MAX_UNITS, check_size, parsing


def load_matlab(path: PathLike) -> dict[str, Any]:
    raw = read_bytes(path)
    with parsing("a MATLAB file"):
        if b"\x89HDF" in (raw[:4], raw[512:516]):
            import h5py

            with h5py.File(io.BytesIO(raw)) as file:
                return dict(_Hdf5Walk().value(file, 0))
        from scipy.io import loadmat, whosmat

        with warnings.catch_warnings(action="ignore"):
            for name, shape, _ in whosmat(io.BytesIO(raw)):
                check_size(math.prod(shape), name)
            variables = loadmat(io.BytesIO(raw), struct_as_record=False, spmatrix=False)
        return {
            name: _simplify(value, 0)
            for name, value in variables.items()
            if not name.startswith("__") and value.dtype.kind != "U"
        }


def _simplify(value: Any, depth: int) -> Any:
    _check_depth(depth)
    if hasattr(value, "_fieldnames"):
        return {name: _simplify(getattr(value, name), depth + 1) for name in value._fieldnames}
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        return _cells([_simplify(cell, depth + 1) for cell in value.ravel()], value.shape)
    return value


def _cells(cells: list[Any], shape: tuple[int, ...]) -> Any:
    if len(cells) == 1 and isinstance(cells[0], dict):
        return cells[0]
    array: Array = np.fromiter(cells, dtype=object, count=len(cells))
    return array.reshape(shape)


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"cells are nested deeper than the limit of {MAX_NESTING}")


class _Hdf5Walk:
    """Version 7.3 is HDF5 with reversed axes. Its references can repeat, so work is counted."""

    def __init__(self) -> None:
        self.nodes = 0
        self.values = 0

    def value(self, node: Any, depth: int) -> Any:
        _check_depth(depth)
        self.nodes += 1
        if self.nodes > MAX_UNITS:
            raise InputError(f"holds more than the limit of {MAX_UNITS:,} cells and fields")
        if "MATLAB_sparse" in node.attrs:
            from scipy.sparse import csc_array

            parts = tuple(self.value(node[name], depth) for name in ("data", "ir", "jc"))
            matrix = csc_array(parts, shape=(int(node.attrs["MATLAB_sparse"]), len(parts[2]) - 1))
            matrix.check_format()
            return matrix
        if hasattr(node, "keys"):
            return {
                name: self.value(child, depth + 1)
                for name, child in node.items()
                if not name.startswith("#") and child.attrs.get("MATLAB_class") != b"char"
            }
        if node.attrs.get("MATLAB_empty"):
            return np.empty(0)
        self.values += node.size
        check_size(self.values, "the file")
        array = np.asarray(node[()]).T
        if array.dtype.kind != "O":
            return array
        return _cells([self.value(node.file[ref], depth + 1) for ref in array.ravel()], array.shape)
