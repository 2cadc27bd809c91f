"""Strengths and echoes, by regression on the source's autocorrelogram (Spivak et al. 2022).

A correlogram is its background plus the response convolved with the source's autocorrelogram. So
bursts of the source repeat the response on both sides of it. These side lobes raise the apparent
background, and the left one looks like an edge back.
"""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.core.parallel import Pool
from negent.core.progress import Progress
from negent.spikes._connectivity.correlograms import Correlograms, Pair
from negent.spikes._connectivity.likelihood_ratio import NullModel
from negent.spikes._connectivity.pair_tests import PairTests
from negent.spikes._connectivity.strong_peaks import find_strong_peaks

_EDGES_PER_TASK = 64


class Strength(NamedTuple):
    """Spikes that one of the source adds at the `counted` lags, the standard error of that, and
    the spikes that the target has there anyway. The response was fitted in the `window`.
    """

    value: float
    error: float
    chance: float
    window: Bools
    counted: Bools


class Parts(NamedTuple):
    """A correlogram taken apart, by lag. The responses are `weights` times the correlogram.

    Other paths may leave peaks of their own, which only a wild background could follow.
    """

    responses: Floats
    lobes: Floats
    background: Floats
    weights: Floats
    covariance: Floats
    other_peaks: Bools


@dataclass(frozen=True, repr=False)
class Deconvolution:
    """`responding` marks the ordered pairs that have a peak or a trough, whatever its cause."""

    correlograms: Correlograms
    model: NullModel
    tests: PairTests
    responding: Bools

    def strength(self, pair: Pair, like: Strength | None = None) -> Strength:
        """In all lags that the response has, or in those of an earlier measurement."""
        window, parts = (like.window, self.parts(pair, like.window)) if like else self._search(pair)
        lags = self.model.lags
        # The margin of a window may reach into something else, such as a peak around lag 0.
        against = -2 * lags.settings.tail * np.sqrt(parts.covariance.diagonal())
        fits = parts.responses * np.sign(self.tests.z[pair]) > against
        counted = like.counted if like else window & (fits | self._tested(pair))
        contrast, (sources, targets) = counted[None] @ parts.weights, np.array(pair)[:, None]
        spread = self.model.dispersion(sources, targets, contrast / np.linalg.norm(contrast))[0]
        error = spread * np.sqrt(counted @ parts.covariance @ counted)
        totals = np.array([counted @ parts.responses, error, counted @ parts.background])
        value, error, chance = (totals / max(self.correlograms.spikes[pair], 1)).tolist()
        return Strength(value, error, chance, window, counted)

    def echo(self, pair: Pair) -> Floats:
        """What the response in the other direction leaves in this pair's correlogram."""
        back, lags = pair[::-1], self.model.lags
        responses = self.parts(back, self._tested(back)).responses * (lags.axis > 0)
        return np.asarray(self._spread(back) @ responses - responses)[::-1]

    def parts(self, pair: Pair, window: Bools) -> Parts:
        """The background and the side lobes each depend on the other, so this takes two turns."""
        return self._fit(pair, window, self._fit(pair, window))

    def _fit(self, pair: Pair, window: Bools, rough: Parts | None = None) -> Parts:
        """Generalised least squares, with a free height at each lag of the pair's responses."""
        model, lags, back = self.model, self.model.lags, pair[::-1]
        counts, dead = self.correlograms.between(*pair), int(self.tests.mask_last[pair])
        family, (sources, targets) = model.masked((-dead, dead)), np.array(pair)[:, None]
        free, design = window, self._spread(pair)
        if self.responding[back]:
            earlier = self._tested(back)[::-1] & family.seen
            free, design = free | earlier, np.where(earlier, self._spread(back)[::-1, ::-1], design)
        peaks = rough.other_peaks if rough else self._peaks(counts, family.seen)
        design, kept = design[:, free], family.seen & ~peaks & ~free
        lobes = rough.lobes if rough else np.zeros(len(counts))
        guess = rough.background if rough else np.interp(lags.axis, lags.axis[kept], counts[kept])

        rest = np.where(kept, np.maximum(counts - lobes, 0), guess)[None]
        evidence = family.evidence(model.curves(rest, sources, targets), rest.mean(axis=1))
        level = rest[0] @ lags.smoother + 0.5
        shared = family.covariance(rest.mean(), int(np.argmax(evidence + model.prior)))
        shared = shared * np.sqrt(np.outer(level, level)) + 1e3 * level.mean()
        noise = np.where(free, counts + 0.5, np.where(kept, np.maximum(level + lobes, 0.5), 1e9))
        unsure = lags.settings.unsure_lobes * lobes * [lags.axis < 0, lags.axis > 0]
        whole = shared + unsure.T @ unsure + np.diag(noise)

        whitened = np.linalg.solve(whole, np.column_stack([counts, design]))
        covariance, weights = np.zeros((2, *whole.shape))
        covariance[np.ix_(free, free)] = inverse = np.linalg.inv(design.T @ whitened[:, 1:])
        weights[free] = inverse @ whitened[:, 1:].T
        responses = weights @ counts
        background = np.maximum(shared @ (whitened @ np.append(1, -responses[free])), 0)
        lobes = design @ responses[free] - responses
        return Parts(responses, lobes, background, weights, covariance, peaks)

    def _peaks(self, counts: Floats, seen: Bools) -> Bools:
        sides = np.array([counts, counts[::-1]])
        rows, removed, _ = find_strong_peaks(sides, np.full(2, np.inf), self.model.lags, seen)
        sides[rows] = removed
        return np.asarray((sides[0] != counts) | (sides[1, ::-1] != counts))

    def _search(self, pair: Pair) -> tuple[Bools, Parts]:
        """Side lobes that stand out of the noise have misled the first fit, so it starts afresh."""
        rough = self._fit(pair, self._tested(pair))
        window = self._window(pair, rough)
        if np.any(rough.lobes**2 > rough.background + 1):
            rough = self.parts(pair, window)
            window = self._window(pair, rough)
        return window, self._fit(pair, window, rough)

    def _tested(self, pair: Pair) -> Bools:
        return self.model.lags.within(*self.tests.window(pair, self.model.lags))

    def _window(self, pair: Pair, parts: Parts) -> Bools:
        """The lags of the response that fits best without the side lobes, and of its tails."""
        lags, dead = self.model.lags, int(self.tests.mask_last[pair])
        (first, last), options = self.tests.window(pair, lags), lags.responses
        excess = self.correlograms.between(*pair) - parts.background - parts.lobes
        z = np.sign(self.tests.z[pair]) * excess / np.sqrt(parts.background + 1)
        near = (options.starts <= last) & (options.ends >= first) & (options.starts > dead)
        best = np.argmax(np.where(near, z @ options.shapes / options.norms, -np.inf))
        core = lags.within(options.starts[best], options.ends[best])
        raised = core | (z > lags.settings.tail)
        runs = np.cumsum(~raised)
        first, last = lags.axis[raised & (runs == runs[core][0])][[0, -1]].tolist()
        # A tail goes on after it has sunk into the noise.
        return lags.within(max(first - lags.step, dead + 1), last + lags.step)

    def _spread(self, pair: Pair) -> Floats:
        """What a response at each lag leaves in the correlogram, as [lag, lag of the response].

        An evoked spike also has the target's usual aftermath: a rest, and perhaps a burst.
        """
        lags = self.model.lags
        if not lags.settings.deconvolution:
            return np.eye(len(lags.axis))
        source, target = self.correlograms.autocorrelograms[list(pair)]
        kernel = np.convolve(source, np.where(lags.axis > 0, target, lags.axis == 0))
        return np.lib.stride_tricks.sliding_window_view(kernel, len(lags.axis))[:, ::-1]


def measure_strengths(
    evidence: Deconvolution, edges: Bools, pool: Pool, progress: Progress
) -> dict[Pair, Strength]:
    pairs = [(source, target) for source, target in np.argwhere(edges).tolist()]
    tasks = [pairs[at : at + _EDGES_PER_TASK] for at in range(0, len(pairs), _EDGES_PER_TASK)]
    measured = pool.each("strengths", _measure, evidence, tasks, progress)
    return dict(zip(pairs, chain.from_iterable(measured), strict=True))


def _measure(evidence: Deconvolution, pairs: list[Pair]) -> list[Strength]:
    return list(map(evidence.strength, pairs))
