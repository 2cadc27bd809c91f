"""A problem as tables alone, and the part of it that a question needs.

A variable is *barren* if it is neither asked for nor observed, and its only table adds up to 1
over its values. Dropping barren variables, again and again, leaves of a Bayesian network the
ancestors of the question (Shachter, "Evaluating influence diagrams", 1986). The test is on the
numbers, so it holds for any format, and for a network that was given more factors.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from negent.core.arrays import Bools, Ints, Ints32
from negent.teams.inference.unrolling import by_value, unroll
from negent.teams.model.graph import Graph
from negent.teams.model.lowering import as_tables, lower
from negent.teams.model.observations import bound_is_reachable
from negent.teams.model.problem import Problem
from negent.teams.model.ragged import offsets, reduce_rows, row_of, select, spans
from negent.teams.model.tables import Tables, table_entries

# Readers leave a row as it is written if it misses 1 by up to 1e-6.
_ROW_TOLERANCE = 1.1e-6
_NETWORKS: WeakKeyDictionary[Problem, "Network"] = WeakKeyDictionary()


class Network:
    """The distribution ``exp(-cost) / Z`` of a problem at one temperature, without its evidence.

    Attributes
    ----------
    graph
        The problem's tables, in their order, then those that stand for its constraints, over
        further variables. Unlike a lowered graph it has infinite costs, tables of any arity, and
        no links.
    summable
        False if the graph lacks some constraints, which were too long, or a bound on the total.
    plans
        The eliminations that were last laid out, by question.
    """

    def __init__(self, problem: Problem, beta: float) -> None:
        problem.require_one_cost()
        self.beta, self.temperature = beta, 1 / (beta * problem.scale)
        self.plans: dict[Any, Any] = {}
        bounded, chains = bound_is_reachable(problem), _constraints(problem)
        self.summable = chains is not None and not bounded
        sizes, more, constant = chains or (problem.sizes, [], 0.0)
        tables = Tables.join([problem.hardened(), *more])
        self.constant = beta * (problem.constant + constant)
        self.graph = _graph(sizes, tables, beta)
        self.single = frozenset(np.flatnonzero(sizes == 1).tolist())
        pinned = np.full(len(sizes), bounded)
        pinned[problem.sums.variable] = pinned[len(problem.sizes) :] = True
        scope, start = tables.scope.tolist(), tables.scope_start.tolist()
        self._scopes = [scope[begin:end] for begin, end in pairwise(start)]
        self._own = _barren(self._scopes, _conditional(sizes, tables, beta).tolist(), pinned)
        self._core_variables = [k for k in range(len(sizes)) if k not in self._own]
        self._core_tables = sorted(set(range(len(tables))) - set(self._own.values()))

    def relevant(self, variables: Iterable[int]) -> tuple[Bools, Ints]:
        """The variables and tables that are left when these must stay."""
        own, scopes, tables = self._own, self._scopes, list(self._core_tables)
        seen, waiting = set(), list(variables)
        while waiting:
            if (variable := waiting.pop()) in own and variable not in seen:
                seen.add(variable)
                tables.append(own[variable])
                waiting += scopes[own[variable]]
        needed = np.zeros(len(self.graph.size), bool)
        needed[[*seen, *self._core_variables]] = True
        return needed, np.array(tables, np.int64)


def network_of(problem: Problem, beta: float) -> Network:
    """It is kept, with its plans, for as long as the problem lives."""
    if (network := _NETWORKS.get(problem)) is None or network.beta != beta:
        network = _NETWORKS[problem] = Network(problem, beta)
    return network


def some_tables(graph: Graph, tables: Ints) -> Graph:
    start, edges = select(graph.scope_start, tables)
    return graph._replace(
        scope_start=start,
        scope=graph.scope[edges],
        stride=graph.stride[edges],
        table_start=graph.table_start[tables],
    )


def pruned(problem: Problem, network: Network, variables: Iterable[int]) -> Problem:
    """The problem without the tables that cannot matter to these, whose own variables are fixed."""
    needed, kept = network.relevant(variables)
    tables, kept = problem.tables, np.sort(kept[kept < len(problem.tables)])
    start, edges = select(tables.scope_start, kept)
    return replace(
        problem,
        tables=Tables(start, tables.scope[edges], tables.table_start[kept], tables.costs),
        evidence=dict.fromkeys(np.flatnonzero(~needed).tolist(), 0),
    )


def forward_graphs(problem: Problem, beta: float) -> tuple[Graph, Graph, Ints32] | None:
    """If each unobserved variable has a table to be drawn from, without a cycle: those tables as
    probabilities, parents first; all other tables, as costs; and the variables in that order."""
    tables, sizes = problem.tables, problem.sizes
    if problem.factor_count > len(tables) or problem.upper_bound < math.inf:
        return None
    conditional = np.flatnonzero(_conditional(sizes, tables, beta))[::-1]
    last = tables.scope[tables.scope_start[conditional + 1] - 1].tolist()
    own = {
        k: table for k, table in zip(last, conditional, strict=True) if k not in problem.evidence
    }
    if len(own) + len(problem.evidence) < len(sizes):
        return None
    parents = {k: tables.scope_of(table)[:-1].tolist() for k, table in own.items()}
    try:
        children = [k for k in TopologicalSorter(parents).static_order() if k in own]
    except CycleError:
        return None
    graph, order = _graph(sizes, tables, beta), np.array([own[k] for k in children], np.int64)
    drawn = some_tables(graph, order)._replace(table=np.exp(np.minimum(-graph.table, 1)))
    weighed = some_tables(graph, np.delete(np.arange(len(tables)), order))
    return drawn, weighed, np.array(children, np.int32)


def _graph(sizes: Ints32, tables: Tables, beta: float) -> Graph:
    stride, steps = np.empty(len(tables.scope), np.int64), np.ones(len(tables), np.int64)
    for back in range(1, tables.arity.max(initial=0) + 1):
        live = np.flatnonzero(tables.arity >= back)
        edges = tables.scope_start[live + 1] - back
        stride[edges] = steps[live]
        steps[live] *= sizes[tables.scope[edges]]
    # A variable that a scope repeats moves along the diagonal.
    count = max(len(sizes), 1)
    pairs, edge = np.unique(row_of(tables.scope_start) * count + tables.scope, return_inverse=True)
    first, none, none32 = offsets(sizes), np.zeros(0, np.int64), np.zeros(0, np.int32)
    return Graph(
        size=sizes,
        first=first,
        unary=np.zeros(first[-1]),
        scope_start=offsets(np.bincount(pairs // count, minlength=len(tables))),
        scope=(pairs % count).astype(np.int32),
        stride=np.bincount(edge, stride).astype(np.int32),
        table_start=tables.table_start,
        table=tables.costs if beta == 1 else beta * tables.costs,
        message_start=none,
        link_start=none,
        link_edge=none32,
        link_factor=none32,
        link_other=none32,
        link_table=none,
        forbidden=math.inf,
    )


def _conditional(sizes: Ints32, tables: Tables, beta: float) -> Bools:
    """Which tables add up to 1 over their last variable."""
    found, scoped = np.zeros(len(tables), bool), np.flatnonzero(tables.arity)
    last = sizes[tables.scope[tables.scope_start[scoped + 1] - 1]]
    shapes = np.c_[tables.table_start[scoped], tables.entries(sizes)[scoped].astype(np.int64), last]
    distinct, which = np.unique(shapes, axis=0, return_inverse=True)
    start, entries, last = distinct.T
    fits = np.zeros(len(start), bool)
    for _ in range(2):  # first rows alone, which rule out most tables of other problems
        first_row = offsets(rows := np.where(fits, entries // last, 1))
        shares = np.exp(np.minimum(-beta * tables.costs[spans(start, rows * last)], 1))
        totals = reduce_rows(np.add, shares, offsets(last[row_of(first_row)]), 0)
        fits = reduce_rows(np.maximum, np.abs(totals - 1), first_row, 0) <= _ROW_TOLERANCE
    found[scoped] = fits[which.ravel()]
    return found


def _barren(scopes: list[list[int]], conditional: list[bool], pinned: Bools) -> dict[int, int]:
    """The variables that go when nothing is asked, each with the table that goes with it."""
    uses, own, found = pinned.astype(int).tolist(), {}, {}
    for table, scope in enumerate(scopes):
        for variable in scope:
            uses[variable] += 1
        if conditional[table]:
            own[scope[-1]] = table
    leaves = [variable for variable in own if uses[variable] == 1]
    for leaf in leaves:
        found[leaf] = own[leaf]
        for parent in scopes[own[leaf]][:-1]:
            uses[parent] -= 1
            if uses[parent] == 1 and parent in own:
                leaves.append(parent)
    return found


def _constraints(problem: Problem) -> tuple[Ints32, list[Tables], float] | None:
    """All sizes, the tables that stand for the constraints, and a constant; None if too long.

    The tables are over copies of the variables, since lowering numbers values anew.
    """
    sizes, bound = problem.sizes, np.unique(problem.sums.variable)
    if problem.factor_count == len(problem.tables):
        return sizes, [], 0.0
    idle = dict.fromkeys(np.delete(np.arange(len(sizes)), bound).tolist(), 0)
    bare = replace(problem, tables=Tables.empty(), evidence=idle, constant=0, upper_bound=math.inf)
    if (unrolled := unroll(lowered := lower(bare))) is None:
        return None
    if (constant := lowered.constant + unrolled.constant) == math.inf:
        return sizes, [], constant
    graph, first, certain, never = unrolled.graph, offsets(sizes), -1, -2
    literals = unrolled.by_literal(np.arange(graph.first[-1], dtype=float), certain, never)
    literals = by_value(lowered, sizes, literals, certain, never)
    chains = as_tables(graph)
    parts = [replace(chains, scope=chains.scope + len(sizes))]
    for variable in bound.tolist():
        own, scope, allowed = literals[first[variable] : first[variable + 1]], [variable], certain
        if own.max() >= 0:
            copy = int(np.searchsorted(graph.first, own.max(), side="right")) - 1
            table_entries([len(own), graph.size[copy]])
            scope.append(len(sizes) + copy)
            own, allowed = own[:, None], np.arange(*graph.first[copy : copy + 2])  # type: ignore[assignment]
        parts.append(Tables.stacked([scope], np.where(own == allowed, 0, np.inf)))
    return np.concatenate([sizes, graph.size]), parts, constant
