"""`bursts`: from a recording to the stretches in which its units fire together."""

import math
from itertools import compress
from typing import Unpack

import numpy as np

from negent.core.errors import InputError
from negent.core.progress import Progress, silent
from negent.spikes._bursts.result import Burst, Bursts
from negent.spikes._bursts.scan import Scan, extents, scan
from negent.spikes._bursts.settings import Settings
from negent.spikes._sequences.deconvolution import transients
from negent.spikes._sequences.settings import Settings as SequenceSettings
from negent.spikes.formats.groups import Group, split
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.recording.quantities import in_unit
from negent.spikes.recording.recording import Recording

MAX_BINS = 20_000_000


def bursts(
    source: Source,
    window: float | None = None,
    min_units: int = 3,
    *,
    by: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadOptions],
) -> Bursts:
    """Find network bursts: stretches in which more units are active than chance allows.

    Parameters
    ----------
    source
        Spikes or calcium traces, in any form that `read` takes; `reading` goes to it.
    window
        Seconds within which units count as active together. By default, the window in which
        the bursts stand out most. A burst may last any number of windows.
    min_units
        The fewest units of a burst.
    by
        Take each value of this column of the units by itself. Wells are kept apart unasked.

    Returns
    -------
    Bursts
        Each burst's start, stop, units and spikes, and their rate and mean size by group.

    References
    ----------
    Kulldorff (1997). A spatial scan statistic.
    Benjamini and Hochberg (1995). Controlling the false discovery rate: a practical and powerful
    approach to multiple testing.

    Examples
    --------
    >>> from negent.spikes.datasets import planted_sequences
    >>> planted = planted_sequences(1, events=10, span=0.05, participation=0.9)
    >>> len(bursts(planted.recording).bursts)
    10
    """
    window = in_unit(window)
    if window is not None and not 0 < window < math.inf:
        raise InputError(f"the window must be a positive number of seconds, not {window}")
    if not min_units >= 2:
        raise InputError(f"a burst has at least 2 units, not {min_units}")
    return find(read(source, **reading), Settings(), window, min_units, by, progress)


def find(
    recording: Recording,
    settings: Settings,
    window: float | None = None,
    min_units: int = 3,
    by: str | None = None,
    progress: Progress = silent,
) -> Bursts:
    """For each group: scan with every window, keep the best, and find where its bursts end."""
    recording = transients(recording, SequenceSettings())
    groups, found, windows = split(recording, by), list[Burst](), {}
    for done, (group, part) in enumerate(groups.items()):
        progress("scanning for bursts", done, len(groups))
        grids = _grids(part, window, settings)
        scans = (scan(part.bin(width), reach, min_units, settings) for width, reach in grids)
        # Squares favour bursts that are whole over the same ones in pieces.
        best = max(scans, key=lambda each: np.square(each.nats.clip(0)).sum())
        windows[group] = best.binned.width * (2 * best.reach + 1)
        found += _described(part, best, group, settings)
    return Bursts(tuple(found), windows, groups, recording)


def _grids(
    recording: Recording, window: float | None, settings: Settings
) -> list[tuple[float, int]]:
    """The bin width and the reach of each window. Bins are whole frames, if there are any."""
    frame, bins = recording.time_step(), 2 * settings.reach + 1
    if window is None:
        shortest = max(settings.windows[0], frame, recording.duration * bins * 2 / MAX_BINS)
        windows = shortest * 2.0 ** np.arange(settings.windows[1])
        windows = windows[windows <= max(recording.duration / settings.fewest_windows, shortest)]
    else:
        windows = np.array([min(window, recording.duration)])
    widths = frame * np.maximum(np.round(windows / bins / frame), 1) if frame else windows / bins
    if recording.duration / widths[0] > MAX_BINS:
        raise InputError(
            f"a window of {windows[0]:g} s needs more than the limit of {MAX_BINS:,} bins; "
            "use a longer one",
            recording.file,
        )
    reaches = (windows / widths / 2).astype(np.int64)
    return list(zip(widths.tolist(), reaches.tolist(), strict=True))


def _described(recording: Recording, best: Scan, group: Group, settings: Settings) -> list[Burst]:
    """The bursts, each from its first spike to its last."""
    runs, nats = extents(best, settings)
    width, order = best.binned.width, np.argsort(recording.times, kind="stable")
    times, rows = recording.times[order], recording.offsets.searchsorted(order, "right") - 1
    is_counted = recording.values is not None and not recording.holds_traces
    counts = recording.values[order] if is_counted else np.ones(len(times))  # type: ignore[index]
    spans = best.binned.time_of(runs - np.array([0, 1])) + np.array([-1e-6, 1 - 1e-6]) * width
    return [
        Burst(
            start=float(times[first]),
            stop=float(times[stop - 1] + (recording.bin_width or 0)),
            members=tuple(compress(recording.units, np.bincount(rows[first:stop]).tolist())),
            spikes=int(counts[first:stop].sum()),
            strength=float(strength),
            group=group,
        )
        for (first, stop), strength in zip(times.searchsorted(spans), nats, strict=True)
        if first < stop
    ]
