"""Template networks: data that say which neurons and synapses induction may create."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from negent.core.errors import InputError
from negent.patterns.network.neurons import NeuronKind, SynapseKind


class TemplateSynapse(NamedTuple):
    kind: SynapseKind
    source: str
    target: str


@dataclass(frozen=True)
class TemplateNetwork:
    """Template neurons by name, and the template synapses between them.

    A learner asks `grows(name)` before it makes a neuron of that kind, and `connects(a, b)` before
    it makes a synapse. `input` is the template of the neurons that the input itself brings.
    """

    input: str
    neurons: Mapping[str, NeuronKind]
    synapses: frozenset[TemplateSynapse]

    def connects(self, source: str, target: str) -> bool:
        """Whether a synapse may run between instances of these two templates."""
        return any((s.source, s.target) == (source, target) for s in self.synapses)

    def grows(self, name: str) -> bool:
        """Whether instances of this template can arise: the input must be able to fire them."""
        feedback = (SynapseKind.POSITIVE_FEEDBACK, SynapseKind.NEGATIVE_FEEDBACK)
        reached = {self.input} & self.neurons.keys()
        for _ in self.neurons:
            reached |= {
                s.target
                for s in self.synapses
                if s.source in reached and s.kind not in feedback and self._is_whole(s.target)
            }
        return name in reached

    def _is_whole(self, name: str) -> bool:
        """A binding neuron works only with its chain, its pattern's feedback and its rivals."""
        kinds = {s.kind for s in self.synapses if name in (s.source, s.target)}
        needed = set(SynapseKind) - {SynapseKind.RELATED_INPUT, SynapseKind.CATEGORY}
        return self.neurons[name] != NeuronKind.BINDING or kinds >= needed

    def without(self, name: str, target: str | None = None) -> "TemplateNetwork":
        """A copy without one template neuron or, given a `target`, without one synapse."""
        if name not in self.neurons or (target is not None and not self.connects(name, target)):
            what = f"neuron {name!r}" if target is None else f"synapse {name!r} -> {target!r}"
            raise InputError(f"no template {what}; the neurons are {', '.join(self.neurons)}")
        if target is not None:
            kept = (s for s in self.synapses if (s.source, s.target) != (name, target))
            return TemplateNetwork(self.input, self.neurons, frozenset(kept))
        return TemplateNetwork(
            self.input,
            {other: kind for other, kind in self.neurons.items() if other != name},
            frozenset(s for s in self.synapses if name not in (s.source, s.target)),
        )


def _templates(
    first: str,
    patterns: Mapping[str, tuple[str, ...]],
    categories: Mapping[str, str],
    contexts: tuple[str, ...] = (),
) -> TemplateNetwork:
    """Each pattern brings a binding neuron over its inputs, and competes through `rivals`."""
    neurons = {first: NeuronKind.PATTERN, "rivals": NeuronKind.INHIBITORY}
    synapses = []
    for name, member in categories.items():
        neurons[name] = NeuronKind.CATEGORY
        synapses.append((SynapseKind.CATEGORY, member, name))
    for name, inputs in patterns.items():
        binding = f"{name} step"
        neurons |= {name: NeuronKind.PATTERN, binding: NeuronKind.BINDING}
        synapses += [(SynapseKind.PRIMARY_INPUT, source, binding) for source in inputs]
        synapses += [
            (SynapseKind.SAME_PATTERN, binding, binding),
            (SynapseKind.PATTERN, binding, name),
            (SynapseKind.POSITIVE_FEEDBACK, name, binding),
            (SynapseKind.INHIBITORY, binding, "rivals"),
            (SynapseKind.NEGATIVE_FEEDBACK, "rivals", binding),
        ]
    synapses += [(SynapseKind.RELATED_INPUT, name, name) for name in contexts]
    return TemplateNetwork(first, neurons, frozenset(TemplateSynapse(*s) for s in synapses))


LOGS = _templates(
    "token",
    patterns={"line": ("token", "value", "slot"), "header": ("token", "value", "slot")},
    categories={"value": "token", "slot": "token"},
)
WORDS = _templates(
    "symbol",
    patterns={"chunk": ("symbol",), "unseen chunk": ("place",)},
    categories={"place": "symbol"},
    contexts=("chunk",),
)
PHRASES = _templates("symbol", patterns={"chunk": ("symbol",)}, categories={})
