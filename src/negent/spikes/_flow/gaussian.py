"""Transfer entropy of Gaussian signals: half the log of a ratio of prediction errors.

That is Granger causality (Barnett, Barrett and Seth 2009), and its test is chi-squared.
"""

from collections.abc import Sequence

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.special import chdtrc

from negent.core.arrays import Array, Floats, Ints
from negent.spikes._flow.covariance import Covariance, own_past
from negent.spikes._flow.selection import Tests
from negent.spikes._flow.settings import Settings
from negent.spikes._flow.signals import Lagged


class Gaussian:
    """Predicts the target's next change from its past changes, its level and other signals.

    Columns are every signal at each delay, then the past changes, the level and the next change.
    """

    def __init__(
        self, covariance: Covariance, target: int, history: int, delays: int, settings: Settings
    ) -> None:
        self._covariance, self._delays, self._settings = covariance, delays, settings
        self.count = covariance.count
        self.room = (self.count - history - delays) // 2
        self._degrees = np.append(np.ones(delays), np.arange(delays) + 1)
        self._own = own_past(target, history)
        pool = np.indices((len(covariance.values), delays)).transpose(1, 2, 0) + np.array([0, 1])
        self._columns = np.concatenate([pool.reshape(-1, 2), self._own])
        unit, self._first = np.eye(history + 1), len(pool) * delays
        self._changes = np.vstack([unit[1:-1] - unit[2:], unit[1], unit[0] - unit[1]])
        own = self._changes @ self._products(self._own)
        own[:, self._first :] += covariance.ridge * self._changes @ self._changes.T
        self._past = _whitened(own[:-2], own[:-2, self._first : -2])
        self._rows: dict[int, Floats] = {}
        # For each source: its delays, the level and the next change, given the past changes.
        places = np.arange(self._first).reshape(-1, delays)
        self._places = np.hstack([places, np.tile([-2, -1], (len(pool), 1))])
        self._blocks = np.empty((len(pool), delays + 2, delays + 2))
        self._blocks[:, :-2, :-2] = covariance.among(pool)
        self._blocks[:, -2:] = own[-2:, self._places].transpose(1, 0, 2)
        self._blocks[:, :, -2:] = self._blocks[:, -2:].mT
        known = self._past.T[self._places]
        self._blocks -= known @ known.mT

    def strongest(self, sources: Sequence[int], given: Sequence[Lagged]) -> tuple[Lagged, float]:
        gains = self._chi_squared(sources, given)
        single, p = gains[:, : self._delays], self._p(gains)
        at = np.lexsort((-single.max(axis=1), p))[0]
        return (sources[at], int(single[at].argmax()) + 1), float(p[at])

    def test(self, sources: Sequence[int], given: Sequence[Lagged]) -> Tests:
        gains = self._chi_squared(sources, given)
        delay = gains[:, : self._delays].argmax(axis=1) + 1
        bits = np.maximum(gains[:, -1] - self._delays, 0) / (2 * np.log(2) * self._freedom(given))
        for at in np.flatnonzero(self._p(gains) < self._settings.robust_below).tolist():
            run = int(chdtrc(self._degrees, gains[at])[self._delays :].argmin()) + 1
            error, *fits = self._fits(sources[at], int(delay[at]), run, given)
            gains[at] /= np.repeat([widening(error, fit) for fit in fits], self._delays)
        return Tests(delay, bits, self._p(gains))

    def _products(self, variables: Ints) -> Floats:
        sums = self._covariance.between(variables, self._columns)
        sums[:, self._first :] = sums[:, self._first :] @ self._changes.T
        return sums

    def _row(self, column: int) -> Floats:
        if column not in self._rows:
            row = self._products(self._columns[column : column + 1])[0]
            self._rows[column] = row - self._past[:, column] @ self._past
        return self._rows[column]

    def _freedom(self, given: Sequence[Lagged]) -> float:
        return self.count - len(self._own) - len(given) - self._delays / 2 - 1

    def _chi_squared(self, sources: Sequence[int], given: Sequence[Lagged]) -> Floats:
        """For each source: what each delay d adds, and then what each run of 1 to d adds."""
        blocks, freedom = self._blocks[sources], self._freedom(given)
        if columns := [source * self._delays + delay - 1 for source, delay in given]:
            rows = np.array([self._row(column) for column in columns])
            square = rows[:, columns] + self._covariance.ridge * np.eye(len(rows))
            known = _whitened(rows, square).T[self._places[sources]]
            blocks -= known @ known.mT
        # The covariance of the level and the next change, given each delay or each run.
        shares = blocks[:, :-2, -2:] / np.sqrt(blocks.diagonal(0, 1, 2)[:, :-2, None])
        runs = _outer(np.linalg.cholesky(blocks).mT[:, ::-1, -2:]).cumsum(axis=1)[:, :0:-1]
        left = np.hstack([runs[:, :1], runs[:, :1] - _outer(shares), runs[:, 1:]])
        errors = left[..., 1, 1]
        levelled = errors - left[..., 0, 1] ** 2 / left[..., 0, 0]
        free, unit_root = freedom * np.log(np.maximum([levelled, errors], 1e-300))
        # A source must gain both where the level is free and where it has to earn its place.
        costs = np.array([free, np.minimum(unit_root, free + self._settings.unit_root_cost)])
        return np.asarray((costs[..., :1] - costs[..., 1:]).min(axis=0).clip(0))

    def _p(self, gains: Floats) -> Floats:
        """The harmonic mean p-value (Wilson 2019), with the first correction for its tail.

        Single delays find sharp edges, and runs of them smooth ones.
        """
        mean = 1 / np.mean(1 / (chdtrc(self._degrees, gains) + 1e-300), axis=1)
        return np.asarray(np.minimum(mean * (1 + mean * np.log(gains.shape[1] / mean)), 1))

    def _fits(self, source: int, delay: int, run: int, given: Sequence[Lagged]) -> Floats:
        """By row: the error without the source, and the parts that a delay and a run explain."""
        conditions = [*self._own[1:], *given]
        lags = [(source, lag) for lag in range(1, max(delay, run) + 1)]
        variables, known = np.array([*conditions, *lags, self._own[0]]), len(conditions)
        sums = self._covariance.among(variables)
        slopes = np.linalg.solve(sums[:known, :known], sums[:known, known:])
        residuals = np.hstack([-slopes.T, np.eye(len(lags) + 1)])
        left = residuals @ sums @ residuals.T
        fits = [
            np.linalg.solve(left[part, part], left[part, -1]) @ residuals[part]
            for part in (slice(delay - 1, delay), slice(run))
        ]
        return self._covariance.series(np.array([residuals[-1], *fits]), variables)


