"""How often each neuron fires, out of how many chances, and what that lets us be sure of."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Floats, Ints

_FREQUENCY, _COVERED, _SEEN, _BIRTH = range(4)
_ALL = slice(None)


def beta_bound(frequency: ArrayLike, trials: ArrayLike, quantile: float) -> Floats:
    """A quantile of Beta(f + 1, N - f + 1): a rate that f hits in N trials cannot rule out."""
    from scipy.special import betaincinv

    hits = np.asarray(frequency, float)
    return np.asarray(betaincinv(hits + 1, np.asarray(trials, float) - hits + 1, quantile))


class SampleSpaces:
    """The sample space of every neuron.

    A neuron counts from its birth, the first `observe` that knows it. Its trials are its firings
    plus the firings that would have fitted in the gaps between them. With a `half_life`, all
    counts fade with the input consumed since, so that frequent and silent neurons forget alike.
    """

    def __init__(self, half_life: float | None = None) -> None:
        self.half_life = half_life
        self.position = 0.0
        self.table: Floats = np.zeros((0, 4))

    def observe(
        self,
        size: int,
        neurons: ArrayLike,
        lengths: ArrayLike,
        consumed: float,
        times: ArrayLike = 1,
    ) -> None:
        """Count firings of `neurons`, each `times` over, in `consumed` further positions.

        `size` is the number of neurons that exist now.
        """
        newborn = np.zeros((max(size - len(self.table), 0), 4))
        newborn[:, _BIRTH] = self.position
        table = self.table = np.vstack([self.table, newborn])
        fresh = 1.0
        if self.half_life and consumed:
            rate = np.log(2) * consumed / self.half_life
            table[:, :_BIRTH] *= np.exp(-rate)
            fresh = -np.expm1(-rate) / rate  # the mean fading over the new stretch itself
        ids = np.asarray(neurons, np.int64)
        weights = np.broadcast_to(np.asarray(times) * fresh, ids.shape)
        table[:, _FREQUENCY] += np.bincount(ids, weights, len(table))
        table[:, _COVERED] += np.bincount(ids, weights * np.asarray(lengths), len(table))
        table[:, _SEEN] += consumed * fresh
        self.position += consumed

    @property
    def frequency(self) -> Floats:
        return self.table[:, _FREQUENCY]

    @property
    def birth(self) -> Floats:
        return self.table[:, _BIRTH]

    @property
    def trials(self) -> Floats:
        frequency, covered, seen, _ = self.table.T
        length = np.divide(covered, frequency, out=np.ones(len(covered)), where=frequency > 0)
        return np.asarray(frequency + np.maximum(seen - covered, 0) / length)

    def surprisal(
        self, bound: Literal["upper", "lower"] = "upper", neurons: Ints | slice = _ALL
    ) -> Floats:
        """Each neuron's -ln rate, at the 95% upper or lower bound of that rate."""
        quantile = 0.95 if bound == "upper" else 0.05
        return -np.log(beta_bound(self.frequency[neurons], self.trials[neurons], quantile))
