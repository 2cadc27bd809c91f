"""The symbolic orbit of a sensor log, in hindsight.

Regimes can differ in their channels' levels and liveliness, or only in how the channels respond to
each other. Each view, at several window lengths, is partitioned, and the clearest one wins.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.regimes.orbit import Orbit
from negent.dreams.regimes.symbols import Partition, window_slopes
from negent.dreams.watching.log import SensorLog
from negent.dreams.watching.regression import Folds, complete_rows

_LEVEL_WINDOWS = (2, 4, 8, 16, 32)
_RESPONSE_WINDOW = 25
_FIT_WINDOWS = 6000
_STRETCHES = 12
_MAX_CHANNELS = 100
_MAX_RESPONSE_CHANNELS = 12
_ROWS_AT_ONCE = 1 << 16

View = Callable[[Ints], Floats]
"""From rows to one row of features for each window of them."""


def trace_orbit(log: SensorLog, controls: Sequence[str] = (), seed: int = 0) -> Orbit:
    """The regime of every row. With `controls`, regimes are ways of responding to them."""
    names = [name for name, s in log.channels.items() if len(s.rows) and np.ptp(s.values) > 0]
    names = [*(name for name in names if name not in controls)][:_MAX_CHANNELS]
    inputs = [name for name in controls if name in log.channels and len(log.channels[name].rows)]
    symbols = np.zeros(log.length, np.int64)
    if not names:
        return Orbit.of(symbols)
    rows = SensorLog({name: log.channels[name] for name in names}, log.length).grid()
    best = 0.0
    for window, view, weight in _views(log, names, inputs, rows):
        if len(rows) < 8 * window:
            continue
        features = view(_sample(rows, window))
        partition = Partition.fit(features, seed)
        clarity = weight * _clarity(partition, features)
        if clarity > best:
            best, chosen = clarity, (window, view, partition)
    if best > 0:
        window, view, partition = chosen
        size = window * (_ROWS_AT_ONCE // window)
        pieces = [rows[start : start + size] for start in range(0, len(rows) - window + 1, size)]
        windows = partition.symbols(np.concatenate([view(piece) for piece in pieces]))
        starts = rows[: len(windows) * window : window]
        symbols = windows[
            np.maximum(np.searchsorted(starts, np.arange(log.length), "right") - 1, 0)
        ]
    return Orbit.of(symbols)


def _views(
    log: SensorLog, names: list[str], controls: list[str], rows: Ints
) -> Iterator[tuple[int, View, float]]:
    """Each window length and view, with the weight that its clarity gets."""
    for window in _LEVEL_WINDOWS:
        yield window, partial(_levels, log, names, window), 0.01 if controls else 1.0
    if len(names) + len(controls) <= _MAX_RESPONSE_CHANNELS and len(rows) >= 8 * _RESPONSE_WINDOW:
        yield _RESPONSE_WINDOW, _Responses(log, names, controls, rows), 0.8


def _sample(rows: Ints, window: int) -> Ints:
    """Stretches of whole windows from all over a long log."""
    if len(rows) <= _FIT_WINDOWS * window:
        return rows
    length = _FIT_WINDOWS // _STRETCHES * window
    starts = np.linspace(0, len(rows) - length, _STRETCHES).astype(np.int64)
    return rows[(starts[:, None] + np.arange(length)).ravel()]


def _clarity(partition: Partition, features: Floats) -> float:
    """The nats that a symbol tells, scaled down as far as the symbols blur into each other."""
    if partition.count == 1:
        return 0.0
    shares = np.bincount(partition.symbols(features), minlength=partition.count) / len(features)
    sharpness = shares @ (1 - np.exp(-partition.separation / 4))
    return float(-(shares * np.log(shares + 1e-12)).sum() * sharpness)


def _levels(log: SensorLog, names: list[str], window: int, rows: Ints) -> Floats:
    """Each channel's mean in each window and, if that is long enough, its spread and roughness."""
    values = log.matrix(names, rows[: len(rows) // window * window]).T
    windows = values.reshape(len(names), -1, window)
    features = [windows.mean(axis=2)]
    if window >= 8:
        features += [np.sqrt(windows.std(axis=2)), np.sqrt(np.abs(np.diff(windows)).mean(axis=2))]
    return np.concatenate(features).T


class _Responses:
    """What one linear model of the whole log gets wrong in each window."""

    def __init__(self, log: SensorLog, names: list[str], controls: list[str], rows: Ints) -> None:
        self._log, self._names, self._controls, self._rows = log, names, controls, rows
        outcomes, contexts = self._steps(_sample(rows, 2))
        columns = range(1, contexts.shape[1] + 1)
        fits = [
            Folds(complete_rows(np.column_stack([outcome, contexts]))).fit(columns)
            for outcome in outcomes.T
        ]
        self._weights, self._constants = (np.array(part) for part in zip(*fits, strict=True))
        errors = np.abs(outcomes - contexts @ self._weights.T - self._constants)
        self._deviations = np.quantile(errors, 0.68, axis=0) + 1e-6 * outcomes.std(axis=0) + 1e-300
        self._mean, self._scale = contexts.mean(axis=0), contexts.std(axis=0) + 1e-300

    def _steps(self, rows: Ints) -> tuple[Floats, Floats]:
        before = self._rows[np.maximum(np.searchsorted(self._rows, rows) - 1, 0)]
        past = self._log.matrix([*self._names, *self._controls], before)
        contexts = np.column_stack([past, self._log.matrix(self._controls, rows)])
        return self._log.matrix(self._names, rows), contexts

    def __call__(self, rows: Ints) -> Floats:
        outcomes, contexts = self._steps(rows)
        latents = (outcomes - contexts @ self._weights.T - self._constants) / self._deviations
        return window_slopes(latents, contexts, _RESPONSE_WINDOW)
