import numpy as np
import pandas as pd
import pytest

from benchmarks.dreams import measures
from negent.dreams import datasets, watch

ROWS = np.arange(2000)
FAULT = slice(1400, 1600)


def noise(seed=0, columns="abc"):
    values = np.random.default_rng(seed).normal(size=(len(ROWS), len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def assert_finds(result, column, cause=None, share=0.7):
    assert result.alarm[FAULT].mean() > share
    assert not result.alarm[: FAULT.start].any()
    assert not result.alarm[FAULT.stop + 60 :].any()
    assert result.alarms[0].columns[0] == column
    assert cause in (None, result.alarms[0].causes[0])


def test_each_fault_of_the_pump_is_found_and_named():
    plant = datasets.pump_log(seed=1)
    result = watch(plant.frame, train_rows=plant.train_rows)
    allowed = np.zeros(len(plant.frame), bool)
    for start, end, column in plant.faults:
        allowed[start : end + 60] = True
        alarm = next(alarm for alarm in result.alarms if alarm.end > start)
        assert start <= alarm.start < start + 50
        assert column in alarm.columns
        assert alarm.start_time == str(plant.frame["time"][alarm.start])
    assert not result.alarm[~allowed].any()


def test_clean_logs_are_quiet():
    alarmed = [
        (kind, rows)
        for kind in measures.CLEAN_KINDS
        for seed, rows in enumerate([400, 2000])
        if watch(measures.clean_plant(kind, seed, 5000, 4), train_rows=rows).alarms
    ]
    assert len(alarmed) <= 1


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("level", lambda values: values + 2),
        ("noisy", lambda values: 3 * values),
        ("quiet", lambda values: values / 20),
        ("frozen", lambda values: values.iloc[0]),
    ],
)
def test_kinds_of_change(cause, change):
    frame = noise()
    frame.iloc[FAULT, 1] = change(frame.iloc[FAULT, 1])
    assert_finds(watch(frame, train_rows=1000), "b", cause)


def test_a_wild_sample_is_a_short_alarm():
    frame = noise()
    frame.iloc[1500, 2] = -9999
    (alarm,) = watch(frame, train_rows=1000).alarms
    assert (alarm.start, alarm.end, alarm.columns, alarm.causes) == (1500, 1507, ("c",), ("spike",))


@pytest.mark.parametrize(
    "drift", [0.01 * ROWS, 20 * np.sin(ROWS / 900), 0.3 * noise(1)["a"].cumsum()]
)
def test_a_drifting_channel_is_modelled(drift):
    frame = noise()
    frame["a"] += drift
    result = watch(frame, train_rows=1000)
    assert (result.alarms, result.model.describe()[0][1]) == ((), "drifting")
    frame.iloc[FAULT, 0] += 15
    assert_finds(watch(frame, train_rows=1000), "a", share=0.3)


def test_ones_give_no_alarm_until_they_change():
    ones = np.ones(1000)
    assert watch(ones, train_rows=400).alarms == ()
    ones[700:] = 2
    assert [(alarm.start, alarm.end) for alarm in watch(ones, train_rows=400).alarms] == [
        (700, 1000)
    ]


def test_a_broken_relation_is_seen_though_both_channels_stay_in_range():
    frame = noise()
    frame["b"] = frame["a"] + 0.1 * frame["b"]
    frame.iloc[FAULT, 1] *= -1
    result = watch(frame, train_rows=1000)
    assert result.alarm[FAULT].mean() > 0.9
    assert set(result.alarms[0].columns) == {"a", "b"}


def test_a_faulty_input_is_named_and_not_what_it_predicts():
    frame = noise()
    frame["b"] = frame["a"] + 0.1 * frame["b"]
    frame.iloc[FAULT, 0] += 6
    assert watch(frame, train_rows=1000).alarms[0].columns == ("a",)


