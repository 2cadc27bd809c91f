"""`sequences`: from a recording to the sequences that repeat in it."""

import math
from collections import abc
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from negent.core.arrays import Ints
from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.parallel import Pool, thread_count, workers
from negent.core.progress import Progress, note, silent
from negent.spikes._sequences.conditions import check_trials, fit_trials, with_conditions
from negent.spikes._sequences.deconvolution import transients
from negent.spikes._sequences.em import span_of
from negent.spikes._sequences.evidence import likely
from negent.spikes._sequences.findings import (
    Findings,
    assembly_of,
    bank_of,
    sequence_of,
    without_blurs,
)
from negent.spikes._sequences.grid import Grid, lay_out
from negent.spikes._sequences.matching import check_units, locate, shared_rows
from negent.spikes._sequences.mixture import Part, leftover
from negent.spikes._sequences.model import SequenceModel
from negent.spikes._sequences.order import order_p
from negent.spikes._sequences.request import MAX_SEQUENCES, Request
from negent.spikes._sequences.result import Sequences
from negent.spikes._sequences.scales import ScaleGrid, best_scale, frame_of
from negent.spikes._sequences.search import additions, refit_jointly
from negent.spikes._sequences.settings import Settings
from negent.spikes._sequences.significance import LEVEL, bound, surrogate_test
from negent.spikes._sequences.verdicts import Outline, Verdict, judge
from negent.spikes.formats.groups import Group, split
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.recording.quantities import in_unit
from negent.spikes.recording.recording import Recording
from negent.spikes.recording.trials import Trials

# With fewer entries, threads mostly wait for each other's Python code.
_THREADED_ENTRIES = 10_000


def sequences(
    source: Source,
    count: int | None = None,
    duration: float | None = None,
    bin_width: float | None = None,
    *,
    condition: str | abc.Sequence[Any] | None = None,
    by: str | None = None,
    model: SequenceModel | PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadOptions],
) -> Sequences:
    """Find groups of units that fire in the same order again and again, or merely together.

    Parameters
    ----------
    source
        Spikes or calcium traces, in any form that `read` takes; `reading` goes to it.
    count
        The best so many, even if some fall short of significance; fewer if the rest is noise.
        By default, all that are significant.
    duration
        Seconds within which a sequence runs. By default, what explains the recording best.
    bin_width
        Seconds per bin. By default a fiftieth of the duration, in whole frames.
    condition
        The column of the table of `epochs` that labels each trial, or a label for each of its rows.
    by
        Take each value of this column of the units by itself. Wells are kept apart unasked.
    model
        Find the sequences of this model, or model file, and learn none.

    Returns
    -------
    Sequences
        Each sequence's members, lags, events and p-value, a model that finds them elsewhere, and
        the assemblies. With conditions, also each one's selectivity, and the decoding accuracy.

    References
    ----------
    Mackevicius et al. (2019). Unsupervised discovery of temporal sequences in high-dimensional
    datasets, with applications to neuroscience.
    Williams, Degleris, Wang and Linderman (2020). Point process models for sequence detection in
    high-dimensional neural spike trains.
    Harvey, Coen and Tank (2012). Choice-specific sequences in parietal cortex during a
    virtual-navigation decision task.
    Skillings and Mack (1981). On the use of a Friedman-type statistic in balanced and unbalanced
    block designs.
    Grunwald (2007). The Minimum Description Length Principle.

    Examples
    --------
    >>> from negent.spikes.datasets import planted_sequences
    >>> len(sequences(planted_sequences(2).recording, duration=0.5).sequences)
    2
    """
    request = Request(count, in_unit(duration), in_unit(bin_width), seed, by)
    request.check()
    if model is not None:
        if request != Request(seed=seed, by=by):
            raise InputError("a model brings its own count, duration and bin width; give none")
        model = model if isinstance(model, SequenceModel) else SequenceModel.load(model)
    column_width = min(bank.bin_width for bank in model.banks) if model else request.bin_width
    recording, trials = read(source, column_width=column_width, **reading), None
    if condition is not None:
        from negent.spikes.formats.trials import read_trials

        trials = read_trials(recording, reading.get("epochs"), condition, reading.get("encoding"))
        check_trials(recording, trials)
    if model is not None:
        return _apply(model, recording, Settings(), request, trials)
    threads = thread_count(threads)
    with workers(threads if len(recording.times) >= _THREADED_ENTRIES else 1) as pool:
        return find(recording, Settings(), pool, request, trials, progress)


def find(
    recording: Recording,
    settings: Settings,
    pool: Pool,
    request: Request,
    trials: Trials | None = None,
    progress: Progress = silent,
) -> Sequences:
    """Deconvolve; then search each group at its best scales, and relate that to the conditions."""
    recording = transients(recording, settings)
    found, guesses, interrupted = dict[Group, list[Findings]](), {}, False
    try:
        for group, part in split(recording, request.by).items():
            fit = fit_trials(part, trials, request, settings) if trials else None
            # Beside sure templates of whole trials, a doubtful sequence is not worth the copies.
            own = replace(settings, surrogates=(0, 0)) if fit and fit.sequences else settings
            for findings in _scales_in_turn(part, request, own, pool, progress):
                found[group] = [*without_blurs(found.get(group, []), findings), findings]
                interrupted |= findings.interrupted
            if trials and fit:
                found[group], guesses[group] = with_conditions(
                    found[group], fit, trials, request.seed, settings
                )
            if interrupted:
                break
    except KeyboardInterrupt:
        if not found:
            raise
        interrupted = True
    every = [findings.in_group(group) for group in found for findings in found[group]]
    result = Sequences.of(every, recording, trials, guesses, interrupted)
    if (count := len(result.sequences)) < (request.count or 0) and not interrupted:
        note(f"Only {count} of the {request.count} sequences asked for can be told from noise.")
    return result


