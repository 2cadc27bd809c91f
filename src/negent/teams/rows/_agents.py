"""Kernels in which each row answers the prices with its cheapest path, and the prices move.

A priced sum has a price p, a stiffness r and a *load*, the total of the rows' running averages. Its
augmented penalty has the slope p + r (load - limit), within the slopes of the true penalty.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Floats32, Ints, Ints32
from negent.core.jit import NO, ONE, YES, inlined, inner
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import (
    FloatMatrix,
    IntMatrix,
    Stream,
    at,
    below,
    entry,
    int64,
    least,
    most,
    uniform,
    unmasked,
)
from negent.teams.model.graph import growth

# The columns of `gauges`, by priced sum. CAP is the steepest slope, and CURVE a curved penalty's
# second derivative. SCALE multiplies the stiffness. A sum is SPREAD if a row has several variables
# in it. LEAST and MOST are the totals that it can reach, and TOTAL that of the present decision.
LOAD, PRICE, LOW, HIGH, CAP, CURVE, SCALE, SPREAD = range(8)
TOTAL, WEIGHT, SHAPE, MINE, STEP, MEAN, LEAST, MOST = range(8, 16)
# The columns of a schedule, by sweep. MODE says what an agent pays for a literal.
MODE, STIFFNESS, RATE, GAIN, NOISE, AVERAGED, HARDENING = range(7)
PERCEPTION, CONTROL, BOUND = range(3)


@bundle
class Automata(NamedTuple):
    """Rows end to end, as in `Row` and `Cells`. Literals are numbered layer by layer."""

    layer_start: Ints  # by row
    inner: Ints
    corridor: Ints
    final_start: Ints
    private_start: Ints  # the hard priced sums over this row alone
    first: Ints  # by layer
    node_start: Ints
    low: Ints
    high: Ints
    arc_start: Ints  # by node
    value: Ints32  # by arc
    target: Ints32
    cost: Floats32
    final: Floats32
    unary: Floats  # by literal
    shift: Ints
    allowed: Ints
    use_start: Ints
    use_sum: Ints32
    use_amount: Floats


@bundle
class State(NamedTuple):
    decision: Ints32  # by layer
    best: Ints32
    shares: Floats  # by literal: the running average of the decision
    rules_cost: Floats  # by row: of its arcs and last cell; infinite until it has a path
    record: Floats  # the cost of `best`
    gauges: FloatMatrix
    turns: Ints
    stream: Stream


@bundle
class Space(NamedTuple):
    """For one row. `to_go` holds the least cost to the end, by layer, node and cell."""

    plain: Floats  # by literal: its cost, without the prices of private sums
    regret: Floats32  # with them, less the layer's least
    ranges: IntMatrix  # before each layer: first cell, last cell + 1, and start in `to_go`
    to_go: Floats32
    masks: Floats32  # by value: infinite at the cells from which it is not allowed
    masked: Ints
    amounts: FloatMatrix  # by value, then two of what is still to come; by private sum
    paths: FloatMatrix  # two beams; see `_forward`
    back: IntMatrix  # by layer and place in the beam: the place before, and the value
    path: Ints32
    free_totals: Floats


@inlined
def _excess(gauges: FloatMatrix, which: int, load: float, stiffness: float) -> tuple[float, float]:
    """How far a sum presses down, and up, before its penalty's slopes limit that."""
    price = gauges[at(which), PRICE]
    over = price + stiffness * (load - gauges[at(which), HIGH])
    return most(over, 0.0), most(stiffness * (gauges[at(which), LOW] - load) - price, 0.0)


@inlined
def _give(gauges: FloatMatrix, which: int, stiffness: float) -> float:
    curve = gauges[at(which), CURVE]
    return curve / (curve + stiffness) if curve else 1.0


@inlined
def _slope(gauges: FloatMatrix, which: int, stiffness: float) -> float:
    stiffness *= gauges[at(which), SCALE]
    over, under = _excess(gauges, which, gauges[at(which), LOAD], stiffness)
    cap = gauges[at(which), CAP]
    return _give(gauges, which, stiffness) * (least(over, cap) - least(under, cap))


@inlined
def _added_penalty(gauges: FloatMatrix, which: int, amount: float, stiffness: float) -> float:
    """What an amount adds to the augmented penalty of the other rows' load."""
    stiffness *= gauges[at(which), SCALE]
    others, cap, area = (
        gauges[at(which), LOAD] - gauges[at(which), MINE],
        gauges[at(which), CAP],
        0.0,
    )
    for load in (others, others + amount):
        over, under = _excess(gauges, which, load, stiffness)
        slope = least(over + under, cap)
        area = slope * (over + under - slope / 2) - area
    return _give(gauges, which, stiffness) * area / stiffness  # type: ignore[no-any-return]


