"""Kernels that compile the rules of a row into a layered automaton (a decision diagram).

Layer k decides the row's k-th variable. A factor is *open* between its first variable and its last,
and meanwhile holds a *slot*, whose content is a class of the values that it has seen. A node is the
content of all slots. Things are taken to be equal if their 64-bit hashes are.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints, Ints32
from negent.core.jit import inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import FloatMatrix, IntMatrix, at, entry, int64, least, most
from negent.teams.model.graph import Graph, Rows, penalty
from negent.teams.rows._finding import Hypergraph

MAX_WIDTH = 2**10  # nodes in a layer
MAX_OPEN = 2**9
_PLACES = 4 * MAX_WIDTH


@bundle
class Diagram(NamedTuple):
    """Nodes by layer, and arcs by node. An arc's target is numbered within the next layer."""

    node_start: Ints
    arc_start: Ints
    value: Ints32
    target: Ints32
    cost: Floats


@bundle
class Space(NamedTuple):
    """Work space. `moves` and `charges` say, by factor, class and value, what comes of a layer."""

    known: Ints  # a hash table: its era, and then (era, key, number) for each place
    slot: Ints  # by factor; -1 unless open
    classes: Ints  # by slot; 0 if free
    seen: FloatMatrix  # by slot and class: a sum's total so far, or a place in a table
    fresh: Floats
    amounts: Floats
    ahead: Ints  # the offsets of a table's entries over the variables to come
    steps: IntMatrix  # by factor of the layer: its slot, and its start in `moves`
    moves: Ints32
    charges: Floats
    nodes: IntMatrix  # the slots of two layers' nodes


def work_space(graph: Graph, factors: int, entries: int) -> Space:
    return Space(
        np.zeros(1 + 3 * _PLACES, np.int64),
        np.full(factors, -1),
        np.zeros(MAX_OPEN, np.int64),
        np.empty((MAX_OPEN, MAX_WIDTH + 1)),
        np.empty(MAX_WIDTH + 1),
        np.empty(graph.size.max()),
        np.empty(entries + 1, np.int64),
        np.empty((MAX_OPEN, 2), np.int32),
        np.empty(2**18, np.int32),
        np.empty(2**18),
        np.empty((2 * MAX_WIDTH + 1, MAX_OPEN), np.int32),
    )


@inlined
def mix(key: int, item: int) -> int:
    """The finaliser of SplitMix64."""
    bits = np.uint64(key) + np.uint64(item) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int64(bits ^ (bits >> np.uint64(31)))


@inlined
def _bits(number: float) -> int:
    return int64(np.float64(number).view(np.int64))


@inlined
def _number(known: Ints, key: int, new: int) -> int:
    """The number that a key was given in this era, or else `new`."""
    place = (key >> 32) & (_PLACES - 1)
    while known[1 + 3 * place] == known[0] and known[2 + 3 * place] != key:
        place = (place + 1) & (_PLACES - 1)
    if known[1 + 3 * place] != known[0]:
        known[1 + 3 * place], known[2 + 3 * place], known[3 + 3 * place] = known[0], key, new
    return known[3 + 3 * place]  # type: ignore[no-any-return]


@inlined
def _look_in_table(graph: Graph, table: int, variable: int, position: Ints, space: Space) -> int:
    """Fill in `amounts` and `ahead`. Returns the entries ahead."""
    space.ahead[0], count = graph.table_start[table], 1
    for edge in range(graph.scope_start[table], graph.scope_start[table + 1]):
        other, stride = graph.scope[edge], graph.stride[edge]
        if other == variable:
            for value in range(graph.size[other]):
                space.amounts[value] = value * stride
        elif position[other] > position[variable]:
            for k in range(count, count * graph.size[other]):
                space.ahead[k] = space.ahead[k - count] + stride
            count *= graph.size[other]
    return count


