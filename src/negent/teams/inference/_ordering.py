"""Kernels that choose the order in which variables are eliminated."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints, Ints32
from negent.core.jit import ZERO, inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import Stream, at, entry, int64, least, uniform
from negent.teams.model.graph import Graph


@bundle
class Network(NamedTuple):
    """Who is joined to whom: a linked list per variable, and a hash set of the pairs."""

    head: Ints32
    following: Ints32
    neighbour: Ints32
    pairs: Ints
    bits: Floats  # log2 of a variable's size; 0 once it is gone
    weight: Floats  # the bits of its neighbours
    fill: Floats  # the weighted pairs of its neighbours that are not joined
    around: Ints32
    further: Ints32
    tree: Floats  # a tournament of the scores


@inlined
def _find(network: Network, one: int, two: int) -> tuple[int, int]:
    """The key of a pair, and the place in the set that holds it or else is empty."""
    key = (one << 32 | two if one < two else two << 32 | one) + 1
    mask = len(network.pairs) - 1
    slot = (key * 0x1E3779B97F4A7C15 >> 34) & mask
    while network.pairs[at(slot)] != 0 and network.pairs[at(slot)] != key:
        slot = (slot + 1) & mask
    return key, slot


@inlined
def _joined(network: Network, one: int, two: int) -> bool:
    return network.pairs[at(_find(network, one, two)[1])] != 0  # type: ignore[no-any-return]


@inlined
def _join(network: Network, one: int, two: int, used: int) -> int:
    key, slot = _find(network, one, two)
    if network.pairs[at(slot)] != 0:
        return used
    network.pairs[at(slot)] = key
    for _ in range(2):
        network.neighbour[at(used)], network.following[at(used)] = two, network.head[at(one)]
        network.head[at(one)] = used
        network.weight[at(one)] += network.bits[at(two)]
        one, two, used = two, one, used + 1
    return used


@inlined
def _neighbours(network: Network, variable: int, into: Ints32) -> int:
    """List the neighbours that are left, and unlink the others."""
    count, item, previous = 0, network.head[at(variable)], -1
    while item >= 0:
        other = network.neighbour[at(item)]
        if network.bits[at(other)] > 0:
            into[count] = other
            count, previous = count + 1, item
        elif previous >= 0:
            network.following[at(previous)] = network.following[at(item)]
        item = network.following[at(item)]
    return count


@inlined
def _set_score(tree: Floats, variable: int, score: float) -> None:
    node = len(tree) // 2 + variable
    while node > 0 and tree[at(node)] != score:
        tree[at(node)] = score
        score = least(score, tree[at(node ^ 1)])
        node >>= 1


@entry
def order_variables(
    network: Network,
    scope_start: Ints,
    scope: Ints32,
    bias: Floats,
    by_weight: float,
    by_fill: float,
    limit: float,
    freeze: bool,
    stream: Stream,
    order: Ints32,
) -> tuple[int, int, float, float, float, float]:
    """Eliminate, again and again, the variable with the least score.

    The score is ``bias + by_weight * weight + by_fill * fill``. A variable whose weight is over
    `limit` waits; or, with `freeze`, the heaviest of it and its neighbours is taken out.

    Returns how many were eliminated; their neighbours and the entries of their messages, in all;
    the entries of the largest bucket and of all buckets; and the work.
    """
    bits, weight, fill, tree = network.bits, network.weight, network.fill, network.tree
    around, further = network.around, network.further
    used = done = arity = ZERO
    entries = widest = buckets = work = 0.0
    for factor in range(len(scope_start) - 1):
        for one in range(scope_start[factor], scope_start[factor + 1]):
            for two in range(scope_start[factor], one):
                used = _join(network, int64(scope[one]), int64(scope[two]), used)
    degree = len(bias)
    for variable in range(degree):
        around[variable] = variable
    while True:
        for k in range(degree):
            variable = int64(around[k])
            score = bias[variable] + by_weight * weight[variable]
            if weight[variable] > limit and not freeze:
                score = np.inf
            elif by_fill > 0:
                count, fill[variable] = _neighbours(network, variable, further), 0.0
                for one in range(count):
                    for two in range(one):
                        if not _joined(network, int64(further[one]), int64(further[two])):
                            fill[variable] += bits[further[one]] * bits[further[two]]
                score += by_fill * fill[variable]
                work += 3 * count * count
            _set_score(tree, variable, score)
        work += 20 + 12 * degree
        if tree[1] == np.inf:
            return done, arity, entries, widest, buckets, work + 6 * used
        node = 1
        while node < len(tree) // 2:
            node = 2 * node + (tree[at(2 * node)] != tree[at(node)])
        variable = node - len(tree) // 2
        degree = _neighbours(network, variable, around)
        fits = weight[variable] <= limit and used + degree * degree <= len(network.neighbour)
        if fits:
            order[done] = variable
            done, arity = done + 1, arity + degree
            message = 2.0 ** weight[variable]
            bucket = message * 2.0 ** bits[variable]
            entries, buckets = entries + message, buckets + bucket
            widest = bucket if bucket > widest else widest
        elif not freeze:
            return done, arity, entries, widest, buckets, work + 6 * used
        else:
            heaviest = weight[variable] * (0.25 + uniform(stream))
            for k in range(degree):
                load = weight[around[k]] * (0.25 + uniform(stream))
                if load > heaviest:
                    variable, heaviest = int64(around[k]), load
            degree = _neighbours(network, variable, around)
        for k in range(degree):
            weight[around[k]] -= bits[variable]
        bits[variable] = 0.0
        _set_score(tree, variable, np.inf)
        for one in range(degree if fits else 0):
            for two in range(one):
                a, b, before = int64(around[one]), int64(around[two]), used
                used = _join(network, a, b, used)
                work += 6
                if by_fill > 0 and used > before:
                    for k in range(_neighbours(network, a, further)):
                        common = int64(further[k])
                        work += 6
                        if weight[common] <= limit and common != b and _joined(network, common, b):
                            fill[common] -= bits[a] * bits[b]
                            score = bias[common] + by_weight * weight[common]
                            _set_score(tree, common, score + by_fill * fill[common])


@entry
def spread(graph: Graph, seeds: Ints32, free: Bools, reached: Ints32) -> int:
    """Fill `reached` breadth first through `free` variables, from each seed in turn.

    Reached variables are no longer free. Returns how many there are.
    """
    count = visited = 0
    for seed in seeds:
        if free[seed] and count < len(reached):
            free[seed], reached[count] = False, seed
            count += 1
        while visited < count < len(reached):
            variable = reached[visited]
            visited += 1
            for link in range(graph.link_start[variable], graph.link_start[variable + 1]):
                factor = graph.link_factor[link]
                for edge in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                    other = graph.scope[edge]
                    if free[other] and count < len(reached):
                        free[other], reached[count] = False, other
                        count += 1
    return count
