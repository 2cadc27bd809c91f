"""Kernels that prune, slice, merge and link tables."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints, Ints32
from negent.core.jit import ONE, inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import at, entry, int64, least, most
from negent.teams.model.graph import Graph

# How many wider tables are asked whether they cover a scope.
_HOST_TRIES = 200


@bundle
class Source(NamedTuple):
    """The tables as given."""

    size: Ints32
    first: Ints
    scope_start: Ints
    scope: Ints32
    table_start: Ints
    costs: Floats


@bundle
class Kept(NamedTuple):
    """The values that are left, and the scopes without the variables that have only one."""

    start: Ints
    value: Ints32
    scope_start: Ints
    scope: Ints32


@entry
def sort_by_key(keys: Ints32, cursor: Ints, order: Ints32) -> None:
    """A stable counting sort; `cursor` comes in as the place where each key starts."""
    for item in range(len(keys)):
        order[cursor[keys[item]]] = item
        cursor[keys[item]] += 1


@entry
def drop_unsupported(
    source: Source, tables: Ints, alive: Bools, changed: Ints32, sweep: int, seen: Bools
) -> bool:
    """Drop the values that have no finite entry in some table. Say whether any went.

    Tables whose variables have not `changed` since the last sweep are skipped.
    """
    dropped = False
    for table in tables:
        begin, end = source.scope_start[table], source.scope_start[table + 1]
        entries, stale = 1, False
        for edge in range(begin, end):
            entries *= source.size[source.scope[edge]]
            stale |= changed[source.scope[edge]] >= sweep - 1
        if not stale:
            continue
        last = source.scope[end - 1]
        columns, first = int64(source.size[last]), source.first[last]
        for line in range(entries // columns):
            base, supported = source.table_start[table] + line * columns, True
            for marking in range(2):
                rest = np.uint32(line)
                for edge in range(end - 2, begin - 1, -1):
                    size = np.uint32(source.size[source.scope[edge]])
                    literal = source.first[source.scope[edge]] + int64(rest % size)
                    rest = np.uint32(rest // size)
                    supported &= alive[literal]
                    seen[literal] |= marking == 1
                if marking or not supported:
                    break
                supported = False
                for k in range(columns):
                    allowed = alive[at(first + k)] & (source.costs[at(base + k)] < np.inf)
                    seen[at(first + k)] |= allowed
                    supported |= allowed
                if not supported:
                    break
        for clearing in range(2):
            for edge in range(begin, end):
                variable = source.scope[edge]
                for literal in range(source.first[variable], source.first[variable + 1]):
                    if clearing:
                        seen[literal] = False
                    elif alive[literal] and not seen[literal]:
                        alive[literal] = False
                        changed[variable] = sweep
                        dropped = True
    return dropped


@entry
def free_scopes(source: Source, kept: Kept) -> None:
    """Fill in each table's variables that still have a choice, ascending and once each."""
    end = 0
    for table in range(len(source.table_start)):
        begin = end
        for edge in range(source.scope_start[table], source.scope_start[table + 1]):
            variable = source.scope[edge]
            fresh = kept.start[variable + 1] - kept.start[variable] > 1
            for place in range(begin, end):
                fresh &= kept.scope[place] != variable
            if fresh:
                place = end
                while place > begin and kept.scope[place - 1] > variable:
                    kept.scope[place] = kept.scope[place - 1]
                    place -= 1
                kept.scope[place] = variable
                end += 1
        kept.scope_start[table + 1] = end


@entry
def find_hosts(
    kept: Kept, member_start: Ints, members: Ints32, latest: Ints32, host: Ints32
) -> None:
    """Give each table the table that it is added into: the widest one that covers its scope.

    `members` lists the tables of each variable, widest first.
    """
    start, scope = kept.scope_start, kept.scope
    for variable in range(len(member_start) - 1):
        begin = member_start[variable]
        for member in range(begin, member_start[variable + 1]):
            table = members[member]
            arity = start[table + 1] - start[table]
            if arity < 2 or scope[start[table]] != variable:
                continue
            if arity == 2:
                other = scope[start[table] + 1]
                twin = latest[other]
                if twin >= 0 and scope[start[twin]] == variable:
                    host[table] = host[twin]
                    continue
                latest[other] = table
            for rival in range(begin, member):
                wide = members[rival]
                if start[wide + 1] - start[wide] < 3 or rival - begin > _HOST_TRIES:
                    break
                place = start[table]
                for edge in range(start[wide], start[wide + 1]):
                    place += place < start[table + 1] and scope[edge] == scope[place]
                if place == start[table + 1]:
                    host[table] = host[wide]
                    break


