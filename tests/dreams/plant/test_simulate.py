import numpy as np
import pandas as pd
import pytest

from negent import InputError, dreams
from negent.core.store import load_model, save_model
from negent.dreams.datasets import Heater


@pytest.fixture(scope="module")
def log():
    return Heater(seed=5).log(600)


def test_a_saved_plant_follows_a_new_log_within_its_band(heater, log):
    rows = dreams.simulate(heater, log, warm_up=50).to_frame()
    for name in "temperature", "jacket":
        assert (rows[name] - log[name]).std() < 0.25 * log[name].std()
        assert log[name].between(rows[f"{name}_low"], rows[f"{name}_high"]).mean() > 0.7


def test_readings_after_the_warm_up_are_not_read(heater, log):
    blank = log.copy()
    blank.loc[50:, ["temperature", "jacket"]] = np.nan
    whole, blanked = (dreams.simulate(heater, one, warm_up=50).to_frame() for one in (log, blank))
    pd.testing.assert_frame_equal(whole, blanked)


def test_with_no_reading_it_starts_at_rest_and_beyond_the_data_it_is_lucid(heater):
    rows = dreams.simulate(heater, pd.DataFrame({"Valve": [50.0] * 50 + [100.0] * 50})).to_frame()
    assert rows.temperature[:55].to_numpy() == pytest.approx(20 + 80 * 0.5**1.5, abs=2)
    assert (set(rows.phase[:50]), set(rows.phase[50:])) == ({"waking"}, {"lucid"})


def test_rows_at_another_interval_are_placed_by_their_times(heater):
    steps = pd.DataFrame({"time": range(200), "valve": [45.0] * 100 + [55.0] * 100})
    fine, coarse = (dreams.simulate(heater, steps[::n]).predicted["jacket"] for n in (1, 10))
    np.testing.assert_allclose(coarse, fine[::10])


def test_inputs_without_a_control_are_refused(heater, log):
    with pytest.raises(InputError, match="no numbers for the plant's control 'valve'"):
        dreams.simulate(heater, log.drop(columns="valve"))


def test_saving_loses_nothing_and_any_damaged_part_is_refused(heater, log, tmp_path):
    heater.save(path := tmp_path / "plant.negent")
    before, after = (dreams.simulate(one, log).to_frame() for one in (heater, path))
    pd.testing.assert_frame_equal(before, after)
    with load_model(path, "dreams.plant") as (arrays, meta):
        names = [name for name in arrays if not name[0].isdigit() or name.startswith("0.0.")]
    for name in names:
        save_model(path, "dreams.plant", arrays | {name: arrays[name][1:]}, meta)
        with pytest.raises(InputError, match="damaged"):
            dreams.Plant.load(path)
