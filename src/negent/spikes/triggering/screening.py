"""Finds the pairs in which one train follows the other more often than it precedes it.

Shared load makes two trains busy together, but alike in both directions of time. So the mirror
image of a window of lags is its null, at every time scale.
"""

import math
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.spikes.triggering._lags import (
    LAG_BINS,
    best_window,
    lag_edges,
    mirrored_counts,
    window_counts,
)

_ANCHORS = 2000
_REACH_IN_INTERVALS = 24
_WINDOWS_TRIED = 3
_LEAST_Z = 2.4
_SEARCH_FACTOR = 30  # about how many independent windows the search looks at
_LARGEST_P = 0.003
_STRETCH_IN_WINDOWS = 8
_FLANK_IN_WINDOWS = 20


class Lead(NamedTuple):
    """Evidence that `target` follows `source` by `low` to `high` seconds.

    `sharp` says that the two coincide far beyond chance, so that only the direction is in
    question. `p` is then for the direction alone; otherwise it allows for the search too.
    """

    source: int
    target: int
    low: float
    high: float
    reach: float
    z: float
    p: float
    sharp: bool


def thinned(train: Floats, most: int) -> Floats:
    """At most `most` of a train's events, evenly spread."""
    if len(train) <= most:
        return train
    return train[np.linspace(0, len(train) - 1, most).astype(np.int64)]


def screen(trains: list[Floats], periods: list[float], rare: int, span: float) -> list[Lead]:
    """The leads, either way, between the train `rare` and each train with more events."""
    anchors = thinned(trains[rare], _ANCHORS)
    counts = np.empty((2, LAG_BINS))
    leads = []
    for other, train in enumerate(trains):
        if (len(train), other) <= (len(trains[rare]), rare):
            continue
        reach = span * min(_REACH_IN_INTERVALS / len(train), 0.02)
        mirrored_counts(anchors, train, reach, counts)
        for side, (source, target) in enumerate([(other, rare), (rare, other)]):
            later, earlier = counts[side].copy(), counts[1 - side].copy()
            if periods[source] < reach:  # further back stands the same source's previous run
                cut = np.searchsorted(lag_edges(reach), periods[source], side="right") - 1
                later[cut:] = earlier[cut:] = 0.0
            found = []
            for _ in range(_WINDOWS_TRIED):
                first, last, z = best_window(later, earlier)
                # With plenty of events, a real lead has more to show than this.
                if z < (_LEAST_Z if len(anchors) < 100 else _LEAST_Z + 1):
                    break
                low, high = lag_edges(reach)[[first, last]]
                z, p, sharp = _judge(trains[rare], train, low, high, side)
                found.append(
                    Lead(source, target, low, high, min(reach, periods[source]), z, p, sharp)
                )
                later[first:last] = earlier[first:last] = 0.0
            best = min(found, key=lambda lead: (lead.p, -lead.z), default=None)
            if best is not None and best.p < (0.05 if best.sharp else _LARGEST_P):
                leads.append(best)
    return leads


def _judge(
    anchors: Floats, others: Floats, low: float, high: float, side: int
) -> tuple[float, float, bool]:
    """Test a window against its mirror image. A stretch of time counts once, however busy."""
    after = window_counts(anchors, others, low, high)
    before = window_counts(anchors, others, -high, -low)
    inside, mirror = (after, before) if side else (before, after)
    stretch = (anchors - anchors[0]) // (_STRETCH_IN_WINDOWS * high)
    starts = np.flatnonzero(np.diff(stretch, prepend=-1))
    excess = np.add.reduceat(inside - mirror, starts).astype(float)
    z = float(excess.sum() / math.sqrt(excess @ excess + 1e-9))
    p = 0.5 * math.erfc(z / math.sqrt(2))

    flank = _FLANK_IN_WINDOWS * high
    around = window_counts(anchors, others, -flank, flank).sum() - inside.sum()
    expected = (around + 1) * (high - low) / (2 * flank)
    hits = np.count_nonzero(np.add.reduceat(inside, starts))
    # Chernoff's bound on a Poisson tail, at about one in a hundred million.
    sharp = hits > 4 * expected and hits * (math.log(hits / expected) - 1) + expected > 17
    return z, 2 * p if sharp else p * _SEARCH_FACTOR, bool(sharp)
