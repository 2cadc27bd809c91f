import csv
import math

import networkx as nx
import numpy as np
import pytest

from negent.core.errors import InputError
from negent.core.figures import png
from negent.spikes import connectivity, entropy, read
from negent.spikes._connectivity.backgrounds import _LEVELS, fixed_backgrounds, levels
from negent.spikes._connectivity.lags import Lags
from negent.spikes._connectivity.likelihood_ratio import best_responses, surprises
from negent.spikes._connectivity.settings import Settings
from negent.spikes.datasets import wired_network
from negent.spikes.fdr import discovery_threshold
from tests.spikes.connectivity.trains import driven, pairs, poisson, reasons, without


def quality(wiring, weights):
    """Average precision and Matthews' correlation."""
    others = ~np.eye(len(weights), dtype=bool)
    truth = weights[others] != 0
    ranked = truth[np.argsort(-wiring.score[others], kind="stable")]
    precision = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
    return precision[ranked].mean(), np.corrcoef(wiring.significant[others], truth)[0, 1]


@pytest.fixture(scope="module")
def small():
    network = wired_network(8, 300, density=0.15, inhibitory=0.25, rate=10)
    return network, connectivity(network.recording, threads=1)


def test_delay_sign_and_strength(rng):
    a = poisson(rng, 10)
    trains = {"a": a, "b": driven(rng, a, 0.1, 0.003), "late": driven(rng, a, 0.05, 0.015)}
    wiring = connectivity({**trains, "held": without(poisson(rng, 10), a, 0.002, 0.008)})
    found = {edge[:2]: edge for edge in wiring.edges}
    assert set(found) == {("a", "b"), ("a", "late"), ("a", "held")}
    assert [found["a", unit].sign for unit in ("b", "late", "held")] == [1, 1, -1]
    assert (found["a", "b"].delay, found["a", "late"].delay) == (0.003, 0.015)
    assert 0.002 <= found["a", "held"].delay <= 0.004
    removed = 10 * math.exp(-0.06) * 0.006  # the rate that is left, for 6 ms
    assert found["a", "held"].strength == pytest.approx(-removed, rel=0.15)
    assert found["a", "b"].strength == pytest.approx(0.1, rel=0.2)


def test_bits_are_the_transfer_entropy_where_the_background_is_flat(rng):
    a = poisson(rng)
    trains = {"a": a, "b": driven(rng, a, 0.05, 0.003, spread=0)}
    (edge,) = connectivity(trains).edges
    assert edge.bits == pytest.approx(entropy(trains).bits[0, 1, 2], rel=0.1)


