"""Kernels of CHUNK: numbering strings, and weighing the paths through a lattice."""

import math

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import kernel


@kernel
def _number(keys: Ints, table: Ints32, numbers: Ints32, firsts: Ints) -> int:
    count, mask = 0, len(table) - 1
    for index in range(len(keys)):
        slot = (
            np.int64(np.uint64(keys[index]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)) & mask
        )
        while table[slot] >= 0 and keys[firsts[table[slot]]] != keys[index]:
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot], firsts[count] = count, index
            count += 1
        numbers[index] = table[slot]
    return count


def number(keys: Ints) -> tuple[Ints32, Ints]:
    """Number the distinct keys as they first appear. Gives each key's number, and those places.

    This is `pandas.factorize` with first places, and without that import's delay.
    """
    table = np.full(1 << (len(keys) * 3 // 2 + 1).bit_length(), -1, np.int32)
    numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    return numbers, firsts[: _number(keys, table, numbers, firsts)].copy()


@kernel
def _weigh(sources: Ints32, targets: Ints32, edges: Floats, forward: Floats, nodes: Floats) -> None:
    first = 0
    while first < len(edges):
        last, peak = first, -np.inf
        while last < len(edges) and targets[last] == targets[first]:
            edges[last] += forward[sources[last]]
            peak = max(peak, edges[last])
            last += 1
        total = 0.0
        for edge in range(first, last):
            edges[edge] = 1.0 if edges[edge] == peak else math.exp(edges[edge] - peak)
            total += edges[edge]
        for edge in range(first, last):
            edges[edge] /= total
        forward[targets[first]] = peak if total == 1.0 else peak + math.log(total)
        first = last
    nodes[-1] = 1.0
    for edge in range(len(edges) - 1, -1, -1):
        edges[edge] *= nodes[targets[edge]]
        nodes[sources[edge]] += edges[edge]


def path_probabilities(sources: Ints32, targets: Ints32, gains: Floats) -> tuple[Floats, Floats]:
    """The probability of each edge and node, over all paths from node 0 to the last target.

    Edges come sorted by target, and each node but 0 is a target. `gains` is overwritten.
    """
    forward, nodes = np.zeros((2, targets[-1] + 1))
    _weigh(sources, targets, gains, forward, nodes)
    return gains, nodes
