"""`replay`: from a recording and a model to the events in which its sequences run again."""

from collections.abc import Iterator
from itertools import compress
from typing import Any, Unpack

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError, check_limits
from negent.core.io.files import PathLike
from negent.core.parallel import Pool, stop_if_unwanted, thread_count, workers
from negent.core.progress import Progress, silent
from negent.spikes._replay.candidates import candidates
from negent.spikes._replay.line_fit import LEVEL, fit_event
from negent.spikes._replay.result import Replay, ReplayEvent
from negent.spikes._replay.settings import Settings
from negent.spikes._sequences.deconvolution import transients
from negent.spikes._sequences.matching import check_units, shared_rows
from negent.spikes._sequences.model import SequenceModel
from negent.spikes._sequences.settings import Settings as SequenceSettings
from negent.spikes.formats.groups import Group, split
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.recording.recording import Recording

MAX_EVENTS = 1_000_000
_MOST_TASKS = 4096


def replay(
    source: Source,
    model: SequenceModel | PathLike,
    events: Any = None,
    *,
    by: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadOptions],
) -> Replay:
    """Find a model's sequences again, forward or in reverse and at any speed.

    Parameters
    ----------
    source
        Spikes or calcium traces, in any form that `read` takes; `reading` goes to it.
    model
        The model of `sequences`, or its file. Units are matched by id.
    events
        The candidates, such as ripples, in any form that `epochs` takes. By default, the
        bursts of the sequences' members.
    by
        Take each value of this column of the units by itself. Wells are kept apart unasked.

    Returns
    -------
    Replay
        For every candidate, the sequence, direction and speed that fit best, and a p-value.

    References
    ----------
    Foster and Wilson (2006). Reverse replay of behavioural sequences in hippocampal place cells
    during the awake state.
    Davidson, Kloosterman and Wilson (2009). Hippocampal replay of extended experience.

    Examples
    --------
    >>> from negent.spikes import datasets, sequences
    >>> run = datasets.planted_sequences(1, span=3, jitter=0.05, events=15, participation=1)
    >>> rest = datasets.planted_sequences(1, span=0.2, jitter=0.005, events=15, participation=1)
    >>> result = replay(rest.recording, sequences(run.recording, duration=4).model)
    >>> best = min(result.events, key=lambda event: event.p)
    >>> best.direction, 13 < best.speed < 17
    ('forward', True)
    """
    check_limits(seed=seed)
    thread_count(threads)
    model = model if isinstance(model, SequenceModel) else SequenceModel.load(model)
    recording, spans = read(source, **reading), None
    if events is not None:
        from negent.spikes.formats.trials import read_events

        spans = read_events(recording, events, reading.get("encoding"))
        if len(spans) > MAX_EVENTS:
            raise InputError(f"{len(spans):,} events are past the limit of {MAX_EVENTS:,}")
    return find(recording, model, Settings(), spans, seed, by, threads, progress)


def find(
    recording: Recording,
    model: SequenceModel,
    settings: Settings,
    spans: Floats | None = None,
    seed: int = 0,
    by: str | None = None,
    threads: int | None = 1,
    progress: Progress = silent,
) -> Replay:
    """For each group: take or find the candidates, and fit and test a line in each."""
    if not model.members.any():
        raise InputError("the model holds no sequence")
    check_units(model.merged, recording)
    recording = transients(recording, SequenceSettings())
    lags = np.full((len(model.members), len(recording.units)), np.nan)
    theirs, ours = shared_rows(model.merged, recording)
    lags[:, ours] = model.merged.peaks[:, theirs] * model.bin_width
    found: list[ReplayEvent] = []
    try:
        with workers(threads) as pool:
            for group, part in split(recording, by).items():
                own = lags[:, recording.rows(part.units)]
                for events in _events(part, own, group, spans, seed, settings, pool, progress):
                    found += events
    except KeyboardInterrupt:
        return Replay(tuple(found), lags, recording, interrupted=True)
    return Replay(tuple(found), lags, recording)


def _events(
    recording: Recording,
    lags: Floats,
    group: Group,
    spans: Floats | None,
    seed: int,
    settings: Settings,
    pool: Pool,
    progress: Progress,
) -> Iterator[list[ReplayEvent]]:
    present = np.flatnonzero(np.isfinite(lags).sum(axis=1) > 1)
    if not len(present):
        return
    is_member = np.asarray(np.isfinite(lags[present]).any(axis=0))
    members, lags = (
        recording.select(compress(recording.units, is_member)),
        lags[present][:, is_member],
    )
    spans = candidates(members, settings) if spans is None else spans
    order, frame = np.argsort(members.times, kind="stable"), members.time_step()
    times = members.times[order] + (members.bin_width or 0) / 2
    rows = members.offsets.searchsorted(order, "right") - 1

    def tested(at: int, start: float, stop: float) -> ReplayEvent:
        stop_if_unwanted()
        own, generator = (
            slice(*times.searchsorted([start, stop])),
            np.random.default_rng([seed, at]),
        )
        fit = fit_event(
            times[own] - start, rows[own], stop - start, lags, frame, generator, settings
        )
        line = int(present[fit.sequence]), "reverse" if fit.is_reverse else "forward", fit.speed
        return ReplayEvent(start, stop, *line, fit.p, fit.p <= LEVEL, fit.units, group)

    size = 1 + len(spans) // _MOST_TASKS

    def some(spans: Floats, first: int) -> list[ReplayEvent]:
        own = spans[first : first + size].tolist()
        return [tested(at, *span) for at, span in enumerate(own, first)]

    yield from pool.each("testing events", some, spans, range(0, len(spans), size), progress)