@inlined
def _look_in_sum(
    graph: Graph, sums: Rows, which: int, variable: int, position: Ints, space: Space
) -> tuple[float, float, bool]:
    """Fill in `amounts`. Returns the least and most still to come, and whether nothing is."""
    for value in range(graph.size[variable]):
        space.amounts[value] = 0.0
    low, high, last, term = 0.0, 0.0, True, sums.term_start[which]
    while term < sums.term_start[which + 1]:
        other, begin, smallest, largest = sums.term_variable[term], term, np.inf, -np.inf
        while term < sums.term_start[which + 1] and sums.term_variable[term] == other:
            amount = sums.coefficient[term]
            smallest, largest = least(smallest, amount), most(largest, amount)
            if other == variable:
                space.amounts[sums.term_literal[term] - graph.first[variable]] = amount
            term += 1
        if term - begin < graph.size[other]:
            smallest, largest = least(smallest, 0.0), most(largest, 0.0)
        if position[other] > position[variable]:
            low, high, last = low + smallest, high + largest, False
    return low, high, last


@inlined
def _advance(
    graph: Graph, sums: Rows, factor: int, variable: int, position: Ints, space: Space, move: int
) -> bool:
    """Take a factor past a variable: fill in `moves` from `move` on. False if too wide.

    A table's classes differ in the entries ahead, a sum's in their totals. A sum whose cost is
    certain has paid it, and its total is then infinite.
    """
    slot, which = space.slot[factor], factor - len(graph.table_start)
    low, high, ahead, count = 0.0, 0.0, 0, 0
    if which < 0:
        ahead = _look_in_table(graph, factor, variable, position, space)
        last = ahead == 1
    else:
        low, high, last = _look_in_sum(graph, sums, which, variable, position, space)
    space.known[0] += 1
    for before in space.seen[slot, : space.classes[slot]]:
        for amount in space.amounts[: graph.size[variable]]:
            now, key, charge = before + amount, 0, 0.0
            if which < 0:
                charge = np.inf
                for k in range(ahead):
                    cost = graph.table[space.ahead[k] + int64(now)]
                    key, charge = mix(key, _bits(cost)), least(charge, cost)
                charge *= last or charge >= graph.forbidden
            else:
                holds = now + low >= sums.low[which] and now + high <= sums.high[which]
                fails = now + low > sums.high[which] or now + high < sums.low[which]
                if now < np.inf and fails and (last or sums.shape[which] == 1):
                    charge, holds = penalty(sums, which, now + low), True
                    charge = charge if last else sums.weight[which]
                now = np.inf if holds else now
                key = mix(key, _bits(now))
            space.moves[move], space.charges[move] = 0, charge
            if charge < graph.forbidden and not last:
                space.moves[move], space.fresh[count] = _number(space.known, key, count), now
                count += space.moves[move] == count
                if count > MAX_WIDTH:
                    return False
            move += 1
    for k in range(count):
        space.seen[slot, k] = space.fresh[k]
    space.classes[slot] = count
    if last:
        space.slot[factor] = -1
    return True


