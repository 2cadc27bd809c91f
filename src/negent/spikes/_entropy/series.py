"""Transfer entropy of any discrete series, by sorting: memory follows the samples alone."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Array, Floats, Ints
from negent.core.errors import InputError
from negent.spikes._entropy.settings import Settings

MAX_HISTORY = 1000


def transfer_entropy(
    source: ArrayLike,
    target: ArrayLike,
    *,
    history: int = 1,
    source_history: int = 1,
    delay: int = 1,
    given: ArrayLike | None = None,
    given_delay: int = 1,
) -> float:
    """Bits that the source's past tells about the target's next value, beyond the target's past.

    Parameters
    ----------
    source, target
        Series of whole numbers from 0, all of one length. Several rows are taken together.
    history, source_history
        How many past values of the target, and of the source, make a state.
    delay
        Steps from the source's latest value to the target's next one.
    given, given_delay
        Further series to condition on, each by its value `given_delay` steps back.

    Returns
    -------
    float
        Bits per step, by the plug-in estimator. States too many to count, as those of a raw
        signal are, are refused; `flow` takes such signals.

    References
    ----------
    Schreiber (2000), Measuring information transfer, Physical Review Letters 85, 461.

    Examples
    --------
    >>> a, b = [0, 0, 1, 1, 0, 0, 1, 1, 0], [0, 1, 0, 1, 1, 0, 1, 0, 0]
    >>> either = [0] + [x ^ y for x, y in zip(a, b)][:-1]
    >>> round(transfer_entropy([a, b], either), 2)
    0.95
    """
    values = local_transfer_entropy(
        source,
        target,
        history=history,
        source_history=source_history,
        delay=delay,
        given=given,
        given_delay=given_delay,
    )
    return max(float(np.nanmean(values)), 0.0)


def local_transfer_entropy(
    source: ArrayLike,
    target: ArrayLike,
    *,
    history: int = 1,
    source_history: int = 1,
    delay: int = 1,
    given: ArrayLike | None = None,
    given_delay: int = 1,
) -> Floats:
    """The bits at each step of the target, whose mean is `transfer_entropy`.

    Returns
    -------
    numpy.ndarray
        A value per step: negative where the source misleads, and NaN before the first whole past.

    References
    ----------
    Lizier, Prokopenko and Zomaya (2008), Local information transfer as a spatiotemporal filter
    for complex systems, Physical Review E 77, 026110.
    """
    check_steps(MAX_HISTORY, history=history, source_history=source_history)
    check_steps(2**40, delay=delay, given_delay=given_delay)
    targets = _as_series(target, "target", None)
    length = targets.shape[1]
    sources = _as_series(source, "source", length)
    others = np.empty((0, length)) if given is None else _as_series(given, "given", length)
    first = max(history, delay + source_history - 1, given_delay if len(others) else 0)
    if first >= length:
        raise InputError(f"the series have {length} values, but the first sample needs {first + 1}")
    samples = np.arange(first, length)
    past = states(
        [*lagged(targets, samples, range(1, history + 1)), *lagged(others, samples, [given_delay])]
    )
    word = states(lagged(sources, samples, range(delay, delay + source_history)))
    future = states(lagged(targets, samples, [0]))
    require_countable(states([future, past, word]), [*sources, *targets, *others], Settings())
    return np.append(np.full(first, np.nan), local_bits(future, past, word))


def require_countable(joint: Ints, series: Iterable[Array], settings: Settings) -> None:
    """Refuse where many samples are alone in their state: counts then measure only their rarity."""
    alone = np.count_nonzero(np.bincount(joint) == 1)
    if alone <= max(settings.few_alone, settings.alone_share * len(joint)):
        return
    if (levels := max(len(np.unique(row)) for row in series)) > settings.few_levels:
        raise InputError(
            f"the states are too many to count: with {levels:,} distinct values in a series, "
            f"{alone:,} of {len(joint):,} samples are the only ones of their state. Use fewer "
            "classes or shorter histories; for measured signals, use spikes flow"
        )


def check_steps(most: int, **steps: int) -> None:
    for name, value in steps.items():
        if not isinstance(value, int | np.integer) or not 1 <= value <= most:
            raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value}")


def lagged(series: Array, samples: Ints, lags: Iterable[int]) -> Iterable[Array]:
    return (row[samples - lag] for lag in lags for row in series)


def states(columns: Iterable[Array]) -> Ints:
    """One number from 0 for each distinct combination of values."""
    joint, size = np.zeros(1, dtype=np.int64), 1
    for column in columns:
        if column.max() >= 2**30:
            column = _renumber(column)
        if size >= 2**32:
            joint = _renumber(joint)
            size = int(joint.max()) + 1
        levels = int(column.max()) + 1
        joint, size = joint * levels + column.astype(np.int64), size * levels
    return joint if size <= len(joint) else _renumber(joint)


def local_bits(future: Ints, past: Ints, word: Ints) -> Floats:
    """log2 of p(future | past, word) / p(future | past), for each sample."""

    def tally(*columns: Ints) -> Floats:
        joint = states(columns)
        return np.bincount(joint).astype(np.float64)[joint]

    ratio = tally(future, past, word) * tally(past) / (tally(past, word) * tally(future, past))
    return np.asarray(np.log2(ratio))


def _renumber(values: Array) -> Ints:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def _as_series(values: ArrayLike, name: str, length: int | None) -> Array:
    try:
        series = np.atleast_2d(np.asarray(values))
    except ValueError as error:
        raise InputError(f"the rows of {name} must all have one length") from error
    if series.ndim != 2 or series.dtype.kind not in "biuf" or not series.size:
        raise InputError(
            f"{name} must be a series of whole numbers or rows of them, not {series.dtype} of "
            f"shape {np.shape(values)}"
        )
    if length not in (None, series.shape[1]):
        raise InputError(f"{name} has {series.shape[1]:,} values, but target has {length:,}")
    wrong = series < 0
    if series.dtype.kind == "f":
        wrong |= ~np.isfinite(series) | (series != np.floor(series))
    if wrong.any():
        raise InputError(
            f"{name} holds {series[wrong][0]} at step {np.argwhere(wrong)[0, 1]}; values must be "
            "whole numbers from 0, so put real ones in classes first, or use spikes flow"
        )
    return series
