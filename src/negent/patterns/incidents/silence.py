"""Silences: a pause of the whole log, or of one host, that is far longer than any before it.

A pause is one observation, so no count can tell it. Even under a tail as heavy as Cauchy's, the
i-th pause is x times the longest so far with a chance of 1 / (i x). Those chances are added up over
all pauses that are looked at.
"""

from collections.abc import Iterator

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.patterns.incidents.findings import Course, Finding, score_of
from negent.patterns.incidents.keys import mixed, numbered
from negent.patterns.incidents.tables import ODD
from negent.patterns.incidents.timeline import SLICES, Timeline

_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("s", 1))


def silences(log: Timeline, first_slice: int) -> Iterator[Finding]:
    """The most surprising pause of the log and of each host, from a slice on."""
    if not (log.is_timed and log.settings.silences):
        return
    baseline = int(np.searchsorted(log.slice, first_slice))
    steps = np.diff(log.clock, prepend=log.clock[0])
    seconds = np.cumsum(steps * (np.diff(log.records.side, prepend=0) == 0))
    yield from _longest(log, np.arange(log.size), baseline, [seconds], {}, rivals=1)

    # A host pauses only while the others go on, so its pause must be long in records too.
    clocks, cells = [seconds, np.cumsum(log.weight)], log.places[log.rank(log.places) == 3]
    hosts, firsts = numbered(mixed(log.field[cells], log.cells.code[cells]))
    grown = log.field[cells[firsts]][log.cells.record[cells[firsts]] >= baseline]
    by_host = np.split(cells[np.argsort(hosts, kind="stable")], np.cumsum(np.bincount(hosts)))
    for own in by_host[:-1] if len(cells) else ():
        records = np.sort(log.cells.record[own])
        if log.field[own[0]] not in grown:  # else its successor may have come
            records = np.append(records, log.size - 1)
        where = {log.columns[log.cells.column[own[0]]].name: log.text(own[0])}
        yield from _longest(log, records, baseline, clocks, where, len(firsts))


def _longest(
    log: Timeline, records: Ints, baseline: int, clocks: list[Floats], where: dict[str, str],
    rivals: int,
) -> Iterator[Finding]:  # fmt: skip
    known = int(np.searchsorted(records, baseline))
    if not log.settings.typical_records <= known < len(records):
        return
    pauses = np.diff(np.array([each[records] for each in clocks]))
    usual = np.maximum.accumulate(pauses, axis=1)[:, known - 2 : -1].clip(1)
    factors = (pauses[:, known - 1 :] / usual).min(0)
    at = int(factors.argmax())
    chance = rivals * max(np.log(len(records) / known), np.log(2))
    if factors[at] <= chance * np.exp(log.settings.least_surprise):
        return
    surprise, length = float(np.log(factors[at] / chance)), pauses[0, known - 1 + at]
    last, later = records[known - 1 + at : known + 1 + at].tolist()
    began = log.clock[later] - length  # the time between two sides is no pause
    is_over = not where or later < log.size - 1
    own, every = (np.bincount(log.slice[at], log.weight[at], SLICES) for at in (records, ...))
    shares = own / every.clip(1) if where else log.rates
    yield Finding(
        "rate", f"silent for {_spelled(length)}, against {_spelled(usual[0, at])} at most",
        "", None, None, round(float(log.weight[records[: known + at]].sum())), 0, where,
        float(began), float(log.clock[later]) if is_over else np.nan,
        log.files[log.records.file[last]], int(log.records.line[last]), log.example(last), 0,
        round(surprise, 2), round(score_of(ODD, surprise), 2),
        Course(shares, (log.position(last), log.position(later)), np.zeros(0), np.zeros(0)),
    )  # fmt: skip


def _spelled(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), _UNITS[-1])
    return f"{seconds / size:.0f} {unit}"
