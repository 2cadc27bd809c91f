"""Finds what does not belong in normal data: glitches and short stops."""

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.dreams._watch.settings import Settings

_STRETCH = 512
_GOLDEN = (5**0.5 - 1) / 2


def counts_rows(rows: Ints, values: Floats) -> bool:
    """Whether values only number their rows."""
    rates = np.diff(values) / np.diff(rows)
    return bool(len(rates) > 1 and rates[0] > 0 and np.ptp(rates) <= 1e-9 * rates[0])


def thinned(numbers: Ints, share: float) -> Bools:
    """A share of rows, in stretches from all over. A smaller share keeps some of the same."""
    return np.asarray(numbers // _STRETCH * _GOLDEN % 1 < share)


def excursions(values: Floats, settings: Settings) -> Bools:
    """The far values of (channels, rows) that a channel took only a few times.

    What recurs is part of normal running. Rows in which several channels were far are a stop, and
    go from every channel, with a margin.
    """
    far = np.zeros(values.shape, np.bool_)
    for marks, row in zip(far, values, strict=True):
        marks[row == row] = _far(row[row == row], settings)
    stop = far.sum(axis=0) >= max(2, settings.stop_share * len(far))
    margin = settings.stop_margin
    return far | (np.convolve(stop, np.ones(2 * margin + 1))[margin:-margin] > 0)


def _far(values: Floats, settings: Settings) -> Bools:
    steps = np.abs(np.diff(values))
    if not steps.any():
        return np.zeros(len(values), np.bool_)
    low, high = np.quantile(values, [0.15, 0.85])
    width = max(high - low, float(np.median(steps[steps > 0])))
    distance = np.maximum(low - values, values - high) / width
    # A visit runs from leaving the usual range to coming back, ramps included.
    away = distance > 1
    visits = np.cumsum(away & ~np.append(False, away[:-1])) * away
    far_visits = np.unique(visits[distance > settings.far])
    return np.isin(visits, far_visits if len(far_visits) <= settings.rare_visits else [])
