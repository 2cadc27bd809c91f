"""Which sequence an event replays, how fast, and whether shuffled orders fit as well."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.spikes._replay._kernels import line_fits
from negent.spikes._replay.settings import Settings

LEVEL = 0.05


class Fit(NamedTuple):
    """The best line, and the share of permutations that fit at least as well."""

    sequence: int
    is_reverse: bool
    speed: float
    units: int
    p: float


class _Heard(NamedTuple):
    """A sequence's active members: their spikes, and their lags as shares of its span."""

    times: Floats
    owners: Ints
    lags: Floats


def fit_event(
    times: Floats,
    rows: Ints,
    length: float,
    lags: Floats,
    frame: float,
    generator: np.random.Generator,
    settings: Settings,
) -> Fit:
    """Fit an event's spikes, timed from its start, with `lags` as [sequence, unit].

    The statistic is the best likelihood over sequences, so p allows for their number.
    """
    shortest = max(settings.shortest[0], settings.shortest[1] * length, 2 * frame)
    steps = np.log(max(settings.longest * length / shortest, 1)) / np.log(settings.span_step)
    spans = shortest * settings.span_step ** np.arange(int(steps) + 1)
    errors = np.hypot(max(settings.error[0], frame / 2), settings.error[1] * spans)
    lows, highs = np.fmin.reduce(lags, axis=1), np.fmax.reduce(lags, axis=1)
    extents = np.nan_to_num(highs - lows)
    shares = (lags - (lows + highs)[:, None] / 2) / extents[:, None].clip(1e-12)
    heard = [_heard(times, rows, own) for own in shares]

    def fits(own: _Heard, orders: Floats) -> Floats:
        return line_fits(own.times, own.owners, orders, length, spans, errors, settings.outliers)

    # One or two units lie on a line in any order.
    rivals = [at for at, own in enumerate(heard) if len(own.lags) > 2]
    tried = rivals or [int(np.argmax([len(own.lags) for own in heard]))]
    actual = np.concatenate([fits(heard[at], heard[at].lags[None]) for at in tried])
    best = int(_total(actual).argmax())
    drawn = beaten = 0
    for batch in settings.permutations if rivals else ():
        orders = (generator.permuted(np.tile(heard[at].lags, (batch, 1)), axis=1) for at in rivals)
        nulls = [_total(fits(heard[at], own)) for at, own in zip(rivals, orders, strict=True)]
        beaten += int(np.sum(np.max(nulls, axis=0) >= _total(actual)[best] - 1e-4))
        drawn += batch
        if beaten > LEVEL * drawn + 4 * np.sqrt(LEVEL * drawn):
            break
    odds = np.exp(actual[best] - actual[best].max())
    direction, sequence = int(odds.sum(axis=1).argmax()), tried[best]
    span = np.exp(np.average(np.log(spans), weights=odds[direction]))
    speed, p = float(extents[sequence] / span), (1 + beaten) / (1 + drawn)
    return Fit(sequence, direction == 1, speed, len(heard[sequence].lags), p)


def _heard(times: Floats, rows: Ints, lags: Floats) -> _Heard:
    is_member = np.isfinite(lags[rows])
    active, owners = np.unique(rows[is_member], return_inverse=True)
    return _Heard(times[is_member], owners, lags[active])


def _total(fits: Floats) -> Floats:
    """Each order's likelihood, over both directions and all spans."""
    top = fits.max(axis=(1, 2))
    return np.asarray(top + np.log(np.exp(fits - top[:, None, None]).sum(axis=(1, 2))))
