"""A recording as the kernels see it. It imports little, as each import's change recompiles them."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Floats32, Ints

WARPS = 1.17 ** np.arange(-3.0, 4.0)
"""The factors by which an event may be stretched. Model files depend on them."""
UNWARPED = len(WARPS) // 2


class Activity(NamedTuple):
    """The non-empty bins, listed by unit and again by time. Their masses are in spikes."""

    offsets: Ints
    bins: Ints
    masses: Floats32
    timed_rows: Ints
    timed_bins: Ints
    timed_masses: Floats32
    background: Floats  # mass per bin of each unit
    exposures: Floats  # bins in which each unit was seen
    cuts: Ints  # first bins of the pieces of time in which the same units were
    seen: Bools  # [piece, unit]
    length: int  # bins, with the padding
    observed: int  # bins, without it
    window: int  # bins per template
