"""Monitors that earlier releases saved, and damaged files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.dreams import measures
from negent.core.errors import InputError
from negent.core.store import load_model, save_model
from negent.dreams import Monitor, datasets, watch

SAVED = Path(__file__).parents[1] / "models" / "watch.safetensors"


@pytest.mark.parametrize("name", ["watch", "watch-running", "watch-2"])
def test_a_released_model_still_finds_its_faults(name):
    plant = datasets.pump_log(1600, seed=3)
    frame = plant.frame.assign(on=1)
    result = watch(frame, model=SAVED.with_stem(name), ignore="const,walk")
    assert ("pressure", "linear", ["speed"]) in result.model.describe()
    assert not result.alarm[: plant.faults[0].start].any()
    for start, end, column in plant.faults:
        assert any(
            start <= alarm.start < end and column in alarm.columns for alarm in result.alarms
        )


@pytest.mark.parametrize("name", ["", "-deadband", "-neural", "-running", "-pendulum"])
def test_a_released_model_is_read_whole(name, tmp_path):
    path = SAVED.with_stem(f"watch{name}")
    Monitor.load(path).save(tmp_path / "again")
    monitor = Monitor.load(tmp_path / "again")
    with load_model(path, "dreams.watch") as (_, meta):
        latest = {probe["channel"]: probe.get("relation", {}) for probe in meta["probes"]}
        assert {name: inputs for name, _, inputs in monitor.describe()} == {
            name: relation.get("inputs", []) for name, relation in latest.items()
        }
        assert (monitor.running, list(monitor.controls)) == (meta["running"], meta["controls"])
        assert {name: list(own) for name, own in monitor.sentinels.items()} == meta["sentinels"]
    monitor.save(tmp_path / "third")
    assert (tmp_path / "third").read_bytes() == (tmp_path / "again").read_bytes()


def test_a_monitor_of_format_2_goes_on_in_its_log(frame, tmp_path):
    Monitor.load(SAVED.with_stem("watch-2")).save(tmp_path / "again")
    with (
        load_model(SAVED.with_stem("watch-2"), "dreams.watch") as (old, _),
        load_model(tmp_path / "again", "dreams.watch") as (new, _),
    ):
        for key, array in old.items():
            np.testing.assert_array_equal(new[key], array)
    rows = Monitor.load(tmp_path / "again").update(frame[700:])["alarm"]
    faults = datasets.pump_log(1600, seed=3).faults[1:]
    assert all(rows.loc[start:end].any() for start, end, _ in faults) and not rows.loc[:800].any()


def test_a_calendar_of_format_2_stays_in_utc(tmp_path):
    times = pd.date_range("2024-01-16", periods=480, freq="h", tz="Asia/Tokyo")
    power = 60 * ((times.hour >= 8) & (times.hour < 18) & (times.day != 30))
    frame = pd.DataFrame({"time": times, "kW": power + np.random.default_rng(1).normal(size=480)})
    Monitor.load(SAVED.with_stem("watch-2-zoned")).save(tmp_path / "again")
    alarm = Monitor.load(tmp_path / "again").update(frame)["alarm"]
    assert set(times[alarm].day) == {30}


def test_a_released_discriminator_still_sees_a_changed_gain():
    result = watch(measures.heavier_gravity(10), model=SAVED.with_stem("watch-pendulum"))
    assert result.alarm[:4000].mean() < 0.01 and result.alarm[4000:].mean() > 0.5


def test_a_released_network_still_knows_its_law():
    generator = np.random.default_rng(1)
    u = generator.uniform(-2, 2, 1000)
    y = np.sin(2 * u) * u + 0.02 * generator.normal(size=1000)
    y[600:700] *= 0.5
    result = watch(pd.DataFrame({"u": u, "y": y}), model=SAVED.with_stem("watch-neural"))
    assert result.model.describe() == [("y", "neural", ["u"])]
    assert not result.alarm[:600].any() and result.alarm[620:700].all()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"window": 4', '"window": -4'),
        ('"bias"', '"other"'),
        ("[0, 1]", "[7, 1]"),
        ("[0, 1]", "[0, 700]"),
        ('"limit"', '"x"'),
    ],
)
def test_a_damaged_old_model_is_refused(tmp_path, old, new):
    with load_model(SAVED, "dreams.watch") as (arrays, meta):
        assert old in json.dumps(meta)
        meta = json.loads(json.dumps(meta).replace(old, new))
        save_model(tmp_path / "m", "dreams.watch", arrays, meta)
    with pytest.raises(InputError, match="damaged"):
        Monitor.load(tmp_path / "m")


@pytest.mark.parametrize(
    "key", ["channel/source", "channel/lag", "channel/terms", "channel/slots", "channel/context"]
)
@pytest.mark.parametrize("change", [lambda a: a + 10**6, lambda a: a - 999, lambda a: a[:1]])
def test_a_damaged_model_is_refused(clean, tmp_path, key, change):
    clean.model.save(path := tmp_path / "m")
    with load_model(path, "dreams.watch") as (arrays, meta):
        save_model(path, "dreams.watch", arrays | {key: change(arrays[key])}, meta)
    with pytest.raises(InputError, match="damaged"):
        Monitor.load(path)
