"""From the activation graph of each record to its best reading."""

import numpy as np

from negent.core.arrays import Array, Floats, Ints
from negent.core.jit import NO_ALLOCATION, inner, kernel
from negent.patterns.network._layout import (
    BLANK,
    CATEGORY,
    CLAIM,
    FIRST_CLAIM,
    LINKS_END,
    MERGED,
    PATTERN,
    WAITING_END,
    Arena,
    Circuit,
    Inputs,
    as_index,
)
from negent.patterns.network._linking import FULL, count_uses, feed_back, link_record

DONE, ARENA_FULL, OUTPUT_FULL = range(3)


@inner
def _opening(units: Array, activations: Array, links: Array, pattern: int) -> int:
    """The link by which the best form of a pattern activation took its first input."""
    link: int = activations[links[activations[pattern]["link"]]["input"]]["link"]
    while True:
        previous = links[link]["previous"]
        if previous == BLANK or units[activations[previous]["unit"]]["kind"] == CLAIM:
            return link
        link = activations[previous]["link"]


@inner
def _probability_from(units: Array, arena: Arena, pattern: int, start: int, fired: int) -> float:
    """The probability that a pattern activation, or one of its family, covers `start` to its end.

    Of a merged activation's probability, that is the part which flows back to this start.
    """
    activations, links, _, _, marks = arena
    family, end = units[activations[pattern]["unit"]]["family"], activations[pattern]["end"]
    first, last = pattern, pattern + 1
    while family and activations[first - 1]["end"] == end:
        first -= 1
    while family and last < fired and activations[last]["end"] == end:
        last += 1
    total, merged = 0.0, False
    for index in range(first, last):
        other = activations[index]
        if units[other["unit"]]["family"] == family and other["start"] == MERGED:
            other["flow"], merged = other["probability"], True
        elif units[other["unit"]]["family"] == family and other["start"] == start:
            total += other["probability"]
    if not merged:
        return total
    for index in range(marks[end, LINKS_END] - 1, marks[start, LINKS_END] - 1, -1):
        link = links[index]
        flow = activations[link["head"]]["flow"] * link["share"]
        completes = units[link["unit"]]["kind"] == PATTERN
        source = activations[link["input"] if completes else link["previous"]]
        if units[source["unit"]]["kind"] == CLAIM:
            total += flow if source["end"] == start else 0.0
        else:
            source["flow"] += flow
    return total


@inner
def _bare_probability(units: Array, arena: Arena, symbol: int) -> float:
    """The probability that a symbol stands outside every pattern."""
    activations, links, _, _, marks = arena
    end, total = activations[symbol]["end"], 0.0
    for index in range(marks[end - 1, LINKS_END], marks[end, LINKS_END]):
        link = links[index]
        if link["input"] == symbol and units[link["unit"]]["kind"] == CLAIM:
            total += activations[link["head"]]["probability"] * link["share"]
    return total


@kernel(**NO_ALLOCATION)
def read_records(
    circuit: Circuit,
    inputs: Inputs,
    arena: Arena,
    probabilities: bool,
    everything: bool,
    bare: bool,
    cursor: Ints,
    found: Array,
    spans: Array,
    scores: Floats,
    counts: Floats,
) -> int:
    """Read records from `cursor` (record, rows of `found`, rows of `spans`) on, and advance it."""
    units = circuit.units
    activations, links, stack, waiting, marks = arena
    for record in range(cursor[0], len(inputs.offsets) - 1):
        length = inputs.offsets[record + 1] - inputs.offsets[record]
        fired = link_record(circuit, inputs, record, arena, probabilities)
        if fired == FULL:
            return ARENA_FULL
        claim = waiting[marks[length, FIRST_CLAIM]]
        for place in range(marks[length, FIRST_CLAIM], marks[length, WAITING_END]):
            if activations[waiting[place]]["best"] > activations[claim]["best"]:
                claim = waiting[place]
        scores[record, 0] = activations[claim]["best"]
        if probabilities:
            scores[record, 1] = feed_back(arena, length)

        # The empty queue serves as a stack of (activation, parent row << 32 | step).
        depth = 0
        if everything:
            for index in range(fired - 1, 0, -1):
                unit = units[activations[index]["unit"]]
                if unit["kind"] == PATTERN and unit["top"] >= 0:
                    stack[depth, 0], stack[depth, 1] = index, -1
                    depth += 1
        else:
            while activations[claim]["end"] > 0:
                link = links[activations[claim]["link"]]
                stack[depth, 0], stack[depth, 1] = link["input"], -1
                depth += bare or units[activations[link["input"]]["unit"]]["kind"] == PATTERN
                claim = link["previous"]
                if claim == BLANK:
                    opening = _opening(units, activations, links, as_index(link["input"]))
                    claim = links[opening]["previous"]

        rows, span_rows = cursor[1], cursor[2]
        while depth > 0:
            depth -= 1
            index, place = stack[depth, 0], stack[depth, 1]
            activation = activations[index]
            unit = units[activation["unit"]]
            if rows == len(found) or span_rows + unit["step"] > len(spans):
                return OUTPUT_FULL
            row = found[rows]
            row["record"], row["neuron"], row["binding"] = record, activation["unit"], span_rows
            row["start"], row["end"] = activation["start"], activation["end"]
            row["parent"], row["step"] = place >> 32, place & 0xFFFFFFFF if place >= 0 else -1
            row["gain"] = activation["best"]
            row["probability"] = activation["probability"] if probabilities else np.nan
            if unit["kind"] != PATTERN:
                row["gain"] = circuit.weights[unit["top"]]
                row["probability"] = (
                    _bare_probability(units, arena, index) if probabilities else np.nan
                )
            elif activation["start"] == MERGED:
                before = activations[links[_opening(units, activations, links, index)]["previous"]]
                row["start"] = before["end"]
                row["gain"] -= before["best"]
            if probabilities and unit["kind"] == PATTERN and not everything:
                row["probability"] = _probability_from(
                    units, arena, index, as_index(row["start"]), fired
                )

            binding, position = links[activation["link"]]["input"], activation["end"]
            for step in range(unit["step"] - 1, -1, -1):
                spans[span_rows + step]["end"] = position
                while (
                    position > row["start"] and units[activations[binding]["unit"]]["step"] == step
                ):
                    link = links[activations[binding]["link"]]
                    part, binding = link["input"], link["previous"]
                    position = activations[part]["start"]
                    while units[activations[part]["unit"]]["kind"] == CATEGORY:
                        part = links[activations[part]["link"]]["input"]
                    if units[activations[part]["unit"]]["kind"] == PATTERN:
                        if depth == len(stack):
                            return ARENA_FULL
                        stack[depth, 0], stack[depth, 1] = part, rows << 32 | step
                        depth += 1
                spans[span_rows + step]["start"] = position
            rows += 1
            span_rows += unit["step"]
        if probabilities:
            count_uses(arena, length, counts)
        cursor[0], cursor[1], cursor[2] = record + 1, rows, span_rows
    return DONE
