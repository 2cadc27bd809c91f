"""Kernels that group variables into rows, and put each row in order."""

from typing import NamedTuple

from negent.core.arrays import Bools, Floats, Ints, Ints32
from negent.core.jit import inlined
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import entry

MAX_ROW = 2**13


@bundle
class Hypergraph(NamedTuple):
    """The variables of each factor, and the factors of each variable, both ascending."""

    start: Ints
    variable: Ints32
    link_start: Ints
    factor: Ints32


@bundle
class Groups(NamedTuple):
    """Each variable's group, named by its first member; members as a linked list, to -1."""

    group: Ints
    following: Ints
    size: Ints


@entry
def count_overlaps(web: Hypergraph, overlap: Floats) -> None:
    """For each factor: how many factors hold a pair of its variables, over a few pairs."""
    for factor in range(len(overlap)):
        begin, end, pairs = web.start[factor], web.start[factor + 1] - 1, 0
        for edge in range(begin, end, 1 + (end - begin) // 4):
            one, two = web.variable[edge], web.variable[edge + 1]
            i, j = web.link_start[one], web.link_start[two]
            while i < web.link_start[one + 1] and j < web.link_start[two + 1]:
                a, b = web.factor[i], web.factor[j]
                overlap[factor] += a == b
                i, j = i + (a <= b), j + (b <= a)
            pairs += 1
        overlap[factor] /= pairs


@inlined
def _tally(web: Hypergraph, groups: Groups, member: int, tally: Ints, amount: int) -> int:
    links = 0
    while member >= 0:
        for link in range(web.link_start[member], web.link_start[member + 1]):
            tally[web.factor[link]] += amount
            links += 1
        member = groups.following[member]
    return links


@inlined
def _side_by_side(web: Hypergraph, groups: Groups, one: int, two: int, tally: Ints) -> int:
    """Whether wider factors tie two groups variable to variable all along, as days tie people.

    Returns the work, negated if they do.
    """
    work = 1 + _tally(web, groups, one, tally, 1) + _tally(web, groups, two, tally, MAX_ROW + 1)
    member, tied = two, 0
    while member >= 0:
        thin = False
        for link in range(web.link_start[member], web.link_start[member + 1]):
            factor = web.factor[link]
            thin |= tally[factor] == MAX_ROW + 2 and web.start[factor + 1] - web.start[factor] > 2
        member, tied = groups.following[member], tied + thin
    _tally(web, groups, one, tally, -1)
    _tally(web, groups, two, tally, -MAX_ROW - 1)
    return -work if tied >= 3 and 8 * tied > groups.size[two] else work


@entry
def join(
    web: Hypergraph,
    factors: Ints,
    groups: Groups,
    hits: Ints,
    touched: Ints,
    tally: Ints,
    budget: int,
) -> bool:
    """Merge the groups of each factor in turn, unless it runs across them. False past `budget`.

    A factor runs across if it barely touches three groups, or if its two largest lie side by side.
    `hits` (by variable) and `tally` (by factor) are all 0.
    """
    group, following, size = groups.group, groups.following, groups.size
    for factor in factors:
        count = 0
        for edge in range(web.start[factor], web.start[factor + 1]):
            name = group[web.variable[edge]]
            if hits[name] == 0:
                touched[count], count = name, count + 1
            hits[name] += 1
        one, two, grazed, total = -1, -1, 0, 0
        for name in touched[:count]:
            grazed, total = grazed + (size[name] > 4 * hits[name]), total + size[name]
            hits[name] = 0
            if one < 0 or size[name] > size[one]:
                one, two = name, one
            elif two < 0 or size[name] > size[two]:
                two = name
        if count < 2 or grazed > 2 or total > MAX_ROW:
            continue
        work = _side_by_side(web, groups, one, two, tally) if size[two] >= 4 else 0
        budget -= abs(work)
        if budget < 0:
            return False
        for name in touched[: count if work >= 0 else 0]:
            if name != one:
                member = name
                while following[member] >= 0:
                    group[member], member = one, following[member]
                group[member], following[member], following[one] = one, following[one], name
                size[one] += size[name]
    return True


@entry
def arrange(
    web: Hypergraph, seeds: Ints, order: Ints, gain: Floats, placed: Ints, seen: Bools, closes: Ints
) -> None:
    """Order the variables so that few factors are open: next comes the one that closes most.

    `gain` starts as minus the factors of each variable. It grows at each step by those that the
    variable `closes`, so that none lags behind. The variables that wait are kept in `order` itself,
    after those that are placed; when none waits, the next of `seeds` does.
    """
    waiting, seed = 0, 0
    for place in range(len(order)):
        if waiting == place:
            while seen[seeds[seed]]:
                seed += 1
            order[waiting], seen[seeds[seed]], waiting = seeds[seed], True, waiting + 1
        best = place
        for k in range(place, waiting):
            gain[order[k]] += closes[order[k]]
            best = k if gain[order[k]] > gain[order[best]] else best
        chosen = order[best]
        order[best], order[place] = order[place], chosen
        for link in range(web.link_start[chosen], web.link_start[chosen + 1]):
            factor = web.factor[link]
            placed[factor] += 1
            arity = web.start[factor + 1] - web.start[factor]
            rise = 0.1 / arity + (placed[factor] == 1)
            for other in web.variable[web.start[factor] : web.start[factor + 1]]:
                gain[other] += rise
                closes[other] += placed[factor] == arity - 1
                if not seen[other]:
                    order[waiting], seen[other], waiting = other, True, waiting + 1
