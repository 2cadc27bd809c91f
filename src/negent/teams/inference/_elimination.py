"""Kernels that sum variables out one by one, and then draw them or find their marginals.

Bucket k belongs to the k-th variable eliminated. Its *members* are that variable, then the later
ones that it is tied to, in order; in its table the first member moves fastest.
"""

import math
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.jit import ZERO, inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import IntMatrix, Stream, at, entry, int64, least, uniform
from negent.teams.model.graph import Graph, table_cost

MAX_MEMBERS = 31


@bundle
class Buckets(NamedTuple):
    """The structure of an elimination. Lists are linked, and end at -1."""

    rank: Ints  # by variable: its bucket, or -1 if it is held at its present value
    member_start: Ints
    members: Ints
    table_start: Ints
    message_start: Ints
    first_input: Ints  # inputs are numbered tables first, then the buckets' messages
    next_input: Ints
    last_member: Ints  # by input


@bundle
class Space(NamedTuple):
    """Work space. After `eliminate`, `table` holds P(variable | the bucket's other members)."""

    table: Floats
    message: Floats
    places: Ints32
    stride: Ints  # by variable; all 0 between uses


@inlined
def _include(buckets: Buckets, bucket: int, end: int, variable: int) -> int:
    """Add a member to a bucket whose members end at `end`, keeping them in order."""
    rank, members = buckets.rank, buckets.members
    place = buckets.member_start[bucket]
    while place < end and rank[members[place]] < rank[variable]:
        place += 1
    full = end - buckets.member_start[bucket] == MAX_MEMBERS
    if full or rank[variable] < 0 or (place < end and members[place] == variable):
        return end
    for moved in range(end, place, -1):
        members[moved] = members[moved - 1]
    members[place] = variable
    return end + 1


@entry
def arrange(graph: Graph, order: Ints, count: int, buckets: Buckets, limit: int) -> bool:
    """Fill in the first `count` buckets, given `rank`. False if they have over `limit` entries."""
    rank, tables = buckets.rank, len(graph.table_start)
    for factor in range(tables):
        earliest, latest = len(order), -1
        for edge in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
            bucket = rank[graph.scope[edge]]
            if bucket >= 0:
                earliest, latest = min(earliest, bucket), max(latest, bucket)
        if latest >= 0:
            buckets.last_member[factor] = order[latest]
            buckets.next_input[factor] = buckets.first_input[earliest]
            buckets.first_input[earliest] = factor
    for bucket in range(count):
        begin = buckets.member_start[bucket]
        buckets.members[begin], end, source = order[bucket], begin + 1, buckets.first_input[bucket]
        while source >= 0:
            if source < tables:
                for edge in range(graph.scope_start[source], graph.scope_start[source + 1]):
                    end = _include(buckets, bucket, end, int64(graph.scope[edge]))
            else:
                child = source - tables
                for k in range(buckets.member_start[child] + 1, buckets.member_start[child + 1]):
                    end = _include(buckets, bucket, end, buckets.members[k])
            source = buckets.next_input[source]
        rows, size = 1.0, graph.size[order[bucket]]
        for k in range(begin + 1, end):
            rows *= graph.size[buckets.members[k]]
        if buckets.table_start[bucket] + rows * size > limit:
            return False
        buckets.member_start[bucket + 1] = end
        buckets.table_start[bucket + 1] = buckets.table_start[bucket] + int(rows) * size
        buckets.message_start[bucket + 1] = buckets.message_start[bucket] + int(rows)
        if end > begin + 1:
            parent = rank[buckets.members[begin + 1]]
            buckets.last_member[tables + bucket] = buckets.members[end - 1]
            buckets.next_input[tables + bucket] = buckets.first_input[parent]
            buckets.first_input[parent] = tables + bucket
    return True


@inlined
def _message_strides(graph: Graph, buckets: Buckets, space: Space, child: int) -> int:
    """Set the strides of a bucket's message, and return where it starts."""
    stride = 1
    for k in range(buckets.member_start[child] + 1, buckets.member_start[child + 1]):
        space.stride[at(buckets.members[at(k)])] = stride
        stride *= graph.size[at(buckets.members[at(k)])]
    return buckets.message_start[child]  # type: ignore[no-any-return]


