"""Linear models by least squares: ARX on Laguerre filters (Wahlberg 1991).

Filters that remember the past average the noise that biases a plain ARX model of a slow plant. The
regression is the observer of a state-space model, so it starts the search for one. It also finds
the dead times.
"""

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams._fit._filters import laguerre_states
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.member import Member
from negent.dreams.plant.signals import Signals

_BURN_IN = 4


def network(pole: float, order: int) -> tuple[Floats, Floats]:
    """The state matrix and input vector of a chain of Laguerre filters."""
    below = np.subtract.outer(np.arange(order), np.arange(order))
    chain = np.where(below > 0, (1 - pole**2) * (-pole) ** np.maximum(below - 1, 0), 0)
    return chain + pole * np.eye(order), np.sqrt(1 - pole**2) * (-pole) ** np.arange(order)


def least_squares(terms: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The weights and the residuals. A faint ridge settles terms that are alike."""
    gram = terms.T @ terms
    gram.flat[:: len(gram) + 1] += 1e-9 * len(terms)
    weights = np.asarray(np.linalg.solve(gram, terms.T @ target), float)
    return weights, target - terms @ weights


class Regression:
    """The regressions of an output on its past and the controls."""

    def __init__(self, signals: Signals, order: int, settings: Settings) -> None:
        steps, read = np.arange(len(signals.output)), np.isfinite(signals.output)
        first = np.maximum.accumulate(np.where(signals.starts, steps, 0))
        rows = np.flatnonzero(read & (steps - first >= _BURN_IN))
        waits = np.diff(rows, prepend=-len(steps))
        late = np.convolve(waits > 4 * np.median(waits), np.ones(_BURN_IN))[: len(rows)] > 0
        rows = rows[~late] if late.mean() < 0.5 else rows
        self.rows = rows[:: -(-len(rows) // settings.steps)]
        self.first, self.order = first[self.rows], order
        # A gap is bridged from its left alone, as its right end is to be predicted.
        latest = np.maximum.accumulate(np.where(read, steps, read.argmax()))
        series = np.vstack([signals.output[latest], signals.controls.T])
        self.banks = {p: [laguerre_states(one, p, order) for one in series] for p in settings.poles}
        self.target = signals.output[self.rows]

    def arriving(self, pole: float, control: int, delay: int) -> Floats:
        return self.banks[pole][1 + control].take(np.maximum(self.rows - delay, self.first), 0)

    def terms(self, pole: float, delays: Ints, without: int = -1) -> Floats:
        own = [self.arriving(pole, j, delay) for j, delay in enumerate(delays) if j != without]
        return np.column_stack([np.ones(len(self.rows)), self.banks[pole][0][self.rows, 1:], *own])

    def cost(self, pole: float, delays: Ints) -> float:
        return float(np.sum(least_squares(self.terms(pole, delays), self.target)[1] ** 2))

    def best_pole(self, delays: Ints) -> float:
        return min(self.banks, key=lambda pole: self.cost(pole, delays))

    def scan(self, pole: float, delays: Ints, control: int, tried: Ints) -> Floats:
        """The sum of squared residuals for each `tried` dead time of one control."""
        others = self.terms(pole, delays, control)
        values, vectors = np.linalg.eigh(others.T @ others)
        basis = others @ (vectors / np.sqrt(np.abs(values) + 1e-9 * len(others)))
        rest = self.target - basis @ (basis.T @ self.target)
        grams, moments = [], []
        for delay in tried:
            own = self.arriving(pole, control, delay)
            shared = basis.T @ own
            grams.append(own.T @ own - shared.T @ shared)
            moments.append(own.T @ rest)
        ridge = 1e-8 * len(rest) * np.eye(self.order + 1)
        weights = np.linalg.solve(grams + ridge, np.array(moments)[..., None])[..., 0]
        return np.asarray(rest @ rest - (weights * moments).sum(1))

    def member(self, delays: Ints) -> Member:
        """The regression as a state-space model, with a load that is still idle."""
        pole, order, inputs = self.best_pole(delays), self.order, len(delays)
        weights = least_squares(self.terms(pole, delays), self.target)[0]
        gain, driven = weights[1 : order + 1], weights[order + 1 :].reshape(inputs, order + 1)
        chain, entry = network(pole, order)
        linear = np.zeros((order + 2, order + inputs + 2))
        linear[-1] = [1, *entry, *driven[:, 0], weights[0]]
        linear[1:-1, 1:-1] = np.column_stack([chain.T, driven[:, 1:].T])
        linear[1:-1, 1:] += np.outer(gain, linear[-1, 1:])
        linear[0, 0] = 0.98
        bounds = np.outer([-1e6, 1e6], np.ones(order + 1))
        empty = np.zeros((order + 1, 0)), np.zeros((order + inputs + 1, 0))
        return Member(linear, *empty, np.append(0, gain), bounds, delays)


def dead_times(regression: Regression, least: int, settings: Settings) -> Ints:
    """Each control's dead time in turn, on a coarse grid and then step by step.

    A longer one must pay for the search, by the Bayesian information criterion. Spare filters
    can stand in for the last steps of one that does, so it is then stretched while it fits as well.
    """
    count, inputs = len(regression.rows), len(regression.banks[0.0]) - 1
    longest = max(min(settings.dead_time, len(regression.banks[0.0][0]) // 8), least)
    grid = np.unique(np.geomspace(1, longest - least + 1, 50).astype(np.int64)) - 1 + least
    delays = np.full(inputs, least)

    def priced(costs: Floats, tried: Ints) -> Floats:
        return np.asarray(count * np.log(np.maximum(costs, 1e-12)) + 4 * np.log1p(tried - least))

    for control in range(inputs):
        costs = {p: priced(regression.scan(p, delays, control, grid), grid) for p in settings.poles}
        delays[control] = grid[min(costs.values(), key=np.min).argmin()]
    pole = regression.best_pole(delays)
    for control in range(inputs):
        reach = 2 + delays[control] // 6
        near = np.arange(max(delays[control] - reach, least), delays[control] + reach + 1)
        near = np.union1d(near[near <= longest], grid)
        delays[control] = near[priced(regression.scan(pole, delays, control, near), near).argmin()]
        if delays[control] > least:
            later = np.arange(delays[control], min(delays[control] + len(grid), longest) + 1)
            losses = count * np.log(
                np.maximum(regression.scan(pole, delays, control, later), 1e-12)
            )
            fits = np.append(losses <= losses[0] + settings.plateau, False)
            delays[control] = later[fits.argmin() - 1]
    return delays
