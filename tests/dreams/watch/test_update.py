"""No verdict depends on later rows, on batching, or on a save and load in between."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from negent.core.errors import InputError
from negent.dreams import Monitor, datasets, watch
from negent.dreams._watch import monitor

WAYS = [{}, {"train_rows": 700}, {"train_rows": 700, "controls": "speed", "running": "on"}]


@pytest.fixture(scope="module")
def rough():
    """Faults, gaps, a dead sensor, a stop, modes, rounding, and a channel that comes late."""
    frame, generator = datasets.pump_log(2800, seed=2).frame, np.random.default_rng(0)
    frame["grade"] = np.where(frame.index // 90 % 2, "A", "B")
    frame["flow"] += 9 * (frame["grade"] == "A")
    frame["late"] = np.where(frame.index > 900, generator.normal(size=2800), np.nan)
    frame["on"] = 1 - frame.index.isin(range(1250, 1300))
    frame.iloc[generator.integers(2800, size=60), 2:4] = np.nan
    frame.loc[2000:2100, "vibration"] = np.nan
    frame.loc[2500:, "pressure"] = frame["pressure"].round(2)
    frame["time"] = frame["time"].dt.strftime("%d/%m/%Y %H:%M:%S").str.replace("03/03", "13/03")
    return frame.drop(range(1600, 1700)).reset_index(drop=True)


@pytest.mark.parametrize("options", WAYS)
def test_any_batching_gives_the_rows_of_the_whole_log(rough, options, tmp_path):
    whole = watch(rough, **options)
    assert len(whole.alarms) >= 3
    first = watch(rough[:800], **options, threads=1)
    parts, model = [first.to_frame()], first.model
    for start, end in pairwise([800, 801, 802, 990, 991, 1270, 1900, 2030, 2031, 2420, 2700]):
        parts.append(model.update(rough[start:end]))
        model.save(tmp_path / "m")
        model = Monitor.load(tmp_path / "m")
    rows = pd.concat(parts)
    assert rows.index.equals(rough.index)
    np.testing.assert_array_equal(rows["energy"], whole.energy)
    np.testing.assert_array_equal(rows["alarm"], whole.alarm)


@pytest.mark.parametrize("options", WAYS)
def test_alarms_do_not_depend_on_the_pieces(rough, options, monkeypatch):
    whole = watch(rough, **options)
    monkeypatch.setattr(monitor, "_CELLS_AT_ONCE", 1)
    assert watch(rough, **options, threads=2).alarms == whole.alarms


def test_a_model_starts_a_new_log_and_is_left_as_it_was(frame):
    model = watch(frame[:600], train_rows=400).model
    assert model.alarming == {"flow": "level"}
    assert not watch(frame[:100], model=model).alarm.any()
    assert model.update(frame[600:601])["alarm"].all()
    assert len(model.update(frame[:0])) == 0
    with pytest.raises(InputError, match="lacks channels"):
        model.update(frame[601:602].drop(columns="flow"))


def test_memory_stays_flat(monkeypatch, tmp_path):
    monkeypatch.setattr(monitor, "NORMAL_ROWS", (2048, 2048))
    values = np.random.default_rng(0).normal(size=(60_000, 1))
    model, sizes = watch(values[:6000]).model, []
    for part in np.split(values[6000:], 9):
        model.update(part)
        model.save(tmp_path / "m")
        sizes.append((tmp_path / "m").stat().st_size)
    assert max(sizes) < 1.5 * sizes[0]


def test_with_no_normal_rows_a_new_level_is_an_alarm_and_then_normal():
    values = np.random.default_rng(0).normal(size=4000)
    values[2000:] += 8
    result = watch(values)
    assert np.isnan(result.energy[:100]).all()
    assert result.alarm[2000:2003].any() and not result.alarm[300:2000].any()
    assert len(result.alarms) == 1 and not result.alarm[2100:].any()
    with pytest.raises(InputError, match="over 100 rows"):
        watch(values[:80])


def test_an_accepted_stretch_raises_no_alarm_again():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 2)), columns=["a", "b"])
    frame.iloc[np.r_[1200:1400, 2200:2400], 0] += 8
    frame.iloc[3000:3100, 0] += 30
    frame.iloc[3500:3600, 1] += 8
    first = watch(frame[:2000], train_rows=1000)
    first.model.accept(frame[1100:1500])
    live = first.model.update(frame[2000:])["alarm"]
    assert not live.loc[:2999].any() and live[3050] and live[3550]
    result = watch(frame, train_rows=1000, accept="1200..1410")
    assert [alarm.start // 10 for alarm in result.alarms] == [300, 350]


def test_sensitivity_raises_more_alarms(frame):
    counts = [watch(frame, train_rows=400, sensitivity=s).alarm.sum() for s in (0.1, 1, 3)]
    assert counts[0] < counts[1] < counts[2]
