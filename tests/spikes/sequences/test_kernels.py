"""Each kernel against dense NumPy."""

import numpy as np
import pytest
from scipy.signal import correlate

from negent.spikes import read
from negent.spikes._sequences import _matched_filter
from negent.spikes._sequences._evidence import _hit_chance
from negent.spikes._sequences._nmf import gradients
from negent.spikes._sequences._templates import Events, explained_rates, triggered
from negent.spikes._sequences.activity import UNWARPED, WARPS
from negent.spikes._sequences.grid import Scale, lay_out, padded
from negent.spikes._sequences.settings import Settings


@pytest.fixture(params=[3, 10, 21])
def case(request):
    window = request.param
    generator = np.random.default_rng(window)
    grid = lay_out(
        read(generator.poisson(0.2, (5, 300)), epochs=[(0, 90), (100, 300)]),
        Scale(1.0, window),
        Settings(),
    )
    dense = np.zeros((5, grid.activity.length))
    dense[grid.rows, grid.activity.bins] = grid.activity.masses
    template = generator.random((5, window)) * (generator.random((5, window)) < 0.6)
    template[3] = 0
    return grid, dense, template.astype(np.float32)


def stretched(template, warp):
    """A template by offset from the event's centre, -2 to 2 windows, at the nearest lag."""
    window = template.shape[1]
    lags = np.floor(np.arange(-2 * window, 2 * window + 1) / warp + window // 2 + 0.5).astype(int)
    return np.where((lags >= 0) & (lags < window), template[:, lags.clip(0, window - 1)], 0)


@pytest.mark.parametrize("warp", WARPS[[0, UNWARPED, -1]])
def test_scan_is_the_log_likelihood_ratio(case, warp):
    grid, dense, template = case
    rates = 0.7 * stretched(template, warp) / warp
    table = np.log1p(rates / grid.activity.background[:, None])
    expected = sum(correlate(row, taps, "same") for row, taps in zip(dense, table, strict=True))
    sums, touched = _matched_filter.workspace(grid.activity)
    mass = _matched_filter.scan(grid.activity, template, warp, 0.7, sums, touched)
    np.testing.assert_allclose(sums[: len(expected)], expected, atol=1e-4)
    assert mass == pytest.approx(rates.sum(axis=1), rel=1e-5)
    assert touched[np.flatnonzero(sums) // _matched_filter._BLOCK].all()


def test_triggered_and_explained_are_adjoint_sums(case):
    grid, dense, template = case
    window = grid.activity.window
    bins, levels = padded(np.array([0, 50, 52, 289]), grid.binned, grid.padding), [6, 3, 0, 6]
    events = Events(bins, np.array(levels), np.zeros(4), np.array([1, 0.5, 0.2, 0.9]))
    rates, inner = np.zeros_like(dense), 0.0
    for centre, level, _, weight in zip(*events, strict=True):
        around = slice(centre - 2 * window, centre + 2 * window + 1)
        rates[:, around] += weight * stretched(template, WARPS[level]) / WARPS[level]
        inner += weight * np.sum(dense[:, around] * stretched(template, WARPS[level]))
    got = explained_rates(grid.activity, template, events)
    np.testing.assert_allclose(got, rates[grid.rows, grid.activity.bins], atol=1e-5)
    assert np.sum(triggered(grid.activity, events)[0] * template) == pytest.approx(inner, rel=1e-5)


@pytest.mark.parametrize(("width", "least"), [(1, 0.35), (5, 1.41), (9, 2.77)])
def test_hit_chance_counts_every_stretch(case, width, least):
    grid, dense, _ = case
    hits = np.sum(np.convolve(dense[1], np.ones(width)) > least)
    expected = (hits + width) / (grid.activity.observed + width)
    assert _hit_chance(grid.activity, 1, width, least) == pytest.approx(expected)


def test_gradients_of_the_factorisation(case):
    grid, dense, template = case
    activity, window = grid.activity, grid.activity.window
    activations = np.random.default_rng(0).random((1, activity.length), np.float32)
    views = np.lib.stride_tricks.sliding_window_view(activations[0], window)
    ratios = dense[:, : len(views)] / (activity.background[:, None] + template @ views.T)
    entries = (activity.offsets, activity.bins, activity.masses.astype(float), activity.background)
    got = gradients(*entries, template[:, None].copy(), activations)
    np.testing.assert_allclose(got[0], ratios.sum(axis=1), rtol=1e-4)
    np.testing.assert_allclose(got[1][:, 0], ratios @ views, rtol=1e-4)
    np.testing.assert_allclose(got[2][0], sum(map(np.convolve, ratios, template)), rtol=1e-4)


def test_grid_positions_return_to_their_times(case):
    grid, bins = case[0], np.array([0, 89, 90, 289])
    places = padded(bins, grid.binned, grid.padding) + 0.5
    np.testing.assert_allclose(grid.seconds(places), [0.5, 89.5, 100.5, 299.5])
    np.testing.assert_allclose(grid.seconds(places[1:3] + np.array([2, -2])), [90, 100], atol=0.01)
