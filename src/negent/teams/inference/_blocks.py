"""Kernels that cut a block of variables out of a problem, and minimise over it exactly."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import ONE, ZERO, inlined
from negent.teams.inference._local_search import local_costs_of
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import Stream, at, entry, int64, least, uniform, unmasked
from negent.teams.model.graph import Graph, Rows, penalty


@bundle
class Block(NamedTuple):
    """Variables and the values that each may take: ``choices[start[k] : start[k] + size[k]]``."""

    variables: Ints32
    size: Ints32
    start: Ints
    choices: Ints32


@bundle
class Pieces(NamedTuple):
    """Dense tables over places in a block. Each starts with its lowest place, which moves slowest.

    The pool begins with the unary costs. `used` counts pieces and pool entries.
    """

    unary_start: Ints
    scope_start: Ints
    scope: Ints32
    table_start: Ints
    head: Ints32  # by place: the first piece of its bucket
    following: Ints32
    pool: Floats
    used: Ints


@entry
def choose_values(graph: Graph, decision: Ints32, block: Block, costs: Floats) -> None:
    """Fill in the choices: all values if there is room, else the present and the cheapest."""
    for place in range(len(block.variables)):
        variable, start = int64(block.variables[place]), block.start[place]
        size = graph.size[variable]
        if block.size[place] == size:
            for value in range(size):
                block.choices[start + value] = value
            continue
        local_costs_of(graph, decision, variable, costs, ZERO)
        best = int64(decision[variable])
        for choice in range(block.size[place]):
            block.choices[start + choice], costs[best] = best, np.inf
            for value in range(size):
                if costs[value] < costs[at(best)]:
                    best = value


@entry
def table_scopes(
    graph: Graph, block: Block, place_of: Ints32, scope_start: Ints, scope: Ints32
) -> tuple[int, float]:
    """List the tables with two or more variables in a block. Returns their number and entries."""
    count, end, entries = 0, 0, 0.0
    for place in range(len(block.variables)):
        variable = block.variables[place]
        for link in range(graph.link_start[variable], graph.link_start[variable + 1]):
            other = graph.link_other[at(link)]
            if other >= 0 and place_of[at(other)] < place:
                continue
            factor, begin, size, leading = at(graph.link_factor[at(link)]), end, 1.0, True
            for edge in range(graph.scope_start[factor], graph.scope_start[factor + at(1)]):
                member = place_of[at(graph.scope[at(edge)])]
                if member >= 0:
                    leading &= member >= place
                    scope[at(end)], size, end = member, size * block.size[at(member)], end + 1
            if leading and end - begin > 1:
                count, entries = count + 1, entries + size
                scope_start[count] = end
            else:
                end = begin
    return count, entries


@inlined
def _file(pieces: Pieces, end: int, entries: int) -> int:
    """Close the piece whose scope has been written up to `end`. Returns where its table goes."""
    piece, start = pieces.used[0], pieces.used[1]
    pieces.scope_start[piece + 1], pieces.table_start[piece] = end, start
    if end > pieces.scope_start[piece]:
        place = pieces.scope[pieces.scope_start[piece]]
        pieces.following[piece], pieces.head[place] = pieces.head[place], piece
    pieces.used[0], pieces.used[1] = piece + 1, start + entries
    return start  # type: ignore[no-any-return]


@inlined
def _insert(scope: Ints32, begin: int, end: int, place: int) -> None:
    while end > begin and scope[at(end - 1)] > place:
        scope[at(end)] = scope[at(end - 1)]
        end -= 1
    scope[at(end)] = place


@entry
def cut_tables(
    graph: Graph,
    decision: Ints32,
    block: Block,
    place_of: Ints32,
    noise: float,
    stream: Stream,
    pieces: Pieces,
    index: Ints32,
    stride_of: Ints,
) -> None:
    """Restrict the tables to a block, with the other variables as in `decision`."""
    pool, scope, choices, table = pieces.pool, pieces.scope, block.choices, graph.table
    for place in range(len(block.variables)):
        variable, own = block.variables[place], block.start[place]
        size, unary = int64(block.size[place]), pieces.unary_start[place]
        for choice in range(size):
            cost = graph.unary[at(graph.first[variable] + choices[at(own + choice)])]
            pool[at(unary + choice)] = cost + (noise * np.log(1 - uniform(stream)) if noise else 0)
        for link in range(graph.link_start[variable], graph.link_start[variable + 1]):
            other = graph.link_other[at(link)]
            if other >= 0 and place_of[at(other)] < place:
                if place_of[at(other)] < 0:
                    base, step = (
                        graph.link_table[at(link)] + decision[at(other)],
                        graph.size[at(other)],
                    )
                    for choice in range(size):
                        pool[at(unary + choice)] += table[
                            at(base + step * choices[at(own + choice)])
                        ]
                continue
            factor = graph.link_factor[at(link)]
            begin = end = pieces.scope_start[pieces.used[0]]
            base = graph.table_start[factor]
            for edge in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                member = int64(place_of[at(graph.scope[at(edge)])])
                if member < 0:
                    base += graph.stride[at(edge)] * decision[at(graph.scope[at(edge)])]
                else:
                    _insert(scope, begin, end, member)
                    stride_of[at(member)], end = graph.stride[at(edge)], end + 1
            if scope[begin] != place:
                continue
            index[0], filled = 0, ONE
            for k in range(end - 1, begin - 1, -1):
                member = int64(scope[k])
                for choice in range(block.size[member] - 1, -1, -1):
                    shift = stride_of[member] * choices[at(block.start[member] + choice)]
                    for r in range(filled):
                        index[at(choice * filled + r)] = index[r] + shift
                filled *= block.size[member]
            if end - begin == 1:
                for r in range(filled):
                    pool[at(unary + r)] += table[at(base + index[r])]
            else:
                start = _file(pieces, end, filled)
                for r in range(filled):
                    pool[at(start + r)] = table[at(base + index[r])]


@entry
def admit(
    rows: Rows, first: Ints, block: Block, limit: float, entries: Floats, seen: Ints32, kept: Ints32
) -> int:
    """Keep each variable with which every row stays within `limit` entries; return how many.

    `entries` comes in as ones, and `seen` as zeros.
    """
    count = 0
    for place in range(len(block.variables)):
        fits, size = True, block.size[place]
        for charging in range(2):
            for choice in range(size if fits else 0):
                literal = first[block.variables[place]] + block.choices[block.start[place] + choice]
                for use in range(rows.use_start[literal], rows.use_start[literal + 1]):
                    row = rows.use_row[use]
                    if not charging:
                        fits &= entries[row] * size <= limit
                    elif seen[row] != place + 1:
                        entries[row], seen[row] = entries[row] * size, place + 1
        if fits:
            kept[count], count = place, count + 1
    return count


@inlined
def _row_members(
    rows: Rows, row: int, block: Block, first: Ints, place_of: Ints32, scope: Ints32, begin: int
) -> int:
    """List the places whose choices can count in a row, ascending. Returns where they end."""
    end, last = begin, -1
    for term in range(rows.term_start[row], rows.term_start[row + 1]):
        variable = rows.term_variable[term]
        place = int64(place_of[variable])
        for choice in range(block.size[place] if place >= 0 and place != last else 0):
            if (
                first[variable] + block.choices[block.start[place] + choice]
                == rows.term_literal[term]
            ):
                _insert(scope, begin, end, place)
                end, last = end + 1, place
    return end


@entry
def row_scopes(
    rows: Rows,
    touched: Ints,
    first: Ints,
    block: Block,
    place_of: Ints32,
    start: Ints,
    scope: Ints32,
) -> None:
    """List the scopes of some rows in a block, from ``start[0]`` on."""
    for k in range(len(touched)):
        start[k + 1] = _row_members(rows, touched[k], block, first, place_of, scope, start[k])


@entry
def cut_rows(
    rows: Rows,
    touched: Ints,
    first: Ints,
    decision: Ints32,
    block: Block,
    place_of: Ints32,
    pieces: Pieces,
    by_literal: Floats,
) -> None:
    """Restrict rows to a block, as tables. `by_literal` is zeros, and is left so."""
    pool = pieces.pool
    for row in touched:
        begin = pieces.scope_start[pieces.used[0]]
        end = _row_members(rows, row, block, first, place_of, pieces.scope, begin)
        if end == begin:
            continue
        start, filled = pieces.used[1], ONE
        pool[start] = 0.0
        for term in range(rows.term_start[row], rows.term_start[row + 1]):
            variable, literal = rows.term_variable[term], rows.term_literal[term]
            by_literal[literal] = rows.coefficient[term]
            if place_of[variable] < 0 and first[variable] + decision[variable] == literal:
                pool[start] += rows.coefficient[term]
        for k in range(end - 1, begin - 1, -1):
            place = pieces.scope[k]
            for choice in range(block.size[place] - 1, -1, -1):
                literal = first[block.variables[place]] + block.choices[block.start[place] + choice]
                for r in range(filled):
                    pool[start + choice * filled + r] = pool[start + r] + by_literal[literal]
            filled *= block.size[place]
        for r in range(filled):
            pool[start + r] = penalty(rows, row, pool[start + r])
        _file(pieces, end, filled)
        for term in range(rows.term_start[row], rows.term_start[row + 1]):
            by_literal[rows.term_literal[term]] = 0.0


@entry
def eliminate(
    pieces: Pieces,
    size: Ints32,
    place: int,
    stop: int,
    budget: float,
    bucket: Floats,
    index: Ints32,
    listed: Ints32,
) -> tuple[int, float]:
    """Minimise out the places from `place` to `stop`, until the work passes `budget`.

    Returns the next place and the work. `listed` starts as zeros, and is only used here.
    """
    pool, scope, work = pieces.pool, pieces.scope, 0.0
    while place < stop and work < budget:
        begin = end = pieces.scope_start[pieces.used[0]]
        entries, values, piece = ONE, int64(size[place]), pieces.head[place]
        while piece >= 0:
            for k in range(pieces.scope_start[piece] + 1, pieces.scope_start[piece + 1]):
                member = int64(scope[at(k)])
                if listed[at(member)] <= place:
                    _insert(scope, begin, end, member)
                    listed[at(member)] = place + 1
                    entries, end = entries * size[at(member)], end + 1
            piece = pieces.following[piece]
        for value in range(values):
            bucket[at(value * entries)] = pool[at(pieces.unary_start[place] + value)]
        # The bucket grows by one variable at a time, and a piece is added as soon as it fits.
        filled = 1
        for grown in range(end, begin - 1, -1):
            newest = scope[at(grown)] if grown < end else -1
            if grown < end:
                copies = int64(size[at(newest)])
                for here in range(0, values * entries, entries):
                    for copy in range(1, copies):
                        for r in range(filled):
                            bucket[at(here + copy * filled + r)] = bucket[at(here + r)]
                filled *= copies
            piece = pieces.head[place]
            while piece >= 0:
                second, last = pieces.scope_start[piece] + 1, pieces.scope_start[piece + 1]
                if (scope[at(second)] if second < last else -1) == newest:
                    step, mapped, k = 1, 1, last - 1
                    index[0] = 0
                    for position in range(end - 1, grown - 1, -1):
                        count, shift = int64(size[at(scope[at(position)])]), 0
                        if k >= second and scope[at(k)] == scope[at(position)]:
                            shift, step, k = step, step * count, k - 1
                        for choice in range(1, count):
                            for r in range(mapped):
                                index[at(choice * mapped + r)] = index[r] + choice * shift
                        mapped *= count
                    for value in range(values):
                        base, here = pieces.table_start[piece] + value * step, value * entries
                        for r in range(filled):
                            bucket[at(here + r)] += pool[at(base + index[r])]
                    work += 50 + 0.6 * values * filled
                piece = pieces.following[piece]
        start = _file(pieces, end, entries)
        for r in range(entries):
            pool[at(start + r)] = bucket[r]
        for value in range(1, values):
            for r in range(entries):
                pool[at(start + r)] = least(
                    unmasked(pool[at(start + r)]), bucket[at(value * entries + r)]
                )
        work += 80 + 0.9 * values * entries
        place += 1
    return place, work


@entry
def trace_back(pieces: Pieces, size: Ints32, eliminated: int, chosen: Ints32) -> None:
    """Fill in the best choice of each eliminated place, given those of the later ones."""
    for place in range(eliminated - 1, -1, -1):
        best = np.inf
        for value in range(size[place]):
            cost, piece = pieces.pool[pieces.unary_start[place] + value], pieces.head[place]
            while piece >= 0:
                index = int64(value)
                for k in range(pieces.scope_start[piece] + 1, pieces.scope_start[piece + 1]):
                    member = at(pieces.scope[at(k)])
                    index = index * size[member] + chosen[member]
                cost += pieces.pool[at(pieces.table_start[piece] + index)]
                piece = pieces.following[piece]
            if cost < best:
                best, chosen[place] = cost, value
