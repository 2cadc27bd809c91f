"""Cross-correlograms of all pairs (Perkel, Gerstein and Moore 1967)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints, Ints32
from negent.core.parallel import Pool
from negent.core.progress import Progress
from negent.spikes._connectivity.lags import Lags
from negent.spikes.recording.coverage import coverage
from negent.spikes.recording.recording import Recording
from negent.spikes.recording.timeline import Timeline

UNITS_PER_TASK = 8

Pair = tuple[int, int]
"""The rows of a source and a target."""


@dataclass(frozen=True, repr=False)
class Correlograms:
    """`later[i, j, lag]` counts the spikes of j that come `lag` bins after one of i, from 0.

    `spikes[i, j]` counts those of i while j was seen, and `bins[i, j]` the bins in which both were.
    """

    later: Ints32
    spikes: Floats
    bins: Floats

    def between(self, sources: Array | int, targets: Array | int) -> Floats:
        """Both sides of the correlograms of these pairs, as [pair, lag]."""
        before, after = self.later[targets, sources][..., :0:-1], self.later[sources, targets]
        return np.concatenate([before, after], axis=-1, dtype=np.float64)

    @property
    def tested(self) -> Bools:
        """The ordered pairs of which each unit fired while the other was seen."""
        fired = np.minimum(self.spikes, self.spikes.T) > 0
        return np.asarray(fired & ~np.eye(len(fired), dtype=bool))

    @cached_property
    def autocorrelograms(self) -> Floats:
        """Each unit's extra spikes per spike at each lag, above the level of the farthest lags."""
        units = np.arange(len(self.spikes))
        own = self.between(units, units) / np.maximum(self.spikes.diagonal(), 1)[:, None]
        level = own[:, : own.shape[1] // 10].mean(axis=1, keepdims=True)
        own[:, own.shape[1] // 2] = 1
        return np.asarray(own - level)


@dataclass(frozen=True, repr=False)
class Trains:
    """Each unit's `bins`, and the rows of [first, stop) in which it was not seen."""

    bins: list[Ints]
    unseen: list[Ints]


def count_correlograms(
    recording: Recording, lags: Lags, pool: Pool, progress: Progress
) -> tuple[Trains, Correlograms]:
    """The trains come with their epochs pushed apart, so that no lag reaches across."""
    binned, reach = recording.bin(lags.width), lags.reach

    def shifts(bins: Ints) -> Ints:
        return 2 * reach * binned.segments[1:-1].searchsorted(bins, "right")

    count, (cuts, seen) = binned.unit_count, coverage(binned)
    bins = [binned.train(row) for row in range(count)]
    spikes = np.diff([train.searchsorted(cuts) for train in bins]).astype(np.float64) @ seen
    shared_bins = np.multiply(seen.T, np.diff(cuts), dtype=np.float64) @ seen
    if len(binned.segments) > 2:
        bins = [train + shifts(train) for train in bins]
    pieces = np.column_stack([cuts[:-1], cuts[1:]]) + shifts(cuts[:-1])[:, None]
    later = np.empty((count, count, reach + 1), dtype=np.int32)
    tasks, shared = range(0, count, UNITS_PER_TASK), (bins, Timeline(bins, 0, reach))
    for at, counts in enumerate(pool.each("correlograms", _count, shared, tasks, progress)):
        later[tasks[at] :][:UNITS_PER_TASK] = counts
    later[shared_bins == 0] = 0  # one unit's span ends where the other's begins
    return Trains(bins, [pieces[~own] for own in seen.T]), Correlograms(later, spikes, shared_bins)


def _count(shared: tuple[list[Ints], Timeline], first: int) -> Ints32:
    trains, timeline = shared
    return np.concatenate([timeline.count(train) for train in trains[first:][:UNITS_PER_TASK]])
