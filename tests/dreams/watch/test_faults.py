"""Kinds of fault on which a watch must not be silent, and changes on which it must."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.dreams import anomalies
from benchmarks.dreams.watch import by_negent
from negent.dreams import watch


def noise(rows=3000, columns="abc", seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def brief(result):
    return [(alarm.start // 10 * 10, alarm.columns, alarm.causes) for alarm in result.alarms]


def test_each_move_of_a_constant_channel_is_an_alarm_of_the_highest_energy():
    frame = noise().assign(c=0.0)
    frame.loc[2000:2010, "c"], frame.loc[2500:2510, "c"] = 0.3, 0.03
    result = watch(frame, train_rows=1000)
    assert [(alarm.start, alarm.energy) for alarm in result.alarms] == [(2000, 1e6), (2500, 1e6)]
    assert np.nanmax(result.energy) == 1e6


def test_an_open_alarm_hides_no_other_and_channels_come_in_order():
    frame, seen = noise(), []
    frame.loc[1100:, "b"] = 0.3
    frame.loc[2500:2600, "c"] += 8
    frame.loc[2530:2600, "a"] += 40
    result = watch(frame, train_rows=1000, on_alarm=seen.append)
    assert brief(result) == [(1100, ("b",), ("frozen",)), (2500, ("c", "a"), ("level",) * 2)]
    assert [alarm.start for alarm in seen] == [alarm.start for alarm in result.alarms]


@pytest.mark.parametrize("options", [{"train_rows": 400}, {}])
@pytest.mark.parametrize(("columns", "cell"), [("b", np.nan), ("abc", np.nan), ("abc", "Bad")])
def test_a_channel_that_stays_empty_is_an_alarm(options, columns, cell):
    frame = noise().astype(object)
    frame.loc[600:660, "a"] = frame.loc[1000:, list(columns)] = cell
    last = watch(frame, **options).alarms[-1]
    assert (last.start, last.end, last.columns) == (1063, 3000, tuple(columns))
    assert set(last.causes) == {"missing"} and set(last.actual) == {None}
    assert not watch(frame, **options).alarm[600:1063].any()


@pytest.mark.parametrize("seed", range(3))
def test_drift_is_tolerated_and_creep_is_not(seed):
    frame = noise(8000, "ab", seed)
    bearing = 60 + 0.05 * frame["a"].cumsum() + 0.2 * frame["b"]
    assert watch(bearing, train_rows=2000).alarms == ()
    creeping = watch(bearing + np.maximum(frame.index - 3000, 0) / 125, train_rows=2000)
    assert 3000 < creeping.alarms[0].start < 6500


@pytest.mark.parametrize("rounded", ["p", "pq"])
@pytest.mark.parametrize("decimals", [4, 12])
def test_fewer_decimals_are_no_fault(rounded, decimals, caplog):
    frame = (noise(columns="pq") * [0.001, 1] + [2.974, 50]).round(decimals)
    frame.loc[2500:2550, "q"] += 8
    frame.loc[1000:, list(rounded)] = frame[list(rounded)].round(2)
    with caplog.at_level("INFO", "negent"):
        result = watch(frame, train_rows=1000)
    assert brief(result) == [(2500, ("q",), ("level",))]
    assert "fewer decimals" in caplog.text


@pytest.mark.parametrize("value", [0.0, 0.3])
def test_sticking_at_a_round_number_is_a_fault(value):
    frame = 0.3 + 0.05 * noise()
    frame.loc[2000:, "a"] = value
    assert brief(watch(frame, train_rows=1000)) == [(2000, ("a",), ("frozen",))]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%d/%m/%y %H"])
@pytest.mark.parametrize(("day", "level"), [(None, 0), (62, 80), (58, 20)])
def test_it_knows_the_week(spelling, day, level):
    times = pd.date_range("2024-01-01", periods=1680, freq="h")
    hours = (times.hour >= 8) & (times.hour < 18)
    power = np.where(hours & (times.day_of_week < 5), 80.0, 20.0)
    power[hours & (np.arange(1680) // 24 == day)] = level
    frame = pd.DataFrame({"time": times.strftime(spelling), "kW": power + noise(1680)["a"]})
    alarms = watch(frame, train_rows=1008).alarms
    assert [(a.start // 24, a.causes) for a in alarms] == [(day, ("calendar",))] * (day is not None)
    assert all(alarm.expected[0] == pytest.approx(100 - level, abs=3) for alarm in alarms)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Los_Angeles", "Australia/Adelaide"])
@pytest.mark.parametrize("spelling", [None, "%Y-%m-%dT%H:%M%z", "%b %d, %Y %I:%M %p %z"])
def test_a_schedule_follows_summer_time(zone, spelling):
    times = pd.date_range("2024-02-12", periods=1680, freq="h", tz=zone)
    works = (times.hour >= 8) & (times.hour < 18) & (times.day_of_year != 108)
    stamps = times.strftime(spelling) if spelling else times
    frame = pd.DataFrame({"time": stamps, "kW": 60 * works + noise(1680)["a"]})
    whole = watch(frame, train_rows=500)
    assert [times[alarm.start].day_of_year for alarm in whole.alarms] == [108]
    rows = watch(frame[:1500], train_rows=500).model.update(frame[1500:])
    np.testing.assert_array_equal(rows["energy"], whole.energy[1500:])


def test_a_limit_keeps_clear_of_harmless_peaks_but_a_creep_still_shows():
    values = noise(12_000, "a")["a"].to_numpy(copy=True)
    limit = watch(values, train_rows=2000).model.learned.tables.channels["limit"][0, 2, 3, 0]
    wave = np.sin(np.arange(10_000) * np.pi / 500) * np.linspace(0, limit, 10_000)
    assert not watch(values + np.append(np.zeros(2000), 0.8 * wave), train_rows=2000).alarms
    values[2000:] += np.linspace(0, 4 * limit, 10_000)
    assert watch(values, train_rows=2000).alarms[0].start < 2000 + 10_000 * 1.5 / 4


def test_a_control_at_its_stop_is_not_taken_for_rounded():
    frame = noise(columns=["valve", "flow"])
    frame["valve"] = np.clip(frame["valve"], -1, 1)
    frame.loc[2000:2100, "valve"] = 1.0
    frame["flow"] = 5 * frame["valve"] + 0.05 * frame["flow"]
    frame.loc[2030:2100, "flow"] -= 1
    assert brief(watch(frame, train_rows=1000, controls="valve"))[0][:2] == (2030, ("flow",))


@pytest.mark.parametrize("delay", [0, 30, 100])
def test_a_lost_gain_shows_behind_a_dead_time(delay):
    frame = noise(6000, ["temp"]) / 5
    frame["valve"] = np.repeat(np.random.default_rng(0).uniform(20, 80, 50), 120)
    heat = frame["valve"].shift(delay).bfill().ewm(alpha=0.2).mean()
    frame["temp"] += heat * np.where(frame.index < 4500, 1, 0.8)
    result = watch(frame, train_rows=3000, controls="valve")
    assert brief(result) == [(4500, ("temp",), ("response",))]


@pytest.mark.parametrize("options", [{}, {"controls": "grade"}, {"ignore": "grade"}])
def test_a_state_between_two_modes_is_a_fault(options):
    frame = noise(6000, "TP")
    high = frame.index // 300 % 2 * 1.0
    frame += np.outer(np.where(frame.index.isin(range(4300, 4450)), 0.5, high), [30, 40])
    result = watch(frame.assign(grade=np.where(high, "B", "A")), train_rows=3000, **options)
    assert result.alarm[4310:4450].all() and not result.alarm[np.r_[:4300, 4550:6000]].any()


def test_the_wrong_mode_for_its_word_is_a_fault():
    frame = noise(6000, "T").assign(grade=np.array(["A", "B", "C"])[np.arange(6000) // 200 % 3])
    frame["T"] += frame["grade"].map({"A": 0, "B": 30, "C": 10})
    frame.loc[4200:4399, "T"] += 30
    assert [alarm.start for alarm in watch(frame, train_rows=3000).alarms] == [4200]


@pytest.mark.parametrize("wave", [np.sin, lambda x: x % 6.283 / 3, lambda x: np.sin(x) > 0])
def test_a_faint_fault_shows_in_a_signal_with_little_noise(wave):
    values = wave(np.arange(6000) * np.pi / 25 + 0.1) + 0.002 * noise(6000)["a"].to_numpy()
    values[4510:4522] += 0.04 * np.hanning(12)
    alarms = watch(values, train_rows=3000).alarms
    assert alarms and all(4510 <= alarm.start < 4600 for alarm in alarms)


@pytest.mark.parametrize(
    ("suite", "least"),
    [("batadal", 0.93), ("ecg", 0.9), ("calendar", 0.9), ("nab", 72), ("tennessee", 88)],
)
def test_public_logs(data, suite, least):
    pairs = [(log, by_negent(log)) for log in anomalies.read_logs(data) if log.suite == suite]
    assert next(iter(anomalies.suite_scores(suite, pairs).values())) > least
