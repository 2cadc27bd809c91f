"""The steady Kalman gain of a forecast, by Kolmogorov's spectral factorisation."""

import numpy as np

from negent.core.arrays import Floats

_FREQUENCIES = 2**13


def kalman_gains(responses: Floats, tail: float, inner: Floats, outer: Floats) -> Floats:
    """What a surprise in one output adds to its forecast, as (candidates, ahead).

    Its loads are random walks: one enters with the controls, whose step `responses` are (ahead,
    controls), and one adds to the output. Their steps have the variances `inner` and `outer`, where
    a reading's noise has 1. Since loads last, the controller leaves no offset.
    """
    impulses = np.diff(responses, axis=0, prepend=0) / (np.abs(responses).max() + 1e-12)
    impulses[1:] -= tail * impulses[:-1]

    def power(series: Floats | list[float]) -> Floats:
        return np.asarray(np.abs(np.fft.rfft(series, _FREQUENCIES)) ** 2)

    # Through (1 - z)(1 - tail z), the loads and the noise together are a moving average.
    spectrum = inner[:, None] * power(impulses.T).sum(0)
    spectrum += power([1, -tail]) * (outer[:, None] + power([1, -1]))
    cepstrum = np.fft.irfft(np.log(spectrum + 1e-30))[:, : _FREQUENCIES // 2]
    cepstrum[:, 0] = 0
    average = np.fft.irfft(np.exp(np.fft.rfft(cepstrum, _FREQUENCIES)))[:, : len(responses) + 1]
    since = np.arange(len(responses) + 1) - np.arange(len(responses) + 1)[:, None]
    return np.asarray((average.cumsum(1) @ np.triu(tail ** np.abs(since)))[:, 1:])
