"""Kernels that give the nodes of a weighted graph to agents, and weigh a table's messages."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import Stream, at, entry, least, most, uniform
from negent.teams.model.graph import Graph


@bundle
class Adjacency(NamedTuple):
    """Nodes with a mass, and their weighted neighbours."""

    start: Ints
    other: Ints
    weight: Floats
    mass: Ints


class Terms(NamedTuple):
    """The structure's free energy is ``cut weight + stiffness / 2 * sum(load^2) + toll * moves``.

    A *move* is a node that is not with `home`. No agent takes a node that it has no `room` for.
    """

    room: Ints
    stiffness: float
    toll: float
    home: int


@entry
def relabel(
    graph: Adjacency,
    terms: Terms,
    movable: Ints,
    label: Ints,
    load: Ints,
    temperatures: Floats,
    pull: Floats,
    stream: Stream,
) -> float:
    """Heat-bath sweeps in which a node goes only to the agent of a neighbour.

    `pull` is all 0, by agent. Returns the change of the free energy.
    """
    total = 0.0
    for temperature in temperatures:
        for node in movable:
            old, mass, inside = label[node], graph.mass[node], True
            for tie in range(graph.start[node], graph.start[node + 1]):
                inside &= label[at(graph.other[at(tie)])] == old
            if inside:
                continue
            for tie in range(graph.start[node], graph.start[node + 1]):
                pull[at(label[at(graph.other[at(tie)])])] += graph.weight[at(tie)]
            load[old] -= mass
            stay = terms.stiffness * mass * load[old] + terms.toll * (old != terms.home) - pull[old]
            best, gain, pull[old] = old, 0.0, 0.0
            lowest = stay + temperature * np.log(-np.log(uniform(stream) + 1e-300))
            if load[old] + mass > terms.room[old]:
                lowest = np.inf
            for tie in range(graph.start[node], graph.start[node + 1]):
                agent = label[at(graph.other[at(tie)])]
                if pull[agent] > 0 and load[agent] + mass <= terms.room[agent]:
                    energy = terms.stiffness * mass * load[agent] - pull[agent]
                    energy += terms.toll * (agent != terms.home)
                    noisy = energy + temperature * np.log(-np.log(uniform(stream) + 1e-300))
                    if noisy < lowest:
                        best, lowest, gain = agent, noisy, energy - stay
                pull[agent] = 0.0
            label[node], total = best, total + gain
            load[best] += mass
    return total


@entry
def match(graph: Adjacency, order: Ints, free: Bools, heaviest: int, mate: Ints) -> None:
    """Pair each free node, in order, with the free neighbour that it is most tied to."""
    for node in order:
        if free[node]:
            best, strongest = node, 0.0
            for tie in range(graph.start[node], graph.start[node + 1]):
                other = graph.other[tie]
                fits = free[other] and graph.mass[node] + graph.mass[other] <= heaviest
                if fits and graph.weight[tie] > strongest * graph.mass[other]:
                    best, strongest = other, graph.weight[tie] / graph.mass[other]
            free[node] = free[best] = False
            mate[node] = mate[best] = min(node, best)


@entry
def add_activity(
    graph: Graph, now: Floats, before: Floats, tolerance: float, activity: Floats
) -> None:
    """Each edge adds the range of its message's change, in tolerances, and at most 1."""
    for factor in range(len(graph.table_start)):
        messages = 0.0
        for edge in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
            low, high = np.inf, -np.inf
            for k in range(graph.message_start[at(edge)], graph.message_start[at(edge + 1)]):
                change = now[at(k)] - before[at(k)]
                low, high = least(low, change), most(high, change)
            messages += least((high - low) / tolerance, 1.0)
        activity[factor] += messages
