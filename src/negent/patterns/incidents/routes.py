"""Paths as routes, such as `/users/<*>/orders`: a fault lies in a route, not in one user's path."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from negent.patterns._logs.stream import Column, RecordBlock
from negent.patterns.incidents.binding import Cells, cells_of
from negent.patterns.logfiles._values import hash_routes
from negent.patterns.logfiles.scanning import as_array
from negent.patterns.logfiles.tokens import PLACEHOLDER

_names_path = lru_cache(1 << 12)(re.compile(r"(?i)(?:path|ur[il](?:-stem)?)$").search)


def is_path(column: Column) -> bool:
    return column.type == "address" and bool(_names_path(column.name))


def route_of(path: str) -> str:
    parts = path.partition("?")[0].split("/")
    return "/".join(PLACEHOLDER if re.search("[0-9]", part) else part for part in parts)


def with_routes(block: RecordBlock, columns: Sequence[Column]) -> Cells:
    """A block's cells, in which each path has the code of its route."""
    cells = cells_of(block)
    at = np.flatnonzero(np.array([*map(is_path, columns)], bool)[cells.column])
    if not len(at):
        return cells
    starts, routes, code = block.cells.start[at], cells.code[at], cells.code.copy()
    hash_routes(as_array(block.cells.text), starts, starts + cells.size[at], routes)
    code[at] = routes
    return cells._replace(code=code)
