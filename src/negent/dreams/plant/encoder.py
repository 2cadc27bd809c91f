"""The encoder: from the first readings of a run to the hidden state that explains them.

This is moving-horizon estimation (Rao, Rawlings and Mayne 2003), by Gauss-Newton.
"""

from typing import NamedTuple, Self

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.plant.member import Member, Run, Windows
from negent.dreams.plant.signals import Signals

_ROUNDS = 6
_LEAST_VARIANCE = 1e-10


class Dreamer(NamedTuple):
    """A member with its encoder. The fields' names are a file format."""

    member: Member
    guess: Floats
    """The state as a linear function of the controls, 1 and the reading."""
    precision: Floats
    """That of the guess, over that of a reading."""

    @classmethod
    def of(cls, member: Member, run: Run, noise: float) -> Self:
        """From a run over the log, and the deviation of a reading from the model."""
        states, known = np.hsplit(np.column_stack([run.z, run.outputs]), [member.size])
        guess = np.linalg.lstsq(known, states, rcond=1e-4)[0]
        rest = states - known @ guess
        spread = rest.T @ rest / len(rest) + np.diag(0.01 * states.var(0) + _LEAST_VARIANCE)
        return cls(member, np.asarray(guess, float), noise**2 * np.linalg.inv(spread))

    def encode(self, signals: Signals, spans: Ints, steps: Ints | int) -> Floats:
        """The likeliest first state of each span, from the readings of its first `steps`."""
        member, size = self.member, self.member.size
        ends = np.minimum(spans[:, 0] + steps, spans[:, 1])
        windows = signals.windows(member.delays, np.column_stack([spans[:, 0], ends]), steps)
        firsts = windows.edges[:-1]
        known = windows.controls[firsts], np.ones(len(firsts)), windows.targets[firsts]
        prior = np.column_stack(known) @ self.guess

        def costs(states: Floats, run: Run) -> Floats:
            away = np.einsum("wi,ij,wj->w", states - prior, self.precision, states - prior)
            return np.asarray(np.add.reduceat(run.errors**2, firsts) + away)

        states, lengths = prior, np.ones((len(firsts), 1))
        for _ in range(_ROUNDS):
            run = member.run(windows, states)
            slopes = member.jacobian(windows, run)[:, -size:].astype(float)
            slopes = np.nan_to_num(slopes).clip(-1e4, 1e4)
            curvature = np.add.reduceat(slopes[:, :, None] * slopes[:, None], firsts)
            pull = np.add.reduceat(slopes * run.errors[:, None], firsts)
            pull -= (states - prior) @ self.precision
            curvature += self.precision + _LEAST_VARIANCE * (curvature + 1) * np.eye(size)
            trial = states + lengths * np.linalg.solve(curvature, pull[..., None])[..., 0]
            better = (costs(trial, member.run(windows, trial)) <= costs(states, run))[:, None]
            states, lengths = np.where(better, trial, states), np.where(better, 1, lengths / 4)
        return states

    def dream(self, signals: Signals, spans: Ints, warm_up: Ints | int) -> Run:
        """A free run over each span, which reads the output in its first `warm_up` steps."""
        windows: Windows = signals.windows(self.member.delays, spans, warm_up)
        return self.member.run(windows, self.encode(signals, spans, warm_up))