def _scales_in_turn(
    recording: Recording, request: Request, settings: Settings, pool: Pool, progress: Progress
) -> Iterator[Findings]:
    """Search at the best scale, and then what is left at the best of those far from it."""
    choices, units = ScaleGrid(request.bin_width, frame_of(recording), settings), recording.units
    scales = [choices.scale(request.duration)] if request.duration else choices.scales(recording)
    known, fruitful = list[Outline](), list[float]()
    while True:
        compared = request.count or settings.compared, request.seed, pool, progress
        scale = best_scale(recording, choices, *compared) if len(scales) > 1 else scales[0]
        if scale is None:
            if not choices.used:
                yield Findings(bank_of(units, lay_out(recording, scales[-1], settings), []), [], [])
            return
        grid, is_first = lay_out(recording, scale, settings), not fruitful
        parts, ps, interrupted = _search(grid, request, len(scales), is_first, pool, progress)
        ordered, groups = judge(grid, parts, ps, known)
        # What an earlier duration could have held is only a remnant of its findings.
        shortest = max((each for each in fruitful if each < scale.duration), default=-math.inf)
        ordered = [
            each for each in ordered if span_of(each.part.fit.template) * scale.bin_width > shortest
        ]
        kept = _chosen(ordered, groups if is_first else [], request.count, is_first)
        bank, groups = bank_of(units, grid, kept), [each for each in groups if each.p <= LEVEL]
        found = [sequence_of(bank, index, grid, each) for index, each in enumerate(kept)]
        assemblies = [assembly_of(units, grid, each) for each in groups if is_first]
        yield Findings(bank, found, assemblies, interrupted)
        choices = choices._replace(used=(*choices.used, scale.duration))
        request = replace(request, count=request.count and request.count - len(kept))
        is_spent = len(scales) == 1 or not any(part.evidence.is_ordered for part in parts)
        if interrupted or is_spent or request.count == 0 or not choices.scales(recording):
            return
        fruitful += [scale.duration] * bool(kept or groups)
        known += [Outline.of(grid, each) for each in kept]
        recording = leftover(recording, grid, [each.part for each in kept])


def _search(
    grid: Grid, request: Request, tries: int, is_first: bool, pool: Pool, progress: Progress
) -> tuple[list[Part], list[float], bool]:
    """Add parts greedily and refit them together. Give them, their p, and whether Ctrl-C came."""
    count, parts = request.count, list[Part]()
    mapper = pool.map if len(grid.activity.bins) >= _THREADED_ENTRIES else map
    try:
        progress("finding sequences", 0, count)
        for parts in additions(
            grid, count or MAX_SEQUENCES, np.random.default_rng(request.seed), mapper
        ):
            progress("finding sequences", min(len(parts), count or len(parts)), count)
        parts = refit_jointly(grid, parts)
        if count is None and len(parts) >= MAX_SEQUENCES:
            note(f"Stopped at the limit of {MAX_SEQUENCES} sequences.")
        if count is None and is_first:
            return parts, surrogate_test(grid, parts, tries, request.seed, pool, progress), False
    except KeyboardInterrupt:
        return parts, [bound(part, tries) for part in parts], True
    return parts, [bound(part, tries) for part in parts], False


def _chosen(
    ordered: list[Verdict], groups: list[Verdict], count: int | None, is_first: bool
) -> list[Verdict]:
    if count is None or not is_first:
        return [each for each in ordered if each.p <= LEVEL][:count]
    return [*ordered, *(each for each in groups if each.part.evidence.is_ordered)][:count]


def _apply(
    model: SequenceModel,
    recording: Recording,
    settings: Settings,
    request: Request,
    trials: Trials | None,
) -> Sequences:
    """Find each bank's sequences in what the banks before it leave."""
    check_units(model.merged, recording)
    recording = rest = transients(recording, settings)
    groups = {
        str(unit): name
        for name, part in split(recording, request.by).items()
        for unit in part.units
    }
    found, guesses = [], dict[Group, Ints]()
    for bank in model.banks:
        grid, own = lay_out(rest, bank.scale, settings), []
        parts, (theirs, ours) = locate(bank, rest, grid), shared_rows(bank, rest)
        for index, part in enumerate(parts):
            rows = np.sort(ours[bank.members[index, theirs]])
            order = order_p(grid, part.fit.template, rows, likely(part.fit.events))
            sequence = sequence_of(
                bank, index, grid, Verdict(part, bank.peaks[index], bound(part), order)
            )
            homes = {groups[str(rest.units[row])] for row in rows}
            own.append(replace(sequence, group=homes.pop() if len(homes) == 1 else None))
        found.append(Findings(bank, own, []))
        rest = leftover(rest, grid, parts)
    if trials is not None:
        fit = fit_trials(recording, trials, None, settings)
        found, guesses[None] = with_conditions(found, fit, trials, request.seed, settings)
    return Sequences.of(found, recording, trials, guesses)
