"""Spikes on the simulation's grid of steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Ints
from negent.core.errors import InputError
from negent.spikes.network.settings import STEP
from negent.spikes.recording.recording import Recording

MAX_SECONDS = 100_000
MAX_SPIKES = 50_000_000


class Raster(NamedTuple):
    """Unit ``units[i]`` spikes in step ``steps[i]``. Steps are sorted and below `length`."""

    steps: Ints
    units: Ints
    length: int

    def firsts(self) -> Ints:
        """Step t holds the spikes ``firsts[t]:firsts[t + 1]``."""
        return np.append(0, np.cumsum(np.bincount(self.steps, minlength=self.length)))

    def cut(self, start: int, stop: int) -> Raster:
        """The steps from `start` up to `stop`, counted from `start`."""
        kept = slice(*np.searchsorted(self.steps, [start, stop]))
        return Raster(self.steps[kept] - start, self.units[kept], stop - start)

    def by_unit(self, unit_count: int) -> tuple[Ints, Ints]:
        """The steps sorted by unit, and the offsets of the units among them."""
        order = np.argsort(self.units.astype(np.uint16), kind="stable")  # a radix sort
        counts = np.bincount(self.units, minlength=unit_count)
        return self.steps[order], np.append(0, np.cumsum(counts))


def join(rasters: Sequence[Raster]) -> tuple[Raster, Ints]:
    """The rasters one after another, and the steps at which they start and end."""
    bounds = np.cumsum([0, *(raster.length for raster in rasters)])
    steps = [raster.steps + start for raster, start in zip(rasters, bounds, strict=False)]
    units = np.concatenate([raster.units for raster in rasters])
    return Raster(np.concatenate(steps), units, int(bounds[-1])), bounds


def raster_of(recording: Recording) -> tuple[Raster, Ints]:
    """A recording's epochs one after another, and the steps at which they start and end."""
    recording.require_spikes("the network")
    if recording.duration > MAX_SECONDS:
        cause = f"{recording.duration:,.0f} s of input is past the limit of {MAX_SECONDS:,} s"
        raise InputError(cause, recording.file)
    binned = recording.bin(STEP)
    if binned.counts.sum() > MAX_SPIKES:
        raise InputError(f"the network takes at most {MAX_SPIKES:,} spikes", recording.file)
    counts = binned.counts.astype(np.int64)
    steps, units = np.repeat(binned.bins, counts), np.repeat(binned.rows(), counts)
    order = np.argsort(steps, kind="stable")
    return Raster(steps[order], units[order], binned.length), binned.segments
