"""The cheapest path of a sticky hidden Markov model."""

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.jit import kernel


@kernel
def cheapest_path(costs: Floats, switch: float, path: Ints) -> float:
    """Minimise the sum of costs[t, path[t]], plus `switch` for each change. Overwrites `costs`."""
    steps, states = costs.shape
    best, lowest = 0, 0.0
    for t in range(steps):
        after_switch, lowest = lowest + switch, np.inf
        for state in range(states):
            if t > 0:
                costs[t, state] += min(costs[t - 1, state], after_switch)
            if costs[t, state] < lowest:
                best, lowest = state, costs[t, state]
        path[t] = best
    for t in range(steps - 2, -1, -1):
        if costs[t, path[t + 1]] <= costs[t, path[t]] + switch:
            path[t] = path[t + 1]
    return lowest
