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
from negent.patterns.incidents.silence import silences
from negent.patterns.incidents.suspects import Suspect, suspects
from negent.patterns.incidents.tables import tables
from negent.patterns.incidents.timeline import SLICES, Timeline
from negent.patterns.logfiles.fields import is_unnamed


class Analysis(NamedTuple):
    findings: tuple[Finding, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    by: str | None = None
    axis: tuple[Floats, bool, bool] = np.zeros(0), False, False
    """Where each slice starts, whether that is a time or a line, and whether there are sides."""


def analyse(log: Timeline, from_model: bool = False) -> tuple[Analysis, list[Shift]]:
    """Compare the second side with the first, or else each stretch with all before it."""
    first = SLICES // 2 if log.has_sides else max(round(log.settings.least_baseline * SLICES), 1)
    searches = [_stretches(first)]
    if log.has_sides:
        # Over the whole side, a short outage would drown in the usual failures.
        is_searched = log.settings.episodes and not from_model
        searches = [[(np.array([first]), np.array([SLICES]))], *searches * is_searched]
    found = shifts(log, list(tables(log, from_model)), *searches)
    told = _findings(log, found)
    findings = _with_silences([*told.values()], [] if from_model else [*silences(log, first)])

    firsts = np.minimum(np.searchsorted(log.slice, np.arange(SLICES)), log.size - 1)
    starts = (log.clock if log.is_timed else log.records.line)[firsts].astype(float)
    by = log.sampler.binder.name if log.sampler.binder and (log.session >= 0).any() else None
    axis = starts, log.is_timed, log.has_sides
    return Analysis(findings, suspects(log, found, told, findings), by, axis), found


def _stretches(first: int) -> Windows:
    """From each slice to the end, and for 1, 2, 4 and more slices."""
    starts = np.arange(first, SLICES)
    lengths = (2**power for power in range(SLICES.bit_length() - 1))
    short = [(starts[:-length], starts[:-length] + length) for length in lengths]
    return [(starts, 0 * starts + SLICES), *(each for each in short if len(each[0]))]


def _findings(log: Timeline, shifts: Sequence[Shift]) -> dict[int, Finding]:
    """The surprising shifts by index, best first, and each change only once."""
    chosen = [at for at, each in enumerate(shifts) if each.surprise > log.settings.least_surprise]
    chosen.sort(key=lambda at: -score_of(shifts[at].harm, shifts[at].surprise))
    rates = {
        (shifts[at].outcome, shifts[at].rises)
        for at in chosen
        if shifts[at].tables.family == "rate"
    }
    # The neighbours of a slow place wait for it, so only the first tells anything.
    waits = [at for at in chosen if shifts[at].tables.family == "wait"][1:]
    found: dict[int, Finding] = {}
    for at in [at for at in chosen if at not in waits][:MAX_FINDINGS]:
        shift = shifts[at]
        if shift.tables.family == "order" and (shift.outcome, shift.rises) in rates:
            continue  # a step to a template that is new or floods is no further news
        if finding := Description(log, shift).finding():
            found[at] = finding
    return _merged(log, shifts, found)


def _merged(
    log: Timeline, shifts: Sequence[Shift], found: dict[int, Finding]
) -> dict[int, Finding]:
    """Tell a key's change in many templates once, and so one change in many fields of a line."""
    slots = {column.name for column in log.columns if column.origin == "slot"}
    floods = {(f.template, name) for f in found.values() if f.kind == "rate" for name in f.where}
    firsts: dict[object, int] = {}
    alike: defaultdict[int, list[Finding]] = defaultdict(list)
    for at, finding in found.items():
        shift, family, field = shifts[at], shifts[at].tables.family, finding.field or ""
        if family == "value" and not shift.harm and (finding.template, field) in floods:
            continue  # the flood's `where` says it
        value = (shift.harm, finding.after > finding.before) if shift.tables.margin else None
        change = family, value or shift.outcome, *finding.where.items()
        keys: list[object] = []
        if family in ("key", "value", "number") and field not in slots:
            keys.append((field, *change))
        if family == "value" or (family == "number" and is_unnamed(field)):
            keys.append((finding.template, *change))
        first = min((firsts[key] for key in keys if key in firsts), default=at)
        firsts |= dict.fromkeys(keys, first)
        alike[first].append(finding)
    told = {}
    for at, (first_told, *others) in alike.items():
        fields = {each.field: None for each in others if each.field != first_told.field}
        templates = {each.template for each in others} - {first_told.template}
        also = [*map(str, fields), *[counted(len(templates), "other template")] * bool(templates)]
        more = f"; also in {', '.join(also)}" * bool(also)
        told[at] = first_told._replace(summary=first_told.summary + more)
    return told


def _with_silences(findings: list[Finding], pauses: list[Finding]) -> tuple[Finding, ...]:
    """A silence stands for the fall in rate that it makes, unless its host is gone for good."""
    gone = [each.where for each in findings if each.kind == "gone" and not each.text]
    pauses = [each for each in pauses if each.where not in gone]

    def is_explained(finding: Finding) -> bool:
        return (finding.kind, finding.text) == ("rate", "") and any(
            each.where == finding.where
            and not (finding.time > each.until or each.time > finding.until)
            for each in pauses
        )

    kept = [each for each in findings if not is_explained(each)] + pauses
    return tuple(sorted(kept, key=lambda each: -each.score)[:MAX_FINDINGS])
