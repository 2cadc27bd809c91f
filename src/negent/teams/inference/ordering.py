"""Elimination orders, by the greedy min-weight and min-fill heuristics."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints, Ints32
from negent.teams.inference import _ordering
from negent.teams.model._compile import new_stream
from negent.teams.model.graph import Graph
from negent.teams.model.lowering import Lowered
from negent.teams.model.ragged import join_offsets, select
from negent.teams.model.slots import Slots

_MAX_PAIRS = 2**24


class Order(NamedTuple):
    """The variables that can be eliminated, first to last, and what that takes."""

    variables: Ints32
    arity: int  # of all messages together
    entries: float  # of all messages together
    widest: float  # the entries of the largest bucket, its own variable included
    buckets: float  # the entries of all buckets
    work: float  # of finding this order


def greedy_order(
    sizes: Ints32,
    scope_start: Ints,
    scope: Ints32,
    limit: float,
    rng: np.random.Generator,
    *,
    freeze: bool = False,
    bias: Floats | None = None,
    by_weight: float = 1.0,
    by_fill: float = 0.0,
) -> Order:
    """Order variables of size 2 or more so that no message has over `limit` entries.

    Those that do not fit are left out: they stay in the messages of the others or, with
    `freeze`, are taken to be fixed. See `_ordering.order_variables` for the score.
    """
    count, bits = len(sizes), np.log2(sizes)
    arity = scope_start[1:] - scope_start[:-1]
    pairs = int(arity @ (arity - 1)) // 2
    width = int(np.log2(limit)) + 1
    room = pairs + min(count * width, _MAX_PAIRS)
    room = min(room, count * count // 2) + width * width
    network = _ordering.Network(
        head=np.full(count, -1, np.int32),
        following=np.empty(2 * room, np.int32),
        neighbour=np.empty(2 * room, np.int32),
        pairs=np.zeros(1 << (room + room // 4).bit_length(), np.int64),
        bits=bits,
        weight=np.zeros(count),
        fill=np.zeros(count),
        around=np.empty(count, np.int32),
        further=np.empty(count, np.int32),
        tree=np.full(2 << count.bit_length(), np.inf),
    )
    bias = 0.9 * rng.random(count) if bias is None else bias
    order = np.empty(count, np.int32)
    scores = bias, by_weight, by_fill
    done, *needs = _ordering.order_variables(
        network, scope_start, scope, *scores, np.log2(limit) + 1e-6, freeze, new_stream(rng), order
    )
    return Order(order[:done], *needs)  # type: ignore[arg-type]


def breadth_first(graph: Graph, seeds: Ints32, free: Bools, count: int) -> Ints32:
    """Up to `count` of the `free` variables, nearest the seeds first. They stop being free."""
    reached = np.empty(count, np.int32)
    return reached[: _ordering.spread(graph, seeds, free, reached)]


def loopiness(graph: Graph, size: int, rng: np.random.Generator) -> float:
    """The loops in a neighbourhood, for each link out of it: few in a random graph, not in a grid.

    It has `size` variables, or a twentieth of all. The tables must be pairwise.
    """
    count = len(graph.size)
    outside, seeds = np.ones(count, bool), rng.permutation(count).astype(np.int32)
    near = breadth_first(graph, seeds, outside, min(size, 1 + count // 20))
    leaving = outside[graph.link_other[select(graph.link_start, near)[1]]]
    return float(((~leaving).sum() / 2 - len(near) + 1) / max(leaving.sum(), 1))


def whole_orders(lowered: Lowered, limit: float, rng: np.random.Generator) -> Iterator[Order]:
    """Attempts without end to order all variables: least weight, least fill, and sweeps.

    An attempt that fails lists only some of them. There are none if a sum alone is too wide.
    """
    graph, count = lowered.graph, len(lowered.graph.size)
    scope_start, scope = graph.scope_start, graph.scope
    if lowered.rows is not None:
        slots = Slots(lowered.sums, graph.size)
        if slots.row_bits().max() > np.log2(limit):
            return
        scope_start = join_offsets([scope_start, slots.row_start])
        scope = np.concatenate([scope, slots.variable])
    network = graph.size, scope_start, scope, limit, rng
    yield greedy_order(*network)
    while True:
        yield greedy_order(*network, by_weight=0.01, by_fill=1.0)
        # A sweep from the far edge beats any greedy rule on a grid.
        sweep = rng.permutation(count).astype(np.int32)
        for _ in range(2):
            sweep = breadth_first(graph, sweep[::-1].copy(), np.ones(count, dtype=bool), count)
        yield greedy_order(*network, bias=np.argsort(sweep).astype(np.float64), by_weight=0.0)
        yield greedy_order(*network, bias=3 * rng.random(count), by_weight=0.3, by_fill=1.0)


def best_order(
    lowered: Lowered, limit: float, rng: np.random.Generator, tries: int = 12
) -> Order | None:
    """The cheapest whole order found with messages of at most `limit` entries, if any.

    It stops early when another try would cost more than it could save.
    """
    best, spent = None, 0.0
    for _, order in zip(range(tries), whole_orders(lowered, limit, rng), strict=False):
        spent += order.work
        whole = len(order.variables) == len(lowered.graph.size)
        if whole and (best is None or order.buckets < best.buckets):
            best = order
        if best is not None and best.buckets < spent:
            break
    return best
