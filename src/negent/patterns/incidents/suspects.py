"""Suspects: the hosts, pods or components in which the changes lie.

A place is charged with the best evidence of each family of tables, whether or not that makes a
finding, with the best finding that lies in it, and with the delay on the hops that touch it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.patterns.incidents.bayes_factor import Shift
from negent.patterns.incidents.findings import Finding
from negent.patterns.incidents.keys import mixed, numbered
from negent.patterns.incidents.routes import is_path
from negent.patterns.incidents.scope import scope_of
from negent.patterns.incidents.settings import Settings
from negent.patterns.incidents.tables import END, FAILURE
from negent.patterns.incidents.timeline import Timeline

MAX_SUSPECTS = 20


class Suspect(NamedTuple):
    field: str
    value: str
    score: float
    """The evidence against it, in nats."""


def suspects(
    log: Timeline, shifts: Sequence[Shift], told: Mapping[int, Finding], findings: Sequence[Finding]
) -> tuple[Suspect, ...]:
    """The places, and the addresses in which a finding lies, the likeliest cause first."""
    scores = {each[:2]: each.score for each in _places(log, shifts, told)}
    named = {c.name for c in log.columns if c.type == "address" and not is_path(c)}
    for finding in findings:
        for place in finding.where.items():
            if place[0] in named or not finding.text:
                scores[place] = max(scores.get(place, 0), finding.surprise)
    ranked = sorted(scores, key=lambda place: -scores[place])[:MAX_SUSPECTS]
    return tuple(Suspect(*place, scores[place]) for place in ranked)


def _places(log: Timeline, shifts: Sequence[Shift], told: Mapping[int, Finding]) -> list[Suspect]:
    ranked = list(told)
    if log.has_sides:  # otherwise each has its own window, and most are chance
        weaker = (at for at, s in enumerate(shifts) if s.harm and s.rises and at not in told)
        ranked += sorted(weaker, key=lambda at: -shifts[at].evidence)
        side = log.records.side.astype(np.int64)
    elif ranked:
        first = shifts[ranked[0]]
        side = np.where(log.slice < first.start, 0, np.where(_inside(log, first), 1, -1))
    else:
        return []
    ranked = ranked[: log.settings.charged_shifts if len(log.places) else 0]
    charges = {at: [*_charges(log, shifts[at])] for at in ranked}
    found = []
    for field in np.unique(log.field[log.places]).tolist():
        cells = log.places[log.field[log.places] == field]
        values, firsts = numbered(log.cells.code[cells])
        name, texts = log.columns[log.cells.column[cells[0]]].name, [*map(log.text, cells[firsts])]
        place, size = np.full(log.size, len(texts)), len(texts) + 1
        place[log.cells.record[cells]] = values
        best: defaultdict[str, Floats] = defaultdict(partial(np.zeros, size))
        for at, parts in charges.items():
            family, where = shifts[at].tables.family, told[at].where if at in told else {}
            there = np.array([*texts, ""]) == where.get(name)
            # That a step is skipped after one which only one host takes says little against it.
            is_located = there.any() and not (
                _skips(shifts[at])
                and there[place[scope_of(log, shifts[at]).records]].mean() > log.settings.nearly_all
            )
            if is_located:
                best["where"] = np.maximum(best["where"], there * shifts[at].surprise)
                best[family] = np.maximum(best[family], there * shifts[at].evidence)
            for records, weights, nats in () if is_located else parts:
                shares = np.bincount(place[records], weights, size).clip(0)
                best[family] = np.maximum(best[family], nats * shares / (shares.max() or 1))
        if log.settings.delays and log.is_timed:
            best["delay"] = _delays(log, place, size, side)
        scores = sum(best.values(), np.zeros(size))[:-1]
        usual = np.quantile(scores, 0.5, method="lower")  # what hits all alike blames none
        found += [
            (-round(float(score), 2), -log.rank(cells[0]), name, text)
            for text, score in zip(texts, scores, strict=True)
            if score > max(log.settings.least_suspicion, log.settings.least_lift * usual)
        ]
    return [Suspect(*each[2:], -each[0]) for each in sorted(found)]


def _inside(log: Timeline, shift: Shift) -> Bools:
    return (log.slice >= shift.start) & (log.slice < shift.end)


def _skips(shift: Shift) -> bool:
    """Who fails, stops or repeats is to blame. If a session just goes on, the skipped step is."""
    stops = shift.outcome in (END, shift.context) or shift.harm >= FAILURE
    return shift.tables.family == "order" and shift.rises and not stops


def _charges(log: Timeline, shift: Shift) -> Iterator[tuple[Ints, Floats, float]]:
    """Records with weights that add up to each place's part in a shift, and the whole charge."""
    family, (records, hit, *_) = shift.tables.family, scope_of(log, shift)
    weights, lesser = log.weight[records], log.settings.lesser_blame * shift.evidence
    after, before = (
        weights * _inside(log, shift)[records],
        weights * (log.slice[records] < shift.start),
    )
    excess = after / (after.sum() or 1) - before / (before.sum() or 1)
    own = records[hit], excess[hit] * (1 if shift.rises else -1)
    if family == "order" and shift.rises:
        follows = np.full(log.size, -1)
        follows[log.steps[0]] = log.steps[1]
        usual = ~hit & (follows[records] >= 0)
        stops = not _skips(shift)
        yield *own, shift.evidence if stops else lesser
        yield follows[records[usual]], -excess[usual], lesser if stops else shift.evidence
    elif family not in ("delay", "wait", "volume"):
        yield *own, shift.evidence if shift.harm else lesser


