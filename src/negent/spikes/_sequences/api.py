"""`sequences`: from a recording to the sequences that repeat in it."""

import math
from typing import Unpack

import numpy as np

from negent.core.errors import InputError, check_limits
from negent.core.io.files import PathLike
from negent.core.parallel import Pool, thread_count, workers
from negent.core.progress import Progress, note, silent
from negent.spikes._sequences.deconvolution import transients
from negent.spikes._sequences.grid import lay_out
from negent.spikes._sequences.mixture import Part, worth
from negent.spikes._sequences.model import SequenceModel, locate, model_of
from negent.spikes._sequences.result import Sequences, describe
from negent.spikes._sequences.scales import ScaleGrid, best_scale, frame_of
from negent.spikes._sequences.search import additions, refit_jointly
from negent.spikes._sequences.settings import Settings
from negent.spikes._sequences.significance import bound, is_significant, surrogate_test
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.recording.recording import Recording

MAX_SEQUENCES = 50
# With fewer entries, threads mostly wait for each other's Python code.
_THREADED_ENTRIES = 10_000


def sequences(
    source: Source,
    count: int | None = None,
    duration: float | None = None,
    bin_width: float | None = None,
    *,
    model: SequenceModel | PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadOptions],
) -> Sequences:
    """Find groups of units that fire in the same order again and again.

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
    model
        Find the sequences of this model, or model file, and learn none.

    Returns
    -------
    Sequences
        Each sequence's members, lags, events and p-value, and a model that finds them elsewhere.

    References
    ----------
    Mackevicius et al. (2019). Unsupervised discovery of temporal sequences in high-dimensional
    datasets, with applications to neuroscience.
    Williams, Degleris, Wang and Linderman (2020). Point process models for sequence detection in
    high-dimensional neural spike trains.
    Grunwald (2007). The Minimum Description Length Principle.

    Examples
    --------
    >>> from negent.spikes.datasets import planted_sequences
    >>> len(sequences(planted_sequences(2).recording, duration=0.5).sequences)
    2
    """
    _check(count, duration, bin_width, seed)
    if model is not None:
        if (count, duration, bin_width) != (None, None, None):
            raise InputError("a model brings its own count, duration and bin width; give none")
        model = model if isinstance(model, SequenceModel) else SequenceModel.load(model)
        return _apply(model, read(source, column_width=model.bin_width, **reading), Settings())
    recording, threads = read(source, column_width=bin_width, **reading), thread_count(threads)
    with workers(threads if len(recording.times) >= _THREADED_ENTRIES else 1) as pool:
        return find(recording, Settings(), pool, count, duration, bin_width, seed, progress)


def find(
    recording: Recording,
    settings: Settings,
    pool: Pool,
    count: int | None = None,
    duration: float | None = None,
    bin_width: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Sequences:
    """Deconvolve, choose a scale, add sequences greedily, refit them together, and test them."""
    recording = transients(recording, settings)
    choices = ScaleGrid(bin_width, frame_of(recording), settings)
    scales = choices.scales(recording) if duration is None else [choices.scale(duration)]
    compared = recording, choices, count or settings.compared, seed, pool, progress
    scale = best_scale(*compared) if len(scales) > 1 else scales[0]
    grid = lay_out(recording, scale or scales[-1], settings)
    mapper = pool.map if len(grid.activity.bins) >= _THREADED_ENTRIES else map
    search = additions(grid, count or MAX_SEQUENCES, np.random.default_rng(seed), mapper)
    parts: list[Part] = []
    ps, interrupted = None, False
    try:
        progress("finding sequences", 0, count)
        for parts in search if scale else ():
            progress("finding sequences", min(len(parts), count or len(parts)), count)
        parts = refit_jointly(grid, parts)
        if count is None:
            ps = surrogate_test(grid, parts, len(scales), seed, pool, progress)
    except KeyboardInterrupt:
        interrupted = True
    kept = _chosen(parts, ps or [bound(part, len(scales)) for part in parts], count, interrupted)
    model = model_of(recording, grid, [part for part, _ in kept], parts)
    found = [describe(model, index, part, grid, p) for index, (part, p) in enumerate(kept)]
    return Sequences(tuple(found), model, recording, interrupted)


def _check(count: int | None, duration: float | None, bin_width: float | None, seed: int) -> None:
    if count is not None and count not in range(1, MAX_SEQUENCES + 1):
        raise InputError(f"the count must be from 1 to {MAX_SEQUENCES}, not {count}")
    for name, seconds in (("duration", duration), ("bin width", bin_width)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"the {name} must be a positive number of seconds, not {seconds}")
    check_limits(seed=seed)


def _apply(model: SequenceModel, recording: Recording, settings: Settings) -> Sequences:
    recording = transients(recording, settings)
    grid = lay_out(recording, model.scale, settings)
    parts = locate(model, recording, grid)
    found = [describe(model, index, part, grid, bound(part)) for index, part in enumerate(parts)]
    return Sequences(tuple(found), model, recording)


def _chosen(
    parts: list[Part], ps: list[float], count: int | None, interrupted: bool
) -> list[tuple[Part, float]]:
    ranked = [pair for pair in zip(parts, ps, strict=True) if pair[0].evidence.is_ordered]
    ranked.sort(key=lambda pair: -worth(pair[0]))
    if count is None:
        if len(ranked) >= MAX_SEQUENCES:
            note(f"Stopped at the limit of {MAX_SEQUENCES} sequences.")
        return [pair for pair in ranked if is_significant(*pair)]
    if len(ranked) < count and not interrupted:
        note(f"Only {len(ranked)} of the {count} sequences asked for can be told from noise.")
    return ranked[:count]
