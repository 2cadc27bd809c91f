"""The activation kernel, a weighted chart parser: a record in, its activations and links out."""

import math

import numpy as np

from negent.core.arrays import Array, Ints
from negent.core.jit import inner
from negent.patterns.network._layout import (
    BANNED_WEIGHT,
    BLANK,
    CLAIM,
    FIRST_CLAIM,
    LINKS_END,
    MERGED,
    SYMBOL,
    WAITING_END,
    ZERO_WEIGHT,
    Arena,
    Circuit,
    Inputs,
    as_index,
    find_join,
)

FULL = -1
_LONGEST = 1 << 30


@inner
def _add(
    links: Array, count: int, unit: int, start: int, previous: int, source: int, weight: int
) -> int:
    """Past the arena's end the last row is overwritten; the caller sees that from the count."""
    link = links[min(count, len(links) - 1)]
    link["unit"], link["start"] = unit, start
    link["previous"], link["input"] = previous, source
    link["weight"], link["context"] = weight, ZERO_WEIGHT
    return count + 1


@inner
def _push(queue: Ints, size: int, key: int, link: int) -> None:
    while size > 0 and queue[(size - 1) >> 1, 0] > key:
        parent = (size - 1) >> 1
        queue[size, 0], queue[size, 1] = queue[parent, 0], queue[parent, 1]
        size = parent
    queue[size, 0], queue[size, 1] = key, link


@inner
def _pop(queue: Ints, size: int) -> int:
    """Remove the first link from a heap that then has `size` rows."""
    first: int = queue[0, 1]
    key, link = queue[size, 0], queue[size, 1]
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and queue[child + 1, 0] < queue[child, 0]:
            child += 1
        if queue[child, 0] >= key:
            break
        queue[hole, 0], queue[hole, 1] = queue[child, 0], queue[child, 1]
        hole = child
    queue[hole, 0], queue[hole, 1] = key, link
    return first