def _delays(log: Timeline, place: Ints, size: int, side: Ints) -> Floats:
    """For each place, the sum over its hops of ln(½ + ½B), so that unchanged ones speak for it.

    B is the Bayes factor that some of the sessions are slow on a hop.
    """
    (earlier, later), template = log.steps, log.records.template
    earlier, later = earlier[later >= 0], later[later >= 0]
    delays = np.log(log.clock[later] - log.clock[earlier] + log.tick)
    hop = place[earlier] * size + place[later]
    step = numbered(mixed(hop, template[earlier], template[later]))[0]
    is_before = side[later] == 0
    excess = delays - _medians(step[is_before], delays[is_before], len(step))[step]
    known = np.flatnonzero(~np.isnan(excess) & (side[later] >= 0))
    visit, firsts = numbered(mixed(hop[known], log.session[later[known]]))
    excess = np.bincount(visit, excess[known]) / np.bincount(visit)
    hops, first_of_hop = numbered(hop := hop[known[firsts]])
    is_before = is_before[known[firsts]]
    spread = _medians(hops[is_before], np.abs(excess[is_before]), len(first_of_hop))[hops]
    odds = _odds_of_slowness(excess, spread, log.settings)
    # Some sessions are slow in any case, on some hops more often than on others.
    tail, weight = log.settings.usual_tail
    slow, visits = (np.bincount(hops, w)[hops] for w in (is_before & (odds * tail > 1), is_before))
    usual = (slow + tail * weight) / (visits + weight)
    odds = (odds / (1 - usual + usual * odds))[~is_before]
    logs = [
        np.bincount(hops[~is_before], np.log(1 - share + share * odds), len(first_of_hop))
        for share in log.settings.slow_shares
    ]
    nats = np.logaddexp(0, np.logaddexp.reduce(logs) - np.log(len(logs))) - np.log(2)
    source, target = np.divmod(hop[first_of_hop], size)
    scores = np.bincount(source, nats, size) + np.bincount(target, nats * (source != target), size)
    return np.asarray(np.maximum(scores, 0))


def _odds_of_slowness(excess: Floats, spread: Floats, settings: Settings) -> Floats:
    """The likelihood ratio of a slow and wide Student t, of 3 degrees, to the usual one."""

    def density(centre: float, scale: Floats | float) -> Floats:
        return np.asarray((1 + ((excess - centre) / scale) ** 2 / 3) ** -2 / scale)

    usual = density(0, np.fmax(2 * spread, settings.usual_spread))
    return np.where(excess > 0, density(*settings.slow_delay) / usual, 0)


def _medians(groups: Ints, values: Floats, size: int) -> Floats:
    """NaN for an empty group."""
    ordered, counts = (
        np.r_[values[np.lexsort((values, groups))], np.nan],
        np.bincount(groups, None, size),
    )
    starts = np.cumsum(counts) - counts
    lower, upper = (np.where(counts, starts + (counts - low) // 2, -1) for low in (1, 0))
    return np.asarray((ordered[lower] + ordered[upper]) / 2)
