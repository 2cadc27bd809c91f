"""Kernels for sum-product messages."""

import math

import numpy as np

from negent.core.arrays import Floats
from negent.core.jit import inlined
from negent.teams.model._compile import at, entry, least
from negent.teams.model.graph import Graph


@inlined
def _replace(
    message: Floats,
    start: int,
    belief: Floats,
    first: int,
    size: int,
    new: Floats,
    offset: int,
    rate: float,
) -> None:
    """`new` holds the cavity, then from `offset` the message: blend it in, and renew the belief."""
    total = mass = 0.0
    for value in range(size):
        total += new[at(offset + size + value)]
    share = rate / total
    for value in range(size):
        sent = (1 - rate) * message[at(start + value)] + share * new[at(offset + size + value)]
        message[at(start + value)] = sent
        mass += sent * new[at(offset + value)]
    share = 1 / mass
    for value in range(size):
        belief[at(first + value)] = share * message[at(start + value)] * new[at(offset + value)]


@entry
def pass_products(
    graph: Graph, message: Floats, belief: Floats, sweeps: int, damping: float, new: Floats
) -> None:
    """Sweep over pairwise tables that hold exp(-cost), with no exp or log."""
    rate, table = 1.0 - damping, graph.table
    for _ in range(sweeps):
        for factor in range(len(graph.table_start)):
            start, base = graph.message_start[at(2 * factor)], graph.table_start[factor]
            one, two = at(graph.scope[at(2 * factor)]), at(graph.scope[at(2 * factor + 1)])
            i, j = graph.first[one], graph.first[two]
            lines, columns = graph.size[one], graph.size[two]
            if lines + columns == 4:
                m0, m1 = message[at(start)], message[at(start + 1)]
                m2, m3 = message[at(start + 2)], message[at(start + 3)]
                # Only ratios matter, so a product takes the place of each division.
                q0, q1 = belief[at(i)] * m1, belief[at(i + 1)] * m0
                q2, q3 = belief[at(j)] * m3, belief[at(j + 1)] * m2
                t0, t1 = table[at(base)], table[at(base + 1)]
                t2, t3 = table[at(base + 2)], table[at(base + 3)]
                n0, n1 = t0 * q2 + t1 * q3, t2 * q2 + t3 * q3
                n2, n3 = t0 * q0 + t2 * q1, t1 * q0 + t3 * q1
                share_one, share_two = rate / (n0 + n1), rate / (n2 + n3)
                m0, m1 = damping * m0 + share_one * n0, damping * m1 + share_one * n1
                m2, m3 = damping * m2 + share_two * n2, damping * m3 + share_two * n3
                message[at(start)], message[at(start + 1)] = m0, m1
                message[at(start + 2)], message[at(start + 3)] = m2, m3
                share_one, share_two = 1 / (q0 * m0 + q1 * m1), 1 / (q2 * m2 + q3 * m3)
                belief[at(i)], belief[at(i + 1)] = q0 * m0 * share_one, q1 * m1 * share_one
                belief[at(j)], belief[at(j + 1)] = q2 * m2 * share_two, q3 * m3 * share_two
                continue
            other = 2 * lines
            for b in range(columns):
                new[at(other + b)] = belief[at(j + b)] / message[at(start + lines + b)]
                new[at(other + columns + b)] = 0.0
            for a in range(lines):
                own, total = belief[at(i + a)] / message[at(start + a)], 0.0
                for b in range(columns):
                    weight = table[at(base + a * columns + b)]
                    total += weight * new[at(other + b)]
                    new[at(other + columns + b)] += weight * own
                new[at(a)], new[at(lines + a)] = own, total
            _replace(message, start, belief, i, lines, new, 0, rate)
            _replace(message, start + lines, belief, j, columns, new, other, rate)


@entry
def pass_costs(
    graph: Graph, message: Floats, belief: Floats, sweeps: int, damping: float, joint: Floats
) -> float:
    """Sweep over any tables, in costs, which cannot underflow.

    Returns the sum, over the tables in the last sweep, of -ln sum exp(-table - cavities).
    """
    free_energy = 0.0
    for _ in range(sweeps):
        free_energy = 0.0
        for factor in range(len(graph.table_start)):
            begin, end = graph.scope_start[factor], graph.scope_start[factor + 1]
            entries = graph.stride[begin] * graph.size[graph.scope[begin]]
            for k in range(entries):
                joint[k] = graph.table[at(graph.table_start[factor] + k)]
            for edge in range(begin, end):
                size, stride = graph.size[graph.scope[edge]], graph.stride[edge]
                first, here = graph.first[graph.scope[edge]], graph.message_start[edge]
                for value in range(size):
                    cavity = belief[first + value] - message[here + value]
                    for run in range(value * stride, entries, size * stride):
                        for k in range(run, run + stride):
                            joint[at(k)] += cavity
            free_energy += _soft_minimum(joint, 0, entries, entries, entries)
            for edge in range(begin, end):
                size, stride = graph.size[graph.scope[edge]], graph.stride[edge]
                first, here = graph.first[graph.scope[edge]], graph.message_start[edge]
                floor = np.inf
                for value in range(size):
                    marginal = _soft_minimum(joint, value * stride, entries, size * stride, stride)
                    step = (1 - damping) * (marginal - belief[first + value])
                    message[here + value] += step
                    belief[first + value] += step
                    floor = least(floor, message[here + value])
                for value in range(size if damping < 1 else 0):
                    message[here + value] -= floor
                    belief[first + value] -= floor
    return free_energy


@inlined
def _soft_minimum(costs: Floats, start: int, stop: int, period: int, length: int) -> float:
    """-ln sum exp(-cost), over runs of `length` that begin every `period`."""
    floor, total = np.inf, 0.0
    for run in range(start, stop, period):
        for k in range(run, run + length):
            floor = least(floor, costs[at(k)])
    for run in range(start, stop, period):
        for k in range(run, run + length):
            total += math.exp(floor - costs[at(k)]) if costs[at(k)] - floor < 40 else 0.0
    return floor - math.log(total)
