"""Exact minimisation over a block of variables, with the others held as they are.

The same steps solve a narrow problem whole, polish a decision, and fuse two decisions. They
are those of Dechter, "Bucket elimination: a unifying framework for reasoning" (1999).
"""

from collections.abc import Iterator

import numpy as np

from negent.core.arrays import Ints, Ints32
from negent.teams.inference import _blocks
from negent.teams.inference._blocks import Block, Pieces
from negent.teams.inference.ordering import Order, breadth_first, greedy_order
from negent.teams.model._compile import new_stream
from negent.teams.model.graph import Graph, Rows
from negent.teams.model.graph_tables import table_sizes
from negent.teams.model.ragged import offsets, reduce_rows

# More variables are taken in parts: memory stays in the cache, and a call stays short.
PART = 2**13
_MANY_ENTRIES = 2**22
_NO_ROWS = np.zeros(0, np.int64)


def full_block(graph: Graph, variables: Ints32) -> Block:
    """Some variables with all their values."""
    choices = np.arange(graph.size.max(initial=0), dtype=np.int32)
    return Block(variables, graph.size[variables], np.zeros(len(variables), np.int64), choices)


def _pick(block: Block, places: Ints32) -> Block:
    return Block(block.variables[places], block.size[places], block.start[places], block.choices)


class Elimination:
    """Bucket elimination of the first `count` places of a block, which can be done in steps."""

    def __init__(self, block: Block, order: Order, pieces: int, arity: int, entries: float) -> None:
        """`pieces`, `arity` and `entries` bound what will be cut from the problem."""
        places, unary_start = len(block.variables), offsets(block.size)
        self.block, self.count, self.place = block, len(order.variables), 0
        pieces += self.count + 1
        self.pieces = Pieces(
            unary_start=unary_start,
            scope_start=np.zeros(pieces + 1, np.int64),
            scope=np.empty(arity + order.arity + 64, np.int32),
            table_start=np.empty(pieces, np.int64),
            head=np.full(places, -1, np.int32),
            following=np.empty(pieces, np.int32),
            pool=np.empty(int(unary_start[-1] + 1.001 * (entries + order.entries)) + 2),
            used=np.array([0, unary_start[-1]]),
        )
        self._bucket = np.empty(int(1.001 * order.widest) + 1)
        self._index = np.empty(len(self._bucket), np.int32)
        self._listed = np.zeros(places, np.int32)

    @property
    def finished(self) -> bool:
        return self.place == self.count

    def advance(self, budget: float = np.inf) -> float:
        """Eliminate until about `budget` of work is done, and return the work."""
        space = self._bucket, self._index, self._listed
        self.place, work = _blocks.eliminate(
            self.pieces, self.block.size, self.place, self.count, budget, *space
        )
        return work

    def write(self, decision: Ints32, rest: Ints32 | None = None) -> None:
        """Put the best values into `decision`, given the choices of the places that remain."""
        chosen = np.zeros(len(self.block.variables), np.int32)
        if rest is not None:
            chosen[self.count :] = rest
        _blocks.trace_back(self.pieces, self.block.size, self.count, chosen)
        decision[self.block.variables] = self.block.choices[self.block.start + chosen]