@inlined
def _add_table(
    source: Source, kept: Kept, table: int, host: int, index: Ints32, into: Floats, offset: int
) -> None:
    """Add a table, cut down to the kept values, to one over the free scope of `host`."""
    begin, end = source.scope_start[table], source.scope_start[table + 1]
    base, stride = source.table_start[table], 1
    for edge in range(end - 1, begin - 1, -1):
        variable = source.scope[edge]
        base += stride * kept.value[kept.start[variable]]
        stride *= source.size[variable]
    index[0], filled = 0, 1
    for place in range(kept.scope_start[host + 1] - 1, kept.scope_start[host] - 1, -1):
        variable = kept.scope[place]
        step, stride = 0, 1
        for edge in range(end - 1, begin - 1, -1):
            step += stride * (source.scope[edge] == variable)
            stride *= source.size[source.scope[edge]]
        values = kept.start[variable]
        count = kept.start[variable + 1] - values
        for value in range(1, count):
            shift = step * (kept.value[values + value] - kept.value[values])
            for k in range(filled):
                index[at(value * filled + k)] = index[k] + shift
        filled *= count
    for k in range(filled):
        into[at(offset + k)] += source.costs[at(base + index[k])]


@inlined
def _share(bits: Array, recent: Ints, offset: int, entries: int) -> int:
    """Where an earlier table with the same entries starts, or else `offset`."""
    code = np.uint64(entries)
    for k in range(entries):
        word = bits[at(offset + k)]
        code = (code + (word ^ (word >> np.uint64(37)))) * np.uint64(0x9E3779B97F4A7C15)
    slot = code >> np.uint64(48)
    earlier: int = recent[slot]
    same = earlier >= 0 and earlier + entries <= offset
    k = 0
    while same and k < entries:
        same = bits[earlier + k] == bits[offset + k]
        k += 1
    if same:
        return earlier
    recent[slot] = offset
    return offset


@bundle
class Merged(NamedTuple):
    """What `merge_tables` fills in. All but `unary` are by table, and set for hosts only."""

    unary: Floats  # by kept value
    table_start: Ints
    flipped_start: Ints
    floor: Floats
    peak: Floats


@entry
def merge_tables(
    source: Source,
    kept: Kept,
    guest_start: Ints,
    guests: Ints32,
    merged: Merged,
    pool: Floats,
    bits: Array,
    recent: Ints,
    index: Ints32,
    resume: int,
    used: int,
) -> tuple[int, int]:
    """Add up each host's guests in `pool`, less their minimum; `bits` views it as integers.

    Returns the table to resume from, which is early if the pool is full, and the entries used.
    """
    for host in range(resume, len(source.table_start)):
        if guest_start[host] == guest_start[host + 1]:
            continue
        begin, end = kept.scope_start[host], kept.scope_start[host + 1]
        entries, columns = ONE, ONE
        for place in range(begin, end):
            columns = kept.start[kept.scope[place] + 1] - kept.start[kept.scope[place]]
            entries *= columns
        if used + 2 * entries > len(pool):
            return host, used
        for k in range(entries):
            pool[at(used + k)] = 0.0
        for guest in range(guest_start[host], guest_start[host + 1]):
            _add_table(source, kept, guests[guest], host, index, pool, used)
        if end - begin == 1:
            for k in range(entries):
                merged.unary[kept.start[kept.scope[begin]] + k] += pool[used + k]
            continue
        floor, peak = np.inf, 0.0
        for k in range(entries):
            floor = least(floor, pool[at(used + k)])
        merged.floor[host] = floor
        if floor == np.inf:
            continue
        for k in range(entries):
            pool[at(used + k)] -= floor
            peak = most(peak, pool[at(used + k)])
        if peak == 0:
            continue
        peak = 0.0
        for k in range(entries):
            peak = most(peak, pool[at(used + k)] if pool[at(used + k)] < np.inf else 0.0)
        merged.peak[host] = peak
        start = merged.table_start[host] = _share(bits, recent, used, entries)
        used += entries * (start == used)
        if end - begin == 2:
            lines = entries // columns
            for line in range(lines):
                for k in range(columns):
                    pool[at(used + k * lines + line)] = pool[at(start + line * columns + k)]
            start = merged.flipped_start[host] = _share(bits, recent, used, entries)
            used += entries * (start == used)
    return len(source.table_start), used


@entry
def link_tables(graph: Graph, flipped_start: Ints, cursor: Ints) -> None:
    """Fill in the strides and links. `cursor` comes in as a copy of `link_start`."""
    for factor in range(len(graph.table_start)):
        begin, end = graph.scope_start[factor], graph.scope_start[factor + 1]
        stride = 1
        for edge in range(end - 1, begin - 1, -1):
            variable = graph.scope[edge]
            graph.stride[edge] = stride
            stride *= graph.size[variable]
            link = cursor[variable]
            cursor[variable] += 1
            graph.link_edge[link] = edge
            graph.link_factor[link] = factor
            graph.link_other[link] = graph.scope[begin + end - 1 - edge] if end - begin == 2 else -1
            leading = edge == begin
            graph.link_table[link] = graph.table_start[factor] if leading else flipped_start[factor]