@inlined
def _charge(gauges: FloatMatrix, which: int) -> tuple[float, int]:
    """A sum's true cost if it is soft, and whether it is broken if it is hard."""
    total, weight = gauges[at(which), TOTAL], gauges[at(which), WEIGHT]
    distance = most(most(gauges[at(which), LOW] - total, total - gauges[at(which), HIGH]), 0.0)
    if weight == np.inf:
        return 0.0, int64(distance > 0)
    return weight * growth(distance, np.int32(gauges[at(which), SHAPE])), 0


@inner
def _price(rows: Automata, state: State, space: Space, row: int, stage: Floats) -> float:
    """Fill in the cost of each literal. Returns what was taken off to make them regrets."""
    gauges, mode, stiffness, floors = state.gauges, stage[MODE], stage[STIFFNESS], 0.0
    base, private = rows.first[rows.layer_start[row]], rows.private_start[row]
    for layer in range(rows.layer_start[row], rows.layer_start[row + 1]):
        begin, end, floor = rows.first[layer], rows.first[layer + 1], np.inf
        for literal in range(begin, end if mode == CONTROL else begin):
            for use in range(rows.use_start[literal], rows.use_start[literal + 1]):
                gauges[at(rows.use_sum[use]), MINE] += state.shares[literal] * rows.use_amount[use]
        for literal in range(begin, end):
            plain, own = rows.unary[literal] + stage[NOISE] * (2 * uniform(state.stream) - 1), 0.0
            for use in range(rows.use_start[literal], rows.use_start[literal + 1]):
                which, amount = int64(rows.use_sum[at(use)]), rows.use_amount[at(use)]
                if mode == BOUND or (mode == CONTROL and which >= private):
                    own += amount * gauges[at(which), PRICE]
                elif mode == PERCEPTION or gauges[at(which), SPREAD]:
                    plain += amount * _slope(gauges, which, stiffness)
                else:
                    plain += _added_penalty(gauges, which, amount, stiffness)
            space.plain[literal - base], space.amounts[literal - begin, 0] = plain, plain + own
            floor = least(floor, plain + own)
        for literal in range(begin, end):
            space.regret[literal - base] = least(space.amounts[literal - begin, 0] - floor, 1e30)
        for use in range(rows.use_start[begin], rows.use_start[end]):
            gauges[at(rows.use_sum[use]), MINE] = 0.0
        floors += floor
    return floors


@inner
def _backward(rows: Automata, state: State, space: Space, row: int, narrow: bool) -> float:
    """Fill in `to_go`; if `narrow`, in a corridor around the present path. Returns the work."""
    begin, inner, corridor = rows.layer_start[row], rows.inner[row], rows.corridor[row]
    layers, ranges, to_go = rows.layer_start[row + 1] - begin, space.ranges, space.to_go
    ranges[0, 0], ranges[0, 1], ranges[0, 2], cell, widest = 0, 1, 0, 0, 1
    for k in range(layers):
        layer = begin + k
        low, high = rows.low[layer], rows.high[layer]
        if narrow:
            cell += rows.shift[rows.first[layer] + state.decision[layer]]
            middle = cell - cell % inner
            low, high = max(low, middle - corridor), min(high, middle + corridor + inner)
        nodes = rows.node_start[layer + 1] - rows.node_start[layer]
        ranges[k + 1, 0], ranges[k + 1, 1], widest = low, high, max(widest, high - low)
        ranges[k + 1, 2] = ranges[k, 2] + nodes * (ranges[k, 1] - ranges[k, 0])
    final = rows.final_start[row] + ranges[layers, 0] - rows.low[begin + layers - 1]
    for cell in range(ranges[layers, 1] - ranges[layers, 0]):
        to_go[ranges[layers, 2] + cell] = rows.final[final + cell]
    for value in range(len(space.masked)):
        space.masked[value] = -1

    work = 0.0
    for k in range(layers - 1, -1, -1):
        first, regrets = rows.first[begin + k], rows.first[begin + k] - rows.first[begin]
        for value in range(rows.first[begin + k + 1] - first):
            bits = rows.allowed[first + value]
            if bits != -1 and bits != space.masked[value]:
                space.masked[value], mask = bits, value * widest
                for cell in range(inner):
                    for copy in range(mask + cell, mask + widest, inner):
                        space.masks[at(copy)] = 0.0 if bits >> cell & 1 else np.inf
        low, width, here = (
            int64(ranges[k, 0]),
            int64(ranges[k, 1] - ranges[k, 0]),
            int64(ranges[k, 2]),
        )
        next_low, next_width = ranges[k + 1, 0], ranges[k + 1, 1] - ranges[k + 1, 0]
        for place in range(here, ranges[k + 1, 2]):
            to_go[at(place)] = np.inf
        for node in range(rows.node_start[begin + k], rows.node_start[begin + k + 1]):
            cost, end = np.float32(np.inf), rows.arc_start[at(node + 1)]
            for arc in range(rows.arc_start[at(node)], end):
                value, target = rows.value[at(arc)], rows.target[at(arc)]
                shift, bits = rows.shift[at(first + value)], rows.allowed[at(first + value)]
                cost = least(cost, space.regret[at(regrets + value)] + rows.cost[at(arc)])  # type: ignore[assignment, arg-type]
                if arc + 1 < end and rows.target[at(arc + 1)] == target:
                    twin = at(first + rows.value[at(arc + 1)])
                    if rows.shift[twin] == shift and rows.allowed[twin] == bits:
                        continue
                offset = low + shift - next_low
                skip = max(-offset, 0)
                count = min(width, next_width - offset) - skip
                to, source = here + skip, ranges[k + 1, 2] + target * next_width + offset + skip
                if bits == -1:
                    for i in range(count):
                        to_go[at(to + i)] = least(
                            unmasked(to_go[at(to + i)]), to_go[at(source + i)] + cost
                        )
                else:
                    mask = value * widest + skip
                    for i in range(count):
                        through = to_go[at(source + i)] + cost + space.masks[at(mask + i)]
                        to_go[at(to + i)] = least(unmasked(to_go[at(to + i)]), through)
                cost, work = np.float32(np.inf), work + 8 + 0.1 * width
            here += width
    return work


