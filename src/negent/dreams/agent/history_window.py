"""Choosing the memory: the shortest window of past changes and actions that predicts a step."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from negent.core.arrays import Floats
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.portable import Encoder, Window
from negent.dreams.agent.regression import (
    errors_in_basis,
    left_out_errors,
    polynomial_kernel,
    standardised,
    trimmed_mean,
)
from negent.dreams.agent.settings import MAX_WINDOW, Settings


def recall(encoder: Encoder, decisions: Iterable[tuple[Any, Floats]]) -> list[Floats]:
    """The state after each action code and what was then observed. The first code is ignored."""
    states: list[Floats] = []
    for code, observed in decisions:
        readings = encoder.sense(observed)
        states.append(
            encoder.after(states[-1], code, readings) if states else encoder.begin(readings)
        )
    return states


def remembered(encoder: Encoder, sensed: Experience) -> Experience:
    """The steps with the encoder's window in their states, less those whose past is unknown."""
    if not any(encoder.window):
        return sensed
    states, later = encoder.begin(sensed.states), encoder.begin(sensed.next_states)
    ages: list[int] = []
    follows = ~sensed.first & (sensed.states == np.roll(sensed.next_states, 1, 0)).all(1)
    for row in range(sensed.size):
        if row and follows[row]:
            states[row] = later[row - 1]
            ages.append(ages[-1] + 1)
        else:
            ages.append(max(encoder.window) * sensed.first[row])
        later[row] = encoder.after(states[row], sensed.actions[row], sensed.next_states[row])
    known = np.array(ages) >= max(encoder.window)
    return sensed._replace(states=states, next_states=later).select(known)


class Trial:
    """How well each window predicts the latest steps, by leave-one-out kernel regression."""

    def __init__(self, settings: Settings, encoder: Encoder, sensed: Experience) -> None:
        self._settings, self._encoder = settings, encoder
        sensed = sensed.select(slice(-2 * settings.trial_rows, None))
        self._longest = longest = Window(MAX_WINDOW[0], min(MAX_WINDOW[1], sensed.size // 6))
        steps = remembered(encoder._replace(window=longest), sensed)
        # An episode's first step has no past to remember.
        steps = steps.select(np.flatnonzero(~steps.first)[-settings.trial_rows :])
        self.is_possible = steps.size >= settings.least_trial_rows
        if self.is_possible:
            now, action = len(encoder.quantities), steps.actions
            changes = steps.next_states[:, :now] - encoder.quantities * steps.states[:, :now]
            self._targets = standardised(changes)
            stop = now + longest.changes * encoder.quantities.sum()
            self._now = standardised(np.column_stack([steps.states[:, :now], action]))
            self._changes = np.split(standardised(steps.states[:, now:stop]), longest.changes, 1)
            self._actions = np.split(standardised(steps.states[:, stop:]), longest.actions, 1)

    def errors(self, window: Window, power: int = 1) -> Floats:
        """For each step and column, in deviations. Between the ends, actions count linearly."""
        actions = self._actions[: window.actions]
        curved = np.column_stack([self._now, *self._changes[: window.changes], *actions[-1:]])
        between = np.column_stack([curved[:, :0], *actions[:-1]]) / np.sqrt(curved.shape[1])
        kernel = polynomial_kernel(curved) + between @ between.T
        return left_out_errors(kernel, self._targets, power)

    def choose(self) -> Window:
        """The encoder's own window if none is clearly better, or else the shortest good one."""
        own, settings = self._encoder.window, self._settings
        own = Window(*np.minimum(own, self._longest).tolist())
        scores = {own: self._score(self.errors(own))}
        if scores[own].max() > settings.loyalty:
            for changes in range(1 + self._longest.changes * self._encoder.quantities.any()):
                for window in {Window(changes, n) for n in (0, 1, self._delay(changes))} - {own}:
                    scores[window] = self._score(self.errors(window))
        if own in self._good(scores, settings.window_slack[0], settings.loyalty):
            return self._encoder.window
        return min(self._good(scores, *settings.window_slack), key=self._width)

    def _delay(self, changes: int) -> int:
        """How many past actions a linear model (ARX) needs. It is quick enough to try them all."""
        scores = {}
        for count in range(self._longest.actions + 1):
            inputs = [self._now, *self._changes[:changes], *self._actions[:count]]
            rows = np.column_stack([np.ones(len(self._now)), *inputs])
            values, vectors = np.linalg.eigh(rows.T @ rows)
            values = np.maximum(values, 1e-9)
            errors = errors_in_basis(values, rows @ vectors / np.sqrt(values), self._targets)
            scores[Window(changes, count)] = self._score(errors)
        return min(self._good(scores, *self._settings.delay_slack)).actions

    def _score(self, errors: Floats) -> Floats:
        return trimmed_mean(errors, self._settings.trimmed)

    @staticmethod
    def _good(scores: dict[Window, Floats], factor: float, margin: float) -> list[Window]:
        """The windows that are near the best in every column, or else the nearest."""
        best = np.min(list(scores.values()), 0)
        excess = {key: np.max(score / (factor * best + margin)) for key, score in scores.items()}
        return [key for key in scores if excess[key] <= max(1, min(excess.values()))]

    def _width(self, window: Window) -> tuple[int, Window]:
        return self._encoder._replace(window=window).columns, window
