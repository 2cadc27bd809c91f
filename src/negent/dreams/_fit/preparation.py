"""From the user's logs to one grid of the columns that can be modelled."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.core.progress import note
from negent.dreams._fit.settings import Settings
from negent.dreams.plant import grid
from negent.dreams.plant.grid import Grid
from negent.dreams.plant.reading import read_log
from negent.dreams.sensors.columns import spelled
from negent.dreams.sensors.log import SensorLog
from negent.dreams.sensors.reading import Reader, Source

MAX_CONTROLS = 16
MAX_OUTPUTS = 64
MIN_READINGS = 60
_SETPOINT = re.compile(r"(?i)set[\W_]?point|sollwert|(^|[\W_\d])sp($|[\W_\d])")


class Prepared(NamedTuple):
    controls: tuple[str, ...]
    outputs: tuple[str, ...]
    setpoints: tuple[str, ...]
    log: Grid
    """Its outputs are followed by the set points."""
    interval: float
    dated: bool
    stride: int


def prepare(
    sources: Sequence[Source], controls: Sequence[str], reader: Reader, settings: Settings
) -> Prepared:
    """Read the logs, and put them end to end at one interval."""
    first = read_log(sources[0], reader)
    file, controls = first.file, tuple(dict.fromkeys(spelled(controls, first)))
    names = list(first.channels)
    logs = [first, *(read_log(source, reader, names) for source in sources[1:])]
    reader.check_names(file, names)
    for log in logs:
        check = [
            name
            for name in controls
            if name not in log.channels or not len(log.channels[name].rows)
        ]
        if check := check or [name for name in controls if name in reader.modes]:
            raise InputError(f"has no numbers for the control {check[0]!r}", log.file)
    others = [name for name in names if name not in controls]
    setpoints = tuple(
        name for name in others if _SETPOINT.search(name) and name not in reader.modes
    )
    outputs = []
    for name in others:
        why = "is a set point, which the plant does not cause" if name in setpoints else None
        if why := why or _not_an_output(name, logs, reader):
            note(f"{name} is not modelled, as it {why}")
        else:
            outputs.append(name)
    if not outputs:
        cause = f"has no other column of at least {MIN_READINGS} changing numbers to model"
        raise InputError(cause, file)
    for kind, count, limit in (
        ("controls", len(controls), MAX_CONTROLS),
        ("outputs", len(outputs), MAX_OUTPUTS),
    ):
        if count > limit:
            raise InputError(f"has {count} {kind}; the limit is {limit}, so ignore some", file)
    interval = _interval(logs, outputs, reader.long)
    pieces = [
        piece
        for log in logs
        for piece in grid.stretches(log, controls, [*outputs, *setpoints], interval, settings.gap)
    ]
    counts = sum(
        (np.isfinite(p.outputs[:, : len(outputs)]).sum(0) for p in pieces), np.zeros(len(outputs))
    )
    if counts.min() < MIN_READINGS:
        name = outputs[int(counts.argmin())]
        cause = f"has {counts.min():.0f} readings of {name!r} while the controls are known"
        raise InputError(f"{cause}; at least {MIN_READINGS} are needed", file)
    whole = grid.joined(pieces)
    if not np.ptp(whole.controls, axis=0).any():
        cause = f"does not excite {', '.join(controls)}: nothing can be learned of a control that"
        raise InputError(f"{cause} never moves", file)
    for name, values in zip(outputs, whole.outputs.T, strict=False):
        if dropped := _drop_glitches(values, settings):
            note(f"{name}: lone spikes left out: {dropped}")
    stride = _stride(whole._replace(outputs=whole.outputs[:, : len(outputs)]), settings)
    dated = grid.is_dated(first)
    return Prepared(
        controls, tuple(outputs), setpoints, whole.coarser(stride), interval, dated, stride
    )


def _not_an_output(name: str, logs: list[SensorLog], reader: Reader) -> str | None:
    own = [log.channels[name] for log in logs if name in log.channels]
    values = np.concatenate([series.values for series in own])
    if name in reader.modes:
        return "holds text"
    if len(values) < MIN_READINGS:
        return f"has fewer than {MIN_READINGS} readings"
    if not np.ptp(values):
        return "never changes"
    rates = np.concatenate([np.diff(series.values) / np.diff(series.rows) for series in own])
    return "only counts the rows" if np.ptp(rates) <= 1e-9 * np.abs(rates).max() else None


def _interval(logs: list[SensorLog], outputs: list[str], long: bool) -> float:
    """The usual time between rows, or in a long export between an output's readings; or NaN."""
    timed = [(log, times) for log in logs if (times := grid.row_times(log)) is not None]
    if len({grid.is_dated(log) for log, _ in timed}) > 1:
        raise InputError("some logs have dates and others plain numbers as times; use one kind")
    if not timed:
        return np.nan
    waits = [[np.diff(times) for _, times in timed]]
    if long:
        rows = [[t[log.channels[n].rows] for log, t in timed if n in log.channels] for n in outputs]
        waits = [[np.diff(times) for times in own] for own in rows if own]
    interval = float(f"{min(np.median(np.abs(np.concatenate(own))) for own in waits):.6g}")
    if interval == 0:
        raise InputError("most rows have one and the same time; mend or remove the time column")
    return interval


def _drop_glitches(values: Floats, settings: Settings) -> int:
    read = np.flatnonzero(np.isfinite(values))
    moves = np.diff(values[read])
    far = np.abs(moves) > settings.glitch * (np.quantile(np.abs(moves), 0.98) or np.inf)
    lone = read[1:-1][far[:-1] & far[1:] & (moves[:-1] * moves[1:] < 0)]
    values[lone] = np.nan
    return len(lone)


def _stride(log: Grid, settings: Settings) -> int:
    """How many rows of a long, oversampled log can be joined into one step."""
    stride, steps = 1, np.arange(len(log.starts))
    ages = steps - np.maximum.accumulate(np.where(log.starts, steps, 0))
    while len(steps) >= 1.5 * stride * settings.steps:
        ends = steps[ages % (2 * stride) == 0]
        centres = ends - np.minimum(ages[ends], 2 * stride - 1) / 2
        for fine, coarse in zip(log.outputs.T, log.coarser(2 * stride).outputs.T, strict=True):
            read, known = np.isfinite(fine), np.isfinite(coarse)
            lost = fine[read] - np.interp(steps[read], centres[known], coarse[known])
            noise, (times, share) = np.diff(fine[read], 2).var() / 6, settings.coarse_loss
            if lost.var() > times * noise + share**2 * fine[read].var():
                return stride
        stride *= 2
    return stride
