"""A sequence needs an order. Units that merely fire together are an assembly."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import friedmanchisquare, kstest, spearmanr

from benchmarks.spikes._recordings import shuffled_rest, with_assemblies, with_bursts, with_orders
from benchmarks.spikes._scoring import event_ap, retina
from negent.core.figures import png
from negent.spikes import read, sequences
from negent.spikes._sequences.order import order_test, separation, skillings_mack, waves
from negent.spikes._sequences.settings import Settings
from negent.spikes.datasets import planted_sequences


def test_with_no_cell_missing_the_test_is_friedmans():
    times = np.random.default_rng(0).normal(np.arange(6) / 5, size=(15, 6))
    assert skillings_mack(times).p == pytest.approx(friedmanchisquare(*times.T).pvalue)


def test_with_no_order_p_is_uniform_whoever_fires():
    generator = np.random.default_rng(0)
    times = generator.exponential(size=(300, 25, 10))
    times[generator.random(times.shape) > np.linspace(0.2, 1, 10)] = np.nan
    assert kstest([skillings_mack(each).p for each in times], "uniform").pvalue > 0.01


def test_one_leader_is_no_order():
    times = np.random.default_rng(0).normal(size=(100, 12))
    times[:, 0] -= 5
    assert skillings_mack(times).p < 1e-20
    assert order_test(times, Settings()).p > 0.01


def test_opposite_orders_are_found_but_not_two_assemblies():
    generator = np.random.default_rng(0)
    ways, errors = np.resize([1, -1], 30)[:, None], generator.normal(0, 2, (30, 20))
    found = waves(ways * np.arange(20) + errors, Settings())
    assert abs(spearmanr(found.lags, np.arange(20)).statistic) > 0.98
    assert abs(np.sign(found.slopes) @ ways) == 30
    assert waves(ways * 20 * (np.arange(20) < 10) + errors, Settings()) is None
    assert waves(errors, Settings()) is None


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("share", [1, 0.25])
def test_bursts_beside_a_fast_unit_are_an_assembly(seed, share):
    recording, _ = with_bursts(seed, units=int(20 / share), share=share, seconds=100, count=60)
    result = sequences(recording, duration=0.5)
    assert result.sequences == ()
    assert len(set(result.assemblies[0].units) ^ set(range(20))) <= 3
    asked = sequences(recording, 2, 0.5).sequences
    assert not any(each.significant or each.p < 0.001 for each in asked)


def test_separation_is_the_spread_of_lags_in_widths():
    def of(begins, ends, heights=1):
        lags = np.arange(100)
        boxes = (lags >= np.c_[begins]) & (lags < np.c_[ends])
        even = SimpleNamespace(background=np.ones(len(boxes)))
        return separation(even, boxes * np.c_[heights], np.arange(len(boxes)))

    steps = 5 * np.arange(10)
    assert of(steps, steps + 10) == pytest.approx(25 / 5)
    assert of(0 * steps, steps + 10) < 0.3  # one onset
    lags = np.array([50] * 4 + [90, 90])
    assert of(lags, lags + 10, [1] * 4 + [0.1] * 2) == 0  # two strays


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "shape",
    [
        {"count": 3, "decay": 0.01},
        {"count": 1, "size": 20, "events": 100, "decay": 0.04, "spread": 2},
    ],
)
def test_one_shared_response_is_an_assembly_with_no_strays(shape, seed):
    result, size = sequences(with_assemblies(seed, **shape), duration=0.8), shape.get("size", 10)
    assert all(1 < each.width / shape["decay"] < 8 for each in result.assemblies)
    assert result.sequences == ()
    groups = sorted(sorted({unit // size for unit in each.units}) for each in result.assemblies)
    assert groups == [[at] for at in range(shape["count"])]


def test_assemblies_have_weights_and_activity():
    planted = planted_sequences(2, units=60, span=0, members=12, participation=0.9, jitter=0.008)
    result = sequences(planted.recording, duration=0.2)
    assert (result.sequences, len(result.assemblies)) == ((), 2)
    events = [(each.times, each.strengths) for each in result.assemblies]
    assert event_ap(events, planted.times, 0.03) > 0.9
    for index, assembly in enumerate(result.assemblies):
        assert min(len(set(assembly.units) ^ set(units)) for units in planted.units) <= 1
        assert np.linalg.norm(assembly.weights) == pytest.approx(1)
        times, activity = result.activity(index)
        counts = planted.recording.select(assembly.units).bin(assembly.width).dense()
        scores = (counts - counts.mean(1, keepdims=True)) / counts.std(1, keepdims=True)
        pairs = np.outer(assembly.weights, assembly.weights) * (1 - np.eye(len(scores)))
        expected = np.einsum("it,ij,jt->t", scores, pairs, scores)
        np.testing.assert_allclose(activity, expected, atol=1e-9)
        assert np.abs(assembly.times - times[activity.argmax()]).min() < assembly.width
    assert {"units", "weights", "events", "activity"} < set(result.to_dict()["assemblies"][0])
    assert list(result.figures()) == ["Assemblies"]
    assert png(result.plot())


def test_a_model_finds_no_sequence_in_orderless_bursts():
    model = sequences(with_orders([range(30)], units=30)[0], duration=0.6).model
    bursts, _ = with_bursts(0, seconds=100, count=60, length=0.5, gain=3)
    (sequence,) = sequences(bursts, model=model).sequences
    assert sequence.evidence > 10
    assert not sequence.significant


def test_order_shows_among_fast_units():
    shape = {"units": 40, "members": 20, "events": 100, "participation": 0.9, "jitter": 0.003}
    result = sequences(planted_sequences(1, rate=15, **shape).recording, duration=0.5)
    assert (len(result.sequences), result.assemblies) == (1, ())


def test_shuffled_rest_has_no_sequence(data):
    maze = read(data / "spikes/w_maze/spikes.csv.xz")
    assert not any(sequences(shuffled_rest(maze, s), duration=0.25).sequences for s in range(3))


def test_retinal_waves_run_both_ways(data):
    recording, _, places = retina(data)
    found = sequences(recording).sequences
    correlations = [spearmanr(s.lags, [places[unit] for unit in s.units]).statistic for s in found]
    assert sorted(correlations) == pytest.approx([-1, 1], abs=0.1)


def test_the_songbird_keeps_both_sequences(data):
    assert len(sequences(data / "spikes/hvc/songbird_spikes.txt").sequences) == 2
