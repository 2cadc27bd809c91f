"""Whether units keep an order, and do not merely fire together: rank tests within events.

Each member has one time in an event, its median spike. Without order, all permutations of those
times are alike, whoever fires and whatever the population's rate does (Skillings and Mack 1981).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from negent.core.arrays import Bools, Floats, Floats32, Ints
from negent.spikes._bursts.scan import scan
from negent.spikes._bursts.settings import Settings as BurstSettings
from negent.spikes._sequences._templates import Events
from negent.spikes._sequences.activity import WARPS, Activity
from negent.spikes._sequences.em import extent, span_of
from negent.spikes._sequences.evidence import log_choose
from negent.spikes._sequences.grid import Grid
from negent.spikes._sequences.model import main_bumps
from negent.spikes._sequences.settings import Settings
from negent.spikes.recording.binned import Binned

MOST_MEMBERS = 300  # the test is cubic in them, and gains nothing from more


class RankTest(NamedTuple):
    """A chi-squared statistic, the ranks that went into it, and each unit's z."""

    statistic: float
    freedom: int
    ranks: int
    z: Floats

    @property
    def p(self) -> float:
        return float(chdtrc(self.freedom, self.statistic)) if self.freedom else 1.0

    @property
    def share(self) -> float:
        """Of the ranks' variance, which the order explains beyond chance."""
        return (self.statistic - self.freedom) / max(self.ranks, 1)


class Waves(NamedTuple):
    """An order that may run both ways: a member fires near ``middle + slope * lag``, in bins."""

    lags: Floats
    middles: Floats
    slopes: Floats
    p: float


def member_times(
    activity: Activity, kept: Bools, template: Floats32, rows: Ints, events: Events
) -> Floats:
    """[event, member]: the median bin of the `kept` entries within the template's span, or NaN."""
    ends = np.add(extent(template[rows]), [-1, 1]) - activity.window // 2
    starts, stops = events.bins + np.outer(ends, WARPS[events.levels])
    times = np.full((len(starts), len(rows)), np.nan)
    for column, row in zip(times.T, rows, strict=True):
        own = slice(*activity.offsets[row : row + 2])
        bins, masses = activity.bins[own], activity.masses[own] * kept[own]
        before = np.append(0, np.cumsum(masses, dtype=np.float64))
        low, high = before[bins.searchsorted(starts)], before[bins.searchsorted(stops, "right")]
        half, nudge = (low + high)[high > low] / 2, (high - low)[high > low] * 1e-4
        column[high > low] = bins[before.searchsorted([half - nudge, half + nudge]) - 1].mean(
            axis=0
        )
    return times


def skillings_mack(times: Floats) -> RankTest:
    """Friedman's test for [event, member] with missing cells."""
    is_active = np.isfinite(times).astype(np.float64)
    sums, together = _ranks(times).sum(axis=0), is_active.T @ is_active
    covariance = np.diag(together.sum(axis=1)) - together
    variances, axes = np.linalg.eigh(covariance)
    free = variances > 1e-6
    statistic = np.sum((sums @ axes[:, free]) ** 2 / variances[free])
    ranks = np.maximum(is_active.sum(axis=1) - 1, 0).sum()
    z = sums / np.sqrt(covariance.diagonal() + 1e-9)
    return RankTest(float(statistic), int(free.sum()), int(ranks), z)


