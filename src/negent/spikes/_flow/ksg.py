"""Transfer entropy of any form, from nearest neighbours, tested against circular shifts.

The estimator is the first of Kraskov, Stögbauer and Grassberger (2004), made conditional by
Frenzel and Pompe (2007).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import digamma, ndtri, stdtr

from negent.core.arrays import Bools, Floats, Floats32
from negent.core.parallel import stop_if_unwanted
from negent.spikes._flow._kernels import LANES, add_information
from negent.spikes._flow.selection import Tests, add_parents
from negent.spikes._flow.settings import Settings
from negent.spikes._flow.signals import Lagged

_JITTER = 1e-5  # equal distances would bias the counts


def information(target: Floats32, given: Floats32, sources: Floats32, neighbours: int) -> Floats:
    """Nats between the target and each row of `sources`, given the rows of `given`."""
    sums = np.zeros((-(-len(sources) // LANES), LANES))
    target, given, digammas = target.copy(), given.copy(), digamma(np.arange(len(target)) + 1)
    for out, lanes in zip(sums, np.arange(sums.size).reshape(sums.shape), strict=True):
        stop_if_unwanted()
        columns = sources.take(lanes, axis=0, mode="clip").T.copy()
        add_information(target, given, columns, neighbours, digammas, out)
    return sums.ravel()[: len(sources)] / len(target)


class Ksg:
    """Works on normal scores, so that one radius suits all signals and outliers weigh little."""

    def __init__(
        self, values: Floats, rows: Bools, target: int, delays: int, settings: Settings, seed: int
    ) -> None:
        self._values, self._delays, self._settings = values, delays, settings
        self._random, usable = np.random.default_rng([seed, target]), np.flatnonzero(rows)
        self.count = min(len(usable), settings.block_rows * settings.most_blocks)
        self.room = self.count // 2
        self._rows = usable[np.linspace(0, len(usable) - 1, self.count).round().astype(np.int64)]
        self._quantiles = ndtri((np.arange(self.count) + 0.5) / self.count)
        self._scores: dict[Lagged, Floats32] = {}
        self._estimates: dict[tuple[Lagged, ...], dict[Lagged, float]] = {}
        self._concurrent: dict[tuple[Lagged, tuple[Lagged, ...]], bool] = {}
        self._target = self._lagged([(target, 0)])[0]
        self._history: list[Lagged] = []
        self._history = add_parents(self, [target], settings.entry_level)

    def strongest(self, sources: Sequence[int], given: Sequence[Lagged]) -> tuple[Lagged, float]:
        nats = self._at_all_delays(sources, given)
        at, delay = divmod(int(nats.argmax()), self._delays)
        best = sources[at], delay + 1
        return best, self._against_shifts(best, nats.max(), given)[1]

    def test(self, sources: Sequence[int], given: Sequence[Lagged]) -> Tests:
        nats = self._at_all_delays(sources, given)
        delay = nats.argmax(axis=1) + 1
        best = list(zip(sources, delay.tolist(), strict=True))
        found = [self._against_shifts(*one, given) for one in zip(best, nats.max(1), strict=True)]
        bits, p = np.transpose(found)
        for at in np.flatnonzero(p < self._settings.relayed_below):
            if relays := self._relays(best[at], given):
                p[at] = max(p[at], self._p(best[at], [*given, *relays]))
        return Tests(delay, bits, p)

    def _relays(self, source: Lagged, given: Sequence[Lagged]) -> list[Lagged]:
        """The other parents whose present value tells of the target's, beyond all the past.

        They act within a row, so a chain through one of them would pass for an edge.
        """
        past = tuple(sorted({source, *given}))
        present = list(dict.fromkeys((signal, 0) for signal, _ in given))
        for one in present:
            if (one, past) not in self._concurrent:
                self._concurrent[one, past] = self._p(one, past) < self._settings.entry_level
        return [one for one in present if self._concurrent[one, past]]

    def _p(self, source: Lagged, given: Sequence[Lagged]) -> float:
        return self._against_shifts(source, self._nats(self._lagged([source]), given)[0], given)[1]

    def _at_all_delays(self, sources: Sequence[int], given: Sequence[Lagged]) -> Floats:
        """Nats as [source, delay - 1]; minus infinity for a condition."""
        every = [(source, delay) for source in sources for delay in range(1, self._delays + 1)]
        conditions = (*self._history, *given)
        known = self._estimates.setdefault(conditions, dict.fromkeys(conditions, -np.inf))
        if new := [one for one in every if one not in known]:
            known.update(zip(new, self._nats(self._lagged(new), given), strict=True))
        return np.reshape([known[one] for one in every], (len(sources), -1))

    def _against_shifts(
        self, source: Lagged, nats: float, given: Sequence[Lagged]
    ) -> tuple[float, float]:
        """Bits beyond what shifted copies get, and the p of that at the best of all delays."""
        scores, shifts = self._lagged([source])[0], self._settings.shifts
        margin = self._settings.shift_margin
        offsets = np.linspace(margin, 1 - margin, shifts, endpoint=False) * self.count
        offsets += self._random.uniform(0, offsets[1] - offsets[0], shifts)
        null = self._nats(np.array([np.roll(scores, int(at)) for at in offsets]), given)
        t = (nats - null.mean()) / (null.std(ddof=1) * np.sqrt(1 + 1 / shifts) + 1e-12)
        return max(nats - null.mean(), 0) / np.log(2), min(self._delays * stdtr(shifts - 1, -t), 1)

    def _nats(self, sources: Floats32, given: Sequence[Lagged]) -> Floats:
        """The mean over blocks that interleave, so that each covers the whole table."""
        conditions = self._lagged([*self._history, *given])
        count = -(-self.count // self._settings.block_rows)
        k = min(self._settings.neighbours, self.count // 4)
        blocks = [slice(first, None, count) for first in range(count)]
        nats = [
            information(self._target[at], conditions[:, at], sources[:, at], k) for at in blocks
        ]
        return np.asarray(np.mean(nats, axis=0))

    def _lagged(self, variables: Sequence[Lagged]) -> Floats32:
        """Ranks as normal quantiles, with ties in a random order."""
        for signal, lag in variables:
            if (signal, lag) not in self._scores:
                keys = self._random.random(self.count), self._values[signal, self._rows - lag]
                scores = self._random.normal(0, _JITTER, self.count)
                scores[np.lexsort(keys)] += self._quantiles
                self._scores[signal, lag] = scores.astype(np.float32)
        return np.array([self._scores[one] for one in variables], np.float32).reshape(
            -1, self.count
        )
