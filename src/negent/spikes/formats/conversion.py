"""From what a reader found to a checked recording in seconds."""

from dataclasses import replace
from typing import Any

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError
from negent.core.progress import note
from negent.spikes.formats.found import (
    Matrix,
    SpikeList,
    TimeUnit,
    check_size,
    check_unit_count,
)
from negent.spikes.formats.names import TICKS_PER_SECOND
from negent.spikes.formats.segments import infer_trials
from negent.spikes.formats.settings import SETTINGS
from negent.spikes.recording.binned import check_bin_width
from negent.spikes.recording.epochs import as_epochs, span_of, without
from negent.spikes.recording.recording import Recording, Unit

MAX_SECONDS = 1e12


def from_spike_list(spikes: SpikeList, time_unit: TimeUnit | None, rate: float | None) -> Recording:
    _check_units(spikes.units)
    if not len(spikes.times) and spikes.epochs is None:
        raise InputError("holds no spikes")
    time_unit = "s" if spikes.is_exact else time_unit or spikes.time_unit
    if time_unit is None and (rate or spikes.rate) and np.all(spikes.times == spikes.times.round()):
        time_unit = "samples"
    if time_unit is None and rate:
        _refuse_traces(spikes)
    ticks = _ticks_per_second(time_unit or "s", rate or spikes.rate)
    times = spikes.times / ticks
    if not (fine := np.abs(times) < MAX_SECONDS).all():
        at = int(np.argmin(fine))
        unit = spikes.units[spikes.rows[at]]
        raise InputError(f"unit {unit} has the time {spikes.times[at]:g}", place=f"spike {at + 1}")

    if spikes.epochs is not None:
        epochs = _closed(spikes.epochs / ticks, times)
    elif spikes.trials is not None:
        times, epochs = infer_trials(times, spikes.trials)
    else:
        epochs = span_of(times)
    times, offsets = _by_unit(times, spikes.rows, len(spikes.units))
    if time_unit is None:
        _refuse_unlikely_seconds(times, offsets)
    attributes = _known(spikes.attributes)
    recording = Recording(tuple(spikes.units), times, offsets, epochs, attributes=attributes)
    return _as_stated(recording, spikes, ticks)


def _as_stated(recording: Recording, spikes: SpikeList, ticks: float) -> Recording:
    """Only the time that the source calls data: its epochs, each unit's spans, no invalid time."""
    count = len(recording.times)
    if stated := [spans / ticks for spans in spikes.observed or () if spans is not None]:
        ends = recording.times[np.isin(recording.times, np.concatenate(stated)[:, 1])]
        if spikes.epochs is None:
            unstated = [recording.epochs] * (len(stated) < len(recording.units))
            epochs = _closed(np.concatenate([*stated, *unstated]), ends)
            recording = replace(recording, epochs=epochs)
        recording = recording.seen_in(
            [
                recording.epochs if spans is None else _closed(spans / ticks, ends)
                for spans in spikes.observed or ()
            ]
        )
    elif spikes.epochs is not None:
        recording = recording.observed_in(recording.epochs)
    if not len(recording.epochs):
        raise InputError("states no time in which it was recorded")
    if outside := count - len(recording.times):
        note(f"{outside:,} spikes lie outside the time in which their units were observed.")
    if len(recording.epochs) > 1 and (recording.observed is None or spikes.epochs is not None):
        recording = replace(recording, trials=recording.epochs)
    if spikes.invalid is not None:
        valid = without(recording.epochs, _closed(spikes.invalid / ticks, np.empty(0)))
        if not len(valid):
            raise InputError("all of the recording lies in its invalid times")
        note(f"{recording.duration - np.diff(valid).sum():,.6g} s of invalid times are left out.")
        recording = recording.observed_in(valid)
    return recording


def from_matrix(
    matrix: Matrix, time_unit: TimeUnit | None, rate: float | None, column_width: float | None
) -> Recording:
    trials, count, length = (1, *matrix.values.shape)[-3:]
    units = range(count) if matrix.units is None else matrix.units
    check_unit_count(count)
    _check_units(list(units))
    start, width = _clock(matrix, time_unit or matrix.time_unit, rate, column_width)
    offsets, cells, values = _non_zeros(matrix.values)
    if not (fine := np.abs(values) < 2.0**53).all():
        row = np.searchsorted(offsets, np.argmin(fine), side="right") - 1
        raise InputError(
            f"found {values[np.argmin(fine)]:g} where a count or a finite value must be",
            place=f"unit {units[row]}, column {cells[np.argmin(fine)]}",
        )
    firsts, skipped = matrix.gaps or (np.arange(trials) * length, np.zeros(trials))
    places = cells + skipped[firsts.searchsorted(cells, "right") - 1] if matrix.gaps else cells
    columns = np.column_stack([firsts, np.append(firsts[1:], trials * length)])
    epochs = start + (columns + skipped[:, None]) * width
    recording = Recording(tuple(units), start + places * width, offsets, epochs, values, width)
    return replace(
        recording, trials=epochs if trials > 1 else None, attributes=_known(matrix.attributes)
    )


