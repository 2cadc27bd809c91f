import csv
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from negent import InputError
from negent.core.figures import png
from negent.core.store import load_model, save_model
from negent.spikes import Network, RateTask, RecordedTask, Settings, memory_task, read, train
from negent.spikes.network.raster import Raster, join
from negent.spikes.recording.epochs import without

SAVED = Path(__file__).parents[1] / "models" / "network.safetensors"


@pytest.fixture(scope="module")
def trained():
    return train(seed=1)


def test_the_poster_figure_holds(trained):
    first, last = trained.curve[0], trained.curve[-1]
    assert first.accuracy < 0.8
    assert last.accuracy >= 0.85
    assert last.free_energy < last.shared_free_energy < first.free_energy
    assert last.transfer_entropy > 5 * abs(first.transfer_entropy)
    assert trained.responses.selectivity() > 0.7
    assert trained.responses.time_information() > 1.5


@pytest.mark.parametrize(
    "options", [{"rule": "hebb", "delay": 0.6}, {"contexts": 4}, {"settings": Settings(groups=10)}]
)
def test_other_rule_and_harder_tasks(options):
    result = train(seed=1, **options)
    assert result.accuracy >= 0.95
    assert result.responses.selectivity() > 0.7


def test_fresh_and_cached_kernels_train_alike(tmp_path):
    program = "from negent import spikes; import hashlib; network = spikes.Network(200, 100); "
    program += "[network.advance(spikes.memory_task().training_trial(at, 0)) for at in range(20)]; "
    program += "print(hashlib.sha256(network.weights.tobytes()).hexdigest())"
    environment = os.environ | {"NEGENT_CACHE_DIR": str(tmp_path)}
    environment.pop("NUMBA_BOUNDSCHECK", None)  # which would keep the loops from vectorising
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", program], env=environment) for _ in range(2)
    )
    assert fresh == cached


def test_the_delay_alone_tells_nothing():
    rates = np.diff(memory_task(3)._expected, prepend=0).reshape(3, 600, 200)
    np.testing.assert_allclose(rates[0, 100:400], rates[2, 100:400], atol=1e-9)
    assert np.abs(rates[0, :100] - rates[2, :100]).max() > 0.05


def test_figures_draw(trained):
    assert [png(figure)[:4] for figure in trained.figures().values()] == [b"\x89PNG"] * 3


def test_pieces_equal_one_run():
    inputs = join([memory_task().training_trial(trial, 0) for trial in range(9)])[0]
    whole, pieces = Network(200, 50), Network(200, 50)
    expected = whole.advance(inputs)
    cuts = [(0, 7), (7, 7), (7, 4500), (4500, inputs.length)]
    got = join([pieces.advance(inputs.cut(*cut)) for cut in cuts])[0]
    np.testing.assert_array_equal(got.units, expected.units)
    np.testing.assert_array_equal(pieces.weights, whole.weights)


def test_save_and_resume_is_exact(cli, tmp_path):
    shape = ("--neurons", 20, "--rule", "hebb", "--contexts", 3, "--delay", 0.107, "--seed", 5)
    whole = cli("spikes", "train", *shape, "--trials", 24, "--save", tmp_path / "a", "--json")
    cli("spikes", "train", *shape, "--trials", 13, "--save", tmp_path / "b")
    rest = ("--model", tmp_path / "b", "--save", tmp_path / "b", "--trials", 11, "--json")
    resumed = cli("spikes", "train", *rest)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert resumed.json["accuracy"] == whole.json["accuracy"]
    assert resumed.json["free_energy"][-1] == whole.json["free_energy"][-1]


def test_a_given_network_is_left_as_it_was():
    network = Network(200, 20)
    assert train(model=network, trials=2).network.steps == 1200
    assert network.steps == 0


def two_waves():
    rates = np.full((2, 20, 200), 2.0)
    for unit in range(10):
        rates[0, unit, 20 * unit : 20 * unit + 20] = 150
        rates[1, 10 + unit, 20 * unit : 20 * unit + 20] = 150
    return RateTask(rates)


def test_own_rates():
    assert train(two_waves(), neurons=50, trials=60).accuracy > 0.95


def test_own_spikes_with_a_table_of_trials(cli, tmp_path):
    inputs, bounds, contexts = two_waves().test_trials(60, 0)
    spikes = (f"u{unit},{step / 1000 + 10.0005}" for step, unit in zip(*inputs[:2], strict=True))
    (tmp_path / "spikes.csv").write_text("\n".join(["unit,time", *spikes]))
    rows = [
        f"{('left', 'right')[context]},{10 + start / 1000:.3f},{10.19 + start / 1000:.3f}"
        for start, context in zip(bounds, contexts, strict=False)
    ]
    (tmp_path / "trials.csv").write_text("\n".join(["Condition,Start,Stop", *rows[::-1]]))
    files = (tmp_path / "spikes.csv", "--epochs", tmp_path / "trials.csv")
    run = cli("spikes", "train", *files, "--neurons", 50, "--json", "--out", tmp_path / "out.csv")
    assert run.json["accuracy"] > 0.9
    assert run.json["contexts"] == ["left", "right"]
    table = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert list(table[0]) == ["trial", "context", "unit", "time"]
    assert len({row["trial"] for row in table}) == 20
    assert 0.18 < max(float(row["time"]) for row in table) < 0.19


