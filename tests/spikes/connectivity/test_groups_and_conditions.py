"""Wells and regions, the signs of units, and comparisons between epochs."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import quantities as pq
from matplotlib.patches import FancyArrowPatch

from negent import InputError
from negent.core.figures import png
from negent.spikes import connectivity
from negent.spikes._connectivity.plots import matrix_and_graph
from negent.spikes._connectivity.settings import Settings
from negent.spikes._connectivity.signs import weigh_by_sign
from tests.spikes.connectivity.trains import SECONDS, driven, pairs, poisson, without

HALVES = pd.DataFrame({"start": [450, 0], "stop": [900, 450], "Drug": ["on", "off"]})


@pytest.fixture
def circuit(rng):
    """a excites b and c, and i inhibits b."""
    a, i = poisson(rng), poisson(rng, 15)
    b = without(driven(rng, a, 0.1, 0.003, 10), i, 0.002, 0.007)
    return {"a": a, "c": driven(rng, a, 0.1, 0.002), "b": b, "i": i, "lone": poisson(rng)}


def table(trains, **columns):
    sizes = list(map(len, trains.values()))
    repeated = {name: np.repeat(list(values), sizes) for name, values in columns.items()}
    times = np.concatenate(list(trains.values()))
    return pd.DataFrame({"unit": np.repeat(list(trains), sizes), "time": times, **repeated})


def test_wells_are_kept_apart_unasked(circuit, cli, tmp_path):
    plate = table(circuit, well=["A1", "B2", "A1", "A1", "C3"])
    plate.to_csv(tmp_path / "plate.csv", index=False)
    files = ["--out", tmp_path / "t.csv", "--graphml", tmp_path / "g.graphml"]
    found = cli("spikes", "connectivity", tmp_path / "plate.csv", "--json", *files).json
    edges = {(edge["source"], edge["target"], edge["group"]) for edge in found["edges"]}
    assert edges == {("a", "b", "A1"), ("i", "b", "A1")}
    assert pd.read_csv(tmp_path / "t.csv")["group"].tolist() == ["A1"] * 6
    assert nx.read_graphml(tmp_path / "g.graphml")["a"]["b"]["group"] == "A1"
    assert ("a", "c") in pairs(connectivity(plate, by="none"))


def test_a_group_gives_what_it_gives_alone(circuit):
    wiring = connectivity(table(circuit, probe=[1, 2, 1, 1, 2]), by="probe")
    alone = connectivity({unit: circuit[unit] for unit in "abi"})
    assert [edge[:-1] for edge in wiring.edges] == [edge[:-1] for edge in alone.edges]
    assert wiring.groups == {1: ("a", "b", "i"), 2: ("c", "lone")}
    rows = [wiring.units.index(unit) for unit in "abi"]
    assert np.array_equal(wiring.score[np.ix_(rows, rows)], alone.score)
    assert wiring.significant.sum() == 2
    assert all(map(png, wiring.figures().values()))
    with pytest.raises(InputError, match="a is in group 1, but c in 2"):
        wiring.correlogram("a", "c")


def test_edges_are_summed_up_by_region(circuit):
    wiring = connectivity(table(circuit, region=["CA3", "CA1", "CA1", "CA1", ""]))
    rows = {row[:2]: row for row in wiring.regions}
    assert rows["CA3", "CA1"][2:6] == (3, 2, 0, pytest.approx(2 / 3))
    assert rows["CA3", "CA1"].strength == pytest.approx(0.1, rel=0.2)
    assert rows["CA1", "CA1"][2:7] == (6, 0, 1, pytest.approx(1 / 6), None)
    assert sum(row.pairs for row in rows.values()) == 20
    assert ("unknown", "CA1") in rows


def test_units_have_signs_and_autocorrelograms(circuit):
    wiring = connectivity(circuit)
    assert wiring.unit_signs == {"a": 1, "c": 0, "b": 0, "i": -1, "lone": 0}
    lags, counts = wiring.autocorrelogram("lone")
    bins = np.unique(np.floor(circuit["lone"] * 1000))
    assert counts.tolist() == [
        np.isin(bins + lag, bins).sum() * (lag != 0) for lag in np.round(lags * 1000)
    ]


def test_a_sources_other_edges_weigh_a_pair_but_its_own_evidence_does_not():
    surprises, z = np.array([[20.0, 5, 5], [20, 0, 0]]), np.array([[1, 1, -1], [1, 1, -1]])
    model = SimpleNamespace(lags=SimpleNamespace(settings=Settings()), weights=np.ones((2, 1)))
    weighed = weigh_by_sign(surprises, z, surprises > 0, model)
    weights = np.exp(weighed - surprises)
    assert weights[1, 0] == pytest.approx(1)
    assert weights[1, 1:].mean() == pytest.approx(1)
    assert weights[0, 1] > 1.5 > 0.5 > weights[0, 2]


@pytest.mark.parametrize("count", [2, 4, 7])
def test_reciprocal_edges_take_paths_of_their_own(count):
    arrows = [(a, b, 1) for a in range(count) for b in range(count) if a != b]
    figure = matrix_and_graph(dict.fromkeys(range(count), 1), np.ones((count, count)), arrows)
    png(figure)
    drawn = [each for each in figure.axes[1].patches if isinstance(each, FancyArrowPatch)]
    bends = {
        edge[:2]: each.get_path().vertices[1] for edge, each in zip(arrows, drawn, strict=True)
    }
    assert min(np.hypot(*(bends[a, b] - bends[b, a])) for a, b in bends) > 0.1


def test_a_change_of_strength_is_found_and_a_change_of_rate_is_not(rng, cli, tmp_path):
    def doubling(rate):
        return np.sort(np.append(poisson(rng, rate), 450 + poisson(rng, rate / 2) / 2))

    a, i = doubling(6), poisson(rng, 15)
    trains = {
        "a": a,
        "grows": driven(rng, a, np.where(a > 450, 0.15, 0.05), 0.003),
        "stays": np.append(doubling(5), driven(rng, a, 0.1, 0.002, 0)),
        "i": i,
        "held": without(doubling(15), i, 0.002, 0.006),
    }
    table(trains).to_csv(tmp_path / "s.csv", index=False)
    HALVES.to_csv(tmp_path / "e.csv", index=False)
    options = ["--epochs", tmp_path / "e.csv", "--compare", "drug", "--report", tmp_path / "r.html"]
    found = cli("spikes", "connectivity", tmp_path / "s.csv", "--json", *options).json
    (change,) = found["changes"]
    assert (change["source"], change["target"], change["condition"]) == ("a", "grows", "on")
    assert change["difference_low"] < 0.1 < change["difference_high"] < 0.14
    assert (found["conditions"], len(found["comparisons"])) == (["off", "on"], 3)


def test_the_p_of_an_unchanged_edge_is_even(rng):
    sources = [poisson(rng) for _ in range(25)]
    trains = sources + [driven(rng, source, 0.08, 0.003) for source in sources]
    epochs = np.arange(0, SECONDS, 10)[:, None] + [0, 10]
    wiring = connectivity(trains, epochs=epochs, compare=list("xyz") * 30)
    assert len(wiring.comparisons) == 2 * len(wiring.edges)
    assert 0.38 < np.mean([each.p for each in wiring.comparisons]) < 0.65
    assert not wiring.changes


def test_an_edge_is_not_compared_where_a_unit_is_silent(circuit):
    circuit["c"] = circuit["c"][circuit["c"] < 450]
    wiring = connectivity(circuit, epochs=HALVES, compare="Drug")
    assert {each[:2] for each in wiring.comparisons} == pairs(wiring) - {("a", "c")}


def test_a_comparison_needs_conditions(circuit):
    with pytest.raises(InputError, match="epochs"):
        connectivity(circuit, compare="drug")
    with pytest.raises(InputError, match="but the epochs have 1: on"):
        connectivity(circuit, epochs=HALVES[:1], compare="drug")


def test_bins_and_delays_may_have_a_unit(circuit):
    plain = connectivity(circuit, bin_width=0.002, max_delay=0.01)
    assert connectivity(circuit, bin_width=2 * pq.ms, max_delay=10 * pq.ms).edges == plain.edges


def test_no_edge_joins_two_wells_of_a_real_plate(data):
    wiring = connectivity(data / "spikes/mea_plate/axion_spike_list.csv.gz")
    assert wiring.edges
    assert all(edge.source[:2] == edge.target[:2] == edge.group for edge in wiring.edges)


def test_network20(data):
    folder, truth = data / "spikes/known_wiring", np.zeros((20, 20))
    known = pd.read_csv(folder / "network20_edges.csv")
    truth[known.source, known.target] = np.sign(known.weight)
    wiring, others = connectivity(folder / "network20.csv.xz"), ~np.eye(20, dtype=bool)
    assert np.corrcoef(wiring.significant[others], truth[others] != 0)[0, 1] >= 0.87
    assert all(sign * truth[unit].sum() > 0 for unit, sign in wiring.unit_signs.items() if sign)
