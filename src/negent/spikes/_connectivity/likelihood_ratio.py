"""The likelihood ratio test of a response against the backgrounds, with empirical Bayes priors."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.spikes._connectivity._kernels import improve_fits
from negent.spikes._connectivity.backgrounds import (
    Backgrounds,
    fixed_backgrounds,
    learned_covariances,
    levels,
    stabilise,
)
from negent.spikes._connectivity.correlograms import Correlograms
from negent.spikes._connectivity.lags import Lags
from negent.spikes._connectivity.latencies import Latencies, find_latencies
from negent.spikes._connectivity.stats import mixture_weights
from negent.spikes._connectivity.strong_peaks import find_strong_peaks
from negent.spikes.fdr import discovery_threshold

Mask = tuple[int, int]
"""The first and the last lag that a test leaves out."""


class Fit(NamedTuple):
    """Per ordered pair: the signed evidence in standard deviations, and what gives it."""

    z: Floats
    response: Ints
    kind: Ints


@dataclass(frozen=True, repr=False)
class NullModel:
    """A recording's backgrounds and their log `prior`, its responses' `weights` as [sign,
    response], and its units' power `spectra`.
    """

    lags: Lags
    backgrounds: Backgrounds
    prior: Floats
    weights: Floats
    spectra: Floats
    latencies: Latencies | None
    _masked: dict[Mask, Backgrounds] = field(default_factory=dict, init=False)

    def masked(self, mask: Mask) -> Backgrounds:
        if mask != (0, 0) and mask not in self._masked:
            self._masked[mask] = Backgrounds(self.lags, self.backgrounds.covariances, *mask)
        return self._masked.get(mask, self.backgrounds)

    def curves(self, counts: Floats, sources: Array, targets: Array) -> Floats:
        """Correlograms as the backgrounds describe them."""
        curves = stabilise(counts, self.lags)
        if self.latencies is None:
            return curves
        return self.latencies.remove_kinks(curves, counts, sources, targets)

    def test(self, counts: Floats, sources: Array, targets: Array, mask: Mask = (0, 0)) -> Fit:
        """Test source -> target in each correlogram."""
        family, settings = self.masked(mask), self.lags.settings
        curves, means = self.curves(counts, sources, targets), counts.mean(axis=1)
        odds = family.evidence(curves, means) + self.prior
        odds -= odds.max(axis=1, keepdims=True)
        rarity = self.prior.max() - self.prior
        likely = (odds > -settings.first_look[0]) | (rarity == 0)
        fit = best_responses(family, self.weights, curves, means, odds, likely)

        def again(rows: Ints, odds: Floats, tried: Bools) -> None:
            better = best_responses(family, self.weights, curves[rows], means[rows], odds, tried)
            fit.z[rows], fit.response[rows], fit.kind[rows] = better

        rows = np.flatnonzero(np.abs(fit.z) > settings.first_look[1])
        posterior, prior = settings.second_look
        again(rows, odds[rows], (odds[rows] > -posterior) | (rarity < prior))
        for sign in (-1, 1):  # beside a trough, the first look may have found a peak
            rows, removed, _ = find_strong_peaks(counts, sign * abs(fit.z), self.lags, family.seen)
            odds = family.evidence(self.curves(removed, sources[rows], targets[rows]), means[rows])
            odds += self.prior
            again(rows, 0 * odds, odds == odds.max(axis=1, keepdims=True))
        spread = self.dispersion(sources, targets, self.contrasts(family, means, fit))
        return fit._replace(z=fit.z / spread)

    def contrasts(self, family: Backgrounds, means: Floats, fit: Fit) -> Floats:
        """The weights over lags that measure each pair's response in standard deviations."""
        shapes = self.lags.responses.shapes.T[fit.response] * family.seen
        weights = family.whiten(shapes, means, fit.kind)
        return np.asarray(weights / np.sqrt((weights * shapes).sum(axis=1, keepdims=True) + 1e-12))

    def dispersion(self, sources: Array, targets: Array, contrasts: Floats) -> Floats:
        """How much wider than Poisson each contrast scatters, as units fire in clusters."""
        size = 2 * (self.spectra.shape[1] - 1)
        power = np.abs(np.fft.rfft(contrasts, size)) ** 2 * self.lags.settings.overdispersion
        extra = (power * (self.spectra[sources] * self.spectra[targets] - 1)).sum(axis=1)
        return np.asarray(np.sqrt(1 + np.maximum(2 * extra / size, 0)))


