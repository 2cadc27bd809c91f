"""Continuous signals with a known directed network."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints

_WARM_UP = 200


class CoupledSignals(NamedTuple):
    """`values` is [step, signal]. `delays` is [source, target] in steps, and 0 with no edge."""

    values: Floats
    delays: Ints


def coupled_signals(
    signals: int = 10,
    steps: int = 2000,
    *,
    parents: float = 1.5,
    strength: float = 0.25,
    memory: float = 0.6,
    nonlinear: bool = False,
    seed: int = 0,
) -> CoupledSignals:
    """Autoregressive signals, each driven by some of those before it, at delays of 1 to 5.

    Parameters
    ----------
    parents
        Edges into a signal, on average.
    strength
        What a parent adds to each step, in standard deviations of the noise.
    memory
        The share of a signal that stays from step to step; 1 makes random walks.
    nonlinear
        Every other edge carries the parent's distance from its mean, which no correlation shows.

    Returns
    -------
    CoupledSignals
        The signals, in a shuffled order, and their edges.
    """
    from scipy.signal import lfilter

    random = np.random.default_rng(seed)
    edges = np.triu(random.random((signals, signals)) < 2 * parents / max(signals - 1, 1), 1)
    delays = edges * random.integers(1, 6, edges.shape)
    values = random.normal(size=(signals, steps + _WARM_UP))
    for target in range(signals):
        for source in np.flatnonzero(edges[:, target]):
            drive, delay = values[source] - values[source].mean(), delays[source, target]
            if nonlinear and (source + target) % 2:
                drive = np.abs(drive) - np.abs(drive).mean()
            weight = strength * random.choice([-1, 1]) / drive.std()
            values[target, delay:] += weight * drive[:-delay]
        values[target] = lfilter([1], [1, -memory], values[target])
    order = random.permutation(signals)
    return CoupledSignals(values[order, _WARM_UP:].T, delays[np.ix_(order, order)])
