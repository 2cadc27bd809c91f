"""Expectation-maximisation for one sequence: events give a template, and it gives better events."""

import math
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Floats32, Ints
from negent.spikes._sequences._matched_filter import centre, detect, explain_away, workspace
from negent.spikes._sequences._templates import Events, estimate, quantile_lag
from negent.spikes._sequences.activity import UNWARPED, WARPS, Activity
from negent.spikes._sequences.settings import Round, Settings

RIGID = np.where(np.arange(len(WARPS)) == UNWARPED, 0.0, np.inf)
"""Warp costs that allow no warping."""


class Fit(NamedTuple):
    """A template as [unit, lag], its events, and a rough score to rank early candidates."""

    template: Floats32
    events: Events
    warp_costs: Floats
    score: float


def first_guesses(
    activity: Activity, units: Ints, generator: np.random.Generator, settings: Settings
) -> list[Events]:
    """For each unit, the guess that every one of its bursts marks an event."""
    span, guesses = max(2, activity.window // 4), []
    most = max(30, settings.starts[1] * activity.observed // (len(activity.bins) * activity.window))
    for unit in units:
        own = slice(activity.offsets[unit], activity.offsets[unit + 1])
        stretches = activity.bins[own] // span
        firsts = np.concatenate(([True], stretches[1:] != stretches[:-1])).nonzero()[0]
        bins = activity.bins[own][firsts]
        weights = np.add.reduceat(activity.masses[own], firsts, dtype=np.float64)
        if len(bins) > most:
            kept = np.argpartition(-weights * generator.uniform(0.5, 1, len(bins)), most)[:most]
            bins, weights = bins[kept], weights[kept]
        weights = np.minimum(weights / max(1.0, weights.max() / 2), 1)
        guesses.append(Events(bins, np.full(len(bins), UNWARPED), np.zeros(len(bins)), weights))
    return guesses


def initialise(activity: Activity, settings: Settings, unit: int, events: Events) -> Fit:
    """The first template around a unit's spikes, scored by what the other units gain."""
    template, gains = template_of(activity, events, settings.explore[0], settings)
    template[unit] *= settings.own_weight
    return Fit(template, events, RIGID, float(gains.sum() - gains[unit]))


def improve(activity: Activity, settings: Settings, schedule: tuple[Round, ...], fit: Fit) -> Fit:
    """Estimate and detect in turn. Exploring starts from the template, and cuts a corner."""
    template, events, warp_costs, _ = fit
    space, is_rough = workspace(activity), schedule is settings.explore
    for index, step in enumerate(schedule):
        if index or not is_rough:
            template, _ = template_of(activity, events, step, settings)
        centre(template)
        cost = event_cost(activity, events.weights.sum(), settings)
        options = cost - step.leniency, space, settings, is_rough
        events = events_of(activity, template, warp_costs, *options)
        if warp_costs is not RIGID:
            events, warp_costs = _rewarp(events, is_last=index == len(schedule) - 1)
    members = np.count_nonzero(template.any(axis=1))
    score = np.logaddexp(0, events.scores - cost).sum() - settings.member_cost * members
    return Fit(template, events, warp_costs, float(score))


def template_of(
    activity: Activity, events: Events, step: Round, settings: Settings
) -> tuple[Floats32, Floats]:
    """The M step: a template, and each unit's gain in nats."""
    blur = max(0.6, step.blur * activity.window)
    return estimate(activity, events, blur, float(step.gate), settings.bump)


def events_of(
    activity: Activity,
    template: Floats32,
    warp_costs: Floats,
    cost: float,
    space: tuple[Floats32, Bools],
    settings: Settings,
    is_rough: bool = False,
) -> Events:
    """The E step: the events that could be worth `cost` and add to their stronger neighbours."""
    floor, size = max(cost - settings.faintest, 0.5), settings.event_size
    events = detect(activity, template, warp_costs, (floor, size, settings.resolution), *space)
    if settings.explain_away and not is_rough:
        explain_away(activity, template, events, np.argsort(-events.scores, kind="stable"), size)
        events = events.take(events.scores > 0)
    return Events(*events[:3], 1 / (1 + np.exp(cost - events.scores)))


def event_cost(activity: Activity, count: float, settings: Settings) -> float:
    """The nats that it takes to say where one of `count` events lies."""
    places = activity.observed / max(2, activity.window / settings.precision)
    return math.log(max(places / max(count, 1), 2))


def _rewarp(events: Events, *, is_last: bool) -> tuple[Events, Floats]:
    """Learn how common each warp is, and keep the template at the events' mean speed."""
    if not is_last and len(events.bins):
        shift = round(np.average(events.levels, weights=events.weights)) - UNWARPED
        events = events._replace(levels=np.clip(events.levels - shift, 0, len(WARPS) - 1))
    return events, warp_costs_of(events)


def warp_costs_of(events: Events) -> Floats:
    counts = np.bincount(events.levels, events.weights, len(WARPS)) + 1
    return np.asarray(np.log(counts.max() / counts))


def extent(template: Floats32) -> tuple[float, float]:
    """The lags between which nearly all of a template lies."""
    return quantile_lag(template, 0.02), quantile_lag(template, 0.98)


def span_of(template: Floats32) -> float:
    return float(np.ptp(extent(template)))
