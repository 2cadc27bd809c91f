"""A recording as the finder sees it: weighted spikes on a padded grid."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Floats32, Ints
from negent.core.errors import InputError
from negent.spikes._sequences.activity import WARPS, Activity
from negent.spikes._sequences.settings import Settings
from negent.spikes.recording.binned import Binned
from negent.spikes.recording.coverage import coverage
from negent.spikes.recording.recording import Recording

MAX_BINS = 100_000_000
MAX_TEMPLATE_CELLS = 2**24
MIN_WINDOW, MAX_WINDOW = 3, 2000


class Scale(NamedTuple):
    """Seconds per bin, and bins per template."""

    bin_width: float
    window: int

    @property
    def duration(self) -> float:
        return self.bin_width * self.window


@dataclass(frozen=True, eq=False)
class Grid:
    """An `Activity`, with the way back to seconds and to the recording's own values.

    Empty bins lie around each epoch, so that no event reaches across two, or out of an array.
    """

    activity: Activity
    binned: Binned
    rows: Ints
    time_order: Ints
    dispersions: Floats
    padding: int
    holds_traces: bool
    settings: Settings

    @cached_property
    def radii(self) -> Ints:
        """The bins by which a member may miss its lag: the choices that the evidence tries."""
        return np.unique(
            (np.multiply(self.settings.radii, self.activity.window) + 0.25).astype(np.int64)
        )

    @cached_property
    def hit_chances(self) -> Floats:
        """As [unit, radius]; `unit_evidence` fills in those that it needs."""
        return np.zeros((self.binned.unit_count, len(self.radii)))

    @cached_property
    def votes(self) -> Floats:
        """What each unit's mass counts in the population's rate, lest a fast unit be all of it."""
        rates = self.activity.background
        most = np.quantile(rates, self.settings.fast_rank, method="lower")
        return np.asarray(np.minimum(most / rates, 1))

    def seconds(self, positions: Floats) -> Floats:
        """Positions on the grid as times, each moved into the nearest epoch."""
        segments = self.binned.segments
        shifts = self.padding * np.arange(2, len(segments) + 1)
        gap_middles = segments[1:-1] + shifts[1:] - self.padding / 2
        epoch = np.searchsorted(gap_middles, positions)
        inside = np.clip(positions - shifts[epoch], segments[epoch], segments[epoch + 1] - 1e-3)
        return self.binned.time_of(inside)

    def without(self, explained: Floats32) -> Activity:
        """The activity with each mass cut to the share that `explained` rates leave over."""
        full = self.activity
        background, floor = full.background, self.settings.least_background * full.background
        sizes, sums = np.diff(full.offsets), np.zeros(len(floor))
        for _ in range(2):
            rates = np.repeat(background.astype(np.float32), sizes)
            masses = full.masses * rates / (rates + explained)
            sums[sizes > 0] = np.add.reduceat(masses, full.offsets[:-1][sizes > 0])
            background = np.maximum(sums / full.exposures, floor)
        timed_masses = masses[self.time_order]
        return full._replace(masses=masses, timed_masses=timed_masses, background=background)


def lay_out(recording: Recording, scale: Scale, settings: Settings) -> Grid:
    """Bin a recording for templates of this scale."""
    bin_width, window = scale
    if len(recording.units) * window > MAX_TEMPLATE_CELLS:
        raise InputError(
            f"{len(recording.units):,} units x {window:,} bins per duration is past the limit of "
            f"{MAX_TEMPLATE_CELLS:,}; use wider bins or fewer units",
            recording.file,
        )
    return grid_of(recording.bin(bin_width), window, recording.holds_traces, settings)


def grid_of(binned: Binned, window: int, holds_traces: bool, settings: Settings) -> Grid:
    padding = math.ceil(window * WARPS[-1]) + 2
    length = binned.length + padding * (len(binned.segments) + 3)
    if length > MAX_BINS:
        raise InputError(
            f"bins of {binned.width:g} s number {length:,}, past the limit of {MAX_BINS:,}; "
            "use wider bins"
        )
    rows, bins, (cuts, seen) = binned.rows(), padded(binned.bins, binned, padding), coverage(binned)
    exposures = np.where(seen.any(axis=0), np.diff(cuts) @ seen, binned.length).astype(np.float64)
    dispersions = _fano_factors(binned, rows, exposures, max(1, window // settings.precision))
    if not holds_traces:
        dispersions = dispersions.clip(1, None if settings.normalise else 1)
    masses = (binned.counts / dispersions[rows]).astype(np.float32)
    totals = np.bincount(rows, masses, binned.unit_count)
    order = np.argsort(bins, kind="stable")
    activity = Activity(
        offsets=binned.offsets.copy(),
        bins=bins,
        masses=masses,
        timed_rows=rows[order],
        timed_bins=bins[order],
        timed_masses=masses[order],
        background=np.maximum(totals, 0.5) / exposures,
        exposures=exposures,
        cuts=padded(cuts, binned, padding) - padding // 2 * np.isin(cuts, binned.segments),
        seen=seen,
        length=length,
        observed=binned.length,
        window=window,
    )
    return Grid(activity, binned, rows, order, dispersions, padding, holds_traces, settings)


def padded(bins: Ints, binned: Binned, padding: int) -> Ints:
    """The places of bins on the grid."""
    return bins + padding * (1 + np.searchsorted(binned.segments, bins, "right"))


def _fano_factors(binned: Binned, rows: Ints, exposures: Floats, span: int) -> Floats:
    """Each unit's variance over mean, in stretches of `span` bins.

    Dividing by it makes a burst, or a calcium transient of any size, weigh about one spike.
    """
    stretches = np.ceil(exposures / span)
    firsts = np.flatnonzero(np.diff(rows * binned.length + binned.bins // span, prepend=-1))
    sums = np.add.reduceat(binned.counts, firsts)
    totals = np.bincount(rows[firsts], sums, binned.unit_count)
    squares = np.bincount(rows[firsts], sums**2, binned.unit_count)
    ratios = squares / np.where(totals > 0, totals, 1) - totals / stretches
    # A constant trace has no variance, and would weigh without bound.
    return np.where(totals > 0, np.maximum(ratios, 0.01 * totals / stretches), 1.0)
