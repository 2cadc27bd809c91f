"""Change-point detection in a log: compare every stretch with all that came before it."""

from collections.abc import Callable, Sequence

import numpy as np

from negent.core.progress import Progress, silent
from negent.patterns._changes.following import follow_changes
from negent.patterns._changes.result import LogChanges
from negent.patterns._logs.api import starting_model
from negent.patterns._logs.counting import RecordCounter
from negent.patterns._logs.stream import RecordStream
from negent.patterns.incidents.analysis import Analysis, analyse
from negent.patterns.incidents.events import Sampler
from negent.patterns.incidents.findings import Finding
from negent.patterns.incidents.settings import Settings
from negent.patterns.incidents.timeline import Timeline
from negent.patterns.logfiles.clock import Moment
from negent.patterns.logfiles.masked_lines import MaskedLines
from negent.patterns.logfiles.model import LogModel
from negent.patterns.logfiles.reader import Reader
from negent.patterns.logfiles.sources import ReadOptions, Source, Sources


def changes(
    *sources: Source,
    follow: bool = False,
    on_finding: Callable[[Finding], None] | None = None,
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
) -> LogChanges:
    """Find what changed within a log and when each change began, with no split given.

    Parameters
    ----------
    sources
        Logs of one period, which are merged by time.
    follow
        Look for changes as lines arrive, among the latest records, until Ctrl-C or a pipe's end.
    on_finding
        Under `follow`, called with each finding as it arises.
    field, since, until, values, multiline, dates, year, encoding, threads, cluster
        How to read, as in `logs`.

    Returns
    -------
    LogChanges
        The `findings`, each with the `time` at which it began, and the `suspects`.

    References
    ----------
    Krichevsky and Trofimov, "The performance of universal encoding", 1981, for the Bayes factor.
    Page, "Continuous inspection schemes", 1954, for the onset.

    Examples
    --------
    >>> lines = [f"2024-03-01 10:{at:02}:00 exit code {137 * (at >= 40)}" for at in range(60)]
    >>> changes(lines).findings
    (<value: code 137 went from 0% to 100%, in place of 0>,)
    """
    options = ReadOptions(field, since, until, multiline, dates, year, encoding, threads, cluster)
    return find_changes(
        Sources(sources, options, follow, keep_lines=not follow), starting_model(None, values),
        Settings(), (on_finding or (lambda _: None)) if follow else None, progress,
    )  # fmt: skip


def find_changes(
    sources: Sources,
    model: LogModel,
    settings: Settings,
    on_finding: Callable[[Finding], None] | None = None,
    progress: Progress = silent,
) -> LogChanges:
    """The stages of `changes`. With `on_finding`, the sources are followed."""
    counter = RecordCounter(Reader(sources, MaskedLines(model, settings)), settings)
    sampler = Sampler(RecordStream(counter), settings)
    if on_finding:
        return follow_changes(counter, sampler, on_finding, progress)
    counter.take(progress, keep_scans=True)
    analysis, records = Analysis(), sum(counter.counts().values())
    if records and (events := sampler.sample(lambda b: np.zeros(len(b.line), np.uint8), progress)):
        progress("comparing", 0, None)
        log = Timeline(events, sampler, model, sources, sides=1)
        analysis = analyse(log)[0]
    return LogChanges(analysis, records, counter.interrupted)
