"""The symbolic orbit of a sensor log, in hindsight.

Regimes can differ in their channels' levels and liveliness, which are partitioned at several window
lengths, or only in how the channels respond to each other.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.regimes.discriminator import window_means
from negent.dreams.regimes.orbit import Orbit
from negent.dreams.regimes.regression import Folds, complete_rows
from negent.dreams.regimes.responses import response_symbols
from negent.dreams.regimes.symbols import Partition, cells, decode, in_order
from negent.dreams.sensors.log import SensorLog

_LEVEL_WINDOWS = (2, 4, 8, 16, 32)
_RESPONSE_WINDOW = 25
_FIT_WINDOWS = 6000
_STRETCHES = 12
_MAX_CHANNELS = 100
_MAX_RESPONSE_CHANNELS = 12
_MAX_RESPONSE_ROWS = 200_000
_ROWS_AT_ONCE = 1 << 16


def trace_orbit(
    log: SensorLog,
    controls: Sequence[str] = (),
    seed: int = 0,
    *,
    responses: bool = True,
    phases: int | None = None,
) -> Orbit:
    """The regime of every row.

    Ways of responding are the regimes if there are several and they answer `controls`, or if they
    last far longer than the levels do. Without `responses`, only controls bring them in.
    With `phases`, the space of levels and rates is simply cut into so many cells.
    """
    varying = [name for name, s in log.channels.items() if len(s.rows) and np.ptp(s.values) > 0]
    names = [name for name in varying if name not in controls][:_MAX_CHANNELS]
    inputs = [name for name in varying if name in controls]
    if not names:
        return Orbit.of(np.zeros(log.length))
    rows = SensorLog({name: log.channels[name] for name in names}, log.length).grid()

    def orbit(symbols: Ints, window: int) -> Orbit:
        starts = rows[::window][: len(symbols)]
        lengths = np.diff(starts[1:], prepend=0, append=log.length)
        return Orbit.of(np.repeat(symbols, lengths))

    if phases is not None:
        values = log.matrix(names[:_MAX_RESPONSE_CHANNELS], rows)
        rates = np.gradient(window_means(np.pad(values, ((2, 2), (0, 0)), "edge"), 5, 1), axis=0)
        return orbit(cells(np.column_stack([values, rates]), phases, seed), 1)
    by_level = orbit(*_level_symbols(log, names, rows, seed))
    fits = len(varying) <= _MAX_RESPONSE_CHANNELS and 300 <= len(rows) <= _MAX_RESPONSE_ROWS
    if fits and (inputs or responses):
        steps = _mistakes(log.matrix(names, rows), log.matrix(inputs, rows))
        if steps is not None:
            found = orbit(response_symbols(*steps, _RESPONSE_WINDOW, seed), _RESPONSE_WINDOW)
            lasting = by_level.count == 1 or 5 * len(found.symbols) < len(by_level.symbols)
            if inputs or (found.count > 1 and (lasting or by_level.count < found.count)):
                return found
    return by_level


def _level_symbols(log: SensorLog, names: list[str], rows: Ints, seed: int) -> tuple[Ints, int]:
    """The symbols of the window length that gives the clearest partition, and that length."""
    fits = []
    for window in _LEVEL_WINDOWS:
        if len(rows) >= 8 * window:
            features = _levels(log, names, window, _sample(rows, window))
            partition = Partition.fit(features, seed)
            fits.append((_clarity(partition, features), partition.count, window, partition))
    best, count = max((fit[:2] for fit in fits), default=(0.0, 1))
    if count == 1:
        return np.zeros(1, np.int64), 1
    # A shorter window that sees the same regimes also sees their brief visits.
    window, partition = next(fit[2:] for fit in fits if fit[1] == count and fit[0] >= 0.9 * best)
    pieces = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    costs = [partition.costs(_levels(log, names, window, piece)) for piece in pieces]
    return in_order(decode(np.concatenate(costs))), window


def _sample(rows: Ints, window: int) -> Ints:
    """Stretches of whole windows from all over a long log."""
    if len(rows) <= _FIT_WINDOWS * window:
        return rows
    length = _FIT_WINDOWS // _STRETCHES * window
    starts = np.linspace(0, len(rows) - length, _STRETCHES).astype(np.int64)
    return np.concatenate([rows[start : start + length] for start in starts])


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
    windows = values.reshape(len(names), len(rows) // window, window)
    features = [windows.mean(axis=2)]
    if window >= 8:
        features += [np.sqrt(windows.std(axis=2)), np.sqrt(np.abs(np.diff(windows)).mean(axis=2))]
    return np.concatenate(features).T


def _mistakes(values: Floats, controls: Floats) -> tuple[Floats, Floats] | None:
    """The errors of one linear model of the whole log, and their contexts.

    Only channels that answer the controls count or, with none, those that follow other channels
    linearly. The errors of a poor model would tell where the system is, not how it responds.
    """
    past = np.column_stack([values, controls])[np.maximum(np.arange(len(values)) - 1, 0)]
    centred = past - past.mean(axis=0)
    pairs = np.array(list(combinations_with_replacement(range(past.shape[1]), 2)))
    contexts = np.column_stack([past, controls])
    linear, sensors = range(1, contexts.shape[1] + 1), range(1, values.shape[1] + 1)
    latents = []
    for own, outcome in enumerate(values.T, 1):
        table = complete_rows(np.column_stack([outcome, contexts, centred]))
        table, thinned = np.split(table, [len(linear) + 1], axis=1)
        folds = Folds(np.column_stack([table, thinned[:, pairs].prod(axis=2)]))
        error = folds.error(linear)
        if controls.shape[1]:
            counts = error < 0.9 * folds.error(sensors)
        else:
            curved = folds.error(range(1, len(linear) + len(pairs) + 1))
            counts = error < 0.9 * folds.error([own]) and curved > 0.8 * error
        if counts:
            weights, constant = folds.fit(linear)
            errors = outcome - contexts @ weights - constant
            latents.append(errors / (np.quantile(np.abs(errors), 0.68) + 1e-6 * outcome.std()))
    return (np.column_stack(latents), contexts) if latents else None
