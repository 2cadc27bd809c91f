"""Units that fire in bursts of their own: strengths, echoes, and neurons cut in two."""

import numpy as np
import pytest

from negent.spikes import connectivity
from negent.spikes.datasets import wired_network
from tests.spikes.connectivity.trains import bursting, driven, pairs, poisson, reasons, without


@pytest.mark.parametrize(("interval", "spread"), [(0.004, 0.0003), (0.006, 0.001), (0.01, 0.002)])
def test_a_bursting_source_has_its_whole_strength_and_no_echo(rng, interval, spread):
    a = bursting(rng, 4, 0.6, interval, spread)
    (edge,) = connectivity({"a": a, "b": driven(rng, a, 0.15, 0.002)}).edges
    assert edge[:2] == ("a", "b")
    assert edge.strength == pytest.approx(0.15, rel=0.12)


@pytest.mark.parametrize("chances", [(0.4, 0.05), (0.05, 0.4)])
def test_a_synapse_that_tires_or_builds_up_in_a_burst_leaves_no_echo(rng, chances):
    a = bursting(rng, 4, interval=0.006)
    chance = np.where(np.diff(a, prepend=-1) > 0.01, *chances)
    (edge,) = connectivity({"a": a, "b": driven(rng, a, chance, 0.002)}).edges
    assert edge.strength == pytest.approx(chance.mean(), rel=0.15)


def test_an_inhibitory_source_leaves_no_echo(rng):
    a = bursting(rng, 6, interval=0.008)
    (edge,) = connectivity({"a": a, "b": without(poisson(rng, 30), a, 0.001, 0.004)}).edges
    assert (*edge[:2], edge.sign) == ("a", "b", -1)


@pytest.mark.parametrize("delay", [0.002, 0.004])
def test_a_true_edge_back_to_a_bursting_source_stays(rng, delay):
    own = poisson(rng)
    a = np.sort(np.append(bursting(rng, interval=0.006), driven(rng, own, 0.15, delay, 0)))
    wiring = connectivity({"a": a, "b": np.append(own, driven(rng, a, 0.1, 0.002, 0))})
    assert pairs(wiring) == {("a", "b"), ("b", "a")}


def test_the_bursts_of_a_target_are_not_counted(rng):
    a = poisson(rng)
    first = driven(rng, a, 0.1, 0.002)
    b = np.append(first, driven(rng, first, 0.6, 0.004, 0))
    assert connectivity({"a": a, "b": b}).edges[0].strength == pytest.approx(0.1, rel=0.15)


def test_intervals_cover_the_truth_and_are_no_wider_than_they_must_be(rng):
    trains, truths = {}, {}
    for pair in range(30):
        source = bursting(rng, chance=0.5 * (pair % 2), spread=0.001)
        truths[f"a{pair}"] = chance = rng.uniform(0.04, 0.1)
        trains |= {f"a{pair}": source, f"b{pair}": driven(rng, source, chance, 0.003, 6, 0.0007)}
    edges = [edge for edge in connectivity(trains).edges if edge.source[1:] == edge.target[1:]]
    misses = [(e.strength - truths[e.source]) / (e.strength_high - e.strength) for e in edges]
    assert len(edges) == 30
    assert np.mean(np.abs(misses) < 1) >= 0.86
    assert np.std(misses) > 0.3


@pytest.mark.parametrize("others", [0, 2])
@pytest.mark.parametrize(
    ("interval", "spread", "share"),
    [(0.003, 0.0002, 0.5), (0.004, 0.0003, 0.2), (0.006, 0.0005, 0.5), (0.012, 0.0004, 0.3)],
)
def test_the_comb_of_a_neuron_cut_in_two_is_no_edge(rng, interval, spread, share, others):
    neuron = bursting(rng, 3, 0.7, interval, spread)
    mine = rng.random(len(neuron)) < share
    halves = [np.append(neuron[kept], poisson(rng, others)) for kept in (mine, ~mine)]
    wiring = connectivity(halves + [poisson(rng) for _ in range(4)])
    assert not wiring.edges
    assert "split" in reasons(wiring).values()


def test_first_and_later_spikes_of_bursts_are_no_edge(rng):
    neuron = bursting(rng, 3, 0.7, 0.004, 0.0003)
    first = (np.diff(neuron, prepend=-1) > 0.01) ^ (rng.random(len(neuron)) < 0.1)
    assert not connectivity([neuron[first], neuron[~first]]).edges


def test_a_regular_neuron_cut_in_two_is_no_edge(rng):
    neuron = np.cumsum(rng.gamma(30, 0.0005, 40_000))
    mine = rng.random(len(neuron)) < 0.5
    assert not connectivity([neuron[mine], neuron[~mine]]).edges


def test_a_synapse_between_bursting_neighbours_stays(rng):
    a = bursting(rng)
    b = np.append(without(bursting(rng), a, -0.001, 0.001), driven(rng, a, 0.1, 0.004, 0))
    assert pairs(connectivity({"a": a, "b": b})) == {("a", "b")}


def test_reciprocal_synapses_in_network_bursts_are_no_comb():
    network = wired_network(30, 900, bursts=0.3, burst_seconds=0.003, seed=12)
    assert {(9, 26), (26, 9)} <= network.edges & pairs(connectivity(network.recording))


def test_mutual_inhibition_is_no_split(rng):
    a, b = (without(train, train, 1e-9, 0.006) for train in (poisson(rng, 25), poisson(rng, 25)))
    wiring = connectivity([without(a, b, 0.003, 0.006), without(b, a, 0.003, 0.006)])
    assert "split" not in reasons(wiring).values()
    assert pairs(wiring) == {(0, 1), (1, 0)}


def test_spikes_that_a_detector_puts_off_are_no_edge(rng):
    a, b = poisson(rng), poisson(rng, 60)
    kept = without(b, a, -0.0014, 0.0014)
    assert not connectivity([a, np.append(kept, driven(rng, a, 0.1, 0.0017, 0, 0.0001))]).edges


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("excitatory_strong_bursts", 0.0398),
        ("excitatory_weak", 0.0053),
        ("inhibitory_strong", -0.0046),
        ("inhibitory_weak_bursts", -0.0018),
    ],
)
def test_pairs_of_known_strength(data, name, truth):
    (edge,) = connectivity(data / f"spikes/known_wiring/pair_{name}.csv.xz").edges
    assert edge[:2] == (1, 2)
    assert edge.strength == pytest.approx(truth, rel=0.15)


def test_interneurons_of_ca1_excite_nothing(data):
    wiring = connectivity(data / "spikes/ca1/CA1_Data.mat", rate=20_000)
    assert pairs(wiring) >= {(4, 6), (3, 5)}
    assert not [edge for edge in wiring.edges if edge.source > 4 and edge.sign > 0]
    assert all(edge.sign * edge.strength > 0 for edge in wiring.edges)
