"""The kernel that exchanges two values along Kempe chains."""

from typing import NamedTuple

from negent.core.arrays import Floats, Ints32
from negent.core.jit import inlined
from negent.teams.inference._local_search import Chain, exponential, keep_if_best, move
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import IntMatrix, at, entry, int64
from negent.teams.model.graph import Graph, Rows, penalty


@bundle
class Classes(NamedTuple):
    """Variables by the meaning of their value, which is called its *symbol*."""

    ties: IntMatrix  # by two variables: 1 if they must differ, + 2 * (1 + their table's start)
    value_of: IntMatrix  # by symbol and variable; -1 if it has none
    members: IntMatrix  # by symbol
    sizes: Ints32  # of `members`
    totals: Floats  # of the sums
    chain: IntMatrix  # work space: a variable, its side (0 or 1), its old value and its new one


@inlined
def _recount(graph: Graph, sums: Rows, classes: Classes, begin: int, end: int, way: float) -> float:
    """Take a chain to its new values (1) or back (-1) in the sums. Returns their change of cost."""
    change, chain = 0.0, classes.chain
    for k in range(begin, end):
        for column in range(2, 4):
            literal = graph.first[at(chain[k, 0])] + chain[k, column]
            for use in range(sums.use_start[at(literal)], sums.use_start[at(literal + 1)]):
                which = int64(sums.use_row[at(use)])
                change -= penalty(sums, which, classes.totals[at(which)])
                classes.totals[at(which)] += way * (2 * column - 5) * sums.use_coefficient[at(use)]
                change += penalty(sums, which, classes.totals[at(which)])
    return change


@entry
def sweep_chains(
    graph: Graph, sums: Rows, state: Chain, classes: Classes, temperatures: Floats, slack: float
) -> float:
    """At each temperature and for each two symbols, try to exchange them along each chain.

    A chain is a connected set of variables that have one of the two and must differ, so exchanging
    keeps them different; in a permutation it is a swap. `slack` is the most that sums can gain.
    Returns the work.
    """
    ties, value_of, members = classes.ties, classes.value_of, classes.members
    count, chain = classes.sizes, classes.chain
    decision, local, cost, work = state.decision, state.local, state.costs[0], 0.0
    for temperature in temperatures:
        for one in range(len(count)):
            for two in range(one):
                total, begin, changed = 0, 0, False
                for side in range(2):
                    symbol, other = (two, one) if side else (one, two)
                    for k in range(count[at(symbol)]):
                        variable = members[at(symbol), at(k)]
                        chain[at(total), 0], chain[at(total), 1] = variable, side
                        chain[at(total), 2] = decision[at(variable)]
                        chain[at(total), 3], total = value_of[at(other), at(variable)], total + 1
                work += 8 + total * (6 + 1.3 * total)
                while begin < total:
                    k, end, change, possible = begin, begin + 1, 0.0, True
                    while k < end:
                        variable, old, new = chain[at(k), 0], chain[at(k), 2], chain[at(k), 3]
                        possible &= new >= 0
                        for j in range(end, total):
                            if ties[at(variable), at(chain[at(j), 0])] & 1:
                                for column in range(4 if j > end else 0):
                                    held = chain[at(j), column]
                                    chain[at(j), column] = chain[at(end), column]
                                    chain[at(end), column] = held
                                end += 1
                        if possible:
                            first = graph.first[at(variable)]
                            change += local[at(first + new)] - local[at(first + old)]
                            # Local costs take the earlier members to stay, but they move too.
                            for j in range(begin, k):
                                partner = chain[at(j), 0]
                                start = (ties[at(variable), at(partner)] >> 1) - 1
                                if start >= 0:
                                    size, table = graph.size[at(partner)], graph.table
                                    now, was = start + new * size, start + old * size
                                    goes, stays = chain[at(j), 3], chain[at(j), 2]
                                    change += table[at(now + goes)] - table[at(now + stays)]
                                    change += table[at(was + stays)] - table[at(was + goes)]
                        k += 1
                    allowed = temperature * exponential(state)
                    if possible and change <= allowed + slack:
                        change += _recount(graph, sums, classes, begin, end, 1.0)
                        if change <= allowed:
                            for k in range(begin, end):
                                work += 10 + move(
                                    graph, state, int64(chain[k, 0]), int64(chain[k, 3])
                                )
                                chain[k, 1] ^= 1
                            cost, changed = cost + change, True
                            keep_if_best(state, cost)
                        else:
                            _recount(graph, sums, classes, begin, end, -1.0)
                    begin = end
                if changed:
                    count[one] = count[two] = 0
                    for k in range(total):
                        symbol = two if chain[k, 1] else one
                        members[symbol, count[symbol]] = chain[k, 0]
                        count[symbol] += 1
    state.costs[0] = cost
    return work
