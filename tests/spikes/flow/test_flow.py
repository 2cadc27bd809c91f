import numpy as np
import pandas as pd
import pytest

from benchmarks.spikes._signals import f1, networks, published, recordings, strangers, unrelated
from negent import InputError
from negent.core.figures import png
from negent.spikes import flow
from negent.spikes.datasets import coupled_signals


def chain(steps=1500, seed=0):
    """a drives b after 2 steps, and b drives c after 1."""
    a, b, c = np.random.default_rng(seed).normal(size=(3, steps))
    b[2:] += a[:-2]
    c[1:] += b[:-1]
    return pd.DataFrame({"a": a, "b": b, "c": c})


def found(source, **options):
    return sorted(edge[:3] for edge in flow(source, fdr=0.005, **options).edges)


CHAIN = [("a", "b", 2), ("b", "c", 1)]


@pytest.mark.parametrize(("estimator", "error"), [("gaussian", 0.05), ("ksg", 0.1)])
def test_a_chain_has_its_bits_and_no_shortcut(estimator, error):
    result = flow(chain(), estimator=estimator, fdr=0.005)
    assert [edge[:3] for edge in result.edges] == CHAIN[::-1]
    assert [edge.bits for edge in result.edges] == pytest.approx([np.log2(3) / 2, 0.5], abs=error)


def test_only_ksg_sees_a_square():
    x, y = np.random.default_rng(0).normal(size=(2, 800))
    table = {"x": x, "y": np.roll(x, 3) ** 2 + y}
    assert (found(table), found(table, estimator="ksg")) == ([], [("x", "y", 3)])


@pytest.mark.parametrize("direct", [0, 1])
def test_ksg_tells_an_edge_from_a_chain_within_one_row(direct):
    a, relay, end = np.random.default_rng(0).normal(size=(3, 600))
    relay[1:] += a[:-1]
    end[1:] += relay[1:] + relay[:-1] + direct * a[:-1]
    edges = found({"a": a, "relay": relay, "end": end}, estimator="ksg", delays=1)
    assert edges == [("a", "end", 1)] * direct + [("a", "relay", 1), ("relay", "end", 1)]


def test_ksg_does_not_rank_ties_by_time():
    tables = [unrelated(seed, 600, 2)["mostly zero"] for seed in range(8)]
    p = np.array([flow(table, estimator="ksg", delays=1).p[[0, 1], [1, 0]] for table in tables])
    assert np.sum(p < 0.05) <= 2


def test_unrelated_signals_are_quiet():
    edges = {}
    for seed in range(100, 104):
        for name, values in unrelated(seed, 1000, 8).items():
            edges.setdefault(name, []).append(len(flow(values).edges))
    assert np.mean(np.array(list(edges.values())) > 0) < 0.15
    assert max(map(sum, edges.values())) <= 3


def test_unrelated_real_signals_are_mostly_quiet(data):
    folders = [tables[:2] for tables in recordings(data)]
    assert sum(len(flow(strangers(folders, seed)).edges) for seed in range(20)) <= 8


@pytest.mark.parametrize(
    "name", ["linear", "trends and hum", "strong, 5% missing", "-9999 in 0.1%"]
)
def test_known_networks(name):
    values, truth = networks(100)[name]
    assert f1(flow(values).significant, truth) > 0.9


def test_a_random_walk_that_drives_is_found():
    walk, noise = np.random.default_rng(0).normal(size=(2, 2000))
    walk = walk.cumsum()
    assert found({"x": walk[:-3], "y": (walk + noise)[3:]}) == [("y", "x", 3)]


@pytest.mark.parametrize(
    ("name", "options", "least"),
    [
        ("var_a", {}, 0.95),
        ("var_b", {}, 0.94),
        ("lorenz96_a", {"estimator": "ksg", "delays": 2}, 0.93),
    ],
)
def test_published_signals(data, name, options, least):
    path, truth = published(data, name)
    assert f1(flow(path, **options).significant, truth) >= least


def test_useless_columns_are_left_out_and_named(cli, tmp_path):
    table = chain()
    table = table.assign(
        site="north", flat=3, count=range(1500), twin=32 - 1.8 * table.b, no=np.nan
    )
    table.insert(0, "when", pd.date_range("2024-01-01", periods=1500, freq="min"))
    table.assign(label=table.a > 0).to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    flags = ("--ignore", "Label", "--json", "--out", tmp_path / "out.csv")
    result = cli("spikes", "flow", tmp_path / "t.csv", *flags).json
    assert result["edges"] == [pytest.approx(edge._asdict()) for edge in flow(chain()).edges]
    assert {one["column"]: one["reason"] for one in result["left_out"]} == {
        "site": "holds no numbers",
        "flat": "is constant",
        "count": "is only a trend or a cycle",
        "twin": "repeats b",
        "no": "has under 30 values",
    }
    assert pd.read_csv(tmp_path / "out.csv").significant.tolist().count(False) == 4


