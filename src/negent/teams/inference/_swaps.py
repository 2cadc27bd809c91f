"""The annealing kernel for problems with bounded sums.

A sum costs its distance from its range times a *pressure*, one for each side. A pressure rises
while its side is broken and sinks while it holds, so it settles near the constraint's shadow
price. The walk can then cross infeasible ground at a low temperature.
"""

import numpy as np

from negent.core.arrays import Bools, Floats, Ints32
from negent.core.jit import NO, YES, inlined
from negent.teams.inference._local_search import Chain, exponential, keep_if_best, move
from negent.teams.model._compile import (
    FloatMatrix,
    IntMatrix,
    at,
    below,
    entry,
    int64,
    least,
    most,
    uniform,
)
from negent.teams.model.graph import Graph, Rows, growth, table_entry

# The columns of `gauges`, which keeps all that a move needs of a row in one cache line.
TOTAL, LOW, HIGH, UNDER, OVER, SHAPE, CAP, FLOOR = range(8)


@inlined
def _strain(gauges: FloatMatrix, row: int, total: float) -> float:
    under = most(gauges[at(row), LOW] - total, 0.0)
    over = most(total - gauges[at(row), HIGH], 0.0)
    shape = np.int32(gauges[at(row), SHAPE])
    if shape:
        under, over = growth(under, shape), growth(over, shape)
    return gauges[at(row), UNDER] * under + gauges[at(row), OVER] * over  # type: ignore[no-any-return]


@inlined
def _strain_of(rows: Rows, gauges: FloatMatrix, literal: int, sign: float, apply: bool) -> float:
    """The change in cost if a literal is taken (sign 1) or given up (-1)."""
    change = 0.0
    for use in range(rows.use_start[at(literal)], rows.use_start[at(literal + 1)]):
        row = int64(rows.use_row[at(use)])
        was = gauges[at(row), TOTAL]
        now = was + sign * rows.use_coefficient[at(use)]
        change += _strain(gauges, row, now) - _strain(gauges, row, was)
        if apply:
            gauges[at(row), TOTAL] = now
    return change


@inlined
def _count(rows: Rows, gauges: FloatMatrix, literal: int, sign: float) -> None:
    for use in range(rows.use_start[at(literal)], rows.use_start[at(literal + 1)]):
        gauges[at(rows.use_row[at(use)]), TOTAL] += sign * rows.use_coefficient[at(use)]


@inlined
def _table_change(graph: Graph, decision: Ints32, variable: int, new: int) -> float:
    first, old = graph.first[at(variable)], decision[at(variable)]
    change = graph.unary[at(first + new)] - graph.unary[at(first + old)]
    for link in range(graph.link_start[at(variable)], graph.link_start[at(variable + 1)]):
        present = table_entry(graph, int64(graph.link_factor[at(link)]), decision)
        shift = (new - old) * graph.stride[at(graph.link_edge[at(link)])]
        change += graph.table[at(present + shift)] - graph.table[at(present)]
    return change  # type: ignore[no-any-return]


@inlined
def value_like(graph: Graph, symbols: Ints32, variable: int, literal: int, guess: int) -> int:
    """The value of a variable that means the same as another's literal, or -1."""
    first, size = graph.first[at(variable)], graph.size[at(variable)]
    if guess < size and symbols[at(first + guess)] == symbols[at(literal)]:
        return guess
    for value in range(size):
        if symbols[at(first + value)] == symbols[at(literal)]:
            return value
    return -1


@inlined
def _partner(graph: Graph, rows: Rows, chain: Chain, variable: int) -> int:
    """A variable that shares a row with this one. The choice must not depend on the decision."""
    begin = rows.use_start[at(graph.first[at(variable)])]
    uses = rows.use_start[at(graph.first[at(variable + 1)])] - begin
    if uses == 0:
        return variable
    row = int64(rows.use_row[at(begin + below(chain.stream, uses))])
    begin = rows.term_start[at(row)]
    term = begin + below(chain.stream, rows.term_start[at(row + 1)] - begin)
    return int64(rows.term_variable[at(term)])


