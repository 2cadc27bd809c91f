"""Simulators that work differently from `wired_network`, so that no one model is tuned to."""

import numba
import numpy as np

from negent.spikes import read
from negent.spikes.datasets import WiredNetwork


def _wiring(rng, units, density, inhibitory, excitation, inhibition):
    weights = excitation * rng.uniform(0.7, 1.4, (units, units))
    weights[: round(inhibitory * units)] *= -inhibition / excitation
    return weights * ((rng.random((units, units)) < density) & ~np.eye(units, dtype=bool))


def _bursts(rng, steps, per_step, shape):
    onsets = np.flatnonzero(rng.random(steps - len(shape)) < per_step)
    drive = np.zeros(steps)
    for onset in onsets:
        drive[onset : onset + len(shape)] += shape * rng.uniform(0.5, 1.5)
    return drive


def _network(fired, step, seen, weights, delays):
    times, units = np.nonzero(fired[:, :seen])
    trains = {unit: (times[units == unit] + 0.5) * step for unit in range(seen)}
    recording = read(trains, time_unit="s", start=0, stop=len(fired) * step)
    return WiredNetwork(recording, weights[:seen, :seen], delays[:seen, :seen] * step)


def glm_network(units=30, seconds=900, density=0.06, gain=15.0, burst_ms=20, gamma=0.0, seed=0):
    """Synapses and bursts multiply the rate, in steps of 1 ms. Bursts start at once and decay."""
    rng = np.random.default_rng(seed)
    steps = seconds * 1000
    weights = _wiring(rng, units, density, 0.2, 1.3, 2.0)
    delays = rng.integers(1, 7, (units, units))
    drive = 1 + gain * _bursts(rng, steps, 0.0007, np.exp(-np.arange(8 * burst_ms) / burst_ms))
    drive *= 1 + gamma * np.sin(np.cumsum(rng.normal(2 * np.pi * 0.045, 0.1, steps)))
    rates = 0.004 * np.exp(rng.normal(0, 0.6, units))
    return _network(_run_glm(rng, drive, rates, weights, delays), 0.001, units, weights, delays)


@numba.njit(cache=True)
def _run_glm(rng, drive, rates, weights, delays):
    units = len(rates)
    fired = np.zeros((len(drive), units), np.bool_)
    arriving, current, last = np.zeros((32, units)), np.zeros(units), np.full(units, -9)
    for step in range(len(drive)):
        for unit in range(units):
            current[unit] = 0.65 * current[unit] + arriving[step % 32, unit] + 1e-30
            arriving[step % 32, unit] = 0
            chance = rates[unit] * drive[step] * np.exp(current[unit])
            if step - last[unit] > 2 and rng.random() < chance / (1 + chance):
                fired[step, unit], last[unit] = True, step
                for target in range(units):
                    arriving[(step + delays[unit, target]) % 32, target] += weights[unit, target]
    return fired


def lif_network(seen=30, units=40, seconds=600, density=0.08, push=0.5, longest_ms=5, seed=0):
    """Noisy integrate-and-fire units, some unrecorded, with a shared input in 40 ms pulses."""
    rng = np.random.default_rng(seed)
    steps = seconds * 2000
    weights = _wiring(rng, units, density, 0.2, 0.14, 0.25)
    delays = rng.integers(2, 2 * longest_ms + 1, (units, units))
    drive = push * _bursts(rng, steps, 0.0004, 2 * np.hanning(80))
    rests = rng.uniform(0.55, 0.7, units)
    return _network(_run_lif(rng, drive, rests, weights, delays), 0.0005, seen, weights, delays)


@numba.njit(cache=True)
def _run_lif(rng, drive, rests, weights, delays):
    units = len(rests)
    fired = np.zeros((len(drive), units), np.bool_)
    arriving, current, voltage = np.zeros((64, units)), np.zeros(units), rng.random(units)
    for step in range(len(drive)):
        for unit in range(units):
            current[unit] = 0.7 * current[unit] + 0.3 * arriving[step % 64, unit] + 1e-30
            arriving[step % 64, unit] = 0
            leak = (rests[unit] + drive[step] - voltage[unit]) / 30
            voltage[unit] += leak + current[unit] + 0.17 * (rng.random() - 0.5)
            if voltage[unit] > 1:
                fired[step, unit], voltage[unit] = True, 0
                for target in range(units):
                    arriving[(step + delays[unit, target]) % 64, target] += weights[unit, target]
    return fired


def _in_bursts(rng, times, chance, shortest, longest):
    spikes = [times]
    for _ in range(3):
        leaders = spikes[-1][rng.random(len(spikes[-1])) < chance]
        spikes.append(leaders + rng.uniform(shortest, longest, len(leaders)))
    return np.sort(np.concatenate(spikes))


def synapse_pairs(source_bursts=0.0, target_bursts=0.0, tiring=1.0, shared=0.0, seed=0):
    """Twenty pairs in which unit 2i drives 2i + 1, with the spikes that it truly added per spike.

    A burst's later spikes are `tiring` times as strong as its first, and a share of the other
    spikes lies in network bursts.
    """
    rng, seconds = np.random.default_rng(seed), 1800
    onsets, trains, weights = rng.uniform(0, seconds, seconds), [], np.zeros((40, 40))

    def spontaneous(rate):
        times = rng.uniform(0, seconds, int(rate * seconds))
        joins = rng.random(len(times)) < shared
        return np.where(joins, rng.normal(rng.choice(onsets, len(times)), 0.02), times)

    for pair in range(0, 40, 2):
        source = _in_bursts(rng, spontaneous(rng.uniform(1, 4)), source_bursts, 0.003, 0.008)
        chance = 0.02 * 10 ** rng.random() * np.where(np.diff(source, prepend=-1) > 0.01, 1, tiring)
        evoked = source[rng.random(len(source)) < chance] + rng.uniform(0.001, 0.003)
        shape = rng.choice([1, 2, 4])
        evoked += rng.gamma(shape, rng.uniform(0.001, 0.002) / shape, len(evoked))
        target = np.append(spontaneous(rng.uniform(3, 10)), evoked)
        trains += [source, _in_bursts(rng, target, target_bursts, 0.003, 0.008)]
        weights[pair, pair + 1] = len(evoked) / len(source)
    return WiredNetwork(read(trains), weights, np.zeros_like(weights))


def split_neurons(seed=0):
    """Five bursting neurons, each cut in two at random, with other spikes mixed in."""
    rng, trains = np.random.default_rng(seed), []
    for interval in (0.003, 0.004, 0.006, 0.008, 0.012):
        neuron = _in_bursts(rng, rng.uniform(0, 900, 2700), 0.6, interval, 1.2 * interval)
        mine = rng.random(len(neuron)) < rng.uniform(0.2, 0.5)
        trains += [np.append(neuron[own], rng.uniform(0, 900, 500)) for own in (mine, ~mine)]
    return read(trains)
