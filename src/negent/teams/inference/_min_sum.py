"""Kernels for min-sum messages."""

import numpy as np

from negent.core.arrays import Floats, Ints32
from negent.core.jit import inlined
from negent.teams.model._compile import at, entry, least, unmasked
from negent.teams.model.graph import Graph


@inlined
def project(
    graph: Graph,
    factor: int,
    edge: int,
    taken: Floats,
    belief: Floats,
    index: Ints32,
    partial: Floats,
    out: Floats,
    offset: int,
) -> int:
    """``out[offset + a] = min [table - taken from the other edges]`` with this edge at a.

    Values whose belief is infinite are left out. Returns the number of entries visited.
    """
    index[0], partial[0], filled = 0, 0.0, 1
    for other in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        if other == edge:
            continue
        variable = graph.scope[other]
        first, live = graph.first[variable], 0
        for value in range(graph.size[variable]):
            live += belief[at(first + value)] < np.inf
        # Backwards, so that the first copy, which the others are made from, changes last.
        copy = live
        for value in range(graph.size[variable]):
            if belief[at(first + value)] < np.inf:
                copy -= 1
                shift, cost = value * graph.stride[other], taken[graph.message_start[other] + value]
                for k in range(filled):
                    index[at(copy * filled + k)] = index[k] + shift
                    partial[at(copy * filled + k)] = partial[k] - cost
        filled *= live
    size: int = graph.size[graph.scope[edge]]
    for value in range(size):
        base, best = graph.table_start[factor] + value * graph.stride[edge], np.inf
        for k in range(filled):
            best = least(best, graph.table[at(base + index[k])] + partial[k])
        out[offset + value] = best
    return filled * size


@inlined
def _blend(
    message: Floats,
    start: int,
    belief: Floats,
    first: int,
    size: int,
    new: Floats,
    offset: int,
    rate: float,
) -> None:
    """Move a message towards `new`, less its minimum, and keep the belief up to date."""
    floor = np.inf
    for value in range(size):
        floor = least(floor, new[at(offset + value)])
    for value in range(size):
        step = rate * (new[at(offset + value)] - floor - message[at(start + value)])
        message[at(start + value)] += step
        belief[at(first + value)] += step


@entry
def pass_messages(
    graph: Graph,
    message: Floats,
    belief: Floats,
    sweeps: int,
    damping: float,
    index: Ints32,
    partial: Floats,
    new: Floats,
    cavity: Floats,
) -> None:
    """Sweep over the tables. Each sends ``min [table + the others' belief - message]``."""
    rate, table = 1.0 - damping, graph.table
    for _ in range(sweeps):
        for factor in range(len(graph.table_start)):
            begin, end = graph.scope_start[factor], graph.scope_start[factor + 1]
            start, stop = graph.message_start[at(begin)], graph.message_start[at(end)]
            base = graph.table_start[factor]
            one, two = at(graph.scope[at(begin)]), at(graph.scope[at(begin + 1)])
            i, j = graph.first[one], graph.first[two]
            if stop - start == 4:
                m0, m1 = message[at(start)], message[at(start + 1)]
                m2, m3 = message[at(start + 2)], message[at(start + 3)]
                b0, b1, b2, b3 = belief[at(i)], belief[at(i + 1)], belief[at(j)], belief[at(j + 1)]
                t0, t1 = table[at(base)], table[at(base + 1)]
                t2, t3 = table[at(base + 2)], table[at(base + 3)]
                from_one, from_two = (b1 - m1) - (b0 - m0), (b3 - m3) - (b2 - m2)
                to_one = least(t2, t3 + from_two) - least(t0, t1 + from_two)
                to_two = least(t1, t3 + from_one) - least(t0, t2 + from_one)
                # Only the difference between the two values matters, so one of them carries it.
                step_one, step_two = rate * (to_one - m1 + m0), rate * (to_two - m3 + m2)
                message[at(start + 1)], belief[at(i + 1)] = m1 + step_one, b1 + step_one
                message[at(start + 3)], belief[at(j + 1)] = m3 + step_two, b3 + step_two
                continue
            if end - begin == 2:
                lines, columns = graph.size[one], graph.size[two]
                for b in range(columns):
                    cavity[b] = belief[at(j + b)] - message[at(start + lines + b)]
                    new[at(lines + b)] = np.inf
                for a in range(lines):
                    own, best = belief[at(i + a)] - message[at(start + a)], np.inf
                    for b in range(columns):
                        cost = table[at(base + a * columns + b)]
                        best = least(best, cost + cavity[b])
                        new[at(lines + b)] = least(unmasked(new[at(lines + b)]), cost + own)
                    new[a] = best
            else:
                for edge in range(begin, end):
                    here, first = graph.message_start[edge], graph.first[graph.scope[edge]]
                    for value in range(graph.size[graph.scope[edge]]):
                        cavity[here - start + value] = message[here + value]
                        message[here + value] -= belief[first + value]
                for edge in range(begin, end):
                    offset = graph.message_start[edge] - start
                    project(graph, factor, edge, message, belief, index, partial, new, offset)
                for k in range(stop - start):
                    message[at(start + k)] = cavity[k]
            for edge in range(begin, end):
                here, variable = graph.message_start[at(edge)], at(graph.scope[at(edge)])
                first, size = graph.first[variable], graph.size[variable]
                _blend(message, here, belief, first, size, new, here - start, rate)


@entry
def choose_least(graph: Graph, belief: Floats, gain: float, cap: float, decision: Ints32) -> None:
    """Take each variable's best value, and feed `gain` times its belief back into it."""
    for variable in range(len(decision)):
        first, best = graph.first[variable], 0
        for value in range(graph.size[variable]):
            if belief[at(first + value)] < belief[at(first + best)]:
                best = value
        decision[variable] = best
        floor = belief[first + best]
        for value in range(graph.size[variable]):
            regret = belief[at(first + value)] - floor
            belief[at(first + value)] = regret + gain * least(regret, cap)
