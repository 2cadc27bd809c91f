"""The second graph: every activation and link of one record, as objects to inspect."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from negent.patterns.network.neurons import NeuronKind, SynapseKind


@dataclass(eq=False)
class Activation:
    """One occurrence of a neuron. A symbol is a pattern neuron with no inputs.

    Attributes
    ----------
    id
        Its place in the order of firing.
    neuron, step
        For a binding activation: its pattern, and which step of it.
    start, end
        Positions. A binding activation covers its pattern's input so far.
    net, gain
        Its own weights, and those plus the gains of its inputs, on its best links.
    probability
        The share of all interpretations that use it.
    won
        Whether the best interpretation uses it.
    margin
        The nats by which the best interpretation beats the best one that uses it.
    inputs
        By id, on its best links: what each binding of a pattern took, or a category's member.
    """

    id: int
    kind: NeuronKind
    name: str
    neuron: int | None
    start: int
    end: int
    step: int | None = None
    net: float = 0.0
    gain: float = 0.0
    probability: float = 0.0
    won: bool = False
    margin: float = math.inf
    is_input: bool = False
    inputs: tuple[int, ...] = ()

    @property
    def value(self) -> float:
        """The neuron's output: tanh(p · net) for a conjunction, and p for a disjunction."""
        if self.is_input:
            return 1.0
        if self.kind in (NeuronKind.CATEGORY, NeuronKind.INHIBITORY):
            return min(self.probability, 1.0)
        return max(0.0, math.tanh(self.probability * self.net))


class Link(NamedTuple):
    """One occurrence of a synapse, between two activations given by id."""

    kind: SynapseKind
    source: int
    target: int
    weight: float
    probability: float


@dataclass(eq=False, repr=False)
class ActivationGraph:
    """All that one record made a layer do, losers and dead ends included."""

    layer: str
    texts: Sequence[str]
    activations: list[Activation] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    reading: list[Activation] = field(default_factory=list)  # the best one's top level
    free_energy: float = 0.0

    def __repr__(self) -> str:
        return f"<ActivationGraph: {len(self.activations)} activations, {len(self.links)} links>"

    @property
    def patterns(self) -> list[Activation]:
        """The pattern activations, without the input symbols."""
        return [a for a in self.activations if a.kind == NeuronKind.PATTERN and not a.is_input]

    def named(self, name: str) -> list[Activation]:
        """The activations of the patterns with this name."""
        return [activation for activation in self.patterns if activation.name == name]

    def inputs(self) -> defaultdict[int, list[Link]]:
        """The links into each activation."""
        into = defaultdict(list)
        for link in self.links:
            into[link.target].append(link)
        return into
