"""How many units are active together, each weighted by how seldom it is."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.spikes.recording.binned import Binned

_ROUNDING = 1e-6  # of a running sum


class Coactivity(NamedTuple):
    """For each bin, the sum of -log(chance) over the units that fire within reach of it.

    A unit's chance is the share of its bins for which it does. So a fast unit, which always
    does, weighs nothing, and a burst of one unit weighs as one spike.
    """

    surprise: Floats
    chances: Floats
    segments: Ints

    @property
    def mean(self) -> float:
        return float(-self.chances @ np.log(self.chances))

    @property
    def spread(self) -> float:
        """The standard deviation that independent units would give."""
        chances = self.chances
        return float(np.sqrt(chances * (1 - chances) @ np.log(chances) ** 2))

    def nats(self, values: Floats) -> Floats:
        """Chernoff's bound: independent units reach a value with a chance below exp(-nats)."""
        chances, tilts = self.chances[:, None], np.geomspace(0.01, 8, 100)
        tilted = chances ** (1 - tilts)
        cumulants = np.log(1 - chances + tilted).sum(axis=0)
        return np.asarray(np.max(np.outer(values, tilts) - cumulants, axis=1, initial=0))

    def runs(self, level: float, gap: int = 0) -> Ints:
        """Rows of [first, stop) bins above a level, joined over gaps of up to `gap` bins."""
        above = self.surprise > level + _ROUNDING
        opens, closes = above.copy(), above.copy()
        opens[1:] &= ~above[:-1]
        closes[:-1] &= ~above[1:]
        borders = self.segments[1:-1]
        opens[borders], closes[borders - 1] = above[borders], above[borders - 1]
        firsts, stops = np.flatnonzero(opens), np.flatnonzero(closes) + 1
        is_new = np.diff(borders.searchsorted(firsts, "right"), prepend=-1) > 0
        is_new[1:] |= firsts[1:] - stops[:-1] > gap
        return np.column_stack([firsts[is_new], stops[np.roll(is_new, -1)]])

    def peaks(self, runs: Ints) -> Floats:
        """The highest value of each run."""
        return np.maximum.reduceat(np.append(self.surprise, 0), runs.ravel())[::2]


def coactivity(binned: Binned, reach: int) -> Coactivity:
    """The coactivity within `reach` bins on each side. Nothing reaches out of its epoch."""
    bins, rows, segments = binned.bins, binned.rows(), binned.segments
    epoch = segments.searchsorted(bins, "right")
    firsts = np.maximum(bins - reach, segments[epoch - 1])
    stops = np.minimum(bins + reach + 1, segments[epoch])
    firsts[1:] = np.maximum(firsts[1:], stops[:-1] * (rows[1:] == rows[:-1]))
    seen = [np.diff(binned.spans(row)).sum() for row in range(binned.unit_count)]
    active = np.bincount(rows, stops - firsts, binned.unit_count)
    chances = np.where(active > 0, active / np.maximum(seen, active + 1e-9), 1.0)
    weights, size = -np.log(chances)[rows], binned.length + 1
    changes = np.bincount(firsts, weights, size) - np.bincount(stops, weights, size)
    return Coactivity(np.cumsum(changes[:-1], dtype=np.float64), chances, segments)


def active_units(binned: Binned, runs: Ints) -> Ints:
    """The number of units that fire in each run."""
    borders = np.bincount(runs.ravel(), minlength=binned.length + 1).cumsum()[binned.bins]
    is_first = np.diff(borders, prepend=-1) != 0  # of a unit's entries between two borders
    is_first[binned.offsets[:-1][np.diff(binned.offsets) > 0]] = True
    return np.bincount(borders[is_first], minlength=2 * len(runs) + 1)[1::2]
