"""Covariances of delayed signals over any set of rows, from one product for each lag.

Over all steps of signals padded with zeros, a sum of products depends on the difference of the
two delays alone. What the unused rows add is then taken off, so a target costs time by the rows
that it lacks and not by those that it has.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from negent.core.arrays import Bools, Floats, Ints

_CELLS_AT_ONCE = 1 << 20
_ROWS_IN_CACHE = 1 << 12


def lag_product(values: Floats, lag: int) -> Floats:
    """[i, j] is the sum of signal i times signal j `lag` steps before."""
    return np.asarray(values[:, lag:] @ values[:, : values.shape[1] - lag].T)


class Covariance:
    """Sums of centred products. A variable is a row of (signal, lag), and signals have mean 0."""

    def __init__(self, values: Floats, products: Floats, rows: Bools, ridge: float) -> None:
        self.values, self.rows, self.count = values, rows, int(np.count_nonzero(rows))
        self.ridge = ridge * len(rows)
        self._products = products
        self._unused = np.append(np.flatnonzero(~rows), len(rows) + np.arange(len(products)))

    def between(self, first: Ints, second: Ints) -> Floats:
        """[..., len(first), len(second)]; any leading axes are a batch."""
        ahead = second[..., None, :, 1] - first[..., :, None, 1]
        one, other = first[..., :, None, 0], second[..., None, :, 0]
        later, earlier = np.where(ahead < 0, other, one), np.where(ahead < 0, one, other)
        sums = self._products[np.abs(ahead), later, earlier]
        totals = 0.0, 0.0
        for left, right in self._unused_values(first, second):
            sums -= left @ right.mT
            totals = totals[0] + left.sum(-1, keepdims=True), totals[1] + right.sum(-1)
        return np.asarray(sums - totals[0] * np.expand_dims(totals[1], -2) / self.count)

    def among(self, variables: Ints) -> Floats:
        """`between` the variables and themselves, with the ridge."""
        return self.between(variables, variables) + self.ridge * np.eye(variables.shape[-2])

    def series(self, weights: Floats, variables: Ints) -> Floats:
        """[sum, row]: centred sums of the variables, with one row of weights for each."""
        lead, length = variables[:, 1].max(), len(self.rows)
        lagged = [self.values[signal, lead - lag : length - lag] for signal, lag in variables]
        sums = np.empty((len(weights), length - lead))
        for start in range(0, length - lead, _ROWS_IN_CACHE):
            piece = slice(start, start + _ROWS_IN_CACHE)
            sums[:, piece] = weights @ np.array([one[piece] for one in lagged])
        sums = sums.compress(self.rows[lead:], axis=1)
        return np.asarray(sums - sums.mean(axis=1, keepdims=True))

    def _unused_values(self, *groups: Ints) -> Iterator[list[Floats]]:
        size = max(_CELLS_AT_ONCE // sum(group.size for group in groups), 1)
        for start in range(0, len(self._unused), size):
            yield [self._at(group, self._unused[start : start + size]) for group in groups]

    def _at(self, variables: Ints, rows: Ints) -> Floats:
        steps = rows - variables[..., 1:]
        found = self.values.take(steps + variables[..., :1] * len(self.rows), mode="clip")
        return np.asarray(found * ((steps >= 0) & (steps < len(self.rows))))


def own_past(signal: int, history: int) -> Ints:
    """The variables of a signal at lags 0 to `history`."""
    return np.column_stack([np.full(history + 1, signal), np.arange(history + 1)])


def history_by_aic(covariance: Covariance, signal: int, longest: int) -> int:
    """The order of the signal's autoregression (Akaike 1974), from 1 to `longest`."""
    last = np.linalg.cholesky(covariance.among(np.roll(own_past(signal, longest), -1, axis=0)))[-1]
    errors = np.cumsum(last[::-1] ** 2)[::-1][1:]
    return int(np.argmin(covariance.count * np.log(errors) + 2 * np.arange(longest))) + 1
