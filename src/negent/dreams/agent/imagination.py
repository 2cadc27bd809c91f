"""Rollouts in the model. Tensors are (members, rows, columns), with any time in front."""

from typing import Any, NamedTuple

import numpy as np

from negent.dreams.agent.parameters import Parameters
from negent.dreams.agent.spaces import Groups
from negent.dreams.world_model.energies import world_evidence
from negent.dreams.world_model.ensemble import Ensemble
from negent.dreams.world_model.networks import MLP
from negent.dreams.world_model.runtime import Kernel, Tensor, jax, jnp


class Steps(NamedTuple):
    context: Tensor
    latent: Tensor
    outcome: Tensor
    state: Tensor
    """Where the step leads."""
    reward: Tensor
    going: Tensor
    """The probability that the episode goes on."""


class Dream(NamedTuple):
    """Each field is (steps, members, rows, ...)."""

    state: Tensor
    action: Tensor
    reward: Tensor
    going: Tensor
    e_world: Tensor
    e_dream: Tensor
    lost: Tensor
    value: Tensor
    """Of the last state only, so with one step for each plan's length."""

    def survival(self, discount: float) -> Tensor:
        """The weight of each step, and of what follows the last: (steps + 1, members, rows)."""
        return np.cumprod(np.concatenate([np.ones_like(self.going[:1]), discount * self.going]), 0)


def choose(groups: Groups, scores: Tensor) -> Tensor:
    """`scores`, with each group made one-hot at its best."""
    for start, stop in groups:
        best = jax.nn.one_hot(scores[..., start:stop].argmax(-1), stop - start)
        scores = scores.at[..., start:stop].set(best)
    return scores


def advance(parameters: Parameters, state: Tensor, action: Tensor, noise: Tensor) -> Steps:
    """One step in each member's world. `noise` is z, and also draws the one-hot columns."""
    config, context = parameters.config, jnp.concatenate([state, action], -1)
    latent = noise * np.append(config.measured, np.float32(1))
    outcome, endings = parameters.model.generate(latent, context)
    gain, offset, low, high = parameters.rules.outcome
    state = state[..., : config.predicted]
    moved = outcome * gain + offset + jnp.pad(state * config.measured, [(0, 0), (0, 0), (0, 1)])
    moved = jnp.clip(moved, low, high)
    state, reward = moved[..., :-1], moved[..., -1]
    if config.state_groups:
        gumbel = -jnp.log(1e-9 - jax.scipy.special.log_ndtr(noise[..., :-1]))
        likely = jnp.maximum(state - config.settings.least_chance, 0)
        drawn = jnp.log(likely + 1e-6 * (state + 1e-3)) + gumbel
        state = choose(config.state_groups, jnp.where(config.measured > 0, state, drawn))
    if config.carried:
        state = jnp.concatenate([state, context[..., np.array(config.carried)]], -1)
    seen, worth = parameters.rules.endings
    chances = seen * jax.nn.sigmoid(endings)
    reward += jnp.sum(chances * worth, -1)
    return Steps(context, latent, outcome, state, reward, jnp.prod(1 - chances, -1))


def by_member(tensor: Tensor) -> Tensor:
    """A tensor with time in front, as more rows for each member."""
    return jnp.moveaxis(tensor, 1, 0).reshape(tensor.shape[1], -1, tensor.shape[-1])


def judge(parameters: Parameters, others: Ensemble, steps: Steps) -> tuple[Tensor, Tensor, Tensor]:
    """E_world, E_dream and the latter's evidence, for steps with time in front."""
    dreamed = jax.lax.stop_gradient([by_member(part) for part in steps[:3]])
    lost = others.second_encoding(*reversed(dreamed))
    lost = jnp.moveaxis(lost.reshape(len(lost), len(steps.state), -1, lost.shape[-1]), 0, 1)
    e_world = parameters.energies.world(world_evidence(steps.state, steps.latent))
    return e_world[..., 0], parameters.energies.dream(lost)[..., 0], lost


def novelty(parameters: Parameters, e_world: Tensor) -> Tensor:
    """-ln p(real), by the waking discriminator, levelling off far from the data."""
    xp, most = e_world.__array_namespace__(), parameters.config.settings.most_novelty
    return most * xp.tanh(xp.logaddexp(e_world, 0) / most)


def shaped_reward(parameters: Parameters, reward: Tensor, e_world: Tensor) -> Tensor:
    """The reward less the price of novelty, as in MOPO (Yu and others 2020)."""
    return reward - parameters.rules.caution * novelty(parameters, e_world)


def value_of(parameters: Parameters, critic: MLP, state: Tensor) -> Tensor:
    return critic(state, bounded=True)[..., 0] * 0.25 / (1 - parameters.rules.discount)


@Kernel
def _imagine(
    parameters: Parameters, state: Tensor, follow: Tensor, pushes: Tensor, noise: Tensor
) -> Dream:
    config = parameters.config

    def step(state: Tensor, inputs: Any) -> tuple[Tensor, Steps]:
        push, noise = inputs
        scores = parameters.actor(state)
        if config.action_groups:
            action = choose(config.action_groups, follow * jnp.tanh(scores / 3) + push)
        else:
            action = jnp.clip(follow * jnp.tanh(scores) + push, -1, 1)
        steps = advance(parameters, state, action, noise)
        return steps.state, steps

    last, steps = jax.lax.scan(step, state, (pushes, noise))
    value = jnp.clip(value_of(parameters, parameters.critic, last), *parameters.rules.values)
    actions = steps.context[..., config.states :]
    energies = judge(parameters, parameters.model.next_members(), steps)
    return Dream(steps.state, actions, steps.reward, steps.going, *energies, value[None])


def imagine(
    parameters: Parameters, state: Tensor, follow: Tensor, pushes: Tensor, noise: Tensor = None
) -> Dream:
    """Dream futures of `state` in every member, a plan's length at a time, to compile only once.

    Each action is the policy's, times the row's `follow`, plus `pushes` (steps, rows, actions).
    """
    config, length = parameters.config, parameters.config.settings.plan_length
    size = config.settings.model.members, config.settings.plans
    state = np.broadcast_to(state, (*size, config.states)).astype(np.float32)
    follow = np.broadcast_to(follow, size[1]).astype(np.float32)[:, None]
    if noise is None:
        noise = np.zeros((len(pushes), *size, config.shape.latents), np.float32)
    dreams = []
    for start in range(0, len(pushes), length):
        inputs = (np.asarray(part[start : start + length], np.float32) for part in (pushes, noise))
        dreams.append(_imagine(parameters, state, follow, *inputs))
        state = dreams[-1].state[-1]
    if len(dreams) == 1:
        return dreams[0]
    return Dream(*(np.concatenate(part) for part in zip(*dreams, strict=True)))
