"""From a sample of records to an incident: tables, their shifts, findings and suspects."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.results import counted
from negent.patterns.incidents.bayes_factor import Shift, Windows, shifts
from negent.patterns.incidents.description import Description
from negent.patterns.incidents.findings import MAX_FINDINGS, Finding, score_of
from negent.patterns.incidents.settings import Settings
from negent.patterns.incidents.suspects import Suspect, suspects
from negent.patterns.incidents.tables import tables
from negent.patterns.incidents.timeline import SLICES, Timeline


class Analysis(NamedTuple):
    findings: tuple[Finding, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    by: str | None = None
    axis: tuple[Floats, bool, bool] = np.zeros(0), False, False
    """Where each slice starts, whether that is a time or a line, and whether there are sides."""


def stretches(settings: Settings) -> Windows:
    """From each slice to the end, and for 1, 2, 4 and more slices."""
    starts = np.arange(max(round(settings.least_baseline * SLICES), 1), SLICES)
    lengths = (2**power for power in range(SLICES.bit_length() - 1))
    short = [(starts[:-length], starts[:-length] + length) for length in lengths]
    return [(starts, 0 * starts + SLICES), *(each for each in short if len(each[0]))]


def analyse(
    log: Timeline, windows: Windows, from_model: bool = False
) -> tuple[Analysis, list[Shift]]:
    found = shifts(log, list(tables(log, from_model)), windows)
    firsts = np.minimum(np.searchsorted(log.slice, np.arange(SLICES)), log.size - 1)
    starts = (log.clock if log.is_timed else log.records.line)[firsts].astype(float)
    by = log.sampler.binder.name if log.sampler.binder and (log.session >= 0).any() else None
    axis = starts, log.is_timed, log.has_sides
    told = _findings(log, found)
    return Analysis(tuple(told.values()), tuple(suspects(log, found, told)), by, axis), found


def _findings(log: Timeline, shifts: Sequence[Shift]) -> dict[int, Finding]:
    """The surprising shifts by index, best first. A key's change in many templates is told once."""
    chosen = [at for at, each in enumerate(shifts) if each.surprise > log.settings.least_surprise]
    chosen.sort(key=lambda at: -score_of(shifts[at]))
    rates = {
        (shifts[at].outcome, shifts[at].rises)
        for at in chosen
        if shifts[at].tables.family == "rate"
    }
    # The neighbours of a slow place wait for it, so only the first tells anything.
    waits = [at for at in chosen if shifts[at].tables.family == "wait"][1:]
    chosen = [at for at in chosen if at not in waits]
    slots = {column.name for column in log.columns if column.origin == "slot"}
    found: dict[int, Finding] = {}
    alike: defaultdict[object, list[int]] = defaultdict(list)
    for at in chosen[:MAX_FINDINGS]:
        shift, family = shifts[at], shifts[at].tables.family
        if family == "order" and (shift.outcome, shift.rises) in rates:
            continue  # a step to a template that is new or floods is no further news
        if finding := Description(log, shift).finding():
            is_keyed = family in ("key", "value", "number") and finding.field not in slots
            value = shift.harm if shift.tables.margin else shift.outcome
            key = (finding.field, value, *finding.where.items()) if is_keyed else at
            found[at] = finding
            alike[key].append(at)
    told = {}
    for first, *others in alike.values():
        also = f"; also in {counted(len(others), 'other template')}" * bool(others)
        told[first] = found[first]._replace(summary=found[first].summary + also)
    return told
