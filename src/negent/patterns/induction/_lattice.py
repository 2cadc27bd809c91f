"""Kernels of CHUNK: the gains of a lattice's edges, and their probabilities over all paths.

Edges come sorted by target. Each call takes the edges between two nodes that every path crosses.
"""

import math

import numpy as np

from negent.core.arrays import Bools, Floats, Ints32
from negent.core.jit import kernel
from negent.patterns.induction._counting import bounded

CONTEXT_PRIOR = 10.0
_NOTHING = -40.0  # e to this is lost in a sum with 1


@kernel(_nrt=False)
def list_spans(table: Ints32, starts: Ints32, ends: Ints32, strings: Ints32) -> None:
    """`table[length - 1, place]` is the string that ends with that place, or -1."""
    count = 0
    for place in range(table.shape[1]):
        for length in range(len(table)):
            if table[length, place] < 0:  # nor has any longer string occurred often enough
                break
            starts[count], ends[count] = place - length, place + 1
            strings[count] = table[length, place]
            count += 1


@kernel(_nrt=False)
def drop_unlikely(
    starts: Ints32, ends: Ints32, strings: Ints32, chances: Floats, floor: float, alive: Bools
) -> int:
    """Move the spans to keep to the front, mark their strings, and give their number.

    Single symbols stay, so that some reading always remains.
    """
    count = 0
    for span in range(len(starts)):
        if chances[span] > floor or ends[span] - starts[span] == 1:
            starts[count], ends[count] = starts[span], ends[span]
            strings[count], chances[count] = strings[span], chances[span]
            alive[strings[span]] = True
            count += 1
    return count


@kernel(_nrt=False)
def span_gains(strings: Ints32, chances: Floats, rows: Floats) -> None:
    """Turn `chances` into gains. A string's row has its count, its prior count and its bonus."""
    for span in range(len(strings)):
        string = strings[span]
        mass = bounded(rows[string, 0] - chances[span]) + rows[string, 1]
        chances[span] = math.log(mass) + rows[string, 2]


@kernel(_nrt=False)
def link_gains(
    lefts: Ints32,
    rights: Ints32,
    pairs: Ints32,
    links: Floats,
    together: Floats,
    strings: Ints32,
    chances: Floats,
    rows: Floats,
    scale: float,
    left_over: Floats,
) -> None:
    """Turn the probabilities of `links` into gains. `left_over` is room for each of their spans.

    A string's row has its count, its prior count, its bonus, its distinct predecessors, and the
    part of its count that repeated pairs take.
    """
    base, first = lefts[0], 0
    for span in range(base, rights[-1] + 1):
        string, last, own = strings[span], first, 0.0
        while last < len(links) and rights[last] == span:
            own += links[last] / max(together[pairs[last]], 1.0)
            last += 1
        alone = (bounded(rows[string, 3] - own) + rows[string, 1]) * scale
        others = max(rows[string, 0] - chances[span], 0.0)
        left_over[span - base] = max(others - rows[string, 4], 0.0) + CONTEXT_PRIOR
        # Every path through a span leaves it once, so its denominator can be paid on entry.
        share = 1 / (others + CONTEXT_PRIOR)
        for link in range(first, last):
            mass = bounded(together[pairs[link]] - links[link])
            mass += left_over[lefts[link] - base] * alone
            links[link] = math.log(mass * share) + rows[string, 2]
        first = last


@kernel(_nrt=False)
def _weigh(sources: Ints32, targets: Ints32, edges: Floats, forward: Floats, nodes: Floats) -> None:
    base, first = targets[0] - 1, 0
    while first < len(edges):
        last, peak = first, -np.inf
        while last < len(edges) and targets[last] == targets[first]:
            edges[last] += forward[sources[last] - base]
            peak = max(peak, edges[last])
            last += 1
        total = 0.0
        for edge in range(first, last):
            gap = edges[edge] - peak
            edges[edge] = 1.0 if gap == 0 else 0.0 if gap < _NOTHING else math.exp(gap)
            total += edges[edge]
        if total != 1.0:
            peak, total = peak + math.log(total), 1 / total
            for edge in range(first, last):
                edges[edge] *= total
        forward[targets[first] - base] = peak
        first = last
    nodes[-1] = 1.0
    for edge in range(len(edges) - 1, -1, -1):
        edges[edge] *= nodes[targets[edge] - base]
        nodes[sources[edge] - base] += edges[edge]


def weigh_paths(sources: Ints32, targets: Ints32, edges: Floats) -> Floats:
    """Turn the gains of `edges` into probabilities, and give those of their targets."""
    forward, nodes = np.zeros((2, targets[-1] - targets[0] + 2))
    _weigh(sources, targets, edges, forward, nodes)
    return np.asarray(nodes[1:])
