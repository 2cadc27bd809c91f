"""Compare two logs: learn templates from both, sample their records, and score every table."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from negent.core.arrays import Bytes, Floats
from negent.core.errors import InputError
from negent.core.progress import Progress, silent
from negent.core.store import model_kind
from negent.patterns._diff.result import Change, LogDiff
from negent.patterns._logs.api import starting_model
from negent.patterns._logs.counting import RecordCounter
from negent.patterns._logs.findings import describe_template
from negent.patterns._logs.stream import RecordBlock, RecordStream
from negent.patterns.incidents.analysis import Analysis, analyse
from negent.patterns.incidents.bayes_factor import Shift
from negent.patterns.incidents.events import Sampler
from negent.patterns.incidents.settings import Settings
from negent.patterns.incidents.timeline import Timeline
from negent.patterns.logfiles.clock import Clock, Moment, seconds_of, time_text
from negent.patterns.logfiles.masked_lines import MaskedLines
from negent.patterns.logfiles.model import LogModel
from negent.patterns.logfiles.reader import Lines, Reader
from negent.patterns.logfiles.sources import ReadOptions, Source, Sources, expand

Changes = tuple[Change, ...]


def diff(
    old: Source | LogModel,
    new: Source | None = None,
    *,
    split_at: Moment | None = None,
    field: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    values: Sequence[str] = (),
    multiline: bool = True,
    dates: str | None = None,
    year: int | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> LogDiff:
    """Say what changed between two logs, a saved model and a log, or two parts of one log.

    Rates, values, levels, exceptions and the order within sessions are compared; with a model,
    only rates and exceptions. Templates are learned from both sides together.

    Parameters
    ----------
    old
        The good log or folder, or a model that `logs` learned from it.
    new
        The log in question. Leave it out with `split_at`.
    split_at
        Compare one log before and from this time.
    field, since, until, values, multiline, dates, year, encoding, threads, cluster
        How to read, as in `logs`.

    Returns
    -------
    LogDiff
        The `findings` and `suspects`, and the templates that are new, gone, changed or the same.

    References
    ----------
    Krichevsky and Trofimov, "The performance of universal encoding", 1981, for the Bayes factor.
    Rao and Scott, "A simple method for the analysis of clustered binary data", 1992.

    Examples
    --------
    >>> result = diff(["took 3 ms", "cache miss"], ["took 12 ms", "disk is full"])
    >>> [change.text for change in result.new], [change.text for change in result.gone]
    (['disk is full'], ['cache miss'])
    """
    if (new is None) == (split_at is None):
        raise InputError("give either two logs, or one log and the time to split it at")
    is_model = isinstance(old, LogModel) or _is_model_file(old)
    if is_model and new is None:
        raise InputError("a model has no times to split at; give a log to compare it with")
    model = starting_model(old if is_model else None, values)  # type: ignore[arg-type]
    olds = [] if is_model else expand(old)  # type: ignore[arg-type]
    options = ReadOptions(field, since, until, multiline, dates, year, encoding, threads, cluster)
    sources = Sources(olds if new is None else [*olds, new], options)
    return compare_logs(sources, len(olds), split_at, model, Settings(), progress)


def compare_logs(
    sources: Sources,
    old_files: int,
    split_at: Moment | None,
    model: LogModel,
    settings: Settings,
    progress: Progress = silent,
) -> LogDiff:
    """The stages of `diff`. Old are `model`, and the first files or all before `split_at`."""

    def sides(file: int, times: Floats, clock: Clock) -> Bytes:
        if split_at is None:
            return np.full(len(times), file >= old_files, np.uint8)
        return (times >= seconds_of(split_at, clock)).astype(np.uint8)

    def of_lines(lines: Lines) -> Bytes:
        return sides(lines.block.file, lines.moments, lines.block.dialect.clock)

    def of_records(block: RecordBlock) -> Bytes:
        return sides(block.file, block.time, block.clock)

    counter = RecordCounter(Reader(sources, MaskedLines(model, settings)), settings, side=of_lines)
    counter.take(progress, keep_scans=True)
    if split_at is not None:
        counter.require_times()
    counts = _counts(counter)
    old, new = (sum(each[side] for each in counts.values()) for side in (0, 1))
    if split_at is not None and not (counter.interrupted or (old and new)):
        where = "from" if old else "before"
        raise InputError(f"has no record {where} {split_at}{_period(counter)}", sources.names[0])

    sampler = Sampler(RecordStream(counter), settings)
    analysis, shifts = Analysis(), list[Shift]()
    if old and new and (events := sampler.sample(of_records, progress)):
        progress("comparing", 0, None)
        log = Timeline(events, sampler, model, sources, sides=2)
        analysis, shifts = analyse(log, from_model=not old_files)
    templates = _by_status(counter, counts, shifts, settings)
    return LogDiff(analysis, *templates, old, new, counter.interrupted)


def _is_model_file(source: Any) -> bool:
    is_file = isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113
    return is_file and model_kind(source) is not None


def _period(counter: RecordCounter) -> str:
    first = min((tally.first for tally in counter.tallies.values()), default=math.nan)
    last = max((tally.last for tally in counter.tallies.values()), default=math.nan)
    return f"; it runs from {time_text(first)} to {time_text(last)}" if counter.tallies else ""


def _counts(counter: RecordCounter) -> dict[int, tuple[int, int]]:
    counts = {id: (max(round(n), 1), 0) for id, n in counter.model.earlier_counts().items()}
    for id, tally in counter.tallies.items():
        before, after = tally.counts.sum(1).tolist()
        counts[id] = before + counts.get(id, (0, 0))[0], after
    return counts


def _by_status(
    counter: RecordCounter,
    counts: dict[int, tuple[int, int]],
    shifts: Sequence[Shift],
    settings: Settings,
) -> tuple[Changes, Changes, Changes, Changes]:
    """The templates that are new, gone, changed in rate, and the same."""
    rates = {shift.outcome: shift for shift in shifts if shift.tables.family == "rate"}
    unseen, changes = counter.unseen(), []
    for id, (before, after) in counts.items():
        is_read, shift = id in counter.tallies, rates.get(id)
        seen = describe_template(counter, id, not before, unseen.get(id, ())) if is_read else None
        differs = shift and shift.surprise > settings.least_surprise
        is_new = seen and seen.new and after
        status = "new" if is_new else "gone" if not after else "changed" if differs else "same"
        ratio = shift.ratio if shift and before and after else math.nan
        p = (1 - math.tanh(shift.surprise / 2)) / 2 if shift else 1.0
        details = (seen.level, seen.examples[0], seen.unseen) if seen else (None, None, ())
        text = counter.model.templates[id].text
        changes.append(Change(status, id, text, before, after, ratio, p, *details))
    changes.sort(key=lambda change: (change.p, -change.old_count - change.new_count, change.id))
    new, gone, changed, same = (
        tuple(change for change in changes if change.status == status)
        for status in ("new", "gone", "changed", "same")
    )
    return new, gone, changed, same