# The columns of `paths`, before the totals of the private sums.
_NODE, _CELL, _PAID, _RULES, _SCORE, _MARK, _TOTALS = range(7)


@inner
def _forward(rows: Automata, state: State, space: Space, row: int, beam: int, guarded: bool) -> int:
    """Beam search, guided by `to_go`; if `guarded`, within the limits of the private sums.

    Returns the place in `paths` of the best path, which is also put in `path`; or -1.
    """
    gauges, paths, amounts, ranges = state.gauges, space.paths, space.amounts, space.ranges
    begin, inner, private = rows.layer_start[row], rows.inner[row], rows.private_start[row]
    layers, limits = rows.layer_start[row + 1] - begin, rows.private_start[row + 1] - private
    for column in range(_TOTALS + limits):
        paths[0, column] = 0.0
    for j in range(limits):
        amounts[-2, j], amounts[-1, j] = gauges[private + j, LEAST], gauges[private + j, MOST]
    count, here, there = 1, 0, beam
    for k in range(layers):
        first, size = rows.first[begin + k], rows.first[begin + k + 1] - rows.first[begin + k]
        for value in range(size if limits else 0):
            for j in range(limits):
                amounts[value, j] = 0.0
            for use in range(rows.use_start[first + value], rows.use_start[first + value + 1]):
                if rows.use_sum[use] >= private:
                    amounts[value, rows.use_sum[use] - private] = rows.use_amount[use]
        for j in range(limits if guarded else 0):
            smallest, largest = np.inf, -np.inf
            for value in range(size):
                smallest = least(smallest, amounts[value, j])
                largest = most(largest, amounts[value, j])
            amounts[-2, j] -= smallest
            amounts[-1, j] -= largest
        low, width, made, worst = ranges[k + 1, 0], ranges[k + 1, 1] - ranges[k + 1, 0], 0, there
        for place in range(here, here + count):
            node, cell = (
                rows.node_start[begin + k] + int64(paths[place, _NODE]),
                int64(paths[place, _CELL]),
            )
            bit = cell % inner
            for arc in range(rows.arc_start[node], rows.arc_start[node + 1]):
                value, target = rows.value[at(arc)], rows.target[at(arc)]
                reached = cell + rows.shift[at(first + value)]
                if not (
                    low <= reached < low + width and rows.allowed[at(first + value)] >> bit & 1
                ):
                    continue
                paid = paths[place, _PAID] + rows.cost[at(arc)]
                paid += space.regret[at(first - rows.first[begin] + value)]
                score = paid + space.to_go[at(ranges[k + 1, 2] + target * width + reached - low)]
                if score >= (paths[worst, _SCORE] if made == beam else np.inf):
                    continue
                mark, fits = 0.0, True
                for j in range(limits if guarded else 0):
                    total = paths[place, _TOTALS + j] + amounts[value, j]
                    fits &= total + amounts[-2, j] <= gauges[private + j, HIGH]
                    fits &= total + amounts[-1, j] >= gauges[private + j, LOW]
                    mark = 7.3 * mark + total
                chosen = worst if made == beam else there + made
                for rival in range(there, there + made):
                    alike = paths[rival, _NODE] == target and paths[rival, _CELL] == reached
                    if alike and paths[rival, _MARK] == mark:
                        chosen, fits = rival, fits and score < paths[rival, _SCORE]
                if not fits:
                    continue
                made += chosen == there + made
                paths[chosen, _NODE], paths[chosen, _CELL], paths[chosen, _MARK] = (
                    target,
                    reached,
                    mark,
                )
                paths[chosen, _PAID], paths[chosen, _SCORE] = paid, score
                paths[chosen, _RULES] = paths[place, _RULES] + rows.cost[at(arc)]
                for j in range(limits):
                    paths[chosen, _TOTALS + j] = paths[place, _TOTALS + j] + amounts[value, j]
                space.back[k * beam + chosen - there, 0] = place - here
                space.back[k * beam + chosen - there, 1] = value
                for rival in range(there, there + made):
                    worst = rival if paths[rival, _SCORE] > paths[worst, _SCORE] else worst
        count, here, there = made, there, here
    best = -1
    for place in range(here, here + count):
        paths[place, _RULES] += paths[place, _SCORE] - paths[place, _PAID]
        for j in range(limits):
            paths[place, _SCORE] -= gauges[private + j, PRICE] * paths[place, _TOTALS + j]
        best = place if best < 0 or paths[place, _SCORE] < paths[best, _SCORE] else best
    place = best - here
    for k in range(layers - 1 if count else -1, -1, -1):
        place, space.path[k] = space.back[k * beam + place, 0], space.back[k * beam + place, 1]
    return best