@inlined
def _table_strides(
    graph: Graph, buckets: Buckets, space: Space, factor: int, decision: Ints32
) -> int:
    """Set the strides of a table, and return where it starts, given the held variables."""
    start = graph.table_start[at(factor)]
    for edge in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        variable = at(graph.scope[at(edge)])
        if buckets.rank[variable] < 0:
            start += graph.stride[at(edge)] * decision[variable]
        else:
            space.stride[variable] = graph.stride[at(edge)]
    return start  # type: ignore[no-any-return]


@inlined
def _map_rows(graph: Graph, buckets: Buckets, space: Space, begin: int, end: int, base: int) -> int:
    """Map each row of a table over some members to its place in the input whose strides are set.

    Clears the strides, and returns that of the first member.
    """
    index, filled = space.places, 1
    index[0] = base
    for k in range(begin + 1, end):
        variable = at(buckets.members[at(k)])
        stride, space.stride[variable] = space.stride[variable], 0
        for value in range(1, graph.size[variable]):
            for row in range(filled):
                index[at(value * filled + row)] = index[at(row)] + value * stride
        filled *= graph.size[variable]
    variable = at(buckets.members[at(begin)])
    stride, space.stride[variable] = space.stride[variable], 0
    return stride  # type: ignore[no-any-return]


@inlined
def _gather(
    graph: Graph, buckets: Buckets, space: Space, bucket: int, decision: Ints32, beta: float
) -> None:
    """Add up a bucket's inputs. The table grows a member at a time, and takes each input as soon
    as it covers it, so that most are added while it is small."""
    table, tables = space.table, len(graph.table_start)
    begin, base = buckets.member_start[bucket], buckets.table_start[bucket]
    size, rows = graph.size[buckets.members[begin]], 1
    for value in range(size):
        table[at(base + value)] = beta * graph.unary[graph.first[buckets.members[begin]] + value]
    for k in range(begin, buckets.member_start[bucket + 1]):
        member = buckets.members[at(k)]
        if k > begin:
            for copy in range(1, graph.size[member]):
                for cell in range(base, base + rows * size):
                    table[at(cell + copy * rows * size)] = table[at(cell)]
            rows *= graph.size[member]
        source = buckets.first_input[bucket]
        while source >= 0:
            if buckets.last_member[at(source)] == member:
                if source < tables:
                    costs, weight = graph.table, beta
                    start = _table_strides(graph, buckets, space, source, decision)
                else:
                    costs, weight = space.message, 1.0
                    start = _message_strides(graph, buckets, space, source - tables)
                step = _map_rows(graph, buckets, space, begin, k + 1, start)
                for value in range(size):
                    for row in range(rows):
                        cost = costs[at(space.places[at(row)] + value * step)]
                        table[at(base + row * size + value)] += weight * cost
            source = buckets.next_input[at(source)]


@entry
def eliminate(
    graph: Graph,
    buckets: Buckets,
    space: Space,
    decision: Ints32,
    beta: float,
    begin: int,
    end: int,
) -> float:
    """Sum out the buckets from `begin` to `end`; costs may be infinite.

    Each sends ``-ln sum exp(-beta * costs)``. Returns the total of those that send to no other.
    """
    table, free_energy = space.table, 0.0
    for bucket in range(begin, end):
        _gather(graph, buckets, space, bucket, decision, beta)
        size = graph.size[buckets.members[buckets.member_start[bucket]]]
        cell = buckets.table_start[bucket]
        for row in range(buckets.message_start[bucket], buckets.message_start[bucket + 1]):
            floor, total = np.inf, 0.0
            for k in range(cell, cell + size):
                floor = least(floor, table[at(k)])
            for k in range(cell, cell + size):
                gap = floor - table[at(k)]  # NaN where all is forbidden
                table[at(k)] = 1.0 if gap == 0 else math.exp(gap) if gap > -700 else 0.0
                total += table[at(k)]
            if total > 1:
                floor -= math.log(total)
                for k in range(cell, cell + size):
                    table[at(k)] *= 1 / total
            space.message[at(row)] = floor
            cell += size
        if buckets.member_start[bucket + 1] == buckets.member_start[bucket] + 1:
            free_energy += space.message[buckets.message_start[bucket]]
    return free_energy


@inlined
def _draw_back(
    graph: Graph, buckets: Buckets, space: Space, decision: Ints32, stream: Stream
) -> None:
    """Draw the eliminated variables, last first."""
    for bucket in range(len(buckets.first_input) - 1, -1, -1):
        begin, row = buckets.member_start[bucket], 0
        for k in range(buckets.member_start[bucket + 1] - 1, begin, -1):
            row = row * graph.size[at(buckets.members[k])] + decision[at(buckets.members[k])]
        variable = at(buckets.members[begin])
        cell, left = buckets.table_start[bucket] + row * graph.size[variable], uniform(stream)
        for value in range(graph.size[variable]):
            if space.table[at(cell + value)] > 0 and left >= 0:
                decision[variable] = value
                left -= space.table[at(cell + value)]


