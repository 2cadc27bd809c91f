"""Split moves, which mend a template that blends sequences with shared units."""

import numpy as np

from negent.core.arrays import Bools, Floats, Floats32
from negent.spikes._sequences._templates import Events
from negent.spikes._sequences.activity import WARPS, Activity
from negent.spikes._sequences.em import template_of
from negent.spikes._sequences.evidence import likely
from negent.spikes._sequences.grid import Grid
from negent.spikes._sequences.mixture import Part, assess, refit, residual, total


def split(grid: Grid, part: Part, others: list[Part]) -> list[Part]:
    """The part, or the sequences that it blends."""
    settings, events = grid.settings, likely(part.fit.events)
    fewest, lags, most_likeness, margin = settings.split
    if not (settings.splitting and len(events.bins) >= fewest and part.fit.template.any()):
        return [part]
    rest = residual(grid, others)
    side = _bisect(_responses(rest, part, events, lags))
    first = settings.refine[-1]._replace(gate=settings.polish[0].gate)
    halves = [
        part.fit._replace(template=template_of(rest, own, first, settings)[0], events=own)
        for own in (events.take(side), events.take(~side))
    ]
    if likeness(halves[0].template, halves[1].template) > most_likeness:
        return [part]
    pieces = refit(grid, refit(grid, [assess(grid, rest, half) for half in halves], others), others)
    pieces = [piece for piece in pieces if piece.evidence.worth > 0]
    if total(pieces) <= max(part.evidence.worth * margin, 0):
        return [part]
    done: list[Part] = []
    while pieces:
        piece = pieces.pop()
        done += split(grid, piece, others + done + pieces)
    return done


def _responses(rest: Activity, part: Part, events: Events, lag_count: int) -> Floats:
    """The mass that the part claims in each event, as [event, member and coarse lag]."""
    blocks, borders = [], (events.bins[1:] + events.bins[:-1]) / 2
    shape = (len(events.bins), lag_count + 1)
    for unit in np.flatnonzero(part.fit.template.any(axis=1)):
        own = rest.offsets[unit] + np.flatnonzero(part.rates[slice(*rest.offsets[unit : unit + 2])])
        claimed = rest.masses[own] * part.rates[own] / (part.rates[own] + rest.background[unit])
        event = borders.searchsorted(rest.bins[own])
        lags = (rest.bins[own] - events.bins[event]) / (WARPS[events.levels[event]] * rest.window)
        claimed[np.abs(lags) > 0.5] = 0  # by an unlikely event
        upper, cell = np.modf((lags.clip(-0.5, 0.4999) + 0.5) * lag_count)
        cell = event * shape[1] + cell.astype(np.int64)
        block = np.bincount(cell, claimed * (1 - upper), shape[0] * shape[1])
        blocks.append((block + np.bincount(cell + 1, claimed * upper, len(block))).reshape(shape))
    return np.hstack(blocks)


def _bisect(responses: Floats) -> Bools:
    """Divide the events along their first principal component, by power iteration."""
    points = np.sqrt(responses)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    points -= points.mean(axis=0)
    direction = points[np.square(points).sum(axis=1).argmax()]
    for _ in range(20):
        direction = points @ direction @ points
        direction /= max(np.linalg.norm(direction), 1e-9)
    return np.asarray(points @ direction > 0)


def likeness(first: Floats32, second: Floats32) -> float:
    """The best cosine of two templates' square roots over shifts."""
    lags = np.arange(first.shape[1])
    shifts = np.subtract.outer(lags, lags) + lags[-1]
    sums = np.bincount(shifts.ravel(), (np.sqrt(second).T @ np.sqrt(first)).ravel())
    return float(sums.max() / max(np.sqrt(first.sum() * second.sum()), 1e-12))
