"""Epochs: sorted rows of [start, stop) in seconds, which may touch but never overlap."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Array, Bools, Floats
from negent.core.errors import InputError
from negent.spikes.recording.quantities import in_unit


def as_epochs(intervals: ArrayLike) -> Floats:
    """Check and sort (start, stop) rows. Overlapping ones are joined; touching ones are not."""
    epochs = as_rows(intervals)
    epochs = epochs[np.argsort(epochs[:, 0], kind="stable")]
    reach = np.maximum.accumulate(epochs[:, 1])
    opens = np.append(True, epochs[1:, 0] >= reach[:-1])
    return np.column_stack([epochs[opens, 0], reach[np.roll(opens, -1)]])


def as_rows(intervals: ArrayLike) -> Floats:
    """Check (start, stop) rows, and give them in seconds, in their own order."""
    if hasattr(intervals, "durations"):  # Neo's Epoch is an array of starts
        starts = in_unit(intervals.times)  # type: ignore[union-attr]
        intervals = np.column_stack([starts, starts + in_unit(intervals.durations)])
    try:
        epochs = np.atleast_2d(np.asarray(_in_seconds(intervals), dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"epochs must be rows of (start, stop) in seconds: {error}") from error
    if epochs.ndim != 2 or epochs.shape[1] != 2 or not len(epochs):
        raise InputError(f"epochs must be rows of (start, stop), not of shape {epochs.shape}")
    wrong = ~(epochs[:, 0] < epochs[:, 1])
    if wrong.any():
        start, stop = epochs[wrong][0]
        raise InputError(f"an epoch must start before it stops, not run from {start:g} to {stop:g}")
    return epochs


def _in_seconds(value: Any) -> Any:
    """Any end of any row may have a unit, as in ``[(0, 500 * ms)]``."""
    return list(map(_in_seconds, value)) if isinstance(value, list | tuple) else in_unit(value)


def intersect(first: Array, second: Array) -> Array:
    """The seconds or bins that both cover, cut at the boundaries of either."""
    cuts = np.union1d(first, second)
    pieces = np.column_stack([cuts[:-1], cuts[1:]])
    return pieces[inside(pieces[:, 0], first) & inside(pieces[:, 0], second)]


def without(epochs: Floats, gaps: Floats) -> Floats:
    """What is left of the epochs outside the gaps."""
    rest = np.concatenate([[-np.inf], gaps.ravel(), [np.inf]]).reshape(-1, 2)
    return intersect(epochs, rest)


def inside(times: Array, epochs: Array) -> Bools:
    if len(epochs) == 1:
        return np.asarray((times >= epochs[0, 0]) & (times < epochs[0, 1]))
    return np.asarray(np.searchsorted(epochs.ravel(), times, side="right") % 2 == 1)


def span_of(times: Floats) -> Floats:
    """One epoch around spikes whose file does not say when the recording ran.

    Its ends are round, so that one spike more or less seldom moves the bins of all others.
    """
    first, last = float(times.min()), float(times.max())
    per_second = 10 ** min(max(1 - math.floor(math.log10(last - first or 10)), 0), 6)
    begins_at_zero = 0 <= first <= (last - first) / 100
    start = 0.0 if begins_at_zero else float(math.floor(first))
    if first < 0:
        start = math.floor(first * per_second) / per_second
    stop = (math.floor(last * per_second + 1e-6) + 1) / per_second
    return np.array([[start, stop]], dtype=np.float64)
