"""Finding the readings that are angles. A joint that turns on and on would never look familiar."""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.portable import Encoder, on_circles
from negent.dreams.agent.regression import (
    left_out_errors,
    polynomial_kernel,
    standardised,
    trimmed_mean,
)
from negent.dreams.agent.settings import Settings

_MOST_TRIED = 32


def find_angles(settings: Settings, encoder: Encoder, sensed: Experience) -> list[int]:
    """The columns whose cosine and sine predict some change clearly better, and nothing worse."""
    steps = sensed.select(slice(None, None, 1 + (sensed.size - 1) // settings.trial_rows))
    turns = 2 * np.pi * settings.least_turns
    spans, moves = np.ptp(steps.states, axis=0), np.abs(steps.next_states - steps.states)
    turning = np.flatnonzero((spans > turns) & (np.median(moves, 0) < 1))[:_MOST_TRIED]
    if steps.size < settings.least_trial_rows or not len(turning):
        return []
    changes = steps.next_states - encoder.quantities * steps.states
    targets = standardised(np.column_stack([changes, steps.rewards]))

    def score(angles: list[int]) -> Floats:
        inputs = standardised(np.column_stack([on_circles(steps.states, angles), steps.actions]))
        return trimmed_mean(left_out_errors(polynomial_kernel(inputs), targets), settings.trimmed)

    found: list[int] = []
    best, (factor, margin) = score(found), settings.angle_slack
    for column in turning.tolist():
        errors = score([*found, column])
        if np.any(best > factor * errors + margin) and np.all(errors < factor * best + margin):
            found, best = [*found, column], errors
    return found