@entry
def unfold(
    graph: Graph,
    sums: Rows,
    web: Hypergraph,
    rules: Bools,
    variables: Ints,
    position: Ints,
    space: Space,
    diagram: Diagram,
) -> float:
    """Build a row's diagram forwards, from the factors marked in `rules`.

    Returns the work, negated if the diagram does not fit. `space` must then be made anew.
    """
    node_start, arc_start, nodes, steps = (
        diagram.node_start,
        diagram.arc_start,
        space.nodes,
        space.steps,
    )
    width, slots, arcs, work, node_start[0], arc_start[0] = 1, 0, 0, 1.0, 0, 0
    for layer, variable in enumerate(variables):
        size, count, move = graph.size[variable], 0, 0
        here, there = MAX_WIDTH * (layer % 2), MAX_WIDTH * (1 - layer % 2)
        for factor in web.factor[web.link_start[variable] : web.link_start[variable + 1]]:
            if rules[factor] and space.slot[factor] < 0:
                slot = 0
                while slot < slots and space.classes[slot]:
                    slot += 1
                if slot == MAX_OPEN:
                    return -work
                slots, space.slot[factor] = max(slots, slot + 1), slot
                space.classes[slot], space.seen[slot, 0] = 1, 0.0
                for node in range(width):
                    nodes[here + node, slot] = 0
        for factor in web.factor[web.link_start[variable] : web.link_start[variable + 1]]:
            if rules[factor]:
                steps[count, 0], steps[count, 1] = space.slot[factor], move
                move += size * space.classes[space.slot[factor]]
                if move > len(space.moves) or not _advance(
                    graph, sums, int64(factor), variable, position, space, int64(steps[count, 1])
                ):
                    return -work
                count += 1
        work += 300 * count + 20 * move + width * size * (20 + 3 * count)
        if arcs + width * size > len(diagram.value) or node_start[layer] + width >= len(arc_start):
            return -work  # type: ignore[no-any-return]
        space.known[0] += 1
        made, spare = 0, 2 * MAX_WIDTH
        for node in range(width):
            for slot in range(slots):
                nodes[spare, slot] = nodes[here + node, slot]
            base = 0
            for step in range(count):
                nodes[spare, steps[step, 0]] = 0
            for slot in range(slots):
                base += mix(slot, 0) * nodes[spare, slot]
            for value in range(size):
                cost, key = 0.0, base
                for step in range(count):
                    slot = steps[step, 0]
                    move = steps[step, 1] + nodes[here + node, at(slot)] * size + value
                    cost += space.charges[at(move)]
                    nodes[spare, at(slot)] = space.moves[at(move)]
                    key += mix(int64(slot), 0) * space.moves[at(move)]
                if cost >= graph.forbidden:
                    continue
                target = _number(space.known, key, made)
                if target == made:
                    if made == MAX_WIDTH:
                        return -work  # type: ignore[no-any-return]
                    for slot in range(slots):
                        nodes[there + made, slot] = nodes[spare, slot]
                    made += 1
                diagram.value[arcs], diagram.target[arcs], diagram.cost[arcs] = value, target, cost
                arcs += 1
            arc_start[node_start[layer] + node + 1] = arcs
        node_start[layer + 1], width = node_start[layer] + width, made
        if not width:
            return -work  # type: ignore[no-any-return]
    return work


@entry
def merge(diagram: Diagram, layers: int, known: Ints, name: Ints, kept: Bools) -> None:
    """Drop the nodes that lead nowhere, and merge those with equal futures, in place.

    The arcs of a node end up sorted by target.
    """
    node_start, arc_start = diagram.node_start, diagram.arc_start
    value, target, cost = diagram.value, diagram.target, diagram.cost
    name[node_start[layers]] = 0
    for layer in range(layers - 1, -1, -1):
        known[0] += 1
        count = 0
        for node in range(node_start[layer], node_start[layer + 1]):
            key, alive = 0, False
            for arc in range(arc_start[node], arc_start[node + 1]):
                target[arc] = name[node_start[layer + 1] + target[arc]]
                if target[arc] >= 0:
                    key, alive = (
                        mix(mix(key, value[arc] + (target[arc] << 16)), _bits(cost[arc])),
                        True,
                    )
            name[node] = _number(known, key, count) if alive else -1
            kept[node] = name[node] == count
            count += kept[node]
    nodes, arcs, node, begin = 0, 0, 0, 0
    for layer in range(layers):
        while node < node_start[layer + 1]:
            end, first = arc_start[node + 1], arcs
            for arc in range(begin, end if kept[node] else begin):
                moved, place = (value[arc], target[arc], cost[arc]), arcs
                if moved[1] >= 0:
                    while place > first and target[place - 1] > moved[1]:
                        value[place], target[place] = value[place - 1], target[place - 1]
                        cost[place], place = cost[place - 1], place - 1
                    value[place], target[place], cost[place] = moved
                    arcs += 1
            nodes += kept[node]
            arc_start[nodes], node, begin = arcs, node + 1, end
        node_start[layer + 1] = nodes
