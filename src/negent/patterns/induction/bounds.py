"""The cautious count that CHUNK uses in place of a raw one."""

import numpy as np

from negent.core.arrays import Floats

_LOWER_QUARTILE = -0.6745  # of the standard normal distribution


def bounded_count(count: Floats) -> Floats:
    """The lower quartile of Gamma(count, 1): the beta lower bound when trials are many.

    Wilson and Hilferty's cube gives it to within 0.01, at a small part of the exact cost.
    """
    count = np.maximum(count, 1e-3)
    third = 1 / np.sqrt(9 * count)
    root = np.maximum(1 + third * (_LOWER_QUARTILE - third), 0)
    return np.asarray(count * root * root * root)
