"""Choosing the BiGAN: only where outcomes branch, and only if it wins on held-back steps."""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.parameters import Config
from negent.dreams.agent.settings import Settings
from negent.dreams.world_model.api import WorldModel

_DRAWS = 16


def branches(settings: Settings, errors: Floats) -> bool:
    """Whether some column's errors fall into two groups, by the best split (Otsu 1979)."""
    explained, smaller, size = settings.branching
    ordered = np.sort(errors - errors.mean(0), 0)
    below = np.arange(1, len(errors))[:, None] / len(errors)
    between = (np.cumsum(ordered, 0)[:-1] / len(errors)) ** 2 / (below * (1 - below))
    split = (between > explained * errors.var(0)) & (np.minimum(below, 1 - below) > smaller)
    return bool(np.any(split & (np.median(np.abs(errors), 0) > size)))


def bigan_wins(config: Config, experience: Experience) -> bool:
    """Both models learn the same steps, and draw outcomes for the others."""
    steps = experience.select(slice(-config.settings.contest_rows, None))
    contexts = np.column_stack([steps.states, steps.actions])
    outcomes = config.outcomes(steps, steps.rewards)
    held = np.arange(steps.size) % config.settings.held_back == 0
    latents = np.random.default_rng(0).standard_normal((_DRAWS * held.sum(), outcomes.shape[1]))

    def score(model: WorldModel) -> float:
        draws = model.generate(latents, np.tile(contexts[held], (_DRAWS, 1)))
        errors = (
            draws.reshape(_DRAWS, *outcomes[held].shape) - outcomes[held]
        ) / model.outcomes.unit
        return crps(errors)

    known = contexts[~held], outcomes[~held]
    return score(WorldModel.fit(*known, kind="bigan")) < score(WorldModel.fit(*known))


def crps(errors: Floats) -> float:
    """The continuous ranked probability score (Gneiting and Raftery 2007) of draws' errors."""
    pairs = np.abs(errors - errors[:, None]).mean() * len(errors) / (len(errors) - 1)
    return float(np.abs(errors).mean() - pairs / 2)
