"""Kernels that move one variable at a time, at a temperature.

They keep the *local cost* of every literal: its unary cost plus its tables, with the other
variables as they are. Only a move touches the neighbours.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.core.jit import inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import Stream, at, below, entry, int64, uniform
from negent.teams.model.graph import Graph, table_entry


@bundle
class Chain(NamedTuple):
    """A walk's state. `costs` holds its present cost and its least, which `best` reached."""

    decision: Ints32
    local: Floats
    best: Ints32
    costs: Floats
    stream: Stream
    coupling: Floats  # by link; see `find_couplings`
    exponentials: Floats  # 4096 quantiles, or none to draw exactly


@inlined
def exponential(chain: Chain) -> float:
    draw = uniform(chain.stream)
    if len(chain.exponentials):
        return chain.exponentials[at(draw * 4096)]  # type: ignore[no-any-return]
    return -np.log(1 - draw)  # type: ignore[no-any-return]


@inlined
def keep_if_best(chain: Chain, cost: float) -> None:
    if cost < chain.costs[1]:
        chain.costs[1] = cost
        for variable in range(len(chain.decision)):
            chain.best[variable] = chain.decision[variable]


@inlined
def local_costs_of(graph: Graph, decision: Ints32, variable: int, out: Floats, offset: int) -> None:
    size, first = graph.size[variable], graph.first[variable]
    for value in range(size):
        out[at(offset + value)] = graph.unary[at(first + value)]
    for link in range(graph.link_start[variable], graph.link_start[variable + 1]):
        other = graph.link_other[at(link)]
        if other >= 0:
            base, step = graph.link_table[at(link)] + decision[at(other)], graph.size[at(other)]
        else:
            step = graph.stride[graph.link_edge[link]]
            base = table_entry(graph, int64(graph.link_factor[link]), decision)
            base -= step * decision[variable]
        for value in range(size):
            out[at(offset + value)] += graph.table[at(base + value * step)]


@entry
def local_costs(graph: Graph, decision: Ints32, local: Floats) -> None:
    for variable in range(len(decision)):
        local_costs_of(graph, decision, variable, local, graph.first[variable])


@entry
def find_couplings(graph: Graph, coupling: Floats) -> None:
    """Where a pairwise table only asks whether its values are equal: how much more equal costs.

    A move then changes two local costs of the neighbour, not all of them. Elsewhere it is 0.
    """
    known, known_size, found = -1, 0, 0.0
    for variable in range(len(graph.size)):
        size = int64(graph.size[variable])
        for link in range(graph.link_start[variable], graph.link_start[variable + 1]):
            other, start = graph.link_other[link], graph.link_table[link]
            if other < 0 or graph.size[other] != size:
                continue
            if start != known or size != known_size:
                known, known_size, found = start, size, graph.table[start] - graph.table[start + 1]
                for k in range(size * size):
                    if graph.table[start + k] != graph.table[start + (k % (size + 1) != 0)]:
                        found = 0.0
                        break
            coupling[link] = found


@inlined
def move(graph: Graph, chain: Chain, variable: int, new: int) -> int:
    """Give a variable a new value, and update its neighbours' local costs. Returns the work."""
    decision, local = chain.decision, chain.local
    old, table, work = decision[at(variable)], graph.table, 15
    for link in range(graph.link_start[at(variable)], graph.link_start[at(variable + 1)]):
        other, coupling = graph.link_other[at(link)], chain.coupling[at(link)]
        if coupling:
            local[at(graph.first[at(other)] + old)] -= coupling
            local[at(graph.first[at(other)] + new)] += coupling
            work += 2
            continue
        if other >= 0:
            size, first = graph.size[at(other)], graph.first[at(other)]
            was, now = (
                graph.link_table[at(link)] + old * size,
                graph.link_table[at(link)] + new * size,
            )
            for value in range(size):
                local[at(first + value)] += table[at(now + value)] - table[at(was + value)]
            work += 5 + (size >> 2)
            continue
        factor, own = int64(graph.link_factor[at(link)]), graph.link_edge[at(link)]
        present, shift = table_entry(graph, factor, decision), (new - old) * graph.stride[at(own)]
        for edge in range(graph.scope_start[at(factor)], graph.scope_start[at(factor + 1)]):
            if edge != own:
                member, step = at(graph.scope[at(edge)]), graph.stride[at(edge)]
                first, was = graph.first[member], present - decision[member] * step
                for value in range(graph.size[member]):
                    index = was + value * step
                    local[at(first + value)] += table[at(index + shift)] - table[at(index)]
                work += 5 + graph.size[member]
    decision[at(variable)] = new
    return work


@entry
def sweep_values(graph: Graph, chain: Chain, temperatures: Floats) -> float:
    """A sweep over the variables at each temperature. Returns the work.

    Slice sampling: draw a threshold above the present cost, then any value under it. When the
    draws are not exact, the present value is left if possible, which travels faster.
    """
    decision, local, cost, work = chain.decision, chain.local, chain.costs[0], 0.0
    restless = len(chain.exponentials) > 0
    for temperature in temperatures:
        for variable in range(len(decision)):
            first, size, old = graph.first[variable], graph.size[variable], decision[variable]
            present = local[at(first + old)]
            threshold, under = present + temperature * exponential(chain), 0
            for value in range(size):
                under += local[at(first + value)] <= threshold
            if under < 2:
                continue
            skip, new = below(chain.stream, under - restless), -1
            while skip >= 0:
                new += 1
                skip -= (local[at(first + new)] <= threshold) & ((new != old) | (not restless))
            if new != old:
                cost += local[at(first + new)] - present
                work += move(graph, chain, variable, new) + size
        work += 4 * len(decision) + 0.25 * len(local)
        keep_if_best(chain, cost)
    chain.costs[0] = cost
    return work


@entry
def sweep_spins(graph: Graph, chain: Chain, temperatures: Floats) -> float:
    """`sweep_values` for two values and pairwise tables, with inexact draws.

    Here `local` holds one number per variable: how much more 1 costs than 0. A link's `coupling`
    is how much that rises when the other variable goes from 0 to 1.
    """
    decision, field, cost, work = chain.decision, chain.local, chain.costs[0], 0.0
    state = chain.stream[0]
    for temperature in temperatures:
        for variable in range(len(decision)):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            sign = 1.0 - 2.0 * decision[variable]
            change = sign * field[variable]
            if change <= temperature * chain.exponentials[state >> np.uint64(52)]:
                decision[variable] ^= 1
                cost += change
                begin, end = graph.link_start[variable], graph.link_start[variable + 1]
                for link in range(begin, end):
                    field[at(graph.link_other[at(link)])] += sign * chain.coupling[at(link)]
                work += 14 + 0.6 * (end - begin)
        work += 1.3 * len(decision)
        keep_if_best(chain, cost)
    chain.stream[0], chain.costs[0] = state, cost
    return work
