"""Recordings with sequences of a chosen shape, and noise of several kinds."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from negent.spikes import read
from negent.spikes.datasets import planted_sequences


def with_orders(orders, *, units=45, rate=1.0, participation=0.8, jitter=0.01, seed=0):
    """100 s in which each order of units plays 25 times over 0.4 s, and the events' middles."""
    generator = np.random.default_rng(seed)
    trains = [list(generator.uniform(0, 100, generator.poisson(100 * rate))) for _ in range(units)]
    truths = [np.sort(generator.uniform(1, 99, 25)) for _ in orders]
    for order, times in zip(orders, truths, strict=True):
        for unit, lag in zip(order, np.linspace(-0.2, 0.2, len(order)), strict=True):
            spikes = generator.normal(times + lag, jitter)
            trains[unit].extend(spikes[generator.random(len(times)) < participation])
    return read(dict(enumerate(map(np.array, trains))), start=0, stop=100), truths


def two_spans(spans, seed):
    """A sequence of each span in seconds, of 22 units in 80, and the times of their 40 events."""
    shape = {"units": 80, "seconds": 300, "rate": 0.35, "members": 22, "events": 40}
    planted = [
        planted_sequences(
            1, span=span, jitter=span / 30, participation=0.8, seed=seed + at, **shape
        )
        for at, span in enumerate(spans)
    ]
    trains = {u: np.concatenate([each.recording.train(u) for each in planted]) for u in range(80)}
    return read(trains), [each.times[0] for each in planted]


def noise(kind, seed, tau=0.05, units=40, seconds=100):
    """Units of uneven rates that keep no order.

    They are `poisson`; share `bursts` or a wandering `rate`, with the time scale `tau`; or each
    wander on their `own`.
    """
    generator, steps = np.random.default_rng(seed), seconds * 500

    def rate():
        if kind == "poisson":
            return np.ones(steps)
        if kind == "bursts":
            bursts = gaussian_filter1d(1.0 * (generator.random(steps) < 1e-3), tau * 500)
            return bursts + bursts.mean()
        wander = gaussian_filter1d(generator.normal(size=steps), tau * 500)
        return np.exp(wander / wander.std())

    shared, trains = rate(), {}
    for unit in range(units):
        expected = np.cumsum(rate() if kind == "own" else shared)
        marks = generator.random(generator.poisson(2 * seconds * generator.lognormal(0, 0.7)))
        trains[unit] = (
            expected.searchsorted(marks * expected[-1]) + generator.random(len(marks))
        ) / 500
    return read(trains, start=0, stop=seconds)


def rhythm(hertz, seed, units=16, seconds=600):
    """Unconnected units, of which six follow one noisy oscillation, each at its own phase."""
    generator, steps = np.random.default_rng(seed), seconds * 1000
    phase = generator.normal(2 * np.pi * hertz / 1000, 0.025 * hertz**0.5, steps).cumsum()
    trains = {}
    for unit in range(units):
        chance = 0.012 * (1 + 0.9 * (unit < 6) * np.cos(phase + generator.uniform(0, 2 * np.pi)))
        trains[unit] = (np.flatnonzero(generator.random(steps) < chance) + 0.5) / 1000
    return read(trains)


def with_bursts(
    seed, *, units=30, seconds=300, count=30, length=0.2, gain=1.5, share=1.0, rate=1.0
):
    """Orderless bursts that rise at once and decay, beside a fast unit, and their spans.

    A `share` of the units adds about `gain` spikes to each burst. Spikes come in clusters.
    """
    generator = np.random.default_rng(seed)
    starts = (np.arange(count) + generator.uniform(0.1, 0.5, count)) * seconds / max(count, 1)
    trains = {"fast": generator.uniform(0, seconds, 100 * seconds)}
    for unit in range(units):
        mean = gain * generator.lognormal(0, 0.5) * (unit < share * units)
        times = np.repeat(starts, generator.poisson(mean, count))
        times += length * generator.beta(1, 2, len(times))
        spikes = int(rate * seconds * generator.lognormal(-0.7, 0.9))
        times = np.append(times, generator.uniform(0, seconds, spikes))
        times = np.repeat(times, generator.geometric(0.7, len(times)))
        trains[unit] = times + generator.exponential(0.004, len(times))
    return read(trains, start=0, stop=seconds), np.column_stack([starts, starts + length])


