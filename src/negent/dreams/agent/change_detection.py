"""Change detection: telling a changed world from an unexplored corner of the same one."""

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.world import Forecasts, World
from negent.dreams.regimes.discriminator import WindowDiscriminator


def _usual_error(settings: Settings, past: Forecasts, unit: Floats) -> Floats:
    large = np.quantile(np.abs(past.errors), settings.usual_quantile, 0)
    return np.asarray(large + settings.error_floors[0] * unit)


def is_alarming(world: World, known: Experience, now: Forecasts, watch_reward: bool) -> bool:
    """Whether the last window is not of the world in which the `known` steps were taken.

    A learner is surprised all the time, so the window discriminator is not enough: many steps
    must also be further off than their distance from known ones explains.
    """
    settings = world.parameters.config.settings
    past, (states, outcomes) = world.forecasts, world.scales
    contexts, errors, latents, _ = now.latest(settings.window)
    if len(past.errors) < settings.forecasts[0] or len(errors) < settings.window:
        return False
    usual = _usual_error(settings, past, outcomes.unit)
    gaps = (np.abs(errors) - settings.far_off * usual) / outcomes.unit
    # A reward of a few values jumps, so that a slight error in where it does looks large.
    gaps[:, -1] *= watch_reward and len(np.unique(known.rewards)) > settings.window
    # At the edge of what is known there may be a wall.
    here = contexts[:, : len(states.mean)]
    inside = (here > known.states.min(0)) & (here < known.states.max(0))
    gaps[:, :-1] *= inside[:, : gaps.shape[1] - 1]
    if np.mean(gaps.max(1) > 0) < settings.contradicting_share:
        return False
    unit = np.append(states.unit, np.ones(known.actions.shape[1]))
    others = np.column_stack([known.states, known.actions]) / unit
    distances = [np.linalg.norm(others - context, axis=1).min() for context in contexts / unit]
    excused = settings.allowance * np.array(distances)
    if np.mean(gaps.max(1) > excused) < settings.contradicting_share:
        return False
    discriminator = WindowDiscriminator.fit(past.latents, past.contexts, window=settings.window)
    return bool(discriminator.energies(latents, contexts)[0] > settings.odd_window)


def _in_usual_errors(world: World, forecasts: Forecasts) -> Floats:
    settings, unit = world.parameters.config.settings, world.scales.outcomes.unit
    usual = _usual_error(settings, world.forecasts, unit) + settings.error_floors[1] * unit
    return np.abs(forecasts.errors) / usual


def _misfit(world: World, forecasts: Forecasts) -> float:
    """The last window's median error, in its worst column."""
    window = forecasts.latest(world.parameters.config.settings.window)
    return float(np.median(_in_usual_errors(world, window), 0).max())


def far_steps(world: World, forecasts: Forecasts) -> Ints:
    far_off = world.parameters.config.settings.far_off
    return np.flatnonzero(_in_usual_errors(world, forecasts).max(1) > far_off)


def is_far_off(world: World, forecasts: Forecasts) -> bool:
    return _misfit(world, forecasts) > world.parameters.config.settings.far_off


def contradicts(woken: World, known: Experience, new: Experience) -> bool:
    """Whether a model that has learned both does worse on them than it usually does on unseen ones.

    A step in an unexplored corner can be learned. One of another world cannot, or only at the cost
    of the known steps that are nearest to it.
    """
    settings, unit = woken.parameters.config.settings, woken.scales.states.unit
    others, distances = known.states / unit, np.full(known.size, np.inf)
    for state in new.states / unit:
        distances = np.minimum(distances, np.linalg.norm(others - state, axis=1))
    nearest = known.select(np.argsort(distances)[: settings.window])
    errors = (_in_usual_errors(woken, woken.impression(rows).forecasts) for rows in (new, nearest))
    return any(error.mean(0).max() > 1 for error in errors)


def explains_better(other: World, theirs: Forecasts, ours: Forecasts) -> bool:
    """Whether the last window is of the `other` world, given its forecasts and the active one's."""
    if not len(other.forecasts.errors):
        return False
    settings = other.parameters.config.settings
    its, own = _misfit(other, theirs), _misfit(other, ours)
    return own > max(settings.far_off * its, 1)
