"""A recording's trials as cues that must outlast a silence."""

import numpy as np
import pytest

from negent import InputError
from negent.core.figures import png
from negent.spikes import read, train
from negent.spikes.datasets import choice_trials


@pytest.fixture(scope="module")
def session():
    """With a unit that fires far more than all others together, and one that never does."""
    planted = choice_trials(48, seed=3)
    recording = planted.recording
    trains = {unit: recording.train(unit) for unit in recording.units}
    trains[98], trains[99] = [], np.random.default_rng(0).uniform(0, recording.stop, 200_000)
    return read(trains), planted.trials


def test_the_choice_outlasts_the_silence(session):
    result = train(session[0], epochs=session[1], condition="choice", delay=0.3)
    assert result.curve[0].accuracy < 0.75
    assert result.accuracy > 0.9
    test = result.responses.test
    assert result.responses.task.readout == (0.4, 0.5)
    assert (test.inputs.steps % 500).max() < 200
    assert [png(figure)[:4] for figure in result.figures().values()] == [b"\x89PNG"] * 3


def test_labels_that_mean_nothing_are_not_echoed():
    planted = choice_trials(240, units=40, seconds=1)
    labels = np.random.default_rng(0).permutation(planted.trials.choice)
    assert train(planted.recording, epochs=planted.trials, condition=labels).accuracy < 0.65


def test_left_out_trials_leave_no_mark_on_the_network(session):
    recording, table = session
    third = table[table.choice == table.choice[0]].iloc[2]
    trains = {unit: recording.train(unit) for unit in recording.units}
    trains[0] = np.append(trains[0], np.linspace(third.start, third.stop, 500, endpoint=False))
    options = {"epochs": table, "condition": "choice", "neurons": 20, "trials": 50}
    first, second = (train(source, **options).network.weights for source in (recording, trains))
    np.testing.assert_array_equal(first, second)


def test_traces_through_the_command_and_going_on(cli, tmp_path):
    choices = np.arange(30) % 2
    traces = np.random.default_rng(0).normal(size=(12, 30, 20))
    traces[:6, choices == 0] += 1
    traces[6:, choices == 1] += 1
    np.save(tmp_path / "traces.npy", traces.reshape(12, -1))
    rows = [f"{2 * at},{2 * at + 2},{'LR'[choice]}" for at, choice in enumerate(choices)]
    (tmp_path / "trials.csv").write_text("\n".join(["start,stop,Side", *rows]))
    run = ("spikes", "train", tmp_path / "traces.npy", "--rate", 10, "--json", "--delay", 0)
    run += ("--epochs", tmp_path / "trials.csv", "--condition", "side")
    whole = cli(*run, "--neurons", 50, "--trials", 60).json
    cli(*run, "--neurons", 50, "--trials", 25, "--save", tmp_path / "model")
    rest = cli(*run, "--model", tmp_path / "model", "--trials", 35).json
    assert (whole["contexts"], whole["curve"][-1]) == (["L", "R"], rest["curve"][-1])
    assert whole["accuracy"] > 0.9


def test_routes_of_the_w_maze(data):
    folder = data / "spikes/w_maze"
    options = {"epochs": folder / "routes.csv", "condition": "condition", "delay": 0.3}
    assert train(folder / "spikes.csv.xz", **options).accuracy >= 0.65


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"condition": "side"}, "no column 'side'"),
        ({"condition": ["a"] * 48}, "two conditions"),
        ({"condition": ["a"] * 45 + ["b"] * 3}, "'b' has 3"),
        ({"condition": "choice", "delay": 300}, "delay must be"),
        ({"condition": "choice", "contexts": 3}, "memory task"),
        ({"condition": "choice", "epochs": None}, "--epochs"),
        ({"delay": 0.3}, "--condition"),
    ],
)
def test_bad_input_is_named(session, options, cause):
    with pytest.raises(InputError, match=cause):
        train(session[0], **{"epochs": session[1], **options})
