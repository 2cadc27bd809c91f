"""Regimes that differ only in how the world responds: a switching regression of z on c.

A window in which an input stood still says nothing about the response to it. Its likelihood is
then flat and the regime carries on, where clustering each window's own slopes would go astray.
"""

import numpy as np

from negent.core.arrays import Array, Floats, Ints
from negent.dreams.regimes.symbols import SWITCH, decode, in_order, regression_windows

_MAX_REGIMES = 8
_TRIES = 12
_MIN_DWELL = 4
_SEED_WINDOWS = 6
_LEAST_GAIN = 1.0
"""The nats by which a regime must beat every other in its median window, lest a misfit count."""


def response_symbols(latents: Array, contexts: Array, window: int = 25, seed: int = 0) -> Ints:
    """A symbol for each window of latents (steps, outputs) and contexts (steps, inputs)."""
    design, targets = regression_windows(latents, contexts, window)
    count, _, terms = design.shape
    labels = np.zeros(count, np.int64)
    if count < 2 * _SEED_WINDOWS:
        return labels
    grams, crosses = design.mT @ design, design.mT @ targets
    # A window that no regime could fit, as when a signal saturates, counts for less.
    misfit = np.square(targets - design @ np.linalg.solve(grams + np.eye(terms), crosses))
    misfit = misfit.mean(axis=1) / (np.median(misfit.mean(axis=1), axis=0) + 1e-12)
    weights = 1 / np.maximum(misfit.max(axis=1) / 1.5, 1)[:, None, None]
    model = _Switching(grams * weights, crosses * weights)
    generator = np.random.default_rng(seed)
    labels, cost = model.refine(labels)
    price = model.crosses[0].size * np.log(count) / 2
    for new in range(1, _MAX_REGIMES):
        trials = []
        for start in generator.integers(count - _SEED_WINDOWS, size=_TRIES):
            trial = labels.copy()
            trial[start : start + _SEED_WINDOWS] = new
            trials.append(model.refine(in_order(trial)))
        trial, lower = min(trials, key=lambda result: result[1])
        if cost - lower < price:
            break
        labels, cost = trial, lower
    return labels


class _Switching:
    """Each window's sums of squares, from which any regime's fit and cost follow."""

    def __init__(self, grams: Floats, crosses: Floats) -> None:
        self.grams = grams
        self.ridge = np.eye(grams.shape[1])
        # Neighbouring windows share a regime, so they show how far slopes differ by chance.
        pooled = np.linalg.solve(grams[1:] + grams[:-1] + self.ridge, crosses[1:] + crosses[:-1])
        left = crosses[1:] - grams[1:] @ pooled
        apart = (left * np.linalg.solve(grams[1:] + self.ridge, left)).sum(axis=1)
        dispersion = np.maximum(2 * np.quantile(apart, 0.6, axis=0) / grams.shape[1], 0.5)
        self.crosses: Floats = crosses / np.sqrt(dispersion)

    def refine(self, labels: Ints) -> tuple[Ints, float]:
        """Viterbi training from these labels, and the cost that it reaches."""
        grams, crosses = (part.reshape(len(labels), -1) for part in (self.grams, self.crosses))
        for _ in range(6):
            members = np.equal.outer(np.arange(labels.max() + 1), labels).astype(np.float64)
            slopes = np.linalg.solve(
                (members @ grams).reshape(-1, *self.ridge.shape) + self.ridge,
                (members @ crosses).reshape(-1, *self.crosses.shape[1:]),
            )
            squares = (slopes @ slopes.mT).reshape(len(slopes), -1)
            costs = grams @ squares.T / 2 - crosses @ slopes.reshape(len(slopes), -1).T
            path = decode(costs.copy())
            labels, before = in_order(path), labels
            if np.array_equal(labels, before):
                break
        if not _stand_apart(costs, path):
            return labels, np.inf
        cost = costs[np.arange(len(path)), path].sum() + SWITCH * np.count_nonzero(np.diff(path))
        return labels, float(cost)


def _stand_apart(costs: Floats, path: Ints) -> bool:
    """Whether each regime lasts, and explains its own windows clearly better than the others."""
    visits = np.bincount(path[np.diff(path, prepend=-1) != 0])
    for regime in np.unique(path):
        own = costs[path == regime]
        leads = np.delete(np.median(own - own[:, [regime]], axis=0), regime)
        if len(own) < _MIN_DWELL * visits[regime] or (leads < _LEAST_GAIN).any():
            return False
    return True