def widening(error: Floats, fit: Floats) -> float:
    """The variance of the slope of `error` on `fit`, over the usual one. It is at least 1.

    White's (1980) factor, less two standard errors, is for signals that are restless at the same
    times. Bartlett's (1935) is for those that share frequencies: it is the same over the spectrum,
    where a few frequencies can decide the slope and so need MacKinnon and White's (1985) HC3.
    """
    in_time = _coincidence(error**2, fit**2) - 4 / np.sqrt(len(error))
    spectra = rfft(np.array([error - fit, fit], np.float32), next_fast_len(len(fit)))
    left, fitted = np.square(np.abs(spectra), dtype=np.float64)
    leverage = np.minimum(fitted / (fitted.sum() + 1e-300), 1 - 1e-6)
    return float(max(in_time, 1) * max(_coincidence(left / (1 - leverage) ** 2, fitted), 1))


def _coincidence(first: Floats, second: Floats) -> float:
    """The mean product of two powers, over what it would be if they were unrelated."""
    return float(first @ second / (first.sum() * second.mean() + 1e-300))


def _whitened(rows: Floats, square: Floats) -> Floats:
    """W such that conditioning on the rows' variables takes W'W off the covariance."""
    return np.asarray(np.linalg.solve(np.linalg.cholesky(square), rows), np.float64)


def _outer(pairs: Array) -> Array:
    return pairs[..., :, None] * pairs[..., None, :]
