"""The dreaming phase: an actor-critic that learns from imagined steps alone.

As in Dreamer (Hafner and others 2020), the actor ascends lambda-returns through the model.
"""

from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Floats32
from negent.dreams.agent.imagination import (
    Steps,
    advance,
    by_member,
    choose,
    judge,
    shaped_reward,
    value_of,
)
from negent.dreams.agent.parameters import Config, Parameters
from negent.dreams.world_model.ensemble import Ensemble
from negent.dreams.world_model.networks import MLP, adamw
from negent.dreams.world_model.runtime import Kernel, Tensor, jax, jnp, optax

_held = jax.lax.stop_gradient


class Batch(NamedTuple):
    """The random numbers of one update. An epoch's have a first axis of updates."""

    start: Tensor
    lot: Tensor
    """A rollout goes on from its last state if its chance of being alive is over this."""
    noise: Tensor
    member: Tensor
    """The members take turns: one large product is far quicker than three small ones."""


def epoch_of(
    config: Config, states: Floats32, rng: np.random.Generator, rate: float
) -> tuple[Batch, Tensor]:
    """Batches of dreams that start near `states`, and a share of the usual `rate`."""
    settings, temperature = config.settings, float(config.settings.uses("temperature"))
    rows = settings.updates, 1, settings.rollouts
    starts = states.take(rng.integers(len(states), size=rows), 0)
    jitter = rng.standard_normal(starts.shape, np.float32) * config.loose
    lots = rng.random(rows, np.float32) / max(settings.carry_on, 1e-9)
    lots[..., : settings.rollouts // 2] = np.inf
    size = settings.updates, settings.horizon, *rows[1:], config.actions + config.shape.latents
    noise = temperature * rng.standard_normal(size, np.float32)
    starts = starts + settings.start_noise * temperature * jitter
    members = np.arange(settings.updates) % settings.model.members
    return Batch(starts, lots, noise, members), np.float32(rate * settings.rate)


def _roll_out(parameters: Parameters, start: Tensor, noise: Tensor) -> tuple[Steps, Tensor]:
    config, spread = parameters.config, parameters.config.settings.action_noise

    def step(state: Tensor, noise: Tensor) -> Any:
        scores = parameters.actor(state)
        wobble, latent = noise[..., : config.actions], noise[..., config.actions :]
        if config.action_groups:
            action = choose(config.action_groups, scores + wobble)
        else:
            action = jnp.clip(jnp.tanh(scores) + spread * wobble, -1 - spread, 1 + spread)
        steps = advance(parameters, state, action, latent)
        return steps.state, (steps, scores)

    rolled: tuple[Steps, Tensor] = jax.lax.scan(step, start, noise)[1]
    return rolled


def lambda_returns(
    parameters: Parameters, steps: Steps, e_world: Tensor, e_dream: Tensor, values: Tensor
) -> tuple[Tensor, Tensor]:
    """The returns, and how much each step still counts. The phases decide what is believed."""
    usual, lucid = parameters.config.settings.lambdas
    coherent = e_dream < parameters.thresholds.coherence
    trust = jnp.where(e_dream > parameters.thresholds.lucid, lucid, usual) * coherent
    rewards = shaped_reward(parameters, steps.reward, e_world)
    discounts = parameters.rules.discount * steps.going

    def earlier(later: Tensor, step: Any) -> Any:
        now = step[0] + step[1] * later
        return now, now

    terms = rewards + discounts * (1 - trust) * values, discounts * trust
    returns = jax.lax.scan(earlier, values[-1], terms, reverse=True)[1]
    # A product by logarithms and a triangular matrix compiles far faster than `cumprod`.
    before = np.tri(len(values) + 1, len(values), -1, np.float32)
    alive = jnp.exp(jnp.tensordot(before, jnp.log(steps.going * coherent + 1e-9), 1))
    return returns, _held(alive)


def _choice_loss(parameters: Parameters, actor: MLP, steps: Steps, alive: Tensor) -> Tensor:
    """Soft policy iteration: try every other choice for one step, and move towards the better."""
    config, settings = parameters.config, parameters.config.settings
    stride = min(2 ** int(np.log2(config.actions)), settings.horizon)
    context, latent, alive = (
        by_member(part[: settings.horizon : stride])
        for part in (steps.context, steps.latent, alive[..., None])
    )
    state, action = context[..., : config.states], context[..., config.states :]
    group = np.array([start for start, stop in config.action_groups for _ in range(start, stop)])
    others = np.float32(group[:, None] != group)
    options = action[:, :, None] * others + np.eye(config.actions, dtype=np.float32)
    state_each, latent_each = (jnp.repeat(part, config.actions, 1) for part in (state, latent))
    tried = advance(parameters, state_each, options.reshape(1, -1, len(group)), latent_each)
    later = tried.going * value_of(parameters, parameters.critic, tried.state)
    worths = (tried.reward + parameters.rules.discount * later).reshape(action.shape)
    scores = actor(state)
    loss: Tensor = 0.0
    for start, stop in config.action_groups:
        worth = worths[..., start:stop]
        advantage = worth - worth.mean(-1, keepdims=True)
        stakes = jnp.abs(advantage).max(-1, keepdims=True) + 1e-9
        typical = jnp.mean(stakes * alive) / jnp.mean(alive)
        logits = settings.greed * advantage / (stakes + settings.indifference * typical)
        weight = alive * jnp.sqrt(stakes / typical) * jax.nn.softmax(logits)
        loss -= jnp.mean(weight * jax.nn.log_softmax(scores[..., start:stop]))
    return loss


def _loss(
    learned: tuple[MLP, MLP], parameters: Parameters, other: Ensemble, batch: Batch
) -> tuple[Tensor, Any]:
    """The actor's loss plus the critic's. `parameters` hold the target critic."""
    (actor, critic), config, rules = learned, parameters.config, parameters.rules
    acting = replace(parameters, actor=_held(actor) if config.action_groups else actor)
    steps, scores = _roll_out(acting, batch.start, batch.noise)
    e_world, e_dream, _ = judge(parameters, other, steps)
    values = value_of(parameters, parameters.critic, steps.state)
    values += _held(jnp.clip(values, *rules.values) - values)
    returns, alive = lambda_returns(parameters, steps, e_world, e_dream, values)
    if config.action_groups:
        loss = _choice_loss(parameters, actor, steps, alive)
    else:
        loss = config.settings.saturation_price * jnp.sum(scores**2, -1).mean() - returns[0].mean()
    early = slice(len(returns) // 2)
    visited = _held(steps.context[early, ..., : config.states])
    error = (value_of(parameters, critic, visited) - _held(returns[early])) * (1 - rules.discount)
    phases = parameters.thresholds.phases(e_world, e_dream)[..., None] == np.arange(3)
    counts = jnp.sum(phases & (alive[:-1, ..., None] > 0.01), (0, 1, 2))
    return loss + jnp.mean(alive[early] * error**2), (steps.state[-1], alive[-1], counts)


@Kernel
def train_actor_critic(
    state: tuple[Parameters, Tensor], epoch: tuple[Batch, Tensor]
) -> tuple[Parameters, Tensor]:
    """The parameters after an epoch, and the running count of imagined steps in each phase."""
    (parameters, counted), (batches, rate) = state, epoch
    settings = parameters.config.settings

    def clip_softly(gradient: MLP, _: Any) -> Any:
        # `optax.clip_by_global_norm` did slightly worse on 10 of 13 Pendulum seeds.
        squares = optax.tree.norm(gradient, squared=True) / settings.most_gradient**2
        return optax.tree.scale(jax.lax.rsqrt(1 + squares), gradient)

    clipping = optax.chain(optax.stateless(clip_softly), optax.zero_nans())
    optimiser = optax.chain(
        optax.masked(clipping, (True, False)), adamw(settings.model, rate, settings.updates)
    )

    def update(carry: Any, batch: Batch) -> Any:
        learned, target, moments, last, alive = carry
        dreamer, other = (
            jax.tree.map(itemgetter((index % settings.model.members, None)), parameters.model)
            for index in (batch.member + 1, batch.member)
        )
        batch = batch._replace(start=jnp.where((batch.lot < alive)[..., None], last, batch.start))
        gradient, (last, alive, counts) = jax.grad(_loss, has_aux=True)(
            learned, replace(parameters, model=dreamer, critic=target), other, batch
        )
        change, moments = optimiser.update(gradient, moments, learned)
        learned = optax.apply_updates(learned, change)
        target = optax.incremental_update(learned[1], target, settings.target_rate)
        return (learned, target, moments, last, alive), counts

    learned, dead = (parameters.actor, parameters.critic), jnp.zeros((1, settings.rollouts))
    first: Any = learned, parameters.critic, optimiser.init(learned), batches.start[0], dead
    ((actor, critic), *_), counts = jax.lax.scan(update, first, batches)
    return replace(parameters, actor=actor, critic=critic), counted + counts.sum(0)
