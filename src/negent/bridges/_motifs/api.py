"""`motifs`: motif discovery in time series, by regimes as symbols and grammar induction."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from negent import dreams
from negent.bridges._motifs.faults import find_faults, odd_runs, too_long
from negent.bridges._motifs.grammar import learn_cycles
from negent.bridges._motifs.parsing import Cycle, Piece
from negent.bridges._motifs.result import Motif, MotifsResult, Surprise
from negent.bridges._motifs.settings import Settings
from negent.bridges._motifs.waveform import find_repeats
from negent.core.progress import Progress, silent

if TYPE_CHECKING:
    import pandas as pd

    from negent.core.arrays import Array, Floats, Ints
    from negent.core.io.files import PathLike

_PHASES = (0, 1, 2, 3)
_MAX_CHANNELS = 12


def motifs(
    source: PathLike | pd.DataFrame | Array,
    *,
    ignore: str | Sequence[str] = (),
    controls: str | Sequence[str] = (),
    running: str | None = None,
    time: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> MotifsResult:
    """Find the cycles that recur in a sensor trace, and the runs through them that went wrong.

    The source and the options are those of `negent.dreams.watch`. No normal rows are needed: what
    is common is normal.

    Returns
    -------
    MotifsResult
        The `motifs` with the rows of each sound run, the `surprises`, and the `regimes`.

    References
    ----------
    Senin et al. (2015), "Time series anomaly discovery with grammar-based compression": motifs and
    anomalies from a grammar over a series' symbols.

    Aho and Peterson (1972), "A minimum distance error-correcting parser for context-free
    languages".

    Ellis (2007), "Beat tracking by dynamic programming". Keogh, Lin and Fu (2005), "HOT SAX", for
    discords.

    Examples
    --------
    >>> from negent.bridges import datasets, motifs
    >>> machine = datasets.machine_trace(seed=0)
    >>> len(motifs(machine.frame).motifs)
    3
    """
    progress("finding regimes", 0, None)
    regimes = dreams.find_regimes(
        source,
        ignore=ignore,
        controls=controls,
        running=running,
        time=time,
        day_first=day_first,
        encoding=encoding,
        seed=seed,
    )
    progress("learning cycles", 0, None)
    phases = None if controls else lambda: regimes.phases(seed=seed).orbit
    return find_motifs(regimes, phases, Settings())


def find_motifs(
    regimes: dreams.Regimes, phases: Callable[[], dreams.Orbit] | None, settings: Settings
) -> MotifsResult:
    """Read the regimes as cycles, or one waveform, or a motion's `phases`; find the faults."""
    orbit, pieces, covered = _read(regimes.orbit, settings)
    values = _standardised(regimes)
    repeats = find_repeats(values, settings) if phases else None
    runs = sum(piece.cycle is not None for piece in pieces)
    is_read = covered >= settings.covered[orbit.count > settings.many_regimes]
    if repeats and is_read:  # regimes are plainer, unless they miscount a waveform that fits well
        agree = abs(runs - len(repeats.bounds) + 1) <= max(1, settings.agree * runs)
        repeats = None if agree or repeats.explained < settings.nearly * covered else repeats
    if repeats:
        orbit, pieces = _in_phases(repeats.bounds, len(values))
    elif phases and not is_read:  # perhaps it is a gait, which never rests in a regime
        moving = phases()
        if np.mean(moving.ends - moving.starts) > settings.least_phase:
            moving, moves, share = _read(moving, settings)
            if share >= max(settings.covered[0], covered + settings.phase_margin):
                orbit, pieces = moving, moves
    symbols = orbit.symbols.tolist()

    def rows(piece: Piece) -> tuple[int, int]:
        return int(orbit.starts[piece.start]), int(orbit.ends[piece.end - 1])

    sound: defaultdict[Cycle, list[Piece]] = defaultdict(list)
    for piece in pieces:
        if piece.cycle and not piece.fault:
            sound[piece.cycle].append(piece)
    found, faults = [], list(find_faults(symbols, pieces, settings))
    for cycle, own in sound.items():
        found.append(Motif(cycle, len(own), spans := tuple(map(rows, own))))
        if len(own) > settings.least_runs:
            visits = np.array([np.arange(piece.start, piece.end) for piece in own])
            # The trace may begin or end in a pause, or in the middle of a run.
            inner = (visits > 0) & (visits < len(symbols) - 1)
            slow = too_long((orbit.ends - orbit.starts)[visits], settings) & inner
            odd = odd_runs(values, spans, settings)
            for k in np.flatnonzero(slow.any(axis=1) | odd):
                word = (
                    f"{cycle[slow[k].argmax()]} lasted too long" if slow[k].any() else "odd shape"
                )
                start = own[k].start
                if faults and (faults[-1].end, faults[-1].fault) == (start, word):
                    start = faults.pop().start  # one stretch of several runs
                faults.append(Piece(start, own[k].end, cycle, word))
    found.sort(key=lambda motif: -motif.count * len(motif.symbols))
    surprises = []
    for piece in sorted(faults, key=lambda piece: piece.start):
        start, end = rows(piece)
        seen, times = tuple(symbols[piece.start : piece.end]), map(regimes.time, (start, end - 1))
        surprises.append(Surprise(start, end, seen, piece.cycle, piece.fault or "", *times))
    return MotifsResult(tuple(found), tuple(surprises), replace(regimes, orbit=orbit))


