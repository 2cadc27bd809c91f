import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from negent import InputError, dreams
from negent.dreams._fit import api
from negent.dreams._fit.feedback import feedback_scores
from negent.dreams._fit.preparation import prepare
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.signals import Signals
from negent.dreams.sensors.reading import Reader


@pytest.fixture(autouse=True)
def few_members(monkeypatch):
    monkeypatch.setattr(api, "Settings", lambda: Settings(members=(5, 5), pilots=2))


def stepped(rows=300, seed=0):
    """A curved valve, 6 rows of dead time and a lag."""
    rng = np.random.default_rng(seed)
    valve = rng.uniform(0, 1, rows // 10).repeat(10)
    level = lfilter([0] * 6 + [0.25], [1, -0.75], valve**2) + rng.normal(0, 0.005, rows)
    times = pd.date_range("2026-03-14", periods=rows, freq="10s")
    return pd.DataFrame({"time": times, "valve": valve, "level": level})


def prepared(*logs, controls=("valve",)):
    return prepare(logs, controls, Reader(), Settings())


def test_two_logs_with_gaps_give_the_curve_the_dead_time_and_an_honest_error():
    first, second = stepped().drop(range(100, 130)), stepped(seed=1)
    second.loc[50:70, "level"] = np.nan
    result = dreams.fit(first, second, controls="valve")
    assert (result.dead_time, result.unexcited) == ({"level": {"valve": 6}}, {})
    error = dreams.simulate(result.model, stepped(seed=2)).error["level"]
    assert error < 0.015  # a linear model leaves 0.05
    assert error < 1.5 * result.free_run_error["level"] < 0.05


def test_controls_that_the_log_does_not_excite_are_named():
    log = stepped(150).assign(fan=3.0, twin=lambda log: 2 * log.valve)
    result = dreams.fit(log, controls="valve,fan,twin")
    assert result.unexcited["fan"] == "it never moves"
    assert "together" in result.unexcited["twin"]
    assert "does not excite valve, fan, twin" in result.summary()


def test_feedback_is_told_from_an_open_loop():
    def score(log, output):
        values = log[["valve", output]].to_numpy()
        values = (values - values.mean(0)) / values.std(0)
        return feedback_scores(Signals(values[:, :1], values[:, 1], log.index == 0), Settings())[0]

    closed = score(dreams.datasets.Heater().log(1000), "temperature")
    assert score(stepped(1000), "level") < Settings().feedback < closed


def test_a_log_as_people_save_it_is_read_alike(tmp_path):
    log = stepped().round({"valve": 4, "level": 4})
    text = log.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "saved.csv").write_text("Export of line 3\n\n" + text, encoding="utf-16")
    long = log.melt("time", var_name="tag")
    for other in tmp_path / "saved.csv", long, log[::-1]:
        for ours, theirs in zip(prepared(log).log, prepared(other).log, strict=True):
            np.testing.assert_allclose(ours, theirs)


def test_set_points_counters_and_text_are_no_outputs_and_a_spike_is_dropped():
    log = stepped().assign(level_sp=lambda log: log.valve, n=range(300), site="a", fixed=1.0)
    log.loc[77, "level"] = 50
    found = prepared(log)
    assert (found.outputs, found.setpoints) == (("level",), ("level_sp",))
    assert np.flatnonzero(np.isnan(found.log.outputs[:, 0])).tolist() == [77]


@pytest.mark.parametrize(
    ("log", "controls", "cause"),
    [
        (stepped(), "", "name at least one log"),
        (stepped(), "pump", "pump"),
        (stepped(50), "valve", "at least 60"),
        (stepped().assign(valve=1.0), "valve", "never moves"),
        (stepped().assign(valve="open"), "valve", "no numbers for the control"),
        (stepped().assign(time=np.r_[:9, [1e19] * 291]), "valve", "one and the same time"),
        (pd.DataFrame(np.random.default_rng(0).random((70, 66))), "0", "the limit is 64"),
    ],
)
def test_a_log_that_cannot_teach_is_refused(log, controls, cause):
    with pytest.raises(InputError, match=cause):
        dreams.fit(log, controls=controls)


def test_the_hair_dryer_is_no_worse_than_its_linear_model(data):
    folder = data / "dreams" / "plants"
    plant = dreams.fit(folder / "hair-dryer-train.csv.gz", controls="heater").model
    warm_up = json.loads((folder / "plants.json").read_text())["hair-dryer"]["warm_up"]
    run = dreams.simulate(plant, folder / "hair-dryer-test.csv.gz", warm_up=warm_up)
    assert run.error["temperature"] < 0.117
