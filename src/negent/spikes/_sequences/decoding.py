"""Cross-validated decoding of the condition, and permutation tests of selectivity."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from negent.core.arrays import Bools, Floats, Ints
from negent.spikes._sequences.settings import Settings
from negent.spikes.recording.recording import Recording
from negent.spikes.recording.trials import Trials

_SHUFFLES_AT_ONCE = 250


class Phases(NamedTuple):
    """Each spike's trial and unit, its time as a share of the trial, and its value."""

    trials: Ints
    rows: Ints
    shares: Floats
    values: Floats


def phases(recording: Recording, trials: Trials) -> Phases:
    """The spikes within trials, each trial stretched to the length 1."""
    times, at = recording.times + (recording.bin_width or 0) / 2, trials.at(recording.times)
    rows = np.repeat(np.arange(len(recording.units)), np.diff(recording.offsets))
    shares = (times - trials.spans[at, 0]) / np.diff(trials.spans)[at, 0]
    values = np.ones(len(times)) if recording.values is None else recording.values
    inside = at >= 0
    return Phases(at[inside], rows[inside], shares[inside].clip(0, 1 - 1e-9), values[inside])


def patterns(recording: Recording, trials: Trials, settings: Settings) -> Floats:
    """[trial, unit, bin]: the root of the count in each part of a trial, over its Fano factor."""
    spikes, size = (
        phases(recording, trials),
        (len(trials), len(recording.units), settings.trial_bins),
    )
    cells = np.ravel_multi_index(
        (spikes.trials, spikes.rows, (spikes.shares * size[2]).astype(int)), size
    )
    counts = np.bincount(cells, spikes.values, np.prod(size)).reshape(size)
    means = counts.mean(axis=(0, 2))
    fano = counts.var(axis=(0, 2)) / means.clip(1e-300)
    least = 0.01 * means + 1e-300 if recording.holds_traces else 1
    return np.asarray(np.sqrt(counts / np.maximum(fano, least)[:, None]))


def left_out_likelihoods(counts: Floats, codes: Ints, settings: Settings) -> Floats:
    """[trial, condition]: the log likelihood ratio under a multinomial template fitted without it.

    `counts` is [trial, unit, bin]. Templates are smoothed over bins and drawn towards the mean of
    all conditions. The ratio is against units that fire evenly, at their mean rates.
    """
    bins = np.arange(counts.shape[2])
    blur = np.exp(-0.5 * ((bins[:, None] - bins) / settings.trial_blur) ** 2)
    smooth = (counts @ (blur / blur.sum(axis=0))).reshape(len(counts), -1)
    even = np.repeat(counts.mean(axis=(0, 2)), len(bins)) + 1e-9
    flat, sums = counts.reshape(len(counts), -1), np.zeros((codes.max() + 1, smooth.shape[1]))
    np.add.at(sums, codes, smooth)

    def log_ratios(totals: Floats) -> Floats:
        shrunk = totals + settings.trial_prior * even
        return np.asarray(np.log(shrunk / shrunk.sum(axis=1, keepdims=True) * even.sum() / even))

    ratios = flat @ log_ratios(sums).T
    ratios[np.arange(len(codes)), codes] = np.sum(
        flat * log_ratios((sums[codes] - smooth).clip(0)), axis=1
    )
    return ratios


def guesses_from_events(counts: Floats, codes: Ints, settings: Settings) -> Ints:
    """Each trial's condition, by naive Bayes on which sequences it has more of than most trials."""
    has = counts > counts.mean(axis=0)
    answers = np.hstack([has, ~has]).astype(np.float64)[..., None]
    return np.asarray(left_out_likelihoods(answers, codes, settings).argmax(axis=1))


def is_better(first: Bools, second: Bools, level: float) -> bool:
    """McNemar's exact test, that the first decoder is right on more trials."""
    only_first, only_second = np.count_nonzero(first & ~second), np.count_nonzero(second & ~first)
    return bool(only_first > 0 and bdtr(only_second, only_first + only_second, 0.5) <= level)


def preference_p(values: Floats, codes: Ints, seed: int, settings: Settings) -> float:
    """The p that the trials of some condition have higher values."""
    sizes, centred = np.bincount(codes), values - values.mean()
    errors = np.sqrt(sizes * (1 - sizes / len(codes)))

    def statistic(labels: Ints) -> Floats:
        cells = labels + len(sizes) * np.arange(len(labels))[:, None]
        sums = np.bincount(cells.ravel(), np.tile(centred, len(labels))).reshape(len(labels), -1)
        return np.asarray(np.max(sums / errors, axis=1))

    nulls = np.concatenate(list(map(statistic, _shuffles(codes, seed, settings))))
    return _rank(float(statistic(codes[None])[0]), nulls)


def embedding(counts: Floats) -> Floats:
    """Each trial as a point, such that the product of two says how alike they are."""
    points = counts.reshape(len(counts), -1).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
    points -= points.mean(axis=0)
    if points.shape[1] <= len(points):
        return np.asarray(points)
    squares, axes = np.linalg.eigh(points @ points.T)  # the same products, in fewer dimensions
    return np.asarray(axes * np.sqrt(squares.clip(0)))


def likeness_p(points: Floats, chosen: Bools, seed: int, settings: Settings) -> float:
    """The p that the chosen trials, as the points of `embedding`, are so alike."""
    selves = np.square(points).sum(axis=1)

    def statistic(labels: Ints) -> Floats:
        masks = labels.astype(np.float32)
        return np.asarray(np.square(masks @ points).sum(axis=1) - masks @ selves)

    codes = chosen.astype(np.int64)
    nulls = np.concatenate(list(map(statistic, _shuffles(codes, seed, settings))))
    return _rank(float(statistic(codes[None])[0]), nulls)


def _shuffles(codes: Ints, seed: int, settings: Settings) -> Iterator[Ints]:
    generator = np.random.default_rng(seed)
    for done in range(0, settings.shuffles, _SHUFFLES_AT_ONCE):
        count = min(_SHUFFLES_AT_ONCE, settings.shuffles - done)
        yield generator.permuted(np.tile(codes, (count, 1)), axis=1)


def _rank(actual: float, nulls: Floats) -> float:
    return (1 + int(np.sum(nulls >= actual - 1e-5 * np.abs(nulls).max()))) / (1 + len(nulls))
