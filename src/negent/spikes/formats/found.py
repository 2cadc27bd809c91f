"""What a reader found, before the user's options apply: a list of spikes, or a matrix."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from negent.core.arrays import Array, Floats, Ints
from negent.core.errors import InputError
from negent.core.progress import note
from negent.spikes.recording.quantities import has_unit, in_unit
from negent.spikes.recording.recording import Unit

TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns", "min", "h", "samples"]
UnitsIn: TypeAlias = Literal["rows", "columns"]

MAX_BYTES = 2**31
MAX_UNITS = 100_000
MAX_NESTING = 16


@dataclass
class SpikeList:
    """Spikes in any order. All times are in `time_unit`, which None leaves open.

    `observed` has each unit's own spans, or None for one that states none. No unit was seen in
    the `invalid` spans. Times that came with a physical unit are exact: no option rescales them.
    """

    units: list[Unit]
    rows: Ints
    times: Floats
    time_unit: TimeUnit | None = None
    rate: float | None = None
    epochs: Floats | None = None
    trials: Ints | None = None
    attributes: dict[str, list[Any]] = field(default_factory=dict)
    named_epochs: dict[str, Floats] = field(default_factory=dict)
    observed: Sequence[Floats | None] | None = None
    invalid: Floats | None = None
    is_exact: bool = False


@dataclass
class Matrix:
    """Counts or traces: an array of trials x units x time, or a sparse one of units x time.

    `clock` is the time of the first column and the step to the next, in `time_unit`. `gaps` are the
    columns at which the clock jumps, and how many steps it has skipped by then.
    """

    values: Any
    units: list[Unit] | None = None
    rate: float | None = None
    clock: tuple[float, float] | None = None
    time_unit: TimeUnit | None = None
    gaps: tuple[Ints, Floats] | None = None
    attributes: dict[str, list[Any]] = field(default_factory=dict)


@dataclass
class Unreadable:
    """A variable that cannot be read, which matters only if it may hold the spikes."""

    cause: str
    may_hold_spikes: bool = True


Found: TypeAlias = SpikeList | Matrix


def from_pairs(ids: Array, times: Any, listed: Iterable[Any] = ()) -> SpikeList:
    """From one id and one time per spike; `listed` may name silent units too."""
    is_exact, times = has_unit(times), as_times(times, "the spike times")
    if len(ids) != len(times):
        raise InputError(f"there are {len(ids):,} unit ids for {len(times):,} spike times")
    return SpikeList(*number_units(ids, listed), times, is_exact=is_exact)


def from_trains(trains: Mapping[Any, Any]) -> SpikeList:
    """From the times of each unit. NaN is padding, as in a ragged table."""
    check_unit_count(len(trains))
    columns = [as_times(train, f"the times of unit {unit}") for unit, train in trains.items()]
    columns = [times[~np.isnan(times)] for times in columns]
    rows = np.repeat(np.arange(len(columns)), [len(times) for times in columns])
    units, times = [as_unit(unit) for unit in trains], np.concatenate([[], *columns])
    return SpikeList(units, rows, times, is_exact=any(map(has_unit, trains.values())))


def number_units(ids: Array, listed: Iterable[Any] = ()) -> tuple[list[Unit], Ints]:
    """The distinct ids in natural order, and each entry's position among them."""
    distinct: Any
    if ids.dtype.kind in "iu" and len(ids) and ids.min() >= 0 and ids.max() < 2**20:
        codes = ids.astype(np.int64)
        present = np.bincount(codes) > 0
        distinct, codes = np.flatnonzero(present), (np.cumsum(present) - 1)[codes]
    elif ids.dtype.kind == "O":
        distinct, codes = np.unique(ids.astype(np.dtypes.StringDType()), return_inverse=True)
    else:
        distinct, codes = np.unique(ids, return_inverse=True)
    check_unit_count(len(distinct))
    names = [as_unit(value) for value in distinct]
    units = sorted({*names, *map(as_unit, listed)}, key=natural_order)
    row_of = {unit: row for row, unit in enumerate(units)}
    return units, np.array([row_of[name] for name in names], dtype=np.int64)[codes]


def as_unit(value: Any) -> Unit:
    """An id as the user would say it: 7.0 and "7" are 7, but "007" stays text."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    whole = re.fullmatch(r"(-?(?:0|[1-9][0-9]{0,17}))(?:[.,]0+)?", text.strip())
    return int(whole[1]) if whole else text


def as_times(values: Any, what: str) -> Floats:
    if isinstance(values, Unreadable):
        raise InputError(values.cause)
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values * 1.0, np.nan)
    try:
        array = np.asarray(in_unit(values))
        if array.dtype.kind not in "iufO":
            raise TypeError(f"they are of type {array.dtype}")
        if sum(size > 1 for size in array.shape) > 1:
            raise TypeError(f"they have shape {array.shape}")
        with np.errstate(invalid="ignore"):
            return array.astype(np.float64, copy=False).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a list of numbers: {error}") from error


def told_apart(units: list[Unit]) -> list[Unit]:
    """For a table that has a row per unit, whatever its id: a second unit 7 is "7#2"."""
    seen: Counter[Unit] = Counter()
    distinct: list[Unit] = []
    for unit in units:
        seen[unit] += 1
        distinct.append(unit if seen[unit] == 1 else f"{unit}#{seen[unit]}")
    if len(seen) < len(units):
        note(f"Some units share an id, so a second {seen.most_common(1)[0][0]} has #2 after it.")
    return distinct


def check_unit_count(count: int) -> None:
    if count > MAX_UNITS:
        raise InputError(f"{count:,} units are past the limit of {MAX_UNITS:,}")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"cells are nested deeper than the limit of {MAX_NESTING}")


def check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{what} would take {size >> 20:,} MiB, past the limit of {MAX_BYTES >> 20:,}"
        )


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Libraries raise all manner of errors on a damaged file; each means the same to the user."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot be read as {kind}: {error}") from error


def natural_order(unit: Unit) -> tuple[bool, Any, str]:
    if isinstance(unit, int):
        return False, unit, ""
    return True, re.sub(r"\d+", lambda digits: digits[0].zfill(20), unit), unit
