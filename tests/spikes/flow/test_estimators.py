"""The covariances, the Gaussian test and the KSG kernel against plain twins."""

from concurrent.futures import CancelledError
from threading import Event

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import digamma

from negent.core.parallel import workers
from negent.spikes._flow.covariance import Covariance, history_by_aic, lag_product
from negent.spikes._flow.detrending import detrend
from negent.spikes._flow.gaussian import Gaussian, widening
from negent.spikes._flow.ksg import information
from negent.spikes._flow.settings import Settings
from negent.spikes.datasets import coupled_signals


def covariance_of(values, rows):
    values = values - values.mean(axis=1, keepdims=True)
    return Covariance(values, np.array([lag_product(values, lag) for lag in range(9)]), rows, 1e-13)


def lagged(covariance, variables):
    rows = np.flatnonzero(covariance.rows)
    found = np.array([covariance.values[signal, rows - lag] for signal, lag in variables])
    return found - found.mean(axis=1, keepdims=True)


def left_of(covariance, wanted, given):
    y, x = lagged(covariance, [wanted])[0], lagged(covariance, given).T
    return y - x @ np.linalg.lstsq(x, y)[0]


@pytest.fixture(scope="module")
def with_holes():
    rows = (np.random.default_rng(0).random(900) < 0.8) & (np.arange(900) >= 8)
    return covariance_of(coupled_signals(4, 900, strength=0.6).values.T, rows)


def test_covariances_are_those_of_the_rows_in_use(with_holes):
    first, second = np.array([[0, 0], [2, 8], [1, 3]]), np.array([[3, 1], [2, 2]])
    expected = lagged(with_holes, first) @ lagged(with_holes, second).T
    np.testing.assert_allclose(with_holes.between(first, second), expected)


def test_the_fits_of_a_delay_and_a_run_are_least_squares(with_holes, monkeypatch):
    monkeypatch.setattr("negent.spikes._flow.covariance._ROWS_IN_CACHE", 100)
    known = [(0, 1), (0, 2), (0, 3), (0, 4), (2, 1)]
    error, *fits = Gaussian(with_holes, 0, 4, 3, Settings())._fits(1, 3, 2, [(2, 1)])
    np.testing.assert_allclose(error, left_of(with_holes, (0, 0), known), atol=1e-9)
    for fit, added in zip(fits, ([(1, 3)], [(1, 1), (1, 2)]), strict=True):
        expected = left_of(with_holes, (0, 0), known + added)
        np.testing.assert_allclose(error - fit, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("memory", "spells", "factor"), [(0, [1, 1], 1), (0.8, [1, 1], 1.64 / 0.36), (0, [0, 1], 2)]
)
def test_the_widening_is_the_known_variance_of_a_slope(memory, spells, factor):
    noise = np.random.default_rng(0).normal(size=(2, 50_000)) * np.repeat(spells, 25_000)
    error, source = lfilter([1], [1, -memory], noise)
    fit = source * (source @ error) / (source @ source)
    assert widening(error, fit) == pytest.approx(factor, rel=0.06)


@pytest.mark.parametrize("step", [0.1, 0.3])
def test_a_drift_under_noise_has_no_cycle_and_hides_none(step):
    steps, noise = np.random.default_rng(0).normal(size=(2, 20, 2000))
    values = step * steps.cumsum(axis=1) + noise
    assert detrend(values.copy(), Settings()) == []
    values[0] += np.sin(np.arange(2000) * 2 * np.pi / 24)
    assert detrend(values, Settings()) == [pytest.approx(24, rel=0.01)]


@pytest.mark.parametrize("given", [[], [(2, 1), (3, 3)]])
def test_chi_squared_is_the_likelihood_ratio_of_least_squares(with_holes, given):
    gaussian, known = Gaussian(with_holes, 0, 4, 3, Settings()), [(0, 1), (0, 2), (0, 3), (0, 4)]
    errors = [
        np.sum(left_of(with_holes, (0, 0), known + given + [(1, lag) for lag in lags]) ** 2)
        for lags in ([], [1], [2], [3], [1], [1, 2], [1, 2, 3])
    ]
    expected = gaussian._freedom(given) * np.log(errors[0] / np.array(errors[1:]))
    np.testing.assert_allclose(gaussian._chi_squared([1], given)[0], expected, rtol=1e-6)


def test_aic_finds_a_long_echo():
    values = np.random.default_rng(0).normal(size=(1, 3000))
    for step in range(6, 3000):
        values[0, step] += 0.5 * values[0, step - 6]
    assert history_by_aic(covariance_of(values, np.arange(3000) >= 8), 0, 8) == 6


def test_detrending_in_pieces_is_least_squares_on_the_known_steps():
    random, t = np.random.default_rng(0), np.arange(40_000)
    values = random.normal(size=(2, len(t))) + np.sin(t / 3) + (t / len(t)) ** 2
    values[1, random.random(len(t)) < 0.2] = np.nan
    left = values.copy()
    (period,) = detrend(left, Settings())
    assert period == pytest.approx(6 * np.pi, rel=1e-4)
    powers = (t / len(t)) ** np.arange(4)[:, None]
    waves = [wave(2 * np.pi * t / period) * powers[:2] for wave in (np.sin, np.cos)]
    for row, found in zip(values, left, strict=True):
        known = ~np.isnan(row)
        basis = np.vstack([powers, *waves]).T[known]
        expected = row[known] - basis @ np.linalg.lstsq(basis, row[known])[0]
        np.testing.assert_allclose(found[known], expected, atol=1e-8)


def plain_ksg(x, y, z, k):
    def distances(*rows):
        return np.max([np.abs(row[:, None] - row) for row in [0 * x, *rows]], axis=0)

    radius = np.sort(distances(x, y, *z))[:, k, None]
    xz, yz, alone = (np.sum(distances(*rows, *z) < radius, axis=1) for rows in ([x], [y], []))
    return digamma(k) + np.mean(digamma(alone) - digamma(xz) - digamma(yz))


@pytest.mark.parametrize(("dimensions", "k"), [(0, 4), (1, 16), (3, 1)])
def test_ksg_equals_its_definition(dimensions, k):
    y, *rest = np.random.default_rng(k).standard_t(4, (74, 150)).astype(np.float32)
    given, sources = np.array(rest[:3])[:dimensions], np.array(rest[3:]) + y
    expected = [plain_ksg(x, y, given, k) for x in sources]
    np.testing.assert_allclose(information(y, given, sources, k), expected, atol=1e-9)


def test_ksg_stops_when_its_job_is_left():
    values, begun = np.random.default_rng(0).random((3, 30), np.float32), Event()

    def long_task():
        begun.set()
        for _ in range(100_000):
            information(values[0], values[1:2], values[2:], 4)

    with workers(1) as pool:
        task = pool.submit(long_task)
        begun.wait()
    assert isinstance(task.exception(), CancelledError)