@inlined
def _wish(gauges: FloatMatrix, which: int, total: float) -> float:
    """Whether a private price should rise (1) or fall (-1), given the total that it led to."""
    price, low, high = gauges[which, PRICE], gauges[which, LOW], gauges[which, HIGH]
    return 1.0 * (total > (low if price < 0 else high)) - (total < (high if price > 0 else low))  # type: ignore[no-any-return]


@inner
def _respond(
    rows: Automata, state: State, space: Space, row: int, beam: int, steps: Floats
) -> float:
    """The row's answer in control: in `path`, with the cost of its rules as the result."""
    gauges, private, begin = state.gauges, rows.private_start[row], rows.layer_start[row]
    limits, layers = rows.private_start[row + 1] - private, rows.layer_start[row + 1] - begin
    place = _forward(rows, state, space, row, ONE, NO)
    settled, rules_cost = True, space.paths[place, _RULES] if place >= 0 else np.inf
    if place < 0 or limits == 0:
        return rules_cost
    fits, fitted = True, state.rules_cost[row] < np.inf
    for j in range(limits):
        total = space.free_totals[j] = space.paths[place, _TOTALS + j]
        settled &= _wish(gauges, private + j, total) == 0
        fits &= gauges[private + j, LOW] <= total <= gauges[private + j, HIGH]
        fitted &= _charge(gauges, private + j)[1] == 0
    if settled:
        return rules_cost
    place = _forward(rows, state, space, row, beam, YES)
    fits, rules_cost = fits or place >= 0, space.paths[place, _RULES] if place >= 0 else rules_cost
    for which in range(private, private + limits):
        wish, last = _wish(gauges, which, space.free_totals[which - private]), gauges[which, STEP]
        size = abs(last) * (steps[1] if wish * last > 0 else steps[2])
        step, was = (
            wish * most(size, steps[0] * np.sqrt(gauges[which, SCALE])),
            gauges[which, PRICE],
        )
        gauges[which, PRICE], gauges[which, STEP] = (
            0.0 if was * (was + step) < 0 else was + step,
            step,
        )
    gain = state.rules_cost[row] - rules_cost
    for k in range(layers):
        first = rows.first[begin + k] - rows.first[begin]
        gain += space.plain[first + state.decision[begin + k]] - space.plain[first + space.path[k]]
    return np.inf if fitted and (gain < 0 or not fits) else rules_cost


@inlined
def _count(rows: Automata, gauges: FloatMatrix, literal: int, sign: float) -> tuple[float, int]:
    """Add a literal to the totals, or take it away. Returns the change of cost and of breaches."""
    cost, broken = sign * rows.unary[literal], 0
    for use in range(rows.use_start[literal], rows.use_start[literal + 1]):
        which = int64(rows.use_sum[use])
        before = _charge(gauges, which)
        gauges[which, TOTAL] += sign * rows.use_amount[use]
        after = _charge(gauges, which)
        cost, broken = cost + after[0] - before[0], broken + after[1] - before[1]
    return cost, broken


