"""The kernels beside slow, obvious twins."""

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from negent.dreams import datasets, watch
from negent.dreams._watch import _charts, _signals, generators, regression
from negent.dreams._watch import layout as at
from negent.dreams._watch.settings import Settings
from negent.dreams.regimes.discriminator import WindowDiscriminator

VALUES = datasets.red_noise(np.random.default_rng(0), 1024, 0.8)
AGES = np.arange(len(VALUES))


def records():
    return at.new_channels(1)[0], at.new_states(1)[0]


def test_despiking_equals_pandas():
    calm, spikes = np.empty((2, len(VALUES)))
    _signals.despike(records()[1], 0.5, VALUES, AGES, calm, spikes)
    medians = pd.Series(VALUES).rolling(3).median().to_numpy()
    np.testing.assert_allclose(spikes[3:], (VALUES - medians)[3:])
    np.testing.assert_allclose(calm[3:], (medians + np.clip(VALUES - medians, -0.5, 0.5))[3:])


@pytest.mark.parametrize("shape", range(3))
@pytest.mark.parametrize("familiar", [0.0, 0.4])
def test_recall_equals_a_full_search(shape, familiar):
    (points, stride), (normal, new) = at.SHAPES[shape], np.split(VALUES, 2)
    ages, found = AGES[:512], np.empty(512)
    bank = generators.memory(normal, ages, ages, at.SPAN + 512)[shape]
    own = np.append(np.zeros(at.SPAN), new)
    _signals.recall(*records(), shape, bank, familiar, own, ages, ages, 0, found)

    def windows(values):
        means = sliding_window_view(values[1:], points * stride).reshape(-1, points, stride).mean(2)
        return means - means.mean(axis=1, keepdims=True) * (shape > 0)

    nearest = np.square(windows(new)[:, None] - windows(normal)).mean(axis=2).min(axis=1) ** 0.5
    expected = np.where(nearest > familiar, nearest, 0)[::8]
    np.testing.assert_allclose(found[points * stride :: 8], expected, atol=1e-5)


@pytest.mark.parametrize("gain", [0.0, 0.1])
def test_a_chart_equals_rolling_means(gain):
    channel, state = records()
    limits = channel["limit"][at.LEVEL] = np.array([[40, 50], [30, 35], [20, 25], [10, 15.0]])
    channel["gain"][at.LEVEL], signal = gain, VALUES + 30 * (gain > 0)
    rule = at.Rule.of(Settings())
    ratios, blames, zeros = np.zeros((2, 1024)), np.full(1024, -1, np.int8), np.zeros(1024)
    arrays = signal.copy(), AGES, zeros, zeros, zeros == 0, ratios, blames
    _charts.chart(channel, state, at.LEVEL, rule, *arrays)
    if gain:
        _charts.follow(signal, AGES, gain)
    means = np.array([generators.trailing_means(signal, window) for window in at.WINDOWS])
    expected = np.maximum(means / limits[:, :1], -means / limits[:, 1:]).max(axis=0)
    np.testing.assert_allclose(ratios[0], expected, atol=1e-12)


def test_the_discriminator_equals_the_agents_on_a_single_step():
    (channel, state), contexts, found = records(), np.roll(VALUES, 300)[None], np.empty(1024)
    single = WindowDiscriminator.fit(VALUES[:, None], contexts.T, 1)
    at.install(channel, single, np.zeros((1, 2), np.int64))
    channel["floor"] = 1
    _signals.discriminate(channel, state, contexts, AGES, VALUES, found)
    np.testing.assert_allclose(found**2, single.energies(VALUES[:, None], contexts.T))


def test_errors_are_those_of_fits_that_have_not_seen_their_fold():
    design = np.random.default_rng(1).uniform(size=(2, 1000))
    target = 3 + design[0] - 2 * design[1] + np.sin(AGES[:1000])
    fit = regression.regress(target, design, np.zeros((2, 2), np.int64), Settings())
    full = np.vstack([design, np.ones(1000)]).T
    np.testing.assert_allclose([*fit.weights, fit.constant], np.linalg.lstsq(full, target)[0], 1e-5)
    unseen = target[:200] - full[:200] @ np.linalg.lstsq(full[200:], target[200:])[0]
    np.testing.assert_allclose(fit.errors[:200], unseen, atol=1e-5)


def test_what_was_expected_is_the_own_past_filter():
    wave = np.sin(AGES / 5) + 0.01 * VALUES
    result = watch(wave, train_rows=800)
    weights = result.model.learned.tables.channels["past"][0]
    expected = np.convolve(wave, np.append(0, weights))[100:1024]
    np.testing.assert_allclose(result.to_frame()["0_expected"][100:], expected, atol=1e-9)
