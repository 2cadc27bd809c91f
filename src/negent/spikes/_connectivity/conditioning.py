"""Conditional tests: does an edge remain once the target's other inputs are known?

Chains and common drivers leave a peak too, but none in the bins where the unit between has not
lately fired. So the edge is measured again in just those bins.
"""

from enum import IntEnum

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.spikes._connectivity.artefacts import is_split, is_synchrony
from negent.spikes._connectivity.correlograms import UNITS_PER_TASK, Pair, Trains
from negent.spikes._connectivity.deconvolution import Deconvolution
from negent.spikes._connectivity.likelihood_ratio import Fit
from negent.spikes.recording.epochs import inside
from negent.spikes.recording.timeline import Timeline


class Verdict(IntEnum):
    NONE = 0
    EDGE = 1
    INDIRECT = 2
    SYNCHRONY = 3
    DUPLICATE = 4
    SPLIT = 5
    BURSTS = 6
    TWO_STEP = 7
    ECHO = 8


class Pruner:
    """Takes each target's candidate sources from the strongest down."""

    def __init__(self, trains: Trains, evidence: Deconvolution, originals: Ints) -> None:
        self.trains, self.evidence, self.originals = trains, evidence, originals
        self.correlograms, self.model = evidence.correlograms, evidence.model
        self.tests, self.candidates = evidence.tests, evidence.responding

    def judge(self, first: int) -> list[tuple[Pair, Verdict, float]]:
        """The candidates of a task's targets, each with its verdict and the size of z left."""
        judged = []
        for target in range(len(self.originals))[first:][:UNITS_PER_TASK]:
            sources = np.flatnonzero(self.candidates[:, target])
            order = np.lexsort(
                (-self.tests.nats((sources, target)), self.originals[sources] != sources)
            )
            parents: list[int] = []
            for source in sources[order].tolist():
                pair = source, target
                contrast = self._contrast(pair, self.correlograms.between(*pair))
                verdict, left = (
                    self._artefact(pair, contrast)
                    or self._echo(pair, contrast)
                    or self._conditional_test(pair, parents, contrast)
                )
                parents += [source] * (verdict == Verdict.EDGE)
                judged.append((pair, verdict, min(left, abs(self.tests.z[pair]))))
        return judged

    def _contrast(self, pair: Pair, counts: Floats) -> Floats:
        """The weights over lags by which the first test measures the pair's response."""
        tests, rows = self.tests, (np.array(pair[:1]), np.array(pair[1:]))
        fit = Fit(tests.z[rows], tests.response[rows], tests.kind[rows])
        family = self.model.masked(tests.mask(pair))
        return np.asarray(self.model.contrasts(family, counts.mean(keepdims=True), fit)[0])

    def _artefact(self, pair: Pair, contrast: Floats) -> tuple[Verdict, float] | None:
        lags, settings = self.model.lags, self.model.lags.settings
        originals = tuple(self.originals[list(pair)])
        if originals[0] == originals[1] or (originals != pair and self.candidates[originals]):
            return Verdict.DUPLICATE, 0.0
        if lags.dead and settings.splits and is_split(self.correlograms, pair, contrast, lags):
            return Verdict.SPLIT, settings.doubtful
        if not lags.dead or self.tests.z[pair] < 0:
            return None
        start, end = self.tests.window(pair, lags)
        counts = self.correlograms.between(*pair)
        if settings.synchrony and start <= (latest := settings.zero_lag[0] * lags.step):
            hidden = lags.within(min(-min(end, latest), self.tests.mask_first[pair]), end)
            baseline = self.model.backgrounds.baseline(counts, self.tests.kind[pair], hidden)
            if is_synchrony(counts, baseline, lags, start, end):
                return Verdict.SYNCHRONY, settings.doubtful
        return None

    def _echo(self, pair: Pair, contrast: Floats) -> tuple[Verdict, float] | None:
        """Whether the response is a side lobe of a clearer one in the other direction."""
        z, settings = np.abs(self.tests.z[pair]), self.model.lags.settings
        if not (self.candidates[pair[::-1]] and abs(self.tests.z[pair[::-1]]) > z):
            return None
        echo = self.evidence.echo(pair)
        share = contrast @ echo / (contrast @ self.correlograms.between(*pair) + 1e-12)
        left = z * (1 - settings.facilitation * share)
        if share > settings.suspects[1] and left < settings.remains[0]:
            return Verdict.ECHO, max(float(left), 0.0)
        return None

    def _conditional_test(
        self, pair: Pair, parents: list[int], contrast: Floats
    ) -> tuple[Verdict, float]:
        """Compare the z left where the suspects are silent with a direct edge's in those bins."""
        tests, model, lags = self.tests, self.model, self.model.lags
        if not (lags.settings.conditioning and parents):
            return Verdict.EDGE, np.inf
        rows = np.array(pair[:1]), np.array(pair[1:])
        counts, family = self.correlograms.between(*pair), model.masked(tests.mask(pair))
        held = self._suspects(pair, np.array(parents, np.int64), contrast, counts)
        if not held:
            return Verdict.EDGE, np.inf
        quiet, exposure = self._while_silent(pair, held)
        # Scaled up to full exposure, with the noise that this adds taken into account.
        exposure = np.maximum(exposure / max(float(exposure.mean()), 1e-9), 1e-3)
        contrast = self._contrast(pair, quiet)[None]
        variance = 1 + max(np.sum(contrast**2 * (1 / exposure - 1)), 0)
        left = np.sign(tests.z[pair]) * np.vdot(
            contrast, model.curves(quiet[None] / exposure, *rows)
        )
        left /= np.sqrt(variance) * model.dispersion(*rows, contrast)[0]
        near = (np.abs(lags.axis) <= lags.longest // 2) & family.seen
        kept = min((quiet / exposure)[near].sum() / (counts[near].sum() + 1), 1)
        direct = abs(tests.z[pair]) * np.sqrt(kept / variance)
        least_z, least_share = lags.settings.remains
        if left >= max(least_z, least_share * direct):
            return Verdict.EDGE, np.inf
        return Verdict.INDIRECT, max(float(left), 0.0)

    def _suspects(
        self, pair: Pair, parents: Ints, contrast: Floats, counts: Floats
    ) -> dict[int, tuple[int, int]]:
        """The parents that could make this response, with the lags at which they act."""
        (source, target), lags = pair, self.model.lags
        shapes = lags.responses.shapes.T[self.tests.response[parents, target], lags.reach :]
        kernels = shapes * (self.tests.strength[parents, target] / shapes.sum(axis=1))[:, None]
        together = self.correlograms.between(source, parents)
        together -= np.median(together, axis=1, keepdims=True)
        padded = np.append(contrast, np.zeros(lags.reach))
        shifted = np.lib.stride_tricks.sliding_window_view(padded, len(contrast))
        shares = ((kernels @ shifted) * together).sum(axis=1) / (contrast @ counts + 1e-12)
        most, least_share = lags.settings.suspects
        order = np.argsort(-shares)[:most]
        order = order[shares[order] > least_share / 4]
        held, (before, after) = {}, np.multiply(lags.settings.margins, lags.step)
        for parent in parents[order].tolist() if shares[order].sum() > least_share else []:
            start, end = self.tests.window((parent, target), lags)
            held[parent] = max(start - before, 0), 2 * end - start + after
        return held

    def _while_silent(self, pair: Pair, held: dict[int, tuple[int, int]]) -> tuple[Floats, Floats]:
        """The correlogram over the bins in which the held units were seen and do not act, and the
        number of such bins at each lag.
        """
        lags, (bins, unseen) = self.model.lags, (self.trains.bins, self.trains.unseen)
        spans = [unseen[unit] for unit in (pair[1], *held)]
        spans += [
            np.add.outer(bins[unit], (first, last + 1)) for unit, (first, last) in held.items()
        ]
        opens, closes = np.sort(np.concatenate(spans).T)
        gaps = opens[1:] > closes[:-1]
        busy = np.column_stack([opens[np.append(True, gaps)], closes[np.append(gaps, True)]])
        causes, spikes = bins[pair[0]], bins[pair[1]]
        timeline = Timeline([spikes[~inside(spikes, busy)], *busy.T], -lags.reach, lags.reach)
        quiet, opened, closed = timeline.count(causes)[0].astype(np.float64)
        free = np.count_nonzero(~inside(causes - lags.reach - 1, busy))
        return quiet, free - np.cumsum(opened - closed)
