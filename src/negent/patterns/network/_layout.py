"""The flat form of both graphs, as the kernels see it.

A *unit* is a neuron, a binding neuron of the prefix tree, or a *claim*: the inhibitory neuron of a
position, whose activation stands for all readings of the input up to there. There is one claim for
each neuron with outgoing context synapses, and a plain one for the rest.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from negent.core.arrays import Array, Floats, Ints, Ints32
from negent.core.jit import NO_ALLOCATION, inner, kernel

SYMBOL, PATTERN, CATEGORY, BINDING, CLAIM = range(5)

ZERO_WEIGHT, BANNED_WEIGHT = 0, 1
BANNED = -1e30
# Activation 0 is a blank with score 0, so that a link with one end needs no special case.
BLANK = 0
# The start of an activation that stands for all starts, and so includes the score of its past.
MERGED = -1
# Numba compiles a callee again for each literal and each width of integer that it is given.
as_index = cast(Callable[[Any], int], np.int64)


def _record(ints: str, floats: str = "") -> np.dtype[np.void]:
    fields = [(name, "f8") for name in floats.split()] + [(name, "i4") for name in ints.split()]
    return np.dtype(fields, align=True)


# `first` and `last` bound the unit's rows of `follows`; `top` is the weight of its offer to its
# `claim`, or -1; `step` is a binding neuron's place in its patterns, or a pattern's length.
# It `waits` if it is the source of a join, and `feeds` if it is the input of one. An `idle`
# category begins no pattern, so it need fire only where a binding activation waits. Patterns
# that share a `family` other than 0 are alternatives of one rule.
UNIT = _record("kind order first last top claim step waits feeds idle exhaustive family")
SYNAPSE = _record("source input target weight")
ACTIVATION = _record("unit start end link", "best inside bonus probability flow")
LINK = _record("unit start previous input weight context head", "share")
FOUND = _record("record neuron start end parent step binding", "gain probability")
SPAN = _record("start end")
CLAMP = _record("record unit start end", "bonus")


class Circuit(NamedTuple):
    """Neurons and synapses."""

    units: Array
    follows: Array  # synapses that keep the span, by source
    joins: Array  # synapses that need an activation to the left, by (source, input); then a stop
    table: Ints32  # open addressing: (source, input) -> first row of `joins`
    weights: Floats
    plain_claim: int


class Inputs(NamedTuple):
    """Records of symbols. A position may have a class, which lists further categories for it."""

    symbols: Ints32
    offsets: Ints
    classes: Ints32
    class_offsets: Ints32
    class_categories: Ints32
    clamps: Array


class Arena(NamedTuple):
    """Activations and links of one record, in the order in which they fired and were made."""

    activations: Array
    links: Array
    queue: Ints
    waiting: Ints32  # activations that a later one may join, by their end
    marks: Ints32  # per position: the ends of its rows in `waiting` and `links`; its first claim


WAITING_END, LINKS_END, FIRST_CLAIM = range(3)


@inner
def slot_of(table: Ints32, source: int, input_unit: int) -> int:
    mixed = (np.uint64(source) << np.uint64(32) | np.uint64(input_unit)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    return as_index(mixed >> np.uint64(36)) & (len(table) - 1)


@kernel(**NO_ALLOCATION)
def fill_table(table: Ints32, joins: Array, rows: Ints) -> None:
    for row in rows:
        slot = slot_of(table, joins[row]["source"], joins[row]["input"])
        while table[slot] >= 0:
            slot = (slot + 1) & (len(table) - 1)
        table[slot] = row


@inner
def find_join(table: Ints32, joins: Array, source: int, input_unit: int) -> int:
    """The first row of `joins` for this pair, or -1."""
    slot = slot_of(table, source, input_unit)
    while True:
        row: int = table[slot]
        if row < 0 or (joins[row]["source"] == source and joins[row]["input"] == input_unit):
            return row
        slot = (slot + 1) & (len(table) - 1)