def test_correlograms_equal_a_plain_count_and_never_span_epochs(rng):
    a, b = (np.unique(rng.integers(0, 2000, 300)) for _ in range(2))
    wiring = connectivity({"a": a / 1000, "b": b / 1000}, epochs=[(0, 1), (1, 2)])
    lags = np.subtract.outer(b, a)[np.equal.outer(b // 1000, a // 1000)]
    found = wiring.correlogram("a", "b")
    assert found.counts.tolist() == [np.sum(lags == round(lag * 1000)) for lag in found.lags]


def test_chains_and_common_drivers_are_pruned(rng):
    a = poisson(rng)
    b = driven(rng, a, 0.4, 0.002)
    trains = {"a": a, "b": b, "c": driven(rng, b, 0.4, 0.003), "d": driven(rng, a, 0.4, 0.007)}
    wiring = connectivity(trains)
    assert pairs(wiring) == {("a", "b"), ("b", "c"), ("a", "d")}
    assert reasons(wiring)["a", "c"] == reasons(wiring)["b", "d"] == "indirect"
    assert pairs(connectivity(trains, prune=False)) >= {("a", "c"), ("b", "d")}


def test_a_direct_edge_beside_a_chain_stays(rng):
    a = poisson(rng)
    b = driven(rng, a, 0.3, 0.002)
    c = np.append(driven(rng, b, 0.3, 0.003, rate=2), driven(rng, a, 0.1, 0.005, rate=2))
    assert pairs(connectivity({"a": a, "b": b, "c": c})) == {("a", "b"), ("b", "c"), ("a", "c")}


def test_units_that_drive_each_other(rng):
    a, b = poisson(rng), poisson(rng)
    trains = {
        "a": np.append(a, driven(rng, b, 0.1, 0.003, 0)),
        "b": np.append(b, driven(rng, a, 0.1, 0.003, 0)),
    }
    assert pairs(connectivity(trains)) == {("a", "b"), ("b", "a")}


def test_a_network_of_strong_synapses_keeps_them_all():
    network = wired_network(30, 900, strength=0.25, density=0.05, rate=8)
    wiring = connectivity(network.recording)
    assert pairs(wiring) >= network.edges
    found = [edge for edge in wiring.edges if edge[:2] in network.edges]
    assert all(0.5 < edge.strength / network.weights[edge[:2]] < 2 for edge in found)
    assert len(wiring.edges) < 1.3 * len(network.edges) < len(reasons(wiring))


def test_paths_through_unrecorded_units_are_dropped():
    network = wired_network(20, 1200, hidden=25, strength=0.09, seed=7)
    wiring = connectivity(network.recording)
    assert quality(wiring, network.weights)[1] > 0.9
    assert list(reasons(wiring).values()).count("two-step") > 10


def test_weak_synapses_beside_strong_ones_stay(rng):
    trains = {}
    for pair in range(24):
        trains[f"a{pair}"] = source = poisson(rng)
        trains[f"b{pair}"] = driven(rng, source, (0.15, 0.025)[pair % 2], rng.uniform(0.002, 0.005))
    assert pairs(connectivity(trains)) >= {(f"a{pair}", f"b{pair}") for pair in range(24)}


def test_the_bursts_of_a_source_make_no_edge_back(rng):
    first = poisson(rng, 3)
    a = np.append(first, first + rng.normal(0.006, 0.0005, len(first)))
    assert pairs(connectivity({"a": a, "b": driven(rng, a, 0.2, 0.002)})) == {("a", "b")}


@pytest.mark.parametrize("shift", [0.0, 0.0003, -0.0005])
def test_a_duplicate_unit_adds_no_edge(rng, shift):
    before = poisson(rng)
    a = driven(rng, before, 0.1, 0.003)
    a = without(a, a, 1e-9, 0.003)
    trains = {"before": before, "a": a, "after": driven(rng, a, 0.1, 0.003)}
    wiring = connectivity({**trains, "copy": driven(rng, a, 0.7, shift, rate=1, spread=0.0001)})
    assert pairs(wiring) == {("before", "a"), ("a", "after")}
    assert wiring.duplicates == {"copy": "a"}


@pytest.mark.parametrize(("dip", "shared"), [(0.001, 0.0), (0.002, 0.0), (0.0025, 0.05)])
def test_the_dip_between_neighbours_is_no_edge(rng, dip, shared):
    a = poisson(rng, 15)
    b = np.append(without(poisson(rng, 15), a, -dip, dip), driven(rng, a, shared, 0, 0, 0.0001))
    assert not connectivity({"a": a, "b": b}).edges
    synapse = driven(rng, a, 0.03, 0.004, rate=0)
    assert pairs(connectivity({"a": a, "b": np.append(b, synapse)})) == {("a", "b")}


@pytest.mark.parametrize(("delay", "spread"), [(0.002, 0.0005), (0.0025, 0.001), (0.003, 0.002)])
def test_an_unrecorded_driver_makes_no_edge(rng, delay, spread):
    driver = poisson(rng)
    trains = [driven(rng, driver, 0.3, at, spread=spread) for at in (0.002, delay)]
    assert not connectivity(trains + [poisson(rng) for _ in range(6)]).edges


def test_the_filters_can_be_turned_off(rng):
    a = poisson(rng)
    trains = {"a": a, "b": driven(rng, a, 0.5, 0.0005, spread=0.0001)}
    assert not connectivity(trains).edges
    assert ("a", "b") in pairs(connectivity(trains, artefacts=False))


KINDS = {
    "sharp bursts": {"bursts": 0.4, "burst_seconds": 0.005},
    "staggered bursts": {"bursts": 0.4, "burst_shape": "decay", "burst_latency": 0.003},
    "drift and inhibition": {"drift": 0.9, "inhibitory": 0.25, "rate": 8},
    "uneven rates and doublets": {"rate_spread": 1.0, "rate": 3, "doublets": 0.4},
}


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_networks(kind):
    network = wired_network(20, 900, seed=7, **KINDS[kind])
    precision, correlation = quality(connectivity(network.recording), network.weights)
    assert precision > 0.93
    assert correlation > 0.85
    assert not connectivity(
        wired_network(20, 900, density=0, seed=7, **KINDS[kind]).recording
    ).edges


def test_units_that_fire_at_the_onset_of_bursts_make_no_edge():
    bursts = {"bursts": 0.5, "burst_shape": "decay", "burst_seconds": 0.02, "burst_latency": 0.008}
    network = wired_network(30, 900, rate=10, rate_spread=0.8, density=0, seed=4, **bursts)
    wiring = connectivity(network.recording)
    assert not wiring.edges
    assert "bursts" in reasons(wiring).values()


def test_odd_units_and_rows_change_no_other_edge(small, rng):
    network, plain = small
    trains = {unit: network.recording.train(unit) for unit in network.recording.units}
    odd = {unit: rng.permutation(np.append(times, times[:99])) for unit, times in trains.items()}
    assert connectivity({**odd, "silent": []}).edges == plain.edges
    heavy = rng.uniform(0, 300, 9 * len(network.recording.times))
    assert pairs(connectivity({**odd, "heavy": heavy})) == pairs(plain) == network.edges


@pytest.mark.parametrize("trains", [{0: [0.1]}, {0: [0.1], 1: []}, {0: [0.1, 0.2], 1: [0.103, 9]}])
def test_too_little_data_gives_no_edge(trains):
    wiring = connectivity(trains)
    assert not wiring.edges
    assert np.isfinite(wiring.score).all()
    assert png(wiring.plot())


@pytest.mark.parametrize("bins", [10, 20])
def test_the_ends_of_short_trials_are_no_inhibition(rng, bins):
    assert not connectivity(rng.random((200_000 // bins, 6, bins)) < 0.1, rate=1000).edges


def test_coarse_times_widen_the_bins(rng):
    a = poisson(rng, 2)
    trains = [np.round(np.round(at * 30) / 30, 4) for at in (a, driven(rng, a, 0.2, 2 / 30, 2))]
    (edge,) = connectivity(trains).edges
    assert edge[:3] == (0, 1, pytest.approx(2 / 30, rel=1e-3))
    with pytest.raises(InputError, match="narrower than the step"):
        connectivity(trains, bin_width=0.001)


@pytest.mark.parametrize("width", [0.0005, 0.002])
def test_other_bin_widths(small, width):
    assert pairs(connectivity(small[0].recording, bin_width=width)) == small[0].edges


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fdr": 0}, "false-discovery"),
        ({"bin_width": -1}, "bin width"),
        ({"max_delay": 5}, "longest delay"),
        ({"max_delay": math.nan}, "longest delay"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        connectivity({0: [0.1], 1: [0.2]}, **options)


def test_traces_and_too_many_units_are_refused(rng):
    with pytest.raises(InputError, match="non-integer"):
        connectivity(rng.random((3, 100)))
    with pytest.raises(InputError, match="4,000 units are past the limit"):
        connectivity({unit: [0.5] for unit in range(4000)})


def test_the_best_response_equals_a_dense_solve(rng):
    lags = Lags(0.001, 8, Settings())
    family, shapes = fixed_backgrounds(lags), lags.responses.shapes
    curves, means = rng.normal(size=(12, len(lags.axis))), rng.uniform(1, 300, 12)
    kinds = rng.integers(len(family.kinds), size=12)
    tried = np.arange(len(family.kinds)) == kinds[:, None]
    fit = best_responses(family, np.ones((2, shapes.shape[1])), curves, means, 0.0 * tried, tried)
    for curve, mean, (index, depth), z in zip(
        curves, means, family.kinds[kinds], fit.z, strict=True
    ):
        covariance = _LEVELS[levels(mean, depth)] * family.covariances[index]
        noise = np.eye(len(curve)) + family.projection @ covariance @ family.projection
        weights = family.projection @ np.linalg.solve(noise, family.projection @ shapes)
        sizes = curve @ weights / np.sqrt((weights * shapes).sum(axis=0))
        assert z == pytest.approx(sizes[np.abs(sizes).argmax()], rel=0.01)


def test_surprises_equal_scipys_tails():
    from scipy.stats import norm

    z = np.geomspace(1e-3, 1e4, 500)
    found = surprises(z, np.zeros(500, int), np.ones((2, 1)))
    np.testing.assert_allclose(found, -norm.logsf(z), rtol=1e-5)


def test_the_threshold_equals_scipy(rng):
    from scipy.stats import false_discovery_control

    p = rng.random(200) ** 4
    assert np.array_equal(p <= discovery_threshold(p, 0.1), false_discovery_control(p) <= 0.1)
    assert discovery_threshold(np.array([0.5, 0.9]), 0.1) < 0


def test_threads_and_a_cluster_give_the_same(small, cluster):
    network, alone = small
    for options in ({"threads": 3}, {"cluster": cluster}):
        np.testing.assert_allclose(connectivity(network.recording, **options).score, alone.score)
    spread = entropy(network.recording, cluster=cluster)
    np.testing.assert_array_equal(spread.bits, entropy(network.recording, threads=1).bits)


def test_command_writes_table_graph_and_report(cli, small, tmp_path):
    network, wiring = small
    recording = network.recording
    ids = np.repeat(recording.units, np.diff(recording.offsets))
    np.savez(tmp_path / "s.npz", times=recording.times, ids=ids)
    table, graph, page = (tmp_path / name for name in ("t.csv", "g.graphml", "r.html"))
    outputs = ["--out", table, "--graphml", graph, "--report", page]
    found = cli("spikes", "connectivity", tmp_path / "s.npz", "--json", *outputs).json
    assert found["edges"] == [pytest.approx(edge._asdict()) for edge in wiring.edges]
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert len(rows) == 8 * 7
    assert sum(row["significant"] == "true" for row in rows) == len(wiring.edges)
    assert set(nx.read_graphml(graph, node_type=int).edges) == network.edges
    assert page.read_text().count("<img") == 3


def test_the_graph_carries_attributes_and_odd_names(rng, tmp_path):
    import pandas as pd

    a = poisson(rng)
    b = driven(rng, a, 0.1, 0.003)
    names = ["<a>\x1b"] * len(a) + ["b"] * len(b)
    frame = pd.DataFrame({"unit": names, "time": np.append(a, b), "region": "CA1"})
    wiring = connectivity(frame)
    assert wiring.to_networkx().nodes["b"]["region"] == "CA1"
    wiring.write_graphml(tmp_path / "g.graphml")
    assert nx.read_graphml(tmp_path / "g.graphml")["<a>\\x1b"]["b"]["delay"] == 0.003


def test_known_wiring(data):
    path = next((data / "spikes/connectivity").glob("*.npz"))
    weights = np.zeros((20, 20))
    with np.load(path) as file:
        for source, target, weight in file["marked_edges"]:
            weights[int(source), int(target)] = weight > 0
    precision, correlation = quality(connectivity(path), weights)
    assert precision >= 0.99
    assert correlation >= 0.9


def test_sorting_marks_in_the_track_data_are_no_edges(data):
    recording = read(data / "spikes/linear_track/spikes.csv")
    wiring = connectivity(recording)
    assert not wiring.edges
    assert wiring.duplicates == {28: 24}
    assert connectivity(recording, artefacts=False).edges
