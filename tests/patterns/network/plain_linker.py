"""The kernel's slow twin: it merges nothing, and links only by propagating binding signals."""

import math
from dataclasses import dataclass
from itertools import pairwise

from negent.patterns import ANY
from negent.patterns.network.neurons import Category, Inhibitor, Pattern, SynapseKind
from negent.patterns.network.signals import TRANSITIONS, State


@dataclass(eq=False)
class Fired:
    kind: str
    neuron: int
    start: int
    end: int
    gain: float = 0.0
    step: int = 0
    repeats: int = 0
    newest: "Fired | None" = None  # the origin of the INPUT signal that arrived last
    signals: frozenset = frozenset()


def passed(kind, signals):
    return frozenset((o, TRANSITIONS[kind][s]) for o, s in signals if s in TRANSITIONS[kind])


def origin(signals, state):
    (only,) = (o for o, s in signals if s == state)
    return only


def started(fired, state):
    fired.signals |= {(fired, state)}
    return fired


class PlainLinker:
    def __init__(self, network, texts):
        self.network = network
        self.fired, self.inputs_of = [], {}
        ids = network.records([texts]).symbols.tolist()
        self.symbols = [
            started(Fired("symbol", n, i, i + 1), State.SAME) for i, n in enumerate(ids)
        ]
        for symbol in self.symbols:
            queue = [symbol]
            while queue:
                self.fired.append(queue.pop(0))
                queue += self.outputs(self.fired[-1])

    def outputs(self, new):
        if new.kind == "binding":
            yield from self.completion(new)
            return
        for index, category in self.network.of_kind(Category):
            members = (
                {new.neuron: 0.0} if index == ANY and new.kind == "symbol" else category.members
            )
            if new.neuron in members:
                gain, signals = (
                    new.gain + members[new.neuron],
                    passed(SynapseKind.CATEGORY, new.signals),
                )
                yield Fired("category", index, new.start, new.end, gain, signals=signals)
        for index, pattern in self.network.of_kind(Pattern):
            for before in [
                None,
                *(f for f in self.fired if f.kind == "binding" and f.neuron == index),
            ]:
                yield from self.bindings(index, pattern.steps, before, new)

    def bindings(self, pattern, steps, before, new):
        signals = passed(SynapseKind.PRIMARY_INPUT, new.signals)
        taken = origin(signals, State.INPUT)
        if before:
            # The relation "stands just before" carries the signal of its left end to this one.
            neighbours = [f for f in self.fired if f.kind != "binding" and f.end == taken.start]
            related = {s for f in neighbours for s in passed(SynapseKind.RELATED_INPUT, f.signals)}
            if (before.newest, State.INPUT) not in related:
                return
            signals |= passed(SynapseKind.SAME_PATTERN, before.signals)
        step, repeats = (before.step, before.repeats) if before else (0, 0)
        for place in range(step, len(steps)):
            inputs, least, most = steps[place]
            if new.neuron in dict(inputs) and repeats < (most or math.inf):
                gain = (before.gain if before else 0.0) + new.gain + dict(inputs)[new.neuron]
                start = (before or new).start
                made = Fired(
                    "binding", pattern, start, new.end, gain, place, repeats + 1, taken, signals
                )
                yield started(made, State.BRANCH)
            if repeats < least:
                return
            repeats = 0

    def completion(self, last):
        _, steps, gain, _ = self.network[last.neuron]
        if last.repeats >= steps[last.step].least and not any(
            s.least for s in steps[last.step + 1 :]
        ):
            made = Fired("pattern", last.neuron, last.start, last.end, last.gain + gain)
            self.inputs_of[made] = {
                o for o, s in passed(SynapseKind.INHIBITORY, last.signals) if s == State.INPUT
            }
            yield started(made, State.SAME)

    def used(self, fired):
        """An activation and every INPUT origin below it. Sharing one makes two of them rivals."""
        return {fired}.union(*map(self.used, self.inputs_of.get(fired, ())))

    def interpretations(self):
        """Each as (score, its top-level activations, all its pattern activations)."""
        tops = [f for f in self.inputs_of if self.network[f.neuron].layer == "main"]
        forced = {r for _, i in self.network.of_kind(Inhibitor) if i.exhaustive for r in i.rivals}
        bare = [
            s for s in self.symbols if not any(t.neuron in forced and t.end == s.end for t in tops)
        ]
        uses = {top: self.used(top) for top in tops + bare}

        def extend(chosen, taken):
            free = next((symbol for symbol in self.symbols if symbol not in taken), None)
            if free is None:
                yield self.score(chosen), chosen, taken - set(self.symbols)
            for top, used in uses.items():
                if free in used and not used & taken:
                    yield from extend([*chosen, top], taken | used)

        return list(extend([], set()))

    def score(self, tops):
        gains = sum(self.network[t.neuron].gain if t.kind == "symbol" else t.gain for t in tops)
        return gains + sum(
            self.network.contexts.get((a.neuron, b.neuron), 0) for a, b in pairwise(tops)
        )
