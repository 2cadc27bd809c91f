"""Telling a changed world from an unexplored corner of the same one."""

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.dreams.agent.history import WINDOW
from negent.dreams.agent.world import Forecasts, Impression
from negent.dreams.regimes.discriminator import WindowDiscriminator

_LEAST_HISTORY = 4 * WINDOW
_LEAST_FAMILIAR = 10
_CONTRADICTION = 3.0
"""How many times its usual large error a model must be off, on most familiar steps."""


def excess(past: Forecasts, errors: Floats, unit: Floats) -> float:
    """The median error over the usual large one, in the outcome where that is worst."""
    usual = np.quantile(np.abs(past.errors), 0.75, 0) + 0.005 * unit
    return float(np.max(np.median(np.abs(errors), 0) / usual))


def is_alarming(past: Forecasts, now: Impression, unit: Floats) -> bool:
    """Whether the last window is not of the world that made the `past` forecasts.

    A learner is surprised all the time, so the window discriminator is not enough: the model must
    also be far off at steps that it takes for familiar.
    """
    contexts, errors, latents, _ = (part[-WINDOW:] for part in now.forecasts)
    familiar: Bools = now.phases[-WINDOW:] == 0
    if len(past.errors) < _LEAST_HISTORY or len(errors) < WINDOW:
        return False
    if familiar.sum() < _LEAST_FAMILIAR or excess(past, errors[familiar], unit) < _CONTRADICTION:
        return False
    discriminator = WindowDiscriminator.fit(past.latents, past.contexts, window=WINDOW)
    return bool(discriminator.energies(latents, contexts)[0] > discriminator.threshold)


def explains_better(past: Forecasts, theirs: Impression, ours: Impression, unit: Floats) -> bool:
    """Whether another world, with those `past` forecasts, is the one of the last window."""
    if not len(past.errors):
        return False
    other, own = (excess(past, i.forecasts.errors[-WINDOW:], unit) for i in (theirs, ours))
    return other < _CONTRADICTION / 2 and own > 2 * other
