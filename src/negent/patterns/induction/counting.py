"""Expected counts, and the cautious ones that CHUNK uses in their place."""

import numpy as np

from negent.core.arrays import Array, Floats

_LOWER_QUARTILE = -0.6745  # of the standard normal distribution
_LEAST = 0.216  # where the cube reaches 0


def tally(ids: Array, weights: Floats, size: int = 0) -> Floats:
    """The summed weight of each id, for at least `size` ids."""
    return np.asarray(np.bincount(ids, weights, size), float)


def bounded_count(count: Floats) -> Floats:
    """The lower quartile of Gamma(count, 1): the beta lower bound when trials are many.

    Wilson and Hilferty's cube gives it to within 0.01, at a small part of the exact cost.
    """
    rows = np.flatnonzero(count > _LEAST)
    bounded, count = np.zeros(len(count)), count[rows]
    third = 1 / np.sqrt(9 * count)
    root = 1 + third * (_LOWER_QUARTILE - third)
    bounded[rows] = count * root * root * root
    return bounded
