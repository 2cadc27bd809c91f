"""Cycles as repeats of one waveform, for a signal such as a heartbeat that rests in no regime.

Autocorrelations propose periods, and the repeats come from beat tracking by dynamic programming
(Ellis, 2007) on the correlation with a template.
"""

from typing import NamedTuple

import numpy as np

from negent.bridges._motifs.settings import Settings
from negent.core.arrays import Floats, Ints

_TRIAL_PERIODS = 40
_LOOK_BACK = 30
_FLAT = 1e-9
"""A variance under this is rounding, as the channels have a variance of 1."""
_SAME_PEAK = 1.3
"""Lags within this ratio are one peak, which noise has split."""


class Repeats(NamedTuple):
    bounds: Ints
    explained: float
    """Each repeat's concordance with the mean one, averaged over all rows. Gaps count as 0."""


def find_repeats(values: Floats, settings: Settings) -> Repeats | None:
    """The repeats in standardised (rows, channels), if one waveform repeats."""
    tried = (_repeats(values, period, settings) for period in _periods(values, settings))
    readings = [reading for reading in tried if reading]
    # The shortest will do, as every multiple of a period explains the trace too.
    enough = settings.nearly * max((reading.explained for reading in readings), default=0)
    return next((reading for reading in readings if reading.explained >= enough), None)


def _periods(values: Floats, settings: Settings) -> list[int]:
    """Rising periods to try: those of the trace, of its quick part, and of its onsets."""
    from scipy.ndimage import uniform_filter1d

    periods = _peaks(values, settings)
    # The strongest rhythm may be only the baseline's, under a quicker one.
    baseline = uniform_filter1d(values, min(periods, default=len(values)) // 8 + 2, axis=0)
    # Uneven sharp beats miss each other at every lag, but their stretches of movement do not.
    onsets = np.sqrt(np.abs(np.diff(values, axis=0)).sum(axis=1, keepdims=True))
    periods += _peaks(values - baseline, settings) + _peaks(onsets - onsets.mean(), settings)
    kept: list[int] = []
    for period in periods:
        if all(max(period / other, other / period) >= _SAME_PEAK for other in kept):
            kept.append(period)
    return sorted(kept)


def _repeats(values: Floats, period: int, settings: Settings) -> Repeats | None:
    # A repeat may be cut by either end of the trace.
    padded = np.pad(values, ((period // 2, period // 2), (0, 0)), "edge")
    trial = values[: _TRIAL_PERIODS * period]
    starts = np.linspace(0, len(trial) - period, settings.templates).astype(int)

    def likeness(start: int) -> float:
        match = _correlation(trial, trial[start : start + period])
        return float(np.median(np.maximum.reduceat(match, np.arange(0, len(match), period))))

    start = max(starts, key=likeness)
    template = values[start : start + period]
    if not len(beats := _track(_correlation(trial, template), period, settings)):
        return None
    # A repeat begins where the mean one is longest at rest, so that it holds its whole movement.
    mean = np.mean([trial[beat : beat + period] for beat in beats], axis=0)
    moves = np.abs(mean - np.median(mean, axis=0)).sum(axis=1)
    reach = period // 5
    calm = np.convolve(np.tile(moves, 3), np.ones(2 * reach + 1), "same")[period:-period]
    match = _correlation(padded, np.roll(mean, -int(calm.argmin()), axis=0))
    beats = _track(match, period, settings)
    if len(beats) < settings.least_runs or np.median(match[beats]) < settings.alike:
        return None
    bounds = np.clip(np.append(beats, beats[-1] + period) - period // 2, 0, len(values))
    # Lin's concordance, as correlation alone would take the fading swings of a ringing for equals.
    sizes = np.sqrt(_spreads(padded, period)[beats] / _spreads(mean, period) + 1e-300)
    concordance = match[beats] * 2 / (sizes + 1 / sizes)
    return Repeats(bounds, float(np.minimum(np.diff(bounds), period) @ concordance / len(values)))


def _peaks(values: Floats, settings: Settings) -> list[int]:
    """The first lag at which the autocorrelation rises nearly its most, and that of the most."""
    spectra = np.fft.rfft(values, 2 << len(values).bit_length(), axis=0)
    sums = np.fft.irfft(np.square(np.abs(spectra)).sum(axis=1))
    sums = sums[: len(values) // settings.least_runs + 1] / (sums[0] or 1)
    lags = 1 + np.flatnonzero((sums[1:-1] > sums[:-2]) & (sums[1:-1] >= sums[2:]))
    # Against the mean over that lag, so that a wandering baseline does not count.
    rises = sums[lags] - (np.cumsum(sums)[lags] - np.cumsum(sums)[lags // 4]) / (lags - lags // 4)
    if not len(lags) or rises.max() < settings.periodic:
        return []
    first = lags[np.argmax(rises >= settings.first_peak * rises.max())]
    near = (lags >= first) & (lags < _SAME_PEAK * first)
    found = int(lags[near][rises[near].argmax()]), int(lags[rises.argmax()])
    return [period for period in found if period >= settings.least_period]


def _correlation(values: Floats, template: Floats) -> Floats:
    """Pearson's, of the template with each window, over all channels."""
    from scipy.signal import fftconvolve

    size, centred = len(template), template - template.mean(axis=0)
    products = fftconvolve(values, centred[::-1], "valid", axes=0).sum(axis=1)
    power = max(np.square(centred).sum(), _FLAT * size)
    # A flat stretch is like nothing, whatever its noise does.
    spread = np.maximum(_spreads(values, size), power / 16)
    return np.asarray(products / np.sqrt(spread * power))


def _spreads(values: Floats, size: int) -> Floats:
    """Each window's sum of squares about its means, over all channels."""
    totals = (np.cumsum(np.pad(part, ((1, 0), (0, 0))), axis=0) for part in (values, values**2))
    sums, squares = (total[size:] - total[:-size] for total in totals)
    return np.asarray((squares - sums**2 / size).sum(axis=1).clip(0))


def _track(match: Floats, period: int, settings: Settings) -> Ints:
    """The peaks that match best in sum, less a price for each step that is not one period."""
    from scipy.signal import find_peaks

    peaks = find_peaks(np.pad(match, 1, constant_values=-2), distance=max(period // 8, 1))[0] - 1
    totals, before = match[peaks], np.full(len(peaks), -1)
    for k in range(1, len(peaks)):
        first = max(k - _LOOK_BACK, 0)
        steps = np.log((peaks[k] - peaks[first:k]) / period)
        # A pause costs no more than a little, however long it is.
        gains = totals[first:k] - settings.rhythm * np.minimum(steps, settings.pause) ** 2
        if gains.max() > 0:
            totals[k], before[k] = totals[k] + gains.max(), first + gains.argmax()
    path = [int(totals.argmax())]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    beats = peaks[path[::-1]]
    return np.asarray(beats[match[beats] > settings.least_match])
