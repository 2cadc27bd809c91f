"""Taking out what time alone predicts: trends and steady cycles, such as mains hum or a day.

Two noisy signals with the same cycle each help to predict the other, though nothing flows. All
signals lose the same functions of time, whose span a delay maps onto itself, so a linear
relation between them stays as it was.
"""

import numpy as np

from negent.core.arrays import Array, Floats
from negent.spikes._flow.settings import Settings


def detrend(values: Floats, settings: Settings) -> list[float]:
    """Change [signal, step], of unit variance, in place; give the cycles' periods in steps."""
    steps, clock = np.arange(values.shape[1]), np.linspace(-1, 1, values.shape[1])
    basis = np.polynomial.legendre.legvander(clock, settings.trend_degree).T
    _subtract(values, basis)
    if frequencies := _cycles(values, settings):
        waves = [wave(2 * np.pi * f * steps) for f in frequencies for wave in (np.sin, np.cos)]
        # Waves that grow with time absorb a small error in the frequency.
        _subtract(values, np.array([*basis, *waves, *(wave * clock for wave in waves)]))
    return [1 / frequency for frequency in frequencies]


def _subtract(values: Floats, basis: Array) -> None:
    products = basis @ basis.T
    inverse = np.linalg.pinv(products, hermitian=True)
    for row in values:
        own, missing = inverse, np.isnan(row)
        if missing.any():
            own = np.linalg.pinv(products - basis[:, missing] @ basis[:, missing].T, 1e-10, True)
        row -= own @ (basis @ np.where(missing, 0, row)) @ basis


def _cycles(values: Floats, settings: Settings) -> list[float]:
    """Cycles per step of the narrow peaks in any signal's spectrum, the highest first."""
    length, bins = values.shape[1], settings.cycle_bins
    most = min(settings.most_cycles, length // settings.rows_per_cycle)
    if not most:
        return []
    size, window = max(1 << (length - 1).bit_length(), 2 * bins), np.hanning(length - 1)
    peaks: list[tuple[float, float]] = []
    for row in values:
        row = np.where(np.isnan(row), 0, row)
        if row @ row < settings.least_variance * length:  # rounding errors have cycles too
            continue
        # A random walk's spectrum is so steep that its low end would pass for a peak.
        white = row[1:] - row[:-1] * (row[1:] @ row[:-1] / (row @ row))
        power = np.abs(np.fft.rfft(white * window, size)[:-1]) ** 2 + 1e-300
        floor = np.sort(power.reshape(-1, bins))[:, bins // 2]
        floor[1:] = np.maximum(floor[1:], floor[:-1])  # nor may the slope of a filter
        heights = power / floor.repeat(bins)
        for at in np.flatnonzero(heights[1:-1] > settings.cycle_height) + 1:
            below, top, above = np.log(power[at - 1 : at + 2])
            if below < top >= above:
                vertex = at + (below - above) / (below - 2 * top + above) / 2
                peaks.append((heights[at], vertex / size))
    found: list[float] = []
    for _, frequency in sorted(peaks, reverse=True):
        if len(found) < most and all(abs(frequency - f) * length > 1 for f in [0, *found]):
            found.append(float(frequency))
    return found
