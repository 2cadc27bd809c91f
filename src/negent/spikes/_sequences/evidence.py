"""Minimum description length: the nats by which a sequence shortens the recording's code.

The likelihood ratio is averaged over all that is not coded, and the events are paid for, so its
expectation under the null is at most 1 whatever search chose them. Hence p <= exp(-evidence).
"""

import math
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Floats32, Ints
from negent.spikes._sequences._evidence import unit_evidence
from negent.spikes._sequences._templates import Events
from negent.spikes._sequences.activity import UNWARPED, WARPS
from negent.spikes._sequences.grid import Grid
from negent.spikes._sequences.settings import Settings

_FEWEST_MEMBERS = 3  # two units with a lag are a connection


class Evidence(NamedTuple):
    """What speaks for a sequence, in nats.

    Attributes
    ----------
    repeats
        Against independent units. It bounds the p-value.
    worth
        The same with the events partly paid for. The search goes by it.
    is_ordered
        Whether it also beats units that only share one changing rate, as in population bursts.
    """

    repeats: float
    worth: float
    is_ordered: bool


def likely(events: Events) -> Events:
    """The events that are more probably real than not."""
    return events.take(events.weights > 0.5)


def weigh(
    grid: Grid, masses: Floats32, template: Floats32, events: Events, is_chosen: bool = True
) -> Evidence:
    """The evidence for a sequence in `masses`, which are the grid's less other sequences' share.

    The weakest events are left out for as long as that raises it. Events that were not chosen,
    such as trials, cost nothing and all count.
    """
    full, settings, (worth_share, order_share) = (
        grid.activity,
        grid.settings,
        grid.settings.cost_shares,
    )
    choices = grid.radii, np.array(settings.reliabilities), settings.neighbourhood, settings.hit
    by_unit = grid.hit_chances, grid.votes
    step = max(1, full.window // 25)  # a coarser place is cheaper to state
    ranking = np.argsort(-events.scores, kind="stable")
    count, best = int(np.count_nonzero(events.weights > 0.5)), np.full(3, -np.inf)
    while count >= 2:
        kept = ranking[:count]
        bins = (events.bins[kept] + step // 2) // step * step
        chosen = Events(bins, events.levels[kept], events.scores[kept], np.ones(count))
        factors = unit_evidence(full, masses, template, chosen, *choices, *by_unit)
        alone, together = _pooled(factors, settings)
        if np.count_nonzero(factors[1].max(axis=1) > 0) < _FEWEST_MEMBERS:
            together = -np.inf
        cost = log_choose(max(full.observed // step, 2 * count), count) + 2 * math.log(count)
        cost = (cost + _warp_cost(chosen.levels)) * is_chosen
        nats = [alone - cost, alone - worth_share * cost, together - order_share * cost]
        has_peaked = nats[0] <= best[0] or nats[1] <= best[1] < 0 or alone < 0.2 * cost
        best, count = (
            np.maximum(best, nats),
            0 if has_peaked or not is_chosen else int(0.75 * count),
        )
    return Evidence(float(best[0]), float(best[1]), bool(best[2] > settings.least_order))


def _pooled(factors: Floats, settings: Settings) -> Floats:
    """Combine [null, unit, radius] over units, at the best usual radius and share of members."""
    choices = factors.shape[2]
    is_member = np.isfinite(factors[0, :, 0])
    members = factors[:, is_member]
    top = members.max(axis=2, keepdims=True)
    odds, usual = np.exp(members - top), settings.usual_radius
    mixed = top + np.log(usual * odds + (1 - usual) * odds.mean(axis=2, keepdims=True))
    shares = np.reshape(settings.member_shares, (-1, 1, 1, 1))
    totals = np.logaddexp(np.log1p(-shares), np.log(shares) + mixed).sum(axis=2)
    totals += np.log1p(-shares[:, 0]) * np.count_nonzero(~is_member)
    return np.asarray(totals.max(axis=(0, 2)) - math.log(choices * len(shares)))


def log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def _warp_cost(levels: Ints) -> float:
    """A flag for warping, and then the Krichevsky-Trofimov code of the levels."""
    if (levels == UNWARPED).all():
        return math.log(2)
    counts = np.bincount(levels, minlength=len(WARPS))
    whole = math.lgamma(len(levels) + len(WARPS) / 2) - math.lgamma(len(WARPS) / 2)
    return math.log(2) + whole - sum(math.lgamma(n + 0.5) - math.lgamma(0.5) for n in counts)
