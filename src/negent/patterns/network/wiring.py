"""Lowering: one layer of a network becomes the flat arrays that the kernel runs on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Ints
from negent.core.errors import InputError
from negent.patterns.network import _layout as layout
from negent.patterns.network.neurons import ANY, Category, Inhibitor, Neuron, Pattern, Step, Symbol

MAX_NESTING = 100
MAX_SYNAPSES = 5_000_000

WeightKey = tuple[str, int, int]
"""Which weight: ("gain", neuron, 0), ("member", category, member), ("context", left, right) or
("input", first binding unit of a step, input)."""


class Branch(NamedTuple):
    """A step in the prefix tree, which all patterns with the same beginning share."""

    units: range  # its binding neurons: one for each repeat that must be counted
    exits: tuple[int, ...]  # the units from which the next step may go on
    children: dict[Step, "Branch"]


class Wiring:
    """The circuit of one layer, and the way back from its units and weights to the network.

    A pattern that nothing builds on needs no start until it wins, so its binding activations merge
    over all starts, and any number of loops costs linear time. `keep_starts` turns that off.
    """

    def __init__(
        self,
        neurons: Sequence[Neuron | None],
        contexts: Mapping[tuple[int, int], float],
        layer: str,
        keep_starts: bool,
    ) -> None:
        self.neurons = neurons
        self.keep_starts = keep_starts
        self.paths: dict[int, list[Branch]] = {}
        self.weight_keys: dict[WeightKey, int] = {}
        self._weights = [0.0, layout.BANNED]
        self._follows: list[tuple[int, int, int, int]] = []
        self._joins: list[tuple[int, int, int, int]] = []
        self._steps: list[int] = []

        tops = [
            index
            for index, neuron in enumerate(neurons)
            if isinstance(neuron, Symbol) or (isinstance(neuron, Pattern) and neuron.layer == layer)
        ]
        top_set = set(tops)
        contexts = {pair: w for pair, w in contexts.items() if top_set.issuperset(pair)}
        self._plain_claim = len(neurons)
        sources = dict.fromkeys(left for left, _ in contexts)
        claims = {left: len(neurons) + 1 + index for index, left in enumerate(sources)}
        self._first_binding = len(neurons) + 1 + len(claims)
        for (left, right), weight in contexts.items():
            self._joins.append(
                (claims[left], right, 0, self._weight("context", left, right, weight))
            )

        parts = self._parts(tops)
        spanned = parts | {right for _, right in contexts}
        roots = [Branch(range(0), (start,), {}) for start in (self._plain_claim, -1)]
        offers = []
        for index in sorted(top_set | parts):
            neuron, claim = neurons[index], claims.get(index, self._plain_claim)
            if isinstance(neuron, Category):
                self._follows += [
                    (member, 0, index, self._weight("member", index, member, weight))
                    for member, weight in neuron.members.items()
                ]
            elif isinstance(neuron, Symbol):
                offers.append((index, claim, self._weight("gain", index, 0, neuron.gain)))
                if ANY in parts:
                    self._follows.append((index, 0, ANY, layout.ZERO_WEIGHT))
            elif isinstance(neuron, Pattern):
                has_start = keep_starts or index in spanned
                self._add_pattern(index, neuron, roots[has_start])
                if not has_start:
                    self._follows.append((index, 0, claim, layout.ZERO_WEIGHT))
                elif index in top_set:
                    offers.append((index, claim, layout.ZERO_WEIGHT))
        self.circuit = self._lower(np.array(offers), top_set)

    def _parts(self, tops: list[int]) -> set[int]:
        """The neurons that the layer's patterns are built from, at any depth."""
        parts: set[int] = set()
        waiting = list(tops)
        while waiting:
            neuron = self.neurons[waiting.pop()]
            if isinstance(neuron, Pattern):
                below = {source for step in neuron.steps for source, _ in step.inputs}
            elif isinstance(neuron, Category):
                below = set(neuron.members)
            else:
                continue
            waiting += below - parts
            parts |= below
        return parts

    def _weight(self, kind: str, first: int, second: int, value: float) -> int:
        self.weight_keys[kind, first, second] = len(self._weights)
        self._weights.append(value)
        return len(self._weights) - 1

    def _add_pattern(self, index: int, pattern: Pattern, branch: Branch) -> None:
        path = self.paths[index] = []
        for depth, step in enumerate(pattern.steps):
            if step not in branch.children:
                branch.children[step] = self._add_step(step, depth, branch.exits)
            branch = branch.children[step]
            path.append(branch)
        gain = self._weight("gain", index, 0, pattern.gain)
        self._follows += [(u, 0, index, gain) for u in branch.exits if u >= self._first_binding]

    def _add_step(self, step: Step, depth: int, entries: tuple[int, ...]) -> Branch:
        first = self._first_binding + len(self._steps)
        units = range(first, first + (step.most or max(step.least, 1)))
        self._steps += [depth] * len(units)
        pairs = [(entry, first) for entry in entries] + [(unit, unit + 1) for unit in units[:-1]]
        if step.most is None:
            pairs.append((units[-1], units[-1]))
        for source, value in step.inputs:
            weight = self._weight("input", first, source, value)
            for previous, unit in pairs:
                if previous < 0:
                    self._follows.append((source, 0, unit, weight))
                else:
                    self._joins.append((previous, source, unit, weight))
        if len(self._joins) > MAX_SYNAPSES:
            raise InputError(f"the patterns need more than {MAX_SYNAPSES:,} synapses")
        exits = tuple(units[max(step.least, 1) - 1 :])
        return Branch(units, exits if step.least else entries + exits, {})

    def _lower(self, offers: Ints, tops: set[int]) -> layout.Circuit:
        count = self._first_binding + len(self._steps)
        units = np.zeros(count, layout.UNIT)
        units["kind"][self._plain_claim :] = layout.CLAIM
        units["kind"][self._first_binding :] = layout.BINDING
        units["step"][self._first_binding :] = self._steps
        kinds = {Symbol: layout.SYMBOL, Pattern: layout.PATTERN}
        units["kind"][: len(self.neurons)] = [
            kinds.get(type(neuron), layout.CATEGORY) for neuron in self.neurons
        ]
        units["step"][list(self.paths)] = [len(path) for path in self.paths.values()]
        units["top"] = -1
        units["claim"][offers[:, 0]], units["top"][offers[:, 0]] = offers[:, 1], offers[:, 2]
        for neuron in self.neurons:
            if isinstance(neuron, Inhibitor) and neuron.exhaustive:
                units["exhaustive"][[rival for rival in neuron.rivals if rival in tops]] = 1

        follows = _sorted_synapses(self._follows)
        bounds = np.searchsorted(follows["source"], np.arange(count + 1))
        units["first"], units["last"] = bounds[:-1], bounds[1:]
        units["order"] = self._firing_order(follows, units["kind"])

        joins = _sorted_synapses([*self._joins, (count, 0, 0, 0)])
        steps = joins[units["kind"][joins["target"]] == layout.BINDING]
        units["feeds"][steps["input"]] = units["waits"][steps["source"]] = 1
        units["waits"][self._plain_claim : self._first_binding] = 1
        new_pair = np.diff(joins["source"], prepend=-1) | np.diff(joins["input"], prepend=-1)
        table = np.full(1 << (3 * len(joins)).bit_length(), -1, np.int32)
        layout.fill_table(table, joins, np.flatnonzero(new_pair))
        return layout.Circuit(
            units, follows, joins, table, np.array(self._weights), self._plain_claim
        )

    def _firing_order(self, follows: Array, kinds: Array) -> Ints:
        """Number the units so that, on one span, inputs come before outputs and claims last."""
        rank = np.zeros(len(kinds), np.int64)
        active = follows
        for _ in range(3 * MAX_NESTING):
            before = rank.copy()
            np.maximum.at(rank, active["target"], before[active["source"]] + 1)
            active = follows[(rank != before)[follows["source"]]]
            if not len(active):
                rank[kinds == layout.CLAIM] = rank.max() + 1
                return np.argsort(np.argsort(rank, kind="stable"))
        stuck = (
            self.neurons[int(active["source"].min())]
            if active["source"].min() < self._plain_claim
            else None
        )
        raise InputError(
            f"{repr(stuck.name) if stuck else 'a pattern'} can consist of itself alone, "
            f"or nests more than {MAX_NESTING} deep"
        )


def _sorted_synapses(rows: list[tuple[int, int, int, int]]) -> Array:
    synapses = np.array(rows, layout.SYNAPSE)
    return synapses[np.lexsort((synapses["input"], synapses["source"]))]
