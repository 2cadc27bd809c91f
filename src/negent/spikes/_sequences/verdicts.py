"""What each part of the mixture is: a sequence, waves that run both ways, or an assembly."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.spikes._sequences._templates import Events
from negent.spikes._sequences.activity import WARPS, Activity
from negent.spikes._sequences.em import Fit, template_of, warp_costs_of
from negent.spikes._sequences.evidence import likely
from negent.spikes._sequences.grid import Grid
from negent.spikes._sequences.mixture import Part, assess, residual, worth
from negent.spikes._sequences.model import peaks_of
from negent.spikes._sequences.order import member_times, order_p, separation, waves
from negent.spikes._sequences.significance import LEVEL, bound


class Verdict(NamedTuple):
    """A part, its members' lags in bins (else NaN), and the p of its repeats and of its order."""

    part: Part
    peaks: Floats
    p: float
    order_p: float


class Outline(NamedTuple):
    """A part in seconds, to compare across durations: its lags (NaN if no member) and events."""

    lags: Floats
    times: Floats

    @classmethod
    def of(cls, grid: Grid, verdict: Verdict) -> "Outline":
        times = grid.seconds(likely(verdict.part.fit.events).bins + np.float64(0.5))
        return cls(verdict.peaks * grid.binned.width, np.sort(times))

    def repeats(self, other: "Outline") -> tuple[bool, bool]:
        """With mostly the other's members: whether it keeps their lags, and lies in its events."""
        own, shifts = (each[np.isfinite(each)] for each in (self.lags, self.lags - other.lags))
        if 2 * len(shifts) <= len(own):
            return False, False
        reach = (np.nanmax(other.lags) - np.nanmin(other.lags)) / 2
        early, late = (other.times.searchsorted(self.times + way * reach) for way in (-1, 1))
        return _spread(shifts) < _spread(own) / 2, bool(2 * np.sum(early < late) > len(late))


def judge(
    grid: Grid, parts: list[Part], ps: list[float], known: list[Outline]
) -> tuple[list[Verdict], list[Verdict]]:
    """The sequences and the groups with no order, each with the best first.

    Events that coincide leave spikes over, which come back as remnants of their sequence: one of
    these, or one `known` from another duration. They are dropped.
    """

    def is_remnant(verdict: Verdict, others: list[Verdict], signs: Callable[..., bool]) -> bool:
        own = Outline.of(grid, verdict)
        return any(any(own.repeats(other)) for other in known) or any(
            signs(own.repeats(Outline.of(grid, other))) for other in others
        )

    ordered, unordered, found, groups = (list[Verdict]() for _ in range(4))
    for part, p in sorted(zip(parts, ps, strict=True), key=lambda pair: -worth(pair[0])):
        verdict = _tested(grid, part, p, parts)
        if verdict.order_p > grid.settings.order_level:
            unordered.append(verdict)
        elif not is_remnant(verdict, ordered, all):
            ordered.append(verdict)
    rest = residual(grid, [each.part for each in ordered])
    for verdict in unordered:
        if not (is_remnant(verdict, ordered, any) or _is_among(verdict, found, rest.window)):
            own = _waves(grid, rest, verdict) if verdict.p <= LEVEL else []
            found += [each for each in own if not is_remnant(each, ordered, any)]
            groups += [] if own else [_without_strays(grid, rest, verdict)]
    groups = [verdict for verdict in groups if not _is_among(verdict, found, rest.window)]
    return sorted(ordered + found, key=lambda verdict: -worth(verdict.part)), groups


def _tested(grid: Grid, part: Part, p: float, parts: list[Part]) -> Verdict:
    rest = residual(grid, [other for other in parts if other is not part])
    members, (template, events, *_), order = _members(grid, rest, part.fit), part.fit, 1.0
    if part.evidence.is_ordered:
        order = order_p(grid, template, np.flatnonzero(members), likely(events))
    return Verdict(part, peaks_of(template, members), p, order)


def beyond_doubt(grid: Grid, rest: Activity, events: Events) -> Floats:
    """Each unit's nats beyond about as many chance bumps as there are places for one, or 0."""
    strict = grid.settings.polish[0]._replace(gate=math.log(20 * len(rest.background)))
    return template_of(rest, events, strict, grid.settings)[1]


def _without_strays(grid: Grid, rest: Activity, group: Verdict) -> Verdict:
    """Beside strong members, one that barely passes is there by chance."""
    nats = beyond_doubt(grid, rest, group.part.fit.events)
    usual = np.median(nats[np.isfinite(group.peaks)])
    is_stray = nats < min(grid.settings.stray * usual, 2 * math.log(rest.window))
    return group._replace(peaks=np.where(is_stray, np.nan, group.peaks))


def _members(grid: Grid, rest: Activity, fit: Fit) -> Bools:
    members = (beyond_doubt(grid, rest, fit.events) > 0) & fit.template.any(axis=1)
    return np.asarray(members if np.count_nonzero(members) >= 2 else fit.template.any(axis=1))


def _waves(grid: Grid, rest: Activity, burst: Verdict) -> list[Verdict]:
    """A sequence for each direction in which an order runs through a part's events."""
    settings, fit, rows = grid.settings, burst.part.fit, np.flatnonzero(np.isfinite(burst.peaks))
    events, unclaimed = likely(fit.events), rest.masses > 0.5 * grid.activity.masses
    found = waves(member_times(grid.activity, unclaimed, fit.template, rows, events), settings)
    verdicts, half = [], rest.window // 2
    for sign in (1, -1):
        if found and np.count_nonzero(own := found.slopes * sign > 0) >= settings.wave_size[1]:
            levels = np.abs(np.log(sign * found.slopes[own, None] / WARPS)).argmin(axis=1)
            shifts = np.clip(found.middles[own].round() - events.bins[own], -half // 2, half // 2)
            bins = events.bins[own] + shifts.astype(np.int64)
            passing = Events(bins, levels, events.scores[own], np.ones(len(bins)))
            template = template_of(rest, passing, settings.polish[0], settings)[0]
            if separation(rest, template, rows) < settings.separation:
                continue
            part = assess(grid, rest, Fit(template, passing, warp_costs_of(passing), 0.0))
            peaks = np.full(len(template), np.nan)
            peaks[rows] = np.clip(half + sign * found.lags, -half, 3 * half)
            verdicts.append(Verdict(part, peaks, bound(part), found.p))
    return verdicts


def _spread(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values))))


def _is_among(verdict: Verdict, others: list[Verdict], window: int) -> bool:
    """Whether most of its events lie within the others', as the slow flank of a wave does."""
    if not others:
        return False
    bins, theirs = (
        likely(verdict.part.fit.events).bins,
        np.sort(np.concatenate([each.part.fit.events.bins for each in others])),
    )
    near = theirs.searchsorted(bins - window) < theirs.searchsorted(bins + window)
    return bool(2 * np.count_nonzero(near) > len(near))