def order_test(times: Floats, settings: Settings) -> RankTest:
    """The order must hold without its most extreme unit too: one that leads a crowd is none."""
    times = times[:, :: -(-times.shape[1] // MOST_MEMBERS)]
    whole = skillings_mack(times)
    rest = skillings_mack(np.delete(times, np.abs(whole.z).argmax(), axis=1))
    return whole if rest.p <= settings.rest_level else rest


def separation(activity: Activity, template: Floats32, rows: Ints) -> float:
    """How far apart the members' responses begin, and end, in widths of a typical one.

    All three are interquartile ranges. Faint members count less, as some are there by chance.
    """
    if len(rows := rows[template[rows].any(axis=1)]) < 3:
        return 0.0
    sums = np.pad(main_bumps(template[rows]).cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    begins, early, late, ends = np.transpose(
        [np.interp([0.1, 0.25, 0.75, 0.9], own / own[-1], range(len(own))) for own in sums]
    )
    weights = sums[:, -1] ** 2 / activity.background[rows]
    weights = np.minimum(weights, np.median(weights))

    def spread(lags: Floats) -> float:
        own = weights[order := np.argsort(lags)] / weights.sum()
        return float(np.ptp(np.interp([0.25, 0.75], own.cumsum() - own / 2, lags[order])))

    return min(spread(begins), spread(ends)) / float(np.median(late - early))


def order_p(
    grid: Grid, template: Floats32, rows: Ints, events: Events, is_chosen: bool = True
) -> float:
    """The p of an order among the units in these rows; 1 if their responses mostly overlap.

    Events that the template has chosen may be the few of many bursts that share an order by
    chance. So p is multiplied by the ways to pick as many from the members' bursts.
    """
    if len(events.bins) < 2 or separation(grid.activity, template, rows) < grid.settings.separation:
        return 1.0
    every = np.ones(len(grid.rows), np.bool_)
    test = order_test(member_times(grid.activity, every, template, rows, events), grid.settings)
    if not is_chosen or test.p > grid.settings.order_level:
        return test.p
    reach = int(span_of(template[rows]) / 2 + 1)
    bursts = len(scan(_of_rows(grid.binned, rows), reach, 3, BurstSettings()).runs)
    ways = log_choose(max(bursts, len(events.bins)), len(events.bins))
    return math.exp(min(_log_tail(test) + ways, 0))


def waves(times: Floats, settings: Settings) -> Waves | None:
    """The order within population bursts, where opposite directions would cancel; None if none.

    Every other member says which way each event runs, and the rest are tested in that direction.
    The early half and the late half must each have an order too, or they are just two assemblies.
    """
    if times.shape[1] < settings.wave_size[0] or len(times) < settings.wave_size[1]:
        return None
    test = order_test(np.sign(_leading(times[:, ::2])[0])[:, None] * times[:, 1::2], settings)
    if test.p > settings.order_level or test.share < settings.wave_share:
        return None
    lags = _leading(times)[1]
    is_early = lags < np.median(lags)
    signed = np.sign(_ranks(times)[:, is_early].sum(axis=1, keepdims=True)) * times
    if (
        min(order_test(signed[:, half], settings).p for half in (is_early, ~is_early))
        > settings.order_level
    ):
        return None
    return Waves(*_lines(times, lags, settings), test.p)


def _lines(times: Floats, lags: Floats, settings: Settings) -> tuple[Floats, Floats, Floats]:
    """The lags in bins, and each event's line. An event that follows no line has no slope."""
    is_active, places = np.isfinite(times), np.where(np.isfinite(times), lags, np.nan)
    counts = is_active.sum(axis=1).clip(1)
    mean_time, mean_place = np.nansum(times, axis=1) / counts, np.nansum(places, axis=1) / counts
    across, along = (
        np.nan_to_num(times - mean_time[:, None]),
        np.nan_to_num(places - mean_place[:, None]),
    )
    spreads, extents = np.linalg.norm(across, axis=1), np.linalg.norm(along, axis=1).clip(1e-9)
    correlations = np.sum(across * along, axis=1) / (spreads * extents).clip(1e-9)
    slopes = correlations * spreads / extents
    fits = (np.abs(correlations) >= settings.wave_fit) & (counts >= settings.wave_size[0])
    usual = (
        np.median(np.abs(slopes[fits])) * np.sign(np.median(slopes[fits]) or 1) if fits.any() else 1
    )
    return lags * usual, mean_time - slopes * mean_place, np.where(fits, slopes / usual, 0)


def _leading(times: Floats) -> tuple[Floats, Floats]:
    """The first singular vectors of the ranks: each event's direction and each member's place."""
    ranks, is_active = _ranks(times), np.isfinite(times)
    directions = np.linalg.svd(ranks, full_matrices=False)[0][:, 0]
    return directions, directions @ ranks / (directions**2 @ is_active).clip(1e-9)


def _ranks(times: Floats) -> Floats:
    """Mid-ranks within each event, centred and scaled as Skillings and Mack do; 0 where missing."""
    ranks = np.zeros(times.shape)
    for row, own in zip(ranks, times, strict=True):
        is_active = np.isfinite(own)
        active, ordered = own[is_active], np.sort(own[is_active])
        doubled = ordered.searchsorted(active) + ordered.searchsorted(active, "right") - len(active)
        row[is_active] = doubled * math.sqrt(3 / (len(active) + 1))
    return ranks


def _log_tail(test: RankTest) -> float:
    """The log of p, by Chernoff's bound where p itself underflows."""
    if test.p > 1e-300:
        return math.log(test.p)
    ratio = test.statistic / test.freedom
    return test.freedom / 2 * (math.log(ratio) + 1 - ratio)


def _of_rows(binned: Binned, rows: Ints) -> Binned:
    kept, sizes = np.isin(binned.rows(), rows), np.diff(binned.offsets)[rows]
    observed = binned.observed and tuple(binned.observed[row] for row in rows)
    entries = np.append(0, sizes.cumsum()), binned.bins[kept], binned.counts[kept]
    return Binned(*entries, binned.segments, binned.starts, binned.width, observed)
