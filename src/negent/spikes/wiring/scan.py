"""The first test: does a correlogram hold a response that no likely background explains?"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.spikes.wiring.background import (
    Backgrounds,
    fit_prior,
    fixed_backgrounds,
    learned_covariances,
    levels,
    stabilise,
)
from negent.spikes.wiring.correlograms import Correlograms
from negent.spikes.wiring.discovery import discovery_threshold
from negent.spikes.wiring.lags import Lags
from negent.spikes.wiring.latencies import Latencies, find_latencies

Blind = tuple[int, int]

_PRIOR_PAIRS = 1000
# Kinds this many nats less likely than the best are tried only for pairs that show something.
_REACH = 1.0
_WORTH_A_LOOK = 2.8
# Pairs with a response this surprising, in nats, do not teach what a background is.
_CLEAR = 3.5
# In standard deviations: of a response, and of a single lag above the median of those around it.
_BEYOND_DOUBT, _TOWERING = 4.5, 7.0
_MEDIAN_STEPS = 8


class Fit(NamedTuple):
    """Per ordered pair: the signed evidence in standard deviations, and what gives it."""

    z: Floats
    response: Ints
    kind: Ints


@dataclass(frozen=True, repr=False)
class Scanner:
    """The backgrounds of one recording, how common each kind is, and its units' spectra."""

    backgrounds: Backgrounds
    prior: Floats
    weights: Floats
    spectra: Floats
    latencies: Latencies | None
    _blinded: dict[Blind, Backgrounds] = field(default_factory=dict)

    @property
    def lags(self) -> Lags:
        return self.backgrounds.lags

    def blind_to(self, blind: Blind) -> Backgrounds:
        if blind == (0, 0):
            return self.backgrounds
        if blind not in self._blinded:
            self._blinded[blind] = Backgrounds(self.lags, self.backgrounds.covariances, *blind)
        return self._blinded[blind]

    def curves(self, counts: Floats, sources: Array, targets: Array) -> Floats:
        """Correlograms as the backgrounds describe them."""
        curves = stabilise(counts, self.lags)
        if self.latencies is None:
            return curves
        return self.latencies.remove_kinks(curves, counts, sources, targets)

    def scan(self, counts: Floats, sources: Array, targets: Array, blind: Blind = (0, 0)) -> Fit:
        """Test source -> target in each correlogram, without a look at the `blind` lags."""
        family = self.blind_to(blind)
        means = counts.mean(axis=1)
        curves = self.curves(counts, sources, targets)
        fit = _fit(family, self.prior, self.weights, curves, means)
        # No response fits a towering peak exactly, so a sharp background would take most of it.
        rows = np.flatnonzero(np.abs(fit.z) > _BEYOND_DOUBT)
        towers, razed = _without_towers(counts[rows], self.lags, family.seen)
        rows, razed = rows[towers], razed[towers]
        odds = family.evidence(self.curves(razed, sources[rows], targets[rows]), means[rows])
        odds += self.prior
        tried = odds == odds.max(axis=1, keepdims=True)
        again = _best_responses(family, self.weights, curves[rows], means[rows], 0 * odds, tried)
        fit.z[rows], fit.response[rows], fit.kind[rows] = again
        spread = self.dispersion(sources, targets, self.contrasts(family, means, fit))
        return fit._replace(z=fit.z / spread)

    def surprises(self, z: Floats, responses: Ints) -> Floats:
        return _surprises(z, responses, self.weights)

    def contrasts(self, family: Backgrounds, means: Floats, fit: Fit) -> Floats:
        """The weights over lags that measure each pair's response in standard deviations."""
        shapes = self.lags.responses.shapes.T[fit.response] * family.seen
        weights = family.whiten(shapes, means, fit.kind)
        return np.asarray(weights / np.sqrt((weights * shapes).sum(axis=1, keepdims=True) + 1e-12))

    def dispersion(self, sources: Array, targets: Array, contrasts: Floats) -> Floats:
        """How much wider than Poisson each contrast scatters, as units fire in clusters."""
        size = 2 * (self.spectra.shape[1] - 1)
        power = np.abs(np.fft.rfft(contrasts, size)) ** 2
        extra = (power * (self.spectra[sources] * self.spectra[targets] - 1)).sum(axis=1)
        return np.asarray(np.sqrt(1 + np.maximum(2 * extra / size, 0)))


