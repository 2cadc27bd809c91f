"""Learning from new experience: wake, to fit the model, and dream, to improve the policy.

This is the scheme of Dyna (Sutton 1990).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from negent.core.arrays import Floats32, Ints
from negent.dreams.agent import actor_critic, schedule
from negent.dreams.agent.imagination import imagine, shaped_reward
from negent.dreams.agent.learner import Learner
from negent.dreams.agent.lucidity import calibrate_phases
from negent.dreams.agent.parameters import Parameters, Scales, ending_labels, rules_for
from negent.dreams.agent.world import World
from negent.dreams.world_model import ensemble
from negent.dreams.world_model.energies import Thresholds
from negent.dreams.world_model.networks import MLP
from negent.dreams.world_model.scaling import Standard
from negent.dreams.world_model.ties import Ties


def learn(updates: Sequence["Update"], width: int = 1) -> None:
    """Carry out the updates of up to `width` agents, whose gradient steps are batched."""
    models = [update.world.parameters.model for update in updates]
    models = ensemble.train_model.fold(models, [u.model_epochs() for u in updates], width)
    woken = [(u.calibrate(m), np.zeros(3, np.int32)) for u, m in zip(updates, models, strict=True)]
    dreamed = actor_critic.train_actor_critic.fold(
        woken, [u.dream_epochs() for u in updates], width
    )
    for update, (parameters, phases) in zip(updates, dreamed, strict=True):
        update.finish(parameters, phases)


class Update:
    """One learner's stages, in order. The learner does not change until the last."""

    def __init__(self, learner: Learner, last: bool) -> None:
        self._learner, self.world = learner, learner.world
        self._config, self._settings, self._rng = learner.config, learner.settings, learner.rng
        experience, self._statistics = learner.experience, learner.reward_statistics()
        running, fresh = self._statistics.running, experience.size - learner.learned
        epochs = schedule.epochs_for(self._settings, fresh, self._config.shape.contexts)
        epochs += last or not learner.learned
        self._rates = np.linspace(1, self._settings.last_epoch_rate, epochs)
        # All worlds share their states and rewards, but a model learns from its own rows.
        self._rows = np.flatnonzero(experience.worlds == learner.active)
        self._scales = Scales.of(self._config, experience, running)
        self._contexts, self._outcomes = self._scales.examples(self._config, experience, running)
        self._states = self._contexts[:, : self._config.states]
        self._openings = self._states[experience.first] if experience.first.any() else self._states

    def woken(self) -> World:
        """The world with a model that has learned the new steps, for a trial: nothing is kept."""
        (model,) = ensemble.train_model.fold(
            [self.world.parameters.model], [self.model_epochs()], 1
        )
        parameters = replace(self.world.parameters, model=model)
        return self.world._replace(parameters=parameters, scales=self._scales)

    def model_epochs(self) -> Iterator[Any]:
        """Prioritised replay: the latest steps and the rare ones have places of their own."""
        settings, rows, rng = self._settings, self._rows, self._rng
        endings = ending_labels(self._learner.experience, self._statistics)
        recent = rows[-max(settings.recent[0], int(settings.recent[1] * len(rows))) :]
        rare = rows[self._statistics.rare[rows]]
        free = np.flatnonzero(self._config.measured * self._scales.outcomes.deviation[:-1])
        denoises = len(free) and settings.denoising and self._config.shape.kind == "invertible"
        if denoises:
            ties = Ties.of(settings.model, self._states[:, free])
            denoises = len(ties.slopes)
        *size, batch_size = ensemble.epoch_size(settings.model)
        for rate in self._rates:
            drawn = rng.choice(rows, (*size, batch_size))
            drawn[..., : settings.recent_rows] = rng.choice(recent, (*size, settings.recent_rows))
            if 0 < len(rare) < settings.rare_share * len(rows) and settings.rare_rows:
                drawn[..., -settings.rare_rows :] = rng.choice(rare, (*size, settings.rare_rows))
            examples = self._contexts, self._outcomes, endings
            batch, rate = ensemble.epoch_of(self.world.parameters.model, examples, drawn, rng, rate)
            yield self._across_ties(batch, ties, free) if denoises else batch, rate

    def _across_ties(self, batch: ensemble.Batch, ties: Ties, free: Ints) -> ensemble.Batch:
        """Put some states off in their `free` columns. The next states stay the true ones."""
        (states, outcomes), rng, rows = self._scales, self._rng, batch.clean.shape
        noisy = rng.random(rows) < self._settings.noisy_share
        sizes = noisy * rng.uniform(0, self._settings.denoising, rows) * rng.standard_normal(rows)
        noise = sizes[..., None] * ties.across(batch.context[..., free], rng)
        batch.context[..., free] += noise
        batch.outcome[..., free] -= noise * states.unit[free] / outcomes.unit[free]
        return batch._replace(clean=~noisy)

    def calibrate(self, model: ensemble.Ensemble) -> Parameters:
        """Set the rules of dreams and the phases for the new model, and give what to dream with."""
        learner, world, settings, rng = self._learner, self.world, self._settings, self._rng
        curious = self._statistics.aimless and settings.uses("ideas")
        caution = -1.0 if curious else settings.caution * settings.uses("caution")
        data = self._scales, learner.experience, self._statistics
        rules = rules_for(self._config, *data, learner.discount, caution)
        parameters = replace(world.parameters, model=model, rules=rules)
        if (
            world.parameters.rules.caution < 0 <= caution
        ):  # curiosity's values say nothing of reward
            parameters = replace(parameters, critic=Parameters.new(self._config, rng).critic)

        sample = rng.choice(self._rows, settings.known_sample)
        known = ensemble.read(model, self._contexts[sample], self._outcomes[sample])
        unseen = world.forecasts.lost
        unseen = unseen if len(unseen) >= settings.least_unseen else known.lost
        temperature = float(world.lucidity.temperature) if settings.uses("lucidity") else 1.0
        parameters, lucidity = calibrate_phases(
            parameters, self._states[self._rows], known, unseen, temperature, rng
        )
        best = _rescaled(world.best_policy, world.scales.states, self._scales.states)
        self.world = World(parameters, self._scales, best, lucidity, world.forecasts)
        if settings.uses("phases"):
            return parameters
        return replace(
            parameters, thresholds=Thresholds(*np.array([0, np.inf, np.inf], np.float32))
        )

    def dream_epochs(self) -> Iterator[Any]:
        extra = int(self._settings.opening_share * len(self._states))
        starts = np.concatenate([self._states, self._rng.choice(self._openings, extra)])
        for rate in self._rates if self._settings.uses("dreams") else ():
            yield actor_critic.epoch_of(self._config, starts, self._rng, rate)

    def finish(self, parameters: Parameters, phases: Ints) -> None:
        """Keep the better policy: the one with the higher return in the members' worlds."""
        settings, best, half = self._settings, self.world.best_policy, self._settings.plans // 2
        starts = np.concatenate([self._rng.choice(s, half) for s in (self._openings, self._states)])
        stands = settings.uses("champion") and parameters.rules.caution >= 0
        if stands:
            stands = _trial(replace(parameters, actor=best), starts) > _trial(parameters, starts)
        parameters = replace(parameters, thresholds=self.world.parameters.thresholds)
        best = best if stands else parameters.actor
        self._learner.adopt(self.world._replace(parameters=parameters, best_policy=best), phases)


def _rescaled(policy: MLP, old: Standard, new: Standard) -> MLP:
    """The same policy, for states in other units."""
    (weights, *later_weights), (bias, *later_biases) = policy.weights, policy.biases
    bias = (bias + (new.mean - old.mean) / old.unit @ weights).astype(np.float32)
    weights = (weights * (new.unit / old.unit)[:, None]).astype(np.float32)
    return MLP((weights, *later_weights), (bias, *later_biases))


def _trial(parameters: Parameters, starts: Floats32) -> float:
    """A policy's mean return in the members' worlds, over a dream longer than it learned from."""
    config, settings = parameters.config, parameters.config.settings
    pushes = np.zeros((settings.trial_plans * settings.plan_length, len(starts), config.actions))
    trial = imagine(parameters.on_device(), starts, 1, pushes)
    rewards = shaped_reward(parameters, trial.reward, trial.e_world)
    return float(np.sum(trial.survival(parameters.rules.discount)[:-1] * rewards, 0).mean())
