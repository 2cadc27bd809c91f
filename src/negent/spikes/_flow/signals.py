"""Signals made ready to compare: of unit variance, with no trend, no copies and no holes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.core.progress import note
from negent.spikes._flow.detrending import detrend
from negent.spikes._flow.reading import Columns
from negent.spikes._flow.settings import Settings

MIN_ROWS = 30

Lagged: TypeAlias = tuple[int, int]
"""A signal, and how many steps back it is read."""


@dataclass(frozen=True, eq=False)
class Signals:
    """`values` is [signal, step]; where a value is not `known`, it repeats the one before."""

    names: list[str]
    values: Floats
    known: Bools
    left_out: dict[str, str]
    cycles: list[float]

    def complete(self, rows: Bools, wanted: Iterable[Lagged], least: float) -> Bools:
        """The rows in which these values are known, but for any that would leave under `least`."""
        for signal, lag in wanted:
            fewer = rows.copy()
            fewer[lag:] &= self.known[signal, :-lag]
            rows = fewer if np.count_nonzero(fewer) >= least else rows
        return rows


def prepare(columns: Columns, settings: Settings, *, for_ranks: bool) -> Signals:
    """Takes over the columns' memory."""
    names, values = columns.names, columns.values
    faults = [_scale(name, row, settings) for name, row in zip(names, values, strict=True)]
    values[[fault is not None for fault in faults]] = 0
    tied = [at for at, row in enumerate(values) if for_ranks and _is_tied(row, settings)]
    untouched = values[tied]
    cycles = detrend(values, settings)
    values[tied] = untouched
    known = ~np.isnan(values)
    for at, (row, own) in enumerate(zip(values, known, strict=True)):
        if not own.all():  # interpolating would let the future into a signal's past
            row[:] = row[np.maximum.accumulate(np.where(own, np.arange(len(row)), own.argmax()))]
        row -= row.mean()
        if (variance := row @ row / len(row)) > settings.least_variance:
            row /= np.sqrt(variance)
        else:
            faults[at] = faults[at] or "is only a trend or a cycle"
    unshared = 1 - (values @ values.T / values.shape[1]) ** 2
    for first, copy in np.argwhere(np.triu(unshared < settings.least_variance, 1)).tolist():
        faults[copy] = faults[copy] or f"repeats {names[first]}"
    left_out = {name: fault for name, fault in zip(names, faults, strict=True) if fault}
    if left_out:
        kept = [at for at, fault in enumerate(faults) if not fault]
        names, values, known = [names[at] for at in kept], values[kept], known[kept]
    return Signals(names, values, known, columns.left_out | left_out, cycles)


def _is_tied(row: Floats, settings: Settings) -> bool:
    counts = np.unique(row[~np.isnan(row)], return_counts=True)[1]
    return bool(counts.max() > settings.tied_share * counts.sum())


def _scale(name: str, row: Floats, settings: Settings) -> str | None:
    """Standardise in place, with NaN for wild values; or say why the signal is of no use."""
    row[np.isinf(row)] = np.nan
    ordered = np.sort(row[~np.isnan(row)])
    if len(ordered) < MIN_ROWS:
        return f"has under {MIN_ROWS} values"
    if ordered[0] == ordered[-1]:
        return "is constant"
    spare = int(np.ceil(settings.wild_share * len(ordered)))
    low, high = float(ordered[spare]), float(ordered[-1 - spare])
    margin = settings.wild_ranges * (high - low) or np.inf
    if (wild := (row < low - margin) | (row > high + margin)).any():
        note(f"{name}: {wild.sum():,} wild values, such as {row[wild][0]:g}, count as missing.")
        row[wild] = np.nan
    known = ~np.isnan(row)
    row /= np.abs(row[known]).max()
    row -= row[known].mean()
    row /= row[known].std()
    return None
