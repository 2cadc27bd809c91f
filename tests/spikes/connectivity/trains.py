"""Small circuits, built by hand."""

import numpy as np

SECONDS = 900


def poisson(rng, rate=6):
    return np.sort(rng.uniform(0, SECONDS, rng.poisson(rate * SECONDS)))


def driven(rng, source, chance, delay, rate=4, spread=0.0004):
    caused = source[rng.random(len(source)) < chance]
    return np.sort(np.append(poisson(rng, rate), caused + rng.normal(delay, spread, len(caused))))


def without(train, others, first, last):
    """The spikes that do not come from `first` to `last` seconds after one of `others`."""
    return train[np.searchsorted(others, train - first) == np.searchsorted(others, train - last)]


def bursting(rng, rate=3, chance=0.6, interval=0.005, spread=0.0005):
    """Each spike is followed by another with this chance, up to four times."""
    spikes = [poisson(rng, rate)]
    for _ in range(4):
        leaders = spikes[-1][rng.random(len(spikes[-1])) < chance]
        spikes.append(leaders + rng.normal(interval, spread, len(leaders)))
    train = np.sort(np.concatenate(spikes))
    return without(train, train, 1e-9, 0.002)


def pairs(wiring):
    return {edge[:2] for edge in wiring.edges}


def reasons(wiring):
    return {(row["source"], row["target"]): row["reason"] for row in wiring.to_dict()["dropped"]}