def learn_null_model(correlograms: Correlograms, lags: Lags) -> NullModel:
    """Learn from a spread of pairs which backgrounds and responses this recording has."""
    settings, default = lags.settings, lags.responses.weights
    pairs = np.array(np.nonzero(np.triu(correlograms.later[:, :, 1:].any(axis=2), 1)))
    pairs = pairs[:, :: -(-pairs.shape[1] // settings.sample[1]) or 1]
    count, (sources, targets) = pairs.shape[1], np.hstack([pairs, pairs[::-1]])
    counts, fixed = correlograms.between(sources, targets), fixed_backgrounds(lags)
    spectra = np.fft.rfft(correlograms.autocorrelograms, 1 << (2 * lags.reach).bit_length())
    latencies = find_latencies(correlograms, lags) if settings.latencies else None
    model = NullModel(lags, fixed, np.empty(0), default, np.abs(spectra), latencies)
    curves, means = model.curves(counts[:count], *pairs), counts[:count].mean(axis=1)

    def prior(family: Backgrounds, rows: Bools | slice) -> Floats:
        evidence = family.evidence(curves[rows], means[rows])
        return mixture_weights(evidence, (1 + settings.odd_pairs * count) / len(family.kinds))

    model = replace(model, prior=prior(fixed, slice(None)))
    for _ in range(2):  # connected pairs would pass their synapses off as backgrounds
        z, responses, _ = model.test(counts, sources, targets)
        clean = surprises(z, responses, model.weights).reshape(2, -1).max(0) < settings.unconnected
        learned = learned_covariances(curves[clean], means[clean], lags)
        family = Backgrounds(lags, fixed.covariances + learned) if learned else fixed
        weights = _adapted_weights(z, responses, lags) if settings.adapt_responses else default
        model = replace(model, backgrounds=family, prior=prior(family, clean), weights=weights)
    if count and settings.overlaps:
        model = replace(model, weights=model.weights / _distinct_share(model, np.median(means)))
    return model


def _distinct_share(model: NullModel, mean: float) -> float:
    """Similar responses are fooled by the same noise, so a sum of their p-values counts it twice.

    This is the share that is left once each has lost its overlap with one of more weight (Hunter
    1976), under the commonest background.
    """
    shapes = model.lags.responses.shapes.T
    kinds = np.full(len(shapes), model.prior.argmax())
    products = model.backgrounds.whiten(shapes, np.full(len(shapes), mean), kinds) @ shapes.T
    correlations = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    spreads, share = np.sqrt(np.maximum(1 - correlations**2, 1e-9)), 0.0
    for weights in model.weights:
        ranks, limits = weights.argsort().argsort(), -ndtri(weights * model.lags.settings.overlaps)
        overlaps = ndtr((correlations * (limits + 1 / limits)[:, None] - limits) / spreads)
        share += weights @ (1 - np.max(overlaps * (ranks > ranks[:, None]), axis=1))
    return float(share)


def _adapted_weights(z: Floats, responses: Ints, lags: Lags) -> Floats:
    """Clear edges are judged by the default weights, which cannot talk themselves into one."""
    shapes, _, _, default, norms = lags.responses
    p = np.exp(-surprises(z, responses, default))
    found = (p <= discovery_threshold(p, 0.01)) & (abs(z) >= np.roll(abs(z), len(z) // 2))
    units = shapes / norms
    alike = np.exp((units.T[responses[found]] @ units - 1) / lags.settings.likeness)
    votes = np.array([z[found] > 0, z[found] < 0]) @ (alike / alike.sum(axis=1, keepdims=True))
    weights = votes + np.dot(lags.settings.default_votes, (1, found.sum())) * default
    return np.asarray(weights / weights.sum())


def surprises(z: Floats, responses: Ints, weights: Floats) -> Floats:
    """Minus the log of the one-sided p-value, with a weighted Bonferroni correction."""
    return np.asarray(np.log(weights)[(z < 0) * 1, responses] - log_ndtr(-np.abs(z)))


def best_responses(
    family: Backgrounds, weights: Floats, curves: Floats, means: Floats, odds: Floats, tried: Bools
) -> Fit:
    """The likelihood ratio of the best background with a response to the best one without."""
    starts = family.lags.responses.starts + family.lags.reach
    bonus = np.where(family.seen[starts], np.log(weights), -1e9)
    count, plain = len(curves), curves @ family.shapes
    ranks, at = np.full(count, -1e8), levels(means[:, None], family.kinds[:, 1])
    fit = Fit(np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.int64))
    for index, modes in enumerate(family.modes):
        kinds = np.flatnonzero((family.kinds[:, 0] == index) & tried.any(axis=0))
        if len(kinds):
            tables = modes.overlaps, modes.shares, modes.precisions, bonus
            pairs = plain, curves @ modes.vectors, at, odds, tried
            improve_fits(kinds, tables, pairs, (ranks, *fit))
    return fit