def test_a_new_set_point_is_no_fault_but_a_changed_response_is():
    frame = noise(columns=["level", "other"])
    frame["valve"] = np.repeat(np.random.default_rng(0).uniform(size=100), 20)
    frame.loc[1100:1250, "valve"] = 4.0
    frame["level"] = 0.1 * frame["level"] + 5 * frame["valve"].shift(4, fill_value=0.5)
    assert watch(frame, train_rows=1000).alarms
    assert watch(frame, train_rows=1000, controls="VALVE").alarms == ()
    frame.iloc[FAULT, 0] += 1
    assert_finds(watch(frame, train_rows=1000, controls=["valve"]), "level", "response")


@pytest.mark.parametrize(
    ("rows", "columns", "value"),
    [
        (500, 1, -9999),
        (slice(0, 1000, 9), 1, -9999),
        (700, 1, 1e9),
        (slice(970, 1000), slice(None), 0),
    ],
)
def test_dirt_in_the_training_does_not_blind(rows, columns, value):
    frame = noise() + 50
    frame.iloc[FAULT, 1] += 2
    frame.iloc[rows, columns] = value
    assert_finds(watch(frame, train_rows=1000), "b")


def test_a_sentinel_that_the_training_held_stays_a_missing_value():
    frame = noise()
    frame.iloc[[300, 1500], 0] = -9999
    assert watch(frame, train_rows=1000).alarms == ()


def test_rows_at_rest_are_neither_learned_nor_judged(tmp_path):
    frame = noise() + 50
    frame["state"] = np.where(ROWS % 500 < 380, "Running", "stopped")
    frame.iloc[ROWS % 500 >= 380, :3] = 0
    frame.loc[1600:1750, "c"] += 4
    result = watch(frame, train_rows=1000, running="state")
    assert [(alarm.start // 50, alarm.columns) for alarm in result.alarms] == [(32, ("c",))]
    assert np.isnan(result.energy[ROWS % 500 >= 383]).all()
    result.model.save(tmp_path / "plant.model")
    later = watch(frame, model=tmp_path / "plant.model")
    assert [(alarm.start // 50, alarm.columns) for alarm in later.alarms] == [(32, ("c",))]


def test_a_gap_in_a_drifting_channel_is_no_jump():
    frame = noise()
    frame["a"] += 0.05 * ROWS
    frame["time"] = ROWS
    assert watch(frame.drop(range(1300, 1700)), train_rows=1000).alarms == ()
    assert watch(frame.drop(range(1300, 1700)).drop(columns="time"), train_rows=1000).alarms


def test_heavier_gravity_raises_the_energy():
    result = watch(measures.heavier_gravity(1), train_rows=2000, controls="torque")
    assert measures.auroc(result.energy[2024:4000:25], result.energy[4024::25]) > 0.95
    assert result.alarm[4000:].mean() > 0.8 and not result.alarm[:4000].any()


def test_skab(data):
    tables = measures.skab_tables(data)

    def scores(dirty=lambda sensors: sensors):
        return measures.skab_scores(tables, lambda s: watch(dirty(s), train_rows=400).alarm)

    f1, false_alarms, _ = scores()
    assert f1 >= 0.82
    assert false_alarms <= 0.1
    for dirty in measures.with_sentinel, measures.with_stop:
        assert scores(dirty)[0] > f1 - 0.03
    assert scores(lambda sensors: measures.with_deadband(sensors, 1))[0] > f1 - 0.05


def test_the_neural_model_takes_a_curved_relation(tmp_path):
    pytest.importorskip("jax")
    frame = noise(columns="ab")
    frame["b"] = 0.05 * frame["b"] + np.abs(frame["a"].clip(-2, 2))
    frame["a"] = frame["a"].clip(-2, 2)
    frame.iloc[FAULT, 1] = frame.iloc[FAULT, 1].to_numpy()[::-1]
    assert not watch(frame, train_rows=1300, controls="a").alarms
    result = watch(frame, train_rows=1300, controls="a", neural=True)
    assert result.model.describe() == [("b", "neural", ["a"])]
    assert_finds(result, "b")
    result.model.save(tmp_path / "m")
    assert watch(frame, model=tmp_path / "m").alarms == result.alarms
