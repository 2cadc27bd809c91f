"""Dale's principle: a neuron excites all of its targets, or inhibits them all.

So a source's other pairs say which sign to expect, and the error rate of a pair goes to that sign:
a weighted test (Genovese, Roeder and Wasserman 2006). No pair has a say in its own weight.
"""

import numpy as np
from scipy.special import expit

from negent.core.arrays import Bools, Floats
from negent.spikes._connectivity.likelihood_ratio import NullModel


def weigh_by_sign(surprises: Floats, z: Floats, voting: Bools, model: NullModel) -> Floats:
    """Surprises as [source, target], with the recording's shares of the two signs replaced by each
    source's own, as its `voting` pairs show them.
    """
    settings, shares = model.lags.settings, model.weights.sum(axis=1) / model.weights.sum()
    if not settings.dale:
        return surprises
    excites, exceptions = z >= 0, settings.exceptions
    share = np.where(excites, shares[0], shares[1])
    # The Bayes factor of a p-value (Sellke, Bayarri and Berger 2001), given its sign.
    clipped = np.clip(surprises, 1, 50)
    odds = settings.density * (np.exp(clipped - 1) / clipped - 1) / share * voting
    votes = np.log((1 + (1 - exceptions) * odds) / (1 + exceptions * odds))
    votes[~excites] *= -1
    others = votes.sum(axis=1, keepdims=True) - votes + np.log(shares[0] / shares[1])
    agrees = expit(np.where(excites, others, -others))
    return np.asarray(surprises + np.log(((1 - exceptions) * agrees + exceptions * share) / share))