class Blocks:
    """Exact moves on one problem. Each changes a decision in place.

    No move raises the cost, except by `noise`: the mean of a random bonus for each value.
    """

    def __init__(self, graph: Graph, rows: Rows | None, rng: np.random.Generator) -> None:
        self.graph, self.rows, self.rng = graph, rows, rng
        self._stream = new_stream(rng)
        self._place_of = np.full(len(graph.size), -1, np.int32)
        self._degree = np.diff(graph.link_start)
        self._costs = np.empty(graph.size.max(initial=0))
        self._by_literal = np.zeros(0 if rows is None else len(graph.unary))
        self._widest_scope = int(np.diff(graph.scope_start).max(initial=0))
        self._index = np.empty(int(table_sizes(graph).max(initial=0)), np.int32)

    def polish(self, decision: Ints32, variables: Ints32, limit: float, keep: int) -> None:
        """Re-decide as many of the variables as messages of `limit` entries allow.

        A variable with more than `keep` values is given its present one and the cheapest others.
        """
        for begin in range(0, len(variables), PART):
            part = variables[begin : begin + PART]
            size = np.minimum(self.graph.size[part], keep)
            start = offsets(size)
            block = Block(part, size, start[:-1], np.empty(start[-1], np.int32))
            _blocks.choose_values(self.graph, decision, block, self._costs)
            self.minimise(decision, block, limit)

    def fuse(self, decision: Ints32, other: Ints32, limit: float, noise: float = 0.0) -> float:
        """Take over from `other` whichever of its differences pay, island by island."""
        return sum(self.fusing(decision, other, limit, noise))

    def fusing(
        self, decision: Ints32, other: Ints32, limit: float, noise: float
    ) -> Iterator[float]:
        """`fuse`, yielding the work of each part."""
        differs = decision != other
        variables = np.flatnonzero(differs).astype(np.int32)
        if len(variables) > PART:
            variables = breadth_first(self.graph, variables, differs, len(variables))
        for begin in range(0, len(variables), PART):
            part = variables[begin : begin + PART]
            choices = np.empty(2 * len(part), np.int32)
            choices[::2], choices[1::2] = decision[part], other[part]
            block = Block(part, np.full(len(part), 2, np.int32), np.arange(len(part)) * 2, choices)
            yield self.minimise(decision, block, limit, noise)

    def minimise(self, decision: Ints32, block: Block, limit: float, noise: float = 0.0) -> float:
        """Minimise over a block whose choices include the present values. Returns the work."""
        block, touched, row_entries = self._admitted(block, limit)
        scope_start, scope, entries = self._scopes(block, touched)
        order = greedy_order(block.size, scope_start, scope, limit, self.rng, freeze=True)
        if entries > _MANY_ENTRIES:  # count again, without the frozen variables
            size = np.ones(len(block.size))
            size[order.variables] = block.size[order.variables]
            entries = float(reduce_rows(np.multiply, size[scope], scope_start, 0).sum())
        room = len(scope_start), len(scope), entries + row_entries
        elimination = Elimination(_pick(block, order.variables), order, *room)
        self._cut(elimination, decision, touched, noise)
        work = elimination.advance()
        elimination.write(decision)
        links = float(self._degree[block.variables].sum())
        terms = 0 if self.rows is None else np.diff(self.rows.term_start)[touched].sum()
        return float(90_000 + work + 1.5 * order.work + 20 * (links + terms) + 40 * len(scope))

    def prepare(self, order: Order, *, with_rows: bool = True) -> Elimination:
        """Set up the elimination of the variables in `order`; the others remain in its tables."""
        everything = np.arange(len(self.graph.size), dtype=np.int32)
        variables = np.concatenate([order.variables, np.delete(everything, order.variables)])
        block, touched, row_entries = full_block(self.graph, variables), _NO_ROWS, 0.0
        if with_rows:
            block, touched, row_entries = self._admitted(block, np.inf)
        scope_start, scope, entries = self._scopes(block, touched)
        elimination = Elimination(block, order, len(scope_start), len(scope), entries + row_entries)
        self._cut(elimination, np.zeros_like(everything), touched, 0.0)
        return elimination

    def _admitted(self, block: Block, limit: float) -> tuple[Block, Ints, float]:
        """The part of a block on which each row is a small table; those rows; their entries."""
        if self.rows is None:
            return block, _NO_ROWS, 0.0
        entries, seen = np.ones(len(self.rows.low)), np.zeros(len(self.rows.low), np.int32)
        kept = np.empty(len(block.variables), np.int32)
        count = _blocks.admit(self.rows, self.graph.first, block, float(limit), entries, seen, kept)
        touched = np.flatnonzero(seen)
        return _pick(block, kept[:count]), touched, float(entries[touched].sum())

    def _scopes(self, block: Block, touched: Ints) -> tuple[Ints, Ints32, float]:
        graph, place_of = self.graph, self._place_of
        place_of[block.variables] = np.arange(len(block.variables))
        links = int(self._degree[block.variables].sum())
        scope_start = np.zeros(links + len(touched) + 1, np.int64)
        scope = np.empty(links + self._widest_scope + 32 * len(touched), np.int32)
        count, entries = _blocks.table_scopes(graph, block, place_of, scope_start, scope)
        if self.rows is not None and len(touched):
            starts = scope_start[count:]
            _blocks.row_scopes(self.rows, touched, graph.first, block, place_of, starts, scope)
            count += len(touched)
        place_of[block.variables] = -1
        return scope_start[: count + 1], scope[: scope_start[count]], entries

    def _cut(self, elimination: Elimination, decision: Ints32, touched: Ints, noise: float) -> None:
        block, pieces, place_of = elimination.block, elimination.pieces, self._place_of
        place_of[block.variables] = np.arange(len(block.variables))
        space = pieces, self._index, np.empty(len(block.variables), np.int64)
        _blocks.cut_tables(self.graph, decision, block, place_of, noise, self._stream, *space)
        if self.rows is not None and len(touched):
            first = self.graph.first
            _blocks.cut_rows(
                self.rows, touched, first, decision, block, place_of, pieces, self._by_literal
            )
        place_of[block.variables] = -1
