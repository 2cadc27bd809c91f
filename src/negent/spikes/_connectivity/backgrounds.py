"""What a cross-correlogram looks like without a synapse: Gaussian process regression.

Shared rate changes, network bursts and rhythms give it a background. Each candidate (a "kind") is
a covariance at some depth (Rasmussen and Williams 2006). Most are fixed; one is learned.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.spikes._connectivity.lags import Lags
from negent.spikes._connectivity.stats import anscombe, gaussian

# Variances are rounded to a geometric grid, so that all pairs share a few tables.
_LEVELS_PER_DEPTH = 4
_LEVEL_RATIO = 2.5 ** (2 / _LEVELS_PER_DEPTH)
_LEVELS = np.append(0, _LEVEL_RATIO ** np.arange(-24, 41))
_FLAT = -99
_NEGLIGIBLE = 1e-7


def stabilise(counts: Floats, lags: Lags) -> Floats:
    """Counts with noise of variance 1: twice the root of their local level, plus their deviance
    from it. Unlike a plain root, this keeps the surprise of a few spikes where none are expected.
    """
    means = counts.mean(axis=-1, keepdims=True)
    level = counts @ lags.smoother
    level += (means - level) / (2 + 2 * means) + 1e-9
    deviance = counts * np.log(np.maximum(counts, 1e-9) / level) - counts + level
    signed = np.copysign(np.sqrt(2 * np.abs(deviance)), counts - level)
    return np.asarray(2 * np.sqrt(level) + signed)


class Modes(NamedTuple):
    """A covariance as orthonormal vectors [lag, mode], with the share of each that is put down to
    the background [level, mode].

    `overlaps` is [mode, response], and `precisions` [level, response] is half the inverse of what
    the background leaves of a response's squared length.
    """

    vectors: Floats
    shares: Floats
    overlaps: Floats
    precisions: Floats


def levels(means: Floats, depths: Ints | int) -> Ints:
    """Where the background's variance, mean count x depth^2, falls among `_LEVELS`."""
    nearest = np.searchsorted(_LEVELS, means / np.sqrt(_LEVEL_RATIO))
    shifted = np.clip(nearest + _LEVELS_PER_DEPTH * depths, 0, len(_LEVELS) - 1)
    return np.asarray(np.where(depths == _FLAT, 0, shifted))


class Backgrounds:
    """All kinds of background, without a correlogram's level and the lags `first`..`last`."""

    def __init__(
        self, lags: Lags, covariances: list[Floats], first: int = 0, last: int = 0
    ) -> None:
        self.lags, self.covariances = lags, covariances
        self.seen = ~lags.within(first, last)
        self.projection = np.diag(self.seen.astype(np.float64))
        self.projection -= np.outer(self.seen, self.seen) / self.seen.sum()
        self.shapes = self.projection @ lags.responses.shapes
        norms = (self.shapes**2).sum(axis=0) + 1e-6
        self.modes = []
        for covariance in covariances:
            variances, vectors = np.linalg.eigh(self.projection @ covariance @ self.projection)
            kept = variances > _NEGLIGIBLE * variances[-1] + 1e-12
            signal = np.outer(_LEVELS, variances[kept])
            vectors, shares = np.ascontiguousarray(vectors[:, kept]), signal / (1 + signal)
            overlaps = vectors.T @ self.shapes
            self.modes.append(
                Modes(vectors, shares, overlaps, 0.5 / (norms - shares @ overlaps**2))
            )
        # Rows of (covariance, depth).
        self.kinds = np.array([(0, _FLAT), *product(range(len(covariances)), lags.settings.depths)])

    def evidence(self, curves: Floats, means: Floats) -> Floats:
        """Log likelihood of each kind against the flat one, as [pair, kind]."""
        depths = np.array(self.lags.settings.depths)
        used, at = np.unique(levels(means[:, None], depths), return_inverse=True)
        columns, rows = [np.zeros((len(curves), 1))], np.arange(len(curves))[:, None]
        for modes in self.modes:
            shares = modes.shares[used]
            table = (curves @ modes.vectors) ** 2 @ shares.T + np.log1p(-shares).sum(axis=1)
            columns.append(table[rows, at] / 2)
        return np.hstack(columns)

    def whiten(self, curves: Floats, means: Floats, kinds: Ints) -> Floats:
        """Each curve less its likeliest background, which is the inverse covariance times it."""
        indices, depths = self.kinds[kinds].T
        rest, at = curves @ self.projection, levels(means, depths)
        for index in np.unique(indices):
            rows, modes = indices == index, self.modes[index]
            rest[rows] -= (
                modes.shares[at[rows]] * (curves[rows] @ modes.vectors)
            ) @ modes.vectors.T
        return rest

    def covariance(self, mean: float, kind: int) -> Floats:
        """That of one kind, for stabilised correlograms with this mean count."""
        index, depth = self.kinds[kind]
        return np.asarray(_LEVELS[levels(np.asarray(mean), depth)] * self.covariances[index])

    def baseline(self, counts: Floats, kind: int, hidden: Bools) -> Floats:
        """The background of one correlogram in counts, predicted from the lags not hidden."""
        seen = self.seen & ~hidden
        covariance = self.covariance(counts.mean(), kind)[:, seen] + 1e3
        roots = anscombe(counts[seen])
        weights = np.linalg.solve(covariance[seen] + np.eye(seen.sum()), roots - roots.mean())
        fitted = (roots.mean() + covariance @ weights) ** 2 / 4
        return np.asarray(np.maximum(fitted + np.mean(counts[seen] - fitted[seen]), 0.0))


