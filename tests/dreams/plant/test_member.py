import numpy as np
import pytest

from negent.dreams._fit._filters import laguerre_states
from negent.dreams._fit.laguerre import network
from negent.dreams._fit.settings import Settings
from negent.dreams._fit.stability import growth, growth_jacobian, mean_slopes
from negent.dreams.plant.member import Member, Windows


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.3, shape) for shape in ((4, 6), (3, 4), (5, 4), (3,))]
    member = Member(*weights, np.outer([-0.8, 0.8], np.ones(3)), np.zeros(2, np.int64))
    targets = rng.normal(size=30)
    readings = np.where(rng.random(30) < 0.5, targets, np.nan)
    windows = Windows(rng.normal(size=(30, 2)), readings, targets, np.array([0, 12, 30]))
    return member, windows, rng.normal(0, 0.3, (2, 3))


def test_a_run_follows_its_equations(case):
    member, windows, initial = case
    expected = []
    for state, first, end in zip(initial, windows.edges, windows.edges[1:], strict=False):
        for t in range(first, end):
            z = np.array([*np.clip(state, *member.bounds), *windows.controls[t], 1])
            units = (z[1:] @ member.hidden) / np.hypot(1, z[1:] @ member.hidden)
            *state, output = member.linear @ z + np.append(0, member.readout @ units)
            state += member.gain * np.nan_to_num(windows.readings[t] - output)
            expected.append(output)
    np.testing.assert_allclose(member.run(windows, initial).outputs, expected, atol=1e-12)


def test_the_sensitivities_are_the_finite_differences(case):
    member, windows, initial = case
    run, weights = member.run(windows, initial), member.flat()
    nudges = 1e-7 * np.eye(len(weights) + member.size)
    moved = [
        member.with_weights(weights + one[: len(weights)]).run(windows, initial + one[-3:]).outputs
        for one in nudges
    ]
    slopes = (np.array(moved) - run.outputs).T / 1e-7
    np.testing.assert_allclose(member.jacobian(windows, run), slopes, atol=1e-5)
    narrow = np.empty((len(slopes), len(member.flat())), np.float32)
    np.testing.assert_allclose(
        member.jacobian(windows, run, narrow), slopes[:, : -member.size], atol=1e-5
    )


def test_only_growing_modes_have_a_price(case):
    member = case[0]
    member.linear[1:-1, 1:3] = np.diag([0.98, 1.02])
    prices = np.sort(growth(member, np.zeros(4), Settings()))
    assert prices[0] < 0.01 and prices[1] > 100


def test_the_slopes_of_that_price_are_the_finite_differences(case):
    member, windows, initial = case
    member.linear[1:-1, 1:3] = [[0.9, -0.6], [0.6, 0.9]]
    slopes, weights, settings = mean_slopes(member.run(windows, initial)), member.flat(), Settings()
    prices, rows = growth_jacobian(member, slopes, settings)
    nudged = (member.with_weights(weights + one) for one in 1e-7 * np.eye(len(weights)))
    moved = np.array([growth(one, slopes, settings) for one in nudged])
    assert prices.min() > 1
    np.testing.assert_allclose(rows, (moved - prices).T / 1e-7, atol=0.01)


def test_the_laguerre_filters_are_their_state_space_form():
    values, (matrix, entry) = np.random.default_rng(0).normal(size=40), network(0.7, 3)
    states = laguerre_states(values, 0.7, 3)[:, 1:]
    np.testing.assert_allclose(states[1:], states[:-1] @ matrix.T + np.outer(values[:-1], entry))