def learn_scanner(correlograms: Correlograms, lags: Lags) -> Scanner:
    """Learn from a spread of pairs which backgrounds and responses this recording has."""
    firsts, seconds = np.nonzero(np.triu(correlograms.later[:, :, 1:].any(axis=2), 1))
    stride = -(-len(firsts) // _PRIOR_PAIRS) or 1
    firsts, seconds = firsts[::stride], seconds[::stride]
    sources, targets = np.append(firsts, seconds), np.append(seconds, firsts)
    both = correlograms.between(sources, targets)
    fixed, default = fixed_backgrounds(lags), np.tile(lags.responses.weights / 2, (2, 1))
    spectra = np.abs(np.fft.rfft(correlograms.clustering(), 1 << (2 * lags.reach).bit_length()))
    scanner = Scanner(fixed, np.empty(0), default, spectra, find_latencies(correlograms, lags))
    curves, means = scanner.curves(both[: len(firsts)], firsts, seconds), both.mean(axis=1)
    means = means[: len(firsts)]
    scanner = replace(scanner, prior=fit_prior(fixed.evidence(curves, means)))
    # Connected pairs would pass their synapses off as backgrounds, so they are weeded out.
    for learns in (False, True, True):
        z, responses, _ = scanner.scan(both, sources, targets)
        clean = scanner.surprises(z, responses).reshape(2, -1).max(axis=0) < _CLEAR
        # Judged by the default weights, so that weights cannot talk themselves into an edge.
        p = np.exp(-_surprises(z, responses, default))
        found = (p <= discovery_threshold(p, 0.01)) & (abs(z) >= np.roll(abs(z), len(firsts)))
        learned = learned_covariances(curves[clean], means[clean], fixed) if learns else []
        family = Backgrounds(lags, fixed.covariances + learned) if learned else fixed
        scanner = replace(
            scanner,
            backgrounds=family,
            prior=fit_prior(family.evidence(curves[clean], means[clean])),
            weights=lags.responses.adapted(responses[found], np.sign(z[found])),
            _blinded={},
        )
    return scanner


def _surprises(z: Floats, responses: Ints, weights: Floats) -> Floats:
    """Minus the log of the one-sided p-value, weighted for the choice among responses."""
    halves = (np.abs(z) / math.sqrt(2)).ravel().tolist()
    # Past 25 the tail underflows, and its asymptotic form is exact enough.
    tails = [
        -math.log(math.erfc(x)) if x < 25 else x * x + math.log(x * math.sqrt(math.pi))
        for x in halves
    ]
    return np.asarray(np.reshape(tails, z.shape) + np.log(2 * weights)[(z < 0) * 1, responses])


def _without_towers(counts: Floats, lags: Lags, seen: Bools) -> tuple[Bools, Floats]:
    """Which correlograms have a narrow peak that is clear of lag 0, and all without that peak."""
    half = _MEDIAN_STEPS * lags.step
    padded = np.pad(counts, [(0, 0), (half, half)], "edge")
    level = np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * half + 1, 1), axis=2)
    rises = 2 * (np.sqrt(counts + 0.375) - np.sqrt(level + 0.375))
    causal = seen & (lags.axis > 0) & (lags.axis <= lags.longest)
    heights, tops = (rises * causal).max(axis=1), (rises * causal).argmax(axis=1)
    towers = heights > np.maximum(2 * rises[:, lags.reach], _TOWERING)
    runs = np.cumsum((rises < 1) | (lags.axis <= 0), axis=1)
    is_peak = runs == np.take_along_axis(runs, tops[:, None], axis=1)
    return towers, np.where(is_peak & (lags.axis > 0), level, counts)


def _fit(family: Backgrounds, prior: Floats, weights: Floats, curves: Floats, means: Floats) -> Fit:
    odds = family.evidence(curves, means) + prior
    odds -= odds.max(axis=1, keepdims=True)
    likely = (odds > -_REACH) | (prior == prior.max())
    fit = _best_responses(family, weights, curves, means, odds, likely)
    rows = np.flatnonzero(np.abs(fit.z) > _WORTH_A_LOOK)
    common = likely[rows] | (odds[rows] > -5) | (prior > prior.max() - 4)
    closer = _best_responses(family, weights, curves[rows], means[rows], odds[rows], common)
    fit.z[rows], fit.response[rows], fit.kind[rows] = closer
    return fit


def _best_responses(
    family: Backgrounds, weights: Floats, curves: Floats, means: Floats, odds: Floats, tried: Bools
) -> Fit:
    """The likelihood ratio of the best background with a response to the best one without."""
    options = family.lags.responses
    shapes = family.blind @ options.shapes
    plain, norms = curves @ shapes, (shapes**2).sum(axis=0) + 1e-6
    bonus = np.where(family.seen[options.starts + family.lags.reach], np.log(weights), -1e9)
    count = len(curves)
    best = np.full(count, -1e8)
    fit = Fit(np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.int64))
    for kind in np.flatnonzero(tried.any(axis=0)):
        rows = np.flatnonzero(tried[:, kind])
        index, depth = family.kinds[kind]
        modes = family.modes[index]
        overlaps = modes.vectors.T @ shapes
        used, level = np.unique(levels(means[rows], depth), return_inverse=True)
        shares = modes.shares[used]
        sizes = plain[rows] - (shares[level] * (curves[rows] @ modes.vectors)) @ overlaps
        gains = sizes * sizes * (0.5 / (norms - shares @ overlaps**2))[level]
        ranks = gains + np.where(sizes < 0, bonus[1], bonus[0])
        chosen = np.argmax(ranks, axis=1)
        at = np.arange(len(rows)), chosen
        gain = gains[at] + odds[rows, kind]
        rank = ranks[at] + odds[rows, kind]
        better = rank > best[rows]
        rows = rows[better]
        best[rows] = rank[better]
        fit.z[rows] = np.copysign(np.sqrt(2 * np.maximum(gain, 0)), sizes[at])[better]
        fit.response[rows], fit.kind[rows] = chosen[better], kind
    return fit