def test_spikes_without_trials_have_no_accuracy():
    generator = np.random.default_rng(0)
    result = train({u: generator.uniform(0, 6, 60) for u in range(5)}, neurons=10, trials=4)
    assert result.accuracy is None
    assert len(result.figures()) == 3


def test_run_keeps_the_clock_of_its_input():
    recording = read({"a": [5.1, 9.2]}, epochs=[(5, 6), (9, 10)])
    times = Network(["a"], 5).run(recording).times
    assert set(np.floor(times)) == {5, 9}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: train(trials=-1), "trials must be"),
        (lambda: train(neurons=401), "multiple of the 5 groups"),
        (lambda: train(neurons=10**6), "up to 5,000"),
        (lambda: train(contexts=1), "contexts must be"),
        (lambda: train(delay=300), "delay must be"),
        (lambda: train(epochs=[(0, 1)]), "without a recording"),
        (lambda: train(seed=-1), "seed"),
        (lambda: train(rule="oja"), "lazy or hebb"),
        (lambda: train(model=Network(200, 5), rule="hebb"), "cannot change"),
        (lambda: train(model=Network(3, 5)), "other input units"),
        (lambda: train({0: [0.1, 0.5]}), "at least 3"),
        (lambda: train({0: [0.1, 0.5]}, delay=1), "memory task"),
        (lambda: train(np.full((3, 5000), 0.5)), "non-integer"),
        (lambda: RateTask(-np.ones((2, 2, 2))), "negative"),
        (lambda: RateTask(np.ones((2, 2, 2)), readout=(1, 2)), "readout"),
        (lambda: Settings(input_tau=float("nan")), "input_tau"),
        (lambda: Network(2, 5).advance(Raster(np.array([0]), np.array([2]), 1)), "from 0 to 1"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_model_with_a_lead_for_each_rule_opens():
    network = Network.load(SAVED.with_name("network-2.safetensors"))
    assert network.settings.leads == pytest.approx((9, 6.82))
    assert float(network.weights.mean()) == pytest.approx(-0.91551, abs=1e-4)


def test_released_model_opens():
    network = Network.load(SAVED)
    assert (network.neurons, network.trials, network.task["delay"]) == (5, 3, 0.1)
    assert float(network.weights.mean()) == pytest.approx(-1.14524, abs=1e-4)
    assert replace(network.settings, rule="hebb").leads == (6, 6.3)
    assert train(model=network, trials=1).network.trials == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays, meta: arrays["in_flight"].fill(5),
        lambda arrays, meta: arrays["weights"].fill(np.nan),
        lambda arrays, meta: arrays.update(biases=np.zeros(1)),
        lambda arrays, meta: meta.update(steps=-1),
        lambda arrays, meta: meta["settings"].update(groups=0),
    ],
)
def test_damaged_model_is_refused(tmp_path, damage):
    with load_model(SAVED, "spikes.network") as (arrays, meta):
        damage(arrays, meta)
    save_model(tmp_path / "bad", "spikes.network", arrays, meta)
    with pytest.raises(InputError, match="bad"):
        Network.load(tmp_path / "bad")


def test_a_stopped_run_says_so():
    def stop(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    result = train(neurons=10, trials=9, progress=stop)
    assert (result.network.trials, result.to_dict()["interrupted"]) == (3, True)
    assert "stopped early" in result.headline()
    assert not train(neurons=10, trials=1).interrupted


def test_trials_follow_the_time_that_is_data():
    generator = np.random.default_rng(0)
    trains = {unit: generator.uniform(0, 40, 800) for unit in range(3)}
    paused = RecordedTask(read({unit: t + 500 * (t > 20) for unit, t in trains.items()}))
    assert (paused.steps, len(paused._spans)) in ((1000, 38), (1000, 39), (1000, 40))

    trials = read(trains, epochs=[(at, at + 2) for at in range(0, 39, 3)])
    broken = trials.observed_in(without(trials.epochs, np.array([[0.5, 1], [2.9, 5.1]])))
    task = RecordedTask(broken, "ax" + "ba" * 5 + "b")
    assert (task.contexts, np.diff(task._spans)[:2, 0].tolist()) == (("a", "b"), [1500, 2000])

    spans = [np.array([own], float) for own in ([0, 30], [10, 40], [35, 40])]
    assert len(RecordedTask(read(trains).seen_in(spans).select([0, 1]))._spans) == 20
    with pytest.raises(InputError, match="never all observed at once"):
        train(read(trains).seen_in(spans))