def _standardised(regimes: dreams.Regimes) -> Floats:
    """The first channels as (rows, channels), with glitches cut back."""
    log = regimes.log
    values = log.matrix(list(log.channels)[:_MAX_CHANNELS], np.arange(log.length))
    values = np.clip(values, *np.quantile(values, [0.002, 0.998], axis=0))
    return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-300))


def _in_phases(bounds: Ints, rows: int) -> tuple[dreams.Orbit, list[Piece]]:
    """Each repeat as four quarters of the usual length. The last takes what is left."""
    count, lengths = len(_PHASES), np.diff(bounds)
    quarters = np.minimum(lengths, int(np.median(lengths)))[:, None] * np.arange(count) // count
    starts = np.append(0, (bounds[:-1, None] + quarters).ravel()[1:])
    orbit = dreams.Orbit(np.tile(_PHASES, len(lengths)), starts, np.append(starts[1:], rows))
    return orbit, [Piece(k, k + count, _PHASES) for k in range(0, len(starts), count)]


def _read(orbit: dreams.Orbit, settings: Settings) -> tuple[dreams.Orbit, list[Piece], float]:
    """The orbit without passages, its pieces, and the share of it that sound cycles cover."""
    orbit = _without_passages(orbit, settings)
    pieces = learn_cycles(orbit.symbols.tolist(), settings)
    # Any two symbols take turns, so that is no sign of a cycle.
    sound = [p for p in pieces if p.cycle and not p.fault and len(set(p.cycle)) > 2]
    return orbit, pieces, sum(p.end - p.start for p in sound) / len(orbit.symbols)


def _without_passages(orbit: dreams.Orbit, settings: Settings) -> dreams.Orbit:
    """The orbit with each brief visit given to the regime that follows it.

    A brief visit stays where its regime is known to last between the same two: it is a quick step.
    """
    lengths = orbit.ends - orbit.starts
    usual = np.array([np.median(lengths[orbit.symbols == s]) for s in range(orbit.count)])
    usual = np.minimum(usual, np.quantile(lengths, settings.short_visits))
    lasts, symbols = lengths >= settings.brief * usual[orbit.symbols], orbit.symbols.tolist()
    places = list(zip([-1, *symbols[:-1]], symbols, [*symbols[1:], -1], strict=True))
    known = Counter(compress(places, lasts))
    is_step = np.array([known[place] >= settings.least_runs for place in places])
    kept = np.flatnonzero(lasts | (is_step & (lengths >= settings.quick * usual[orbit.symbols])))
    heirs = kept[np.minimum(np.searchsorted(kept, np.arange(len(lengths))), len(kept) - 1)]
    return dreams.Orbit.of(np.repeat(orbit.symbols[heirs], lengths))
