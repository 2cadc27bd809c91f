import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are
from scipy.optimize import minimize

from negent import InputError, dreams
from negent.core.store import load_model, save_model
from negent.dreams.control import api
from negent.dreams.control.goal import read_goal
from negent.dreams.control.kalman import kalman_gains
from negent.dreams.control.portable import Design, minimise
from negent.dreams.control.settings import Settings
from negent.dreams.control.step_tests import trusted_range
from negent.dreams.control.tuning import tuned
from negent.dreams.datasets import Heater

SAVED = Path(__file__).parents[1] / "models" / "controller.negent"
"""For the saved plant, with `--track temperature --limit "temperature<=62,jacket>=48"`."""


def loop(agent, setpoints, plant=None, spoil=dict):
    plant, rows = plant or Heater(load=0, seed=3), []
    agent.reset()
    for setpoint in setpoints:
        readings = plant.read()
        valve = agent.act(spoil(readings) | {"setpoint": setpoint})["valve"]
        plant.step(valve)
        rows.append([*readings.values(), valve])
    return np.transpose(rows)


def test_the_command_learns_a_controller_that_beats_the_log(cli, heater, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "Settings", lambda: Settings(dreams=3, candidates=12, rounds=2))
    monkeypatch.chdir(tmp_path)
    replace(heater, controls=("<script>x</script>",)).save("plant")
    flags = "--track Temperature --limit jacket<=68 --save saved --export policy.py --report p.html"
    found = cli("dreams", "train", "plant", *flags.split(), "--json").json
    assert found["controller"]["error"]["temperature"] < 0.8 * found["log"]["error"]["temperature"]
    assert found["controller"]["beyond"]["jacket"] < 0.02 < found["log"]["beyond"]["jacket"]
    assert "<script>x" not in Path("p.html").read_text("utf-8")
    assert "negent." not in Path("policy.py").read_text("utf-8").replace("by negent.", "")
    row = {"temperature": 50, "jacket": 60, "setpoint": 51}
    exported = runpy.run_path("policy.py")["policy"]
    assert exported.act(row) == pytest.approx(dreams.Agent.load("saved").act(row))


def test_a_plant_with_another_gain_is_followed_calmly_with_no_offset():
    temperature, _, valve = loop(dreams.Agent.load(SAVED), [52] * 500, Heater(95, load=0))
    assert temperature[300:].mean() == pytest.approx(52, abs=0.03)
    assert np.abs(np.diff(valve[300:])).mean() < 0.3


def test_limits_win_over_set_points():
    agent = dreams.Agent.load(SAVED)
    temperature, jacket, _ = loop(agent, [90] * 400 + [0] * 400)
    assert 59 < temperature[300:400].mean() < temperature.max() < 62
    assert 48 < jacket.min() < jacket[700:].mean() < 51
    assert agent.target["temperature"] == pytest.approx(temperature[-1], abs=1)


def test_missing_and_wild_readings_leave_the_valve_calm():
    faults = iter([None, *[None] * 99, -9999, None, *[np.nan] * 20, *[None] * 50])

    def spoil(readings):
        return readings if (fault := next(faults)) is None else readings | {"temperature": fault}

    assert np.ptp(loop(dreams.Agent.load(SAVED), [48.3] * 170, spoil=spoil)[2, 90:]) < 2


def test_it_starts_where_the_valve_stands_and_refuses_bad_readings():
    agent, row = dreams.Agent.load(SAVED), {"temperature": 50, "jacket": 60, "setpoint": 50}
    assert agent.act(row | {"valve": 44}) == {"valve": pytest.approx(44)}
    with pytest.raises(InputError, match="lack 'jacket'"):
        agent.act({"temperature": 50, "setpoint": 50})
    with pytest.raises(InputError, match="setpoint needs a number"):
        agent.act(row | {"setpoint": np.nan})


