"""`entropy`: delayed transfer entropy between all units, by the plug-in estimator."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Unpack

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError
from negent.core.parallel import Pool, workers
from negent.core.progress import Progress, note, silent
from negent.spikes._entropy.counting import MAX_SORTED_BINS, Counter, Method, choose_counter
from negent.spikes._entropy.result import TransferEntropy
from negent.spikes._entropy.series import MAX_HISTORY, check_steps, require_countable, states
from negent.spikes._entropy.settings import Settings
from negent.spikes._entropy.words import Question
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.recording.binned import DEFAULT_BIN, Binned
from negent.spikes.recording.epochs import intersect
from negent.spikes.recording.quantities import in_unit
from negent.spikes.recording.recording import Recording, Unit

MAX_DELAYS = 10_000
MAX_RESULT_VALUES = 2**27
_TARGETS_PER_TASK = 8
_TASKS_PER_WORKER = 16  # units differ in rate a hundredfold, so few tasks would end unevenly


def entropy(
    source: Source,
    *,
    bin_width: float | None = None,
    delays: int = 10,
    history: int = 1,
    source_history: int = 1,
    sources: Sequence[Unit] | None = None,
    targets: Sequence[Unit] | None = None,
    joint: bool = False,
    given: Sequence[Unit] | None = None,
    given_delay: int = 1,
    counts: bool | None = None,
    window: float | None = None,
    method: Method | None = None,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadOptions],
) -> TransferEntropy:
    """Transfer entropy in bits for every source, target and delay.

    Parameters
    ----------
    source
        A path or an object that `read` takes; `reading` holds its options.
    bin_width
        Seconds per bin: 1 ms, or one column of a matrix.
    delays
        Measure at delays of 1 to this many bins, all on the same samples.
    history, source_history
        How many past bins of the target, and of the source, make a state.
    sources, targets
        The units to measure from and to; all by default.
    joint
        Take the sources together, as one.
    given, given_delay
        Units to condition on, each by its bin `given_delay` bins back.
    counts
        Tell apart how many spikes a bin holds, not only whether it holds any. That is the default
        for a matrix read column by column, which may thus hold any discrete series.
    window
        Also measure in consecutive windows of this many seconds.
    method : {"sparse", "popcount", "sorted"}
        How to count. All give the same values; by default the fastest is chosen.

    Returns
    -------
    TransferEntropy
        ``bits[source, target, delay]``. A pair is measured where both were seen; NaN if never.

    References
    ----------
    Schreiber (2000), Measuring information transfer, Physical Review Letters 85, 461.
    Ito et al. (2011), Extending transfer entropy improves identification of effective
    connectivity in a spiking cortical network model, PLoS ONE 6, e27431.

    Examples
    --------
    >>> coin = np.random.default_rng(0).integers(0, 2, 10_000)
    >>> entropy(np.array([coin, np.roll(coin, 2)]), delays=3).bits[0, 1].round(2)
    array([0., 1., 0.])
    """
    check_steps(MAX_HISTORY, history=history, source_history=source_history)
    check_steps(MAX_DELAYS, delays=delays, given_delay=given_delay)
    if method not in (None, "sparse", "popcount", "sorted"):
        raise InputError(f"the method must be sparse, popcount or sorted, not {method!r}")
    bin_width, window = in_unit(bin_width), in_unit(window)
    recording = read(source, column_width=bin_width or DEFAULT_BIN, **reading)
    recording.require_spikes("transfer entropy")
    binned = recording.bin((recording.bin_width or DEFAULT_BIN) if bin_width is None else bin_width)
    if counts is None:
        counts = abs(binned.width - (recording.bin_width or 0)) < 1e-6 * binned.width
    counts = counts and binned.counts.max(initial=1) > 1
    source_rows, target_rows = _rows(recording, sources), _rows(recording, targets)
    question = Question(
        np.split(binned.bins, binned.offsets[1:-1]),
        np.split(binned.counts.astype(np.int64), binned.offsets[1:-1]) if counts else None,
        binned.segments,
        [tuple(source_rows)] if joint else [(row,) for row in source_rows],
        tuple(_rows(recording, given)) if given is not None and len(given) else (),
        given_delay,
        delays,
        history,
        source_history,
        binned.observed,
    )
    borders = _window_borders(binned, window)
    _check(question, len(target_rows) * len(borders), recording)
    clipped = 0 if counts else round(binned.counts.sum()) - len(binned.counts)
    settings = Settings()
    _check_levels(question, target_rows, settings)
    if clipped > settings.clipped_share * len(binned.counts):
        note(f"{clipped:,} spikes shared a bin and count as one; --counts keeps them apart.")

    with workers(threads) as here:
        counter = choose_counter(question, target_rows, method, settings, here.map)
    with workers(threads, cluster) as pool:
        bits = _all_pairs(pool, counter, target_rows, progress)
        course = None
        if window is not None:
            shared, windows = (question, target_rows, method, settings), list(pairwise(borders))
            course = np.array(list(pool.each("windows", _in_window, shared, windows, progress)))
    names = [recording.units[row] for row in source_rows]
    return TransferEntropy(
        units=recording.units,
        sources=("+".join(map(str, names)),) if joint else tuple(names),
        targets=tuple(recording.units[row] for row in target_rows),
        bin_width=binned.width,
        bits=bits,
        samples=question.sample_count,
        clipped=clipped,
        method=counter.method,
        times=None if course is None else binned.time_of((borders[:-1] + borders[1:]) / 2),
        course=course,
    )


def _rows(recording: Recording, units: Sequence[Unit] | None) -> list[int]:
    return list(range(len(recording.units))) if units is None else recording.rows(units)


def _check(question: Question, target_count: int, recording: Recording) -> None:
    if not question.sample_count:
        raise InputError(
            f"the first sample needs {question.lead + 1:,} bins, but the longest stretch has "
            f"{np.diff(question.segments).max():,}; use fewer delays or narrower bins",
            recording.file,
        )
    if (values := len(question.sources) * target_count * question.delays) > MAX_RESULT_VALUES:
        raise InputError(
            f"the result would hold {values:,} values, past the limit of {MAX_RESULT_VALUES:,}; "
            "choose some --sources or --targets, or fewer delays",
            recording.file,
        )


def _check_levels(question: Question, targets: list[int], settings: Settings) -> None:
    """A matrix may hold raw signals. The pair with the most distinct values stands for all."""
    if question.values is None or question.length > MAX_SORTED_BINS:
        return
    levels = [len(np.unique(values)) for values in question.values]
    target = max(targets, key=levels.__getitem__)
    source = max(chain(*question.sources), key=lambda row: (row != target, levels[row]))
    if max(levels[source], levels[target]) > settings.few_levels:
        before, own = question.series([source, target])
        require_countable(states([own[1:], own[:-1], before[:-1]]), [before, own], settings)


def _all_pairs(pool: Pool, counter: Counter, targets: list[int], progress: Progress) -> Floats:
    bits = np.empty((len(counter.question.sources), len(targets), counter.question.delays))
    size = min(len(targets) // (_TASKS_PER_WORKER * pool.size) + 1, _TARGETS_PER_TASK)
    firsts = range(0, len(targets), size)
    tasks = [targets[at : at + size] for at in firsts]
    parts = pool.each("transfer entropy", _measure, counter, tasks, progress)
    for at, part in zip(firsts, parts, strict=True):
        bits[:, at : at + size] = part
    return bits


def _measure(counter: Counter, targets: list[int]) -> Floats:
    return np.stack([counter.bits(target) for target in targets], axis=1)


def _window_borders(binned: Binned, window: float | None) -> Ints:
    if window is None:
        return np.zeros(1, dtype=np.int64)
    if not binned.width <= window < np.inf or binned.length * binned.width / window > 1e5:
        raise InputError(
            f"a window must hold at least one bin, and there may be at most 100,000; {window:g} s "
            f"does not fit {binned.length:,} bins of {binned.width:g} s"
        )
    step = min(round(window / binned.width), binned.length)
    return np.append(np.arange(0, binned.length, step), binned.length)


def _in_window(
    shared: tuple[Question, list[int], Method | None, Settings], span: tuple[int, int]
) -> Floats:
    """The samples of one window; their pasts may reach into the window before."""
    question, targets, method, settings = shared
    first, stop = max(span[0] - question.lead, 0), span[1]
    cuts = [slice(*np.searchsorted(train, [first, stop])) for train in question.trains]
    part = replace(
        question,
        trains=[train[cut] - first for train, cut in zip(question.trains, cuts, strict=True)],
        values=question.values and [at[cut] for at, cut in zip(question.values, cuts, strict=True)],
        segments=np.unique(np.clip(question.segments, first, stop)) - first,
        observed=question.observed
        and [intersect(spans, np.array([[first, stop]])) - first for spans in question.observed],
    )
    if not part.sample_count:
        return np.full((len(question.sources), len(targets), question.delays), np.nan)
    return _measure(choose_counter(part, targets, method, settings), targets)
