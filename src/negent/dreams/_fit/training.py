"""The course of one member: a linear model first, and then its network (Schoukens 2021)."""

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams._fit.laguerre import Regression
from negent.dreams._fit.levenberg_marquardt import Prior, minimise
from negent.dreams._fit.settings import Settings
from negent.dreams._fit.windows import draw, within
from negent.dreams.plant.encoder import Dreamer
from negent.dreams.plant.member import Member, Run
from negent.dreams.plant.signals import Signals, steps_of

_FAR = 30.0
"""Standard deviations. States are clipped there while they are fitted, so that none overflows."""


class Course:
    """A member in training. It starts as a linear model, fitted one step ahead."""

    def __init__(
        self, signals: Signals, order: int, delays: Ints, settings: Settings, seed: list[int]
    ) -> None:
        signals = signals.past_dead_time(delays.max())
        self.prior: Prior
        self.signals, self.settings, self.rng = signals, settings, np.random.default_rng(seed)
        self.lead = settings.lead * (order + 1)
        member = Regression(signals, order, settings).member(delays)
        vague = np.zeros((len(delays) + 2, member.size)), np.diag([1e3] + [1e-8] * order)
        spans = draw(signals, settings.lengths[1], True, settings, self.rng)
        self.edges = np.append(0, np.cumsum(spans[:, 1] - spans[:, 0]))
        self.judged = np.isfinite(signals.output[steps_of(spans)])
        initial = Dreamer(member, *vague).encode(signals, spans, self.lead)
        self.member, self.run = (
            member,
            member.run(signals.windows(delays, spans, len(signals.output)), initial),
        )
        self._whiten()
        self.fit(settings.lengths[1], observed=True)

    @property
    def rms(self) -> float:
        """The error of the last fit."""
        return float(np.sqrt(np.mean(self.run.errors[self.judged] ** 2)))

    def dreamer(self) -> Dreamer:
        """The member so far, with its states held near those that it has had."""
        states = self.run.z[:, : self.member.size]
        margin = self.settings.margin * np.ptp(states, axis=0)
        bounds = np.array([states.min(0) - margin, states.max(0) + margin])
        return self._encoder(self.rms)._replace(member=self.member._replace(bounds=bounds))

    def _encoder(self, noise: float) -> Dreamer:
        run = Run._make(part[self.judged] for part in self.run)
        return Dreamer.of(self.member, run, self.settings.doubt * noise)

    def fit(self, length: int, observed: bool) -> None:
        """Lower the errors on new windows: one step ahead if they are `observed`, or in free runs.

        A free run starts from the encoder's state, pushed one way and then the other. Otherwise a
        model can fit the log by being unstable, and steering with its first state.
        """
        signals, settings, member, noise = self.signals, self.settings, self.member, self.rms
        if not observed and member.gain.any():
            self.member = member = member._replace(gain=np.zeros(member.size))
            self.run.z[:, 0], noise = 0, settings.first_error
        spans = draw(signals, length, observed, settings, self.rng)
        initial = self._encoder(noise).encode(signals, spans, self.lead)
        if not observed:
            push = self.rng.choice([-1.0, 1.0], initial.shape) * min(noise, settings.first_error)
            push[:, 0] = 0
            spans = within(np.concatenate([spans, spans]), settings.steps)
            initial = np.concatenate(
                [initial + settings.push * push, initial - settings.push * push]
            )
        windows = signals.windows(member.delays, spans, len(signals.output) * observed)
        self.edges, self.judged = windows.edges, np.isfinite(windows.targets)
        distinct = len(np.unique(steps_of(spans)[self.judged]))
        free = member.with_weights(np.ones(len(member.flat()), np.bool_))
        free.linear[0] = free.linear[:, 0] = False  # the load is moved by readings alone
        free.linear[:-1, 0] = free.gain[:] = observed
        prior = self.prior._replace(free=free.flat().astype(np.bool_))
        self.member, self.prior, self.run = minimise(
            member, prior, windows, initial[: len(spans)], distinct, settings
        )

    def add_network(self) -> None:
        """Give the member hidden units, as yet with no effect."""
        speeds, settings = self._whiten(), self.settings
        size, inputs = self.member.size, self.member.linear.shape[1] - 2
        hidden = self.rng.normal(0, settings.slope / np.sqrt(inputs), (inputs + 1, settings.width))
        hidden[-1] = self.rng.normal(0, 1, settings.width)
        self.member = self.member._replace(readout=np.zeros((size, settings.width)), hidden=hidden)
        self.prior = _near(self.member)
        mean, precision, chosen = (self.member.with_weights(part) for part in self.prior[:3])
        mean.hidden[:], chosen.readout[:] = 0, True
        precision.readout[:] = (settings.pull * np.append(speeds, settings.pull)[:, None]) ** -2.0
        precision.hidden[:-1] = inputs / settings.slope**2

    def _whiten(self) -> Floats:
        """Change to uncorrelated states of deviation 1. Gives how far each moves in a step."""
        member, z, size = self.member, self.run.z, self.member.size
        states = z[self.judged, 1:size]
        moves = np.delete(np.diff(z[:, 1:size], axis=0), self.edges[1:-1] - 1, 0)
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(states.T)))
        white = vectors / np.sqrt(np.maximum(values, 0) + 1e-10 * values[-1] + 1e-12)
        speeds, turn = np.linalg.eigh(white.T @ moves.T @ moves @ white / len(moves))
        forth = np.eye(z.shape[1])
        forth[1:size, 1:size] = (white @ turn).T
        forth[1:size, -1] = -states.mean(0) @ white @ turn
        linear = member.linear @ np.linalg.inv(forth)
        linear[:size] = forth[:size, :size] @ linear[:size]
        linear[:size, -1] += forth[:size, -1]
        gain, bounds = forth[:size, :size] @ member.gain, np.outer([-_FAR, _FAR], np.ones(size))
        self.member = member._replace(linear=linear, gain=gain, bounds=bounds)
        self.run, self.prior = self.run._replace(z=z @ forth.T), _near(self.member)
        return np.asarray(np.sqrt(np.maximum(speeds, 1e-8)))


def _near(member: Member) -> Prior:
    """A loose prior about the weights as they are."""
    weights = member.flat()
    none = np.zeros(len(weights), np.bool_)
    return Prior(weights, np.ones(len(weights)), none, ~none)