def test_two_coupled_outputs_are_tracked_and_a_measured_input_is_fed_forward():
    gain, levels = np.array([[1, 0.6, 0.5], [-0.4, 1, 0.5]]), np.tile([-5.0, 5.0], (2, 1))
    responses = gain[:, None] * (1 - 0.8 ** np.arange(1, 21))[:, None]
    names, units = (["u", "v"], ["w"], ["a", "b"], []), (np.zeros(5), np.ones(5), np.zeros((3, 2)))
    limits = np.outer([-9.0, 9.0], np.ones(2)), np.zeros(2)
    design = Design(*names, 1, *units, levels, levels, responses, np.full(2, 0.8), *limits, 0, 0)
    agent, y, errors = dreams.Controller(tuned(design, np.array([[1e-6, 1e-3, 1e-5]]))), [0, 0], []
    for row in range(40):
        w = float(row >= 20)
        moved = agent.act({"a": y[0], "b": y[1], "w": w, "setpoint": {"a": 1, "b": -0.5}})
        y = 0.8 * np.array(y) + 0.2 * gain @ [moved["u"], moved["v"], w]
        errors.append(y - [1, -0.5])
    assert np.abs(errors[10:]).max() < 0.01


def test_the_quadratic_program_agrees_with_scipy():
    rng = np.random.default_rng(0)
    roots, slopes = rng.normal(size=(10, 4, 4)), rng.normal(size=(10, 4))
    curvatures, rows = roots @ roots.mT + np.eye(4), rng.normal(0, 5, (9, 4))
    rooms = rng.random((10, 9))

    def cost(x, curvature, slope, room):
        return x @ curvature @ x - 2 * slope @ x + np.sum(np.maximum(rows @ x - room, 0) ** 2)

    found = minimise(curvatures, slopes, rows, rooms)
    for x, *case in zip(found, curvatures, slopes, rooms, strict=True):
        np.testing.assert_allclose(x, minimize(cost, np.zeros(4), tuple(case)).x, atol=1e-4)


def test_the_kalman_gains_are_those_of_the_riccati_equation():
    # A lag, the load that enters it, and the load on its output.
    matrix, read = np.array([[0.9, 0.1, 0], [0, 1, 0], [0, 0, 1 - 1e-9]]), np.array([1.0, 0, 1])
    doubt = solve_discrete_are(matrix.T, read[:, None], np.diag([0, 0.3, 0.02]), np.eye(1))
    gain = doubt @ read / (read @ doubt @ read + 1)
    expected = [read @ np.linalg.matrix_power(matrix, k) @ gain for k in range(1, 151)]
    steps = 1 - 0.9 ** np.arange(1, 151)[:, None]
    found = kalman_gains(steps, 0.9, np.array([0.3]), np.array([0.02]))[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("jacket<=75", (-np.inf, 75)),
        (" Jacket > -1e1 ", (-10, np.inf)),
        ("75 ≥ jacket", (-np.inf, 75)),
        ("20<=jacket<75, jacket<=70", (20, 70)),
    ],
)
def test_limits_are_read(heater, text, ends):
    assert tuple(read_goal(heater, "temperature", text, "").limits[:, 2]) == ends


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"track": None}, "name an output to track"),
        ({"track": "valve"}, "no output 'valve'"),
        ({"track": "temperature,jacket"}, "a control to move for each"),
        ({"measured": "valve"}, "and has 0"),
        ({"limit": "jacket=5"}, "not of the form"),
        ({"limit": "jacket<=nan"}, "not of the form"),
        ({"limit": "1<jacket>5"}, "not of the form"),
        ({"limit": "jacket<=70,5"}, "not of the form"),
        ({"limit": "9<jacket<5"}, "no room"),
        ({"limit": "valve>=95"}, "where the plant's model is trusted"),
        ({"steps": 50}, "steps is for an environment"),
    ],
)
def test_a_goal_that_cannot_be_met_is_refused(heater, options, cause):
    with pytest.raises(InputError, match=cause):
        dreams.train(heater, **{"track": "temperature"} | options)


def test_a_control_stays_near_its_logged_range_and_passes_no_stop(heater):
    low, high = heater.ranges[:, 0]
    assert trusted_range(heater, 0, Settings())[1] == pytest.approx(high + 0.3 * (high - low))
    controls = heater.log.controls.copy()
    controls[:50] = controls.max()
    stopped = replace(heater, log=heater.log._replace(controls=controls))
    assert trusted_range(stopped, 0, Settings())[1] == high


def test_any_damaged_part_of_a_file_is_refused(tmp_path):
    with load_model(SAVED, "dreams.controller") as (arrays, meta):
        cases = [(arrays | {name: part[1:]}, meta) for name, part in arrays.items()]
        cases += [(arrays, meta | {name: 0}) for name in meta]
    for case in cases:
        save_model(tmp_path / "bad", "dreams.controller", *case)
        with pytest.raises(InputError, match="damaged"):
            dreams.Agent.load(tmp_path / "bad")
