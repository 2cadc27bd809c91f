"""A scan statistic (Kulldorff 1997): stretches in which too many units are active for chance."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.spikes._bursts.coactivity import Coactivity, active_units, coactivity
from negent.spikes._bursts.settings import Settings
from negent.spikes.recording.binned import Binned


class Scan(NamedTuple):
    """The significant `runs` of bins, and the `nats` of each beyond the cost of looking."""

    binned: Binned
    reach: int
    activity: Coactivity
    runs: Ints
    nats: Floats


def scan(binned: Binned, reach: int, min_units: int, settings: Settings) -> Scan:
    """Test every window, with Benjamini and Hochberg's control over all of them."""
    activity, window = coactivity(binned, reach), 2 * reach + 1
    runs = activity.runs(activity.mean + settings.edge * activity.spread)
    nats = activity.nats(activity.peaks(runs)) - np.log(binned.length / window)
    sizes = active_units(binned, runs)
    ranked = np.sort(nats[sizes >= min_units])[::-1]
    simes = ranked + np.log(np.arange(1, len(ranked) + 1))
    passing = ranked[(simes >= -np.log(settings.false_rate)) & (simes >= settings.surest).any()]
    kept = (nats >= passing.min(initial=np.inf)) & (sizes >= min_units)
    return Scan(binned, reach, activity, runs[kept], nats[kept])


def extents(found: Scan, settings: Settings) -> tuple[Ints, Floats]:
    """Each burst from where it leaves the level between bursts until it returns, and its nats."""
    binned, reach, activity, runs, nats = found
    level = activity.mean + settings.edge * activity.spread
    for _ in range(settings.rounds if len(runs) else 0):
        sizes = np.diff(runs.ravel(), prepend=0, append=binned.length)
        quiet = activity.surprise[np.repeat(np.arange(len(sizes)) % 2 == 0, sizes)]
        if len(quiet):
            level = min(level, quiet.mean() + settings.edge * quiet.std())
        wider = activity.runs(level, gap=2 * reach + 1)
        owners = wider[:, 0].searchsorted(runs[:, 0], "right") - 1
        owners, firsts = np.unique(owners, return_index=True)
        runs, nats = wider[owners], np.maximum.reduceat(nats, firsts)
    runs, nats = _joined(runs, nats, binned, settings.reverberation)
    # A window sees a spike before and after its time, except at an epoch's border.
    inner = runs + np.array([reach, -reach - 1]) * ~np.isin(runs, binned.segments)
    inner[:, 1] -= np.isin(runs[:, 1], binned.segments)
    return np.sort(inner.clip(runs[:, :1], runs[:, 1:] - 1), axis=1) + np.array([0, 1]), nats


def _joined(runs: Ints, nats: Floats, binned: Binned, share: float) -> tuple[Ints, Floats]:
    """Join to a burst its reverberations, which follow sooner than it has lasted."""
    gaps = np.diff(runs.ravel(), prepend=0, append=binned.length)[::2].astype(np.float64)
    longest = share * (gaps @ gaps) / max(gaps.sum(), 1)
    epochs, firsts = binned.segments.searchsorted(runs[:, 0], "right"), [0][: len(runs)]
    for at in range(1, len(runs)):
        lasted = runs[at - 1, 1] - runs[firsts[-1], 0]
        if gaps[at] > min(lasted, longest) or epochs[at] != epochs[at - 1]:
            firsts.append(at)
    starts = np.array(firsts, np.int64)
    stops = np.maximum.reduceat(runs[:, 1], starts)
    return np.column_stack([runs[starts, 0], stops]), np.maximum.reduceat(nats, starts)
