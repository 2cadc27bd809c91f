"""The members that model one output, and what they say together."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.plant.encoder import Dreamer
from negent.dreams.plant.signals import Signals

_QUARTILES_APART = 1.349


class Ensemble(NamedTuple):
    """In standard units. The names of the fields after the first are a file format."""

    dreamers: tuple[Dreamer, ...]
    """The best first."""
    error: float
    """The RMSE of free runs on held-back readings."""
    floor: float
    """Half the band's width where the members agree."""
    widening: float
    """The half-width that one unit of their spread adds, in quadrature."""

    def dream(self, signals: Signals, spans: Ints, warm_up: Ints | int) -> tuple[Floats, Floats]:
        """The `consensus` of free runs."""
        return consensus(
            np.array([d.dream(signals, spans, warm_up).outputs for d in self.dreamers])
        )

    def half_width(self, spread: Floats) -> Floats:
        """That of the 90% band."""
        return np.hypot(self.floor, self.widening * spread)

    def dead_times(self) -> Ints:
        """Each control's, in steps."""
        return np.median([d.member.delays for d in self.dreamers], 0).astype(np.int64)


def consensus(runs: Floats) -> tuple[Floats, Floats]:
    """The mean of the middle half of the members' runs, and their robust standard deviation."""
    middle = np.sort(runs, 0)[len(runs) // 4 : len(runs) - len(runs) // 4]
    return middle.mean(0), (middle[-1] - middle[0]) / _QUARTILES_APART
