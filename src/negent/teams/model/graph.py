"""The flat arrays that kernels work on, and the cost of a decision in them.

A *literal* is a value of a variable, numbered ``first[variable] + value``. A decision is an
int32 array with a value for each variable.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import at, entry, most


@bundle
class Graph(NamedTuple):
    """Unary costs, and tables over two or more variables. No cost is negative or infinite.

    An *edge* is a place in `scope`. A *link* is the same edge in the list of its variable.
    """

    size: Ints32
    first: Ints
    unary: Floats
    scope_start: Ints
    scope: Ints32  # ascending within a table
    stride: Ints32
    table_start: Ints  # equal tables share their entries
    table: Floats
    message_start: Ints  # by edge, into an array with a place for each value of each edge
    link_start: Ints
    link_edge: Ints32
    link_factor: Ints32
    link_other: Ints32  # the other variable of a pairwise table, else -1
    link_table: Ints  # a pairwise table as [own value, other value]
    forbidden: float  # stands for infinity: every feasible decision costs less


@bundle
class Rows(NamedTuple):
    """Bounded sums. Terms ascend by literal within a row; *uses* are the terms by literal."""

    term_start: Ints
    term_variable: Ints32
    term_literal: Ints32
    coefficient: Floats
    low: Floats
    high: Floats
    weight: Floats  # `Graph.forbidden` if hard
    shape: Ints32  # a `Shape`; flat if hard
    use_start: Ints
    use_row: Ints32
    use_coefficient: Floats


@inlined
def growth(distance: float, shape: np.int32) -> float:
    """The `Shape` of a penalty, at a distance of zero or more."""
    if shape == 0 or distance == 0:
        return distance
    if shape == 3:
        return distance * distance
    return 1.0 if shape == 1 else distance * (distance + 1) / 2


@inlined
def penalty(rows: Rows, row: int, total: float) -> float:
    distance = most(most(rows.low[row] - total, total - rows.high[row]), 0.0)
    return rows.weight[row] * growth(distance, rows.shape[row])  # type: ignore[no-any-return]


@inlined
def table_entry(graph: Graph, factor: int, decision: Ints32) -> int:
    """Where a factor's present cost stands in `graph.table`."""
    index: int = graph.table_start[factor]
    for edge in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        index += graph.stride[at(edge)] * decision[at(graph.scope[at(edge)])]
    return index


@entry
def table_cost(graph: Graph, decision: Ints32) -> float:
    """The cost of a decision without the rows."""
    cost = 0.0
    for variable in range(len(decision)):
        cost += graph.unary[at(graph.first[variable] + decision[variable])]
    for factor in range(len(graph.table_start)):
        cost += graph.table[at(table_entry(graph, factor, decision))]
    return cost


@entry
def row_cost(rows: Rows, first: Ints, decision: Ints32, totals: Floats) -> float:
    """Fill in the total of each row, and return their cost."""
    for row in range(len(totals)):
        totals[row] = 0.0
    for variable in range(len(decision)):
        literal = first[variable] + decision[variable]
        for use in range(rows.use_start[literal], rows.use_start[literal + 1]):
            totals[at(rows.use_row[at(use)])] += rows.use_coefficient[at(use)]
    cost = 0.0
    for row in range(len(totals)):
        cost += penalty(rows, row, totals[row])
    return cost