@entry
def add_marginals(graph: Graph, buckets: Buckets, space: Space, tally: Floats) -> None:
    """Add each eliminated variable's marginal to `tally`. This uses up the conditional tables."""
    table, message, tables = space.table, space.message, len(graph.table_start)
    for bucket in range(len(buckets.first_input) - 1, -1, -1):
        begin, end = buckets.member_start[bucket], buckets.member_start[bucket + 1]
        base, outside = buckets.table_start[bucket], buckets.message_start[bucket]
        rows, size = buckets.message_start[bucket + 1] - outside, graph.size[buckets.members[begin]]
        if end == begin + 1:
            message[outside] = 1.0
        for value in range(size):
            total = 0.0
            for row in range(rows):
                table[at(base + row * size + value)] *= message[at(outside + row)]
                total += table[at(base + row * size + value)]
            tally[graph.first[buckets.members[begin]] + value] += total
        source = buckets.first_input[bucket]
        while source >= 0:
            if source >= tables:
                start = _message_strides(graph, buckets, space, source - tables)
                for k in range(start, buckets.message_start[source - tables + 1]):
                    message[at(k)] = 0.0
                step = _map_rows(graph, buckets, space, begin, end, start)
                for row in range(rows):
                    for value in range(size):
                        place = at(space.places[at(row)] + value * step)
                        message[place] += table[at(base + row * size + value)]
            source = buckets.next_input[source]


@entry
def add_counts(
    graph: Graph, buckets: Buckets, space: Space, decision: Ints32, weight: float, counts: Floats
) -> None:
    """Add each bucket's joint probabilities, as `add_marginals` leaves them, to its tables' counts.

    `counts` is laid out like `graph.table`.
    """
    for bucket in range(len(buckets.first_input)):
        begin, end = buckets.member_start[bucket], buckets.member_start[bucket + 1]
        base, size = buckets.table_start[bucket], graph.size[buckets.members[begin]]
        source = buckets.first_input[bucket]
        while source >= 0:
            if source < len(graph.table_start):
                start = _table_strides(graph, buckets, space, source, decision)
                step = _map_rows(graph, buckets, space, begin, end, start)
                for row in range(buckets.message_start[bucket + 1] - buckets.message_start[bucket]):
                    for value in range(size):
                        share = space.table[at(base + row * size + value)]
                        counts[at(space.places[at(row)] + value * step)] += weight * share
            source = buckets.next_input[source]


@entry
def tabulate(
    graph: Graph, buckets: Buckets, space: Space, decision: Ints32, start: Ints, places: Ints32
) -> None:
    """Add up each bucket's own costs in `space.table`; the messages must be 0.

    From ``start[child]`` on, `places` gets the place in the child's message of each row of the
    bucket that it goes to. That bucket's variable moves fastest there.
    """
    for bucket in range(len(buckets.first_input)):
        _gather(graph, buckets, space, bucket, decision, 1.0)
        begin, end = buckets.member_start[bucket], buckets.member_start[bucket + 1]
        source = buckets.first_input[bucket]
        while source >= 0:
            child = source - len(graph.table_start)
            if child >= 0:
                base = _message_strides(graph, buckets, space, child)
                _map_rows(graph, buckets, space, begin, end, base)
                for row in range(start[child + 1] - start[child]):
                    places[start[child] + row] = space.places[row]
            source = buckets.next_input[source]


@entry
def draw_many(
    graph: Graph, buckets: Buckets, space: Space, states: IntMatrix, stream: Stream
) -> None:
    """Fill each row of `states` with an independent draw."""
    for row in range(len(states)):
        _draw_back(graph, buckets, space, states[row], stream)


@entry
def redraw(
    graph: Graph,
    buckets: Buckets,
    space: Space,
    states: IntMatrix,
    betas: Floats,
    costs: Floats,
    stream: Stream,
) -> None:
    """A block Gibbs step on each row of `states`. The last one's tables stay in `space`."""
    end = len(buckets.first_input)
    for row in range(len(states)):
        eliminate(graph, buckets, space, states[row], betas[row], ZERO, end)
        _draw_back(graph, buckets, space, states[row], stream)
        costs[row] = table_cost(graph, states[row])
