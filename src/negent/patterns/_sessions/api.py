"""Anomaly detection in sessions: find the id, learn the workflow, and score each session by it."""

from collections.abc import Iterator, Sequence

import numpy as np

from negent.core.arrays import Bools, Ints32
from negent.core.errors import InputError
from negent.core.progress import Progress, note, silent
from negent.patterns._logs.api import starting_model
from negent.patterns._logs.counting import RecordCounter
from negent.patterns._logs.stream import RecordStream
from negent.patterns._sessions.result import VERDICT, Sessions, Verdicts
from negent.patterns._sessions.settings import Settings
from negent.patterns._sessions.steps import Batch, SessionReader, Steps
from negent.patterns._sessions.workflow import MAX_STEPS, Workflow
from negent.patterns.logfiles.clock import Moment
from negent.patterns.logfiles.header_fields import LEVELS
from negent.patterns.logfiles.masked_lines import MaskedLines
from negent.patterns.logfiles.model import LogModel
from negent.patterns.logfiles.reader import Reader
from negent.patterns.logfiles.sources import ReadOptions, Source, Sources, expand

_FEW_SESSIONS = 20


def sessions(
    *sources: Source,
    by: str | None = None,
    normal: Source | None = None,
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
) -> Sessions:
    """Group a log's records by their id, and find the sessions that left the usual workflow.

    Parameters
    ----------
    sources
        Logs of one period.
    by
        The field that holds the id, or a regular expression whose first group or whole match is it.
        By default it is found by information gain.
    normal
        A log of normal sessions to learn from. By default, what most of `sources` do is normal.
    field, since, until, values, multiline, dates, year, encoding, threads, cluster
        How to read, as in `logs`.

    Returns
    -------
    Sessions
        Each session's surprise, whether it is abnormal, and why.

    References
    ----------
    Lou, Fu, Yang, Xu and Li, "Mining Invariants from Console Logs for System Problem Detection",
    2010. Good, "The population frequencies of species and the estimation of population
    parameters", 1953, for the cost of an unseen outcome.

    Examples
    --------
    >>> lines = [f"{step} job={id}" for id in range(100, 130) for step in ("get", "check", "put")]
    >>> lines.remove("check job=117")
    >>> [(each.id, each.fault) for each in sessions(lines).abnormal]
    [('117', 'missing')]
    """
    if not sources:
        raise InputError("no log was given")
    options = ReadOptions(field, since, until, multiline, dates, year, encoding, threads, cluster)
    normals = [] if normal is None else expand(normal)
    read = Sources([*normals, *sources], options)
    return judge_sessions(
        read, len(normals), by, starting_model(None, values), Settings(), progress
    )


def judge_sessions(
    sources: Sources,
    normal_files: int,
    by: str | None,
    model: LogModel,
    settings: Settings,
    progress: Progress = silent,
) -> Sessions:
    """The stages of `sessions`. The first `normal_files` are the normal log."""
    counter = RecordCounter(Reader(sources, MaskedLines(model, settings)), settings)
    counter.take(progress, keep_scans=True)
    reader = SessionReader(stream := RecordStream(counter, inner_values=True), by, settings)
    reader.read(normal_files, progress)
    taught = reader.normal if normal_files else reader.judged
    for steps, file in ((taught, 0), (reader.judged, normal_files)):
        if not steps.size:
            if counter.interrupted:
                raise KeyboardInterrupt
            raise InputError(_no_sessions(reader.by, stream.names), sources.names[file])

    progress("learning the workflow", 0, None)
    step_of, workflow = _new_workflow(counter, reader, not normal_files, settings)
    for batch, at_edge in _batches(taught, settings):
        is_inside = ~(at_edge[0] | at_edge[1])
        chosen = is_inside if 2 * is_inside.sum() >= len(is_inside) else np.ones_like(is_inside)
        workflow.learn(step_of[batch.steps["template"]], batch.starts, chosen)
    workflow.settle()
    if workflow.sessions < _FEW_SESSIONS:
        note(f"only {workflow.sessions} sessions to learn from, so few faults can be told")

    progress("scoring sessions", 0, None)
    verdicts = _verdicts(reader, step_of, workflow, settings)
    return Sessions(
        reader.by or "", tuple(sources.names), verdicts, workflow, reader.judged, step_of,
        counter.interrupted,
    )  # fmt: skip


def _no_sessions(by: str | None, names: Sequence[str]) -> str:
    fields = f"; its fields are {', '.join(names[:20])}" if names else ""
    if by is None:
        return f"has no id that tells the next line; name a field or expression with --by{fields}"
    return f"has no record with {by!r}{fields}"


def _new_workflow(
    counter: RecordCounter, reader: SessionReader, is_own: bool, settings: Settings
) -> tuple[Ints32, Workflow]:
    """Each template's step, and an empty workflow of those steps."""
    counts = np.zeros(counter.model.next_id, np.int64)
    for steps in (reader.normal, reader.judged):
        counts[: len(steps.counts)] += steps.counts
    ids = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_STEPS)].tolist()
    step_of = np.full(len(counts), len(ids) + 1, np.int32)
    step_of[ids] = range(1, len(ids) + 1)
    names = ["", *(counter.model.templates[id].text for id in ids), "(a rare template)"]
    levels = np.array([counter.tallies[id].counts.sum(axis=0) for id in ids])
    errors = 2 * levels[:, LEVELS.index("ERROR") :].sum(axis=1) > levels.sum(axis=1)
    return step_of, Workflow(names, np.r_[False, errors, False], is_own, settings)


def _batches(steps: Steps, settings: Settings) -> Iterator[tuple[Batch, Bools]]:
    """With each session, whether the log's start and its end are near enough to have cut it."""
    (first, last), pause = steps.span(), None
    for batch in steps.batches():
        clock, starts = batch.clock, batch.starts
        if pause is None:
            pauses = np.delete(np.diff(clock), starts[1:-1] - 1)
            pause = np.quantile(pauses, settings.usual_pauses) if len(pauses) else 0
        yield batch, np.array([clock[starts[:-1]] - first, last - clock[starts[1:] - 1]]) <= pause


def _verdicts(
    reader: SessionReader, step_of: Ints32, workflow: Workflow, settings: Settings
) -> Verdicts:
    parts, reasons = [], dict[tuple[str, str], int]()
    for (rows, starts, _), at_edge in _batches(reader.judged, settings):
        steps, found = step_of[rows["template"]], np.zeros(len(starts) - 1, VERDICT)
        worst, whole = workflow.score(steps, starts, at_edge)
        found["surprise"], found["complete"] = worst[:, :, 0].max(axis=1), whole
        found["records"], found["reason"], shown = np.diff(starts), -1, starts[:-1].copy()
        for at in np.flatnonzero(found["surprise"] > settings.abnormal_above).tolist():
            fault, why, place = workflow.why(steps[starts[at] : starts[at + 1]], worst[at])
            found["reason"][at] = reasons.setdefault((fault, why), len(reasons))
            shown[at] += place
        for name in ("session", "file", "line"):
            found[name] = rows[name][shown]
        found["time"] = rows["time"][starts[:-1]]
        parts.append(found)
    found = np.concatenate(parts)
    found = found[np.lexsort((found["line"], found["file"], -found["surprise"]))]
    ids = reader.ids(np.ascontiguousarray(found["session"]))
    return Verdicts(found[list(map(bool, ids))], list(filter(None, ids)), list(reasons))
