"""How often a channel reports, and in what steps."""

from typing import Any

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.dreams._watch._signals import decimals
from negent.dreams._watch.layout import MAX_DECIMALS
from negent.dreams._watch.settings import Settings

_PRECISION = 1e-6
"""Single precision, which most historians store, holds about this share of a value."""


def learn_pace(channel: Any, rows: Ints, times: Floats, cuts: Bools, settings: Settings) -> None:
    joined = np.diff(np.cumsum(cuts)[rows]) == 0
    channel["wait"] = [_wait(np.diff(each)[joined], settings) for each in (rows, times[rows])]
    channel["wait"][0] = np.nan_to_num(channel["wait"][0], nan=1)
    usual = np.quantile(np.diff(rows), 0.98, method="lower")
    channel["missing"] = max(settings.missing_rows, settings.missing_waits * usual)


def _wait(waits: Array, settings: Settings) -> float:
    """The longest wait that recurs, unless it is a pause."""
    waits = np.sort(waits[waits > 0])
    if not len(waits):
        return np.nan
    usual = waits[waits <= settings.long_wait * waits[len(waits) // 2]]
    return float(usual[-min(3, len(usual))])


def learn_resolution(channel: Any, values: Floats, settings: Settings) -> tuple[float, float]:
    """Gives the step of a quantised channel, or 0, and the least change that can be told."""
    some, steps = values[:: 1 + len(values) // 50], np.abs(np.diff(values))
    channel["decimals"] = usual = max(decimals(value, MAX_DECIMALS) for value in some)
    channel["coarsest"] = settings.coarsest * values.std()
    for end in values.min(), values.max():
        if end and decimals(end, usual) < usual and np.mean(values == end) > settings.saturated:
            channel["coarsest"] = min(channel["coarsest"], 10.0 ** -decimals(end, usual) / 2)
    quantum = steps[steps > 0].min() if settings.quantised < np.mean(steps == 0) < 1 else 0
    tiny = _PRECISION * (values.std() or np.abs(some).max()) + 1e-12 * abs(some[0])
    return float(quantum), float(max(tiny, 1e-30))