@entry
def move_prices(gauges: FloatMatrix, shared: int, stage: Floats) -> None:
    """Of all sums in perception; in control, of the first `shared`, as rows move their own."""
    for which in range(len(gauges) if stage[MODE] == PERCEPTION else shared):
        slope = _slope(gauges, which, stage[STIFFNESS])
        gauges[which, PRICE] += stage[RATE] * (slope - gauges[which, PRICE])
        gauges[which, MEAN] += stage[AVERAGED] * (gauges[which, PRICE] - gauges[which, MEAN])
        if _charge(gauges, which)[1]:
            gauges[which, SCALE] = least(gauges[which, SCALE] * stage[HARDENING], 1e12)


@entry
def sweep(
    rows: Automata, state: State, space: Space, schedule: FloatMatrix, beam: int, steps: Floats
) -> float:
    """For each line of the schedule, the rows answer in a random order, and the prices move.

    `best` is kept after every answer. Returns the work.
    """
    gauges, decision, turns, work = state.gauges, state.decision, state.turns, 0.0
    for line in range(len(schedule)):
        stage, cost, broken = schedule[line], 0.0, 0
        for which in range(len(gauges)):
            cost, broken = cost + _charge(gauges, which)[0], broken + _charge(gauges, which)[1]
        for layer in range(len(decision)):
            cost += rows.unary[rows.first[layer] + decision[layer]]
        for row in range(len(turns)):
            known = state.rules_cost[row] < np.inf
            cost, broken = cost + (state.rules_cost[row] if known else 0.0), broken + (not known)
            other = below(state.stream, row + 1)
            turns[row], turns[other] = turns[other], turns[row]
        for row in turns:
            known, begin = state.rules_cost[row] < np.inf, rows.layer_start[row]
            _price(rows, state, space, row, stage)
            work += _backward(rows, state, space, row, known)
            if stage[MODE] == CONTROL:
                rules_cost = _respond(rows, state, space, row, beam, steps)
            else:
                place = _forward(rows, state, space, row, ONE, NO)
                rules_cost = space.paths[place, _RULES] if place >= 0 else np.inf
            if rules_cost < np.inf:
                cost += rules_cost - (state.rules_cost[row] if known else 0.0)
                state.rules_cost[row], broken = rules_cost, broken - (not known)
            for layer in range(begin, rows.layer_start[row + 1]):
                first, old = rows.first[layer], decision[layer]
                if rules_cost < np.inf and space.path[layer - begin] != old:
                    decision[layer] = space.path[layer - begin]
                    for literal, sign in ((first + old, -1.0), (first + decision[layer], 1.0)):
                        change = _count(rows, gauges, literal, sign)
                        cost, broken = cost + change[0], broken + change[1]
                for literal in range(first, rows.first[layer + 1]):
                    gap = (literal == first + decision[layer]) - state.shares[literal]
                    if gap:
                        gap *= stage[GAIN] if known and abs(gap) > 1e-6 else 1.0
                        state.shares[literal] += gap
                        for use in range(rows.use_start[literal], rows.use_start[literal + 1]):
                            gauges[at(rows.use_sum[use]), LOAD] += gap * rows.use_amount[use]
            if not broken and cost < state.record[0]:
                state.record[0] = cost
                for layer in range(len(decision)):
                    state.best[layer] = decision[layer]
        move_prices(gauges, rows.private_start[0], stage)
        guarded = stage[MODE] == CONTROL and rows.private_start[0] < len(gauges)
        work += (
            10 * len(rows.use_sum) + 10 * len(gauges) + (70 + 35 * beam * guarded) * len(decision)
        )
    return work


@entry
def least_cost(rows: Automata, state: State, space: Space, stage: Floats) -> tuple[float, float]:
    """No choice of the rows costs less at the present prices. Also returns the work."""
    total, work = 0.0, 10.0 * len(rows.use_sum)
    for row in range(len(state.turns)):
        total += _price(rows, state, space, row, stage)
        work += _backward(rows, state, space, row, NO)
        # Regrets are not negative, so each rounding to single precision is a share of the result.
        roundings = 4 * (rows.layer_start[row + 1] - rows.layer_start[row] + 1)
        total += space.to_go[0] * (1 - roundings * 2.0**-24) - roundings * 2.0**-149
    return total, work
