"""Schedules that fit the time given, in runs that can still be repeated.

After an opening, a limit of time or work is turned into a *horizon*: the work by which each worker
should have finished its long runs. The work that a run reports names that horizon in its last four
digits, so a run that is given this work plans alike.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from negent.core.arrays import Floats
from negent.teams._solve.budget import Limits
from negent.teams._solve.fusion import Incumbent
from negent.teams._solve.settings import Settings
from negent.teams.clock import Clock

_DIGITS = 10_000  # rounds after the opening are further apart than this
_LEVELS = 8  # for each doubling of the horizon
_CODES = range(1003, 3503, 10)  # by level; no round number ends in one
_LOWEST = 2.0**16


class Horizon:
    """`opening` is each worker's work before the horizon is set."""

    def __init__(self, limits: Limits, clock: Clock, opening: int, settings: Settings) -> None:
        self._limits, self._clock, self._settings = limits, clock, settings
        self.opening = max(settings.opening, opening)
        self._level: int | None = None
        self._in_use = False
        self._pace = [(0, 0.0)]
        work = limits.work or 0
        if work > self.opening and work % _DIGITS in _CODES:
            self._level = _CODES.index(work % _DIGITS)
            self._limits = limits._replace(work=work - _DIGITS + 1)

    def within_limits(self, work: int) -> bool:
        seconds, most, _ = self._limits
        return (seconds is None or self._clock.seconds() < seconds) and (
            most is None or work < most
        )

    def note(self, work: int) -> None:
        """Each worker has done so much."""
        self._in_use = work > self.opening
        if self._level is None:
            self._pace.append((work, self._clock.seconds()))

    def at(self, work: int, workers: int) -> float:
        """The horizon for a round that ends at this work; 0 in the opening."""
        if work <= self.opening:
            return 0.0
        if self._level is None:
            doublings = math.log2(max(self._expected(workers) / _LOWEST, 1))
            self._level = int(min(_LEVELS * doublings, len(_CODES) - 1))
        return _LOWEST * 2 ** (self._level / _LEVELS)

    def reported(self, work: int) -> int:
        if self._level is None or not self._in_use:
            return work
        return work + (_CODES[self._level] - work) % _DIGITS

    def _expected(self, workers: int) -> float:
        seconds, most, _ = self._limits
        expected = math.inf if most is None else most / workers
        if seconds is not None:
            work, now = self._pace[-1]
            earlier, then = max(point for point in self._pace if 2 * point[0] <= work)
            ahead = (seconds - now) * (work - earlier) / max(now - then, 1e-9)
            expected = min(expected, work + self._settings.horizon_shares[0] * ahead)
        return self._settings.horizon_shares[1] * expected


class Pace:
    """A run of so many sweeps, or of fewer if it would otherwise pass the horizon.

    Iterating gives its progress, from 0 to 1, at each sweep of a slice of work. No slice is more
    than the share `longest` of the run. `spend` must be told each slice's work.
    """

    def __init__(self, best: Incumbent, sweeps: float, longest: float = 1.0) -> None:
        self._best, self._sweeps, self._longest, self._count = best, sweeps, longest, 1
        self.spent = 0.0

    def __iter__(self) -> Iterator[Floats]:
        best, begun, done, made = self._best, self._best.work, 0.0, 0
        while done < 1:
            stride = 1 / self._sweeps
            if made and begun < best.horizon:
                left = (best.horizon - best.work) * made / (best.work - begun)
                stride = max(stride, min((1 - done) / max(left, 1), best.settings.hurried_stride))
            count = self._count = min(self._count, math.ceil(min(1 - done, self._longest) / stride))
            yield done + stride * np.arange(count)
            done, made = done + stride * count + 1e-12, made + count

    def spend(self, work: float, overhead: float = 15_000) -> None:
        self.spent, self._best.work = self.spent + work, self._best.work + work + overhead
        self._count = 1 + int(self._count * self._best.slice / work)


def trials_over(best: Incumbent) -> bool:
    """Whether the short runs have had their share, and the horizon is still ahead."""
    return best.settings.trial_share * best.horizon <= best.work < best.horizon


def run_lengths(
    best: Incumbent, sweeps: float, fit: Callable[[], bool] = lambda: True
) -> Iterator[float]:
    """The sweeps of ever longer runs. After the trials, if `fit` says so, as many as are of use."""
    (each, most), growth = best.settings.most_sweeps, best.settings.sweep_growth
    useful = max(min(each * len(best.decision) ** 2, most), sweeps)
    while True:
        yield useful if trials_over(best) and fit() else sweeps
        sweeps = min(sweeps * growth, useful)