def test_the_time_column_orders_the_rows_and_shows_gaps():
    table = chain().assign(time=np.arange(1500) / 80)
    whole = flow(table).bits
    rounded = table.assign(time=table.time.round(2))
    for same in (table[::-1], table.sample(frac=1, random_state=0), rounded):
        np.testing.assert_allclose(flow(same).bits, whole)
    kept = np.random.default_rng(1).random(1500) < 0.85
    kept[[0, -1]] = True
    blanked = table.copy()
    blanked.loc[~kept, ["a", "b", "c"]] = np.nan
    np.testing.assert_allclose(flow(table[kept]).bits, flow(blanked).bits)
    assert found(table[kept]) == CHAIN


def test_stacked_trials_are_kept_apart():
    trials = pd.concat([chain(60, seed).assign(time=np.arange(60)) for seed in range(40)])
    assert found(trials) == CHAIN


def test_exact_relations_are_solved():
    table = chain()
    copied = table.assign(echo=table.a.shift(4))[["a", "echo"]]
    assert found(copied) == [("a", "echo", 4)]
    assert ("a", "b", 2) in found(table.assign(total=table.sum(axis=1)))


def test_a_slow_sensor_among_fast_ones():
    table = chain(4000)
    table.loc[table.index % 4 > 0, "c"] = np.nan
    assert set(CHAIN) <= set(found(table))


def test_ksg_takes_an_even_sample_of_a_long_table():
    result = flow(chain(120_000)[["a", "b"]], estimator="ksg", delays=2, fdr=0.005)
    assert (result.samples, [edge[:3] for edge in result.edges]) == ((8192, 8192), CHAIN[:1])


@pytest.mark.parametrize("estimator", ["gaussian", "ksg"])
def test_threads_and_a_cluster_agree(cluster, estimator):
    ways = ({"threads": 1}, {"threads": 2}, {"cluster": cluster})
    first, *others = (flow(chain(200), estimator=estimator, **way).p for way in ways)
    for other in others:
        np.testing.assert_allclose(other, first, rtol=1e-6)


def test_arrays_graphs_and_figures(tmp_path):
    values, delays = coupled_signals(5, strength=0.5)
    np.save(tmp_path / "signals.npy", values)
    result = flow(tmp_path / "signals.npy", fdr=0.001)
    np.testing.assert_array_equal(result.delay * result.significant, delays)
    assert result.to_networkx().number_of_edges() == np.count_nonzero(delays)
    for one in (result, flow(chain()[["a", "b"]][::7])):
        assert png(one.plot())[:4] == b"\x89PNG"


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (chain(), {"delays": 0}, "delays must be"),
        (chain(), {"estimator": "kernel"}, "gaussian or ksg"),
        (chain(), {"fdr": 5}, "between 0 and 1"),
        (chain(), {"ignore": "d"}, "no column 'd'"),
        (chain().rename(columns={"a": "ts"}), {}, "taken for the time"),
        (chain(40), {}, "5 delays need 50"),
        (chain().to_numpy().T, {}, "1,500 signals"),
        (chain().assign(b=1, c="x"), {}, "b is constant"),
        (chain().set_axis(list("aab"), axis=1), {}, "two columns called 'a'"),
        (np.zeros((60, 2, 2)), {}, "not a table"),
        (np.zeros((900, 101)), {"delays": 200}, "past the limit"),
    ],
)
def test_bad_input_is_named(source, options, cause):
    with pytest.raises(InputError, match=cause):
        flow(source, **options)


@pytest.mark.parametrize("estimator", ["gaussian", "ksg"])
def test_odd_tables_give_a_result_or_a_message(estimator):
    random, results = np.random.default_rng(0), 0
    for _ in range(150 if estimator == "gaussian" else 25):
        steps = random.integers(35, 260)
        noise, t = random.normal(size=steps), np.arange(steps)
        kinds = [noise, noise.cumsum().cumsum(), t % 7, t == 9, np.roll(noise, 1), noise * 1e300]
        kinds += [
            t > 20,
            np.exp(t / 3),
            np.sin(t),
            np.exp(9 * noise),
            random.random(steps) * 1e-310,
        ]
        table = pd.DataFrame(np.array(kinds, float)[random.integers(len(kinds), size=4)].T)
        table = table.mask(random.random(table.shape) < random.choice([0, 0, 0.1, 0.7], 4))
        if random.random() < 0.3:
            table["time"] = random.choice([t // 3, t % 11, noise, t**3, np.where(t % 2, t, np.nan)])
        try:
            result = flow(table, estimator=estimator, delays=int(random.integers(1, 9)))
        except InputError:
            continue
        results += 1
        assert np.sum((result.p >= 0) & (result.p <= 1) & np.isfinite(result.bits)) == (
            result.p.size - len(result.p)
        )
    assert results > 15
