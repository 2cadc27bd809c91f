"""Laguerre filters. SciPy's `lfilter` would serve, but takes half a second to import."""

import numpy as np

from negent.core.arrays import Floats
from negent.core.jit import kernel


@kernel
def laguerre_states(values: Floats, pole: float, order: int) -> Floats:
    """A series and the states of its filters, which hold its past alone, as (steps, 1 + order)."""
    states = np.empty((len(values), order + 1))
    for t in range(len(values)):
        states[t, 0] = values[t]
        for k in range(1, order + 1):
            if t == 0:
                states[t, k] = values[0] * np.sqrt((1 + pole) / (1 - pole))
            elif k == 1:
                states[t, k] = pole * states[t - 1, k] + np.sqrt(1 - pole * pole) * values[t - 1]
            else:
                states[t, k] = pole * (states[t - 1, k] - states[t, k - 1]) + states[t - 1, k - 1]
    return states
