"""Chooses the checks on a series, and sets their limits from its normal samples.

A limit has two parts. White noise is known well, and gets a fixed number of deviations. Slow
wander is seen only a few times in a short training, so it gets Student's t for that few.
"""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams.watching.checks import (
    MAX_WINDOW,
    Check,
    Frozen,
    Jump,
    Noisy,
    Quiet,
    Samples,
    Shift,
    Spike,
    new_state,
)
from negent.dreams.watching.signals import Encoder, present, quantile

WINDOWS = (4, 12, MAX_WINDOW)
_DEVIATIONS = 6.5
"""A bell passes this once in 10^10 tries, which leaves room for errors in the estimates."""
_UNSEEN_WANDER = 0.15
"""Every real channel wanders by at least this many deviations of its noise."""
_MIN_SAMPLES = 10


def calibrate(series: Floats, encoder: Encoder) -> list[Check]:
    """The checks of a series' level, of its z, and of single samples."""
    samples = Samples(series, encoder.encode(series))
    steps = present(np.diff(samples.signals.level))
    noise = min(encoder.innovation, np.sqrt(np.square(steps).sum() / max(2 * len(steps), 1)))
    noise = max(noise, 0.29 * encoder.resolution, 0.3 * encoder.innovation)
    checks: list[Check] = []
    for window in WINDOWS:
        if len(present(samples.means("level", window))) < max(window, _MIN_SAMPLES):
            continue
        if encoder.drifts:
            checks += _jump(samples, window, noise)
        else:
            checks.append(_level(samples, window, noise, encoder))
        means = present(samples.means("bias", window))
        if len(encoder.filter) > 1 and len(means) >= max(window, _MIN_SAMPLES):
            limit = _limit(means, window, 1 / np.sqrt(window), _UNSEEN_WANDER)
            checks.append(Shift(limit, "bias", window, float(means.mean())))
    return checks + _variation(samples, encoder) + _spikes(samples, encoder)


def frozen(series: Floats) -> Frozen:
    """The check for a run of one value, far longer than any in training or than chance allows."""
    counts = np.diff(np.flatnonzero(np.diff(present(series), prepend=np.nan, append=np.nan))) - 1
    repeating = max(counts.sum() / (counts.sum() + len(counts)), 1e-3)
    return Frozen(float(max(8, 4 * counts.max(), -25 / np.log(repeating))))


def _student(freedom: float) -> float:
    """Student's t that is as rare as `_DEVIATIONS` of a bell, by Wallace's approximation."""
    return float(np.sqrt(freedom * np.expm1(min(_DEVIATIONS**2 / max(freedom - 0.5, 0.5), 50))))


def _correlation_time(values: Floats) -> float:
    values = values[-16384:]
    spectrum = np.fft.rfft(values - values.mean(), 2 * len(values))
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[: len(values)]
    correlations = covariances / (covariances[0] or 1)
    return float(2 * correlations[: np.argmax(correlations < 0.05)].sum() - 1)


def _limit(means: Floats, window: int, white: float, unseen: float) -> float:
    """How far window means may stray, if white noise alone would give a deviation of `white`."""
    wander = np.sqrt(max(means.var() - white**2, 0) + unseen**2)
    freedom = 1.5 * len(means) / max(_correlation_time(means), window)
    fast = _DEVIATIONS * white * np.sqrt(1 + window / len(means))
    limit = np.hypot(fast, min(_student(freedom), 10) * wander)
    return float(max(limit, 1.3 * np.abs(means - means.mean()).max()))


def _level(samples: Samples, window: int, noise: float, encoder: Encoder) -> Shift:
    means = present(samples.means("level", window))
    limit = _limit(means, window, noise / np.sqrt(window), _UNSEEN_WANDER * noise)
    if encoder.coarse:  # a held value is never more than one step from the truth
        limit = min(limit, np.abs(means - means.mean()).max() + 1.05 * encoder.resolution)
    return Shift(float(limit), "level", window, float(means.mean()))


def _jump(samples: Samples, window: int, noise: float) -> list[Check]:
    """The check whose reference has the longest memory that still keeps up with the drift."""
    means = present(samples.means("level", window))
    count, huge = len(means), 1e9
    errors = {
        memory: huge * present(Jump(huge, window, 1 / memory, 0.0).ratios(samples, new_state()))
        for memory in (max(count / 4, 1), max(count / 16, 1), 4, 1)
    }
    if len(errors[1]) < _MIN_SAMPLES:
        return []
    squares = {memory: np.square(error).mean() for memory, error in errors.items()}
    memory = max(m for m, square in squares.items() if square <= 1.25 * min(squares.values()))
    white = noise / np.sqrt(window)
    wander = np.sqrt(max(squares[memory] - white**2, 0))
    slow = min(_student(1.5 * count / (window + memory)), 3 * _DEVIATIONS) * wander
    limit = max(np.hypot(_DEVIATIONS * white, slow), 1.3 * errors[memory].max())
    lag = count // 4
    drift = np.sqrt(np.square(means[lag:] - means[:-lag]).mean()) / lag
    return [Jump(float(limit), window, 1 / memory, float(2 * drift + 8 * limit / count))]


def _variation(samples: Samples, encoder: Encoder) -> list[Check]:
    roots = np.cbrt(present(samples.means("noise", MAX_WINDOW)))
    if len(roots) < MAX_WINDOW:
        return []
    centre = float(roots.mean())
    limit = _limit(roots, MAX_WINDOW, 0.095, 0.1)
    flicker = np.cbrt(2 * (encoder.resolution / encoder.innovation) ** 2)
    checks: list[Check] = [Noisy(float(max(limit, flicker - centre)), centre)]
    quiet = max(_limit(roots, MAX_WINDOW, 0.095, 0.0), 1.3 * (centre - roots.min()))
    if encoder.resolution < encoder.innovation and quiet < centre:
        checks.append(Quiet(float(quiet), centre))
    return checks


def _spikes(samples: Samples, encoder: Encoder) -> list[Check]:
    """Limits from a power-law tail through the largest normal values, which errs on the high side."""
    checks: list[Check] = []
    for signal, unit in (("spike", encoder.innovation), ("jolt", 1.0)):
        sizes = present(getattr(samples.signals, signal))
        if len(sizes) < 4 * _MIN_SAMPLES:
            continue
        share = min(max(0.01, 20 / len(sizes)), 0.2)
        step = encoder.resolution * unit / encoder.innovation
        base = max(quantile(sizes, 1 - share), unit, step)
        exponent = min(np.log(np.maximum(sizes, base) / base).sum() / (share * len(sizes)), 1.0)
        limit = max(base * (share / 1e-7) ** exponent, 4 * base, 2 * sizes.max())
        checks.append(Spike(float(limit), signal))
    return checks
