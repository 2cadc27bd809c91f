"""Kernel: the likelihood that an event's spikes lie on a line of lag against time."""

import math

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.jit import kernel

_CELLS_PER_ERROR = 1.5


@kernel(fastmath=True, error_model="numpy")
def line_fits(
    times: Floats,
    owners: Ints,
    lags: Floats,
    length: float,
    spans: Floats,
    errors: Floats,
    outliers: float,
) -> Floats:
    """Log likelihood ratios as [order, direction, span], averaged over the line's middle.

    `lags` is [order, unit], within 0.5 of 0, and `owners` are the units of the `times`, which run
    from 0 to `length`. One spike of a unit lies at middle + span * lag with a Gaussian error,
    unless the unit is an outlier. So a burst counts once, and a unit that always fires not at all.
    """
    orders, units = lags.shape
    fits, counts = np.empty((orders, 2, len(spans))), np.zeros(units)
    for owner in owners:
        counts[owner] += 1
    for at in range(len(spans)):
        step = errors[at] / _CELLS_PER_ERROR
        middles, margin = int(length / step) + 1, int(0.5 * spans[at] / step) + 2
        table = np.zeros((units, middles + 2 * margin), np.float32)
        height = (1 - outliers) * length / (math.sqrt(2 * math.pi) * errors[at])
        for spike in range(len(times)):
            place = times[spike] / step + margin
            for cell in range(max(int(place) - 6, 0), min(int(place) + 8, table.shape[1])):
                closeness = math.exp(-0.5 * ((cell - place) / _CELLS_PER_ERROR) ** 2)
                table[owners[spike], cell] += height * closeness / counts[owners[spike]]
        for unit in range(units):
            for cell in range(table.shape[1]):
                table[unit, cell] = math.log(outliers + table[unit, cell])
        sums = np.empty(middles, np.float32)
        for order in range(orders):
            for direction in range(2):
                slope = (1 - 2 * direction) * spans[at] / step
                sums[:] = 0
                for unit in range(units):
                    first = np.uint64(margin + 0.5 + slope * lags[order, unit])
                    for middle in range(np.uint64(middles)):
                        sums[middle] += table[unit, first + middle]
                top, total = sums[0], 0.0
                for value in sums:
                    top = max(top, value)
                for value in sums:
                    if value > top - 8:
                        total += math.exp(value - top)
                fits[order, direction, at] = top + math.log(total / middles)
    return fits
