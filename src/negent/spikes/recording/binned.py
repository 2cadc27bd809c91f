"""A recording on a grid of time bins, stored sparsely."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError

DEFAULT_BIN = 0.001
MAX_BINS = 2**40
MAX_DENSE_CELLS = 2**28


@dataclass(frozen=True, repr=False, eq=False)
class Binned:
    """The non-empty bins of each unit. Epochs are laid end to end.

    Attributes
    ----------
    offsets
        Unit i owns the entries ``offsets[i]:offsets[i + 1]``.
    bins
        Bin of each entry, strictly rising within a unit.
    counts
        Spikes in that bin, or the summed values of a trace.
    segments
        Epoch e covers the bins ``segments[e]:segments[e + 1]``.
    starts
        Start of each epoch in seconds.
    width
        Seconds per bin.
    """

    offsets: Ints
    bins: Ints
    counts: Floats
    segments: Ints
    starts: Floats
    width: float

    @property
    def unit_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def length(self) -> int:
        """The number of bins."""
        return int(self.segments[-1])

    def train(self, row: int) -> Ints:
        """The non-empty bins of the unit in this row."""
        return self.bins[self.offsets[row] : self.offsets[row + 1]]

    def rows(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(self.unit_count), np.diff(self.offsets))

    def dense(self) -> Floats:
        """Counts as a units x bins matrix."""
        if self.unit_count * self.length > MAX_DENSE_CELLS:
            raise InputError(
                f"{self.unit_count:,} units x {self.length:,} bins is past the limit of "
                f"{MAX_DENSE_CELLS:,} cells; use wider bins"
            )
        matrix = np.zeros((self.unit_count, self.length))
        matrix[self.rows(), self.bins] = self.counts
        return matrix

    def time_of(self, bins: ArrayLike) -> Floats:
        """Seconds at positions on the grid: 3 is where bin 3 starts, and 3.5 its middle."""
        positions = np.asarray(bins, dtype=np.float64)
        epoch = np.searchsorted(self.segments[1:-1], positions, side="right")
        return self.starts[epoch] + (positions - self.segments[epoch]) * self.width

    def __repr__(self) -> str:
        return f"Binned({self.unit_count} units, {self.length:,} bins of {self.width:g} s)"


def check_bin_width(width: float) -> None:
    if not 0 < width < np.inf:
        raise InputError(f"the bin width must be a positive number of seconds, not {width}")


def bin_times(
    times: Floats, offsets: Ints, values: Floats | None, epochs: Floats, width: float
) -> Binned:
    """Bin sorted trains that lie within the epochs; each epoch starts a bin."""
    check_bin_width(width)
    starts = epochs[:, 0].copy()
    if float(np.sum(epochs[:, 1] - starts)) > MAX_BINS * width:
        raise InputError(f"bins of {width:g} s would number over {MAX_BINS:,}; use wider bins")
    # 0.009 / 0.003 is just under 3 in floating point, and clock times round more coarsely still.
    slack = min(1e-6 + 2 * np.spacing(np.abs(epochs).max()) / width, 0.25)
    sizes = np.maximum(np.ceil((epochs[:, 1] - starts) / width - slack), 1).astype(np.int64)
    segments = np.concatenate([[0], np.cumsum(sizes)])

    bins, counts = np.empty(len(times), np.int64), np.empty(len(times))
    bin_offsets = np.zeros_like(offsets)
    for row in range(len(offsets) - 1):
        own = slice(offsets[row], offsets[row + 1])
        epoch = np.searchsorted(starts[1:], times[own], side="right") if len(starts) > 1 else 0
        local = ((times[own] - starts[epoch]) / width + slack).astype(np.int64)
        train = np.minimum(local, sizes[epoch] - 1) + segments[epoch]
        firsts = np.flatnonzero(np.diff(train, prepend=-1))
        bin_offsets[row + 1] = bin_offsets[row] + len(firsts)
        filled = slice(bin_offsets[row], bin_offsets[row + 1])
        bins[filled] = train[firsts]
        if values is None:
            counts[filled] = np.diff(firsts, append=len(train))
        else:
            counts[filled] = np.add.reduceat(values[own], firsts)
    used = bin_offsets[-1]
    return Binned(bin_offsets, bins[:used], counts[:used], segments, starts, float(width))