def _clock(
    matrix: Matrix, time_unit: TimeUnit | None, rate: float | None, column_width: float | None
) -> tuple[float, float]:
    """The seconds at which a matrix starts, and per column."""
    rate, (start, step) = rate or matrix.rate, matrix.clock or (0.0, None)
    ticks = _ticks_per_second(time_unit or "s", rate) if step or (start and time_unit) else 1.0
    if rate:
        return start / ticks, 1 / _ticks_per_second("samples", rate)
    if step and time_unit is None and step > SETTINGS.longest_interval:
        raise InputError(
            f"the times look like milliseconds: frames are {step:g} apart; "
            "give --time-unit ms, or --time-unit s if they are seconds"
        )
    if step:
        return start / ticks, step / ticks
    width = 1.0 if column_width is None else column_width
    check_bin_width(width)
    note(f"The matrix states no rate, so a column counts as {width:g} s; --rate sets it.")
    return 0.0, width


def _non_zeros(matrix: Any) -> tuple[Ints, Ints, Floats]:
    """Each unit's offset, and the columns and values, with trials laid end to end."""
    if hasattr(matrix, "tocsr"):
        rows = matrix.tocsr().astype(np.float64)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data
    series = matrix.transpose(1, 0, 2).reshape(matrix.shape[1], -1)
    filled = series if series.itemsize == 1 else series.astype(bool)  # bytes are quick to search
    check_size(16 * int(np.count_nonzero(filled)), "the non-zero cells")
    cells = np.flatnonzero(filled)
    starts = np.arange(len(series) + 1) * series.shape[1]
    offsets = np.searchsorted(cells, starts)
    with np.errstate(invalid="ignore"):
        values = series.ravel()[cells].astype(np.float64)
    return offsets, cells - np.repeat(starts[:-1], np.diff(offsets)), values


def _check_units(units: list[Unit]) -> None:
    if not units:
        raise InputError("holds no spikes")
    seen: set[Unit] = set()
    for unit in units:
        if unit in seen:
            raise InputError(f"two units have the id {unit}")
        seen.add(unit)


def _ticks_per_second(time_unit: str, rate: float | None) -> float:
    if time_unit in TICKS_PER_SECOND:
        return TICKS_PER_SECOND[time_unit]
    if time_unit != "samples":
        raise InputError(
            f"the time unit must be s, ms, us, ns, min, h or samples, not {time_unit!r}"
        )
    if rate is None:
        raise InputError("the times are in samples, and no sampling rate is stated; give --rate HZ")
    if not 1e-9 < rate < 1e12:
        raise InputError(f"the rate must be a positive number of samples per second, not {rate}")
    return rate


def _by_unit(times: Floats, rows: Ints, count: int) -> tuple[Floats, Ints]:
    offsets = np.append(0, np.cumsum(np.bincount(rows, minlength=count)))
    if np.any(rows[1:] < rows[:-1]):
        # In a 16-bit type the stable sort is a radix sort.
        times = times[np.argsort(rows.astype(np.min_scalar_type(count)), kind="stable")]
    for row in range(count):
        train = times[offsets[row] : offsets[row + 1]]
        if np.any(train[1:] < train[:-1]):
            train.sort()
    return times, offsets


def _closed(spans: Floats, times: Floats) -> Floats:
    """Stated spans as epochs. Other libraries count a spike at the very end as inside."""
    spans = spans[(spans[:, 0] != spans[:, 1]) & ~np.isnan(spans).all(axis=1)]
    if not len(spans):
        return np.empty((0, 2))
    epochs = as_epochs(spans)
    stops = epochs[:, 1]
    reached = np.isin(stops, times[np.isin(times, stops)])
    widened = np.minimum(np.nextafter(stops, np.inf), np.append(epochs[1:, 0], np.inf))
    return np.column_stack([epochs[:, 0], np.where(reached, widened, stops)])


def _refuse_traces(spikes: SpikeList) -> None:
    """A rate means nothing for times in seconds, so one that was given points to traces."""
    sizes = np.bincount(spikes.rows)
    falls = np.count_nonzero(np.diff(spikes.times) < 0)
    if sizes.min() == sizes.max() > SETTINGS.fewest_intervals and 4 * falls > len(spikes.times):
        raise InputError(
            "the values rise and fall like traces; give those as an array of units x time, "
            "or leave out the rate if they are spike times"
        )


def _refuse_unlikely_seconds(times: Floats, offsets: Ints) -> None:
    intervals = np.diff(times, append=0.0)
    intervals[offsets[1:] - 1] = 0
    intervals = intervals[:: 1 + len(intervals) // 100_000]
    intervals = intervals[intervals > 0]
    if len(intervals) < SETTINGS.fewest_intervals:
        return
    if (typical := float(np.median(intervals))) > SETTINGS.longest_interval:
        if np.all(times == times.round()):
            guess, fix = "samples or milliseconds", "--rate HZ or --time-unit ms"
        else:
            guess, fix = "milliseconds", "--time-unit ms"
        raise InputError(
            f"the times look like {guess}: a unit's spikes are typically {typical:,.0f} apart; "
            f"give {fix}, or --time-unit s if they are seconds"
        )


def _known(attributes: dict[str, list[Any]]) -> dict[str, tuple[Any, ...]]:
    """None for each missing value, and without the columns that have no other."""
    columns = {
        name: tuple(None if value != value or value == "" else value for value in column)
        for name, column in attributes.items()
    }
    return {name: at for name, at in columns.items() if any(value is not None for value in at)}
