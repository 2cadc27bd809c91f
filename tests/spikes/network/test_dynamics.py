"""The kernel against a plain twin, and the rule against the quantities that it comes from."""

import numpy as np
import pytest

from benchmarks.spikes._gradient import agreement
from negent.spikes import Network, Settings
from negent.spikes._train.surprise import tally
from negent.spikes.network.raster import Raster

RULES = pytest.mark.parametrize("rule", ["lazy", "hebb"])


def poisson(inputs, steps, seed=0, chance=0.03):
    spikes = np.nonzero(np.random.default_rng(seed).random((steps, inputs)) < chance)
    return Raster(*map(np.ascontiguousarray, spikes), steps)


def plain_run(network, inputs):
    """The equations of the docs, one step at a time, in doubles."""
    s, count, neurons = network.settings, len(network.inputs), network.neurons
    weights, size = network.weights.astype(float), neurons // s.groups
    pathway = (np.arange(count + neurons) >= count).astype(int)
    decays, gains = np.array(s.decays), np.array(network.gains)
    potentials, post = np.zeros((2, 2, neurons))
    pre, biases, spikes = np.zeros(count + neurons), np.zeros(neurons), []
    draws = np.random.default_rng([network.seed, 1]).random((inputs.length, s.groups))
    for step in range(inputs.length):
        potentials, post = potentials * decays[:, None], post * decays[:, None]
        pre *= decays[pathway]
        echoes = [count + k for at, k in spikes if at == step - s.delay_steps]
        for j in [*inputs.units[inputs.steps == step], *echoes]:
            potentials[pathway[j]] += weights[j]
            weights[j] -= s.learning_rate * s.laziness * post[pathway[j]]
            np.fill_diagonal(weights[count:], 0)
            pre[j] += 1
        for group in np.flatnonzero(draws[step] < s.rate / 1000):
            own = slice(group * size, (group + 1) * size)
            odds = np.cumsum(np.exp(gains @ potentials[:, own] + biases[own]))
            k = own.start + odds.searchsorted(draws[step, group] / (s.rate / 1000) * odds[-1])
            leads = gains * (potentials[:, k] - potentials[:, own].mean(axis=1))
            gains *= 1 + s.gain_rate * (1 - leads / s.leads)
            biases[own] += s.bias_rate / size
            biases[k] -= s.bias_rate
            post[:, k] += 1
            change = (pre + s.prior) * np.exp(-weights[:, k]) - s.prior - s.cost
            weights[:, k] += np.minimum(s.learning_rate * change, 1)
            weights[count + k, k] = 0
            spikes.append((step, k))
    return spikes, weights, gains


@RULES
@pytest.mark.parametrize(("inputs", "neurons"), [(7, 12), (230, 210)])
def test_kernel_equals_plain_twin(rule, inputs, neurons):
    network, spikes = Network(inputs, neurons, Settings(rule=rule, groups=3)), poisson(inputs, 500)
    expected, weights, gains = plain_run(network, spikes)
    fired = network.advance(spikes)
    assert len(expected) > 100
    assert list(zip(fired.steps, fired.units, strict=True)) == expected
    np.testing.assert_allclose(network.weights, weights, atol=2e-4)
    np.testing.assert_allclose(network.gains, gains, rtol=1e-5)


def deaf(rule, **changes):
    """A network whose spikes depend on its seed alone, so that learning sees fixed spikes."""
    silent = {"input_gain": 0, "recurrent_gain": 0, "bias_rate": 0}
    return Network(5, 6, Settings(rule=rule, groups=2, **silent, **changes))


@RULES
def test_update_descends_the_free_energy(rule):
    rate, inputs = 6e-5, poisson(5, 3000)
    network = deaf(rule, learning_rate=rate)
    start = network.weights.astype(float)
    sums = tally(network, inputs, network.advance(inputs))
    scale, slopes = (len(start) - 1) * sums.spikes, np.zeros_like(start)
    for cell in np.ndindex(start.shape):
        nudge = np.zeros_like(start)
        nudge[cell] = 1e-4
        rise = sums.free_energy(start + nudge) - sums.free_energy(start - nudge)
        slopes[cell] = rise * scale / 2e-4
    assert np.abs(slopes).mean() > 10
    np.testing.assert_allclose((network.weights - start) / rate, -slopes, rtol=0.02, atol=0.5)


@RULES
def test_weights_settle_at_the_minimum(rule):
    network, inputs = deaf(rule, learning_rate=0.003), poisson(5, 200_000)
    sums = tally(network, inputs, network.advance(inputs))
    synapses = sums.after > 0
    best = np.log(sums.before[synapses] / sums.after[synapses])
    assert np.abs(network.weights[synapses] - best).mean() < 0.04


@RULES
def test_a_synapse_sees_only_its_own_two_neurons(rule):
    inputs, other = poisson(5, 2000), poisson(5, 2000, seed=1)
    kept, swapped = inputs.units == 0, other.units != 0
    steps = np.append(inputs.steps[kept], other.steps[swapped])
    units = np.append(inputs.units[kept], other.units[swapped])
    first, second = deaf(rule), deaf(rule)
    second.weights[1:] += 0.5
    first.advance(inputs)
    second.advance(Raster(np.sort(steps), units[np.argsort(steps, kind="stable")], 2000))
    np.testing.assert_array_equal(first.weights[0], second.weights[0])
    assert np.abs(first.weights[1] - second.weights[1]).min() > 0


@RULES
def test_update_goes_the_way_of_transfer_entropy(rule):
    assert agreement(rule, seed=0, contrast=0.1, seconds=100) > 0.5


def test_but_not_past_the_rules_fixed_point():
    assert agreement("lazy", seed=0, contrast=1.0, seconds=100) < 0


def test_gains_reach_the_same_place_from_afar():
    inputs, ends = poisson(100, 40_000), []
    for start in (0.1, 1.5):
        settings = Settings(input_gain=start, learning_rate=0, input_lead=1.0, gain_rate=1e-3)
        network = Network(100, 50, settings)
        network.advance(inputs)
        ends.append(network.gains[0])
    assert ends[0] == pytest.approx(ends[1], rel=0.1)
    assert 0.1 < ends[0] < 1.5
