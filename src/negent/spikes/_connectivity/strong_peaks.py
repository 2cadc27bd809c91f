"""Peaks so high that no response fits them exactly, and a sharp background would take the rest."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.spikes._connectivity.lags import Lags
from negent.spikes._connectivity.stats import anscombe


class Peaks(NamedTuple):
    """The correlograms with such peaks, the same without them, and the highest one's excess."""

    rows: Ints
    removed: Floats
    excess: Floats


def find_strong_peaks(counts: Floats, z: Floats, lags: Lags, seen: Bools) -> Peaks:
    """Narrow peaks at causal lags that are `seen`, and clear of lag 0; troughs where z < 0."""
    least_z, least_rise = lags.settings.strong_peak
    # A background may have taken all of a deep trough, and left no z.
    lowest = counts[:, lags.reach + 1 : lags.reach + lags.longest + 1].min(axis=1)
    usual = np.minimum(counts[:, lags.reach], counts.mean(axis=1))
    is_deep = anscombe(usual) - anscombe(lowest) > least_rise
    rows = np.flatnonzero(((np.abs(z) > least_z) | is_deep) & lags.settings.strong_peaks)
    counts, half = counts[rows], lags.settings.neighbourhood * lags.step
    around = np.add.outer(lags.axis + lags.reach, np.arange(-half, half + 1))
    level = np.sort(counts.take(around, axis=1, mode="clip"))[..., half]  # the running median
    rises = (anscombe(counts) - anscombe(level)) * np.copysign(1, z[rows, None])
    causal = rises * (seen & lags.within(1, lags.longest))
    is_top = causal > np.maximum(2 * abs(rises[:, lags.reach, None]), least_rise)
    is_raised = (rises > 1) & (lags.axis > 0)
    runs = np.cumsum(~is_raised).reshape(counts.shape)
    is_peak = is_raised & np.isin(runs, runs[is_top])
    is_highest = is_peak & (runs == np.take_along_axis(runs, causal.argmax(axis=1)[:, None], 1))
    excess, kept = ((counts - level) * is_highest).sum(axis=1), is_top.any(axis=1)
    return Peaks(rows[kept], np.where(is_peak, level, counts)[kept], excess[kept])
