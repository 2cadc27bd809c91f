"""Where a change is concentrated: the value that best splits the changed records from the rest."""

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.patterns.incidents.bayes_factor import evidence
from negent.patterns.incidents.keys import mixed, numbered
from negent.patterns.incidents.timeline import Timeline
from negent.patterns.logfiles.secrets import MASK


def locate(
    log: Timeline, among: Ints, changed: Ints, dispersion: float, own: int | None, is_rate: bool
) -> tuple[int, Bools] | None:
    """A cell with that value, and the records that have it. The field `own` is what changed.

    If no field of the records tells, one of their sessions' other records may.
    """
    cells, (weights, hits) = log.cells, np.zeros((2, log.size))
    weights[among], hits[changed] = log.weight[among], log.weight[changed]
    at = log.labels
    at = at[((weights + hits)[cells.record[at]] > 0) & (log.field[at] != own)]
    if is_rate and (log.records.template[among] != log.records.template[changed[:1]]).any():
        # A new template's own constants set it apart from all others, and say nothing.
        values = numbered(mixed(log.field[at], cells.code[at]))[0]
        is_usual = np.bincount(values, weights[cells.record[at]])[values] > 0
        is_word = np.array([each.type == "word" for each in log.columns])[cells.column[at]]
        at = at[np.isin(at, log.places) | (is_usual & ~is_word)]
    cell = _best(log, at, cells.record[at], weights, hits, dispersion, is_direct=True)
    if cell is not None and log.text(cell) and MASK not in log.text(cell):
        return cell, _holders(log, cell)
    if is_rate or not (bound := log.session >= 0).any():
        return None
    weights, hits = np.array([np.bincount(log.session[bound], w[bound]) for w in (weights, hits)])
    at = log.visits[log.field[log.visits] != own]
    at = at[weights[log.session[cells.record[at]]] > 0]
    cell = _best(log, at, log.session[cells.record[at]], weights, hits, dispersion, is_direct=False)
    if cell is None or MASK in log.text(cell):
        return None
    return cell, bound & np.isin(log.session, log.session[_holders(log, cell)])


def _best(
    log: Timeline, at: Ints, owners: Ints, weights: Floats, hits: Floats, dispersion: float,
    is_direct: bool,
) -> int | None:  # fmt: skip
    """Of the cells `at`, one whose value holds most of the hits, and more than is its share."""
    values, firsts = numbered(mixed(log.field[at], log.cells.code[at]))
    inside, share = (np.bincount(values, each[owners]) for each in (hits, weights))
    share, total = (share + 0.5) / (weights.sum() + 0.5), hits.sum()
    cells, inside, share = (each[2 * inside > total] for each in (at[firsts], inside, share))
    nats = evidence(
        (total - inside).clip(0) / dispersion, inside / dispersion, share.clip(max=0.99)
    )
    ranks, settings = log.rank(cells) * np.isin(cells, log.places), log.settings
    is_sure = (nats > np.log(len(firsts) or 1) + settings.least_surprise) & (
        inside > settings.least_lift * share * total
    )
    is_sure |= is_direct & (ranks > 0) & (inside >= settings.nearly_all * total)
    return int(cells[np.lexsort((nats, ranks, is_sure))[-1]]) if is_sure.any() else None


def _holders(log: Timeline, cell: int) -> Bools:
    cells, holders = log.cells, np.zeros(log.size, bool)
    holders[cells.record[(log.field == log.field[cell]) & (cells.code == cells.code[cell])]] = True
    return holders
