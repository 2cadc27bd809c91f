from itertools import product

import numpy as np
import pytest

from benchmarks.spikes._recordings import noise, with_bursts
from benchmarks.spikes._scoring import retina, span_f1
from negent import InputError
from negent.core.figures import png
from negent.spikes import bursts, read
from negent.spikes._bursts.coactivity import Coactivity, active_units, coactivity
from negent.spikes.datasets import calcium_traces


def spans(result):
    return np.reshape([(burst.start, burst.stop) for burst in result.bursts], (-1, 2))


@pytest.mark.parametrize("reach", [0, 1, 4])
def test_coactivity_against_a_dense_loop(reach):
    counts = np.random.default_rng(reach).poisson([[0.05], [0.3], [0], [9]], (4, 120))
    binned = read(counts, epochs=[(0, 50), (60, 120)]).bin(1)
    dense, active = binned.dense(), np.zeros((4, 110))
    for at in range(110):
        low, high = (0, 50) if at < 50 else (50, 110)
        active[:, at] = dense[:, max(at - reach, low) : min(at + reach + 1, high)].any(axis=1)
    expected = -np.log(np.where(active.any(axis=1), active.mean(axis=1), 1)) @ active
    np.testing.assert_allclose(coactivity(binned, reach).surprise, expected, atol=1e-8)
    runs = np.array([(0, 3), (3, 4), (40 + reach, 50), (50, 70), (108, 110)])
    sizes = [dense[:, first:stop].any(axis=1).sum() for first, stop in runs]
    assert active_units(binned, runs).tolist() == sizes


def test_the_bound_holds_and_is_close():
    chances = np.random.default_rng(0).uniform(0.02, 0.4, 10)
    patterns = np.array(list(product([0, 1], repeat=10)))
    odds, values = np.where(patterns, chances, 1 - chances).prod(1), -patterns @ np.log(chances)
    levels = np.linspace(4, 14, 6)
    exact = -np.log([odds[values >= level].sum() for level in levels])
    nats = Coactivity(values, chances, np.array([0, 1024])).nats(levels)
    assert np.all((nats <= exact) & (nats > exact - 3))


@pytest.mark.parametrize(
    ("shape", "error"),
    [
        ({}, 0.04),
        ({"length": 0.05, "gain": 0.8}, 0.02),
        ({"length": 3, "gain": 40, "units": 12}, 0.4),
    ],
)
def test_bursts_of_any_length_with_their_ends(shape, error):
    recording, truth = with_bursts(0, **shape)
    result = bursts(recording)
    assert span_f1(spans(result), truth) == 1
    assert np.median(np.abs(spans(result) - truth), axis=0).max() < error
    for burst in result.bursts[:3]:
        trains = {unit: recording.train(unit) for unit in recording.units}
        own = {u: np.sum((t >= burst.start) & (t <= burst.stop)) for u, t in trains.items()}
        assert burst.spikes == sum(own.values())
        assert set(burst.members) == {unit for unit in own if own[unit]}


@pytest.mark.parametrize("kind", ["poisson", "own"])
def test_independent_units_have_none(kind):
    assert not any(bursts(noise(kind, seed, 0.01)).bursts for seed in range(5))


def test_no_burst_reaches_across_a_gap():
    recording, truth = with_bursts(0, length=1, gain=20)
    cut = truth[3, 0] + 0.3
    found = spans(bursts(recording, epochs=[(0, cut), (cut + 0.1, 300)]))
    assert len(found) == 31
    assert found[3, 1] == pytest.approx(cut, abs=0.01)
    assert found[4, 0] == pytest.approx(cut + 0.1, abs=0.01)


def test_calcium_traces_and_counts():
    recording, truth = with_bursts(0, length=0.5, gain=3, rate=0.3)
    for matrix in (calcium_traces(recording, 20), recording.bin(0.05).dense()):
        result = bursts(matrix, rate=20)
        assert span_f1(spans(result), truth) > 0.95
    first = result.bursts[0]
    assert first.spikes == matrix[:, round(first.start * 20) : round(first.stop * 20)].sum()


def test_each_well_by_itself(cli, tmp_path):
    wells = {
        "A1": with_bursts(0, count=10),
        "B2": with_bursts(1, count=20),
        "C3": with_bursts(2, count=0),
    }
    lines = [
        f"{well}-{unit},{time},{well}"
        for well, (recording, _) in wells.items()
        for unit in range(30)
        for time in recording.train(unit)
    ]
    (tmp_path / "plate.csv").write_text("\n".join(["unit,time,well", *lines]))
    fields = cli("spikes", "bursts", tmp_path / "plate.csv", "--json").json
    counts = {each["group"]: each["bursts"] for each in fields["groups"]}
    assert counts == pytest.approx({"A1": 10, "B2": 20, "C3": 0}, rel=0.05)
    for burst in fields["bursts"]:
        assert {unit[:2] for unit in burst["members"]} == {burst["group"]}
        assert burst["units"] == len(burst["members"])
    result = bursts(tmp_path / "plate.csv", window=0.1, min_units=22)
    assert 0 < len(result.bursts) < 30
    assert list(result.to_frame().columns)[-1] == "group"
    assert all(map(png, result.figures().values()))


@pytest.mark.parametrize("seed", range(20))
def test_odd_small_recordings_give_a_result(seed):
    generator = np.random.default_rng(seed)
    units, bins = generator.integers(1, 30), generator.integers(2, 120)
    values = generator.poisson(
        generator.random(bins) ** 9 * 10.0 ** generator.uniform(-1, 2, (units, 1))
    )
    values[0, 0] = 1
    result = bursts(values * [1, 0.37][seed % 2], [None, 0.1, 3, 500][seed % 4], units_in="rows")
    assert np.all(np.diff(spans(result).ravel(), prepend=0, append=bins) >= 0)
    assert len(result.to_frame()) == len(result.bursts)
    assert seed or png(result.plot())


@pytest.mark.parametrize("options", [{"window": 0}, {"window": float("nan")}, {"min_units": 1}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=r"window must be|at least 2"):
        bursts({"a": [0.1]}, **options)


def test_retinal_waves(data):
    recording, waves, _ = retina(data)
    assert span_f1(spans(bursts(recording)), waves) >= 0.9