def learned_covariances(curves: Floats, means: Floats, lags: Lags) -> list[Floats]:
    """How the curves of unconnected pairs vary beyond their noise, by principal components."""
    if not lags.settings.learn_backgrounds or len(curves) < lags.settings.sample[0]:
        return []
    # Damped, so that the pairs of one very active unit do not speak for all.
    weights = 1 / np.maximum(means, np.quantile(means, 0.75))
    weights /= weights.sum()
    centred, zero = curves.copy(), lags.reach
    centred[:, zero] = (curves[:, zero - 1] + curves[:, zero + 1]) / 2
    centred -= centred.mean(axis=1, keepdims=True)
    second = centred.T @ (weights[:, None] * centred)
    variances, vectors = np.linalg.eigh((second + second[::-1, ::-1]) / 2)
    # Marchenko and Pastur's edge: noise alone gives no greater variance.
    edge = (1 + np.sqrt(len(second) * np.sum(weights**2) / 2)) ** 2
    excess = np.where(variances > edge, variances - 1, 0) / (weights @ means)
    learned, matern = (vectors * excess) @ vectors.T, fixed_backgrounds(lags).covariances[-1]
    return [learned + lags.settings.slack * learned.max() * matern] if excess.any() else []


@lru_cache(maxsize=4)
def fixed_backgrounds(lags: Lags) -> Backgrounds:
    settings, steps = lags.settings, lags.axis / lags.step
    # Distances between absolute lags give even functions, which may have a cusp at 0.
    apart, mirrored = np.subtract.outer(steps, steps), np.subtract.outer(abs(steps), abs(steps))

    def local(distances: Floats, scale: float, extent: tuple[float, float]) -> Floats:
        envelope = gaussian(steps, extent[0] * scale)
        return np.outer(envelope, envelope) * gaussian(distances, extent[1] * scale)

    symmetric = [local(mirrored, scale, settings.extent) for scale in settings.scales]
    broad = local(apart, settings.kinks[1], settings.extent)
    rhythmic = [
        (local(apart, period, settings.coherence) * np.cos(2 * np.pi * apart / period) + broad) / 2
        for period in settings.rhythms
    ]
    # Matern 3/2, whose curves may have kinks anywhere.
    envelope, far = gaussian(steps, settings.kinks[0]), np.abs(apart) / settings.kinks[1]
    matern = np.outer(envelope, envelope) * (1 + far) * np.exp(-far)
    return Backgrounds(lags, [*symmetric, *rhythmic, matern])
