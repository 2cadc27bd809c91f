"""One calibration for every view: limits from the highest means that normal rows gave."""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams._watch.generators import trailing_means
from negent.dreams._watch.layout import WINDOWS
from negent.dreams._watch.settings import Settings


def peak(values: Floats, settings: Settings) -> float:
    """The third highest of the blocks' maxima, or lower among many, so that dirt does no harm."""
    maxima = np.sort(np.maximum.reduceat(values, np.arange(0, len(values), settings.block)))
    rank = min(2 + len(maxima) // 8, max(3, round(settings.rank_share * len(maxima))))
    return max(float(maxima[-min(rank, len(maxima))]), 0.0)


def margin(samples: int, channels: int, settings: Settings) -> float:
    unseen = np.log1p(settings.horizon * channels / samples)
    return float(settings.margin + settings.margin_growth * unseen)


def limits(signal: Floats, channels: int, settings: Settings, doubt: float = 1.0) -> Floats:
    """The limits up and down of the signal's means, as (windows, 2).

    A limit is the normal peak with a margin, and at least what Gaussian noise would reach. Those
    of the two long windows are widened by `doubt`.
    """
    signal = signal[signal == signal]
    found, sizes, least = np.full((len(WINDOWS), 2), np.inf), list[float](), 0.0
    if len(signal) < settings.drift_blocks:
        return found
    for w, window in enumerate(WINDOWS):
        means = trailing_means(signal, window)
        sizes.append(float(np.sqrt(means @ means)) + 1e-300)
        # A longer mean is no steadier than white noise's, or than the last step foretells.
        kept = sizes[-1] / sizes[0] if w < 2 else (sizes[-2] / sizes[-3]) ** settings.chain
        least = max(least * min(max(kept, 0.5), 1), reach(means, channels / window, settings))
        peaks = np.array([peak(means, settings), peak(-means, settings)])
        found[w] = np.maximum(peaks * margin(len(signal), channels, settings), least)
        found[w] *= 1 + settings.few_looks * window / len(signal)
    found[2:] *= doubt
    return np.maximum.accumulate(found[::-1])[::-1]  # a short mean rides on the longer ones


def reach(signal: Floats, tests: float, settings: Settings) -> float:
    """How far Gaussian noise would go beyond the 80% quantile. Hard bounds leave it little room."""
    sizes = np.sort(np.abs(signal[:: 1 + len(signal) // settings.fit_rows]))
    usual, high = sizes[int(0.8 * len(sizes))], sizes[int(0.99 * len(sizes))]
    sizes = np.minimum(sizes, high)
    spread = min(np.sqrt(sizes @ sizes / len(sizes)), settings.bounded * (high - usual))
    return float(usual + spread * (np.sqrt(2 * np.log(settings.rarity * tests)) - 1.28))


def doubt(values: Floats, settings: Settings) -> float:
    """The room for moves that a few samples of a slow, smooth channel cannot have shown."""
    variance = values.var() + 1e-300
    smooth = max(1 - np.diff(values).var() / 2 / variance, 0) ** settings.smooth
    slow = _blocks(values, min(settings.drift_blocks, len(values))).mean(axis=1).var() / variance
    return float(1 + settings.doubt * smooth * slow * lack_of(values, settings))


def tail_factor(sizes: Floats, channels: int, settings: Settings) -> float:
    """How much further than its normal peak a lone sample may go, by Hill's (1975) power law."""
    top = np.sort(np.append(sizes, [0, 0]))[-max(int(settings.tail_share * len(sizes)), 10) - 1 :]
    exponent = np.log(top[1:] / top[0]).mean() if top[0] > 0 else 1.0
    return float(max(settings.rarity * channels / max(len(sizes), 1), 1) ** min(exponent, 1))


def drift(signal: Floats, rows: int, settings: Settings) -> tuple[float, float]:
    """How far a signal may wander: by the root of the rows, and by the rows. Zeros if it does not.

    It wanders if neighbouring blocks differ little beside its whole spread (von Neumann, 1941).
    A signal that only switches between modes keeps its lows or its highs, and gets no allowance.
    """
    signal = signal[signal == signal]
    if len(signal) < 2 * settings.drift_blocks:
        return 0.0, 0.0
    means, lack = _blocks(signal, settings.drift_blocks).mean(axis=1), lack_of(signal, settings)
    squares = np.square(np.diff(means)).mean()
    white = np.square(np.diff(signal)).mean() / 2 * len(means) / len(signal)
    steady = squares / 2 / np.interp(lack, [0, 1], settings.drifting)
    if not max(steady, settings.over_white * white) < means.var():
        return 0.0, 0.0
    edges = np.quantile(_blocks(signal, settings.folds), [0.1, 0.9], axis=1)
    most = settings.wander * edges.std(axis=1).min()
    walk = min(settings.walk * np.sqrt(1.5 * squares * len(means)), most)
    slope = abs(np.polyfit(np.linspace(0, 1, len(means)), means, 1)[0])
    return walk * (1 + lack**2) / np.sqrt(rows), min(settings.trend * slope, most) / rows


def lack_of(values: Floats, settings: Settings) -> float:
    """1 for a few samples, and near 0 for many."""
    return min(settings.few_rows / len(values), 1.0)


def _blocks(values: Floats, count: int) -> Floats:
    return values[len(values) % count :].reshape(count, -1)
