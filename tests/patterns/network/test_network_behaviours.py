"""The scenarios of AIKA's own tests, with the probabilities that our semantics give."""

import math
import random

import pytest

from negent.patterns import (
    Network,
    binding_signals,
    load_network,
    phrases,
    save_network,
    step,
    trace,
)
from negent.patterns.network.neurons import NeuronKind, SynapseKind
from negent.patterns.network.signals import Signal, State


def probabilities(network, texts):
    return {
        activation.name: activation.probability for activation in trace(network, texts).patterns
    }


def of_kind(graph, kind):
    return [activation for activation in graph.activations if activation.kind == kind]


@pytest.fixture
def names():
    network = Network()
    forename, city = (
        network.pattern("forename", ["Jackson"], 2),
        network.pattern("city", ["Jackson"], 3),
    )
    surname, job = (
        network.pattern("surname", ["Cook"], 2),
        network.pattern("profession", ["Cook"], 3),
    )
    network.inhibitor("Jackson", [forename, city], exhaustive=True)
    network.inhibitor("Cook", [surname, job], exhaustive=True)
    slots = [network.category("first", [forename]), network.category("last", [surname])]
    network.pattern("person", slots, 2 + 2 + 3)
    return network


def test_propagation():
    network = Network()
    only = network.pattern("p", [step({network.symbol("in"): 1})])
    network.inhibitor("certain", [only], exhaustive=True)
    (binding,) = of_kind(trace(network, ["other", "in"]), NeuronKind.BINDING)
    assert (binding.start, binding.end) == (1, 2)
    assert binding.value == pytest.approx(math.tanh(1))


def test_mutual_exclusion():
    network = Network()
    rivals = [
        network.pattern(name, ["in"], net) for name, net in zip("ABC", (1, 1.5, 1.2), strict=True)
    ]
    network.inhibitor("readings", rivals, exhaustive=True)
    assert probabilities(network, ["in"]) == pytest.approx(
        {"A": 0.2584, "B": 0.4260, "C": 0.3156}, abs=1e-4
    )
    graph = trace(network, ["in"])
    assert graph.named("B")[0].value == pytest.approx(0.5642, abs=1e-4)
    assert [inhibitor.name for inhibitor in of_kind(graph, NeuronKind.INHIBITORY)] == ["readings"]
    assert sum(link.kind == SynapseKind.NEGATIVE_FEEDBACK for link in graph.links) == 3


def test_pattern():
    network = Network()
    network.pattern("ABC", "ABC", 5)
    assert len(trace(network, "ABC").patterns) == 1
    assert trace(network, "ACB").patterns == []
    partial = trace(network, "AB")
    assert [binding.probability for binding in of_kind(partial, NeuronKind.BINDING)] == [0, 0]
    assert SynapseKind.POSITIVE_FEEDBACK not in {link.kind for link in partial.links}


def test_abcd():
    network = Network()
    network.pattern("ab", "ab", 8.5)
    network.pattern("bcd", [network.pattern("bc", "bc", 8.5), "d"], 8.5)
    assert probabilities(network, "abc") == pytest.approx({"ab": 0.49995, "bc": 0.49995}, abs=1e-5)
    found = probabilities(network, "abcd")
    assert found["bcd"] == pytest.approx(0.99959, abs=1e-5)
    assert found["ab"] < 0.001


def test_jackson_cook(names):
    assert probabilities(names, ["Jackson"])["city"] == pytest.approx(0.7311, abs=1e-4)
    found = probabilities(names, ["Jackson", "Cook"])
    assert (found["person"], found["forename"]) == pytest.approx((0.98755, 0.99090), abs=1e-5)


def test_each_article_binds_to_its_own_noun():
    network = Network()
    network.pattern("phrase", ["the", network.category("noun", ["dog", "cat"])], 3)
    graph = trace(network, ["the", "dog", "and", "the", "cat"])
    assert [(a.start, a.end) for a in graph.patterns] == [(0, 2), (3, 5)]
    signals = binding_signals(graph)
    inputs = [
        sorted(graph.activations[o].start for o, state in signals[b.id] if state == State.INPUT)
        for b in of_kind(graph, NeuronKind.BINDING)
    ]
    assert inputs == [[0], [0, 1], [3], [3, 4]]


def test_induction_grows_the_phrases_and_saving_changes_no_activation(tmp_path):
    truth = [
        f"{article} {noun}"
        for article, nouns in (
            ("der", "hund vogel mann baum"),
            ("die", "katze maus frau"),
            ("das", "haus auto kind"),
        )
        for noun in nouns.split()
    ]
    found = phrases(random.Random(0).choices(truth, k=1000))
    assert sorted(phrase.text for phrase in found.phrases) == sorted(truth)
    save_network(found.model.network, tmp_path / "grown")
    graphs = [
        trace(n, ["die", "maus", "der"])
        for n in (found.model.network, load_network(tmp_path / "grown"))
    ]
    assert [vars(a) for a in graphs[0].activations] == [vars(a) for a in graphs[1].activations]
    assert graphs[0].links == graphs[1].links


def test_one_graph_has_all_kinds_of_neuron_synapse_and_signal(names):
    names.context("dear", names.named("person")[0], 0.5)
    graph = trace(names, ["dear", "Jackson", "Cook"])
    assert {activation.kind for activation in graph.activations} == set(NeuronKind)
    assert {link.kind for link in graph.links} == set(SynapseKind)
    feedback = (SynapseKind.POSITIVE_FEEDBACK, SynapseKind.NEGATIVE_FEEDBACK)
    assert all((link.source > link.target) == (link.kind in feedback) for link in graph.links)

    (person,), (forename,) = graph.named("person"), graph.named("forename")
    first = next(b for b in of_kind(graph, NeuronKind.BINDING) if b.name == "person")
    expected = {
        Signal(person.id, State.SAME),
        Signal(forename.id, State.INPUT),
        Signal(first.id, State.BRANCH),
    }
    assert expected <= binding_signals(graph)[first.id]
    for link in graph.links:
        if link.kind == SynapseKind.POSITIVE_FEEDBACK:
            assert link.probability == pytest.approx(graph.activations[link.source].probability)