@inner
def log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@inner
def link_record(circuit: Circuit, inputs: Inputs, record: int, arena: Arena, sums: bool) -> int:
    """Fire every activation of a record. Returns their number, or FULL if the arena is too small.

    At each position, links wait in a queue: shorter spans first, and on one span inputs before
    their outputs. All links into one (unit, span) so leave the queue together, and merge into one
    activation with `best` = max and, if `sums`, `inside` = log-sum of previous + input + weights.
    """
    units, follows, joins, table, weights, plain_claim = circuit
    activations, links, queue, waiting, marks = arena
    symbols, offsets, classes, class_offsets, class_categories, clamps = inputs
    base, length = offsets[record], offsets[record + 1] - offsets[record]
    if length >= len(marks):
        return FULL
    blank, zero, merged = as_index(BLANK), as_index(ZERO_WEIGHT), as_index(MERGED)
    fired, made, waits = as_index(1), as_index(0), 0

    for end in range(length + 1):
        queued, size = made, as_index(0)
        bare_first = bare_last = made
        first_claim = -1
        if end == 0:
            made = _add(links, made, as_index(plain_claim), merged, blank, blank, zero)
        else:
            made = _add(links, made, as_index(symbols[base + end - 1]), end - 1, blank, blank, zero)

        while True:
            if made >= len(links):
                return FULL
            while queued < made:
                start = links[queued]["start"]
                span = _LONGEST if start == MERGED else end - start
                _push(queue, size, span << 32 | units[links[queued]["unit"]]["order"], queued)
                size += 1
                queued += 1
            if size == 0:
                break

            key, best, inside, best_link = queue[0, 0], -np.inf, -np.inf, -1
            while size > 0 and queue[0, 0] == key:
                size -= 1
                index = _pop(queue, size)
                link = links[index]
                link["head"] = fired
                left, right = activations[link["previous"]], activations[link["input"]]
                weight = weights[link["weight"]] + weights[link["context"]]
                if sums:
                    link["share"] = left["inside"] + right["inside"] + weight
                    inside = link["share"] if best_link < 0 else log_add(inside, link["share"])
                score = left["best"] + right["best"] + weight
                if best_link < 0 or score > best or (score == best and index < best_link):
                    best, best_link = score, index
            unit_id, start = as_index(links[best_link]["unit"]), as_index(links[best_link]["start"])
            bonus = 0.0
            for row in range(len(clamps)):
                clamp = clamps[row]
                is_here = clamp["record"] == record and clamp["end"] == end
                if is_here and clamp["unit"] == unit_id and clamp["start"] == start:
                    bonus += clamp["bonus"]
            new = activations[fired]
            new["unit"], new["start"], new["end"], new["link"] = unit_id, start, end, best_link
            new["best"], new["inside"], new["bonus"] = best + bonus, inside + bonus, bonus
            new["probability"] = new["flow"] = 0.0
            unit = units[unit_id]

            first_waiting = marks[start - 1, WAITING_END] if start > 0 else 0
            awaited = start >= 0 and first_waiting < marks[start, FIRST_CLAIM]
            for row in range(unit["first"], unit["last"]):
                target, index = as_index(follows[row]["target"]), as_index(follows[row]["weight"])
                if awaited or not units[target]["idle"]:
                    made = _add(links, made, target, start, blank, fired, index)
            if unit["kind"] == SYMBOL and len(classes):
                own = classes[base + start]
                for row in range(class_offsets[own], class_offsets[own + 1]):
                    target = as_index(class_categories[row])
                    if awaited or not units[target]["idle"]:
                        made = _add(links, made, target, start, blank, fired, zero)
            if unit["feeds"]:
                for place in range(first_waiting, marks[start, WAITING_END]):
                    previous = as_index(waiting[place])
                    state = activations[previous]["unit"]
                    if units[state]["kind"] == CLAIM:
                        state = plain_claim
                    row = find_join(table, joins, as_index(state), unit_id)
                    origin = as_index(activations[previous]["start"])
                    while (
                        row >= 0
                        and joins[row]["source"] == state
                        and joins[row]["input"] == unit_id
                    ):
                        target, index = (
                            as_index(joins[row]["target"]),
                            as_index(joins[row]["weight"]),
                        )
                        made = _add(links, made, target, origin, previous, fired, index)
                        row += 1
            if unit["top"] >= 0:
                first_offer = made
                target, index = as_index(unit["claim"]), as_index(unit["top"])
                for place in range(marks[start, FIRST_CLAIM], marks[start, WAITING_END]):
                    previous = as_index(waiting[place])
                    made = _add(links, made, target, merged, previous, fired, index)
                    state = activations[previous]["unit"]
                    if state != plain_claim and made < len(links):
                        row = find_join(table, joins, as_index(state), unit_id)
                        if row >= 0:
                            links[made - 1]["context"] = joins[row]["weight"]
                if unit["kind"] == SYMBOL:
                    bare_first, bare_last = first_offer, made
            if unit["exhaustive"]:
                for row in range(bare_first, bare_last):
                    links[row]["weight"] = BANNED_WEIGHT
            if unit["waits"]:
                if first_claim < 0 and unit["kind"] == CLAIM:
                    first_claim = waits
                waiting[waits] = fired
                waits += 1
            fired += 1

        marks[end, WAITING_END], marks[end, LINKS_END] = waits, made
        marks[end, FIRST_CLAIM] = first_claim
    return fired


@inner
def feed_back(arena: Arena, length: int) -> float:
    """The outside pass: give each activation its probability, and return ln Z.

    Afterwards a link's `share` is its part of the probability of its head.
    """
    activations, links, _, waiting, marks = arena
    first, last = marks[length, FIRST_CLAIM], marks[length, WAITING_END]
    log_z: float = activations[waiting[first]]["inside"]
    for place in range(first + 1, last):
        log_z = log_add(log_z, activations[waiting[place]]["inside"])
    for place in range(first, last):
        claim = activations[waiting[place]]
        claim["probability"] = math.exp(claim["inside"] - log_z)

    for index in range(marks[length, LINKS_END] - 1, -1, -1):
        link = links[index]
        head = activations[link["head"]]
        shortfall = link["share"] - head["inside"] + head["bonus"]
        link["share"] = math.exp(shortfall) if shortfall else 1.0
        probability = head["probability"] * link["share"]
        activations[link["previous"]]["probability"] += probability
        activations[link["input"]]["probability"] += probability
    return log_z


@inner
def count_uses(arena: Arena, length: int, counts: Array) -> None:
    """Add each link's probability to `counts` at its weights: that is the gradient of ln Z."""
    for index in range(arena.marks[length, LINKS_END]):
        link = arena.links[index]
        probability = arena.activations[link["head"]]["probability"] * link["share"]
        counts[link["weight"]] += probability
        counts[link["context"]] += probability