def with_assemblies(seed, *, count=3, size=10, events=60, decay=0.005, spread=1.0):
    """200 s of 60 units, of which `count` runs of `size` each rise together, again and again.

    A member's response decays over `decay` seconds, times a factor within `spread` of 1.
    """
    generator = np.random.default_rng(seed)
    trains = [generator.uniform(0, 200, int(300 * generator.lognormal())) for _ in range(60)]
    onsets = generator.uniform(1, 199, (count, events))
    for unit in range(count * size):
        spikes = generator.poisson(generator.lognormal(0, 0.4), events)
        delays = generator.exponential(decay * spread ** generator.uniform(-1, 1), spikes.sum())
        trains[unit] = np.append(trains[unit], np.repeat(onsets[unit // size], spikes) + delays)
    return read(dict(enumerate(trains)), start=0, stop=200)


def shuffled_rest(maze, seed, stop=2200):
    """The W-maze's rest, with the labels of all but the fast unit permuted within each 250 ms."""
    rest, generator = maze.restrict([(1200, stop)]), np.random.default_rng(seed)
    labels = np.repeat(rest.units, np.diff(rest.offsets))
    slow = np.flatnonzero(labels != 19)
    slots = rest.times[slow] // 0.25
    labels[slow[np.argsort(slots)]] = labels[slow[np.lexsort((generator.random(len(slow)), slots))]]
    return read({unit: rest.times[labels == unit] for unit in rest.units})


def in_trials(plan, seed, *, trials=60, delay=2.0, span=0.4, gain=0.8):
    """Trials of 3 s and two conditions, in which sequences of 20 units start within `delay`.

    `plan` lists, for each sequence, the conditions in which it runs. With no `span`, the members
    respond together, each on a background of its own.
    """
    generator = np.random.default_rng(seed)
    starts, labels = 4.0 * np.arange(trials), generator.permutation(np.resize(["a", "b"], trials))
    rates = generator.lognormal(0, 0.8, 80)
    trains = [generator.uniform(0, 4 * trials, int(4 * trials * rate)) for rate in rates]
    for at, conditions in enumerate(plan):
        own = starts[np.isin(labels, list(conditions))]
        own = own + 0.3 + 0.1 * at + generator.uniform(0, delay, len(own))
        for unit, lag in zip(range(20 * at, 20 * at + 20), np.linspace(0, span, 20), strict=True):
            times = np.repeat(own + lag, generator.poisson(2 * gain, len(own)))
            trains[unit] = np.append(trains[unit], generator.laplace(times, 0.012))
    table = pd.DataFrame({"start": starts, "stop": starts + 3, "condition": labels})
    return read(dict(enumerate(trains)), start=0, stop=4 * trials), table


def with_replay(rest, orders, seed, *, count=60, participation=0.7, spans=(0.1, 0.5)):
    """Real rest with compressed sequences added at random times, and as many other events.

    `orders` holds each sequence's units and lags. A replay lasts within `spans`, and lies
    in an event that is up to 0.2 s longer. Gives the recording and a table of the events.
    """
    generator, trains = np.random.default_rng(seed), {u: rest.train(u) for u in rest.units}
    slots = np.arange(rest.start + 1, rest.stop - 2, 3 * spans[1])
    slots = generator.choice(slots, 2 * count, False)
    rows = []
    for at, start in enumerate(slots):
        sequence, way = generator.integers(len(orders)), generator.choice([1, -1])
        (units, lags), span = (
            orders[sequence],
            spans[0] * (spans[1] / spans[0]) ** generator.random(),
        )
        places = (way * lags - np.min(way * lags)) / np.ptp(lags)
        places = places if at < count else generator.permutation(places)
        before, after = generator.uniform(0.02, 0.1, 2)
        for unit, place in zip(units, places, strict=True):
            spikes = generator.geometric(0.6) * (generator.random() < participation)
            onset = generator.normal(start + before + span * place, 0.005 + 0.04 * span)
            trains[unit] = np.append(trains[unit], onset + 0.006 * np.arange(spikes))
        direction = "forward" if way > 0 else "reverse"
        stop = start + before + span + after
        rows.append((start, stop, at < count, sequence, direction, np.ptp(lags) / span))
    columns = ["start", "stop", "is_replay", "sequence", "direction", "speed"]
    return read(trains, start=rest.start, stop=rest.stop), pd.DataFrame(rows, columns=columns)
