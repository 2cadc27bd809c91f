"""What several methods ask of the tables of a `Graph`."""

import numpy as np

from negent.core.arrays import Floats
from negent.teams.model.graph import Graph


def table_sizes(graph: Graph) -> Floats:
    leading = graph.scope_start[:-1]
    return (graph.stride[leading] * graph.size[graph.scope[leading]]).astype(np.float64)


def table_peaks(graph: Graph) -> Floats:
    """The largest entry of each table."""
    starts, first, table = np.unique(graph.table_start, return_index=True, return_inverse=True)
    edges = np.column_stack([starts, starts + table_sizes(graph)[first].astype(np.int64)]).ravel()
    return np.maximum.reduceat(np.append(graph.table, 0), edges)[::2][table]


def softened(graph: Graph, ceiling: float) -> Graph:
    """The graph with forbidden entries at `ceiling`, so that a walk or a message can cross them."""
    table, unary = (
        np.where(part < graph.forbidden, part, ceiling)
        if part.max(initial=0) >= graph.forbidden
        else part
        for part in (graph.table, graph.unary)
    )
    return graph._replace(table=table, unary=unary)