@entry
def sweep_with_swaps(
    graph: Graph,
    rows: Rows,
    symbols: Ints32,
    chain: Chain,
    gauges: FloatMatrix,
    bases: FloatMatrix,
    temperatures: Floats,
    stretch_share: float,
    rise: float,
    fall: float,
    focus: bool,
    awake: Bools,
    options: Ints32,
    undo: IntMatrix,
) -> float:
    """At each temperature, give each variable a slice move and a swap. Returns the work.

    A swap exchanges the values of two variables in one row; now and then also those of the next
    few variables after each, which in an array are a stretch of two people's rosters. After each
    sweep, pressures are multiplied by `rise` or `fall`. The chain's cost is that of the tables;
    its best counts the rows at their true weights. With `focus`, a sweep visits only the variables
    of the hard rows that the last one left broken, which `awake` marks. `undo` has two rows for
    each variable of the longest stretch.
    """
    decision, local, cost, work = chain.decision, chain.local, chain.costs[0], 0.0
    restless = len(chain.exponentials) > 0
    for temperature in temperatures:
        visited = 0
        for variable in range(len(decision)):
            if focus and not awake[variable]:
                continue
            awake[variable], visited = False, visited + 1
            first, size = graph.first[variable], graph.size[variable]
            old = int64(decision[variable])
            back = -_strain_of(rows, gauges, first + old, -1.0, YES)
            threshold = local[at(first + old)] + back + temperature * exponential(chain)
            under = 0
            for value in range(size):
                if value != old:
                    strain = _strain_of(rows, gauges, first + value, 1.0, NO)
                    options[under] = value
                    under += local[at(first + value)] + strain <= threshold
            options[under] = old
            new = int64(options[below(chain.stream, under + (not restless))]) if under else old
            _count(rows, gauges, first + new, 1.0)
            if new != old:
                cost += local[at(first + new)] - local[at(first + old)]
                work += move(graph, chain, variable, new)

            if not len(undo):
                continue
            other = _partner(graph, rows, chain, variable)
            length = 1
            if uniform(chain.stream) < stretch_share:
                length = 2 + below(chain.stream, int64(len(undo) // 2 - 1))
            if abs(other - variable) < length or max(other, variable) + length > len(decision):
                continue
            moves, change, strain = 0, 0.0, 0.0
            for step in range(length):
                i, j = variable + step, other + step
                a, b = int64(decision[at(i)]), int64(decision[at(j)])
                to_i = value_like(graph, symbols, i, graph.first[at(j)] + b, b)
                to_j = value_like(graph, symbols, j, graph.first[at(i)] + a, a)
                if to_i < 0 or to_j < 0 or to_i == a:
                    continue
                for _ in range(2):
                    change += _table_change(graph, decision, i, to_i)
                    undo[moves, 0], undo[moves, 1], undo[moves, 2] = i, a, to_i
                    decision[at(i)], moves = to_i, moves + 1
                    strain += _strain_of(rows, gauges, graph.first[at(i)] + a, -1.0, YES)
                    strain += _strain_of(rows, gauges, graph.first[at(i)] + to_i, 1.0, YES)
                    i, a, to_i = j, b, to_j
            if moves == 0:
                continue
            accepted = change + strain <= temperature * exponential(chain)
            for k in range(moves):
                decision[at(undo[k, 0])] = undo[k, 1]
            for k in range(moves):
                i, a, b = int64(undo[k, 0]), int64(undo[k, 1]), int64(undo[k, 2])
                if accepted:
                    work += move(graph, chain, i, b)
                else:
                    _count(rows, gauges, graph.first[at(i)] + b, -1.0)
                    _count(rows, gauges, graph.first[at(i)] + a, 1.0)
            cost += change if accepted else 0.0
            work += moves * (30 + 10 * len(rows.use_row) / len(local))

        broken = 0.0
        for row in range(len(gauges)):
            for side in range(2):
                distance = (gauges[row, LOW + side] - gauges[row, TOTAL]) * (1 - 2 * side)
                base = bases[row, side]
                extra = (gauges[row, UNDER + side] - base) * (rise if distance > 0 else fall)
                pressure = base + most(extra, gauges[row, FLOOR])
                gauges[row, UNDER + side] = least(pressure, gauges[row, CAP])
                if distance > 0:
                    broken += rows.weight[row] * growth(distance, rows.shape[row])
                    if focus and rows.weight[row] >= graph.forbidden:
                        for term in range(rows.term_start[row], rows.term_start[row + 1]):
                            awake[at(rows.term_variable[term])] = True
        keep_if_best(chain, cost + broken)
        visit = 50 + 3 * len(rows.use_row) / len(decision)
        work += len(decision) + 5 * len(gauges) + visited * visit
    chain.costs[0] = cost
    return work
