"""Taking out what time alone predicts: trends and steady cycles, such as mains hum or a day.

Two noisy signals with the same cycle each help to predict the other, though nothing flows. All
signals lose the same functions of time, whose span a delay maps onto itself, so a linear
relation between them stays as it was.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from negent.core.arrays import Floats
from negent.spikes._flow.settings import Settings

_ROWS_AT_ONCE = 1 << 14


def detrend(values: Floats, settings: Settings) -> list[float]:
    """Change [signal, step], of unit variance, in place; give the cycles' periods in steps."""
    _subtract(values, settings.trend_degree, [])
    if frequencies := _cycles(values, settings):
        _subtract(values, settings.trend_degree, frequencies)
    return [1 / frequency for frequency in frequencies]


def _subtract(values: Floats, degree: int, frequencies: Sequence[float]) -> None:
    """Take off each signal's least-squares fit, over the steps at which it is known."""
    size = degree + 1 + 4 * len(frequencies)
    products, sums = np.zeros((len(values), size, size)), np.zeros((len(values), size, 1))
    for piece, basis in _pieces(values, degree, frequencies):
        missing = np.isnan(piece)
        sums[..., 0] += np.where(missing, 0, piece) @ basis.T
        products += basis @ basis.T
        for at in np.flatnonzero(missing.any(axis=1)):
            products[at] -= basis[:, missing[at]] @ basis[:, missing[at]].T
    weights = (np.linalg.pinv(products, 1e-10, hermitian=True) @ sums)[..., 0]
    for piece, basis in _pieces(values, degree, frequencies):
        piece -= weights @ basis


def _pieces(
    values: Floats, degree: int, frequencies: Sequence[float]
) -> Iterator[tuple[Floats, Floats]]:
    """Views of some steps, with the functions of time there. Whole, those outgrow the signals."""
    length, turns = values.shape[1], 2j * np.pi * np.array(frequencies)[:, None]
    first_waves = np.exp(turns * np.arange(min(length, _ROWS_AT_ONCE)))
    for start in range(0, length, _ROWS_AT_ONCE):
        piece = values[:, start : start + _ROWS_AT_ONCE]
        clock = (start + np.arange(piece.shape[1])) * 2 / (length - 1) - 1
        turned = first_waves[:, : len(clock)] * np.exp(turns * start)
        waves = np.vstack([turned.real, turned.imag])
        # Waves that grow with time absorb a small error in the frequency.
        trends = np.polynomial.legendre.legvander(clock, degree).T
        yield piece, np.vstack([trends, waves, waves * clock])


def _cycles(values: Floats, settings: Settings) -> list[float]:
    """Cycles per step of the narrow peaks in any signal's spectrum, the highest first."""
    length, bins = values.shape[1], settings.cycle_bins
    most = min(settings.most_cycles, length // settings.rows_per_cycle)
    if not most:
        return []
    size, window = max(1 << (length - 1).bit_length(), 2 * bins), np.hanning(length - 1)
    squares = np.arange(size // 2).clip(1) ** 2.0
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
        # Noise hides a drift from the whitening. Its power falls as the frequency squared.
        drift = np.median(((power - floor[0]) * squares)[1 : settings.drift_bins]).clip(0)
        heights = power / (floor.repeat(bins) + drift / squares)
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
